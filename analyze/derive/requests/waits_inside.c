#include "analyze/derive/requests/waits_inside.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/bulk/scan.h"
#include "analyze/db/spool.h"
#include "analyze/derive/requests/reader.h"
#include "common/idmap.h"

#define SQL "analyze/derive/requests/spans.sql"

SCANNED_ROW(stored_wait, rowid, recording_id, pid, tid, vthread, ts, idle, cause_id, stack_id);
SCANNED_ROW(stored_span, recording_id, pid, tid, vthread, ts, dur, read_after, reply_after,
            protocol, undivided, writer_vthread, left_out);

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

static int add_idle_waits(struct db *db, struct steps *steps)
{
    struct scan *waits = scan_new(db, "wait_rows", stored_wait_columns);
    for (const struct stored_wait *row; (row = scan_next(waits));) {
        int64_t reader = reader_of(row->tid, row->vthread);
        if (!row->idle || !row->stack_id)
            continue;
        idmap_set(&steps->readers, (uint64_t)reader, HAS_WAITS);
        spool_add(steps->all, &(struct step){process_key(row->recording_id, row->pid), reader,
                                             row->ts, true, .id = row->rowid,
                                             .cause_id = row->cause_id, .stack_id = row->stack_id});
    }
    return scan_end(waits);
}

/* Those that are long enough to have a wait. */
static int add_held_requests(struct db *db, struct steps *steps, int64_t threshold)
{
    struct scan *spans = scan_new(db, "server_spans", stored_span_columns);
    for (const struct stored_span *row; (row = scan_next(spans));) {
        int64_t reader = reader_of(row->tid, row->vthread);
        int64_t read_ts = add_saturating(row->ts, row->read_after);
        int64_t end = add_saturating(row->ts, row->dur);
        bool stayed = row->undivided || (row->vthread > 0 && row->writer_vthread == row->vthread);
        if (!stayed || ROW_HAS(row, left_out) || !ROW_HAS(row, read_after) ||
            end < add_saturating(read_ts, threshold) ||
            !idmap_get(&steps->readers, (uint64_t)reader))
            continue;
        bool expects_reply =
            ROW_HAS(row, reply_after) || strcmp(scan_text(spans, &row->protocol), "other") != 0;
        idmap_set(&steps->readers, (uint64_t)reader, HAS_REQUESTS_TOO);
        spool_add(steps->all, &(struct step){process_key(row->recording_id, row->pid), reader,
                                             read_ts, .end = end, .expects_reply = expects_reply});
    }
    return scan_end(spans);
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
    struct query *source = db_query(db, SQL, "wait_threshold");
    bool has_both = query_next(source);
    int64_t threshold = has_both ? query_int(source, 0) : 0;
    int error = query_end(source);
    if (error || !has_both)
        return error;
    struct steps steps = {spool_new(sizeof(struct step), 4), {0}};
    error = add_idle_waits(db, &steps);
    int64_t waits = spool_count(steps.all);
    if (!error && waits)
        error = add_held_requests(db, &steps, threshold);
    if (!error && spool_count(steps.all) > waits &&
        !(error = db_run(db, SQL, "begin_waits_inside")) && !(error = store(db, &steps)))
        error = db_run(db, SQL, "mark_waits_inside");
    idmap_free(&steps.readers);
    return spool_end(steps.all, error);
}
