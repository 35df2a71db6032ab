/*
 * What requests spent on each topic: the slow ones row by row, the normal ones as a baseline.
 *
 * A *charge* is one request's time in one topic. Its *excess* is that less what a normal request of
 * its route spends there on average. Say normal requests take 5 ms, of which 1 ms is a sleep in A:
 *
 *     slow request of 45 ms     charge    excess
 *     sleep in A                 11 ms     10 ms     matters: a quarter of the 40 ms beyond normal
 *     major_fault in B           28 ms     28 ms     matters
 *     queued                      6 ms               blameless: it never makes a finding
 *
 * Where a request's excesses add up to more than it took beyond the normal, they are scaled down.
 */
#pragma once

#include "analyze/derive/clues/lift.h"
#include "analyze/findings/verdict/verdict.h"
#include "common/idmap.h"
#include "schema/thresholds.h"

#define VERDICT_QUERIES "analyze/findings/verdict/verdict.sql"

/* Of the query "place". */
enum place_column {
    PLACE_METHOD,
    PLACE_LINE,
    PLACE_SUBJECT,
    PLACE_CALLER,
    PLACE_IS_APART,
};

/* Of the query "stall". */
enum stall_column {
    STALL_DETAIL,
    STALL_TOPIC_BY,
    STALL_RECORDING,
    STALL_PID,
    STALL_DUR,
    STALL_COUNT,
    STALL_LONGEST,
};

#define ROOT_QUERIES "analyze/findings/verdict/roots.sql"

/* Of the query "wait" there. */
enum wait_column {
    WAIT_OUTER_ID,
    WAIT_CAUSE,
    WAIT_PLACE,
    WAIT_STACK_ID = WAIT_PLACE + 2,
    WAIT_PROCESS,
    WAIT_THREAD_ID,
    WAIT_THREAD,
    WAIT_POOL,
    WAIT_IS_VIRTUAL,
    WAIT_PID,
    WAIT_PORT,
};

enum {
    MAX_WAY = 80 /* waits; derivation stops before that */
};

enum {
    SIZE_CLASSES = 40 /* powers of two, of microseconds */
};

struct topic_time {
    struct topic of;
    bool is_blameless;       /* queued, unexplained, or running without a stack */
    const struct hang *hang; /* whose root it is, or NULL */
    double normal_count;     /* of the normal requests that have any */
    double normal_ns; /* in all normal requests together; CPU samples count by their weight */
    double slow_ns;   /* likewise in the slow ones */
    double normal_by_size[SIZE_CLASSES]; /* normal requests, by their time in it */
    size_t first_charge, charge_count;
    int finding; /* its index in the findings, or -1 */

    /* From topic_times_survey(). The long stalls are those of at least `long_ns`. */
    int64_t long_ns;
    struct presence all, long_stalls;
};

static inline bool is_running(const struct topic_time *topic)
{
    return cause_has(topic->of.cause, IS_RUNNING);
}

/* A request's time in one topic. */
struct charge {
    uint32_t topic;
    uint32_t slow;    /* its index among the slow requests plus 1, or 0 for a normal one */
    uint32_t norm_at; /* see measures/routes.h */
    uint32_t stall_count;
    size_t first_stall;                  /* of a slow request: in `stalls` below */
    int64_t request_dur, normal_ns, dur; /* the second is that of its route */
    int64_t excess; /* what normal requests lack; never more than it took beyond them */
    int64_t weight, count;
    int64_t inferred_ns, behind_ns;
    int64_t stack_id; /* of its longest row */
    int64_t longest;
    int64_t process, via_id, client_span_id; /* of that row too */
    int64_t followed_ns; /* of a wait in a slow request: what went to the roots behind it */
};

struct blamed_stall {
    uint32_t topic;
    int64_t id, dur;
};

struct topic_times {
    struct db *db;
    const struct requests *requests;
    struct verdict *verdict;
    int64_t normal_count;
    int64_t unfollowed; /* slow requests that only a log saw, or that were handed on */
    ARRAY(struct topic_time) topics;
    ARRAY(struct charge) charges; /* by topic; of the slow requests and the slowest of the rest */
    ARRAY(struct blamed_stall) stalls;
    struct delays delays; /* the times in which a request was slow */

    /* As `normal_ns` of a topic, for each route with a norm of its own. */
    ARRAY(double) route_sums;
    struct idmap route_sums_at;

    struct intern *texts, topic_keys;
    struct idmap topics_by_stack, topics_by_pause;
    struct query *place, *stall, *operation, *pool, *wait;
};

/* Also fills the verdict's `slow`, `normal_ns` and `tail_ns`. It must be freed even on failure. */
int topic_times_load(struct topic_times *times, struct db *db, const struct requests *requests,
                     struct verdict *verdict);
int topic_times_free(struct topic_times *times); /* returns a failure of the look-ups below */

/* The index of a topic, which is added if new. `stall_id` matters for safepoints only. */
uint32_t topic_times_topic(struct topic_times *times, const char *cause, int64_t stack_id,
                           int64_t stall_id);

/*
 * That topic within one process, where findings go by process; and of a pool's queue, that of the
 * pool of `thread_id`.
 */
uint32_t topic_times_narrow(struct topic_times *times, uint32_t topic, int64_t process,
                            int64_t thread_id);

/*
 * Where requests cannot be followed, normal ones give no baseline, and rates over time stand in.
 * This is one pass over all stalls and samples, for each topic's presence.
 */
int topic_times_survey(struct topic_times *times);

int size_class(int64_t ns);

static inline int64_t charge_beyond(const struct charge *charge)
{
    return MAX_OF(charge->request_dur - charge->normal_ns, 0);
}

/* Whether it is a real part of what a slow request took beyond the normal. */
static inline bool charge_matters(const struct charge *charge)
{
    return charge->slow && charge->excess > 0 &&
           charge->excess >= charge_beyond(charge) / MATTERING_PART;
}

static inline int64_t to_ns(double ns)
{
    return ns < 9e18 ? (int64_t)MAX_OF(ns, 0) : INT64_MAX;
}

#define FOR_EACH_CHARGE(name, times, topic) \
    for (const struct charge *name = (times)->charges.items + (topic)->first_charge, \
                             *last_ = name + (topic)->charge_count; \
         name < last_; name++)

/* The steps of verdict_compute() that have files of their own. */
int topic_times_describe(struct topic_times *times, const struct topic_time *topic,
                         struct finding *finding);
void topic_times_estimate(const struct topic_times *times, const struct topic_time *topic,
                          struct finding *finding);
void verdict_estimate_changes(struct verdict *verdict, const struct requests *requests);
int topic_times_find_way(struct topic_times *times, const struct topic_time *topic,
                         struct finding *finding);
void topic_times_drop_left_overs(struct topic_times *times);
int topic_times_find_innocent(struct topic_times *times);
int topic_times_find_remainder(struct topic_times *times);
