/* A thread's time off the CPU: what the scheduler's programs and those of a look share. */
#pragma once

#include "bpf/lib/stack.h"
#include "bpf/waits/wait_signs.h"

enum {
    ON_CPU = 1, /* in place of the time at which it left */
    TOTALS_PERIOD_NS = 1000 * 1000 * 1000,
};

struct bare_wait {
    struct ring_event event;
    union {
        struct wait_links links;
        __u64 room[ROOM_OF_LINKS / sizeof(__u64)];
    };
};

/* For how long a quota has held back this CPU's queue of a cgroup, up to now. */
#define THROTTLED_TIME(read, queue) \
    (bpf_core_field_exists((queue)->throttled_clock_self_time) \
         ? read(queue, throttled_clock_self_time) + \
               (read(queue, throttled_clock_self) \
                    ? BPF_CORE_READ(queue, rq, clock) - read(queue, throttled_clock_self) \
                    : 0) \
     : bpf_core_field_exists((queue)->throttled_clock_pelt_time) \
         ? read(queue, throttled_clock_pelt_time) \
     : bpf_core_field_exists((queue)->throttled_clock_task_time) \
         ? read(queue, throttled_clock_task_time) \
         : 0)
#define LOAD(pointer, field) ((pointer)->field)

static __always_inline struct cfs_rq *queue_of(struct task_struct *task)
{
    return bpf_core_field_exists(task->se.cfs_rq) ? task->se.cfs_rq : NULL;
}

/* The clock is per CPU, so the queue is remembered: the thread may get its turn on another. */
static __always_inline void note_runnable(const struct probe *probe)
{
    struct wait_state *wait = &probe->thread->wait;
    struct cfs_rq *queue = queue_of(probe->task);
    wait->queue = (__u64)queue;
    wait->throttled_before = queue ? THROTTLED_TIME(LOAD, queue) : 0;
    if (wait->throttled_before && !probe->settings->has_cpu_quota)
        probe->settings->has_cpu_quota = true;
}

/* Only the task's present queue can be read with plain loads, which cost far less than a helper. */
static __always_inline __s64 throttled_since_runnable(const struct probe *probe)
{
    const struct wait_state *wait = &probe->thread->wait;
    struct cfs_rq *present = queue_of(probe->task), *noted = (void *)wait->queue;
    __u64 address = wait->queue;
    barrier_var(address); /* or the compiler would take one for the other */
    if (!noted)
        return 0;
    return (__s64)((address == (__u64)present ? THROTTLED_TIME(LOAD, present)
                                              : THROTTLED_TIME(BPF_CORE_READ, noted)) -
                   wait->throttled_before);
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

/* Of a wait that is to be sent. */
static __always_inline void note_place(const struct probe *probe)
{
    const user_registers *registers = registers_of(probe->task);
    probe->thread->wait.system_call = system_call_in(registers);
    probe->thread->wait.user_sp = PT_REGS_SP(registers);
}

static __always_inline bool is_at_noted_place(const struct probe *probe)
{
    const user_registers *registers = registers_of(probe->task);
    return probe->thread->wait.system_call == system_call_in(registers) &&
           probe->thread->wait.user_sp == PT_REGS_SP(registers);
}

static __always_inline void add_brief_wait(struct wait_state *wait, enum wait_part part, __u64 dur,
                                           bool is_in_fault)
{
    wait->totals[part].ns += dur;
    wait->totals[part].count++;
    *(part == WAIT_BLOCKED ? &wait->brief.blocked : &wait->brief.runnable) += is_in_fault ? 0 : dur;
}

/*
 * Ends the wait at `now`. Its parts under the threshold go to the totals, and the others to
 * `parts`, or are added to those of a pending wait. Returns whether there are any of those.
 */
static __always_inline bool end_wait(const struct probe *probe, __u64 now, bool is_blocked)
{
    struct wait_state *wait = &probe->thread->wait;
    __u64 from = wait->off_ts;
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

    if (!wait->is_pending) {
        wait->from_ts = from;
        wait->runnable_ts = runnable;
        __builtin_memset(wait->parts, 0, sizeof wait->parts);
    }
    __u64 parts[WAIT_PART_COUNT] = {[WAIT_BLOCKED] = runnable - from};
    __s64 throttled = throttled_since_runnable(probe);
    wait->queue = 0;
    parts[WAIT_THROTTLED] = throttled <= 0                      ? 0
                            : (__u64)throttled < now - runnable ? (__u64)throttled
                                                                : now - runnable;
    parts[WAIT_RUN_QUEUE] = now - runnable - parts[WAIT_THROTTLED];
    if (!wait->totals_ts)
        wait->totals_ts = from;

    bool is_long = false;
    for (int part = 0; part < WAIT_PART_COUNT; part++) {
        if (!parts[part])
            continue;
        if (parts[part] >= probe->settings->wait_threshold) {
            wait->parts[part] += parts[part];
            is_long = true;
            continue;
        }
        add_brief_wait(wait, part, parts[part], wait->is_in_fault);
    }
    if (is_long)
        note_place(probe);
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
    event->wait.flags = wait->is_for_io * WAIT_FOR_IO | wait->is_in_fault * WAIT_IN_FAULT |
                        wait->is_stopped * WAIT_STOPPED;
}
