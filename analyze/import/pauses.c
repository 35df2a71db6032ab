#include "analyze/import/pauses.h"

#include "common/search.h"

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

static bool starts_by(const void *item, const void *key)
{
    const struct pause *a = item, *b = key;
    return a->recording_id != b->recording_id ? a->recording_id < b->recording_id
           : a->pid != b->pid                 ? a->pid < b->pid
                                              : a->ts <= b->ts;
}

const struct pause *pauses_find(const struct pauses *pauses, int64_t recording_id, int64_t pid,
                                int64_t ts)
{
    struct pause key = {.recording_id = recording_id, .pid = pid, .ts = ts};
    size_t low = COUNT_LEADING(pauses->list, &key, starts_by);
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
