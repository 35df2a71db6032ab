/* The USDT probes that an ELF file declares in its notes, which are untrusted. */
#pragma once

#include "common/intern.h"
#include "record/native/image.h"

enum {
    MAX_USDT_ARGUMENTS = 12
};

struct usdt_argument {
    uint8_t size; /* in bytes; 0 if the note does not say */
    bool is_signed, is_float;
};

/* A place in the code. Addresses are the file's own. */
struct usdt_site {
    uint64_t address, semaphore; /* the latter is 0 if it has none */
    const char *arguments;       /* as the assembler wrote them: "-4@%esi 8@-80(%rbx)" */
};

struct usdt_probe {
    const char *provider, *name; /* of letters, digits and _ . $ - only */
    ARRAY(struct usdt_site) sites;
    size_t argument_count; /* that all of its sites have */
    struct usdt_argument arguments[MAX_USDT_ARGUMENTS];
};

/* All zeroes is empty. */
struct usdt_probes {
    ARRAY(struct usdt_probe) all; /* by provider and name */
    size_t malformed;             /* notes that were left out */
    struct intern texts;
};

/* Fills an empty `probes`. A file without notes leaves it empty. */
void usdt_read(struct usdt_probes *probes, const struct image *image);

/* The same from the bytes of a section .note.stapsdt. */
void usdt_parse(struct usdt_probes *probes, const void *notes, size_t size);

void usdt_free(struct usdt_probes *probes);

/* NULL if there is none. */
const struct usdt_probe *usdt_find(const struct usdt_probes *probes, const char *provider,
                                   const char *name);
