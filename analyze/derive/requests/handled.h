/* The requests of a port that go by their handler; see "split_ports" in routes.sql. */
#pragma once

#include "analyze/db/db.h"

/* Gives each request that has a stack in `entries` the first route of those. */
int handled_requests_move(struct db *db);
