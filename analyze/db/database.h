/* Opening and making stallview's database files. Close `db` even after a failure. */
#pragma once

#include "analyze/db/db.h"

enum {
    DATABASE_APPLICATION_ID = 0x53744c6c, /* "StLl" */
    DATABASE_VERSION = 4, /* of schema/tables.sql and of the stages, which rebuild an older one */
};

/* Whether the regular file starts as any SQLite database does. */
bool database_is_sqlite(const char *path);

/* Opens one that this program has just made, or that is in its cache, read-only. */
int database_open(const char *path, struct db *db);

/* For a file that is about to lose its name: it opens now what database_open_again() will give. */
int database_open_passing(const char *path, struct db *db);

/* Another connection to a database that is open and trusted, unless its file has moved. */
bool database_open_again(struct db *first, struct db *again);

/*
 * Opens one that may be hostile, or of an older version, read-only. Its views and virtual tables
 * are off, so only its plain tables can be read.
 */
int database_open_any(const char *path, struct db *db, int *version);

/*
 * For one of this version: 1 if its schema is ours, and then its views are turned on; 0 if it is
 * only fit to be copied from. Fails if one of our tables is not there.
 */
int database_trust(const char *path, struct db *db);

/* Makes the tables in an empty file, and begins a transaction that has no journal. */
int database_create(const char *path, struct db *db);
int database_commit(struct db *db);

void database_close(struct db *db);
#define db_free database_close /* for SCOPED() */
