#include "reports/export/clickhouse.h"

#include <string.h>

#include "analyze/findings/analysis.h"
#include "analyze/findings/common/host_filter.h"
#include "common/text.h"

#define QUERIES "reports/export/clickhouse.sql"

enum {
    INSERT_BYTES = 8 << 20, /* each INSERT makes a part, which must be merged */
};

/* Each is a query, whose columns are called by their name and type. All begin with `host`. */
static const struct table {
    const char *view, *rows, *key;
} tables[] = {
    {"recordings", "recording_rows", "ts"},
    {"findings", "finding_rows", "ts, topic"},
    {"requests", "request_rows", "ts, twin"},
    {"request_causes", "request_cause_rows", "ts, twin, rank"},
    {"stalls", "stall_rows", "ts, pid, twin"},
    {"stacks", "stack_rows", "stack"},
};

static void write_text(const char *text, FILE *out, size_t *size)
{
    putc('\'', out);
    for (const char *at = text; *at; at++)
        if ((uint8_t)*at < ' ' || strchr("'\\\x7f", *at))
            fprintf(out, "\\x%02x", *at);
        else
            putc(*at, out);
    putc('\'', out);
    *size += strlen(text);
}

static void write_local_schema(struct query *query, const struct table *table, const char *database,
                               FILE *out)
{
    sqlite3_stmt *statement = query_statement(query);
    fprintf(out, "CREATE TABLE IF NOT EXISTS %s.%s (", database, table->rows);
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        fprintf(out, "%s\n    %s", i ? "," : "", sqlite3_column_name(statement, i));
    fprintf(out, "\n) ENGINE = ReplacingMergeTree%s ORDER BY (host, %s);\n",
            text_starts_with(table->key, "ts")
                ? " PARTITION BY toYYYYMM(toDateTime(intDiv(ts, 1000000000), 'UTC'))"
                : "",
            table->key);
    fprintf(out, "CREATE VIEW IF NOT EXISTS %s.%s AS SELECT * FROM %s.%s FINAL;\n", database,
            table->view, database, table->rows);
}

static void write_distributed(const char *name, const char *cluster, FILE *out)
{
    size_t size = 0;
    fprintf(out,
            "CREATE TABLE IF NOT EXISTS stallrec.%s AS stallrec_shard.%s ENGINE = Distributed(",
            name, name);
    write_text(cluster, out, &size);
    fprintf(out, ", stallrec_shard, %s, cityHash64(host));\n", name);
}

static int write_schema(struct db *db, const char *cluster, FILE *out)
{
    service_add_digest(db);
    TRY(db_run(db, QUERIES, "begin"));
    fputs("CREATE DATABASE IF NOT EXISTS stallrec;\n", out);
    if (cluster)
        fputs("CREATE DATABASE IF NOT EXISTS stallrec_shard;\n", out);
    for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
        struct query *query = db_query(db, QUERIES, table->view);
        write_local_schema(query, table, cluster ? "stallrec_shard" : "stallrec", out);
        TRY(query_end(query));
        if (cluster) {
            write_distributed(table->rows, cluster, out);
            write_distributed(table->view, cluster, out);
        }
    }
    return 0;
}

int export_clickhouse_cluster(struct db *db, const char *cluster, FILE *out)
{
    return write_schema(db, cluster, out);
}

/* A value is written as its column's type has it, whatever a changed database holds. */
static void write_value(struct query *row, int column, FILE *out, size_t *size)
{
    const char *type = strchr(sqlite3_column_name(query_statement(row), column), ' ');
    if (query_is_null(row, column) && strstr(type, "Nullable"))
        *size += (size_t)fprintf(out, "NULL");
    else if (strstr(type, "String"))
        write_text(query_text(row, column), out, size);
    else if (strstr(type, "Float"))
        *size += (size_t)fprintf(out, "%.9g", query_real(row, column));
    else
        *size += (size_t)fprintf(out, "%lld", (long long)query_int(row, column));
}

