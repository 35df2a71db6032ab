/* GROUP BY with a hash table. SQLite sorts every row for it, which takes several times as long. */
#pragma once

#include "analyze/db/db.h"

struct sum_columns {
    int keys;   /* the first columns are what rows are grouped by */
    int totals; /* the next are summed, as by total() */
    int maxima; /* and of the last, the largest is kept, or 0 */
};

/* Runs `insert` for each group of `rows`, with a parameter for each column. Ends both queries. */
int sums_store(struct db *db, struct query *rows, struct sum_columns columns, struct query *insert);

/* The same in two steps, between which `rows` can be read on a thread of its own. */
struct sums;
NEVER_NULL struct sums *sums_start(struct query *rows, struct sum_columns columns, bool is_apart);

/* Only frees it if there is an `error`, which it then returns. */
int sums_end(struct sums *sums, int error, struct db *db, struct query *insert);
