#include "reports/latency.h"

#include <string.h>

#include "common/idmap.h"
#include "common/intern.h"
#include "reports/causes.h"
#include "reports/moments.h"

#define SQL "reports/latency.sql"

const char *const latency_by_names[] = {"cause", "thread", "pool", "method", "region", NULL};

/* Of the query "faults". Those before DUR are what groups are made by. */
enum column {
    CAUSE,
    THREAD,
    REGION,
    STACK,
    DUR,
    FAST,
    SERIES,
    TS,
};

static const struct grouping {
    enum column column;
    const char *naming; /* a query */
    const char *unnamed, *note;
} groupings[] = {
    [LATENCY_BY_CAUSE] = {CAUSE, "name_cause", "(unknown)",
                          "A fault's time includes any compaction or reclaim inside it."},
    [LATENCY_BY_THREAD] =
        {THREAD, "name_thread", "(unknown)",
         "Page faults, and waits over the threshold. Threads of the same name count as one."},
    [LATENCY_BY_POOL] = {THREAD, "name_pool", "(unknown)",
                         "Page faults, and waits over the threshold. A pool is a thread's name "
                         "without its counter."},
    [LATENCY_BY_METHOD] =
        {STACK, "name_method", "(no stack)",
         "Page faults, and waits over the threshold. A fast fault has no stack of its own, "
         "and counts under the next one sampled in its thread."},
    [LATENCY_BY_REGION] = {REGION, "name_region", "(unknown)",
                           "Page faults, by the kind of memory that they touched."},
};

struct durations {
    bool has_waits;
    ARRAY(int64_t) list;
};

struct collection {
    struct intern keys;
    struct idmap groups_by_id;
    ARRAY(struct durations) groups; /* that of the key with id N is at N - 1 */
};

static uint32_t group_of(struct collection *collection, const char *key)
{
    uint32_t group = intern_add_text(&collection->keys, key);
    if (group > collection->groups.count)
        *ARRAY_PUSH(collection->groups) = (struct durations){0};
    return group;
}

static void collect(struct collection *collection, uint32_t group, int64_t dur)
{
    ARRAY_RESERVE(collection->groups, group);
    struct durations *durations = &collection->groups.items[group - 1];
    *ARRAY_PUSH(durations->list) = MAX_OF(dur, 0);
}

struct fault_times {
    struct intern ids;            /* each an int64_t[DUR] */
    ARRAY(struct durations) sets; /* that of the ids numbered N is at N - 1 */
};

int fault_times_load(struct db *db, bool with_methods, struct fault_times **loaded)
{
    struct fault_times *times = *loaded = xcalloc(1, sizeof *times);
    struct moments weighted = {0};
    int error = with_methods ? moments_load(&weighted, db_query(db, SQL, "weighted_faults")) : 0;
    struct query *scan = db_query(db, SQL, with_methods ? "faults" : "faults_without_stacks");
    while (!error && query_next(scan)) {
        int64_t ids[DUR];
        for (int column = 0; column < DUR; column++)
            ids[column] = query_int(scan, column);
        if (with_methods && !ids[STACK] && query_int(scan, FAST)) {
            const struct moment *owner =
                moments_next(&weighted, query_int(scan, SERIES), query_int(scan, TS));
            ids[STACK] = owner ? owner->value : 0;
        }
        uint32_t set = intern_add(&times->ids, ids, sizeof ids);
        if (set > times->sets.count)
            *ARRAY_PUSH(times->sets) = (struct durations){0};
        ARRAY_RESERVE(times->sets, set);
        struct durations *durations = &times->sets.items[set - 1];
        *ARRAY_PUSH(durations->list) = query_int(scan, DUR);
    }
    int scan_error = query_end(scan);
    moments_free(&weighted);
    return error ? error : scan_error;
}

void fault_times_free(struct fault_times *times)
{
    if (!times)
        return;
    for (size_t i = 0; i < times->sets.count; i++)
        free(times->sets.items[i].list.items);
    free(times->sets.items);
    intern_free(&times->ids);
    free(times);
}

