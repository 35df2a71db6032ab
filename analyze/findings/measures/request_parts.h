/* One request's time by cause and method, from `request_roots`. */
#pragma once

#include "analyze/findings/common/rows.h"

/* Its texts are untrusted. The line, detail and ids are those of its longest row. */
struct request_part {
    const char *cause;
    const char *method, *detail; /* may be NULL */
    int64_t line, dur, count, stall_id, stack_id;
    bool inferred, behind;
    bool is_outside; /* only the client saw it, so it is no part of the request's `dur` */
};

/* All zeroes is closed. It can load one request after another. */
struct request_parts {
    ARRAY(struct request_part) list; /* longest first */
    struct query *query;
    struct intern texts; /* of all that were loaded */
};

/*
 * Returns the request's *main cause*, which is its longest part, or NULL if it has none. Running
 * counts as one, over however many methods. The list of requests and the page both name this one.
 * It is valid until the next load.
 */
const struct request_part *request_parts_load(struct request_parts *parts, struct db *db,
                                              int64_t request_id);
int request_parts_close(struct request_parts *parts); /* returns the first failure */
