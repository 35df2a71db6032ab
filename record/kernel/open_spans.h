/* Makes the kernel programs send the waits and mounts that are open as a recording ends. */
#pragma once

#include "record/kernel/probes.h"

struct open_spans;

/* Loads the program in the background, since it is not needed before the end. */
struct open_spans *open_spans_new(struct probes *probes);
void open_spans_free(struct open_spans *spans);
void open_spans_wait_until_loaded(struct open_spans *spans);

/* Call once, at the end. Fails if the kernel refused the program. */
int open_spans_begin(struct open_spans *spans);

/* Sends those of the next few threads. Returns how many that were, and 0 after the last. */
int open_spans_send_some(struct open_spans *spans);
