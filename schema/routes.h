/*
 * From requests' paths to a bounded set of routes, for the recorder and for the labels of logs.
 *
 * Paths form a tree of segments. A segment is *variable* by its form, as a number or a UUID is, or
 * by the number of its values: it is rare, or one of many. That shows only in time, so a path gets
 * a number at once, and routes_settle() tells which numbers have turned out to be one route:
 *
 *     GET /items/17/stock     1     GET /items/{id}/stock
 *     GET /users/ann/cart     2     GET /users/{id}/cart, once ann is seen to be one of many
 *     GET /users/bob/cart     3     the same route as 2
 *
 * A template spells a word only if the values beside it are few and common, and else has `*`.
 * Paths are untrusted. All zeroes is empty.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/intern.h"

enum {
    MAX_ROUTE_NODES = 4096
};

struct route_node;

struct routes {
    struct intern keys;
    ARRAY(struct route_node) nodes; /* that with number N is at N - 1 */
    uint32_t last_root;
};

struct request_target {
    int64_t port;
    const char *method, *path; /* the method may be empty, and the path may be a URL */
    size_t method_size, path_size;
    bool is_cut; /* the path goes on */
};

/* From "GET /a?b HTTP/1.1", or from only a path or a URL. False if the text is none of those. */
bool request_target_parse(const char *text, size_t size, struct request_target *target);

/* The number of that path, or 0 past the bound. It has been asked for `uses` more times. */
uint32_t routes_find(struct routes *routes, const struct request_target *target, int64_t uses);

/* Counts one more use of a number that routes_find() has given, which may be 0. */
void routes_count(struct routes *routes, uint32_t number);

/* Like routes_find(), for a path of which nothing is known but that `key` stands for it. */
uint32_t routes_find_opaque(struct routes *routes, const void *key, size_t size);

/* Judges the segments by all that has been counted, for the functions below. */
void routes_settle(struct routes *routes);

struct route {
    bool is_used; /* its number has been given out */
    bool is_opaque;
    uint32_t same_as; /* the one number that all of its route have here */
};

/* `number` is from 1 to `nodes.count`. */
struct route routes_get(const struct routes *routes, uint32_t number);
/* With `spells_all` it has no `*`, for paths that the user has anyway. */
void routes_append_template(const struct routes *routes, uint32_t number, bool spells_all,
                            struct buffer *out);

void routes_free(struct routes *routes);
