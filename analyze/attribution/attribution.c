#include "analyze/attribution/attribution.h"

#include <string.h>

#include "analyze/attribution/follow.h"
#include "analyze/attribution/suspects.h"
#include "analyze/import/inserter.h"
#include "common/units.h"

#define SQL "analyze/attribution/attribution.sql"
#define PART_COLUMNS \
    "request_id, cause, dur, stall_id, stack_id, inferred, behind, count, weight, from_ts, to_ts"

enum {
    LEAST_BATCH = 20000
};

enum request_column {
    ID,
    TS,
    DUR,
    SLOW,
    ERROR,
    PROCESS,
    READ_AFTER,
    THREAD_ID,
    VTHREAD,
    WRITER_THREAD_ID,
    WRITER_VTHREAD,
    UNDIVIDED,
    BRIEF_BLOCKED,
    BRIEF_RUNNABLE,
};

struct attribution {
    struct db *db;
    struct evidence *evidence;
    struct suspects *suspects;
    struct follower follower;
    struct inserter *rows;
    int64_t largest_error;
    ARRAY(struct journey) batch;
};

static int64_t clamped(int64_t value, int64_t most)
{
    return MAX_OF(MIN_OF(value, most), 0);
}

static struct journey read_request(const struct attribution *attribution, struct query *row)
{
    int64_t ts = query_int(row, TS), dur = query_int(row, DUR), process = query_int(row, PROCESS);
    struct journey request = {
        .id = query_int(row, ID),
        .ts = ts,
        .end = ts + dur,
        .is_delayed = query_int(row, SLOW) || dur >= attribution->follower.long_time,
        .error = query_int(row, ERROR),
    };
    if (query_is_null(row, READ_AFTER))
        return request;
    request.read_ts = ts + clamped(query_int(row, READ_AFTER), dur);
    request.reader = actor_of(process, query_int(row, THREAD_ID), query_int(row, VTHREAD));
    request.writer =
        actor_of(process, query_int(row, WRITER_THREAD_ID), query_int(row, WRITER_VTHREAD));
    request.is_undivided = query_int(row, UNDIVIDED);
    request.brief_blocked =
        query_is_null(row, BRIEF_BLOCKED) ? -1 : clamped(query_int(row, BRIEF_BLOCKED), dur);
    request.brief_runnable = clamped(query_int(row, BRIEF_RUNNABLE), dur);
    return request;
}

static int find_suspects(struct attribution *attribution)
{
    struct query *requests = db_query(attribution->db, SQL, "windows");
    while (query_next(requests)) {
        struct journey request = read_request(attribution, requests);
        attribution->largest_error = MAX_OF(attribution->largest_error, request.error);
        suspects_add_request(attribution->suspects, request.ts - request.error,
                             request.end + request.error, request.is_delayed);
    }
    int error = query_end(requests);
    return error ? error
                 : evidence_survey(attribution->evidence, suspects_add_clue, attribution->suspects);
}

static void store_parts(struct inserter *rows, int64_t request, const struct split *split)
{
    /* The view `request_causes` gives that one row itself. */
    if (split->parts.count == 1 && strcmp(split->parts.items[0].cause, "unexplained") == 0)
        return;
    for (size_t i = 0; i < split->parts.count; i++) {
        const struct part *part = &split->parts.items[i];
        inserter_number(rows, request);
        inserter_text(rows, part->cause);
        inserter_number(rows, part->dur);
        inserter_optional(rows, part->stall_id);
        inserter_optional(rows, part->stack_id);
        inserter_number(rows, part->tie.inferred);
        inserter_number(rows, part->tie.behind);
        inserter_number(rows, part->count);
        inserter_number(rows, part->weight);
        inserter_number(rows, part->from_ts);
        inserter_number(rows, part->to_ts);
    }
}

static int split_batch(struct attribution *attribution)
{
    const struct journey *batch = attribution->batch.items;
    size_t count = attribution->batch.count;
    int64_t to = INT64_MIN, margin = 2 * attribution->largest_error;
    for (size_t i = 0; i < count; i++)
        to = MAX_OF(to, batch[i].end + (batch[i].end - batch[i].ts) / 2);
    int error = evidence_advance(attribution->evidence, batch[0].ts - margin, to + margin,
                                 suspects_judge, attribution->suspects);
    for (size_t i = 0; i < count && !error; i++) {
        follow(&attribution->follower, &batch[i]);
        store_parts(attribution->rows, batch[i].id, &attribution->follower.split);
    }
    attribution->batch.count = 0;
    return error;
}

static int split_requests(struct attribution *attribution)
{
    struct query *requests = db_query(attribution->db, SQL, "requests");
    int error = 0;
    while (!error && query_next(requests)) {
        *ARRAY_PUSH(attribution->batch) = read_request(attribution, requests);
        /* Each batch sorts the clues that are held, and one long request can hold many. */
        if (attribution->batch.count >= MAX_OF(LEAST_BATCH, evidence_count(attribution->evidence)))
            error = split_batch(attribution);
    }
    if (!error && attribution->batch.count)
        error = split_batch(attribution);
    int end_error = query_end(requests);
    return error ? error : end_error ? end_error : inserter_flush(attribution->rows);
}

int attribution_derive(struct db *db)
{
    int error = db_run(db, SQL, "begin");
    if (error)
        return error;
    struct query *query = db_query(db, SQL, "median");
    bool has_work = query_next(query);
    int64_t median = has_work ? query_int(query, 0) : 0;
    if ((error = query_end(query)) || !has_work)
        return error ? error : db_run(db, SQL, "end");

    struct attribution attribution = {
        .db = db,
        .follower = {.median = median, .long_time = median + MAX_OF(median, 2 * MILLISECOND)},
        .rows = inserter_new(db, "request_cause_rows", PART_COLUMNS)};
    attribution.suspects = suspects_new(attribution.follower.long_time);
    error = evidence_open(db, attribution.follower.long_time, &attribution.evidence);
    attribution.follower.evidence = attribution.evidence;
    if (!error)
        error = find_suspects(&attribution);
    if (!error)
        error = split_requests(&attribution);
    inserter_free(attribution.rows);
    follower_free(&attribution.follower);
    suspects_free(attribution.suspects);
    evidence_free(attribution.evidence);
    free(attribution.batch.items);
    return error ? error : db_run(db, SQL, "end");
}
