/* What `show` and `count` kept, as text. */
#pragma once

#include "common/buffer.h"
#include "record/trace/spec.h"

/* The values that the kernel kept, with blanks between them. NULL if there are none. */
const char *trace_values_text(const struct spec *spec, const char *kept, size_t size,
                              struct buffer *out);
