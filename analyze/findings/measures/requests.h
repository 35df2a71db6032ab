/* The requests that pass the filter: how many there were, how long they took, and the slowest. */
#pragma once

#include "analyze/findings/common/rows.h"
#include "analyze/findings/measures/routes.h"
#include "common/buffer.h"

#define REQUEST_QUERIES "analyze/findings/measures/requests.sql"

/* Whose measure of a request is meant. */
enum side {
    SIDE_EITHER, /* both. In `struct requests` the longer counts: it is as slow as its client found
                    it */
    SIDE_SERVER,
    SIDE_CLIENT,
    SIDE_COUNT,
};

extern const char *const side_names[SIDE_COUNT + 1];

/* What narrows requests besides the database's filter. All zeroes is all of them. */
struct request_options {
    const char *label; /* a glob */
    int64_t port;
    enum side side; /* leaves out those that this side did not measure */
    struct slow_rule slow;
};

/* A query of requests.sql, with the options bound. */
NEVER_NULL struct query *requests_query(struct db *db, const struct request_options *options,
                                        const char *name);

/* Likewise of another file. */
NEVER_NULL struct query *requests_query_in(struct db *db, const struct request_options *options,
                                           const char *file, const char *name);

struct requests {
    struct request_options options;
    int64_t count, slow, failed;
    int64_t unanswered, oldest_unanswered_ns; /* they are slow, and their times are lower bounds */
    bool has_looks;                           /* without which unanswered ones go unseen */
    int64_t typical_from_ns, typical_to_ns;   /* the middle fifth of those that were answered */
    int64_t with_outcome;                     /* those of which it is known whether they failed */
    int64_t slow_from_ns;                     /* for the route with the most requests */
    int64_t least_slow_ns;                    /* for any route */
    struct route_list routes;
    struct durations durations[SIDE_COUNT]; /* sorted */
    struct durations
        outside; /* sorted: the client's time less the server's, where both are known */
};

/* One pass over them. `requests` must be freed even on failure. */
int requests_load(struct db *db, const struct request_options *options, struct requests *requests);
void requests_free(struct requests *requests);

/* As requests_query_in(), for a query that may have IS_SLOW or OUTSIDE_CAUSE. */
NEVER_NULL struct query *requests_query_judged(struct db *db, const struct requests *requests,
                                               const char *file, const char *name);

/* Why some requests could not be seen, and what was taken for none. Texts are untrusted, or NULL.
 */
struct unseen_requests {
    int64_t port;
    const char *overlap; /* why they overlap on the connections to that port */
    bool has_unix_listener;
    const char *refusal; /* why their source was unavailable */
    int64_t pushes, streams, units;
    int64_t inferred; /* requests whose connection has nothing to tell them apart */
};

int requests_find_unseen(struct db *db, struct unseen_requests *unseen, struct intern *texts);

/* Of requests_slowest(). */
enum request_column {
    REQUEST_ID,
    REQUEST_TS,
    REQUEST_SOURCE,
    REQUEST_DUR,
    REQUEST_SERVER_DUR,
    REQUEST_CLIENT_DUR,
    REQUEST_OUTSIDE_DUR,
    REQUEST_READ_AFTER,
    REQUEST_PORT,
    REQUEST_LABEL,
    REQUEST_OK,
    REQUEST_SLOW,
    REQUEST_PID,
    REQUEST_TID,
    REQUEST_THREAD,
    REQUEST_VTHREAD,
    REQUEST_WRITER,
    REQUEST_WRITER_VTHREAD,
    REQUEST_AMBIGUOUS,
    REQUEST_HOST, /* only if there are several */
    REQUEST_ANSWERED,
    REQUEST_PARENT_ID,
    REQUEST_ROUTE,
    REQUEST_PROTOCOL,
    REQUEST_SPAN_INFERRED,
    REQUEST_TRACE_ID,
    REQUEST_COLUMN_COUNT,
};

/* The `limit` slowest, slowest first, but the slow ones before all others. */
NEVER_NULL struct query *requests_slowest(struct db *db, const struct requests *requests,
                                          int64_t limit);
