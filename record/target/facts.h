/* Table `facts`: the settings that explain a stall, or rule out a piece of advice. */
#pragma once

#include "record/hotspot/jvm.h"

void facts_of_host(struct output *output);
void facts_of_process(struct output *output, pid_t pid);
void facts_of_jvm(struct output *output, pid_t pid, const struct jvm *jvm);

/* The CPU time of the recorder's own process. */
int64_t recorder_cpu_ns(void);

/* What it has cost so far. `starting_cpu` went into loading the probes. */
void facts_of_recorder(struct output *output, int64_t starting_cpu);
