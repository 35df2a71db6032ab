#include "analyze/db/raw_tables.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "schema/events.h"

/* The twins of the tables that stages tidy or add to. */
static const char *const twins[] = {
    "raw_threads",    "raw_wait_rows",   "raw_mount_rows", "raw_server_spans", "raw_locks",
    "raw_trace_rows", "raw_collections", "raw_safepoints", "raw_open_waits",
};

static const char *tidied(const char *twin)
{
    return twin + strlen(RAW_PREFIX);
}

const char *raw_table_for(const char *table)
{
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (strcmp(tidied(twins[i]), table) == 0)
            return twins[i];
    return table;
}

bool raw_table_is(const char *table)
{
    static const char *const others[] = {"recordings", "labels",         "frames",    "stack_rows",
                                         "logs",       "owner_prefixes", "idle_globs"};
    for (unsigned id = 0; id <= MAX_BLOCK_ID; id++) {
        const struct row_type *type = row_type_by_id(id);
        if (type && type->table && strcmp(raw_table_for(type->table), table) == 0)
            return true;
    }
    return FIND_NAMED(others, table);
}

int raw_tables_create(struct db *db)
{
    SCOPED(buffer) sql = {0};
    struct query *definition = db_query(db, "analyze/db/database.sql", "definition");
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        query_rewind(definition);
        query_bind_text(definition, ":table", tidied(twins[i]));
        if (query_next(definition))
            buffer_printf(&sql, "CREATE TABLE %s %s;", twins[i], query_text(definition, 0));
    }
    TRY(query_end(definition));
    return db_run_text(db, buffer_text(&sql));
}

static int guard(void *context, int action, const char *table, const char *column,
                 const char *schema, const char *trigger)
{
    (void)context, (void)column, (void)trigger;
    bool writes = action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE;
    if (!writes || strcmp(schema, "main") != 0 || strcmp(table, "logs") == 0 ||
        (action == SQLITE_INSERT && strcmp(table, "labels") == 0))
        return SQLITE_OK;
    return raw_table_is(table) ? SQLITE_DENY : SQLITE_OK;
}

/* Between tables that are alike, SQLite moves the records without reading them. */
static int fill_from(struct db *db, const char *twin)
{
    SCOPED(buffer) sql = {0};
    buffer_printf(&sql, "SELECT 1 FROM %s", tidied(twin));
    struct query *rows = db_query_text(db, buffer_text(&sql));
    bool is_filled = query_next(rows);
    TRY(query_end(rows));
    sql.size = 0;
    buffer_printf(&sql, "INSERT INTO %s SELECT * FROM %s", tidied(twin), twin);
    return is_filled ? 0 : db_run_text(db, buffer_text(&sql));
}

int raw_tables_seal(struct db *db)
{
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        TRY(fill_from(db, twins[i]));
    sqlite3_set_authorizer(db->sqlite, guard, NULL);
    return 0;
}
