/* The verdict on a recording: its findings with advice, and how far they can be trusted. */
#pragma once

#include "reports/db.h"
#include "reports/table.h"

/* `format` is FORMAT_TABLE for plain text, FORMAT_MARKDOWN or FORMAT_JSON. */
int summary_write(struct db *db, enum format format, FILE *out);
