/* --trigger CAUSE:TIME: the stalls, or requests, whose surroundings are saved. */
#pragma once

#include "record/stall.h"

/* The least length that triggers, or 0 where none does. */
struct triggers {
    int64_t stalls[CAUSE_COUNT];
    int64_t request;
};

/* Adds one CAUSE:TIME, and gives the name of the source that sees that cause. */
int triggers_add(struct triggers *triggers, const char *text, const char **source);

/* Whether the row triggers. If so, fills `trigger`, whose text is constant. */
bool triggers_match(const struct triggers *triggers, const struct row_type *type, const void *row,
                    struct trigger_row *trigger);
