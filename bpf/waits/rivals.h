/*
 * Who had the CPU that a thread waited for. Each CPU keeps a few long slices, of any process. The
 * one that covers most of a wait stands for all of it, so over many waits the shares come out.
 */
#pragma once

#include "bpf/lib/probe.h"

enum {
    LEAST_SLICE_NS = 50 * 1000 /* so that a storm of switches costs no more than these two loads */
};

/* Of a task that is leaving its CPU. It is too long unless the fair scheduler runs the task. */
static __always_inline __u64 last_slice_of(const struct task_struct *task)
{
    return task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
}

/*
 * A slice ages from as long after its end as it lasted. All the threads that it held up run after
 * it, and their short slices must not push it out.
 */
__noinline __u32 find_stalest_slice(const struct cpu_counters *counters)
{
    __u64 least = -1;
    __u32 stalest = 0;
    for (__u32 i = 0; counters && i < KEPT_SLICES; i++) {
        __u64 fresh_until = counters->slices[i].end_ts + counters->slices[i].dur;
        if (fresh_until < least) {
            least = fresh_until;
            stalest = i;
        }
    }
    return stalest;
}

static __always_inline struct cpu_slice *new_slice(struct cpu_counters *counters, __u64 end_ts,
                                                   __u64 dur, __u32 tid)
{
    struct cpu_slice *slice = &counters->slices[find_stalest_slice(counters) % KEPT_SLICES];
    slice->end_ts = end_ts;
    slice->dur = dur;
    slice->tid = tid;
    return slice;
}

/* `tid` is 0 unless the task is the target's, and `now` unless it has been read. */
static __always_inline void note_slice(const struct probe *probe, struct task_struct *task,
                                       const struct task_struct *next, __u32 tid, __u64 now)
{
    struct cpu_counters *counters = probe->counters;
    __s64 dur = task->pid ? last_slice_of(task) : 0;
    __s64 seen_dur = task->se.sum_exec_runtime - counters->runtime_at_switch;
    counters->runtime_at_switch = next->se.sum_exec_runtime;
    dur = seen_dur < dur ? seen_dur : dur;
    if (dur < LEAST_SLICE_NS)
        return;
    struct cpu_slice *slice = new_slice(counters, now ?: bpf_ktime_get_ns(), dur, tid);
    if (tid)
        return;
    slice->pid = pid_of(probe->settings, task);
    __builtin_memcpy(slice->name, task->group_leader->comm, sizeof slice->name);
}

/* Replaces `rival` if a slice of that CPU covers more of the time since `from`. */
__noinline int find_rival(const struct cpu_counters *counters, __u64 from, struct cpu_slice *rival)
{
    if (!counters || !rival)
        return 0;
    for (int i = 0; i < KEPT_SLICES; i++) {
        const struct cpu_slice *slice = &counters->slices[i];
        __u64 since = slice->end_ts > from ? slice->end_ts - from : 0;
        __u64 overlap = slice->dur < since ? slice->dur : since;
        if (overlap > rival->dur) {
            *rival = *slice;
            rival->dur = overlap;
        }
    }
    return 0;
}
