#include "analyze/attribution/clues.h"

#include <limits.h>

#include "reports/causes.h"

#define SQL "analyze/attribution/attribution.sql"
#define LATEST_TS INT64_C(4000000000000000000)
#define MAX_DUR INT64_C(1000000000000000)
#define MAX_AMOUNT INT64_C(10000000000000)

enum clue_column {
    TS,
    PROCESS,
    THREAD_ID,
    VTHREAD,
    AMOUNT,   /* the last of an idle wait or a long service, and its length */
    STACK_ID, /* the last of a sample */
    DUR,
    COUNT,
    STALL_ID,
    CAUSE,
    DETAIL,
    UNMOUNTED,
};

struct reading {
    const struct clue_reader *reader;
    struct intern places;
    struct idmap places_by_stack, faulting_stacks;
    struct idmap topics; /* by the ids of their cause and place */
    ARRAY(int) ranks;    /* by the id of a cause; 0 if not looked up yet */
    uint32_t on_cpu, minor_fault, idle, service;
    int starvation_rank;
};

static int read_stacks(struct reading *reading)
{
    struct query *stacks = db_query(reading->reader->db, SQL, "places");
    while (query_next(stacks))
        idmap_set(&reading->places_by_stack, (uint64_t)query_int(stacks, 0),
                  intern_add_text(&reading->places, query_text(stacks, 1)));
    int error = query_end(stacks);
    if (error)
        return error;
    stacks = db_query(reading->reader->db, SQL, "faulting_stacks");
    while (query_next(stacks))
        idmap_set(&reading->faulting_stacks, (uint64_t)query_int(stacks, 0), 1);
    return query_end(stacks);
}

/* Fills in what is its kind's own, with its length as `end`. Returns its cause, or 0 to drop it. */
typedef uint32_t read_cause(struct reading *reading, struct query *row, struct clue *clue);

static uint32_t read_stall(struct reading *reading, struct query *row, struct clue *clue)
{
    const char *detail = query_text_or_null(row, DETAIL);
    clue->detail = detail ? intern_keep(reading->reader->texts, detail) : NULL;
    clue->stack_id = query_int(row, STACK_ID);
    clue->end = query_int(row, DUR);
    clue->count = query_int(row, COUNT);
    clue->stall_id = query_int(row, STALL_ID);
    clue->is_unmounted = query_int(row, UNMOUNTED);
    clue->kind = clue->count > 1 ? CLUE_SUM : CLUE_STALL;
    return intern_add_text(reading->reader->texts, query_text(row, CAUSE));
}

static uint32_t read_sample(struct reading *reading, struct query *row, struct clue *clue)
{
    clue->stack_id = query_int(row, STACK_ID);
    clue->count = 1;
    clue->kind = CLUE_SAMPLE;
    return idmap_get(&reading->faulting_stacks, (uint64_t)clue->stack_id) ? reading->minor_fault
                                                                          : reading->on_cpu;
}

static uint32_t read_idle_wait(struct reading *reading, struct query *row, struct clue *clue)
{
    (void)row;
    *clue = (struct clue){clue->ts, .end = clue->amount, clue->actor, .kind = CLUE_IDLE};
    return idmap_get(reading->reader->readers, (uint64_t)clue->actor.thread_id) ? reading->idle : 0;
}

static uint32_t read_long_service(struct reading *reading, struct query *row, struct clue *clue)
{
    (void)row;
    *clue = (struct clue){clue->ts, .end = clue->amount, clue->actor, .kind = CLUE_LONG_SERVICE};
    return reading->service;
}

static void set_cause(struct reading *reading, struct clue *clue, uint32_t cause_id)
{
    clue->cause = intern_get(reading->reader->texts, cause_id)->bytes;
    if (cause_id >= reading->ranks.capacity || !reading->ranks.items[cause_id]) {
        const struct cause *cause = cause_find(clue->cause);
        ARRAY_RESERVE(reading->ranks, (size_t)cause_id + 1)
        [cause_id] = cause ? cause->rank : INT_MAX;
    }
    clue->rank = is_starvation(clue) ? reading->starvation_rank : reading->ranks.items[cause_id];
    uint64_t key =
        (uint64_t)cause_id << 32 | idmap_get(&reading->places_by_stack, (uint64_t)clue->stack_id);
    clue->topic = (uint32_t)idmap_get(&reading->topics, key);
    if (!clue->topic)
        idmap_set(&reading->topics, key, clue->topic = (uint32_t)reading->topics.count + 1);
}

static int read_clues(struct reading *reading, const char *name, read_cause *read)
{
    const struct clue_reader *reader = reading->reader;
    struct query *rows = db_query(reader->db, SQL, name);
    query_bind_int(rows, ":long_service", reader->long_service);
    while (query_next(rows)) {
        struct clue clue = {.ts = query_int(rows, TS),
                            .actor = actor_of(query_int(rows, PROCESS), query_int(rows, THREAD_ID),
                                              query_int(rows, VTHREAD)),
                            .amount = query_int(rows, AMOUNT)};
        uint32_t cause_id = read(reading, rows, &clue);
        if (!cause_id || clue.ts < 1 || clue.ts > LATEST_TS || clue.end < 0 || clue.end > MAX_DUR ||
            clue.amount < 0 || clue.amount > MAX_AMOUNT)
            continue;
        clue.end += clue.ts;
        set_cause(reading, &clue, cause_id);
        reader->visit(reader->context, &clue);
    }
    return query_end(rows);
}

int clues_read(const struct clue_reader *reader)
{
    static const struct {
        const char *query;
        read_cause *read;
    } sources[] = {{"stalls", read_stall},
                   {"samples", read_sample},
                   {"idle_waits", read_idle_wait},
                   {"long_services", read_long_service}};
    struct reading reading = {.reader = reader,
                              /* Starvation outranks the wait in which a thread had become ready. */
                              .starvation_rank = cause_find("starved")->rank - 1};
    reading.on_cpu = intern_add_text(reader->texts, "on_cpu");
    reading.minor_fault = intern_add_text(reader->texts, "minor_fault");
    reading.idle = intern_add_text(reader->texts, "idle");
    reading.service = intern_add_text(reader->texts, "service");
    int error = db_run(reader->db, SQL, "prepare_clues");
    if (!error)
        error = read_stacks(&reading);
    for (size_t i = 0; i < COUNT_OF(sources) && !error; i++)
        error = read_clues(&reading, sources[i].query, sources[i].read);
    intern_free(&reading.places);
    idmap_free(&reading.places_by_stack);
    idmap_free(&reading.faulting_stacks);
    idmap_free(&reading.topics);
    free(reading.ranks.items);
    return error;
}
