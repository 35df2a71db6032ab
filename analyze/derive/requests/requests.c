#include "analyze/derive/requests/requests.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/bulk/scan.h"
#include "analyze/derive/matching/log_import.h"
#include "analyze/derive/requests/slow.h"
#include "common/dense_map.h"

#define SQL "analyze/derive/requests/requests.sql"
#define COLUMNS \
    "recording_id, pid, tid, thread_id, cpu, stack_id, vthread, port, ts, dur, client_dur, " \
    "label_id, ok, slow, span_id, log_id, ambiguous, answered, is_call, route_id, tcp_dur, " \
    "streaming, status"

SCANNED_ROW(stored_span, rowid, recording_id, ts, dur, held_after, held_dur, read_after,
            reply_after, connection, open, streaming, inferred, client_span_id, left_out, route,
            protocol, thread_id, port);
SCANNED_ROW(span_origin, recording_id, pid, tid, thread_id, cpu, stack_id, vthread, port);

/* Of the query "logged_requests". */
enum logged_column {
    SPAN_ID,
    TS,
    CLIENT_DUR,
    LABEL_ID,
    LOG_ID,
    OK,
    AMBIGUOUS,
    STATUS,
};

/*
 * Sorted spans of one `ts` come shortest first, so the last of a connection is the one to keep.
 * Calls and streams are set aside, since no log has them and they do not tell what is slow.
 */
static int drop_twins(struct db *db, struct request_set *set)
{
    struct spool **spans = &set->spans;
    struct query *drop = db_query(db, SQL, "drop_span");
    struct spool *kept = sorted_requests();
    ARRAY(struct request) same = {0};
    spool_rewind(*spans);
    for (const struct request *span = spool_next(*spans); span;) {
        same.count = 0;
        for (int64_t ts = span->ts; span && span->ts == ts; span = spool_next(*spans))
            *ARRAY_PUSH(same) = *span;
        struct idmap longest = {0};
        for (size_t i = 0; same.count > 1 && i < same.count; i++)
            idmap_set(&longest, same.items[i].connection, i + 1);
        for (size_t i = 0; i < same.count; i++) {
            if (same.count == 1 || idmap_get(&longest, same.items[i].connection) == i + 1) {
                spool_add(same.items[i].is_call || same.items[i].is_stream ? set->calls : kept,
                          &same.items[i]);
                continue;
            }
            query_rewind(drop);
            query_bind_int(drop, ":id", same.items[i].span_id);
            query_next(drop);
        }
        idmap_free(&longest);
    }
    free(same.items);
    spool_replace(spans, kept);
    return query_end(drop);
}

static int64_t route_key_of(struct scan *spans, const struct stored_span *row)
{
    if (row->route > 0)
        return process_key(row->recording_id, 0) | row->route;
    if (strcmp(scan_text(spans, &row->protocol), "work") == 0)
        return -MAX_OF(row->thread_id, 1);
    return ROW_HAS(row, port) ? add_saturating(row->port, 1) : 0;
}

static struct request span_of(struct scan *spans, const struct stored_span *row)
{
    struct request span = request_at(row->ts, add_saturating(row->dur, row->held_after));
    span.span_id = row->rowid;
    span.connection =
        (uint64_t)row->recording_id * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)row->connection;
    span.is_open = ROW_HAS(row, open);
    span.is_call = ROW_HAS(row, client_span_id);
    span.is_stream = ROW_HAS(row, streaming);
    span.is_inferred = ROW_HAS(row, inferred);
    span.ok = ROW_HAS(row, reply_after) || span.is_open || span.is_stream ? -1 : 0;
    span.unread = MIN_OF(MAX_OF(row->read_after, 0), span.dur);
    span.route_key = route_key_of(spans, row);
    span.held = MIN_OF(MAX_OF(row->held_dur, 0), span.dur);
    return span;
}

static int forget_log(struct db *db, const char *path)
{
    static const char *const steps[] = {"forget_log", "drop_log"};
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(steps) && !error; i++) {
        struct query *query = db_query(db, SQL, steps[i]);
        query_bind_text(query, ":path", path);
        query_next(query);
        error = query_end(query);
    }
    return error;
}

/* A row whose span is no longer a request stands alone. */
static int load_logged(struct db *db, struct request_set *set, struct dense_map *logged_spans)
{
    struct scan *spans = scan_new(db, "server_spans", stored_span_columns);
    struct query *row = db_query(db, SQL, "logged_requests");
    while (query_next(row)) {
        const struct stored_span *span = scan_find(spans, query_int(row, SPAN_ID));
        struct request request = span && !ROW_HAS(span, left_out)
                                     ? span_of(spans, span)
                                     : request_at(query_int(row, TS), query_int(row, CLIENT_DUR));
        request.is_call = request.is_stream = false;
        request.client_dur = query_int(row, CLIENT_DUR);
        request.label_id = (uint32_t)query_int(row, LABEL_ID);
        request.log_id = (uint16_t)query_int(row, LOG_ID);
        request.ok = (int8_t)query_int(row, OK);
        request.ambiguous = query_int(row, AMBIGUOUS);
        request.status = (int16_t)query_int(row, STATUS);
        set->has_logs = true;
        spool_add(request.span_id ? set->spans : set->log_only, &request);
        if (request.span_id)
            dense_map_set(logged_spans, (uint64_t)request.span_id, 1);
    }
    int error = query_end(row);
    return first_error(error, scan_end(spans));
}

