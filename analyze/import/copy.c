#include "analyze/import/copy.h"

#include <string.h>

#include "analyze/database.h"
#include "common/buffer.h"

#define SQL "analyze/database.sql"

/* Names are those of the new schema, so none from the file becomes SQL. */
static int list_shared_columns(struct db *from, struct db *to, const char *table,
                               struct buffer *names, struct buffer *marks)
{
    struct query *columns = db_query(to, SQL, "columns"), *old = db_query(from, SQL, "has_column");
    query_bind_text(columns, ":table", table);
    while (query_next(columns)) {
        query_rewind(old);
        query_bind_text(old, ":table", table);
        query_bind_text(old, ":column", query_text(columns, 0));
        if (!query_next(old))
            continue;
        buffer_printf(names, ", \"%s\"", query_text(columns, 0));
        buffer_append_text(marks, ", ?");
    }
    int error = query_end(columns), old_error = query_end(old);
    return error ? error : old_error;
}

/* With the rowid, to which other tables may refer. */
static int copy_table(struct db *from, struct db *to, const char *table)
{
    struct buffer names = {0}, marks = {0}, sql = {0};
    int error = list_shared_columns(from, to, table, &names, &marks);
    if (error || !names.size)
        goto done;
    buffer_printf(&sql, "SELECT rowid%s FROM %s", buffer_text(&names), table);
    struct query *rows = db_query_text(from, buffer_text(&sql));
    sql.size = 0;
    buffer_printf(&sql, "INSERT INTO %s (rowid%s) VALUES (?%s)", table, buffer_text(&names),
                  buffer_text(&marks));
    struct query *insert = db_query_text(to, buffer_text(&sql));
    while (query_next(rows)) {
        query_rewind(insert);
        for (int i = 0; i < sqlite3_column_count(query_statement(rows)); i++)
            sqlite3_bind_value(query_statement(insert), i + 1,
                               sqlite3_column_value(query_statement(rows), i));
        query_next(insert);
    }
    error = query_end(rows);
    int insert_error = query_end(insert);
    error = error ? error : insert_error;
done:
    buffer_free(&names);
    buffer_free(&marks);
    buffer_free(&sql);
    return error;
}

int copy_database(const char *path, struct db *to, const char *left_out, int *version)
{
    struct db from = {0};
    int error = database_open_any(path, &from, version);
    if (!error && *version == DATABASE_VERSION)
        error = database_trust(path, &from) < 0 ? -EINVAL : 0;
    struct query *tables = db_query(to, SQL, "tables");
    while (!error && query_next(tables))
        if (strcmp(query_text(tables, 0), left_out) != 0)
            error = copy_table(&from, to, query_text(tables, 0));
    int list_error = query_end(tables);
    database_close(&from);
    return error ? error : list_error;
}
