#include "analyze/derive/clues/clues.h"

#include <limits.h>

#include "analyze/db/bulk/scan.h"
#include "analyze/db/scans/call_paths.h"
#include "common/dense_map.h"
#include "schema/topics.h"

#define SQL "analyze/derive/clues/clues.sql"
#define MAX_AMOUNT INT64_C(10000000000000)

enum {
    MAX_PATH_DEPTH =
        12 /* Callers beyond this do not tell clues apart, which bounds their topics. */
};

SCANNED_ROW(stored_sample, ts, recording_id, pid, thread_id, vthread, period, stack_id, event_id);

enum clue_column {
    TS,
    PROCESS,
    THREAD_ID,
    VTHREAD,
    AMOUNT, /* the last of a long service, and its length */
    STACK_ID,
    DUR,
    COUNT,
    STALL_ID,
    CAUSE,
    DETAIL,
    UNMOUNTED,
    TOPIC_BY,
    AWAITS_ANOTHER,
};

struct reading {
    const struct clue_reader *reader;
    struct dense_map places_by_stack, paths_by_stack, causes_by_stack;
    struct idmap topics; /* by their cause, basis and subject */
};

/* A place is numbered as the call path that has no callers. */
static int read_places(struct reading *reading)
{
    struct call_paths paths = {0};
    struct idmap numbers = {
        0}; /* of paths, by the number of one without its last caller, and that caller */
    int error = call_paths_load(&paths, reading->reader->db);
    struct query *stacks = db_query(reading->reader->db, SQL, "places");
    while (query_next(stacks)) {
        uint64_t id = (uint64_t)query_int(stacks, 0), number = 0;
        call_paths_find(&paths, query_text(stacks, 1));
        for (size_t i = 0; i < MIN_OF(paths.path.count, MAX_PATH_DEPTH); i++) {
            uint64_t key = number << 32 | paths.frames.items[paths.path.items[i]].method;
            if (!(number = idmap_get(&numbers, key)))
                idmap_set(&numbers, key, number = numbers.count + 1);
            if (!i)
                dense_map_set(&reading->places_by_stack, id, (uint32_t)number);
        }
        if (number)
            dense_map_set(&reading->paths_by_stack, id, (uint32_t)number);
    }
    idmap_free(&numbers);
    call_paths_free(&paths);
    return first_error(error, query_end(stacks));
}

static int read_sample_causes(struct reading *reading)
{
    struct query *row = db_query(reading->reader->db, SQL, "sample_causes");
    while (query_next(row))
        dense_map_set(&reading->causes_by_stack, (uint64_t)query_int(row, 0),
                      cause_id_of(query_text(row, 1)) + 1);
    return query_end(row);
}

/* A later recorder can name a cause that this version lacks. It keeps its name, and ranks last. */
const struct cause *clue_texts_cause(struct clue_texts *texts, const char *name)
{
    const struct cause *known = cause_find(name);
    if (known)
        return known;
    uint32_t id = intern_add_text(&texts->texts, name);
    if (!idmap_get_pointer(&texts->unknown_causes, id))
        idmap_set_pointer(
            &texts->unknown_causes, id,
            xmemdup(&(struct cause){intern_get(&texts->texts, id)->bytes, INT_MAX, .source = NULL},
                    sizeof(struct cause)));
    return idmap_get_pointer(&texts->unknown_causes, id);
}

void clue_texts_free(struct clue_texts *texts)
{
    IDMAP_FOR_EACH (each, &texts->unknown_causes)
        free(each->pointer);
    idmap_free(&texts->unknown_causes);
    intern_free(&texts->texts);
}

static uint32_t topic_of(struct reading *reading, const struct clue *clue, enum topic_basis basis,
                         const struct dense_map *subjects)
{
    struct intern *texts = &reading->reader->texts->texts;
    uint64_t subject = basis == TOPIC_BY_METHOD ? dense_map_get(subjects, (uint64_t)clue->stack_id)
                       : basis == TOPIC_BY_OPERATION && clue->detail
                           ? intern_add_text(texts, clue->detail)
                           : 0;
    uint64_t cause = clue->cause->rank < INT_MAX
                         ? (uint64_t)(clue->cause - causes)
                         : CAUSE_COUNT + intern_add_text(texts, clue->cause->name);
    uint64_t key = (cause + 1) << 34 | (uint64_t)(basis & 3) << 32 | subject;
    if (!idmap_get(&reading->topics, key))
        idmap_set(&reading->topics, key, reading->topics.count + 1);
    return (uint32_t)idmap_get(&reading->topics, key);
}

