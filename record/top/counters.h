/* Class loads and thread starts, from the counters that each JVM keeps. All zeroes is empty. */
#pragma once

#include "common/idmap.h"
#include "record/target/processes.h"
#include "record/top/second.h"

struct counters {
    struct idmap by_pid;
};

void counters_free(struct counters *counters);

/* Sets the two metrics to what has been counted since the last call. */
void counters_take(struct counters *counters, const struct processes *processes,
                   struct second *second);
