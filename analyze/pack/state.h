/* The last word on each fact, source, thread and piece of code. All zeroes is empty. */
#pragma once

#include "analyze/pack/unpack.h"
#include "common/intern.h"

struct state_row {
    const struct row_type *type;
    uint64_t sequence;
    size_t first_field;
};

struct state {
    struct intern keys, texts;
    ARRAY(struct state_row) rows; /* in the order of their keys' arrival */
    ARRAY(union field) fields;
};

/* Whether a later row of this type replaces an earlier one with the same key. */
bool state_holds(const struct row_type *type);

/* Copies the row, unless a chunk with a higher sequence had its key. */
void state_add(struct state *state, const struct row *row, uint64_t sequence);

struct row state_get(const struct state *state, size_t at);
void state_free(struct state *state);
