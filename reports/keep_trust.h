/* What --keep deleted from a recording, and what made it save the rest. */
#pragma once

#include "reports/trust.h"

/* A part of trust_compute(). */
int trust_read_keep(struct db *db, struct trust *trust, struct buffer *text);
