/* A thread's time off the CPU: what the scheduler's programs and the one that ends a recording
 * share. */
#pragma once

#include "bpf/stack.h"

enum {
    ON_CPU = 1, /* in place of the time at which it left */
    SIGNAL_GROUP_EXIT = 4,
    TOTALS_PERIOD_NS = 1000 * 1000 * 1000,
};

/* For how long a quota has held back this CPU's queue of a cgroup, up to now. */
static __always_inline __u64 throttled_time(__u64 address)
{
    struct cfs_rq *queue = (void *)address;
    if (bpf_core_field_exists(queue->throttled_clock_self_time)) {
        __u64 since = BPF_CORE_READ(queue, throttled_clock_self);
        return BPF_CORE_READ(queue, throttled_clock_self_time) +
               (since ? BPF_CORE_READ(queue, rq, clock) - since : 0);
    }
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return BPF_CORE_READ(queue, throttled_clock_pelt_time);
    return bpf_core_field_exists(queue->throttled_clock_task_time)
               ? BPF_CORE_READ(queue, throttled_clock_task_time)
               : 0;
}

/* The clock is per CPU, so the queue is remembered: the thread may get its turn on another. */
static __always_inline void note_runnable(const struct probe *probe)
{
    struct wait_state *wait = &probe->thread->wait;
    struct task_struct *task = probe->task;
    wait->queue =
        bpf_core_field_exists(task->se.cfs_rq) ? (__u64)BPF_CORE_READ(task, se.cfs_rq) : 0;
    wait->throttled_before = wait->queue ? throttled_time(wait->queue) : 0;
}

/* Whether the thread is at an idle site that the recorder has told of, and which. */
ONCE int find_idle_site(memory_of from, __u32 serial, __u64 sp, __u64 pc)
{
    __u32 first = 0;
    const struct settings *settings = bpf_map_lookup_elem(&shared_settings, &first);
    if (!settings)
        return 0;
    const struct idle_site *site = &settings->idle_sites[idle_site_slot(serial, sp)];
    __u32 id = site->id;
    if (site->serial != serial || site->sp != sp || site->pc != pc)
        return 0;
    for (__u32 i = 0; i < MAX_IDLE_MARKS && i < site->mark_count; i++)
        if (read_u32(from, sp + site->marks[i].offset) != site->marks[i].value)
            return 0;
    return id == *(const volatile __u32 *)&site->id ? (int)id : 0;
}

static __always_inline void send_wait_totals(const struct probe *probe, __u64 now)
{
    struct wait_state *wait = &probe->thread->wait;
    for (int part = 0; part < WAIT_PART_COUNT; part++) {
        if (!wait->totals[part].count)
            continue;
        struct ring_event event = probe_bare_event(probe, EVENT_WAIT_TOTAL, wait->totals_ts);
        event.source = SOURCE_WAITS;
        event.wait_total.dur = now - wait->totals_ts;
        event.wait_total.total_ns = wait->totals[part].ns;
        event.wait_total.count = wait->totals[part].count;
        event.wait_total.part = part;
        if (probe_try_send(probe, &event, false))
            wait->totals[part] = (struct time_sum){0, 0};
    }
    wait->totals_ts = now;
}

/*
 * Ends the wait at `now`. Its parts under the threshold go to the totals, and the others to
 * `parts`. Returns whether there are any of those.
 */
