/* What all kernel programs share with the recorder: settings, counters, rings and lanes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"

struct btf;
struct probes;
struct probe_set;

/* Makes the shared maps and the rings. `ring_size` may be 0. */
int probes_open(size_t ring_size, struct probes **result);
void probes_close(struct probes *probes);

/* Loads the programs that every source needs. Sources may be loading meanwhile. */
int probes_follow_threads(struct probes *probes);

/* The object that makes the shared maps. */
const struct probe_set *probes_map_owner(const struct probes *probes);

/* Memory that the kernel programs share with the recorder. */
struct settings *probes_settings(const struct probes *probes);
int probes_cpu_count(const struct probes *probes);

/* The sum over all CPUs of one field of struct cpu_counters. */
__u64 probes_sum_at(const struct probes *probes, size_t offset);
#define PROBES_SUM(probes, field) probes_sum_at(probes, offsetof(struct cpu_counters, field))

/* Even rings hold events, odd ones events with stacks. */
int probes_ring_count(const struct probes *probes);
size_t probes_ring_size(const struct probes *probes, int ring);
int probes_ring_fd(const struct probes *probes, int ring);

/* A CPU's queue of the most frequent records; see bpf/lib/lane.h. */
struct lane {
    struct lane_ends *ends;
    const struct ring_event *events;
    size_t size;
};

struct lane probes_lane(const struct probes *probes, int cpu);

void probes_follow(struct probes *probes, pid_t pid, bool follow);

/* The kernel stops following a process as it exits. */
bool probes_is_followed(const struct probes *probes, pid_t pid);

/* What the kernel calls the function at `address`, or NULL. It lasts until the next call. */
char *probes_name_address(const struct probes *probes, __u64 address);

bool probes_have_tracepoint(const struct probes *probes, const char *name);
bool probes_have_function(const struct probes *probes, const char *name);

/* Of a function, or of btf_trace_NAME, which has one more than its tracepoint. -1 if there is none.
 */
int probes_argument_count(const struct probes *probes, const char *name);

/* The name of a value of a kernel enum, or NULL. */
const char *probes_enum_name(const struct probes *probes, const char *type, __u64 value);

/* Where the kernel's types are read from. */
const char *probes_btf_path(void);

/* NULL once they are forgotten. */
const struct btf *probes_types(const struct probes *probes);

/* Frees the kernel's types. After it, none of those may be asked, nor a tracepoint opened. */
void probes_forget_types(struct probes *probes);
