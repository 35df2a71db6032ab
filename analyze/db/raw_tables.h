/*
 * Which tables are raw. An import fills those, nothing changes them afterwards, and all others can
 * be derived from them again. Stages may only add texts to `labels`, and a log to `logs`.
 */
#pragma once

#include "analyze/db/db.h"

#define RAW_PREFIX "raw_"

/* The table that an import fills for `table`: its twin if it has one, and else `table` itself. */
const char *raw_table_for(const char *table);

bool raw_table_is(const char *table);

/* Makes the twins, once the tables of schema/tables.sql are there. */
int raw_tables_create(struct db *db);

/* Fills each empty table that has a twin from it, and then refuses any change to a raw table. */
int raw_tables_seal(struct db *db);
