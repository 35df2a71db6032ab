/*
 * Who made a virtual thread ready, and when. An unpark is plain Java, which no probe sees. But it
 * puts the thread in a carrier's queue, and wakes an idle carrier:
 *
 *     pricing-3     . . . unparks #41, and wakes carrier-1
 *     carrier-1     idle . . . . . . . . . . . . . . . . . waits for a CPU . . . . mounts #41
 *     #41           blocked . . . . . . . . . . . . . . . |ready . . . . . . . . .|
 *
 * So a mount is put down to the last wake-up of its carrier, or to the last that this carrier made
 * for the thread that it had before. If every carrier is busy there is neither, and that thread is
 * only the likeliest.
 */
#pragma once

#include "analyze/db/db.h"

enum {
    FOR_SOCKET = -1,
    UNKNOWN_STACK = -2,
};

/* A mount, and the wait that it ends, if there is one. */
struct remount {
    int64_t process, ts;
    int64_t tid, vthread;
    int64_t mount_id;    /* of the mount before the wait, or 0 */
    int64_t from_ts;     /* of the wait */
    int64_t sleep_stack; /* of a sleep; else FOR_SOCKET or 0 */
    bool stays_whole;    /* it is idle, or a yield, and so is not split into blocked and ready */
};

struct unparks;

/* Free it with unparks_end(), which writes the rest of `gaps`; see waits.sql. */
NEVER_NULL struct unparks *unparks_new(struct db *db);
int unparks_end(struct unparks *unparks, int error);

/* These come in any order. The second is for a wait that no mount was seen to end. */
void unparks_add_mount(struct unparks *unparks, const struct remount *mount);
void unparks_add_open_wait(struct unparks *unparks, int64_t mount_id, int64_t end);
