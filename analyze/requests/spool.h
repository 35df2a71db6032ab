/*
 * A list of requests in an unnamed temporary file, so that memory does not grow with their number.
 * Add rows, sort them, and read them as often as needed; there is one reader at a time. The first
 * failure is remembered, and spool_error() returns it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/alloc.h"

/* Within these, no sum or difference that is taken can overflow: the year 2096, and 52 days. */
#define MAX_REQUEST_TS INT64_C(4000000000000000000)
#define MAX_REQUEST_DUR (INT64_C(1) << 52)

/* A span, a log's row, or both. */
struct request {
    int64_t ts, dur;
    int64_t client_dur;
    int64_t span_id;     /* 0 if only a log saw it */
    uint64_t connection; /* of a span, across recordings */
    uint32_t label_id;
    uint16_t log_id; /* 0 if only the server saw it */
    int8_t ok;       /* -1 if it is not known */
    bool ambiguous;
};

static inline struct request request_at(int64_t ts, int64_t dur)
{
    return (struct request){.ts = MIN_OF(MAX_OF(ts, 0), MAX_REQUEST_TS),
                            .dur = MIN_OF(MAX_OF(dur, 0), MAX_REQUEST_DUR),
                            .ok = -1};
}

struct spool;

/* Each request is in one of the two. */
struct request_set {
    struct spool *spans; /* sorted; matched or not */
    struct spool *log_only;
};

NEVER_NULL struct spool *spool_new(void);

/* Accepts NULL. */
void spool_free(struct spool *spool);

void spool_add(struct spool *spool, const struct request *row);
int64_t spool_count(const struct spool *spool);

/* By `ts`, then `dur`, then what else tells rows apart. */
void spool_sort(struct spool *spool);

void spool_rewind(struct spool *spool);

/* NULL at the end. The row lasts until the next call. */
const struct request *spool_next(struct spool *spool);

int spool_error(const struct spool *spool);

/* Frees `*spool` and puts `next` in its place, which inherits its failure. */
void spool_replace(struct spool **spool, struct spool *next);
