/* The verdict on a recording: its findings with advice, and how far they can be trusted. */
#pragma once

#include "analyze/findings/measures/requests.h"
#include "reports/formats/table.h"

/* `format` is FORMAT_TABLE for plain text, FORMAT_MARKDOWN or FORMAT_JSON, which always tells all.
 */
int summary_write(struct db *db, const struct request_options *options, enum format format,
                  bool tells_all, FILE *out);
