/*
 * Durations summed for each column of the page's charts, so that its script can give any range's
 * figures. As text, commas part the columns, and each is COLUMN TOTAL MAX, and then BUCKET COUNT
 * for some buckets. There are four buckets to a power of two; tables.js reads them.
 */
#pragma once

#include <sqlite3.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/idmap.h"

/* All zeroes where there is no page. Then nothing is summed. */
struct time_columns {
    int64_t start, width;
    int count;
};

enum {
    NO_COLUMN = -1
};

/* The nearest to `ts`, if there are any. */
int time_column_of(const struct time_columns *columns, int64_t ts);

struct column_cell {
    int64_t key, count, total, max;
};

/* All zeroes is empty. */
struct column_sums {
    ARRAY(struct column_cell) cells;
    struct idmap places;
};

/* `total` is that of `count` events. */
void column_sums_add(struct column_sums *sums, int column, int64_t total, int64_t count);

/* Frees the sums. The caller frees the text, which is NULL if there are none. */
char *column_sums_end(struct column_sums *sums);
void column_sums_free(struct column_sums *sums);

/* Gives queries the aggregate by_column(ts, total, count), whose value is that text. It skips a
 * NULL `ts`. */
void column_sums_add_function(sqlite3 *sqlite, struct time_columns *columns);
