/*
 * Sorts faults into `single_faults` and `fault_sums` (see stalls.sql), so that each is in one.
 * A fault is single if it is slow, or holds a compaction or reclaim. Any other is summed under
 * the weighted fault that stands for it, or where there is none, with those of the same second.
 */
#pragma once

#include "reports/db.h"

int fast_faults_sum(struct db *db);
