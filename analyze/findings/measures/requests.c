#include "analyze/findings/measures/requests.h"

const char *const side_names[] = {"either", "server", "client", NULL};

struct query *requests_query(struct db *db, const struct request_options *options, const char *name)
{
    return requests_query_in(db, options, REQUEST_QUERIES, name);
}

struct query *requests_query_in(struct db *db, const struct request_options *options,
                                const char *file, const char *name)
{
    static const char *const measured[SIDE_COUNT] = {"dur", "span_id", "client_dur"};
    SCOPED(buffer) test = {0};
    buffer_printf(
        &test, "(IS_JUDGED(r) OR r.id = :only AND IN_FILTER(r)) AND r.%s NOT NULL%s%s",
        measured[options->side], options->port ? " AND r.port = :port" : "",
        options->label ? " AND r.label_id IN (SELECT id FROM labels WHERE text GLOB :label)" : "");
    struct query *query = db_query_with(db, file, name, "CHOSEN(r)", buffer_text(&test));
    query_bind_text(query, ":label", options->label);
    query_bind_int(query, ":port", options->port);
    query_bind_int(query, ":client", options->side == SIDE_CLIENT);
    return query;
}

struct query *requests_query_judged(struct db *db, const struct requests *requests,
                                    const char *file, const char *name)
{
    struct query *query = requests_query_in(db, &requests->options, file, name);
    query_bind_int(query, ":slow", requests->least_slow_ns);
    return query;
}

/* Of the query "durations". */
enum duration_column {
    DUR,
    ON_SERVER,
    IS_LOGGED,
    CLIENT_DUR,
    OK, /* -1 if it is not known */
    ANSWERED,
    ROUTE_ID,
    TCP_DUR,
};

/* `answered` and `unanswered` are filled only from the first of the latter on. */
struct by_outcome {
    struct requests *requests;
    struct durations answered, unanswered;
};

static void add_request(void *context, const int64_t *row)
{
    struct by_outcome *outcomes = context;
    struct requests *requests = outcomes->requests;
    int64_t dur = MAX_OF(row[DUR], 0), whole = MAX_OF(dur, row[CLIENT_DUR]);
    bool on_server = row[ON_SERVER], is_answered = row[ANSWERED];
    struct durations *all = &requests->durations[SIDE_EITHER];
    for (size_t i = 0; !is_answered && !outcomes->unanswered.count && i < all->count; i++)
        durations_add(&outcomes->answered, all->items[i]);
    if (!is_answered || outcomes->unanswered.count)
        durations_add(is_answered ? &outcomes->answered : &outcomes->unanswered, whole);
    durations_add(all, whole);
    route_list_add(&requests->routes, row[ROUTE_ID], whole, row[TCP_DUR], is_answered);
    if (on_server)
        durations_add(&requests->durations[SIDE_SERVER], dur);
    if (row[IS_LOGGED]) {
        int64_t client_dur = row[CLIENT_DUR];
        durations_add(&requests->durations[SIDE_CLIENT], client_dur);
        if (on_server)
            durations_add(&requests->outside, MAX_OF(client_dur, 0) - dur);
    }
    requests->with_outcome += row[OK] >= 0;
    requests->failed += !row[OK];
}

/* What is normal is judged by the answered alone, of which a hang can leave fewer than half. */
static void sum_up(struct requests *requests, const struct durations *answered)
{
    const struct route_times *all = requests->routes.list.items;
    size_t most = 0;
    requests->least_slow_ns = INT64_MAX;
    for (const struct route_times *route = all; route < all + requests->routes.list.count;
         route++) {
        int64_t slow_from = all[route->norm_at].norm.slow_from_ns;
        requests->slow += route->slow;
        if (route->times.count)
            requests->least_slow_ns = MIN_OF(requests->least_slow_ns, slow_from);
        if (route->times.count > most || route == all) {
            most = route->times.count;
            requests->slow_from_ns = slow_from;
        }
    }
    if (requests->unanswered && requests->slow_from_ns == INT64_MAX)
        requests->slow_from_ns = requests->least_slow_ns = 0;
    requests->typical_from_ns = durations_percentile(answered, P40);
    requests->typical_to_ns = durations_percentile(answered, P60);
}

int requests_load(struct db *db, const struct request_options *options, struct requests *requests)
{
    *requests = (struct requests){.options = *options};
    TRY(route_list_begin(db, &requests->routes));
    struct by_outcome outcomes = {.requests = requests};
    int error = query_visit(requests_query(db, options, "durations"), add_request, &outcomes);
    for (int side = 0; side < SIDE_COUNT; side++)
        durations_sort(&requests->durations[side]);
    durations_sort(&requests->outside);
    durations_sort(&outcomes.answered);
    durations_sort(&outcomes.unanswered);
    const struct durations *all = &requests->durations[SIDE_EITHER];
    requests->count = (int64_t)all->count;
    requests->unanswered = (int64_t)outcomes.unanswered.count;
    requests->oldest_unanswered_ns = durations_percentile(&outcomes.unanswered, P100);
    error = first_error(error, route_list_finish(db, &requests->routes, options->slow));
    sum_up(requests, requests->unanswered ? &outcomes.answered : all);
    free(outcomes.answered.items);
    free(outcomes.unanswered.items);
    if (error)
        return error;
    struct query *query = db_query(db, REQUEST_QUERIES, "has_looks");
    requests->has_looks = query_next(query);
    return query_end(query);
}

void requests_free(struct requests *requests)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        free(requests->durations[side].items);
    free(requests->outside.items);
    route_list_free(&requests->routes);
    *requests = (struct requests){0};
}

int requests_find_unseen(struct db *db, struct unseen_requests *unseen, struct intern *texts)
{
    struct query *row = db_query(db, REQUEST_QUERIES, "unseen");
    bool has_log = false;
    if (query_next(row)) {
        has_log = query_int(row, 0);
        *unseen = (struct unseen_requests){.has_unix_listener = query_int(row, 1),
                                           .refusal = query_keep(row, 2, texts),
                                           .pushes = query_int(row, 3),
                                           .streams = query_int(row, 4),
                                           .inferred = query_int(row, 5),
                                           .units = query_int(row, 6)};
    }
    TRY(query_end(row));
    row = db_query(db, REQUEST_QUERIES, "overlaps");
    if (!has_log && query_next(row)) {
        unseen->port = query_int(row, 0);
        unseen->overlap = query_keep(row, 1, texts);
    }
    return query_end(row);
}

struct query *requests_slowest(struct db *db, const struct requests *requests, int64_t limit)
{
    const struct durations *all = &requests->durations[SIDE_EITHER];
    struct query *query = requests_query_judged(db, requests, REQUEST_QUERIES, "slowest");
    limit = MIN_OF(limit, requests->count);
    query_bind_int(query, ":limit", limit);
    query_bind_int(query, ":least", limit ? all->items[requests->count - limit] : INT64_MAX);
    return query;
}
