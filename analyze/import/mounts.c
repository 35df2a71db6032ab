#include "analyze/import/mounts.h"

#include "analyze/import/inserter.h"
#include "analyze/spool.h"
#include "common/idmap.h"

#define SQL "analyze/import/mounts.sql"
#define WAITS_SQL "analyze/import/waits.sql"

/*
 * A carrier's rows nearly always come in order, so one pass finds the few that may have a twin,
 * and only those are sorted.
 */
static int find_suspects(struct db *db)
{
    struct idmap places = {0};
    ARRAY(int64_t) carriers = {0}; /* the latest start on each */
    struct query *mounts = db_query(db, SQL, "starts");
    struct query *suspect = db_query(db, SQL, "add_suspect");
    while (query_next(mounts)) {
        uint64_t carrier = (uint64_t)query_int(mounts, 0), place = idmap_get(&places, carrier);
        int64_t ts = query_int(mounts, 1);
        if (!place || place > carriers.count) {
            *ARRAY_PUSH(carriers) = ts;
            idmap_set(&places, carrier, carriers.count);
        } else if (ts > carriers.items[place - 1]) {
            carriers.items[place - 1] = ts;
        } else {
            query_rewind(suspect);
            query_bind_int(suspect, ":ts", ts);
            query_next(suspect);
        }
    }
    idmap_free(&places);
    free(carriers.items);
    int error = query_end(mounts), suspect_error = query_end(suspect);
    return error ? error : suspect_error;
}

int mounts_tidy(struct db *db)
{
    int error = db_run(db, SQL, "begin");
    if (!error)
        error = find_suspects(db);
    if (!error)
        error = db_run(db, SQL, "keep_longest");
    return error ? error : db_run(db, SQL, "add_windows");
}

struct mount {
    int64_t process, vthread, ts; /* which they are sorted by */
    int64_t id;                   /* 0 if it is not known to have ended in a wait */
    int64_t long_from;            /* a wait that lasts until then is long enough to be a row */
};

static int find_gaps(struct db *db, struct spool *mounts)
{
    struct inserter *gaps = inserter_new(db, "gaps", "mount_id, next_ts");
    spool_rewind(mounts);
    for (const struct mount *next = spool_next(mounts); next;) {
        struct mount mount = *next;
        next = spool_next(mounts);
        bool returns = next && next->process == mount.process && next->vthread == mount.vthread;
        if (mount.id && (!returns || next->ts >= mount.long_from)) {
            inserter_number(gaps, mount.id);
            inserter_number(gaps, returns ? next->ts : INT64_MAX);
        }
    }
    return inserter_end(gaps, 0);
}

int mounts_add_waits(struct db *db)
{
    int error = db_run(db, WAITS_SQL, "begin_unmounted");
    if (error)
        return error;
    struct spool *mounts = spool_new(sizeof(struct mount), 3);
    struct query *rows = db_query(db, WAITS_SQL, "named_mounts");
    while (query_next(rows))
        spool_add(mounts,
                  &(struct mount){query_int(rows, 0), query_int(rows, 1), query_int(rows, 2),
                                  query_int(rows, 3), query_int(rows, 4)});
    error = query_end(rows);
    error = spool_end(mounts, error ? error : find_gaps(db, mounts));
    return error ? error : db_run(db, WAITS_SQL, "add_unmounted");
}
