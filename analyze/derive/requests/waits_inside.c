#include "analyze/derive/requests/waits_inside.h"

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/spool.h"
#include "common/idmap.h"

#define SQL "analyze/derive/requests/spans.sql"

/* A request that stayed with its reader, or an idle wait. They are sorted by the first four. */
struct step {
    int64_t process, reader, ts, is_wait;
    union {
        struct {
            int64_t end, expects_reply;
        };
        struct {
            int64_t id, cause_id, stack_id;
        };
    };
};

/* Only a reader that has both matters. One too many does no harm. */
enum {
    HAS_WAITS = 1,
    HAS_REQUESTS_TOO,
};

struct steps {
    struct spool *all;
    struct idmap readers;
};

/* The waits come first. */
static void add_step(void *context, const int64_t *row)
{
    struct steps *steps = context;
    struct step step = {
        row[0], row[1], row[2], row[3], .id = row[4], .cause_id = row[5], .stack_id = row[6]};
    if (!step.is_wait && !idmap_get(&steps->readers, (uint64_t)step.reader))
        return;
    idmap_set(&steps->readers, (uint64_t)step.reader, step.is_wait ? HAS_WAITS : HAS_REQUESTS_TOO);
    spool_add(steps->all, &step);
}

static int store(struct db *db, const struct steps *steps)
{
    struct inserter *rows =
        inserter_new(db, "waits_inside", "id, cause_id, stack_id, expects_reply");
    struct idmap outside = {0}; /* how many, by cause and stack */
    struct step request = {.end = INT64_MIN};
    spool_rewind(steps->all);
    for (const struct step *step; (step = spool_next(steps->all));) {
        if (idmap_get(&steps->readers, (uint64_t)step->reader) != HAS_REQUESTS_TOO)
            continue;
        uint64_t key = (uint64_t)step->cause_id << 32 | (uint32_t)step->stack_id;
        if (!step->is_wait) {
            request = *step;
        } else if (step->process != request.process || step->reader != request.reader ||
                   step->ts >= request.end) {
            idmap_set(&outside, key, idmap_get(&outside, key) + 1);
        } else {
            inserter_number(rows, step->id);
            inserter_number(rows, step->cause_id);
            inserter_number(rows, step->stack_id);
            inserter_number(rows, request.expects_reply);
        }
    }
    int error = inserter_end(rows, 0);
    rows = inserter_new(db, "waits_outside", "cause_id, stack_id, count");
    IDMAP_FOR_EACH (each, &outside) {
        inserter_number(rows, (int64_t)(each->key >> 32));
        inserter_number(rows, (uint32_t)each->key);
        inserter_number(rows, (int64_t)each->number);
    }
    idmap_free(&outside);
    return inserter_end(rows, error);
}

int waits_inside_mark(struct db *db)
{
    struct steps steps = {spool_new(sizeof(struct step), 4), {0}};
    int error = query_visit(db_query(db, SQL, "idle_waits"), add_step, &steps);
    int64_t waits = spool_count(steps.all);
    if (!error && waits)
        error = query_visit(db_query(db, SQL, "held_requests"), add_step, &steps);
    if (!error && spool_count(steps.all) > waits &&
        !(error = db_run(db, SQL, "begin_waits_inside")) && !(error = store(db, &steps)))
        error = db_run(db, SQL, "mark_waits_inside");
    idmap_free(&steps.readers);
    return spool_end(steps.all, error);
}
