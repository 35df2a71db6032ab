#include "analyze/import/stalls.h"

#include <limits.h>
#include <string.h>

#include "analyze/import/fast_faults.h"
#include "analyze/import/inserter.h"
#include "analyze/import/pauses.h"
#include "common/intern.h"
#include "common/sweep.h"
#include "reports/causes.h"

#define SQL "analyze/import/stalls.sql"
#define CALLS_SQL "analyze/import/calls.sql"
#define STALL_COLUMNS \
    "id, parent_id, ts, dur, self_dur, longest, count, cause, detail, " \
    "recording_id, pid, tid, thread_id, cpu, stack_id, vthread, unmounted"

enum span_column {
    THREAD,
    TS,
    DUR,
    CAUSE,
    DETAIL,
    RECORDING_ID,
    PID,
    TID,
    THREAD_ID,
    CPU,
    STACK_ID,
    VTHREAD,
    UNMOUNTED,
    INTERNAL,
    IS_CALL,
};

struct event {
    const char *cause, *detail;
    int64_t recording_id, pid, tid, thread_id, cpu, stack_id, vthread;
    bool unmounted, internal;
};

/* Spans of one thread that overlap, directly or through others. Only these are held in memory. */
struct cluster {
    int64_t thread, end;
    ARRAY(struct span) spans;
    ARRAY(struct event) events; /* of the spans, in the same order */
    ARRAY(struct span) running; /* the spans again, with the pauses cut out of time */
    const struct pauses *pauses;
    int safepoint_rank;
    int64_t first_id;
    struct intern texts;
};

static void add_span(struct cluster *cluster, struct query *row)
{
    const char *detail = query_text_or_null(row, DETAIL);
    struct event event = {
        .detail = detail ? intern_keep(&cluster->texts, detail) : NULL,
        .cause = intern_keep(&cluster->texts, query_text(row, CAUSE)),
        .recording_id = query_int(row, RECORDING_ID),
        .pid = query_int(row, PID),
        .tid = query_int(row, TID),
        .thread_id = query_int(row, THREAD_ID),
        .cpu = query_int(row, CPU),
        .stack_id = query_int(row, STACK_ID),
        .vthread = query_int(row, VTHREAD),
        .unmounted = query_int(row, UNMOUNTED),
        .internal = query_int(row, INTERNAL),
    };
    /* A file operation ranks as a query does, so that it takes the time of its own wait. */
    const struct cause *cause = cause_find(query_int(row, IS_CALL) ? "sql" : event.cause);
    struct span span = {.ts = query_int(row, TS), .rank = cause ? cause->rank : INT_MAX};
    span.end = add_saturating(span.ts, query_int(row, DUR));
    cluster->thread = query_int(row, THREAD);
    cluster->end = MAX_OF(cluster->end, span.end);
    *ARRAY_PUSH(cluster->spans) = span;
    *ARRAY_PUSH(cluster->events) = event;
}

/* The JVM's own threads work during a safepoint, so their throttling is a reason for its length. */
static bool yields_to_pauses(const struct cluster *cluster, size_t at)
{
    const struct event *event = &cluster->events.items[at];
    return cluster->spans.items[at].rank > cluster->safepoint_rank &&
           !(event->internal && strcmp(event->cause, "throttled") == 0);
}

static void leave_out_pauses(struct cluster *cluster)
{
    cluster->running.count = 0;
    for (size_t i = 0; i < cluster->spans.count; i++) {
        const struct event *event = &cluster->events.items[i];
        struct span span = cluster->spans.items[i];
        span.ts = pauses_running_time(cluster->pauses, event->recording_id, event->pid, span.ts);
        span.end = pauses_running_time(cluster->pauses, event->recording_id, event->pid, span.end);
        *ARRAY_PUSH(cluster->running) = span;
    }
    sweep(cluster->running.items, cluster->running.count);
    for (size_t i = 0; i < cluster->running.count; i++)
        if (yields_to_pauses(cluster, i))
            cluster->spans.items[i].self_dur = cluster->running.items[i].self_dur;
}

