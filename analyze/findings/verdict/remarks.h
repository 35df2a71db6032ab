/* What a reader should know beside the findings. Texts are untrusted. */
#pragma once

#include "analyze/findings/verdict/typical.h"

enum {
    MAX_DESIGNED_ROUTES = 3
};

/* Most slow requests of a route were far larger than its normal ones. */
struct size_contrast {
    const struct route_times *route;
    bool is_of_replies;
    int64_t slow, large;               /* `large` is 0 if there is no contrast */
    int64_t large_bytes, normal_bytes; /* medians */
};

/* Where there are no requests: a wait that fills its threads' time, as a poll for work does. */
struct likely_poll {
    const char *method; /* or NULL */
    double share;
};

/* The JIT compilers were busy from the start of the time that is shown. */
struct warm_up {
    int64_t cpu_ns, dur; /* 0 if they were not */
    int64_t end_offset;  /* from the recording's start; 0 if they still were at the end */
};

struct remarks {
    struct typical designed[MAX_DESIGNED_ROUTES]; /* those with the most time */
    size_t designed_count;
    struct size_contrast contrast;
    struct likely_poll poll;
    struct warm_up warm_up;
};

/* Free them even on failure. */
int remarks_find(struct db *db, const struct requests *requests, struct remarks *remarks,
                 struct intern *texts);
void remarks_free(struct remarks *remarks);