static __always_inline bool end_wait(const struct probe *probe, __u64 now, bool is_blocked)
{
    struct wait_state *wait = &probe->thread->wait;
    __u64 from = wait->off_ts;
    wait->began_unseen = !from;
    if (!from) { /* it has not run since it has been followed */
        __u64 born = probe->task->start_time;
        from = born > probe->settings->followed_ts ? born : probe->settings->followed_ts;
    }
    wait->off_ts = ON_CPU;
    if (from == ON_CPU || from >= now)
        return false;
    __u64 runnable = wait->woken_ts > from && wait->woken_ts <= now ? wait->woken_ts
                     : is_blocked                                   ? now
                                                                    : from;
    wait->system_call = system_call_of(probe->task);
    wait->from_ts = from;
    wait->runnable_ts = runnable;
    wait->parts[WAIT_BLOCKED] = runnable - from;
    __s64 throttled =
        wait->queue ? (__s64)(throttled_time(wait->queue) - wait->throttled_before) : 0;
    wait->queue = 0;
    wait->parts[WAIT_THROTTLED] = throttled <= 0                      ? 0
                                  : (__u64)throttled < now - runnable ? (__u64)throttled
                                                                      : now - runnable;
    wait->parts[WAIT_RUN_QUEUE] = now - runnable - wait->parts[WAIT_THROTTLED];
    if (!wait->totals_ts)
        wait->totals_ts = from;

    bool is_long = false;
    for (int part = 0; part < WAIT_PART_COUNT; part++) {
        if (wait->parts[part] && wait->parts[part] < probe->settings->wait_threshold) {
            wait->totals[part].ns += wait->parts[part];
            wait->totals[part].count++;
            *(part == WAIT_BLOCKED ? &wait->brief.blocked : &wait->brief.runnable) +=
                wait->is_in_fault ? 0 : wait->parts[part];
            wait->parts[part] = 0;
        }
        is_long |= wait->parts[part] != 0;
    }
    return is_long;
}

static __always_inline void fill_wait(const struct probe *probe, struct ring_event *event)
{
    const struct wait_state *wait = &probe->thread->wait;
    for (int part = 0; part < WAIT_PART_COUNT; part++)
        event->wait.parts[part] = wait->parts[part];
    /* A blocked part under the threshold is not sent, so the event starts after it. */
    event->ts = wait->parts[WAIT_BLOCKED] ? wait->from_ts : wait->runnable_ts;
    event->wait.system_call = wait->system_call;
    event->wait.flags =
        (wait->is_for_io ? WAIT_FOR_IO : 0) | (wait->is_in_fault ? WAIT_IN_FAULT : 0);
}

/* Sends a wait that has just ended. Its thread has run no user code since, so its stack is as it
 * was. */
static __always_inline void send_wait(void *context, const struct probe *probe, bool is_open)
{
    struct thread_state *thread = probe->thread;
    struct ring_event event = probe_event(probe, EVENT_WAIT, thread->wait.from_ts);
    const struct jvm_config *jvm = jvm_of(probe);
    fill_wait(probe, &event);
    if (jvm && thread->is_java_thread) {
        memory_of from = MEMORY_OF(probe->task);
        event.wait.flags |=
            read_u64(from, thread->vm_thread + jvm->entering_monitor) ? WAIT_TO_ENTER : 0;
        event.wait.flags |=
            read_u64(from, thread->vm_thread + jvm->waiting_monitor) ? WAIT_FOR_NOTIFY : 0;
        event.wait.flags |=
            read_u32(from, thread->vm_thread + jvm->thread_state) == jvm->state_in_native
                ? WAIT_IN_NATIVE
                : 0;
    }
    const user_registers *registers = registers_of(probe->task);
    bool is_in_vain =
        is_open ? thread->wait.began_unseen : probe->task->signal->flags & SIGNAL_GROUP_EXIT;
    event.wait.flags |=
        (is_in_vain ? WAIT_IN_VAIN : 0) | (first_argument_of(registers) ? 0 : WAIT_ON_STDIN);
    if (!is_open && !event.vthread && event.wait.parts[WAIT_BLOCKED])
        event.wait.idle_site = find_idle_site(MEMORY_OF(probe->task), thread->serial,
                                              PT_REGS_SP(registers), PT_REGS_IP(registers));
    /* A fault has a stack of its own. */
    if (event.wait.idle_site || thread->wait.is_in_fault)
        probe_send(probe, &event);
    else
        probe_send_stack(context, probe, &event, 0);
}
