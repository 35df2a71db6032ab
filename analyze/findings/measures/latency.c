#include "analyze/findings/measures/latency.h"

#include <string.h>

#include "common/idmap.h"
#include "common/intern.h"
#include "common/sort.h"
#include "schema/causes.h"

#define SQL "analyze/findings/measures/latency.sql"
#define REQUEST_KEY "request"

const char *const latency_by_names[] = {"cause", "thread", "pool", "method", "region",
                                        "label", "route",  "port", "host",   NULL};

static const struct grouping {
    enum fault_key key;
    const char *naming; /* a query */
    const char *unnamed;
} groupings[] = {
    [LATENCY_BY_CAUSE] = {FAULT_CAUSE, "name_cause", "(unknown)"},
    [LATENCY_BY_THREAD] = {FAULT_THREAD, "name_thread", "(unknown)"},
    [LATENCY_BY_POOL] = {FAULT_THREAD, "name_pool", "(unknown)"},
    [LATENCY_BY_METHOD] = {FAULT_STACK, "name_method", "(no stack)"},
    [LATENCY_BY_REGION] = {FAULT_REGION, "name_label", "(unknown)"},
    [LATENCY_BY_LABEL] = {.naming = "name_label", "(no label)"},
    [LATENCY_BY_ROUTE] = {.naming = "name_route", "(no route)"},
    [LATENCY_BY_PORT] = {.naming = "name_port", "(no port)"},
    [LATENCY_BY_HOST] = {.naming = "name_host", "(no host)"},
};

struct members {
    const char *key;
    bool has_waits;
    int64_t total_ns, failed;
    struct durations list;
    struct column_sums sums;                /* of `list` */
    ARRAY(const struct fault_set *) faults; /* besides `list` */
    int64_t fault_count;
};

struct collection {
    struct intern keys;
    struct idmap groups_by_id;
    ARRAY(struct members) groups; /* that of the key with id N is at N - 1 */
};

static uint32_t group_of(struct collection *collection, const char *key)
{
    uint32_t group = intern_add_text(&collection->keys, key);
    if (group > collection->groups.count)
        *ARRAY_PUSH(collection->groups) =
            (struct members){.key = intern_get(&collection->keys, group)->bytes};
    return group;
}

static void collect(struct db *db, struct collection *collection, uint32_t group, int64_t dur,
                    int64_t ts)
{
    ARRAY_RESERVE(collection->groups, group);
    struct members *members = &collection->groups.items[group - 1];
    members->total_ns = add_saturating(members->total_ns, MAX_OF(dur, 0));
    durations_add(&members->list, dur);
    column_sums_add(&members->sums, time_column_of(&db->columns, ts), dur, 1);
}

/* The group of an id, which is named when it is first met. */
static uint32_t group_of_id(struct collection *collection, const struct grouping *grouping,
                            struct query *naming, int64_t id)
{
    uint32_t group = (uint32_t)idmap_get(&collection->groups_by_id, (uint64_t)id);
    if (group)
        return group;
    const char *name = query_look_up(naming, id) ? query_text_or_null(naming, 0) : NULL;
    group = group_of(collection, name ? name : grouping->unnamed);
    idmap_set(&collection->groups_by_id, (uint64_t)id, group);
    return group;
}

static int collect_waits(struct db *db, enum latency_by by, struct collection *collection)
{
    const struct grouping *grouping = &groupings[by];
    struct query *naming = db_query(db, SQL, grouping->naming), *waits = db_query(db, SQL, "waits");
    while (query_next(waits)) {
        uint32_t group =
            group_of_id(collection, grouping, naming, query_int(waits, (int)grouping->key));
        collect(db, collection, group, query_int(waits, FAULT_KEYS),
                query_int(waits, FAULT_KEYS + 1));
        collection->groups.items[group - 1].has_waits = true;
    }
    int error = query_end(waits);
    return first_error(error, query_end(naming));
}

static int collect_faults(struct db *db, const struct fault_times *times, enum latency_by by,
                          struct collection *collection)
{
    const struct grouping *grouping = &groupings[by];
    struct query *naming = db_query(db, SQL, grouping->naming);
    const struct fault_sets *sets = by == LATENCY_BY_METHOD ? &times->by_stack : &times->by_thread;
    for (size_t i = 0; i < sets->count; i++) {
        const struct fault_set *set = &sets->items[i];
        uint32_t group = group_of_id(collection, grouping, naming, set->ids[grouping->key]);
        ARRAY_RESERVE(collection->groups, group);
        struct members *members = &collection->groups.items[group - 1];
        *ARRAY_PUSH(members->faults) = set;
        members->fault_count += set->durations.count;
        members->total_ns = add_saturating(members->total_ns, set->durations.total_ns);
    }
    return query_end(naming);
}

static int collect_causes(struct db *db, const char *name, struct collection *collection)
{
    struct query *query = db_query(db, SQL, name);
    while (query_next(query))
        collect(db, collection, group_of(collection, query_text(query, 1)), query_int(query, 0),
                query_int(query, 2));
    return query_end(query);
}

