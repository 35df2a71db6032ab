/* INPUT, whatever its kind, as a database. */
#pragma once

#include "analyze/import/inputs.h"
#include "cli/options/command.h"

/* Adds the first `count` arguments, --requests, --app and --library. */
int input_gather(struct inputs *inputs, const struct invocation *call, int count);

/* Opens it read-only with its logs, importing it first if needed, and warns of damage. */
int input_open(const struct invocation *call, struct db *db);

/* Tells on standard error of damage to the recordings, and what was found out about the logs. */
int input_warn(const char *name, struct db *db, bool of_logs);

/* Another connection with the same filter. Without it, work only takes longer. Close it anyway. */
bool input_open_again(struct db *first, struct db *again);
