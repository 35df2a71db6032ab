/* Opening and making stallview's database files. Close `db` even after a failure. */
#pragma once

#include "reports/db.h"

enum {
    DATABASE_APPLICATION_ID = 0x53744c6c, /* "StLl" */
    DATABASE_VERSION = 3, /* of schema/tables.sql; import.c brings older ones up to it */
};

/* Whether the regular file starts as any SQLite database does. */
bool database_is_sqlite(const char *path);

/* Opens one that may be hostile, read-only. */
int database_open(const char *path, struct db *db);

/* Likewise, but it may be of an older version, which only import can use. */
int database_open_any(const char *path, struct db *db, int *version);

/* Makes the tables in an empty file, and begins a transaction that has no journal. */
int database_create(const char *path, struct db *db);
int database_commit(struct db *db);

void database_close(struct db *db);