/* The group of an id, which is named when it is first met. */
static uint32_t group_of_id(struct collection *collection, const struct grouping *grouping,
                            struct query *naming, int64_t id)
{
    uint32_t group = (uint32_t)idmap_get(&collection->groups_by_id, (uint64_t)id);
    if (group)
        return group;
    query_rewind(naming);
    query_bind_int(naming, ":id", id);
    const char *name = query_next(naming) ? query_text_or_null(naming, 0) : NULL;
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
            group_of_id(collection, grouping, naming, query_int(waits, (int)grouping->column));
        collect(collection, group, query_int(waits, DUR));
        collection->groups.items[group - 1].has_waits = true;
    }
    int error = query_end(waits), naming_error = query_end(naming);
    return error ? error : naming_error;
}

static int collect_faults(struct db *db, const struct fault_times *times, enum latency_by by,
                          struct collection *collection)
{
    const struct grouping *grouping = &groupings[by];
    struct query *naming = db_query(db, SQL, grouping->naming);
    for (uint32_t set = 0; set < times->sets.count; set++) {
        int64_t ids[DUR];
        memcpy(ids, intern_get(&times->ids, set + 1)->bytes, sizeof ids);
        uint32_t group = group_of_id(collection, grouping, naming, ids[grouping->column]);
        const struct durations *durations = &times->sets.items[set];
        for (size_t i = 0; i < durations->list.count; i++)
            collect(collection, group, durations->list.items[i]);
    }
    return query_end(naming);
}

static int collect_other_causes(struct db *db, struct collection *collection)
{
    struct query *query = db_query(db, SQL, "other_causes");
    while (query_next(query))
        collect(collection, group_of(collection, query_text(query, 1)), query_int(query, 0));
    return query_end(query);
}

static int log2_of(int64_t value)
{
    return 63 - __builtin_clzll((uint64_t)value | 1);
}

/* The value at rank ceil(n * per_mille / 1000), found a byte at a time without sorting. */
static int64_t percentile(const struct durations *durations, int64_t max, uint64_t per_mille)
{
    uint64_t rank = (durations->list.count * per_mille + 999) / 1000;
    int64_t found = 0;
    for (int shift = log2_of(max) / 8 * 8; shift >= 0; shift -= 8) {
        uint64_t counts[256] = {0};
        for (size_t i = 0; i < durations->list.count; i++) {
            int64_t high = durations->list.items[i] >> shift;
            if (high >> 8 == found)
                counts[high & 0xff]++;
        }
        int byte = 0;
        for (; byte < 255 && rank > counts[byte]; byte++)
            rank -= counts[byte];
        found = found << 8 | byte;
    }
    return found;
}

static void measure(const struct durations *durations, struct latency_group *group)
{
    group->has_waits = durations->has_waits;
    group->count = (int64_t)durations->list.count;
    for (size_t i = 0; i < durations->list.count; i++) {
        int64_t dur = durations->list.items[i];
        group->total_ns = add_saturating(group->total_ns, dur);
        group->max_ns = MAX_OF(group->max_ns, dur);
        group->buckets[log2_of(dur)]++;
    }
    group->p50_ns = percentile(durations, group->max_ns, 500);
    group->p90_ns = percentile(durations, group->max_ns, 900);
    group->p99_ns = percentile(durations, group->max_ns, 990);
    group->p999_ns = percentile(durations, group->max_ns, 999);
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
        bool has_both = latency->by != LATENCY_BY_CAUSE && latency->by != LATENCY_BY_REGION;
        query_rewind(query);
        query_bind_text(query, ":source", cause ? cause->source : "faults");
        query_bind_text(query, ":other", has_both ? "waits" : NULL);
        group->lost = query_next(query) ? query_int(query, 0) : 0;
    }
    return query_end(query);
}

static int find_thresholds(struct db *db, struct latency *latency)
{
    struct query *query = db_query(db, SQL, "threshold");
    for (size_t i = 0; i < latency->groups.count; i++) {
        struct latency_group *group = &latency->groups.items[i];
        const struct cause *cause = latency->by == LATENCY_BY_CAUSE ? cause_find(group->key) : NULL;
        query_rewind(query);
        query_bind_text(query, ":source",
                        cause              ? cause->source
                        : group->has_waits ? "waits"
                                           : NULL);
        if (cause && strcmp(cause->name, "starved") == 0)
            group->threshold_ns = STARVED_THRESHOLD_NS;
        else if (query_next(query))
            group->threshold_ns = query_int(query, 0);
    }
    return query_end(query);
}

