/* One stack being unwound: the memory that the kernel copied, and the frames found so far. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared/maps.h"
#include "schema/encoder.h"

/* Where a frame is. */
struct position {
    uint64_t pc, sp, fp;
    bool interrupted; /* `pc` is any instruction, and not the address that a call returns to */
};

enum {
    MAX_WALK_FRAMES = 6000
};

/* A word of a stack that tells which frame holds it: its offset from sp, and its lower half. */
struct stack_mark {
    uint32_t offset, value;
};

struct walk {
    const struct ring_stack *stack;
    struct encoder *encoder;
    bool ran_out;  /* a read went past the end of a cut copy, or the frames below are full */
    bool has_gaps; /* some frames were guessed or interrupted, and have no marks */
    enum stack_state state; /* once it has ended */
    size_t count;
    size_t mark_count; /* may be more than are kept */
    struct stack_mark marks[MAX_SITE_MARKS];
    size_t word_count; /* likewise */
    struct {
        uint64_t address, value;
    } words[MAX_STACK_WORDS];         /* all that were read, and that the frames can depend on */
    uint32_t frames[MAX_WALK_FRAMES]; /* handles of the encoder, leaf first */
};

/* Reads copied memory. False if that part was not copied. */
bool walk_read(struct walk *walk, uint64_t address, void *bytes, size_t size);

static inline bool walk_word(struct walk *walk, uint64_t address, uint64_t *word)
{
    return walk_read(walk, address, word, sizeof *word);
}

/* Reads a word that follows from those which the frames depend on. 0 if it was not copied. */
uint64_t walk_peek(struct walk *walk, uint64_t address);

/* Reads a saved frame pointer. Compiled code keeps any value there, on which no frame depends. */
bool walk_saved_fp(struct walk *walk, uint64_t address, uint64_t *fp);

/* Whether that address was copied. */
bool walk_holds(const struct walk *walk, uint64_t address);

/* Notes a word that tells which frame holds it, such as a return address. */
void walk_mark(struct walk *walk, uint64_t address);

/* False if there is no more room. */
bool walk_push(struct walk *walk, uint32_t frame);

/* How a walk that cannot go on has ended. */
static inline enum stack_state walk_failure(const struct walk *walk)
{
    return walk->ran_out ? STACK_CUT : STACK_BROKEN;
}
