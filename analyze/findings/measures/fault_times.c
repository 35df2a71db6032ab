#include "analyze/findings/measures/fault_times.h"

#include "analyze/db/scans/moments.h"
#include "common/idmap.h"
#include "schema/fault_terms.h"

#define SQL "analyze/findings/measures/latency.sql"

/* Of the query "faults". */
enum column {
    SERIES,
    DUR,
    REGION,
    TS,
    STACK,
    RECORDING,
};

/* The faults of one thread and cause. They mostly come in order, so it remembers its last sets. */
struct series {
    int64_t key, threshold;
    struct idmap regions; /* to 1 + the place in `by_thread` */
    int64_t after, until; /* fast faults in (after, until] belong to `stack_set` */
    size_t stack_set;     /* a place in `by_stack` */
};

struct reader {
    struct fault_times *times;
    const struct fault_watcher *watcher;
    const struct time_columns *columns;
    bool with_stacks;
    struct moments weighted;
    struct idmap thresholds; /* by recording */
    struct idmap series;     /* key -> struct series */
    struct idmap stacks;     /* to 1 + the place in `by_stack` */
};

static struct series *series_of(struct reader *reader, int64_t key, int64_t recording)
{
    struct series *series = idmap_get_pointer(&reader->series, (uint64_t)key);
    if (!series) {
        series = xcalloc(1, sizeof *series);
        series->key = key;
        series->threshold = (int64_t)idmap_get(&reader->thresholds, (uint64_t)recording);
        idmap_set_pointer(&reader->series, (uint64_t)key, series);
    }
    return series;
}

/* The place of the set that `places` has for `id`. A new one starts as `first`. */
static size_t place_of(struct fault_sets *sets, struct idmap *places, int64_t id,
                       const int64_t first[FAULT_KEYS])
{
    size_t place = idmap_get(places, (uint64_t)id);
    if (!place) {
        *ARRAY_PUSH(*sets) = (struct fault_set){.ids = {first[0], first[1], first[2], first[3]}};
        idmap_set(places, (uint64_t)id, place = sets->count);
    }
    return place - 1;
}

static size_t place_of_stack(struct reader *reader, int64_t stack)
{
    return place_of(&reader->times->by_stack, &reader->stacks, stack,
                    (int64_t[FAULT_KEYS]){[FAULT_STACK] = stack});
}

/* A fast fault counts under the next stack that was taken in its series. */
static size_t place_of_owner(struct reader *reader, struct series *series, int64_t ts)
{
    if (ts <= series->after || ts > series->until) {
        const struct moment *owner = moments_next(&reader->weighted, series->key, ts);
        series->after = add_saturating(ts, -1);
        series->until = owner ? owner->ts : INT64_MAX;
        series->stack_set = place_of_stack(reader, owner ? owner->value : 0);
    }
    return series->stack_set;
}

static void add_to(struct fault_set *set, int64_t dur, int column)
{
    packed_durations_add(&set->durations, dur);
    struct fault_run *last = set->runs.count ? &set->runs.items[set->runs.count - 1] : NULL;
    if (last && last->column == column && last->count < UINT32_MAX)
        last->count++;
    else
        *ARRAY_PUSH(set->runs) = (struct fault_run){column, 1};
}

static void add_fault(void *context, const int64_t *row)
{
    struct reader *reader = context;
    struct fault_times *times = reader->times;
    if (reader->watcher)
        reader->watcher->see(reader->watcher->context, row[TS], row[DUR]);

    struct series *series = series_of(reader, row[SERIES], row[RECORDING]);
    int64_t thread_id = MAX_OF(series_thread_key(series->key), 0);
    size_t place =
        place_of(&times->by_thread, &series->regions, row[REGION],
                 (int64_t[FAULT_KEYS]){series_cause(series->key), thread_id, row[REGION]});
    int column = time_column_of(reader->columns, row[TS]);
    add_to(&times->by_thread.items[place], row[DUR], column);
    if (!reader->with_stacks)
        return;
    place = !row[STACK] && row[DUR] < series->threshold ? place_of_owner(reader, series, row[TS])
                                                        : place_of_stack(reader, row[STACK]);
    add_to(&times->by_stack.items[place], row[DUR], column);
}

static int load_owners(struct db *db, struct reader *reader)
{
    struct query *query = db_query(db, SQL, "fault_thresholds");
    while (query_next(query))
        idmap_set(&reader->thresholds, (uint64_t)query_int(query, 0),
                  (uint64_t)query_int(query, 1));
    TRY(query_end(query));
    return moments_load(&reader->weighted, db_query(db, SQL, "weighted_faults"));
}

int fault_times_load(struct db *db, bool with_stacks, const struct fault_watcher *watcher,
                     struct fault_times *times)
{
    struct reader reader = {times, watcher, &db->columns, .with_stacks = with_stacks};
    int error = with_stacks ? load_owners(db, &reader) : 0;
    const char *name = with_stacks || watcher ? "faults" : "faults_without_stacks";
    if (!error)
        error = query_visit(db_query(db, SQL, name), add_fault, &reader);
    IDMAP_FOR_EACH (entry, &reader.series) {
        struct series *series = entry->pointer;
        idmap_free(&series->regions);
        free(series);
    }
    idmap_free(&reader.series);
    idmap_free(&reader.stacks);
    idmap_free(&reader.thresholds);
    moments_free(&reader.weighted);
    return error;
}

static void free_sets(struct fault_sets *sets)
{
    for (size_t i = 0; i < sets->count; i++) {
        buffer_free(&sets->items[i].durations.bytes);
        free(sets->items[i].runs.items);
    }
    free(sets->items);
}

void fault_times_free(struct fault_times *times)
{
    free_sets(&times->by_thread);
    free_sets(&times->by_stack);
    *times = (struct fault_times){0};
}
