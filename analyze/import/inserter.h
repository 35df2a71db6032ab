/*
 * Fast inserts into one table, many rows to a statement. Give the values of each row in the order
 * of its columns. Texts are not copied: they must last until the next flush. The first failure is
 * remembered, and inserter_flush() returns it.
 */
#pragma once

#include "reports/db.h"

struct inserter;

/* `columns` is "a, b, c". */
NEVER_NULL struct inserter *inserter_new(struct db *db, const char *table, const char *columns);

/* Drops rows that were not flushed. Accepts NULL. */
void inserter_free(struct inserter *inserter);

void inserter_number(struct inserter *inserter, int64_t number);
void inserter_optional(struct inserter *inserter, int64_t number); /* 0 is NULL */
void inserter_text(struct inserter *inserter, const char *text);   /* may be NULL */

int inserter_flush(struct inserter *inserter);
