/* Which rows of one recording belong to a range of its time. All zeroes keeps everything. */
#pragma once

#include "analyze/pack/unpack.h"

/* From `from` until before `to`, in monotonic time. */
struct range {
    int64_t from, to;
};

struct cut {
    bool is_set;
    struct range range;
    struct idmap threads; /* the ids that its rows name */

    /* A request that crosses an edge keeps what happened to it beyond. */
    struct idmap reach_ids; /* by thread; under 0, that of all threads together */
    ARRAY(struct range) reaches;
};

/* Must see every row but those of state, before cut_keeps() sees any. */
void cut_survey(struct cut *cut, const struct row *row);

/* Also clips a row of `sources`. */
bool cut_keeps(const struct cut *cut, struct row *row);

void cut_free(struct cut *cut);
