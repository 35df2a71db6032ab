#include "analyze/db/db.h"

#include <string.h>

#include "analyze/db/terms.h"
#include "common/asset.h"

#define NAME_MARK "-- name: "

struct query {
    struct db *db;
    sqlite3_stmt *statement;
    int error;
    bool done;
};

bool filter_is_set(const struct filter *filter)
{
    return filter->from != INT64_MIN || filter->to != INT64_MAX || filter->pid || filter->thread ||
           filter->vthread || filter->host;
}

/* Asking for a query that does not exist is a bug, and aborts. */
static void load(struct buffer *sql, const struct db *db, const char *file, const char *name)
{
    const char *start = asset(file)->bytes, *end = NULL;
    if (name) {
        SCOPED(buffer) mark = {0};
        buffer_printf(&mark, NAME_MARK "%s\n", name);
        start = strstr(start, buffer_text(&mark));
        if (!start) {
            notice("bug: %s has no query %s", file, name);
            abort();
        }
        end = strstr(start, "\n" NAME_MARK);
    }
    terms_expand(sql, &db->filter, start, end ? end : start + strlen(start));
}

int db_fail_to_write(struct db *db, int error_number)
{
    const char *path = sqlite3_db_filename(db->sqlite, "main"); /* which is absolute */
    return fail(DB_WRITE_ERROR, "cannot write the database in %.*s%s: %s",
                (int)MAX_OF(strrchr(path, '/') - path, 1), path,
                error_number ? "" : ", or a temporary file (see TMPDIR)",
                strerror(error_number ? error_number : ENOSPC));
}

/* SQLite keeps the errno of its main file, but none for a full disk. */
int db_fail(struct db *db)
{
    int code = sqlite3_extended_errcode(db->sqlite), of_main = 0;
    if (code == SQLITE_FULL || code == SQLITE_IOERR_WRITE) {
        const char *path = sqlite3_db_filename(db->sqlite, "main");
        sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_LAST_ERRNO, &of_main);
        if (path && *path && !sqlite3_db_readonly(db->sqlite, "main") &&
            (of_main || code == SQLITE_FULL))
            return db_fail_to_write(db, of_main);
        int cause = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(db->sqlite);
        return fail(DB_WRITE_ERROR, "cannot write a temporary file (see TMPDIR): %s",
                    strerror(cause ? cause : EIO));
    }
    return fail(DB_ERROR, "database error: %s", sqlite3_errmsg(db->sqlite));
}

static void check(struct query *query, int status)
{
    if (status != SQLITE_OK && !query->error)
        query->error = db_fail(query->db);
}

struct visitor {
    void (*visit)(void *context, const int64_t *row);
    void *context;
    int64_t row[VISITED_COLUMNS];
};

static void visit_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    struct visitor **known = sqlite3_aggregate_context(call, sizeof(struct visitor *));
    if (!known)
        out_of_memory();
    if (!*known && count)
        *known = sqlite3_value_pointer(values[0], "visitor");
    struct visitor *visitor = *known;
    if (!visitor)
        return;
    for (int i = 1; i < count && i <= VISITED_COLUMNS; i++)
        visitor->row[i - 1] = sqlite3_value_int64(values[i]);
    visitor->visit(visitor->context, visitor->row);
}

static void end_visit(sqlite3_context *call)
{
    (void)call;
}

