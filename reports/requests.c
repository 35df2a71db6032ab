#include "reports/requests.h"

#include <inttypes.h>

#include "common/units.h"
#include "reports/capture/capture.h"
#include "reports/trust.h"

#define ADD_A_LOG "add the load test's log with --requests FILE"

const char *const side_names[] = {"either", "server", "client", NULL};

struct query *requests_query(struct db *db, const struct request_options *options, const char *name)
{
    return requests_query_in(db, options, REQUEST_QUERIES, name);
}

struct query *requests_query_in(struct db *db, const struct request_options *options,
                                const char *file, const char *name)
{
    static const char *const measured[SIDE_COUNT] = {"dur", "span_id", "client_dur"};
    struct buffer test = {0};
    buffer_printf(
        &test, "IN_FILTER(r) AND r.%s NOT NULL%s%s", measured[options->side],
        options->port ? " AND r.port = :port" : "",
        options->label ? " AND r.label_id IN (SELECT id FROM labels WHERE text GLOB :label)" : "");
    struct query *query = db_query_with(db, file, name, "CHOSEN(r)", buffer_text(&test));
    buffer_free(&test);
    query_bind_text(query, ":label", options->label);
    query_bind_int(query, ":port", options->port);
    query_bind_int(query, ":client", options->side == SIDE_CLIENT);
    return query;
}

static void add_request(struct requests *requests, struct query *row)
{
    int64_t dur = MAX_OF(query_int(row, 0), 0);
    bool on_server = query_int(row, 1);
    durations_add(&requests->durations[SIDE_EITHER], dur);
    if (on_server)
        durations_add(&requests->durations[SIDE_SERVER], dur);
    if (!query_is_null(row, 2)) {
        int64_t client_dur = query_int(row, 2);
        durations_add(&requests->durations[SIDE_CLIENT], client_dur);
        if (on_server)
            durations_add(&requests->outside, MAX_OF(client_dur, 0) - dur);
    }
    if (!query_is_null(row, 3)) {
        requests->with_outcome++;
        requests->failed += !query_int(row, 3);
    }
}

int requests_load(struct db *db, const struct request_options *options, struct requests *requests)
{
    *requests = (struct requests){.options = *options};
    struct query *query = requests_query(db, options, "durations");
    while (query_next(query))
        add_request(requests, query);
    for (int side = 0; side < SIDE_COUNT; side++)
        durations_sort(&requests->durations[side]);
    durations_sort(&requests->outside);
    const struct durations *all = &requests->durations[SIDE_EITHER];
    requests->count = (int64_t)all->count;
    requests->slow_from_ns = slow_threshold(options->slow, all);
    requests->slow = durations_count_from(all, requests->slow_from_ns);
    return query_end(query);
}

void requests_free(struct requests *requests)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        free(requests->durations[side].items);
    free(requests->outside.items);
    *requests = (struct requests){0};
}

void requests_append_headline(const struct requests *requests, struct buffer *out)
{
    const struct durations *all = &requests->durations[SIDE_EITHER];
    buffer_printf(out, "%s request%s, p50 %s, p99 %s; %s slow", format_count(requests->count).text,
                  requests->count == 1 ? "" : "s",
                  format_duration(durations_percentile(all, P50)).text,
                  format_duration(durations_percentile(all, P99)).text,
                  requests->slow ? format_count(requests->slow).text : "none");
    if (requests->failed)
        buffer_printf(out, ", %s failed", format_count(requests->failed).text);
}

static int explain_no_spans(struct db *db, bool has_log, struct buffer *out)
{
    const char *remedy = has_log ? "ask for the log's times with --side client" : ADD_A_LOG;
    int error = trust_require_source(db, "requests");
    if (error)
        return error == -ENOENT && !capture_is_in(db)
                   ? fail(error, "%s; or %s", error_message(), remedy)
                   : error;
    struct query *overlaps = db_query(db, REQUEST_QUERIES, "overlaps");
    if (query_next(overlaps))
        error = fail(-ENOENT,
                     "requests on port %" PRId64 " overlap on their connections (%s), so the "
                     "server's spans are not to be had; %s",
                     query_int(overlaps, 0), query_text(overlaps, 1), remedy);
    else
        buffer_append_text(out, "no request reached a recorded port; record while the service is "
                                "under load, and check any --port given to stallrec");
    int query_error = query_end(overlaps);
    return query_error ? query_error : error;
}

int requests_explain_absence(struct db *db, const struct request_options *options,
                             struct buffer *out)
{
    struct query *kinds = db_query(db, REQUEST_QUERIES, "kinds");
    bool found = query_next(kinds);
    bool has_spans = found && query_int(kinds, 0), has_log = found && query_int(kinds, 1);
    int error = query_end(kinds);
    if (error)
        return error;
    if (options->side == SIDE_CLIENT && !has_log)
        return fail(-ENOENT, "only a client knows its times; " ADD_A_LOG);
    if (!has_spans && (!has_log || options->side == SIDE_SERVER))
        return explain_no_spans(db, has_log, out);
    buffer_append_text(out, "no request passes the filters");
    if (options->label && !has_log)
        buffer_append_text(out, ": requests have no labels until you " ADD_A_LOG);
    else if (!has_spans &&
             (options->port || db->filter.pid || db->filter.thread || db->filter.vthread))
        buffer_append_text(out, ": a log alone knows no ports, processes or threads");
    return 0;
}

struct query *requests_slowest(struct db *db, const struct requests *requests, int64_t limit)
{
    const struct durations *all = &requests->durations[SIDE_EITHER];
    struct query *query = requests_query(db, &requests->options, "slowest");
    limit = MIN_OF(limit, requests->count);
    query_bind_int(query, ":limit", limit);
    query_bind_int(query, ":least", limit ? all->items[requests->count - limit] : INT64_MAX);
    query_bind_int(query, ":slow", requests->slow_from_ns);
    return query;
}

void request_append_thread(struct query *request, enum request_column thread,
                           enum request_column vthread, struct buffer *out)
{
    if (query_int(request, (int)vthread) > 0)
        buffer_printf(out, "virtual thread #%" PRId64, query_int(request, (int)vthread));
    else if (query_int(request, (int)vthread) < 0)
        buffer_printf(out, "a virtual thread on %s", query_text(request, (int)thread));
    else
        buffer_append_text(out, query_text(request, (int)thread));
}
