/*
 * Blocks into tables, for every row type that names a table, from its declaration alone.
 * A table with a unique key holds state: its rows wait until rows_finish(), where the one that the
 * recorder wrote last wins, in whatever order the segments came.
 */
#pragma once

#include "analyze/import/definitions.h"
#include "analyze/import/recording.h"

struct rows;

/* What the ids and times in a block refer to. */
struct block_origin {
    struct recording *recording;
    const struct definitions *definitions;
    uint64_t sequence;
    uint64_t allowed_text; /* bytes, in all rows so far */
};

NEVER_NULL struct rows *rows_new(struct db *db);
void rows_free(struct rows *rows);

int rows_add(struct rows *rows, const struct block *block, const struct block_origin *origin);

/* Must come before the definitions of the blocks so far are freed. */
int rows_flush(struct rows *rows);
int rows_finish(struct rows *rows);