/* A clue comes with its length in place of its `end`. */
static void add(struct reading *reading, struct clue *clue, enum topic_basis basis)
{
    if (!clue_time_is_sound(clue->ts, clue->end) || clue->amount < 0 || clue->amount > MAX_AMOUNT)
        return;
    clue->end += clue->ts;
    /* Starvation outranks the wait in which a thread had become ready. */
    clue->rank = is_starvation(clue) ? causes[CAUSE_STARVED].rank - 1 : clue->cause->rank;
    if (clue->kind <= CLUE_SAMPLE) {
        clue->topic = topic_of(reading, clue, basis, &reading->places_by_stack);
        clue->path_topic = topic_of(reading, clue, basis, &reading->paths_by_stack);
    }
    reading->reader->visit(reading->reader->context, clue);
}

static int read_stalls(struct reading *reading)
{
    struct clue_texts *texts = reading->reader->texts;
    struct query *row = db_query(reading->reader->db, SQL, "stalls");
    while (query_next(row)) {
        const char *detail = query_text_or_null(row, DETAIL);
        struct clue clue = {
            .ts = query_int(row, TS),
            .end = query_int(row, DUR),
            .actor = actor_of(query_int(row, PROCESS), query_int(row, THREAD_ID),
                              query_int(row, VTHREAD)),
            .amount = query_int(row, AMOUNT),
            .count = query_int(row, COUNT),
            .id = query_int(row, STALL_ID),
            .stack_id = query_int(row, STACK_ID),
            .cause = clue_texts_cause(texts, query_text(row, CAUSE)),
            .detail = detail ? intern_keep(&texts->texts, detail) : NULL,
            .awaits_another = query_int(row, AWAITS_ANOTHER),
            .is_unmounted = query_int(row, UNMOUNTED),
        };
        clue.kind = clue.count > 1 ? CLUE_SUM : CLUE_STALL;
        add(reading, &clue, (enum topic_basis)query_int(row, TOPIC_BY));
    }
    return query_end(row);
}

static void add_sample(struct reading *reading, const struct stored_sample *row)
{
    uint32_t cause = dense_map_get(&reading->causes_by_stack, (uint64_t)row->stack_id);
    struct clue clue = {
        .kind = CLUE_SAMPLE,
        .cause = &causes[cause ? cause - 1 : CAUSE_ON_CPU],
        .ts = row->ts,
        .actor = actor_of(process_key(row->recording_id, row->pid), row->thread_id, row->vthread),
        .amount = row->period,
        .stack_id = row->stack_id,
        .count = 1};
    add(reading, &clue, TOPIC_BY_METHOD);
}

static int read_samples(struct reading *reading)
{
    SCOPED(dense_map) internal = {0};
    struct query *query = db_query(reading->reader->db, SQL, "sampled_event");
    int64_t cpu = query_next(query) ? query_int(query, 0) : 0;
    TRY(query_end(query));
    for (query = db_query(reading->reader->db, SQL, "internal_threads"); query_next(query);)
        dense_map_set(&internal, (uint64_t)query_int(query, 0), 1);
    TRY(query_end(query));
    struct scan *samples = scan_new(reading->reader->db, "sample_rows", stored_sample_columns);
    for (const struct stored_sample *row; (row = scan_next(samples));)
        if (row->event_id == cpu && row->period > 0 && row->thread_id &&
            !dense_map_get(&internal, (uint64_t)row->thread_id))
            add_sample(reading, row);
    return scan_end(samples);
}

static void add_long_service(void *reading, const int64_t *row)
{
    struct clue clue = {.kind = CLUE_LONG_SERVICE,
                        .cause = &causes[CAUSE_ON_CPU],
                        .ts = row[TS],
                        .end = row[AMOUNT],
                        .actor = actor_of(row[PROCESS], row[THREAD_ID], row[VTHREAD])};
    add(reading, &clue, TOPIC_BY_CAUSE);
}

int clues_read(const struct clue_reader *reader)
{
    struct reading reading = {.reader = reader};
    int error = db_run(reader->db, SQL, "prepare_clues");
    if (!error)
        error = read_places(&reading);
    if (!error)
        error = read_sample_causes(&reading);
    if (!error)
        error = read_stalls(&reading);
    if (!error)
        error = read_samples(&reading);
    if (!error) {
        struct query *rows = db_query(reader->db, SQL, "long_services");
        query_bind_int(rows, ":long_service", reader->long_service);
        error = query_visit(rows, add_long_service, &reading);
    }
    dense_map_free(&reading.paths_by_stack);
    dense_map_free(&reading.places_by_stack);
    dense_map_free(&reading.causes_by_stack);
    idmap_free(&reading.topics);
    return error;
}
