#include "reports/request_tables.h"

#include <inttypes.h>
#include <string.h>

#include "reports/times.h"

static const struct {
    const char *name;
    enum cell_type type;
} raw_columns[REQUEST_COLUMN_COUNT] = {
    [REQUEST_ID] = {"id", CELL_INTEGER},
    [REQUEST_TS] = {"ts", CELL_TIME},
    [REQUEST_SOURCE] = {"source", CELL_TEXT},
    [REQUEST_DUR] = {"dur", CELL_DURATION},
    [REQUEST_SERVER_DUR] = {"server_dur", CELL_DURATION},
    [REQUEST_CLIENT_DUR] = {"client_dur", CELL_DURATION},
    [REQUEST_OUTSIDE_DUR] = {"outside_dur", CELL_DURATION},
    [REQUEST_READ_AFTER] = {"read_after", CELL_DURATION},
    [REQUEST_PORT] = {"port", CELL_INTEGER},
    [REQUEST_LABEL] = {"label", CELL_TEXT},
    [REQUEST_OK] = {"ok", CELL_INTEGER},
    [REQUEST_SLOW] = {"slow", CELL_INTEGER},
    [REQUEST_PID] = {"pid", CELL_INTEGER},
    [REQUEST_TID] = {"tid", CELL_INTEGER},
    [REQUEST_THREAD] = {"thread", CELL_TEXT},
    [REQUEST_VTHREAD] = {"vthread", CELL_INTEGER},
    [REQUEST_WRITER] = {"writer_thread", CELL_TEXT},
    [REQUEST_WRITER_VTHREAD] = {"writer_vthread", CELL_INTEGER},
    [REQUEST_AMBIGUOUS] = {"ambiguous", CELL_INTEGER},
};

/* The label is last, since it can be of any length. */
static const struct {
    enum request_column column;
    const char *title;
} readable_columns[] = {
    {REQUEST_ID, "id"},
    {REQUEST_TS, "began (UTC)"},
    {REQUEST_SERVER_DUR, "server"},
    {REQUEST_READ_AFTER, "unread"},
    {REQUEST_CLIENT_DUR, "client"},
    {REQUEST_OUTSIDE_DUR, "client only"},
    {REQUEST_OK, "ok"},
    {REQUEST_PORT, "port"},
    {REQUEST_THREAD, "thread"},
    {REQUEST_LABEL, "label"},
};

static struct cell cell_of(struct query *row, int column, enum cell_type type)
{
    if (query_is_null(row, column))
        return NULL_CELL;
    return type == CELL_TEXT ? TEXT_CELL(query_text(row, column))
                             : (struct cell){.type = type, .integer = query_int(row, column)};
}

static void write_raw(struct query *rows, enum format format, FILE *out)
{
    struct table table = {0};
    size_t written = 0;
    for (int i = 0; i < REQUEST_COLUMN_COUNT; i++)
        table_add_column(&table, raw_columns[i].name, NULL);
    table_write_head(&table, format, out);
    for (; query_next(rows); written++) {
        for (int i = 0; i < REQUEST_COLUMN_COUNT; i++)
            table_add(&table, cell_of(rows, i, raw_columns[i].type));
        table_write_rows(&table, format, written, out);
        table_drop_rows(&table);
    }
    table_write_tail(format, written, out);
    table_free(&table);
}

static void add_readable(struct table *table, struct query *row, enum request_column column)
{
    struct cell cell = cell_of(row, (int)column, raw_columns[column].type);
    struct buffer text = {0};
    if (column == REQUEST_THREAD)
        request_append_thread(row, REQUEST_THREAD, REQUEST_VTHREAD, &text);
    else if (column == REQUEST_LABEL && query_int(row, REQUEST_AMBIGUOUS))
        buffer_printf(&text, "%s (or another)", query_text(row, REQUEST_LABEL));
    else if (column == REQUEST_TS)
        buffer_printf(&text, "%.12s", format_time(cell.integer).text + strlen("2025-03-01 "));
    else if (column == REQUEST_OK && cell.type != CELL_NULL)
        buffer_append_text(&text, cell.integer ? "yes" : "no");
    table_add(table, text.size ? TEXT_CELL(buffer_text(&text)) : cell);
    buffer_free(&text);
}

