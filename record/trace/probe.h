/* A `--trace` option: its SPEC, with all that can be known of it without a process. */
#pragma once

#include <stdio.h>

#include "record/trace/spec.h"

/* Fails as spec_parse(), and for a system call that does not exist. */
int probe_read(const char *text, struct spec *spec);

/* Prints the SPEC that could not be read, and a caret under the mistake. */
void probe_point_at_mistake(const struct spec *spec, FILE *out);
