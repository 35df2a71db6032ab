#include "analyze/database.h"

#include <stdio.h>
#include <string.h>

#include "common/buffer.h"

#define SQL "analyze/database.sql"

bool database_is_sqlite(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    bool is_sqlite =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    fclose(file);
    return is_sqlite;
}

static int open_file(const char *path, int flags, struct db *db)
{
    /* SQLite would read "file:..." and ":memory:" as something other than a file's name. */
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    db->filter = NO_FILTER;
    int status =
        sqlite3_open_v2(buffer_text(&name), &db->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL);
    buffer_free(&name);
    return status ? fail(-EIO, "cannot open %s: %s", path, sqlite3_errmsg(db->sqlite)) : 0;
}

int database_open_any(const char *path, struct db *db, int *version)
{
    int error = open_file(path, SQLITE_OPEN_READONLY, db);
    if (error)
        return error;
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_ATTACHED, 0); /* ATTACH and VACUUM INTO write files */

    struct query *query = db_query(db, SQL, "identity");
    bool ours = query_next(query) && query_int(query, 0) == DATABASE_APPLICATION_ID;
    *version = ours ? (int)query_int(query, 1) : 0;
    if ((error = query_end(query)))
        return fail(error, "cannot read %s: %s", path, error_message());
    if (!ours)
        return fail(-EINVAL, "%s is a database, but not one made by stallview import", path);
    if (*version < 1 || *version > DATABASE_VERSION)
        return fail(-ENOTSUP,
                    "%s was made by another version of stallview: its format is %d, and this one "
                    "reads up to %d; update stallview, or import its recording again",
                    path, *version, DATABASE_VERSION);
    return 0;
}

int database_open(const char *path, struct db *db)
{
    int version = 0;
    int error = database_open_any(path, db, &version);
    if (!error && version != DATABASE_VERSION)
        return fail(-ENOTSUP, "%s was made by an older version of stallview", path);
    return error;
}

int database_create(const char *path, struct db *db)
{
    int error = open_file(path, SQLITE_OPEN_READWRITE, db);
    if (!error)
        error = db_run(db, SQL, "begin");
    return error ? error : db_run(db, "schema/tables.sql", NULL);
}

int database_commit(struct db *db)
{
    char sql[128];
    snprintf(sql, sizeof sql, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
             DATABASE_APPLICATION_ID, DATABASE_VERSION);
    return db_run_text(db, sql);
}

void database_close(struct db *db)
{
    sqlite3_close_v2(db->sqlite);
    db->sqlite = NULL;
}
