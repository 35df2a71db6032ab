#pragma once

#include "common/buffer.h"

/* Appends a symbol as its source code spells it, without parameters or a symbol version. */
void demangle_append(struct buffer *out, const char *symbol);
