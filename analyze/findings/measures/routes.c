#include "analyze/findings/measures/routes.h"

#include "schema/thresholds.h"

#define SQL "analyze/findings/measures/requests.sql"

int route_list_begin(struct db *db, struct route_list *routes)
{
    *ARRAY_PUSH(routes->list) = (struct route_times){0};
    struct query *row = db_query(db, SQL, "routes");
    while (query_next(row)) {
        idmap_set(&routes->positions, (uint64_t)query_int(row, 0), routes->list.count);
        *ARRAY_PUSH(routes->list) = (struct route_times){
            query_int(row, 0), intern_keep(&routes->names, query_text(row, 1)),
            .judged_at = idmap_get(&routes->positions, (uint64_t)query_int(row, 2))};
    }
    return query_end(row);
}

void route_list_add(struct route_list *routes, int64_t id, int64_t dur, int64_t tcp_dur,
                    bool is_answered)
{
    struct route_times *route = &routes->list.items[idmap_get(&routes->positions, (uint64_t)id)];
    durations_add(&route->times, dur);
    if (is_answered)
        durations_add(&routes->list.items[route->judged_at].without_tcp,
                      dur - clamped(tcp_dur, dur));
    else
        durations_add(&route->unanswered, dur);
}

static struct norm norm_of(int64_t slow_from_ns, const struct durations *sorted)
{
    struct norm norm = {.slow_from_ns = slow_from_ns};
    norm.count = (int64_t)sorted->count - durations_count_from(sorted, norm.slow_from_ns);
    double sum = 0;
    for (int64_t i = 0; i < norm.count; i++)
        sum += (double)sorted->items[i];
    norm.mean_ns = (int64_t)MIN_OF(sum / (double)MAX_OF(norm.count, 1), 9e18);
    return norm;
}

static void set_norms(struct route_list *routes, struct slow_rule rule)
{
    struct route_times *all = routes->list.items;
    FREED struct durations pooled = {0};
    for (size_t i = 0; i < routes->list.count; i++) {
        durations_sort(&all[i].without_tcp);
        for (size_t j = 0; j < all[i].without_tcp.count; j++)
            durations_add(&pooled, all[i].without_tcp.items[j]);
    }
    durations_sort(&pooled);
    all->norm = norm_of(slow_threshold(rule, &pooled), &pooled);
    for (size_t i = 1; i < routes->list.count; i++) {
        size_t count = all[i].without_tcp.count;
        all[i].norm =
            norm_of(rule.kind == SLOW_BY_DEFAULT ? slow_threshold(rule, &all[i].without_tcp)
                                                 : all->norm.slow_from_ns,
                    &all[i].without_tcp);
        bool has_own = count >= FEW_REQUESTS && count < pooled.count && all[i].norm.count;
        all[i].norm_at = all[i].judged_at != i ? all[all[i].judged_at].norm_at : has_own ? i : 0;
        routes->differ |= has_own && rule.kind == SLOW_BY_DEFAULT;
    }
}

/* This is the last use of `without_tcp`. */
static void sum_up_normal(struct route_list *routes)
{
    struct route_times *all = routes->list.items;
    double sum = 0;
    for (size_t i = 0; i < routes->list.count; i++) {
        struct durations *times = &all[i].without_tcp;
        int64_t slow_from = all[all[i].norm_at].norm.slow_from_ns;
        for (size_t j = 0; j < times->count && times->items[j] < slow_from; j++) {
            sum += (double)times->items[j];
            routes->normal++;
        }
        free(times->items);
        *times = (struct durations){0};
    }
    routes->normal_ns = (int64_t)MIN_OF(sum / (double)MAX_OF(routes->normal, 1), 9e18);
}

static void mark_slow_by_design(struct route_list *routes)
{
    int64_t quickest = INT64_MAX;
    for (size_t i = 1; i < routes->list.count; i++)
        if (routes->list.items[i].norm_at == i)
            quickest = MIN_OF(quickest, routes->list.items[i].norm.mean_ns);
    int64_t least = MAX_OF(MIN_OF(routes->list.items[0].norm.mean_ns, quickest), 1);
    for (size_t i = 1; i < routes->list.count; i++) {
        struct route_times *route = &routes->list.items[i];
        route->is_slow_by_design = route->norm_at == i && route->norm.mean_ns >= LONG_BY_DESIGN &&
                                   route->norm.mean_ns / SLOW_MOST_MEDIANS >= least;
    }
}

int route_list_finish(struct db *db, struct route_list *routes, struct slow_rule rule)
{
    set_norms(routes, rule);
    sum_up_normal(routes);
    mark_slow_by_design(routes);
    TRY(db_run(db, SQL, "begin_norms"));
    struct query *add = db_query(db, SQL, "add_norm");
    for (size_t i = 0; i < routes->list.count; i++) {
        struct route_times *route = &routes->list.items[i];
        int64_t slow_from = routes->list.items[route->norm_at].norm.slow_from_ns;
        durations_sort(&route->times);
        route->slow = durations_count_from(&route->times, slow_from);
        for (size_t j = 0; j < route->unanswered.count; j++)
            route->slow += route->unanswered.items[j] < slow_from;
        routes->used += route->times.count > 0;
        query_bind_int(add, ":slow_from", slow_from);
        query_look_up(add, route->id);
        query_rewind(add);
    }
    return query_end(add);
}

void route_list_free(struct route_list *routes)
{
    for (size_t i = 0; i < routes->list.count; i++) {
        free(routes->list.items[i].times.items);
        free(routes->list.items[i].unanswered.items);
        free(routes->list.items[i].without_tcp.items);
    }
    free(routes->list.items);
    idmap_free(&routes->positions);
    intern_free(&routes->names);
}
