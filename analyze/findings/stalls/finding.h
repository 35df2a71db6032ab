/* A finding: what all have, and a part for each kind. Its texts belong to its `struct findings`. */
#pragma once

#include "analyze/findings/measures/counters.h"
#include "analyze/findings/measures/routes.h"
#include "analyze/findings/stalls/hangs.h"

enum finding_kind {
    FINDING_OF_STALLS,   /* has `stalls` */
    FINDING_OF_REQUESTS, /* has `stalls` and `effect` */
    FINDING_OF_COUNTERS, /* has `counters` */
};

enum {
    MAX_LEADERS = 4,
    MAX_PAUSE_DELAYS = 2,
    MAX_VIA = 8,
    MAX_POOL_TASKS = 3,
};

/* The first few of some pools, hosts, methods or threads, the largest first. */
struct leaders {
    struct leader {
        const char *name;
        int64_t number; /* of a pool's threads, or a virtual thread's id */
        double value;   /* a share from 0 to 1, or a pool's ratio */
    } each[MAX_LEADERS];
    size_t count;
    int64_t others;
};

/* Past the `most` that are kept, it adds `weight` to the others. */
static inline void leaders_add(struct leaders *leaders, size_t most, struct leader leader,
                               int64_t weight)
{
    if (leaders->count < most)
        leaders->each[leaders->count++] = leader;
    else
        leaders->others += weight;
}

/* A stall's `detail`, and its parts as in `stall_details` and `starvations`. Any may be NULL. */
struct stall_detail {
    const char *text, *text_without_call; /* only to be shown */
    const char *operation, *reason, *wait_cause, *pinned_by, *call, *subject;
    bool has_pinned, has_hogged; /* carriers */
    bool is_unmounted;
};

/* The other end of a socket, pipe or file, as in `waits`. All zeroes if it is not known. */
struct peer {
    const char *kind;
    int64_t port;
    const char *path, *device;
    bool is_throttled; /* by a cgroup's limit on I/O */
};

/* A wait on the way from a request to a root. */
struct via {
    const char *cause;
    struct code_place place;   /* of the waiter, without callers; a pool's queue has none */
    const char *thread, *pool; /* that it waited for; either may be NULL */
    bool is_virtual;           /* so `thread` is its number */
    int64_t pid;               /* of that thread */
    int64_t port;              /* of a call into that process; else 0 */
};

/* The pool that requests queued for. */
struct busy_pool {
    const char *name;
    int64_t size; /* its threads during the longest wait */
    double load;  /* the share of their time in which they were not idle */
    struct pool_task {
        const char *cause;
        struct code_place place;
        double share; /* of their busy time */
    } tasks[MAX_POOL_TASKS];
    size_t task_count;
};

/* A listen queue that was full. */
struct overflow {
    int64_t dropped, port, backlog;
};

enum heap_state {
    HEAP_UNKNOWN,
    HEAP_FULL,
    HEAP_GROWING,
    HEAP_CHURNING, /* neither, so the rate of allocation is what makes the collections */
};

/* The heap of a process, from `jvm_readings`. Sizes are bytes, and 0 if unknown. */
struct heap_use {
    enum heap_state state;
    int64_t max, least_kept, first_kept, last_kept; /* by collections */
    int64_t metaspace, rate;                        /* allocated in a second */
    int64_t failures;              /* collections that lacked room to move objects */
    struct leaders pools, methods; /* that allocated most */
    bool is_old_collected;         /* else what was kept may be garbage */
    bool methods_are_sampled; /* by the collections that they began, for want of source `allocs` */
};

enum interpreted_reason {
    INTERPRETED_UNKNOWN,
    INTERPRETED_NOT_YET,
    INTERPRETED_DEOPTIMISED,
    INTERPRETED_TOO_LARGE,
    INTERPRETED_CACHE_FULL,
    INTERPRETED_COMPILER_OFF,
};

enum rival_kind {
    RIVAL_PROCESS,
    RIVAL_POOL, /* of the same process */
    RIVAL_COMPILER,
    RIVAL_COLLECTOR,
    RIVAL_UNKNOWN,
    RIVAL_HYPERVISOR,
};

/* Who had the CPUs while threads waited for one. The largest come first, and the unknown last. */
struct rivals {
    struct rival {
        enum rival_kind kind;
        const char *name, *cgroup; /* may be NULL */
        double share;              /* of the waiting */
    } each[MAX_LEADERS + 1];
    size_t count;
};

/* What some safepoints waited for, from `safepoint_delays`. */
struct pause_delay {
    bool in_reaching;   /* else in collecting */
    const char *cause;  /* or "loop" */
    const char *thread; /* of the longest, as is `place` */
    struct code_place place;
    int64_t pauses, total_ns;
    int64_t inferred; /* of those pauses, from the others */
};

