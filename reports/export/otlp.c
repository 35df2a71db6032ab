#include "reports/export/otlp.h"

#include <string.h>

#include "common/text.h"
#include "common/version.h"
#include "reports/formats/json.h"

#define QUERIES "reports/export/otlp.sql"
#define TIGHT ((struct json_layout){SAME_LINE, SAME_LINE, true})

enum {
    PROCESS,
    TRACE_ID,
    SPAN_ID,
    PARENT_ID,
    NAME,
    KIND,
    START,
    END,
    FAILURE,
    STACK,
    FIRST_ATTRIBUTE
};

enum {
    STATUS_ERROR = 2
};

/* A column is an attribute of its name, unless it is NULL. One that ends in ? is true or false. */
static void write_attributes(struct json *json, struct query *row, int first)
{
    sqlite3_stmt *statement = query_statement(row);
    for (int i = first; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        if (query_is_null(row, i))
            continue;
        json_open_object(json, NULL, TIGHT);
        json_bytes(json, "key", name, strcspn(name, "?"));
        json_open_object(json, "value", TIGHT);
        if (text_ends_with(name, "?"))
            json_bool(json, "boolValue", query_int(row, i));
        else if (sqlite3_column_type(statement, i) == SQLITE_INTEGER)
            json_long_integer(json, "intValue", query_int(row, i));
        else
            json_text(json, "stringValue", query_text(row, i));
        json_close(json);
        json_close(json);
    }
}

static void write_span(struct json *json, struct query *span, struct query *stack)
{
    json_open_object(json, NULL, TIGHT);
    json_text(json, "traceId", query_text(span, TRACE_ID));
    json_text(json, "spanId", query_text(span, SPAN_ID));
    if (!query_is_null(span, PARENT_ID))
        json_text(json, "parentSpanId", query_text(span, PARENT_ID));
    json_text(json, "name", query_text(span, NAME));
    json_integer(json, "kind", query_int(span, KIND));
    json_long_integer(json, "startTimeUnixNano", query_int(span, START));
    json_long_integer(json, "endTimeUnixNano", query_int(span, END));
    json_open_array(json, "attributes", TIGHT);
    write_attributes(json, span, FIRST_ATTRIBUTE);
    if (query_look_up(stack, query_int(span, STACK)))
        write_attributes(json, stack, 0);
    json_close(json);
    if (!query_is_null(span, FAILURE)) {
        json_open_object(json, "status", TIGHT);
        json_integer(json, "code", STATUS_ERROR);
        json_text(json, "message", query_text(span, FAILURE));
        json_close(json);
    }
    json_close(json);
}

/* Leaves the list of its spans open. */
static void open_resource(struct json *json, struct query *resource, int64_t process)
{
    json_open_object(json, NULL, TIGHT);
    json_open_object(json, "resource", TIGHT);
    json_open_array(json, "attributes", TIGHT);
    if (query_look_up(resource, process))
        write_attributes(json, resource, 0);
    json_close(json);
    json_close(json);
    json_open_array(json, "scopeSpans", TIGHT);
    json_open_object(json, NULL, TIGHT);
    json_open_object(json, "scope", TIGHT);
    json_text(json, "name", "stallrec");
    json_text(json, "version", STALLREC_VERSION);
    json_close(json);
    json_open_array(json, "spans", TIGHT);
}

static void close_down_to(struct json *json, int depth)
{
    while (json->depth > depth)
        json_close(json);
}

int export_otlp(struct db *db, struct service service, FILE *out)
{
    service_add_digest(db);
    struct query *spans = db_query(db, QUERIES, "spans"), *stack = db_query(db, QUERIES, "stack"),
                 *resource = service_query(db, service, QUERIES, "resource");
    struct json json = {.out = out};
    json_open_object(&json, NULL, TIGHT);
    json_open_array(&json, "resourceSpans", TIGHT);
    int64_t process = -1;
    for (int depth = json.depth; query_next(spans); write_span(&json, spans, stack)) {
        if (query_int(spans, PROCESS) == process)
            continue;
        close_down_to(&json, depth);
        open_resource(&json, resource, process = query_int(spans, PROCESS));
    }
    close_down_to(&json, 0);
    int error = first_error(query_end(spans), first_error(query_end(stack), query_end(resource)));
    if (!error && process < 0)
        notice("warning: no request was slow, so there is no trace");
    return error;
}
