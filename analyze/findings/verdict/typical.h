/* Where a typical request's time goes. A service whose every request is slow has no tail to
 * explain. */
#pragma once

#include "analyze/findings/measures/requests.h"
#include "analyze/findings/stalls/code_place.h"

struct typical_part {
    const char *cause;
    struct code_place place;
    int64_t ns;
};

/* The mean of the middle fifth of the answered requests. Texts are untrusted. */
struct typical {
    const struct route_times *route; /* NULL for all */
    int64_t ns;
    ARRAY(struct typical_part) parts; /* longest first; none if no request was answered */
};

/*
 * Fills each for its `route`, in one pass over the requests. The rest of each must be zero. Free
 * their `parts` even on failure.
 */
int typicals_load(struct db *db, const struct requests *requests, struct typical *typicals,
                  size_t count, struct intern *texts);
