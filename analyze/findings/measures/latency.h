/*
 * Exact percentiles and log histograms of stalls or requests, by group. Every fault counts, with
 * its whole duration. Compactions and reclaims lie inside faults, and safepoints have no thread, so
 * they are groups only by cause.
 */
#pragma once

#include "analyze/findings/measures/fault_times.h"
#include "analyze/findings/measures/requests.h"

enum latency_by {
    LATENCY_BY_CAUSE,
    LATENCY_BY_THREAD,
    LATENCY_BY_POOL,
    LATENCY_BY_METHOD,
    LATENCY_BY_REGION,
    LATENCY_BY_LABEL, /* from here on, of requests */
    LATENCY_BY_ROUTE,
    LATENCY_BY_PORT,
    LATENCY_BY_HOST,
    LATENCY_BY_COUNT,
};

/* "cause", "thread" and so on, then NULL. */
extern const char *const latency_by_names[LATENCY_BY_COUNT + 1];

enum {
    LATENCY_BUCKETS = 64
};

int latency_bucket(int64_t ns);

struct latency_group {
    char *key;
    int64_t count, total_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
    int64_t failed;       /* of requests */
    bool has_waits;       /* beside faults, in a group that is no cause */
    bool is_binned;       /* only its histogram and total are known, and `max_ns` is a bound */
    int64_t threshold_ns; /* shorter ones were not recorded; 0 for faults, which all are */
    int64_t lost;         /* events that its source lost, which may belong to any group */
    char *by_column;      /* see column_sums.h; may be NULL */
    int64_t buckets[LATENCY_BUCKETS]; /* [N] counts 2^N to 2^(N+1) - 1 ns; [0] also counts 0 */
};

struct latency {
    enum latency_by by;
    ARRAY(struct latency_group) groups; /* the largest total first */
    size_t omitted;                     /* groups past a limit */
};

/*
 * Fills `latency`, which must be freed even on failure. By cause, the requests that `options`
 * chooses are one more group, "request".
 */
int latency_compute(struct db *db, const struct request_options *options, enum latency_by by,
                    struct latency *latency);

/* Likewise by label, route or port, for the `limit` largest groups. */
int latency_of_requests(struct db *db, const struct request_options *options, enum latency_by by,
                        size_t limit, struct latency *latency);

/* By cause, but only "sql", the slow queries, and "sql_all", the kernel's histogram of all. */
int latency_of_queries(struct db *db, struct latency *latency);

bool latency_has_binned(const struct latency *latency);

void latency_free(struct latency *latency);

bool latency_is_of_requests(const struct latency *latency, const struct latency_group *group);

/* For stalls alone, from faults that were read once for several groupings. */
int latency_group_by(struct db *db, const struct fault_times *times, enum latency_by by,
                     size_t limit, struct latency *latency);
