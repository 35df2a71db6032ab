/*
 * A hypervisor that takes a CPU away is a rival like any other, but no switch shows it. The kernel
 * reads its count of stolen time at each tick and on leaving idle; with PARAVIRT_TIME_ACCOUNTING,
 * also at each switch. A tick comes due in a long theft, so that is seen as it ends. A shorter one
 * may be placed up to a tick late.
 */
#pragma once

#include "bpf/lib/lane.h"
#include "bpf/lib/vthreads.h"
#include "bpf/waits/rivals.h"
#include "bpf/waits/waits.h"

static __noinline void send_theft(const struct probe *probe, const struct cpu_slice *theft,
                                  __u64 dur, __s64 vthread)
{
    struct bare_wait wait = {.event = probe_bare_event(probe, EVENT_WAIT, theft->end_ts - dur),
                             .room = {0}};
    wait.event.vthread = vthread;
    wait.event.wait.parts[WAIT_RUN_QUEUE] = dur;
    wait.event.wait.system_call = -1;
    wait.event.wait.flags = WAIT_HAS_LINKS;
    wait.links.rival = *theft;
    lane_send(probe, &wait, sizeof wait);
}

/* The running thread has waited for its own CPU. It never left that, so it gets no stack. */
static __always_inline void charge_theft(const struct probe *probe, const struct cpu_slice *theft)
{
    __u64 now = theft->end_ts, had_cpu = now - probe->counters->running_since;
    __u64 dur = theft->dur < had_cpu ? theft->dur : had_cpu;
    probe->counters->running_since = now;
    if (dur < probe->settings->wait_threshold)
        add_brief_wait(&probe->thread->wait, WAIT_RUN_QUEUE, dur, probe->thread->fault_start);
    else
        send_theft(probe, theft, dur, probe_event(probe, EVENT_WAIT, now - dur).vthread);
}

/* `task` is the one that has the CPU. */
static __always_inline void note_theft(struct probe *probe, struct task_struct *task)
{
    struct cpu_counters *counters = probe->counters;
    if (!bpf_core_field_exists(task->se.cfs_rq) ||
        !bpf_core_field_exists(struct rq, prev_steal_time))
        return;
    const struct rq *queue = task->se.cfs_rq->rq;
    __u64 at_switch =
        bpf_core_field_exists(queue->prev_steal_time_rq) ? queue->prev_steal_time_rq : 0;
    __u64 stolen = queue->prev_steal_time > at_switch ? queue->prev_steal_time : at_switch;
    __u64 dur = counters->stolen ? stolen - counters->stolen : 0;
    counters->stolen = stolen;
    if (dur < LEAST_SLICE_NS)
        return;
    /* The task's CPU time then includes it. */
    if (!at_switch)
        counters->runtime_at_switch += dur;
    struct cpu_slice *theft = new_slice(counters, bpf_ktime_get_ns(), dur, TID_OF_HYPERVISOR);
    if (probe_focus(probe, task))
        charge_theft(probe, theft);
}
