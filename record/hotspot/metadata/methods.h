/*
 * Java methods by the address of their Method, with names and line numbers.
 *
 * A class can be unloaded, and its memory given to another, between an event and its unwinding.
 * So each event carries an epoch, a counter that moves when classes are unloaded. A Method that was
 * on a stack in the epoch that still holds is alive. One from an earlier epoch is named only if the
 * same method was seen at that address both before and after.
 */
#pragma once

#include "record/hotspot/metadata/layout.h"
#include "schema/encoder.h"

struct epochs {
    uint64_t address; /* of the counter */
    /* How far it may move before a method counts as unsure: 1 where it counts all collections. */
    uint32_t slack;
    uint64_t loads_address; /* of the count of loaded classes, or 0 */
    struct memory *memory;  /* that holds both, as they are now */
};

/* When an event happened. */
struct moment {
    int64_t ts;
    uint32_t epoch;
};

static inline bool epoch_is_before(uint32_t earlier, uint32_t later)
{
    return (int32_t)(earlier - later) < 0;
}

struct method {
    const char *name, *file;
    uint64_t bytecodes;
    uint32_t bytecode_size;

    uint32_t since, until; /* the epochs in which it is known to have been at its address */
    int64_t checked_ts;
    uint64_t pool; /* with `name_index`, what tells it from a method that took its memory */
    uint32_t name_index;
    uint32_t line_table_size;
    uint32_t id;         /* among the methods that are remembered */
    uint8_t *line_table; /* read on first use */
};

enum {
    NO_BCI = -2
}; /* -1 is a method's entry */

struct methods;

struct methods *methods_new(struct vm vm, struct epochs epochs, struct encoder *encoder);
void methods_free(struct methods *methods);

/* The method that was at `address` at that moment, or NULL. Valid until methods_trim(). */
struct method *methods_find(struct methods *methods, uint64_t address, struct moment when);

/* Appends the name of the method that is at `address` now. Nothing is remembered. */
bool method_name_append(struct vm vm, uint64_t address, struct buffer *out);

/* `notes` are of `enum frame_note`. */
uint32_t methods_frame(struct methods *methods, struct method *method, int bci,
                       enum frame_kind kind, unsigned notes);

/* An approximate frame, which is somewhere from the line of one of these to that of the other. */
uint32_t methods_frame_between(struct methods *methods, struct method *method, const int bcis[2],
                               enum frame_kind kind);

/* Call before each batch, so that it is known since when no class has been loaded. */
void methods_refresh(struct methods *methods, int64_t now);

/* Whether what is in memory now can stand for what was there at that moment. */
bool methods_epoch_holds(const struct methods *methods, struct moment when);

/* Forgets all if there are too many. */
void methods_trim(struct methods *methods);
