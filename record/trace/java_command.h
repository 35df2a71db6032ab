/* What can be told of a `java` command before it runs. */
#pragma once

#include "record/target/ranges.h"

/* The libjvm that it will load, as if mapped whole at 0; NULL if unsure. free() ends it. */
struct content *java_command_library(char *const *command);

/* False only if neither its words nor its environment can turn that -XX flag on. */
bool java_command_may_set(char *const *command, const char *flag);
