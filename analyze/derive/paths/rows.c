#include "analyze/derive/paths/rows.h"

#include "analyze/db/bulk/inserter.h"

#define STEP_COLUMNS \
    "request_id, cause, stall_id, stack_id, client_span_id, recording_id, pid, thread_id, " \
    "vthread, inferred, behind, via_id"

static const char *const link_names[] = {"own",   "handoff",    "waker",
                                         "owner", "connection", "overlap"};

struct path_rows {
    struct inserter *parts, *path, *waits, *parents;
    struct parts scratch;
    int64_t last_wait_id;

    /* Of the request at hand. */
    const struct steps *steps;
    int64_t request_id, seq;
    ARRAY(int64_t) wait_ids; /* 0 for a wait that is not stored yet */
};

struct path_rows *path_rows_new(struct pages *pages)
{
    struct path_rows *rows = xcalloc(1, sizeof *rows);
    rows->parts =
        inserter_new_bulk(pages, "request_part_rows",
                          STEP_COLUMNS ", dur, count, weight, from_ts, to_ts, is_own, is_root");
    rows->path =
        inserter_new_bulk(pages, "request_step_rows", STEP_COLUMNS ", seq, depth, ts, dur, link");
    rows->waits = inserter_new_bulk(pages, "request_waits", STEP_COLUMNS ", id, ts, dur, link");
    rows->parents = inserter_new(pages_db(pages), "parents", "span_id, request_id");
    return rows;
}

int path_rows_end(struct path_rows *rows, int error)
{
    struct inserter *const all[] = {rows->parts, rows->path, rows->waits, rows->parents};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        error = inserter_end(all[i], error);
    free(rows->scratch.items);
    free(rows->wait_ids.items);
    free(rows);
    return error;
}

/* The values of STEP_COLUMNS. */
#define STEP_VALUES(rows, step, via_id) \
    number_value((rows)->request_id), text_value((step)->cause->name), \
        optional_value((step)->stall_id), optional_value((step)->stack_id), \
        optional_value((step)->client_span_id), optional_value((step)->actor.process >> 32), \
        optional_value((uint32_t)(step)->actor.process), optional_value((step)->actor.thread_id), \
        optional_value((step)->actor.vthread), number_value((step)->tie.inferred), \
        number_value((step)->tie.behind), optional_value(via_id)

/* Only the waits that a row lies in are stored, each after the one around it. */
static int64_t wait_id(struct path_rows *rows, uint32_t via)
{
    if (!via || rows->wait_ids.items[via - 1])
        return via ? rows->wait_ids.items[via - 1] : 0;
    const struct step *wait = &rows->steps->waits.items[via - 1];
    int64_t outer_id = wait_id(rows, wait->tie.via);
    INSERT_ROW(rows->waits, STEP_VALUES(rows, wait, outer_id), number_value(++rows->last_wait_id),
               number_value(wait->from_ts), number_value(wait->to_ts - wait->from_ts),
               text_value(link_names[wait->tie.link]));
    return rows->wait_ids.items[via - 1] = rows->last_wait_id;
}

/* A sample, or a sum of faults, is one instant that stands for the time around it. */
static void widen(struct step *part, const struct served *request)
{
    int64_t missing = part->dur - (part->to_ts - part->from_ts);
    if (missing <= 0)
        return;
    part->from_ts =
        MAX_OF(MIN_OF(part->from_ts - missing / 2, request->end - part->dur), request->ts);
    part->to_ts = part->from_ts + part->dur;
}

void path_rows_add_parts(struct path_rows *rows, const struct served *request,
                         const struct steps *steps, bool is_own, bool is_root)
{
    rows->steps = steps;
    rows->request_id = request->id;
    rows->wait_ids.count = 0;
    while (rows->wait_ids.count < steps->waits.count)
        *ARRAY_PUSH(rows->wait_ids) = 0;
    struct parts *parts = &rows->scratch;
    parts_of_steps(parts, steps);
    /* The views give that one row themselves. */
    if (parts->count == 1 && parts->items[0].sum.cause == &causes[CAUSE_UNEXPLAINED])
        return;
    for (size_t i = 0; i < parts->count; i++) {
        struct step *part = &parts->items[i].sum;
        widen(part, request);
        INSERT_ROW(rows->parts, STEP_VALUES(rows, part, wait_id(rows, part->tie.via)),
                   number_value(part->dur), number_value(part->count), number_value(part->weight),
                   number_value(part->from_ts), number_value(part->to_ts), number_value(is_own),
                   number_value(is_root));
    }
}

static void add_step(void *context, const struct step *step, int64_t ts, int64_t dur)
{
    struct path_rows *rows = context;
    INSERT_ROW(rows->path, STEP_VALUES(rows, step, wait_id(rows, step->tie.via)),
               number_value(rows->seq++), number_value(step->tie.depth), number_value(ts),
               number_value(dur), text_value(link_names[step->tie.link]));
}

void path_rows_add_path(struct path_rows *rows, const struct served *request, struct steps *steps)
{
    rows->seq = 0;
    steps_in_order(steps, request->ts, add_step, rows);
}

void path_rows_add_child(struct path_rows *rows, const struct served *request, int64_t span_id)
{
    inserter_number(rows->parents, span_id);
    inserter_number(rows->parents, request->id);
}