/* With its columns by name, so that it still fits a table that has gained some. */
static void begin_insert(sqlite3_stmt *statement, const struct table *table, FILE *out)
{
    fprintf(out, "INSERT INTO stallrec.%s ", table->rows);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        fprintf(out, "%s%.*s", i ? ", " : "(", (int)strcspn(name, " "), name);
    }
    fputs(") VALUES ", out);
}

static int write_rows(struct db *db, struct service service, const struct table *table, FILE *out)
{
    struct query *rows = service_query(db, service, QUERIES, table->view);
    size_t size = 0;
    while (query_next(rows)) {
        if (!size)
            begin_insert(query_statement(rows), table, out);
        for (int i = 0; i < sqlite3_column_count(query_statement(rows)); i++) {
            fputs(i ? "," : size ? ",(" : "(", out);
            size++;
            write_value(rows, i, out, &size);
        }
        size = size < INSERT_BYTES ? size : 0;
        fputs(size ? ")" : ");\n", out);
    }
    fputs(size ? ";\n" : "", out);
    return query_end(rows);
}

static int keep_finding(struct db *db, const struct finding *finding, size_t rank)
{
    struct query *insert = db_query(db, QUERIES, "add_finding");
    const struct advice *advice =
        finding->advice.count ? finding->advice.items : &(struct advice){0};
    query_bind_int(insert, ":rank", (int64_t)rank);
    query_bind_int(insert, ":process", finding->pid);
    query_bind_text(insert, ":cause", finding->topic.cause_name);
    query_bind_text(insert, ":subject", finding->topic.subject);
    query_bind_text(insert, ":method", finding->place.method);
    query_bind_int(insert, ":line", finding->place.line);
    query_bind_text(insert, ":detail", finding->stalls.detail.text);
    query_bind_text(insert, ":its_route", finding->route ? finding->route->name : NULL);
    query_bind_int(insert, ":inferred", finding->inferred);
    query_bind_text(insert, ":rule", advice->rule);
    query_bind_text(insert, ":change", advice->change);
    if (finding->kind != FINDING_OF_COUNTERS)
        query_bind_int(insert, ":total", finding->stalls.total_ns);
    if (finding->kind == FINDING_OF_REQUESTS) {
        query_bind_int(insert, ":requests", finding->effect.requests);
        query_bind_int(insert, ":each", finding->effect.each_ns);
        query_bind_int(insert, ":millionths", (int64_t)(finding->effect.tail_share * 1e6 + 0.5));
    }
    return query_run(insert);
}

static int keep_findings_in_filter(struct db *db)
{
    struct analysis analysis;
    int error = analysis_compute(db, &(struct request_options){0}, &analysis);
    const struct finding *finding;
    for (size_t i = 0; !error && (finding = findings_at(&analysis.verdict.findings, i)); i++)
        error = keep_finding(db, finding, i + 1);
    analysis_free(&analysis);
    return error;
}

/* A verdict takes memory for each request, so a long recording gets one for each part of it. */
static int keep_findings(struct db *db)
{
    const struct filter whole = db->filter;
    int error = 0;
    while (!error && db->filter.from < whole.to) {
        struct query *next = db_query(db, QUERIES, "next_part");
        if (query_next(next))
            db->filter.to = query_int(next, 0);
        error = query_end(next);
        error = error ? error : keep_findings_in_filter(db);
        db->filter.from = db->filter.to;
        db->filter.to = whole.to;
    }
    db->filter = whole;
    return error;
}

int export_clickhouse(struct db *db, struct service service, FILE *out)
{
    struct query *hosts = db_query(db, QUERIES, "hosts");
    int64_t count = query_next(hosts) ? query_int(hosts, 0) : 0;
    TRY(query_end(hosts));
    if (count != 1)
        return fail(
            -EINVAL,
            count ? "it has several hosts; export each one's recording, or choose one with --host"
                  : "it has no recording, and ClickHouse's rows are those of a host");
    TRY(write_schema(db, NULL, out));
    TRY(keep_findings(db));
    TRY(db_run(db, QUERIES, "name_stacks"));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(write_rows(db, service, &tables[i], out));
    return 0;
}
