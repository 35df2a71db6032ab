/*
 * Reads a table from its pages, in a quarter of the time of a SELECT. It is only for the database
 * that is being built, since it trusts the file. The table must not be temporary, nor change
 * meanwhile.
 *
 *     SCANNED_ROW(sample, ts, stack_id);
 *
 *     struct scan *scan = scan_new(db, "sample_rows", sample_columns);
 *     for (const struct sample *row; (row = scan_next(scan));)
 *         use(row->ts, ROW_HAS(row, stack_id));
 *     return scan_end(scan);
 */
#pragma once

#include "analyze/db/db.h"

/* NULL, and a text, are 0. One column may be `rowid`. */
#define SCANNED_ROW(name, ...) \
    struct name { \
        uint64_t not_null; \
        int64_t __VA_ARGS__; \
    }; \
    static const char name##_columns[] = #__VA_ARGS__

#define ROW_HAS(row, column) \
    ((bool)((row)->not_null >> ((const char *)&(row)->column - (const char *)(row)) / 8 & 1))

struct scan;

/* Commits what `db` has written, and begins again. */
NEVER_NULL struct scan *scan_new(struct db *db, const char *table, const char *columns);

/* In the order of rowids. NULL at the end or on failure. A row lasts until the next call. */
const void *scan_next(struct scan *scan);

/* The row with that rowid, or NULL. It costs least near those that were found before. */
const void *scan_find(struct scan *scan, int64_t rowid);

/* Of a column of the present row; "" if it is no text. It lasts until the next call. */
NEVER_NULL const char *scan_text(struct scan *scan, const int64_t *column);

/* Frees it, and returns its first failure. Accepts NULL. */
int scan_end(struct scan *scan);