static int largest_first(const void *left, const void *right)
{
    const struct latency_group *a = left, *b = right;
    return a->total_ns != b->total_ns ? (a->total_ns > b->total_ns ? -1 : 1)
                                      : strcmp(a->key, b->key);
}

int latency_group_by(struct db *db, const struct fault_times *times, enum latency_by by,
                     struct latency *latency)
{
    struct collection collection = {0};
    *latency = (struct latency){.by = by};
    int error = collect_faults(db, times, by, &collection);
    if (!error && by == LATENCY_BY_CAUSE)
        error = collect_other_causes(db, &collection);
    else if (!error && by != LATENCY_BY_REGION)
        error = collect_waits(db, by, &collection);
    for (uint32_t i = 0; i < collection.groups.count; i++) {
        struct latency_group group = {.key = xstrdup(intern_get(&collection.keys, i + 1)->bytes)};
        measure(&collection.groups.items[i], &group);
        *ARRAY_PUSH(latency->groups) = group;
        free(collection.groups.items[i].list.items);
    }
    free(collection.groups.items);
    intern_free(&collection.keys);
    idmap_free(&collection.groups_by_id);
    if (latency->groups.count)
        qsort(latency->groups.items, latency->groups.count, sizeof *latency->groups.items,
              largest_first);
    if (!error)
        error = find_thresholds(db, latency);
    return error ? error : count_lost(db, latency);
}

int latency_compute(struct db *db, enum latency_by by, struct latency *latency)
{
    struct fault_times *times;
    *latency = (struct latency){.by = by};
    int error = fault_times_load(db, by == LATENCY_BY_METHOD, &times);
    if (!error)
        error = latency_group_by(db, times, by, latency);
    fault_times_free(times);
    return error;
}

void latency_free(struct latency *latency)
{
    for (size_t i = 0; i < latency->groups.count; i++)
        free(latency->groups.items[i].key);
    free(latency->groups.items);
    *latency = (struct latency){0};
}

void latency_table(const struct latency *latency, size_t limit, struct table *table)
{
    static const char *const columns[][2] = {
        {"count", "count"}, {"total_ns", "total"}, {"p50_ns", "p50"}, {"p90_ns", "p90"},
        {"p99_ns", "p99"},  {"p999_ns", "p99.9"},  {"max_ns", "max"}, {"threshold_ns", "threshold"},
        {"lost", "lost"},
    };
    table_add_column(table, "key", latency_by_names[latency->by]);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_column(table, columns[i][0], columns[i][1]);
    for (size_t i = 0; i < MIN_OF(limit, latency->groups.count); i++) {
        const struct latency_group *g = &latency->groups.items[i];
        const int64_t times[] = {g->total_ns, g->p50_ns, g->p90_ns,      g->p99_ns,
                                 g->p999_ns,  g->max_ns, g->threshold_ns};
        table_add(table, TEXT_CELL(g->key));
        table_add(table, COUNT_CELL(g->count));
        for (size_t j = 0; j < COUNT_OF(times); j++)
            table_add(table, DURATION_CELL(times[j]));
        table_add(table, COUNT_CELL(g->lost));
    }
}

void latency_histogram_table(const struct latency *latency, size_t limit, struct table *table)
{
    table_add_column(table, "key", latency_by_names[latency->by]);
    table_add_column(table, "min_ns", "from");
    table_add_column(table, "max_ns", "to");
    table_add_column(table, "count", NULL);
    for (size_t i = 0; i < MIN_OF(limit, latency->groups.count); i++) {
        const struct latency_group *group = &latency->groups.items[i];
        bool started = false;
        for (int bucket = 0; bucket <= log2_of(group->max_ns); bucket++) {
            started |= group->buckets[bucket] != 0;
            if (!started)
                continue;
            table_add(table, TEXT_CELL(group->key));
            table_add(table, DURATION_CELL(bucket ? INT64_C(1) << bucket : 0));
            table_add(table, DURATION_CELL(INT64_MAX >> (62 - bucket)));
            table_add(table, COUNT_CELL(group->buckets[bucket]));
        }
    }
}

const char *latency_note(enum latency_by by)
{
    return groupings[by].note;
}
