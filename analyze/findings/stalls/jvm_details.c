#include "analyze/findings/stalls/jvm_details.h"

#include "schema/thresholds.h"

#define SQL "analyze/findings/stalls/jvm_details.sql"

enum {
    MAX_ALLOCATORS = 3
};

enum heap_column {
    MAX,
    LEAST_KEPT,
    FIRST_KEPT,
    LAST_KEPT,
    METASPACE,
    RATE,
    FAILURES,
    HAS_OLD_COLLECTION,
};

static struct query *query_about(struct db *db, const char *name, const struct finding *finding)
{
    struct query *query = topic_bind(db_query(db, SQL, name), &finding->topic);
    query_bind_int(query, ":recording", finding->recording);
    query_bind_int(query, ":process", finding->pid);
    return query;
}

static enum heap_state state_of(const struct heap_use *heap)
{
    if (heap->max <= 0 || heap->least_kept <= 0)
        return HEAP_UNKNOWN;
    if (heap->is_old_collected && (double)heap->least_kept >= FULL_HEAP_SHARE * (double)heap->max)
        return HEAP_FULL;
    double growth = (double)heap->last_kept - (double)heap->first_kept;
    return growth >= GROWING_HEAP_SHARE * (double)heap->max ? HEAP_GROWING : HEAP_CHURNING;
}

static int load_heap(struct db *db, struct finding *finding)
{
    struct heap_use *heap = &finding->heap;
    struct query *row = query_about(db, "heap", finding);
    if (query_next(row)) {
        *heap = (struct heap_use){.max = query_int(row, MAX),
                                  .least_kept = query_int(row, LEAST_KEPT),
                                  .first_kept = query_int(row, FIRST_KEPT),
                                  .last_kept = query_int(row, LAST_KEPT),
                                  .metaspace = query_int(row, METASPACE),
                                  .rate = query_int(row, RATE),
                                  .failures = query_int(row, FAILURES),
                                  .is_old_collected = query_int(row, HAS_OLD_COLLECTION)};
        heap->state = state_of(heap);
    }
    return query_end(row);
}

/* Only a high rate is the doing of a method. */
static int load_allocators(struct db *db, struct finding *finding, struct intern *texts)
{
    struct heap_use *heap = &finding->heap;
    struct query *row = query_about(db, "pools", finding);
    while (query_next(row))
        leaders_add(&heap->pools, MAX_ALLOCATORS,
                    (struct leader){query_keep(row, 0, texts), .value = query_real(row, 1)}, 1);
    TRY(query_end(row));
    finding->place = (struct code_place){0};
    finding->is_spread = false;
    row = query_about(db, "allocators", finding);
    query_bind_int(row, ":least", LEAST_ALLOCATION_SAMPLES);
    while (query_next(row)) {
        struct code_place place = code_place_read(row, 0, texts);
        double share = query_real(row, 3);
        heap->methods_are_sampled = query_int(row, 4);
        if (share >= TOP_ALLOCATOR_SHARE && heap->state != HEAP_FULL && heap->state != HEAP_GROWING)
            finding->place = place;
        if (share >= TOP_ALLOCATOR_SHARE || !heap->methods_are_sampled)
            leaders_add(&heap->methods, MAX_ALLOCATORS,
                        (struct leader){place.method, place.line, share}, 1);
    }
    return query_end(row);
}

static int load_reach_share(struct db *db, struct finding *finding)
{
    struct query *row = query_about(db, "reach_share", finding);
    finding->stalls.reach_share = query_next(row) ? MIN_OF(MAX_OF(query_real(row, 0), 0), 1) : 0;
    return query_end(row);
}

static int load_monitor(struct db *db, struct finding *finding, struct intern *texts)
{
    struct query *row = db_query(db, SQL, "monitor");
    if (query_look_up(row, finding->place.stack_id))
        finding->monitor = code_place_read(row, 0, texts);
    return query_end(row);
}

int jvm_details_add(struct db *db, struct finding *finding, struct intern *texts)
{
    enum cause_id cause = finding->topic.cause;
    if (cause == CAUSE_PINNED || cause == CAUSE_STARVED)
        return load_monitor(db, finding, texts);
    /* Any code can meet these, and a few waits for a lock do not show that one method takes it
     * most. */
    if (cause == CAUSE_MEMORY_HIGH ||
        (finding->topic.basis == TOPIC_BY_OPERATION &&
         (cause_has(cause, IS_FAULT) ||
          (cause == CAUSE_NATIVE_LOCK && finding->stalls.count < LEAST_SAMPLES))))
        finding->place = (struct code_place){0};
    if (cause != CAUSE_SAFEPOINT && cause != CAUSE_ALLOC_STALL)
        return 0;
    TRY(cause == CAUSE_SAFEPOINT ? load_reach_share(db, finding) : 0);
    TRY(load_heap(db, finding));
    return finding_is_of_heap(finding) && !finding->hang ? load_allocators(db, finding, texts) : 0;
}
