/* Just enough of x86-64 and arm64 machine code to find a function's calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes from the start of an instruction on, and their address. */
struct code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

struct instruction {
    size_t size;     /* 0 if it is not known, or does not fit */
    uint64_t target; /* of a direct call; or 0 */
    uint64_t slot;   /* where an indirect call finds its target; or 0 */
};

struct instruction_set {
    struct instruction (*decode)(struct code code);

    /* The slot that a stub of the procedure linkage table jumps through; 0 for other code. */
    uint64_t (*slot_of_stub)(struct code code);
};

/* For an ELF file's e_machine; NULL for another processor. */
const struct instruction_set *instruction_set_of(unsigned machine);
