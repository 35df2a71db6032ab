/* What the commands that run a recorder share. */
#pragma once

#include <stdbool.h>

/* Sets the signals, limits and priority of stallrec itself. */
void prepare_process(void);

/* Whether SIGINT, SIGTERM or SIGHUP has come since. */
bool stop_is_requested(void);

/* Whether SIGUSR1 has come since the last call. */
bool take_save_request(void);
