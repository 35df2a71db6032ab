#include "reports/page/requests/request_data.h"

#include <inttypes.h>

#include "common/sort.h"

#define QUERIES "reports/page/requests/request_data.sql"

enum {
    MAX_PARTS = 12, /* of a request */
    MAX_STEPS = 40,
    MAX_LINES = 12000, /* of steps, and of waits */
    MAX_ROUTES = 12,   /* with a typical request */
};

enum column {
    TS,
    DUR,
    CLIENT_DUR,
    READ_AFTER,
    REPLY_AFTER,
    ON_SERVER,
    LABEL,
    PORT,
    FAILED,
    AMBIGUOUS,
    READER,
    READER_VTHREAD,
    WRITER,
    WRITER_VTHREAD,
    ROUTE,
};

struct routes {
    int64_t ids[MAX_ROUTES];
    size_t count;
};

static void note_route(struct routes *routes, int64_t id)
{
    for (size_t i = 0; i < routes->count; i++)
        if (routes->ids[i] == id)
            return;
    if (routes->count < MAX_ROUTES)
        routes->ids[routes->count++] = id;
}

static void write_thread(struct script_data *data, struct query *row, enum column name,
                         enum column vthread)
{
    SCOPED(buffer) text = {0};
    request_append_thread(row, (enum request_column)name, (enum request_column)vthread, &text);
    markup_text(data->page->markup, " %" PRIu32, script_data_text(data, buffer_text(&text)));
}

static void write_request(struct script_data *data, struct query *row,
                          const struct openable *request)
{
    struct markup *markup = data->page->markup;
    const struct time_axis *axis = &data->page->axis;
    int64_t ts = query_int(row, TS);
    markup_text(markup, "%" PRId64 " %d %" PRId64 " %" PRId64, request->id,
                time_axis_column(axis, ts), add_saturating(ts, -axis->origin),
                MAX_OF(ts, 0) / MICROSECOND);
    for (int column = DUR; column <= AMBIGUOUS; column++)
        markup_text(markup, " %" PRId64,
                    column == LABEL ? script_data_text(data, query_text(row, LABEL))
                                    : query_int(row, column));
    write_thread(data, row, READER, READER_VTHREAD);
    write_thread(data, row, WRITER, WRITER_VTHREAD);
    markup_text(markup, " %" PRIu32 " %d %" PRId64,
                request->cause ? script_data_cause(data, request->cause) : 0, request->inferred,
                query_int(row, ROUTE));
    markup_newline(markup);
}

/* Leaves each request once in `openable`, at the place of its line. */
static int write_requests(struct script_data *data, struct routes *routes)
{
    struct page *page = data->page;
    struct openable *list = page->openable.items;
    struct query *row = db_query(page->db, QUERIES, "request");
    struct idmap seen = {0};
    size_t kept = 0;
    sort_items(list, page->openable.count, sizeof *list, openable_slowest_first);
    page_open_data(page->markup, "requests");
    for (size_t i = 0; i < page->openable.count; i++) {
        if (idmap_get(&seen, (uint64_t)list[i].id) || !query_look_up(row, list[i].id))
            continue;
        idmap_set(&seen, (uint64_t)list[i].id, 1);
        list[kept++] = list[i];
        write_request(data, row, &list[i]);
        note_route(routes, query_int(row, ROUTE));
    }
    markup_close(page->markup);
    idmap_free(&seen);
    page->openable.count = kept;
    return query_end(row);
}

/* The rows of the query of that name, for each request. */
static int write_rows(struct script_data *data, const char *name, const char *form, int each,
                      int in_all)
{
    struct page *page = data->page;
    struct query *row = db_query(page->db, QUERIES, name);
    page_open_data(page->markup, name);
    for (size_t i = 0; i < page->openable.count && in_all > 0; i++) {
        int left = each;
        for (bool more = query_look_up(row, page->openable.items[i].id); more && left--;
             more = query_next(row), in_all--)
            script_data_write_row(data, (int64_t)i + 1, row, form);
    }
    markup_close(page->markup);
    return query_end(row);
}

static void write_typical(struct script_data *data, int64_t route_id, const struct typical *typical)
{
    for (size_t i = 0; i < MIN_OF(typical->parts.count, MAX_PARTS); i++) {
        const struct typical_part *part = &typical->parts.items[i];
        uint32_t cause = script_data_cause(data, part->cause);
        markup_text(data->page->markup, "%" PRId64 " %" PRIu32 " %" PRId64 " %" PRIu32 " %" PRId64,
                    route_id, cause, part->ns,
                    part->place.method ? script_data_stack(data, part->place.stack_id) : 0,
                    typical->ns);
        markup_newline(data->page->markup);
    }
}

static int write_typicals(struct script_data *data, const struct routes *routes)
{
    const struct requests *requests = &data->page->analysis.requests;
    struct typical typicals[MAX_ROUTES] = {0};
    SCOPED(intern) texts = {0};
    for (size_t i = 0; i < routes->count; i++)
        if (routes->ids[i])
            typicals[i].route = route_list_find(&requests->routes, routes->ids[i]);
    int error = typicals_load(data->page->db, requests, typicals, routes->count, &texts);
    page_open_data(data->page->markup, "typical");
    for (size_t i = 0; i < routes->count; i++) {
        write_typical(data, routes->ids[i], &typicals[i]);
        free(typicals[i].parts.items);
    }
    markup_close(data->page->markup);
    return error;
}

int request_data_write(struct script_data *data)
{
    struct routes routes = {0};
    TRY(write_requests(data, &routes));
    if (data->page->analysis.quality.input.kind == INPUT_LOGS || !routes.count)
        return 0;
    TRY(write_rows(data, "parts", "cnnnnnnst", MAX_PARTS, INT32_MAX));
    TRY(write_rows(data, "steps", "cnnttsnnn", MAX_STEPS, MAX_LINES));
    TRY(write_rows(data, "waits", "cnnttstt", MAX_STEPS, MAX_LINES));
    return write_typicals(data, &routes);
}