static void write_readable(struct query *rows, enum format format, FILE *out)
{
    struct table all = {0}, shown = {0};
    bool used[COUNT_OF(readable_columns)] = {0};
    const size_t columns = COUNT_OF(readable_columns);
    while (query_next(rows))
        for (size_t i = 0; i < columns; i++)
            add_readable(&all, rows, readable_columns[i].column);
    for (size_t i = 0; i < all.cells.count; i++)
        used[i % columns] |= all.cells.items[i].type != CELL_NULL;
    for (size_t i = 0; i < columns; i++)
        if (used[i])
            table_add_column(&shown, readable_columns[i].title, NULL);
    for (size_t i = 0; i < all.cells.count; i++)
        if (used[i % columns])
            table_add(&shown, all.cells.items[i]);
    if (shown.cells.count)
        table_write(&shown, format, out);
    table_free(&all);
    table_free(&shown);
}

int requests_write_slowest(struct db *db, const struct requests *requests, int64_t limit,
                           enum format format, FILE *out)
{
    struct query *rows = requests_slowest(db, requests, limit);
    (format == FORMAT_CSV || format == FORMAT_JSON ? write_raw : write_readable)(rows, format, out);
    return query_end(rows);
}

static const struct {
    const char *name, *title;
    int64_t millionths;
} percentiles[] = {
    {"p50_ns", "p50", P50},     {"p90_ns", "p90", P90},  {"p99_ns", "p99", P99},
    {"p999_ns", "p99.9", P999}, {"max_ns", "max", P100},
};

static void add_side(struct table *table, const char *title, const struct durations *durations)
{
    if (!durations->count)
        return;
    table_add(table, TEXT_CELL(title));
    table_add(table, COUNT_CELL((int64_t)durations->count));
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        table_add(table, DURATION_CELL(durations_percentile(durations, percentiles[i].millionths)));
}

void requests_sides_table(const struct requests *requests, struct table *table)
{
    table_add_column(table, "side", "seen by");
    table_add_column(table, "count", NULL);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        table_add_column(table, percentiles[i].name, percentiles[i].title);
    add_side(table, "server", &requests->durations[SIDE_SERVER]);
    add_side(table, "client", &requests->durations[SIDE_CLIENT]);
    add_side(table, "client only", &requests->outside);
}

static void json_percentiles(FILE *out, const struct durations *durations)
{
    fprintf(out, "\"count\": %zu", durations->count);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        fprintf(out, ", \"%s\": %" PRId64, percentiles[i].name,
                durations_percentile(durations, percentiles[i].millionths));
}

static void json_side(FILE *out, const char *name, const struct durations *durations)
{
    fprintf(out, ",\n    \"%s\": %s", name, durations->count ? "{" : "null");
    if (durations->count) {
        json_percentiles(out, durations);
        putc('}', out);
    }
}

static void json_totals(FILE *out, const struct requests *requests)
{
    fputs("{\n    ", out);
    json_percentiles(out, &requests->durations[SIDE_EITHER]);
    fprintf(out, ",\n    \"slow\": %" PRId64 ", \"slow_from_ns\": %" PRId64 ", \"failed\": ",
            requests->slow, requests->slow_from_ns);
    if (requests->with_outcome)
        fprintf(out, "%" PRId64, requests->failed);
    else
        fputs("null", out);
    json_side(out, "server", &requests->durations[SIDE_SERVER]);
    json_side(out, "client", &requests->durations[SIDE_CLIENT]);
    json_side(out, "outside", &requests->outside);
    fputs("\n  }", out);
}

/* The rows of the query of that name, under the names of its columns. */
static int json_rows(struct db *db, const char *name, FILE *out)
{
    struct query *rows = db_query(db, REQUEST_QUERIES, name);
    sqlite3_stmt *statement = query_statement(rows);
    struct table table = {0};
    int columns = sqlite3_column_count(statement);
    for (int i = 0; i < columns; i++)
        table_add_column(&table, sqlite3_column_name(statement, i), NULL);
    while (query_next(rows))
        for (int i = 0; i < columns; i++) {
            int type = sqlite3_column_type(statement, i);
            table_add(&table,
                      type == SQLITE_FLOAT
                          ? REAL_CELL(query_real(rows, i))
                          : cell_of(rows, i, type == SQLITE_INTEGER ? CELL_INTEGER : CELL_TEXT));
        }
    fprintf(out, "  \"%s\": [", name);
    table_write_rows(&table, FORMAT_JSON, 0, out);
    fputs("],\n", out);
    table_free(&table);
    return query_end(rows);
}

int requests_write_json(struct db *db, const struct requests *requests, FILE *out)
{
    fputs("  \"requests\": ", out);
    if (requests->count)
        json_totals(out, requests);
    else
        fputs("null", out);
    fputs(",\n", out);
    int error = json_rows(db, "logs", out);
    return error ? error : json_rows(db, "overlaps", out);
}
