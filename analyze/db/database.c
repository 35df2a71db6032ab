#include "analyze/db/database.h"

#include <stdio.h>
#include <string.h>

#include "analyze/db/raw_tables.h"
#include "common/alloc.h"
#include "common/buffer.h"

#define SQL "analyze/db/database.sql"

enum {
    MAX_VALUE_SIZE = 256 << 20
};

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
    SCOPED(buffer) name = {0};
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    db->filter = NO_FILTER;
    int status =
        sqlite3_open_v2(buffer_text(&name), &db->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL);
    return status ? fail(-EIO, "cannot open %s: %s", path, sqlite3_errmsg(db->sqlite)) : 0;
}

static int read_number(struct db *db, const char *sql, int *number)
{
    struct query *query = db_query_text(db, sql);
    *number = query_next(query) ? (int)query_int(query, 0) : 0;
    return query_end(query);
}

int database_open_any(const char *path, struct db *db, int *version)
{
    TRY(open_file(path, SQLITE_OPEN_READONLY, db));
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(db->sqlite, (const char *[]){"json_each", "json_tree", NULL});
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, MAX_VALUE_SIZE);
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_ATTACHED, 0); /* ATTACH and VACUUM INTO write files */

    int application = 0, error = db_run_text(db, "PRAGMA cell_size_check = ON");
    if (error || (error = read_number(db, "PRAGMA application_id", &application)) ||
        (error = read_number(db, "PRAGMA user_version", version)))
        return fail(error, "cannot read %s: %s", path, error_message());
    if (application != DATABASE_APPLICATION_ID)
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
    TRY(database_open_any(path, db, &version));
    if (version != DATABASE_VERSION)
        return fail(-ENOTSUP, "%s was made by an older version of stallview", path);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
    return 0;
}

int database_open_passing(const char *path, struct db *db)
{
    TRY(database_open(path, db));
    for (size_t i = 0; i < COUNT_OF(db->reserves) && sqlite3_threadsafe(); i++) {
        struct db reserve = {0};
        if (database_open(path, &reserve))
            database_close(&reserve);
        db->reserves[i] = reserve.sqlite;
    }
    return 0;
}

bool database_open_again(struct db *first, struct db *again)
{
    for (size_t i = 0; i < COUNT_OF(first->reserves); i++) {
        *again = (struct db){first->reserves[i], .filter = NO_FILTER};
        first->reserves[i] = NULL;
        if (again->sqlite)
            return true;
    }
    int moved = 1;
    if (sqlite3_threadsafe() && !database_open(sqlite3_db_filename(first->sqlite, "main"), again))
        sqlite3_file_control(first->sqlite, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved;
}

static int create_tables(struct db *db)
{
    TRY(db_run(db, "schema/tables.sql", NULL));
    return raw_tables_create(db);
}

/* Puts the file's schema beside ours, in `model`. */
static int list_objects(struct db *db, struct db *model)
{
    TRY(create_tables(model));
    TRY(db_run(model, SQL, "make_theirs"));
    struct query *objects = db_query(db, SQL, "objects"), *add = db_query(model, SQL, "add_theirs");
    while (query_next(objects)) {
        query_rewind(add);
        query_bind_text(add, ":type", query_text(objects, 0));
        query_bind_text(add, ":name", query_text(objects, 1));
        query_bind_text(add, ":sql", query_text(objects, 2));
        query_next(add);
    }
    int error = query_end(objects);
    return first_error(error, query_end(add));
}

int database_trust(const char *path, struct db *db)
{
    SCOPED(db) model = {.filter = NO_FILTER};
    if (sqlite3_open(":memory:", &model.sqlite) != SQLITE_OK)
        out_of_memory();
    int status = list_objects(db, &model);
    if (status)
        return fail(status, "cannot read %s: %s", path, error_message());
    struct query *query = db_query(&model, SQL, "worst_difference");
    if (!query_next(query))
        status = 1;
    else if (query_int(query, 1))
        status = fail(-EINVAL,
                      "%s is not as stallview import made it: its table %s is missing or replaced; "
                      "import its recording again",
                      path, query_text(query, 0));
    TRY(query_end(query));
    if (status > 0)
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
    return status;
}

int database_create(const char *path, struct db *db)
{
    TRY(open_file(path, SQLITE_OPEN_READWRITE, db));
    TRY(db_run(db, SQL, "begin"));
    return create_tables(db);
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
    for (size_t i = 0; i < COUNT_OF(db->reserves); i++) {
        sqlite3_close_v2(db->reserves[i]);
        db->reserves[i] = NULL;
    }
}
