/* A list of durations, and its exact percentiles. All zeroes is empty; free(list.items) ends it. */
#pragma once

#include <stdint.h>

#include "common/alloc.h"
#include "common/buffer.h"

struct durations {
    int64_t *items;
    size_t count, capacity;
};

/* Percentiles are given in millionths. */
enum {
    P40 = 400000,
    P50 = 500000,
    P60 = 600000,
    P90 = 900000,
    P99 = 990000,
    P999 = 999000,
    P100 = 1000000,
};

/* A negative one counts as 0. */
static inline void durations_add(struct durations *list, int64_t dur)
{
    *ARRAY_PUSH(*list) = MAX_OF(dur, 0);
}

/* Shortest first, in linear time. What follows needs a sorted list. */
void durations_sort(struct durations *list);

/* By nearest rank; 0 for an empty list. */
int64_t durations_percentile(const struct durations *sorted, int64_t millionths);

/* How many took at least `dur`. */
int64_t durations_count_from(const struct durations *sorted, int64_t dur);

/* Many durations in few bytes, seven bits to a byte. All zeroes is empty; free `bytes` to end it.
 */
struct packed_durations {
    struct buffer bytes;
    int64_t count, total_ns;
};

void packed_durations_add(struct packed_durations *packed, int64_t dur);

/* Takes the duration that starts at `*at`. */
static inline int64_t packed_durations_next(const uint8_t **at)
{
    int64_t dur = **at & 0x7f;
    for (int shift = 7; *(*at)++ & 0x80; shift += 7)
        dur |= (int64_t)(**at & 0x7f) << shift;
    return dur;
}

/* Durations to be ranked. Where they are many, the short ones are only counted, value by value. */
struct ranking {
    int64_t *counts; /* of each duration under `counted_below` */
    int64_t counted_below, counted;
    struct durations rest;
};

/* Takes over `first`. `expected` is about how many there will be in all. */
struct ranking ranking_start(struct durations first, int64_t expected);
void ranking_add(struct ranking *ranking, int64_t dur);

/* As durations_percentile(), once `rest` is sorted. */
int64_t ranking_percentile(const struct ranking *ranking, int64_t millionths);
void ranking_free(struct ranking *ranking);
