/*
 * Why the slow requests were slow: findings ranked by *excess*, which is what slow requests have
 * and normal ones lack. The *tail* is all the time that slow requests took beyond a normal one.
 *
 * Say 990 normal requests take 5 ms and 10 slow ones 45 ms, so the tail is 400 ms:
 *
 *     topic                      normal    slow     outcome
 *     major_fault in Index.get    none     38 ms    a finding, with 95% of the tail
 *     sleep in Retry.pause        1 ms      1 ms    innocent, though it has more time in all
 *     on_cpu in Json.write        4 ms      6 ms    too few samples to stand out
 *
 * stack_times.c settles which stacks are one topic,
 * topic_times.c takes the excesses, verdict.c scores and chooses topics, figures.c, estimate.c,
 * ways.c and queues.c describe those, and innocent.c tells of the rest. The thresholds are in
 * schema/thresholds.h. Texts are untrusted, and belong to the `findings`.
 */
#pragma once

#include "analyze/findings/stalls/findings.h"
#include "analyze/findings/verdict/remarks.h"

/* What the findings are about. All but the last are findings of stalls, as without requests. */
enum verdict_basis {
    BASIS_NO_REQUESTS,
    BASIS_FEW_REQUESTS, /* too few to tell what is normal */
    BASIS_NONE_SLOW,
    BASIS_NO_RECORDING, /* there is only a log, so no findings at all */
    BASIS_SLOW_REQUESTS,
};

/* Heavy work that did not make requests slow. */
struct innocent {
    struct topic topic; /* its subject is a method; of a caller that is set apart, that caller */
    int64_t total_ns;   /* on all threads; of `on_cpu`, what its samples stand for */
    enum innocence {
        NOT_INNOCENT,
        AS_COMMON_IN_FAST_REQUESTS,
        AS_COMMON_AT_OTHER_TIMES,
        ON_OTHER_THREADS,
    } reason;
    bool misleads; /* a CPU or wall profile would have pointed at it first */
};

/* Where most of the time went that no finding explains. */
enum remainder {
    REMAINDER_LITTLE, /* there is not much of it */
    REMAINDER_RUNNING,
    REMAINDER_QUEUED,
    REMAINDER_UNRECORDED,
    REMAINDER_SMALL_STALLS,
    REMAINDER_COUNT,
};

struct slow_request {
    int64_t id, dur;
    int64_t beyond_ns, route_id; /* the first is what it took beyond its route's normal */
    int finding;    /* its main cause, as an index into `findings.list`; -1 if it has none */
    bool inferred;  /* that cause is tied to it only by overlap in time */
    bool explained; /* roots account for at least half of its time beyond the normal */
    bool located; /* only with the findings that are symptoms, such as a wait for another thread */
};

/* What a finding added to one slow request. */
struct contribution {
    uint32_t slow; /* an index into `slow` */
    int finding;
    int64_t ns;
    bool counts; /* among the finding's `requests` */
};

struct verdict {
    enum verdict_basis basis;
    struct findings findings; /* with advice, whatever the basis */
    struct typical typical;
    struct remarks remarks;

    /* The rest is only for BASIS_SLOW_REQUESTS. */
    ARRAY(struct slow_request) slow;          /* by id */
    ARRAY(struct contribution) contributions; /* the findings' shares, request by request */
    ARRAY(struct innocent) innocent;          /* heaviest first */
    int64_t explained, located;               /* how many of `slow` are */
    int64_t normal_ns;                        /* the mean time of the other requests */
    int64_t tail_ns;                          /* what slow requests spent beyond that, in all */
    double unexplained_share;                 /* of `tail_ns`: 1 less the findings' shares */
    enum remainder remainder;
    ARRAY(const char *) sources_off; /* that could have explained a large remainder */
};

/* `requests` is from requests_load(). `verdict` must be freed even on failure. */
int verdict_compute(struct db *db, const struct requests *requests, struct verdict *verdict);
/* Adds a finding that no slow request shows, in its place by time. */
struct finding *verdict_insert(struct verdict *verdict, const struct finding *finding);

void verdict_free(struct verdict *verdict);

/* NULL if that request is not slow, or the basis is another. */
const struct slow_request *verdict_find(const struct verdict *verdict, int64_t request_id);
