/* The application's methods in the stacks of requests, from which routes get their handlers. */
#pragma once

#include "analyze/db/db.h"

/* Fills `stack_methods` of routes.sql for the stacks in `route_stacks`. */
int stack_methods_store(struct db *db);
