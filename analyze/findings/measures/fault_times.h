/*
 * The duration of every fault that passes the filter, read in one pass and held in a few bytes
 * each: once by thread, cause and region, and once by the stack that stands for it.
 */
#pragma once

#include "analyze/db/db.h"
#include "analyze/db/scans/durations.h"

enum fault_key {
    FAULT_CAUSE, /* an enum fault_cause */
    FAULT_THREAD,
    FAULT_REGION,
    FAULT_STACK,
    FAULT_KEYS,
};

/* So many faults in a row fell in that column of the page's charts. */
struct fault_run {
    int32_t column;
    uint32_t count;
};

struct fault_set {
    int64_t ids[FAULT_KEYS]; /* 0 where unknown */
    struct packed_durations durations;
    ARRAY(struct fault_run) runs; /* of all of them, in their order */
};

struct fault_sets {
    struct fault_set *items;
    size_t count, capacity;
};

struct fault_times {
    struct fault_sets by_thread; /* with all ids but the stack's */
    struct fault_sets by_stack;  /* with only that one */
};

/* Is told of each fault, to save a pass of its own. */
struct fault_watcher {
    void (*see)(void *context, int64_t ts, int64_t dur);
    void *context;
};

/* Fills a zeroed `times`, which must be freed even on failure. `watcher` may be NULL. */
int fault_times_load(struct db *db, bool with_stacks, const struct fault_watcher *watcher,
                     struct fault_times *times);
void fault_times_free(struct fault_times *times);
