#include "analyze/import/pauses.h"

#define SQL "analyze/import/safepoints.sql"

int pauses_derive(struct db *db, struct pauses *pauses)
{
    int error = db_run(db, SQL, "add_stalls");
    if (error)
        return error;
    struct query *rows = db_query(db, SQL, "pauses");
    struct pause last = {0};
    while (query_next(rows)) {
        struct pause pause = {query_int(rows, 0), query_int(rows, 1), query_int(rows, 2),
                              query_int(rows, 3), query_int(rows, 4), 0};
        if (pause.recording_id == last.recording_id && pause.pid == last.pid) {
            pause.ts = MAX_OF(pause.ts, last.end);
            pause.before = last.before + (last.end - last.ts);
        }
        if (pause.ts >= 0 && pause.ts < pause.end)
            *ARRAY_PUSH(pauses->list) = last = pause;
    }
    return query_end(rows);
}

const struct pause *pauses_find(const struct pauses *pauses, int64_t recording_id, int64_t pid,
                                int64_t ts)
{
    size_t low = 0, high = pauses->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct pause *pause = &pauses->list.items[middle];
        bool is_later = pause->recording_id != recording_id ? pause->recording_id > recording_id
                        : pause->pid != pid                 ? pause->pid > pid
                                                            : pause->ts > ts;
        if (is_later)
            high = middle;
        else
            low = middle + 1;
    }
    const struct pause *found = low ? &pauses->list.items[low - 1] : NULL;
    return found && found->recording_id == recording_id && found->pid == pid ? found : NULL;
}

int64_t pauses_running_time(const struct pauses *pauses, int64_t recording_id, int64_t pid,
                            int64_t ts)
{
    const struct pause *pause = pauses_find(pauses, recording_id, pid, ts);
    return pause ? ts - pause->before - (MIN_OF(ts, pause->end) - pause->ts) : ts;
}

int pauses_explain(struct db *db)
{
    return db_run(db, SQL, "add_delays");
}