/* All the stalls of a topic, each once; of `on_cpu`, its samples. */
struct stall_sums {
    int64_t count, total_ns, max_ns;
    int64_t self_ns; /* what it adds to the stalled time: `total_ns`, but less for starvation */
    double share;    /* of all stalled time, from 0 to 1 */
    struct stall_detail detail; /* the one with the most time */
    struct leaders pools;       /* whose threads stalled; a lone thread has its own name */
    struct leaders holders;     /* of starvation: the virtual threads that held the carriers */
    struct pause_delay delays[MAX_PAUSE_DELAYS];
    size_t delay_count;
    double reach_share; /* of pauses: the part of their time until every thread had stopped */
    int64_t stuck;      /* threads that were still stuck in it when the recording ended */
};

/* What a topic did to the slow requests. */
struct request_effect {
    int64_t requests;  /* those that it had a real part in; the root of a hang may have none */
    int64_t each_ns;   /* what it added to one of them: the median */
    int64_t behind;    /* those of them that waited behind other work which had the stall */
    double tail_share; /* of the time that slow requests spent beyond the normal, from 0 to 1 */
    int64_t p99_without_ns, p999_without_ns; /* estimates, were it removed */
    int64_t route_p99_without_ns;
    int64_t p99_after_change_ns; /* without all findings that have its first advice */

    /* The evidence in those requests. */
    int64_t stalls, stalls_each; /* distinct ones in all; stalls or samples in one, the median */
    int64_t other_details;       /* besides that of `stall_sums` */
    const char *called;          /* the Java method that the place called, such as Thread.sleep */
};

/* A ratio of hardware events that is past its rule of thumb. */
struct counter_reading {
    const struct ratio *ratio;
    const char *event; /* that the ratio blames */
    int64_t count;     /* of that event */
    struct measure measure, of_all_threads;
    bool is_of_one_pool; /* else the two measures are the same */
    struct leaders pools, methods;
};

/* Each text is one or more whole sentences. */
struct advice {
    const char *rule;     /* its name in docs/advice.md */
    const char *change;   /* the flag, setting or code; findings that share one share the string */
    const char *evidence; /* figures and settings from this recording */
    const char *price;
};

struct finding {
    enum finding_kind kind;
    struct topic topic;
    struct code_place place; /* with the most time */
    struct caller caller;  /* of a shared helper whose callers differ: the one with the most time */
    int64_t other_callers; /* that are part of this finding too */
    bool is_spread;        /* it names no method, since none has half of its time */
    bool inferred;         /* mostly, only overlap in time ties it to the requests */
    bool is_located;       /* it is a wait whose root was not found */
    const struct hang *hang;     /* whose root it is, or NULL */
    int64_t recording, pid;      /* the process whose settings the advice is for */
    struct leaders hosts;        /* where it happened, if several were recorded */
    const char *advised_host;    /* that process's, if it may be taken for another */
    ARRAY(struct advice) advice; /* the most useful first */

    struct via via[MAX_VIA]; /* outermost first */
    size_t via_count;
    struct peer peer;
    struct busy_pool pool; /* of pool_queue */
    struct rivals rivals;  /* of run_queue */
    struct overflow overflow;
    struct heap_use heap;      /* of collections, and of waits for them */
    struct code_place monitor; /* of pinning: the frame that holds one */
    enum interpreted_reason interpreted;
    bool lacks_debug_points; /* its time is in compiled code, so it may be in an inlined callee */
    const struct route_times
        *route; /* that of most of the requests that it slowed, if there are several routes */

    struct stall_sums stalls;
    struct request_effect effect;
    struct counter_reading counters;
};

/* Of the slow requests' extra time, or without those of all stalled time. */
static inline double finding_share(const struct finding *finding)
{
    return finding->kind == FINDING_OF_REQUESTS ? finding->effect.tail_share
                                                : finding->stalls.share;
}

/* Whether it is of the collections that the heap itself calls for, or of waits for those. */
static inline bool finding_is_of_heap(const struct finding *finding)
{
    return finding->topic.cause == CAUSE_ALLOC_STALL ||
           (finding->topic.cause == CAUSE_SAFEPOINT && finding->topic.basis == TOPIC_BY_CAUSE);
}

/* Whether its cause lies in no code, so that it lacks no stack. */
static inline bool finding_is_placeless(const struct finding *finding)
{
    return finding->topic.cause == CAUSE_STOPPED || finding->topic.cause == CAUSE_OUTSIDE ||
           finding->topic.cause == CAUSE_POOL_QUEUE || finding->topic.cause == CAUSE_MEMORY_HIGH ||
           (finding_is_of_heap(finding) && !finding->place.method) ||
           (cause_has(finding->topic.cause, IS_OF_TCP) && !finding->place.method);
}

/* Texts are untrusted. */
struct findings {
    ARRAY(struct finding) list;    /* worst first */
    ARRAY(struct finding) untimed; /* from hardware counters; they follow the others */
    int64_t total_ns;              /* of all stalls */
    int64_t omitted_ns;            /* of those that are too small to be findings */
    bool by_process;               /* one topic in two processes is two findings */
    struct hangs hangs;
    struct intern texts;
};

/* Those of `list`, then those of `untimed`, and then NULL. */
static inline struct finding *findings_at(const struct findings *findings, size_t at)
{
    size_t timed = findings->list.count;
    return at < timed                             ? &findings->list.items[at]
           : at - timed < findings->untimed.count ? &findings->untimed.items[at - timed]
                                                  : NULL;
}
