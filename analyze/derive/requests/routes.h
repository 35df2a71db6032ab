/*
 * The table `routes`, and the route of each request. The first of these that a request has decides:
 * the number that the recorder gave its path, its label in a log, the pool that did its work, its
 * port.
 *
 * A span's `route_key` is one number for all but the label:
 *
 *     recording << 32 | number       or      -thread_id       or      port + 1
 */
#pragma once

#include "analyze/db/db.h"
#include "analyze/derive/matching/request.h"

struct route_table;

/* Goes through the requests once, for their labels. Free it even on failure. */
int route_table_new(struct db *db, struct request_set *set, struct route_table **result);

/* From 1, or 0 for a request of which nothing is known. */
uint32_t route_table_find(struct route_table *table, const struct request *request);

/* Ends its queries for now, since none may run while pages are opened or closed. */
void route_table_rest(struct route_table *table);

/* Stores the routes that were found, unless there is an `error`, and frees the table. */
int route_table_end(struct route_table *table, int error);

/* For routes_finish(): from what time a request is slow among all. */
int routes_keep_threshold(struct db *db, int64_t slow_from);

/* Once requests have their causes: finds the routes that have no norm, and names each route. */
int routes_finish(struct db *db);
