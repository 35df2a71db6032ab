/* The programs on reads and writes of sockets: tracepoints, or else fexit in their place. */
#pragma once

#include "record/kernel/probe_set.h"

/* Leaves out those that do not fit this kernel, and loads the set. */
int socket_probes_load(const struct probes *probes, struct probe_set *set);