static int load(struct db *db, struct request_set *set)
{
    SCOPED(dense_map) logged = {0};
    TRY(load_logged(db, set, &logged));
    struct scan *spans = scan_new(db, "server_spans", stored_span_columns);
    for (const struct stored_span *row; (row = scan_next(spans));) {
        if (ROW_HAS(row, left_out) || dense_map_get(&logged, (uint64_t)row->rowid))
            continue;
        struct request span = span_of(spans, row);
        spool_add(set->spans, &span);
    }
    return scan_end(spans);
}

static struct value value_if(bool is_known, int64_t number)
{
    return is_known ? number_value(number) : optional_value(0);
}

static void store_row(struct inserter *rows, struct scan *spans, const struct request *row,
                      uint32_t route, int64_t slow_from)
{
    static const struct span_origin none;
    const struct span_origin *span = row->span_id ? scan_find(spans, row->span_id) : NULL;
    span = span ? span : &none;
    bool is_slow =
        row->is_open || (request_time(row) >= slow_from && !row->is_call && !row->is_stream);
#define COPY(column) value_if(ROW_HAS(span, column), span->column)
    INSERT_ROW(rows, COPY(recording_id), COPY(pid), COPY(tid), COPY(thread_id), COPY(cpu),
               COPY(stack_id), COPY(vthread), optional_value(span->port), optional_value(row->ts),
               number_value(row->dur), value_if(row->log_id, row->client_dur),
               optional_value(row->label_id), value_if(row->ok >= 0, row->ok),
               number_value(is_slow), optional_value(row->span_id), optional_value(row->log_id),
               value_if(row->span_id && row->log_id, row->ambiguous), number_value(!row->is_open),
               number_value(row->is_call), optional_value(route), optional_value(row->held),
               number_value(row->is_stream), optional_value(row->status));
}

/* A log knows better than an inference which requests there were. */
static void drop_unlogged_guesses(struct request_set *set)
{
    struct spool *kept = sorted_requests();
    spool_rewind(set->spans);
    for (const struct request *span; (span = spool_next(set->spans));)
        if (span->log_id || !span->is_inferred || span->is_open)
            spool_add(kept, span);
    spool_replace(&set->spans, kept);
}

static int store(struct db *db, struct request_set *set, struct route_table *routes)
{
    FREED struct slow_thresholds thresholds = {0};
    TRY(slow_thresholds_find(set, routes, &thresholds));
    route_table_rest(routes);
    TRY(routes_keep_threshold(db, slow_threshold_of(&thresholds, 0)));
    struct pages *pages = NULL;
    int error = pages_open(db, &pages);
    if (error)
        return error;
    struct inserter *rows = inserter_new_bulk(pages, "request_rows", COLUMNS);
    struct scan *spans = scan_new(db, "server_spans", span_origin_columns);
    struct spool *const spools[] = {set->spans, set->calls, set->log_only};
    const struct request *heads[COUNT_OF(spools)];
    for (size_t i = 0; i < COUNT_OF(spools); i++) {
        spool_rewind(spools[i]);
        heads[i] = spool_next(spools[i]);
    }
    for (;;) {
        size_t first = 0;
        for (size_t i = 1; i < COUNT_OF(spools); i++)
            if (heads[i] && (!heads[first] || heads[i]->ts < heads[first]->ts))
                first = i;
        if (!heads[first])
            break;
        uint32_t route = route_table_find(routes, heads[first]);
        store_row(rows, spans, heads[first], route, slow_threshold_of(&thresholds, route));
        heads[first] = spool_next(spools[first]);
    }
    route_table_rest(routes);
    error = pages_close(pages, inserter_end(rows, scan_end(spans)));
    for (size_t i = 0; i < COUNT_OF(spools); i++)
        error = first_error(error, spool_error(spools[i]));
    return error;
}

int requests_derive(struct db *db, const struct log_files *logs)
{
    struct request_set set = {sorted_requests(), sorted_requests(), sorted_requests(),
                              logs->files.count > 0};
    struct route_table *routes = NULL;
    int error = 0;
    for (size_t i = 0; i < logs->files.count && !error; i++)
        error = forget_log(db, logs->files.items[i].path);
    if (!error)
        error = load(db, &set);
    if (!error)
        error = drop_twins(db, &set);
    for (size_t i = 0; i < logs->files.count && !error; i++)
        error = log_import(db, logs->files.items[i].path, &logs->flags, &set);
    if (!error && set.has_logs)
        drop_unlogged_guesses(&set);
    if (!error && !(error = route_table_new(db, &set, &routes)))
        error = store(db, &set, routes);
    error = route_table_end(routes, error);
    spool_free(set.spans);
    spool_free(set.log_only);
    spool_free(set.calls);
    return error;
}
