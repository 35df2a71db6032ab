#include "analyze/derive/requests/idle_reads.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/bulk/scan.h"
#include "analyze/db/spool.h"
#include "analyze/derive/requests/reader.h"
#include "common/units.h"

#define SQL "analyze/derive/requests/requests.sql"
#define LEEWAY (100 * MICROSECOND)
#define LEEWAY_WITHOUT_ARRIVAL (5 * MILLISECOND)

SCANNED_ROW(stored_span, recording_id, pid, tid, vthread, ts, dur, read_after, reply_after,
            protocol, arrival_seen);

/* A request from its first read to its reply, or a wait. They are sorted by the first five. */
struct step {
    int64_t process, reader, ts, is_wait, end;
    union {
        struct {
            int64_t arrival, arrival_seen;
        };
        struct {
            int64_t id, stack_id;
        };
    };
};

static void add_wait(void *steps, const int64_t *row)
{
    spool_add(steps, &(struct step){row[0], row[1], row[2], true, row[3], .id = row[4],
                                    .stack_id = row[5]});
}

static int add_reads(struct db *db, struct spool *steps)
{
    struct scan *spans = scan_new(db, "server_spans", stored_span_columns);
    for (const struct stored_span *row; (row = scan_next(spans));) {
        int64_t read_ts = add_saturating(row->ts, row->read_after);
        bool is_one_way =
            !ROW_HAS(row, reply_after) && strcmp(scan_text(spans, &row->protocol), "other") == 0;
        if (ROW_HAS(row, tid))
            spool_add(steps,
                      &(struct step){process_key(row->recording_id, row->pid),
                                     reader_of(row->tid, row->vthread), read_ts, false,
                                     is_one_way ? read_ts : add_saturating(row->ts, row->dur),
                                     .arrival = row->ts, .arrival_seen = row->arrival_seen});
    }
    return scan_end(spans);
}

static bool ended_by(const struct step *wait, const struct step *read)
{
    int64_t leeway = read->arrival_seen ? LEEWAY : LEEWAY_WITHOUT_ARRIVAL;
    return wait->ts < read->arrival && wait->end >= read->arrival - leeway &&
           wait->end - LEEWAY <= read->ts;
}

static bool have_one_reader(const struct step *a, const struct step *b)
{
    return a->process == b->process && a->reader == b->reader;
}

/* A wait before the reply to the reader's last request is part of that request, such as a query. */
static void find_waits_between(struct spool *steps, struct inserter *between)
{
    struct step read = {0};
    ARRAY(struct step) waits = {0}; /* since `read` */
    spool_rewind(steps);
    for (bool goes_on = true; goes_on;) {
        const struct step *step = spool_next(steps);
        goes_on = step != NULL;
        bool follows = step && waits.count && have_one_reader(step, &waits.items[0]);
        if (!follows || !step->is_wait) {
            for (size_t i = 0; i < waits.count; i++) {
                inserter_number(between, waits.items[i].id);
                inserter_optional(between, waits.items[i].stack_id);
                inserter_number(between, follows && ended_by(&waits.items[i], step));
            }
            waits.count = 0;
        }
        if (step && !step->is_wait)
            read = *step;
        else if (step && (!have_one_reader(step, &read) || read.end <= step->ts))
            *ARRAY_PUSH(waits) = *step;
    }
    free(waits.items);
}

int idle_reads_mark(struct db *db)
{
    struct spool *steps = spool_new(sizeof(struct step), 5);
    int error = query_visit(db_query(db, SQL, "net_waits"), add_wait, steps);
    if (error || !spool_count(steps) || (error = add_reads(db, steps)) ||
        (error = db_run(db, SQL, "begin_idle_reads")))
        return spool_end(steps, error);
    struct inserter *between = inserter_new(db, "waits_between", "id, stack_id, awaited");
    find_waits_between(steps, between);
    error = spool_end(steps, inserter_end(between, 0));
    return error ? error : db_run(db, SQL, "mark_idle_reads");
}
