/* System calls by name. Their numbers are those of the headers that the recorder was built with. */
#pragma once

#include "record/trace/spec.h"

/* Fails with -EINVAL, and suggests near names. */
int system_call_number(const char *name);

/* Whether it never comes back to its caller, as exit and a good execve. */
bool system_call_never_returns(const char *name);

/* Gives their lengths to the strings of a call like write(), or of the function of that name. */
void system_call_bound_strings(struct spec *spec);
