/*
 * Adds pages to the file of an open database, as another writer would, for btree.h. From open to
 * close, the connection may read what was there before and write temporary tables, but nothing
 * else. The first failure is remembered.
 */
#pragma once

#include "analyze/db/bulk/format.h"
#include "analyze/db/db.h"

struct pages;

/* Commits what `db` has written, and begins again. No query may be running, nor at the close. */
int pages_open(struct db *db, struct pages **result);

/* Makes the new pages known to the connection. Accepts NULL. Returns `error`, or else its own. */
int pages_close(struct pages *pages, int error);

struct db *pages_db(const struct pages *pages);
int pages_error(const struct pages *pages);

/* Of a page, and of the part that a b-tree may use. */
size_t pages_size(const struct pages *pages);
size_t pages_usable_size(const struct pages *pages);

/* Room for a new page, which must be filled before the next call. */
uint8_t *pages_add(struct pages *pages, uint32_t *number);

/* The number that the next new page will have. */
uint32_t pages_next_number(const struct pages *pages);

/* Overwrites a page that was there before. */
void pages_replace(struct pages *pages, uint32_t number, const uint8_t *page);
