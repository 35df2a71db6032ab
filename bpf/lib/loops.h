/* Long loops for the default sources. bpf_loop() would do, but Linux 5.15 lacks it. */
#pragma once

#include "bpf/lib/kernel.h"

enum {
    MAX_LOOP_STEPS = 1 << 16
};

/* Only its keys are of use. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_LOOP_STEPS);
    __type(key, __u32);
    __type(value, __u8);
} shared_steps SEC(".maps");

/* The parameters of a step. It returns 1 to end the loop. */
#define LOOP_STEP(context) void *map_, const __u32 *index, void *value_, context

#define LOOP(step, ...) bpf_for_each_map_elem(&shared_steps, step, __VA_ARGS__, 0)
