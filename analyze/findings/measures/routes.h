/*
 * What is normal, route by route. A route with too few requests goes by the norm of all, and what
 * the user calls slow holds for every route. TCP's own
 * delays are left out of what is normal, so they make a request slow even if every request has
 * them.
 */
#pragma once

#include "analyze/db/db.h"
#include "analyze/derive/requests/slow_rule.h"
#include "common/idmap.h"
#include "common/intern.h"

struct norm {
    int64_t slow_from_ns;
    int64_t count, mean_ns; /* of the normal requests */
};

struct route_times {
    int64_t id;
    const char *name;       /* untrusted */
    struct durations times; /* sorted; of all its requests */
    int64_t slow;
    size_t norm_at; /* the position of the route whose norm is its own too */
    struct norm norm;
    bool is_slow_by_design; /* its ordinary requests take far longer than another route's */

    /* While they are loaded. */
    size_t judged_at;
    struct durations unanswered, without_tcp;
};

/* The first stands for the requests that have no route, and has the norm of all. */
struct route_list {
    ARRAY(struct route_times) list;
    size_t used;               /* those that have requests */
    bool differ;               /* more than one norm is in use */
    int64_t normal, normal_ns; /* requests that are not slow but for TCP's delays, and their mean */
    struct idmap positions;
    struct intern names;
};

int route_list_begin(struct db *db, struct route_list *routes);
void route_list_add(struct route_list *routes, int64_t id, int64_t dur, int64_t tcp_dur,
                    bool is_answered);

/* Sets the norms, and makes the temporary tables of IS_SLOW and OUTSIDE_CAUSE. */
int route_list_finish(struct db *db, struct route_list *routes, struct slow_rule rule);

/* For any `route_id`. */
static inline const struct route_times *route_list_find(const struct route_list *routes, int64_t id)
{
    return &routes->list.items[idmap_get(&routes->positions, (uint64_t)id)];
}

static inline const struct norm *route_norm(const struct route_list *routes, int64_t id)
{
    return &routes->list.items[route_list_find(routes, id)->norm_at].norm;
}

void route_list_free(struct route_list *routes);
