/*
 * Pairs spans with a log's rows, one to one, in memory. A span lies inside a client's row, and
 * overlaps the server's own. The closer the fit the better. Close fits are taken first, and long
 * spans, which have the fewest choices, before short ones; then pairs are rearranged to make room
 * for the spans that are left.
 */
#pragma once

#include <stddef.h>

#include "analyze/derive/matching/request.h"

struct tolerance {
    int64_t resolution, dur_resolution;
    int64_t slack;     /* for the error of the clock */
    int64_t scale;     /* a difference that begins to matter */
    int64_t excess;    /* as in struct clock */
    bool by_end;       /* a row's `ts` is its end, since only that is rounded to whole seconds */
    bool is_of_server; /* whose own timer can start after it has read a request */
};

/* No row with a later `ts` is that of the span. */
static inline int64_t latest_row_ts(const struct tolerance *t, const struct request *span)
{
    return span->ts + t->slack + (t->by_end || t->is_of_server ? span->dur + t->resolution : 0);
}

struct pairing {
    struct request *spans; /* those that have a `log_id` take no part */
    size_t span_count;
    const struct request *rows; /* on the spans' clock, sorted */
    size_t row_count;
    int32_t *row_of, *span_of; /* the result; -1 for none */
};

/* Sets `ambiguous` of a span that a row with another label fits about as well as its own. */
void pairing_solve(const struct pairing *pairing, const struct tolerance *tolerance);
