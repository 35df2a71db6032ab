/*
 * A *clue* is something that tells of a request's time. Some take time: a stall, or a CPU sample.
 * The others are *links*, which tie two threads, or a thread and a socket. The *actor* of a clue is
 * the one whose time it was.
 */
#pragma once

#include <stdint.h>

#include "schema/causes.h"

enum clue_kind {
    CLUE_STALL,
    CLUE_SUM,          /* of fast faults or brief I/O, which ended at `end` */
    CLUE_SAMPLE,       /* stands for `amount` of CPU time around it */
    CLUE_LONG_SERVICE, /* its actor spent unusually long on a request that it had read */

    CLUE_IDLE,  /* a wait for work, which `other` ended, if a thread did */
    CLUE_WAIT,  /* any other wait that has a waker or an owner */
    CLUE_WAKE,  /* its actor ended a wait of `other` */
    CLUE_READ,  /* of a request */
    CLUE_WRITE, /* the last of a reply */
    CLUE_REPLY, /* it read the answer to what `other` had sent to a server */
};

/* A thread, a virtual thread, or with neither, their whole process. All zeroes is nobody. */
struct actor {
    int64_t process, thread_id, vthread;
};

/* Of a wait, and of the wake-up that ended it. */
enum wait_trait {
    WAIT_IS_IDLE = 1,
    WAIT_IS_BRIEF = 2, /* under the threshold, so it has no stack */
    WAIT_TIMED_OUT = 4,
    WAIT_AWAITS_LOCK = 8,
    WAIT_AWAITS_TASK = 16,
    WAIT_POLLS = 32, /* for sockets, as an event loop does */
    WAIT_WAKER_INFERRED = 64,
    WAIT_TRAIT_BITS = 8,
};

struct link {
    struct actor other;
    union {
        int64_t owner;   /* of a wait: a thread's id, a virtual thread's negated, or 0 */
        int64_t span_id; /* in `server_spans`; of a reply, that of its server, or 0 */
    };
    int64_t sent_ts; /* of a reply: when the call began */
    uint32_t lock;
    uint32_t traits;
};

struct clue {
    int64_t ts, id; /* which they are sorted by; the id is a stall's, a client span's, or 0 */
    int64_t end;
    struct actor actor;
    union {
        struct {
            int64_t amount; /* of time that it explains */
            int64_t count, stack_id;
            const struct cause *cause; /* this and the next are equal only as the same pointer */
            const char *detail;
            int64_t usual; /* the mean length of its topic, if most requests have that; else 0 */
        };
        struct link link;
    };
    int64_t reach; /* the latest `end` of its actor's clues up to this one */
    enum clue_kind kind;
    int rank;
    uint32_t topic;      /* a number for its topic; see schema/topics.h */
    uint32_t path_topic; /* and one for that topic on its call path */
    bool is_unmounted;   /* or, of a process, that virtual threads had to stay so */
    bool awaits_another; /* a thread, or the other end of a connection */
    bool is_unusual;     /* see suspects.h; a reply is if another thread made its call */
};

static inline int actor_compare(struct actor a, struct actor b)
{
    const int64_t keys[][2] = {
        {a.process, b.process}, {a.thread_id, b.thread_id}, {a.vthread, b.vthread}};
    size_t at = a.process != b.process ? 0 : a.thread_id != b.thread_id ? 1 : 2;
    return (keys[at][0] > keys[at][1]) - (keys[at][0] < keys[at][1]);
}

static inline bool actor_equals(struct actor a, struct actor b)
{
    return a.thread_id == b.thread_id && a.vthread == b.vthread && a.process == b.process;
}

static inline struct actor process_of(struct actor actor)
{
    return (struct actor){.process = actor.process};
}

static inline bool is_process(struct actor actor)
{
    return !actor.thread_id && !actor.vthread;
}

/* Its cause may be that of a holder's stall. */
static inline bool is_starvation(const struct clue *clue)
{
    return is_process(clue->actor) && clue->is_unmounted;
}

/* What a virtual thread does is its own, on whichever carrier. */
static inline struct actor actor_of(int64_t process, int64_t thread_id, int64_t vthread)
{
    return (struct actor){process, vthread > 0 ? 0 : thread_id, vthread > 0 ? vthread : 0};
}

/* A recording is untrusted. Within these bounds, no sum of times can overflow. */
static inline bool clue_time_is_sound(int64_t ts, int64_t dur)
{
    return ts >= 1 && ts <= INT64_C(4000000000000000000) && dur >= 0 &&
           dur <= INT64_C(1000000000000000);
}
