/*
 * BPF programs in the kernel. Each source has an object of its own, so that the kernel can refuse
 * one and run the rest. All share the maps whose names start with `shared_`.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "bpf/shared.h"

struct probes;
struct probe_set;

/* Loads the shared maps, the rings and the programs that follow threads. `ring_size` may be 0. */
int probes_open(size_t ring_size, struct probes **result);
void probes_close(struct probes *probes);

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

/* A CPU's queue of plain faults; see bpf/lane.h. */
struct lane {
    struct lane_ends *ends;
    const struct ring_event *events;
    size_t size;
};

struct lane probes_lane(const struct probes *probes, int cpu);

void probes_follow(struct probes *probes, pid_t pid, bool follow);

/* The kernel stops following a process as it exits. */
bool probes_is_followed(const struct probes *probes, pid_t pid);

bool probes_have_tracepoint(const struct probes *probes, const char *name);
bool probes_have_function(const struct probes *probes, const char *name);

/* The name of a value of a kernel enum, or NULL. */
const char *probes_enum_name(const struct probes *probes, const char *type, __u64 value);

/* Frees the kernel's types. After it, none of those three may be asked, nor a tracepoint opened. */
void probes_forget_types(struct probes *probes);

/* Opens bpf/NAME.bpf.c. Its programs on tracepoints that this kernel lacks are left out. */
int probe_set_open(struct probes *probes, const char *name, struct probe_set **result);
struct bpf_program *probe_set_program(const struct probe_set *set, const char *name);
void probe_set_leave_out(struct probe_set *set, const char *program);

void probe_set_resize_map(struct probe_set *set, const char *map, __u32 entries);
int probe_set_map_fd(const struct probe_set *set, const char *map);

/* The memory of a loaded array with BPF_F_MMAPABLE, until the set is closed. NULL on failure. */
void *probe_set_map_memory(struct probe_set *set, const char *map);

/* Loads the programs, and attaches those on tracepoints. */
int probe_set_load(struct probe_set *set);

/* Runs `program` on each overflow of an event, on every CPU that is online. */
int probe_set_attach_perf(struct probe_set *set, const char *program,
                          const struct perf_event_attr *event, __u64 cookie);

/* The same for one perf event, which the set takes over even on failure. */
int probe_set_attach_fd(struct probe_set *set, const char *program, int fd, __u64 cookie);

/* The sum of the counts of the perf events that run `program`. */
__u64 probe_set_perf_count(const struct probe_set *set, const char *program);

/* Detaches all. */
void probe_set_close(struct probe_set *set);

/* perf_event_open() for all tasks on one CPU. Fails with ENODEV in errno if the CPU is offline. */
int open_perf_event(const struct perf_event_attr *event, int cpu, int group_fd);
