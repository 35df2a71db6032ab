#include "analyze/derive/paths/paths.h"

#include "analyze/db/scans/durations.h"
#include "analyze/db/spool.h"
#include "analyze/derive/clues/clues.h"
#include "analyze/derive/clues/links.h"
#include "analyze/derive/clues/suspects.h"
#include "analyze/derive/paths/holds.h"
#include "analyze/derive/paths/rows.h"
#include "schema/thresholds.h"

#define SQL "analyze/derive/paths/paths.sql"

enum {
    LEAST_BATCH = 1000,
    MEDIAN_SAMPLE = 100000,
};

struct paths {
    struct db *db;
    struct window *window;
    struct thread_pools *pools;
    struct suspects suspects;
    struct follower follower;
    struct spool *requests; /* by id */
    struct idmap readers;
    struct clue_texts texts;
    struct path_rows *rows;
    struct query *hung_request, *holds;
    int64_t margin;  /* how far a request's clues can lie outside its time, by another clock */
    int64_t horizon; /* the start of the window */
    ARRAY(struct served) batch;
};

/* The median is that of a sample, which is close enough to tell the long from the ordinary. */
static int load_requests(struct paths *paths)
{
    struct query *rows = db_query(paths->db, SQL, "last_id");
    int64_t step = (query_next(rows) ? query_int(rows, 0) : 0) / MEDIAN_SAMPLE + 1;
    int error = query_end(rows);
    if (error)
        return error;
    struct durations sample = {0};
    for (struct served request; served_next(paths->follower.requests, &request);) {
        if (request.id % step == 0 && !request.is_unanswered && !request.is_call)
            durations_add(&sample, request.end - request.ts);
        if (request.reader.thread_id)
            idmap_set(&paths->readers, (uint64_t)request.reader.thread_id, 1);
        paths->margin = MAX_OF(paths->margin, 2 * request.error);
        spool_add(paths->requests, &request);
    }
    durations_sort(&sample);
    int64_t median = durations_percentile(&sample, P50);
    paths->follower.median = median;
    paths->follower.long_time = median + MAX_OF(median, LEAST_DELAY);
    free(sample.items);
    return 0;
}

static bool next_request(struct paths *paths, struct served *request)
{
    const struct served *next = spool_next(paths->requests);
    if (!next)
        return false;
    *request = *next;
    request->is_delayed |= request->end - request->ts >= paths->follower.long_time;
    return true;
}

static void add_clue(void *context, const struct clue *clue)
{
    struct paths *paths = context;
    suspects_add_clue(&paths->suspects, clue);
    window_add(paths->window, clue);
}

static int load_clues(struct paths *paths)
{
    int64_t long_time = paths->follower.long_time;
    struct suspects *suspects = &paths->suspects;
    *suspects = (struct suspects){.long_stall = long_time};
    spool_rewind(paths->requests);
    for (struct served request; next_request(paths, &request);) {
        suspects->requests += !request.is_call;
        delays_add_request(&suspects->delays, request.ts - request.error,
                           request.end + request.error, request.is_delayed);
    }
    delays_finish(&suspects->delays);
    int error = thread_pools_load(paths->db, &paths->pools);
    paths->follower.legs.window = paths->window = window_new();
    paths->follower.legs.pools = paths->pools;
    if (!error)
        error = links_read(paths->db, paths->pools, &paths->readers, paths->window);
    return error ? error
                 : clues_read(
                       &(struct clue_reader){paths->db, long_time, &paths->texts, add_clue, paths});
}

static void enter_window(void *context, struct clue *clue)
{
    struct paths *paths = context;
    suspects_judge(&paths->suspects, clue);
    thread_pools_add_clue(paths->pools, clue, paths->horizon);
}

/* Cuts an unanswered request off where its hang began, and gives the step for the rest of its time.
 */
static struct step cut_at_hang(struct paths *paths, struct served *request)
{
    struct query *hang = paths->hung_request;
    query_rewind(hang);
    query_bind_int(hang, ":id", request->id);
    if (!query_next(hang))
        return (struct step){0};
    bool is_own = query_int(hang, 4);
    struct step step = {
        .cause = clue_texts_cause(&paths->texts, query_text(hang, 1)),
        .actor = request->reader,
        .stall_id = query_int(hang, 2),
        .stack_id = query_int(hang, 3),
        .count = query_int(hang, 2) != 0,
        .from_ts = MIN_OF(MAX_OF(query_int(hang, 0), request->ts), request->end),
        .to_ts = request->end,
        .tie = {is_own ? LINK_OWN : LINK_OVERLAP, .inferred = !is_own, .behind = !is_own}};
    step.dur = step.to_ts - step.from_ts;
    request->end = step.from_ts;
    request->read_ts = MIN_OF(request->read_ts, request->end);
    return step;
}

