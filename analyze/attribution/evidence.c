#include "analyze/attribution/evidence.h"

#include <limits.h>

#include "common/idmap.h"
#include "common/intern.h"
#include "common/search.h"
#include "reports/causes.h"

#define SQL "analyze/attribution/attribution.sql"

enum clue_column {
    TS,
    DUR,
    KIND,
    PROCESS,
    THREAD_ID,
    VTHREAD,
    AMOUNT,
    COUNT,
    STALL_ID,
    STACK_ID,
    CAUSE,
    DETAIL,
    UNMOUNTED,
};

struct evidence {
    struct db *db;
    struct query *ordered;
    bool has_begun;
    bool has_row; /* `ordered` is at one that is not held yet */
    struct intern texts, places, topics;
    struct idmap places_by_stack, ranks_by_cause;
    ARRAY(struct clue) held, unusual;
};

static int read_places(struct evidence *evidence)
{
    struct query *stacks = db_query(evidence->db, SQL, "places");
    while (query_next(stacks))
        idmap_set_pointer(&evidence->places_by_stack, (uint64_t)query_int(stacks, 0),
                          (void *)intern_keep(&evidence->places, query_text(stacks, 1)));
    return query_end(stacks);
}

int evidence_open(struct db *db, int64_t long_service, struct evidence **result)
{
    struct evidence *evidence = *result = xcalloc(1, sizeof *evidence);
    evidence->db = db;
    struct query *gather = db_query(db, SQL, "gather_clues");
    query_bind_int(gather, ":long_service", long_service);
    query_next(gather);
    int error = query_end(gather);
    return error ? error : read_places(evidence);
}

void evidence_free(struct evidence *evidence)
{
    if (!evidence)
        return;
    if (evidence->ordered)
        query_end(evidence->ordered);
    intern_free(&evidence->texts);
    intern_free(&evidence->places);
    intern_free(&evidence->topics);
    idmap_free(&evidence->places_by_stack);
    idmap_free(&evidence->ranks_by_cause);
    free(evidence->held.items);
    free(evidence->unusual.items);
    free(evidence);
}

static int rank_of(struct evidence *evidence, const char *name)
{
    uint64_t rank = idmap_get(&evidence->ranks_by_cause, (uintptr_t)name);
    if (!rank) {
        const struct cause *cause = cause_find(name);
        rank = cause ? (uint64_t)cause->rank : INT_MAX;
        idmap_set(&evidence->ranks_by_cause, (uintptr_t)name, rank);
    }
    return (int)rank;
}

static struct clue read_clue(struct evidence *evidence, struct query *row)
{
    const char *detail = query_text_or_null(row, DETAIL);
    struct clue clue = {
        .actor =
            actor_of(query_int(row, PROCESS), query_int(row, THREAD_ID), query_int(row, VTHREAD)),
        .kind = (enum clue_kind)query_int(row, KIND),
        .ts = query_int(row, TS),
        .amount = query_int(row, AMOUNT),
        .count = query_int(row, COUNT),
        .stall_id = query_int(row, STALL_ID),
        .stack_id = query_int(row, STACK_ID),
        .detail = detail ? intern_keep(&evidence->texts, detail) : NULL,
        .cause = intern_keep(&evidence->texts, query_text(row, CAUSE)),
        .is_unmounted = query_int(row, UNMOUNTED),
    };
    clue.end = clue.ts + query_int(row, DUR);
    /* Starvation outranks the wait in which a thread had become ready. */
    clue.rank =
        is_starvation(&clue) ? cause_find("starved")->rank - 1 : rank_of(evidence, clue.cause);
    const void *topic[] = {clue.cause,
                           idmap_get_pointer(&evidence->places_by_stack, (uint64_t)clue.stack_id)};
    clue.topic = intern_add(&evidence->topics, topic, sizeof topic);
    return clue;
}

