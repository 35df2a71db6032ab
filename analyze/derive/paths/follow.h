/*
 * Turns the legs of a request into steps. Each request has two accounts of its time:
 *
 *     own      park in checkout 52 ms                            what its own threads waited on
 *     roots    pool_queue 2 ms, sleep in backOff 50 ms           each wait followed to its end
 *
 * In the second, a wait gives its time to the legs that explain it, one level deeper, and keeps
 * what they cannot explain.
 */
#pragma once

#include "analyze/derive/paths/backlogs.h"
#include "analyze/derive/paths/guess.h"
#include "analyze/derive/paths/legs.h"

enum account {
    OWN_ACCOUNT,
    ROOT_ACCOUNT,
    ACCOUNT_COUNT
};

/* Set the first five, and the rest to zero. Requests must come in the order of their starts. */
struct follower {
    struct legs legs;
    int64_t median, long_time;
    struct served_reader *requests;
    struct query *called_request; /* of paths.sql; NULL if no recorded process called another */

    struct steps steps;
    ARRAY(int64_t) called_spans; /* of the requests that this one made */
    bool has_roots;              /* after the own account: the other would differ */

    struct guesser guesser;
    struct backlogs backlogs[ACCOUNT_COUNT];
};

/* Leaves the steps in `follower->steps`. They add up to the request's duration. */
void follow(struct follower *follower, const struct served *request, enum account account);

void follower_free(struct follower *follower);