static struct query *prepare(struct db *db, const char *sql, const char **rest)
{
    /* It fails only where it exists already and a query is running. */
    if (strstr(sql, "each_row(:visitor"))
        sqlite3_create_function(db->sqlite, "each_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                                NULL, visit_row, end_visit);
    if (strstr(sql, "by_column("))
        column_sums_add_function(db->sqlite, &db->columns);
    struct query *query = xcalloc(1, sizeof *query);
    query->db = db;
    check(query, sqlite3_prepare_v2(db->sqlite, sql, -1, &query->statement, rest));
    query_bind_int(query, ":columns_from", db->columns.start);
    query_bind_int(query, ":column_ns", db->columns.width);
    query_bind_int(query, ":from", db->filter.from);
    query_bind_int(query, ":to", db->filter.to);
    query_bind_text(query, ":thread", db->filter.thread);
    query_bind_text(query, ":route", db->filter.route);
    if (db->filter.pid)
        query_bind_int(query, ":pid", db->filter.pid);
    if (db->filter.vthread)
        query_bind_int(query, ":vthread", db->filter.vthread);
    return query;
}

struct query *db_query(struct db *db, const char *file, const char *name)
{
    SCOPED(buffer) sql = {0};
    load(&sql, db, file, name);
    return prepare(db, buffer_text(&sql), NULL);
}

struct query *db_query_with(struct db *db, const char *file, const char *name, const char *mark,
                            const char *sql)
{
    SCOPED(buffer) plain = {0}, whole = {0};
    load(&plain, db, file, name);
    const char *text = buffer_text(&plain), *at = strstr(text, mark);
    if (at)
        buffer_printf(&whole, "%.*s(%s)%s", (int)(at - text), text, sql, at + strlen(mark));
    return db_query_text(db, at ? buffer_text(&whole) : text);
}

struct query *db_query_around(struct db *db, const char *file, const char *outer, const char *inner)
{
    SCOPED(buffer) sql = {0};
    load(&sql, db, file, inner);
    *strrchr(buffer_text(&sql), ';') = '\0';
    return db_query_with(db, file, outer, "INNER", (const char *)sql.bytes);
}

struct query *db_query_text(struct db *db, const char *text)
{
    SCOPED(buffer) sql = {0};
    terms_expand(&sql, &db->filter, text, text + strlen(text));
    return prepare(db, buffer_text(&sql), NULL);
}

int db_run_text(struct db *db, const char *sql)
{
    int error = 0;
    while (*sql && !error) {
        struct query *query = prepare(db, sql, &sql);
        while (query_next(query))
            continue;
        error = query_end(query);
    }
    return error;
}

int db_run(struct db *db, const char *file, const char *name)
{
    SCOPED(buffer) sql = {0};
    load(&sql, db, file, name);
    return db_run_text(db, buffer_text(&sql));
}

static void call_text_function(sqlite3_context *context, int count, sqlite3_value **values)
{
    text_function **append = sqlite3_user_data(context);
    const char *text = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    struct buffer result = {0};
    if (!text)
        return;
    (*append)(&result, text);
    sqlite3_result_text(context, buffer_text(&result), -1, free);
}

void db_add_text_function(struct db *db, const char *name, text_function *append)
{
    sqlite3_create_function_v2(db->sqlite, name, 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                               xmemdup((const void *)&append, sizeof append), call_text_function,
                               NULL, NULL, free);
}

int db_widen_cache(struct db *db)
{
    return db_run_text(db, "PRAGMA cache_size = -16384");
}

static int position(struct query *query, const char *parameter)
{
    return query->statement ? sqlite3_bind_parameter_index(query->statement, parameter) : 0;
}

void query_bind_int(struct query *query, const char *parameter, int64_t value)
{
    int at = position(query, parameter);
    if (at)
        check(query, sqlite3_bind_int64(query->statement, at, value));
}

void query_bind_text(struct query *query, const char *parameter, const char *text)
{
    int at = position(query, parameter);
    if (at) /* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant */
        check(query, sqlite3_bind_text(query->statement, at, text, -1, SQLITE_TRANSIENT));
}

bool query_next(struct query *query)
{
    if (query->error || query->done || !query->statement)
        return false;
    int status = sqlite3_step(query->statement);
    query->done = status != SQLITE_ROW;
    if (query->done && status != SQLITE_DONE)
        check(query, status);
    return !query->done;
}

int query_visit(struct query *query, void (*visit)(void *context, const int64_t *row),
                void *context)
{
    struct visitor visitor = {visit, context, {0}};
    if (query->statement)
        check(query, sqlite3_bind_pointer(query->statement, position(query, ":visitor"), &visitor,
                                          "visitor", NULL));
    return query_run(query);
}

void query_rewind(struct query *query)
{
    sqlite3_reset(query->statement);
    query->done = false;
}

bool query_look_up(struct query *query, int64_t id)
{
    query_rewind(query);
    query_bind_int(query, ":id", id);
    return query_next(query);
}

bool query_is_null(struct query *query, int column)
{
    return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

int64_t query_int(struct query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

double query_real(struct query *query, int column)
{
    return sqlite3_column_double(query->statement, column);
}

const char *query_text_or_null(struct query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

const char *query_text(struct query *query, int column)
{
    const char *text = query_text_or_null(query, column);
    return text ? text : "";
}

char *query_copy(struct query *query, int column)
{
    const char *text = query_text_or_null(query, column);
    return text ? xstrdup(text) : NULL;
}

sqlite3_stmt *query_statement(struct query *query)
{
    return query->statement;
}

int query_end(struct query *query)
{
    int error = query->error;
    sqlite3_finalize(query->statement);
    free(query);
    return error;
}

int query_run(struct query *query)
{
    query_next(query);
    return query_end(query);
}

int db_span(struct db *db, int64_t *from, int64_t *to)
{
    struct query *query = db_query(db, "analyze/db/span.sql", NULL);
    *from = *to = 0;
    if (query_next(query)) {
        *from = MAX_OF(MAX_OF(query_int(query, 0), 0), db->filter.from);
        *to = MIN_OF(query_int(query, 1), db->filter.to);
    }
    if (*to < *from)
        *from = *to = 0;
    return query_end(query);
}