static int collect_requests(struct db *db, const struct request_options *options,
                            enum latency_by by, struct collection *collection)
{
    static const char *const queries[] = {[LATENCY_BY_CAUSE] = "as_one",
                                          [LATENCY_BY_LABEL] = "by_label",
                                          [LATENCY_BY_ROUTE] = "by_route",
                                          [LATENCY_BY_PORT] = "by_port",
                                          [LATENCY_BY_HOST] = "by_host"};
    struct query *naming = db_query(db, SQL, groupings[by].naming);
    struct query *rows = requests_query(db, options, queries[by]);
    for (uint32_t group = 0; query_next(rows);) {
        if (by != LATENCY_BY_CAUSE)
            group = group_of_id(collection, &groupings[by], naming, query_int(rows, 0));
        else if (!group)
            group = group_of(collection, REQUEST_KEY);
        collect(db, collection, group, query_int(rows, 1), query_int(rows, 3));
        collection->groups.items[group - 1].failed += query_int(rows, 2);
    }
    int error = query_end(rows);
    return first_error(error, query_end(naming));
}

int latency_bucket(int64_t ns)
{
    return 63 - __builtin_clzll((uint64_t)ns | 1);
}

static void add_faults(const struct fault_set *set, struct ranking *ranking,
                       struct column_sums *sums)
{
    const uint8_t *packed = set->durations.bytes.bytes;
    for (size_t i = 0; i < set->runs.count; i++) {
        struct fault_run run = set->runs.items[i];
        while (run.count--) {
            int64_t dur = packed_durations_next(&packed);
            ranking_add(ranking, dur);
            column_sums_add(sums, run.column, dur, 1);
        }
    }
}

static void measure(struct members *members, struct latency_group *group)
{
    int64_t count = (int64_t)members->list.count + members->fault_count;
    SCOPED(ranking) ranking = ranking_start(members->list, count);
    members->list = (struct durations){0};
    for (size_t i = 0; i < members->faults.count; i++)
        add_faults(members->faults.items[i], &ranking, &members->sums);
    durations_sort(&ranking.rest);
    *group = (struct latency_group){
        .key = xstrdup(members->key),
        .count = count,
        .total_ns = members->total_ns,
        .p50_ns = ranking_percentile(&ranking, P50),
        .p90_ns = ranking_percentile(&ranking, P90),
        .p99_ns = ranking_percentile(&ranking, P99),
        .p999_ns = ranking_percentile(&ranking, P999),
        .max_ns = ranking_percentile(&ranking, P100),
        .failed = members->failed,
        .has_waits = members->has_waits,
        .by_column = column_sums_end(&members->sums),
    };
    for (int64_t dur = 0; dur < ranking.counted_below; dur++)
        group->buckets[latency_bucket(dur)] += ranking.counts[dur];
    for (size_t i = 0; i < ranking.rest.count; i++)
        group->buckets[latency_bucket(ranking.rest.items[i])]++;
}

bool latency_is_of_requests(const struct latency *latency, const struct latency_group *group)
{
    return latency->by >= LATENCY_BY_LABEL ||
           (latency->by == LATENCY_BY_CAUSE && strcmp(group->key, REQUEST_KEY) == 0);
}

static int count_lost(struct db *db, struct latency *latency)
{
    struct query *query = db_query(db, SQL, "lost");
    for (size_t i = 0; i < latency->groups.count; i++) {
        struct latency_group *group = &latency->groups.items[i];
        const struct cause *cause = latency->by == LATENCY_BY_CAUSE ? cause_find(group->key) : NULL;
        if (i && latency->by != LATENCY_BY_CAUSE) {
            group->lost = latency->groups.items[0].lost;
            continue;
        }
        bool has_both = latency->by != LATENCY_BY_CAUSE && latency->by < LATENCY_BY_REGION;
        const char *source = latency_is_of_requests(latency, group) ? "requests" : "faults";
        query_rewind(query);
        query_bind_text(query, ":source", cause ? cause->source : source);
        query_bind_text(query, ":other",
                        has_both                          ? "waits"
                        : cause == &causes[CAUSE_FILE_IO] ? "files"
                                                          : NULL);
        group->lost = query_next(query) ? query_int(query, 0) : 0;
    }
    return query_end(query);
}

static int find_thresholds(struct db *db, struct latency *latency)
{
    if (latency->by >= LATENCY_BY_LABEL)
        return 0;
    struct query *query = db_query(db, SQL, "threshold");
    for (size_t i = 0; i < latency->groups.count; i++) {
        struct latency_group *group = &latency->groups.items[i];
        const struct cause *cause = latency->by == LATENCY_BY_CAUSE ? cause_find(group->key) : NULL;
        query_rewind(query);
        query_bind_text(query, ":source",
                        cause              ? cause->source
                        : group->has_waits ? "waits"
                                           : NULL);
        if (cause == &causes[CAUSE_STARVED])
            group->threshold_ns = STARVED_THRESHOLD_NS;
        else if (query_next(query))
            group->threshold_ns = query_int(query, 0);
    }
    return query_end(query);
}

