/* The stacks of a request's own code, which tell its handler; see routes.sql. */
#pragma once

#include "analyze/db/db.h"
#include "analyze/db/spool.h"

/* Lists them all, and fills `sampled_parts` on the way. Free it even on failure. */
int own_stacks_list(struct db *db, struct spool **result);

/* Gives each request that has a stack in `entries` the first route of those. */
int handled_requests_move(struct db *db, struct spool *own_stacks);
