/* The options that choose which events a command looks at. */
#pragma once

#include "analyze/command.h"

enum filter_option {
    FILTER_FROM,
    FILTER_TO,
    FILTER_PID,
    FILTER_THREAD,
    FILTER_VTHREAD,
    FILTER_OPTION_COUNT,
};

extern const struct command_option filter_option_list[FILTER_OPTION_COUNT];

struct filter_options {
    const char *values[FILTER_OPTION_COUNT]; /* as typed, or NULL */
};

/* Checks what can be checked before a long import. Fails with USAGE_ERROR. */
int filter_check(const struct filter_options *options);

/* Sets the filter of `db`. Fails if it names a time, process or thread that was not recorded. */
int filter_apply(const struct filter_options *options, struct db *db);
