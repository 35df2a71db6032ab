#include "analyze/import/stalls.h"

#include <limits.h>

#include "analyze/import/fast_faults.h"
#include "analyze/import/inserter.h"
#include "analyze/import/sweep.h"
#include "common/intern.h"
#include "reports/causes.h"

#define SQL "analyze/import/stalls.sql"
#define STALL_COLUMNS \
    "id, parent_id, ts, dur, self_dur, longest, count, cause, detail, " \
    "recording_id, pid, tid, thread_id, cpu, stack_id, vthread"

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
};

struct event {
    const char *cause, *detail;
    int64_t recording_id, pid, tid, thread_id, cpu, stack_id, vthread;
};

/* Spans of one thread that overlap, directly or through others. Only these are held in memory. */
struct cluster {
    int64_t thread, end;
    ARRAY(struct span) spans;
    ARRAY(struct event) events; /* of the spans, in the same order */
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
    };
    const struct cause *cause = cause_find(event.cause);
    struct span span = {.ts = query_int(row, TS), .rank = cause ? cause->rank : INT_MAX};
    span.end = span.ts + query_int(row, DUR);
    cluster->thread = query_int(row, THREAD);
    cluster->end = MAX_OF(cluster->end, span.end);
    *ARRAY_PUSH(cluster->spans) = span;
    *ARRAY_PUSH(cluster->events) = event;
}

static void store_cluster(struct cluster *cluster, struct inserter *rows)
{
    sweep(cluster->spans.items, cluster->spans.count);
    for (size_t i = 0; i < cluster->spans.count; i++) {
        const struct span *span = &cluster->spans.items[i];
        struct event *event = &cluster->events.items[i];
        bool nested = span->parent != NO_PARENT;
        if (nested && !event->stack_id)
            event->stack_id = cluster->events.items[span->parent].stack_id;
        inserter_number(rows, cluster->first_id + (int64_t)i);
        inserter_optional(rows, nested ? cluster->first_id + (int64_t)span->parent : 0);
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
    }
    cluster->first_id += (int64_t)cluster->spans.count;
    cluster->spans.count = cluster->events.count = 0;
    cluster->end = 0;
}

static int store_spans(struct db *db)
{
    struct cluster cluster = {.first_id = 1};
    struct inserter *rows = inserter_new(db, "stalls", STALL_COLUMNS);
    struct query *spans = db_query(db, SQL, "ordered_spans");
    while (query_next(spans)) {
        if (query_int(spans, THREAD) != cluster.thread || query_int(spans, TS) >= cluster.end)
            store_cluster(&cluster, rows);
        add_span(&cluster, spans);
    }
    store_cluster(&cluster, rows);
    int error = query_end(spans);
    if (!error)
        error = inserter_flush(rows);
    inserter_free(rows);
    free(cluster.spans.items);
    free(cluster.events.items);
    intern_free(&cluster.texts);
    return error;
}

int stalls_derive(struct db *db)
{
    int error = db_run(db, SQL, "collect");
    if (!error)
        error = fast_faults_sum(db);
    if (!error)
        error = db_run(db, SQL, "add_faults");
    if (!error)
        error = store_spans(db);
    return error ? error : db_run(db, SQL, "add_fault_sums");
}
