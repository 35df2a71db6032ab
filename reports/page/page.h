/* The report: one HTML page that needs nothing else. The same database gives the same bytes. */
#pragma once

#include <stdio.h>

#include "reports/db.h"

int page_write(struct db *db, FILE *out);