/* 0 for none. A Java thread's fault during a safepoint is no part of that safepoint's work. */
static int64_t parent_of(const struct cluster *cluster, size_t at)
{
    const struct span *span = &cluster->spans.items[at];
    const struct event *event = &cluster->events.items[at];
    if (span->parent != NO_PARENT)
        return cluster->first_id + (int64_t)span->parent;
    if (!event->internal && !yields_to_pauses(cluster, at))
        return 0;
    const struct pause *pause =
        pauses_find(cluster->pauses, event->recording_id, event->pid, span->ts);
    return pause && span->end <= pause->end ? pause->stall_id : 0;
}

static void store_cluster(struct cluster *cluster, struct inserter *rows)
{
    sweep(cluster->spans.items, cluster->spans.count);
    if (cluster->pauses->list.count)
        leave_out_pauses(cluster);
    for (size_t i = 0; i < cluster->spans.count; i++) {
        const struct span *span = &cluster->spans.items[i];
        struct event *event = &cluster->events.items[i];
        bool nested = span->parent != NO_PARENT;
        if (nested && !event->stack_id)
            event->stack_id = cluster->events.items[span->parent].stack_id;
        inserter_number(rows, cluster->first_id + (int64_t)i);
        inserter_optional(rows, parent_of(cluster, i));
        inserter_number(rows, span->ts);
        inserter_number(rows, span->end - span->ts);
        inserter_number(rows, span->self_dur);
        inserter_number(rows, span->end - span->ts);
        inserter_number(rows, 1);
        inserter_text(rows, event->cause);
        inserter_text(rows, event->detail);
        inserter_number(rows, event->recording_id);
        inserter_number(rows, event->pid);
        inserter_number(rows, event->tid);
        inserter_optional(rows, event->thread_id);
        inserter_number(rows, event->cpu);
        inserter_optional(rows, event->stack_id);
        inserter_optional(rows, event->vthread);
        inserter_number(rows, event->unmounted);
    }
    cluster->first_id += (int64_t)cluster->spans.count;
    cluster->spans.count = cluster->events.count = 0;
    cluster->end = 0;
}

static int store_spans(struct db *db, const struct pauses *pauses)
{
    struct cluster cluster = {.pauses = pauses, .safepoint_rank = cause_find("safepoint")->rank};
    struct query *last = db_query_text(db, "SELECT max(id) FROM stalls");
    cluster.first_id = (query_next(last) ? query_int(last, 0) : 0) + 1;
    int error = query_end(last);
    if (error)
        return error;
    struct inserter *rows = inserter_new(db, "stalls", STALL_COLUMNS);
    struct query *spans = db_query(db, SQL, "ordered_spans");
    while (query_next(spans)) {
        if (query_int(spans, THREAD) != cluster.thread || query_int(spans, TS) >= cluster.end)
            store_cluster(&cluster, rows);
        add_span(&cluster, spans);
    }
    store_cluster(&cluster, rows);
    error = query_end(spans);
    if (!error)
        error = inserter_flush(rows);
    inserter_free(rows);
    free(cluster.spans.items);
    free(cluster.running.items);
    free(cluster.events.items);
    intern_free(&cluster.texts);
    return error;
}

int stalls_derive(struct db *db)
{
    struct pauses pauses = {0};
    int error = pauses_derive(db, &pauses);
    if (!error)
        error = db_run(db, SQL, "collect");
    if (!error)
        error = fast_faults_sum(db);
    if (!error)
        error = db_run(db, SQL, "add_faults");
    if (!error)
        error = db_run(db, CALLS_SQL, "collect");
    if (!error)
        error = db_run(db, CALLS_SQL, "add_spans");
    if (!error)
        error = store_spans(db, &pauses);
    free(pauses.list.items);
    if (!error)
        error = pauses_explain(db);
    return error ? error : db_run(db, SQL, "add_fault_sums");
}
