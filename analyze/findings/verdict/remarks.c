#include "analyze/findings/verdict/remarks.h"

#include "schema/thresholds.h"

#define SQL "analyze/findings/verdict/remarks.sql"

enum {
    SAMPLED_REQUESTS = 2000,
    LEAST_LARGE = 3,
};

static double time_of(const struct route_times *route)
{
    return (double)route->norm.mean_ns * (double)route->norm.count;
}

static int find_designed(struct db *db, const struct requests *requests, struct remarks *remarks,
                         struct intern *texts)
{
    struct typical *kept = remarks->designed;
    for (size_t i = 0; i < requests->routes.list.count; i++) {
        const struct route_times *route = &requests->routes.list.items[i];
        if (!route->is_slow_by_design)
            continue;
        remarks->designed_count += remarks->designed_count < MAX_DESIGNED_ROUTES;
        for (size_t at = 0; at < remarks->designed_count && route; at++) {
            const struct route_times *other = kept[at].route;
            if (!other || time_of(route) > time_of(other)) {
                kept[at].route = route;
                route = other;
            }
        }
    }
    return typicals_load(db, requests, kept, remarks->designed_count, texts);
}

/* Both are sorted. */
static void compare_sizes(const struct durations *normal, const struct durations *slow,
                          bool is_of_replies, struct size_contrast *contrast)
{
    int64_t least = MIN_OF(MAX_OF(durations_percentile(normal, P90), 1), INT64_MAX / EVIDENT_SIZES);
    int64_t large = durations_count_from(slow, EVIDENT_SIZES * least);
    if (!normal->count || large < LEAST_LARGE || 2 * large < (int64_t)slow->count ||
        large <= contrast->large)
        return;
    *contrast = (struct size_contrast){contrast->route,
                                       is_of_replies,
                                       (int64_t)slow->count,
                                       large,
                                       slow->items[slow->count - 1 - (size_t)large / 2],
                                       durations_percentile(normal, P50)};
}

/* Among the requests of the route with the most slow ones. */
static int find_contrast(struct db *db, const struct requests *requests,
                         struct size_contrast *contrast)
{
    const struct route_times *all = requests->routes.list.items;
    contrast->route = all;
    for (size_t i = 0; i < requests->routes.list.count; i++)
        contrast->route = all[i].slow > contrast->route->slow ? &all[i] : contrast->route;
    if (contrast->route->slow < LEAST_LARGE)
        return 0;
    struct durations sizes[2][2] = {0}; /* of requests and of replies; normal and slow */
    struct query *row = requests_query_judged(db, requests, SQL, "sizes");
    query_bind_int(row, ":route_id", contrast->route->id);
    query_bind_int(row, ":stride", (int64_t)contrast->route->times.count / SAMPLED_REQUESTS + 1);
    while (query_next(row))
        for (int side = 0; side < 2; side++)
            durations_add(&sizes[side][query_int(row, 2) != 0], query_int(row, side));
    for (int side = 0; side < 2; side++) {
        durations_sort(&sizes[side][0]);
        durations_sort(&sizes[side][1]);
        compare_sizes(&sizes[side][0], &sizes[side][1], side, contrast);
        free(sizes[side][0].items);
        free(sizes[side][1].items);
    }
    return query_end(row);
}

static int find_poll(struct db *db, struct likely_poll *poll, struct intern *texts)
{
    int64_t from, to;
    TRY(db_span(db, &from, &to));
    struct query *row = db_query(db, SQL, "poll");
    query_bind_int(row, ":length", to - from);
    query_bind_int(row, ":least", FEW_REQUESTS);
    if (query_next(row))
        *poll = (struct likely_poll){query_keep(row, 0, texts), MIN_OF(query_real(row, 1), 1)};
    return query_end(row);
}

/* It lasts to the last busy second by which they have also been busy on average. */
static int find_warm_up(struct db *db, struct warm_up *warm_up)
{
    int64_t from, to, sum = 0;
    TRY(db_span(db, &from, &to));
    struct query *row = db_query(db, SQL, "compiling");
    query_bind_int(row, ":start", from);
    for (int64_t first = -1; query_next(row) && first <= 1;) {
        int64_t seconds = query_int(row, 0) + 1, ns = MAX_OF(query_int(row, 1), 0);
        sum = add_saturating(sum, ns);
        if ((double)ns < WARMING_SHARE * SECOND ||
            (double)sum < WARMING_SHARE * SECOND * (double)seconds)
            continue;
        first = first < 0 ? seconds - 1 : first;
        if (first <= 1)
            *warm_up = (struct warm_up){.cpu_ns = sum,
                                        .dur = MIN_OF(seconds, (to - from) / SECOND + 1) * SECOND};
    }
    TRY(query_end(row));
    row = db_query(db, SQL, "start");
    if (warm_up->dur && warm_up->dur + SECOND < to - from && query_next(row))
        warm_up->end_offset = from - query_int(row, 0) + warm_up->dur;
    warm_up->dur = MIN_OF(warm_up->dur, to - from);
    return query_end(row);
}

int remarks_find(struct db *db, const struct requests *requests, struct remarks *remarks,
                 struct intern *texts)
{
    TRY(find_designed(db, requests, remarks, texts));
    TRY(find_contrast(db, requests, &remarks->contrast));
    TRY(find_warm_up(db, &remarks->warm_up));
    return requests->count < FEW_REQUESTS ? find_poll(db, &remarks->poll, texts) : 0;
}

void remarks_free(struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->designed_count; i++)
        free(remarks->designed[i].parts.items);
}
