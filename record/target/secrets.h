/* Recordings travel in tickets, so what looks like a secret is masked before it is written. */
#pragma once

#include "common/buffer.h"

/* Appends one word of a command line. `previous` is the word before it, which may be its option. */
void append_without_secrets(struct buffer *out, const char *previous, const char *word);

/* Appends the value of a JVM flag. */
void append_setting_without_secrets(struct buffer *out, const char *name, const char *value);