int evidence_survey(struct evidence *evidence, void (*visit)(void *context, const struct clue *),
                    void *context)
{
    struct query *rows = db_query(evidence->db, SQL, "clues");
    while (query_next(rows)) {
        struct clue clue = read_clue(evidence, rows);
        visit(context, &clue);
    }
    return query_end(rows);
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int actor_compare(struct actor a, struct actor b)
{
    return a.process != b.process       ? compare(a.process, b.process)
           : a.thread_id != b.thread_id ? compare(a.thread_id, b.thread_id)
                                        : compare(a.vthread, b.vthread);
}

static int by_actor(const void *left, const void *right)
{
    const struct clue *a = left, *b = right;
    int order = actor_compare(a->actor, b->actor);
    return order            ? order
           : a->ts != b->ts ? compare(a->ts, b->ts)
                            : compare(a->stall_id, b->stall_id);
}

static int by_end(const void *left, const void *right)
{
    const struct clue *a = left, *b = right;
    return a->end != b->end ? compare(a->end, b->end) : by_actor(a, b);
}

static void index_clues(struct evidence *evidence)
{
    struct clue *held = evidence->held.items;
    if (evidence->held.count)
        qsort(held, evidence->held.count, sizeof *held, by_actor);
    evidence->unusual.count = 0;
    for (size_t i = 0; i < evidence->held.count; i++) {
        bool follows = i && actor_compare(held[i - 1].actor, held[i].actor) == 0;
        held[i].reach = follows ? MAX_OF(held[i - 1].reach, held[i].end) : held[i].end;
        if (held[i].is_unusual)
            *ARRAY_PUSH(evidence->unusual) = held[i];
    }
    if (evidence->unusual.count)
        qsort(evidence->unusual.items, evidence->unusual.count, sizeof *held, by_end);
}

int evidence_advance(struct evidence *evidence, int64_t from, int64_t to, clue_judge *judge,
                     const void *context)
{
    if (!evidence->has_begun) {
        evidence->has_begun = true;
        evidence->ordered = db_query(evidence->db, SQL, "clues");
        evidence->has_row = query_next(evidence->ordered);
    }
    size_t kept = 0;
    for (size_t i = 0; i < evidence->held.count; i++)
        if (evidence->held.items[i].end >= from)
            evidence->held.items[kept++] = evidence->held.items[i];
    evidence->held.count = kept;

    struct query *rows = evidence->ordered;
    for (; evidence->has_row && query_int(rows, TS) <= to; evidence->has_row = query_next(rows)) {
        if (query_int(rows, TS) + query_int(rows, DUR) < from)
            continue;
        struct clue clue = read_clue(evidence, rows);
        judge(context, &clue);
        *ARRAY_PUSH(evidence->held) = clue;
    }
    index_clues(evidence);
    if (evidence->has_row || !rows)
        return 0;
    evidence->ordered = NULL;
    return query_end(rows);
}

size_t evidence_count(const struct evidence *evidence)
{
    return evidence->held.count;
}

struct position {
    struct actor actor;
    int64_t ts;
};

static bool is_over_by(const void *item, const void *key)
{
    const struct clue *clue = item;
    const struct position *position = key;
    int order = actor_compare(clue->actor, position->actor);
    return order ? order < 0 : clue->reach < position->ts;
}

static bool has_begun_by(const void *item, const void *key)
{
    const struct clue *clue = item;
    const struct position *position = key;
    int order = actor_compare(clue->actor, position->actor);
    return order ? order < 0 : clue->ts <= position->ts;
}

static struct clues slice(const struct clue *items, size_t first, size_t last)
{
    return first < last ? (struct clues){items + first, last - first} : (struct clues){NULL, 0};
}

struct clues evidence_of(const struct evidence *evidence, struct actor actor, int64_t from,
                         int64_t to)
{
    struct position first = {actor, from}, last = {actor, to};
    return slice(evidence->held.items, COUNT_LEADING(evidence->held, &first, is_over_by),
                 COUNT_LEADING(evidence->held, &last, has_begun_by));
}

static bool ends_before(const void *clue, const void *ts)
{
    return ((const struct clue *)clue)->end < *(const int64_t *)ts;
}

struct clues evidence_unusual(const struct evidence *evidence, int64_t from, int64_t to)
{
    int64_t after = to + 1;
    return slice(evidence->unusual.items, COUNT_LEADING(evidence->unusual, &from, ends_before),
                 COUNT_LEADING(evidence->unusual, &after, ends_before));
}
