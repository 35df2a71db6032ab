/* A list of durations, and its exact percentiles. All zeroes is empty; free(list.items) ends it. */
#pragma once

#include <stdint.h>

#include "common/alloc.h"

struct durations {
    int64_t *items;
    size_t count, capacity;
};

/* Percentiles are given in millionths. */
enum {
    P50 = 500000,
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
