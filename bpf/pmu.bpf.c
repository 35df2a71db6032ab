/*
 * Source `pmu`. Counters run per CPU, whatever the number of threads. What they counted since the
 * last reading goes to a thread: at each tick to the one found there, which is an estimate, or also
 * at each context switch, which makes it exact. A thread that got its CPU at a switch that no
 * program saw has the estimate, for at most one tick.
 */
#include "bpf/pmu.h"
#include "bpf/lib/stack.h"

/* Two for each group and CPU; the recorder sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counter_events SEC(".maps");

/* Reads one group, and sends the difference as an event of `owner`, unless its serial is 0. */
__noinline int read_group(__u32 group, struct ring_event *owner)
{
    struct probe probe; /* in its caller's time */
    if (!owner || group >= MAX_PMU_GROUPS || !probe_find_maps(&probe, SOURCE_PMU))
        return 0;
    struct bpf_perf_event_value first = {0}, second = {0};
    __u64 index = (probe.cpu * MAX_PMU_GROUPS + group) * 2;
    if (bpf_perf_event_read_value(&counter_events, index, &first, sizeof first))
        return 0;
    bpf_perf_event_read_value(&counter_events, index + 1, &second, sizeof second);

    struct pmu_reading *last = &probe.counters->pmu[group];
    struct pmu_reading now = {{first.counter, second.counter}, first.enabled, first.running};
    owner->group = group;
    owner->counters =
        (struct pmu_reading){{now.values[0] - last->values[0], now.values[1] - last->values[1]},
                             now.enabled - last->enabled,
                             now.running - last->running};
    bool has_base = last->enabled;
    *last = now;
    if (owner->serial && has_base)
        probe_send(&probe, owner);
    return 0;
}

static __always_inline void read_groups(const struct probe *probe, struct pmu_owner owner)
{
    struct ring_event event;
    __builtin_memset(&event, 0, sizeof event);
    event.ts = bpf_ktime_get_ns();
    event.pid = owner.pid;
    event.tid = owner.tid;
    event.serial = owner.serial;
    event.source = SOURCE_PMU;
    event.kind = EVENT_COUNTERS;
    event.cpu = probe->cpu;
    for (__u32 group = 0; group < MAX_PMU_GROUPS && group < probe->settings->pmu_groups; group++)
        read_group(group, &event);
}

static __always_inline struct pmu_owner owner_for(struct probe *probe, struct task_struct *task)
{
    if (!probe_focus(probe, task))
        return (struct pmu_owner){0};
    if (!probe->thread->announced)
        probe_announce(probe, bpf_ktime_get_ns(), NULL, false);
    return (struct pmu_owner){probe->thread->pid, probe->thread->tid, probe->thread->serial};
}

SEC("perf_event")
int on_counter_tick(struct bpf_perf_event_data *context)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_PMU))
        return 0;
    struct pmu_owner owner = owner_for(&probe, bpf_get_current_task_btf());
    bool is_marked = probe.settings->pmu_is_exact && probe.counters->pmu_owner.serial;
    read_groups(&probe, is_marked ? probe.counters->pmu_owner : owner);
    if (owner.serial)
        probe.counters->pmu_owner = owner;
    return 0;
}

/* In its place where no program reads counters, so that threads still get their state. */
SEC("perf_event")
int on_plain_tick(struct bpf_perf_event_data *context)
{
    PROBE(probe);
    if (probe_open(&probe, SOURCE_PMU))
        owner_for(&probe, bpf_get_current_task_btf());
    return 0;
}

/* The owner is remembered per CPU, since an exiting process is no longer followed at its last
 * switch. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_counter_switch, bool preempted, struct task_struct *previous,
             struct task_struct *next)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_PMU))
        return 0;
    struct pmu_owner leaving = probe.counters->pmu_owner, coming = owner_for(&probe, next);
    if (!leaving.serial)
        leaving = owner_for(&probe, previous);
    if (leaving.serial || coming.serial)
        read_groups(&probe, leaving);
    probe.counters->pmu_owner = coming;
    return 0;
}

SEC("perf_event")
int on_overflow(struct bpf_perf_event_data *context)
{
    PROBE(probe);
    __u64 cookie = bpf_get_attach_cookie(context);
    /* Making a thread's state allocates, which is not safe in an NMI. A tick makes it. */
    __u64 making = cookie & PMU_COOKIE_MAY_BE_NMI ? 0 : BPF_LOCAL_STORAGE_GET_F_CREATE;
    if (!probe_open(&probe, SOURCE_PMU) ||
        !probe_focus_with(&probe, bpf_get_current_task_btf(), making))
        return 0;
    struct ring_event event = probe_event(&probe, EVENT_SAMPLE, bpf_ktime_get_ns());
    event.sample.period = context->sample_period;
    event.sample.event = (__u32)cookie;
    event.sample.exact_pc = PT_REGS_IP(&context->regs);
    probe_send_stack(context, &probe, &event, STACK_AT_EXCEPTION);
    return 0;
}