/* Puts the group of all queries after that of the slow ones, or else last. */
static int add_all_queries(struct db *db, struct latency *latency)
{
    struct latency_group all = {.is_binned = true};
    struct query *bins = db_query(db, SQL, "all_queries");
    while (query_next(bins)) {
        int64_t from = query_int(bins, 0), count = query_int(bins, 1);
        int64_t *bucket = &all.buckets[latency_bucket(from)];
        *bucket = add_saturating(*bucket, count);
        all.count = add_saturating(all.count, count);
        all.total_ns = add_saturating(all.total_ns, query_int(bins, 2));
        all.max_ns = MAX_OF(all.max_ns, from);
    }
    if (all.count) {
        all.key = xstrdup("sql_all");
        *ARRAY_PUSH(latency->groups) = all;
        struct latency_group *groups = latency->groups.items;
        size_t at = 0, last = latency->groups.count - 1;
        while (at < last && cause_id_of(groups[at++].key) != CAUSE_SQL)
            continue;
        memmove(groups + at + 1, groups + at, (last - at) * sizeof *groups);
        groups[at] = all;
    }
    return query_end(bins);
}

bool latency_has_binned(const struct latency *latency)
{
    for (size_t i = 0; i < latency->groups.count; i++)
        if (latency->groups.items[i].is_binned)
            return true;
    return false;
}

static int largest_first(const void *left, const void *right)
{
    const struct members *a = left, *b = right;
    return a->total_ns != b->total_ns ? ORDER(b->total_ns, a->total_ns) : strcmp(a->key, b->key);
}

/* Frees the collection. Passes on `error`, that of collecting. */
static int finish(struct db *db, struct collection *collection, int error, size_t limit,
                  struct latency *latency)
{
    size_t count = collection->groups.count;
    sort_items(collection->groups.items, count, sizeof *collection->groups.items, largest_first);
    for (size_t i = 0; i < count; i++) {
        if (i < limit)
            measure(&collection->groups.items[i], ARRAY_PUSH(latency->groups));
        free(collection->groups.items[i].list.items);
        column_sums_free(&collection->groups.items[i].sums);
        free((void *)collection->groups.items[i].faults.items);
    }
    latency->omitted = count - latency->groups.count;
    free(collection->groups.items);
    intern_free(&collection->keys);
    idmap_free(&collection->groups_by_id);
    TRY(error);
    TRY(find_thresholds(db, latency));
    TRY(count_lost(db, latency));
    return latency->by == LATENCY_BY_CAUSE ? add_all_queries(db, latency) : 0;
}

static int collect_stalls(struct db *db, const struct fault_times *times, enum latency_by by,
                          struct collection *collection)
{
    TRY(collect_faults(db, times, by, collection));
    if (by == LATENCY_BY_REGION)
        return 0;
    return by == LATENCY_BY_CAUSE ? collect_causes(db, "other_causes", collection)
                                  : collect_waits(db, by, collection);
}

int latency_group_by(struct db *db, const struct fault_times *times, enum latency_by by,
                     size_t limit, struct latency *latency)
{
    struct collection collection = {0};
    *latency = (struct latency){.by = by};
    return finish(db, &collection, collect_stalls(db, times, by, &collection), limit, latency);
}

int latency_of_requests(struct db *db, const struct request_options *options, enum latency_by by,
                        size_t limit, struct latency *latency)
{
    struct collection collection = {0};
    *latency = (struct latency){.by = by};
    return finish(db, &collection, collect_requests(db, options, by, &collection), limit, latency);
}

int latency_of_queries(struct db *db, struct latency *latency)
{
    struct collection collection = {0};
    *latency = (struct latency){.by = LATENCY_BY_CAUSE};
    return finish(db, &collection, collect_causes(db, "queries", &collection), SIZE_MAX, latency);
}

int latency_compute(struct db *db, const struct request_options *options, enum latency_by by,
                    struct latency *latency)
{
    if (by >= LATENCY_BY_LABEL)
        return latency_of_requests(db, options, by, SIZE_MAX, latency);
    struct collection collection = {0};
    SCOPED(fault_times) times = {0};
    *latency = (struct latency){.by = by};
    int error = fault_times_load(db, by == LATENCY_BY_METHOD, NULL, &times);
    if (!error)
        error = collect_stalls(db, &times, by, &collection);
    if (!error && by == LATENCY_BY_CAUSE)
        error = collect_requests(db, options, by, &collection);
    return finish(db, &collection, error, SIZE_MAX, latency);
}

void latency_free(struct latency *latency)
{
    for (size_t i = 0; i < latency->groups.count; i++) {
        free(latency->groups.items[i].key);
        free(latency->groups.items[i].by_column);
    }
    free(latency->groups.items);
    *latency = (struct latency){0};
}
