#include "analyze/derive/events/unmounted.h"

#include "analyze/db/bulk/scan.h"
#include "analyze/db/scans/moments.h"
#include "analyze/db/spool.h"
#include "analyze/derive/events/unparks.h"

#define SQL "analyze/derive/events/waits.sql"

SCANNED_ROW(stored_mount, rowid, recording_id, pid, tid, vthread, ts, dur, stack_id, cause_id,
            idle);

struct mount {
    int64_t process, vthread, ts; /* which they are sorted by */
    int64_t end;
    int64_t id;                            /* 0 if it is not known to have ended in a wait */
    int64_t tid, stays_whole, sleep_stack; /* as in `struct remount` */
};

/* What bounds a wait. Each is a query; in those that look back, time is negated. */
enum bound {
    THRESHOLDS,
    WINDOWS_BACK,
    BLIND_SPANS_BACK,
    BLIND_SPANS,
    UNNAMED_MOUNTS,
    BOUND_COUNT
};
static const char *const bound_queries[] = {"thresholds", "windows_back", "blind_spans_back",
                                            "blind_spans", "unnamed_mounts"};

static int64_t value_at(const struct moments *bound, int64_t series, int64_t ts, int64_t otherwise)
{
    const struct moment *moment = moments_next(bound, series, ts);
    return moment ? moment->value : otherwise;
}

/* 0 if the time after the mount is no wait. Where a mount may have been missed, a wait ends. */
static int64_t end_of_wait(const struct moments *bounds, const struct mount *mount, int64_t next_ts)
{
    int64_t recording = mount->process >> 32, ts = mount->end;
    int64_t threshold = value_at(&bounds[THRESHOLDS], recording, 0, 0);
    if (!threshold || next_ts - ts < threshold ||
        ts < value_at(&bounds[BLIND_SPANS_BACK], recording, 1 - ts, ts))
        return 0;
    const int64_t limits[] = {value_at(&bounds[WINDOWS_BACK], mount->process, -ts, 0),
                              value_at(&bounds[BLIND_SPANS], recording, ts, next_ts),
                              value_at(&bounds[UNNAMED_MOUNTS], mount->process, ts, next_ts)};
    int64_t end = next_ts;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        end = MIN_OF(end, limits[i]);
    return end - ts >= threshold ? end : 0;
}

static int store_gaps(struct db *db, const struct moments *bounds, struct spool *mounts)
{
    struct unparks *unparks = unparks_new(db);
    struct mount last = {0};
    spool_rewind(mounts);
    for (const struct mount *next; (next = spool_next(mounts)) || last.vthread;
         last = next ? *next : (struct mount){0}) {
        bool returns = next && next->process == last.process && next->vthread == last.vthread;
        int64_t end = last.id ? end_of_wait(bounds, &last, returns ? next->ts : INT64_MAX) : 0;
        bool ends_wait = returns && end == next->ts;
        if (end && !ends_wait)
            unparks_add_open_wait(unparks, last.id, end);
        if (next)
            unparks_add_mount(unparks,
                              &(struct remount){next->process, next->ts, next->tid, next->vthread,
                                                ends_wait ? last.id : 0, last.end, last.sleep_stack,
                                                last.stays_whole});
    }
    return unparks_end(unparks, 0);
}

static int find_gaps(struct db *db, struct spool *mounts)
{
    struct moments bounds[BOUND_COUNT] = {0};
    int error = db_run(db, SQL, "begin_unmounted");
    for (int i = 0; i < BOUND_COUNT && !error; i++)
        error = moments_load(&bounds[i], db_query(db, SQL, bound_queries[i]));
    if (!error)
        error = store_gaps(db, bounds, mounts);
    for (int i = 0; i < BOUND_COUNT; i++)
        moments_free(&bounds[i]);
    return error;
}

static int load_named_mounts(struct db *db, struct spool *mounts)
{
    struct query *labels = db_query(db, SQL, "causes_of_unmounts");
    query_next(labels);
    int64_t yield = query_int(labels, 0), sleep = query_int(labels, 1), net = query_int(labels, 2);
    TRY(query_end(labels));
    struct scan *rows = scan_new(db, "mount_rows", stored_mount_columns);
    for (const struct stored_mount *row; (row = scan_next(rows));) {
        int64_t sleep_stack = row->cause_id == net     ? FOR_SOCKET
                              : row->cause_id != sleep ? 0
                              : row->stack_id          ? row->stack_id
                                                       : UNKNOWN_STACK;
        if (row->vthread > 0 && ROW_HAS(row, ts))
            spool_add(mounts, &(struct mount){
                                  process_key(row->recording_id, row->pid), row->vthread, row->ts,
                                  add_saturating(row->ts, row->dur), row->cause_id ? row->rowid : 0,
                                  row->tid, row->idle || row->cause_id == yield, sleep_stack});
    }
    return scan_end(rows);
}

int unmounted_add_waits(struct db *db)
{
    struct spool *mounts = spool_new(sizeof(struct mount), 3);
    int error = load_named_mounts(db, mounts);
    if (error || !spool_count(mounts))
        return spool_end(mounts, error);
    error = spool_end(mounts, find_gaps(db, mounts));
    return error ? error : db_run(db, SQL, "add_unmounted");
}
