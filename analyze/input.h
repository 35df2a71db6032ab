/* INPUT, whatever its kind, as a database. */
#pragma once

#include "reports/db.h"

/* Opens it read-only, importing it first if needed, and warns of damage. */
int input_open(const char *input, struct db *db);

/* Warns on standard error if parts of the recordings are damaged or missing. */
int input_warn(const char *name, struct db *db);
