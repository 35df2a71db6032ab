/*
 * What INSERT does to a row, for a table that btree.h fills: it puts the columns in their places,
 * and adds the defaults, the rowid and the entry of the index. See inserter_new_bulk().
 */
#pragma once

#include "analyze/import/btree.h"

struct bulk;

/* `columns` is "a, b, c". Free it even after a failure. */
int bulk_open(struct pages *pages, const char *table, const char *columns, struct bulk **result);

/*
 * Takes `count` values, of whole rows. It waits for the rows before, of any table, and then works
 * in the background if these are many: so they must last until the next call, or bulk_wait().
 */
void bulk_add(struct bulk *bulk, const struct value *values, size_t count);

/* Returns the first failure so far. */
int bulk_wait(struct bulk *bulk);

/* Writes the last pages, and frees it. Accepts NULL. */
void bulk_finish(struct bulk *bulk);
