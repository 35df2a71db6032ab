/*
 * BPF programs in the kernel. Each source has an object of its own, so that the kernel can refuse
 * one and run the rest. All share the maps whose names start with `shared_`.
 */
#pragma once

#include <linux/perf_event.h>

#include "record/kernel/probes.h"

/* Opens bpf/NAME.bpf.c. Its programs on tracepoints that this kernel lacks are left out. */
int probe_set_open(struct probes *probes, const char *name, struct probe_set **result);

/* Of that object, which tells roughly how long it takes to load; 0 if there is none. */
size_t probe_set_code_size(const char *name);
struct bpf_program *probe_set_program(const struct probe_set *set, const char *name);
void probe_set_leave_out(struct probe_set *set, const char *program);

/* Has a program loaded with the others, but attached only by probe_set_attach(). */
void probe_set_hold_back(struct probe_set *set, const char *program);
int probe_set_attach(struct probe_set *set, struct bpf_program *program);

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
