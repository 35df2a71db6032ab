/* Makes the kernel programs send the waits and mounts that are open as a recording ends. */
#pragma once

#include "record/kernel/probes.h"

struct open_spans;

int open_spans_load(struct probes *probes, struct open_spans **result);
void open_spans_free(struct open_spans *spans);

/* Sends those of the next few threads. Returns how many that were, and 0 after the last. */
int open_spans_send_some(struct open_spans *spans);
