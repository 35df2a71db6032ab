/* What befalls a long recording: parts deleted by --keep, triggers, and steps of the clock. */
#pragma once

#include "reports/trust.h"

/* A part of trust_compute(). */
int trust_read_keep(struct db *db, struct trust *trust, struct buffer *text);
