/* The latest safepoints of each process, and who asked for them. All zeroes is empty. */
#pragma once

#include "record/top/places.h"

struct pauses {
    struct idmap by_pid;
};

void pauses_free(struct pauses *pauses);
void pauses_forget(struct pauses *pauses, int64_t pid);

void pauses_add_asker(struct pauses *pauses, const struct safepoint_thread_row *row,
                      struct place place);

/* Returns where it was asked for, if it was. */
struct place pauses_add(struct pauses *pauses, int64_t pid, int64_t ts, int64_t dur,
                        const char *operation);

bool pauses_are_seen(const struct pauses *pauses, int64_t pid);

/* `ts` on a clock that stands still during the safepoints of the process. */
int64_t pauses_running_time(const struct pauses *pauses, int64_t pid, int64_t ts);

/* Whether a safepoint with this operation is a collector's. */
bool pause_is_for_collection(const char *operation);
