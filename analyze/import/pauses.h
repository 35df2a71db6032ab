/* The safepoints of every process, to tell how much of a thread's wait belongs to them. */
#pragma once

#include "reports/db.h"

struct pause {
    int64_t recording_id, pid, ts, end;
    int64_t stall_id;
    int64_t before; /* the length of the process's earlier pauses */
};

struct pauses {
    ARRAY(struct pause) list; /* by process and time; none overlap */
};

/* Adds the safepoints to `stalls`, which must be empty. Free `pauses->list.items` in any case. */
int pauses_derive(struct db *db, struct pauses *pauses);

/* The last one of the process to start at or before `ts`, or NULL. */
const struct pause *pauses_find(const struct pauses *pauses, int64_t recording_id, int64_t pid,
                                int64_t ts);

/* `ts` on a clock that stands still during the pauses of the process. */
int64_t pauses_running_time(const struct pauses *pauses, int64_t recording_id, int64_t pid,
                            int64_t ts);

/* Fills `safepoint_delays`, from the spans that stalls.sql has collected. */
int pauses_explain(struct db *db);