static void add_request(struct paths *paths, const struct served *served)
{
    struct follower *follower = &paths->follower;
    struct served followed = *served, whole = *served;
    const struct served *request = &whole;
    whole.end += served->held_after;
    struct step hang = request->is_unanswered ? cut_at_hang(paths, &followed) : (struct step){0};
    follow(follower, &followed, OWN_ACCOUNT);
    steps_add(&follower->steps, hang);
    holds_add_steps(paths->holds, served, &follower->steps);
    for (size_t i = 0; i < follower->called_spans.count; i++)
        path_rows_add_child(paths->rows, request, follower->called_spans.items[i]);
    /* Each account of a delayed request has its backlogs to keep up, and is charged from them. */
    bool needs_both = follower->has_roots || request->is_delayed;
    path_rows_add_parts(paths->rows, request, &follower->steps, true, !needs_both);
    if (!needs_both)
        return;
    follow(follower, &followed, ROOT_ACCOUNT);
    steps_add(&follower->steps, hang);
    holds_add_steps(paths->holds, served, &follower->steps);
    path_rows_add_parts(paths->rows, request, &follower->steps, false, true);
    if (request->is_delayed)
        path_rows_add_path(paths->rows, request, &follower->steps);
}

static int add_batch(struct paths *paths)
{
    const struct served *batch = paths->batch.items;
    size_t count = paths->batch.count;
    int64_t to = INT64_MIN;
    for (size_t i = 0; i < count; i++)
        to = MAX_OF(to, batch[i].end + (batch[i].end - batch[i].ts) / 2);
    paths->horizon = batch[0].ts - paths->margin;
    int error =
        window_advance(paths->window, paths->horizon, to + paths->margin, enter_window, paths);
    for (size_t i = 0; i < count && !error; i++)
        add_request(paths, &batch[i]);
    paths->batch.count = 0;
    return error;
}

static int add_requests(struct paths *paths)
{
    struct query *calls = db_query(paths->db, SQL, "calls_in");
    bool has_calls = query_next(calls) && query_int(calls, 0);
    paths->margin += MIN_OF(MAX_OF(query_int(calls, 1), 0), MAX_CLOCK_DIFFERENCE);
    struct pages *pages = NULL;
    int error = query_end(calls);
    if (error || (error = pages_open(paths->db, &pages)))
        return error;
    paths->rows = path_rows_new(pages);
    paths->hung_request = db_query(paths->db, SQL, "hung_request");
    paths->holds = db_query(paths->db, SQL, "holds");
    calls = db_query(paths->db, SQL, "called_request");
    paths->follower.called_request = has_calls ? calls : NULL;
    spool_rewind(paths->requests);
    for (struct served request; !error && next_request(paths, &request);) {
        *ARRAY_PUSH(paths->batch) = request;
        /* Each batch sorts the clues that are held, and one long request can hold many. */
        if (paths->batch.count >= MAX_OF(LEAST_BATCH, window_kept(paths->window)))
            error = add_batch(paths);
    }
    if (!error && paths->batch.count)
        error = add_batch(paths);
    error = first_error(error, query_end(calls));
    error = first_error(error, query_end(paths->hung_request));
    error = first_error(error, query_end(paths->holds));
    error = pages_close(pages, path_rows_end(paths->rows, error));
    return error || !has_calls ? error : db_run(paths->db, SQL, "set_parents");
}

int paths_derive(struct db *db)
{
    struct paths paths = {.db = db, .requests = spool_new(sizeof(struct served), 0)};
    int error = db_run(db, SQL, "begin");
    if (!error && !(error = served_reader_new(db, &paths.follower.requests)))
        error = load_requests(&paths);
    if (!error && spool_count(paths.requests) && !(error = load_clues(&paths)))
        error = add_requests(&paths);
    error = served_reader_end(paths.follower.requests, error);
    follower_free(&paths.follower);
    suspects_free(&paths.suspects);
    window_free(paths.window);
    thread_pools_free(paths.pools);
    idmap_free(&paths.readers);
    clue_texts_free(&paths.texts);
    free(paths.batch.items);
    return spool_end(paths.requests, error);
}
