/* A second as plain lines: the time, a word for the kind of line, and KEY=VALUE fields. */
#pragma once

#include <time.h>

#include "common/buffer.h"
#include "record/top/second.h"

/* Notes that `previous` had are not repeated. Stalls that sum to less than `least` get no line. */
void lines_append(struct buffer *out, const struct second *second, const struct second *previous,
                  time_t end, int64_t least);
