#include "analyze/derive/events/mounts.h"

#include "analyze/db/bulk/scan.h"
#include "common/idmap.h"

#define SQL "analyze/derive/events/mounts.sql"

SCANNED_ROW(stored_mount, recording_id, tid, thread_id, ts);

/*
 * A carrier's rows nearly always come in order, so one pass finds the few that may have a twin,
 * and only those are sorted.
 */
static int find_suspects(struct db *db, bool *found)
{
    struct idmap places = {0};
    ARRAY(int64_t) carriers = {0}; /* the latest start on each */
    struct scan *mounts = scan_new(db, "mount_rows", stored_mount_columns);
    struct query *suspect = db_query(db, SQL, "add_suspect");
    for (const struct stored_mount *row; (row = scan_next(mounts));) {
        uint64_t carrier = row->thread_id ? (uint64_t)row->thread_id
                                          : ~(uint64_t)process_key(row->recording_id, row->tid);
        uint64_t place = idmap_get(&places, carrier);
        int64_t ts = row->ts;
        if (!place || place > carriers.count) {
            *ARRAY_PUSH(carriers) = ts;
            idmap_set(&places, carrier, carriers.count);
        } else if (ts > carriers.items[place - 1]) {
            carriers.items[place - 1] = ts;
        } else {
            *found = true;
            query_rewind(suspect);
            query_bind_int(suspect, ":ts", ts);
            query_next(suspect);
        }
    }
    idmap_free(&places);
    free(carriers.items);
    int error = scan_end(mounts), suspect_error = query_end(suspect);
    return error ? error : suspect_error;
}

int mounts_tidy(struct db *db)
{
    bool has_suspects = false;
    int error = db_run(db, SQL, "begin");
    if (!error)
        error = find_suspects(db, &has_suspects);
    if (!error && has_suspects)
        error = db_run(db, SQL, "keep_longest");
    return error ? error : db_run(db, SQL, "add_windows");
}
