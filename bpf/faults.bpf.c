/*
 * Source `faults`. The software perf events `page-faults` (entry) and `minor-faults` or
 * `major-faults` (exit) bracket each fault. One that ends in a signal or in EFAULT has no exit,
 * so an entry overwrites whatever is open.
 */
#include "bpf/stack.h"

enum {
    /* Set for transparent huge pages, and not for large folios that read-ahead allocates. */
    GFP_NOMEMALLOC = 0x80000,
    /* HotSpot touches up to 22 pages below the stack pointer before it uses them. */
    STACK_PROBE_REACH = 96 * 1024,
    SIGNAL_BUS = 7,
    SIGNAL_SEGV = 11,
};

SEC("perf_event")
int on_fault_entry(struct bpf_perf_event_data *context)
{
    struct probe probe;
    if (!probe_begin(&probe, SOURCE_FAULTS))
        return 0;
    struct thread_state *thread = probe.thread;
    if (!thread->fault_count)
        thread->fault_count = probe.task->min_flt + probe.task->maj_flt;
    thread->fault_address = context->addr;
    thread->fault_is_huge = false;
    thread->fault_start = bpf_ktime_get_ns();
    return 0;
}

/* Global, so that the verifier does not walk the rest of the program once for each bucket. */
__noinline int count_in_bucket(__u32 major, __u64 dur)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct cpu_counters *counters = bpf_map_lookup_elem(&shared_counters, &cpu);
    __u64 bucket = dur != 0, rest = dur;
    for (int shift = 32; shift; shift /= 2) {
        if (rest >> shift) {
            rest >>= shift;
            bucket += shift;
        }
    }
    barrier_var(bucket);
    if (bucket >= FAULT_BUCKETS)
        bucket = FAULT_BUCKETS - 1;
    if (counters) {
        counters->faults[major & 1][bucket].count++;
        counters->faults[major & 1][bucket].total_ns += dur;
    }
    return 0;
}

/* Returns false if the recording began inside this fault. */
static __always_inline bool compare_with_task_count(const struct probe *probe)
{
    __u64 count = probe->task->min_flt + probe->task->maj_flt, before = probe->thread->fault_count;
    probe->thread->fault_count = count;
    if (before && count > before + 1)
        probe->counters->faults_unseen += count - before - 1;
    return before || probe->thread->fault_start;
}

static __always_inline bool is_own_stack(struct task_struct *task, __u64 address)
{
    __u64 sp = PT_REGS_SP(registers_of(task));
    return address + STACK_PROBE_REACH >= sp && address < stack_end(task, sp);
}

/* A slow fault stands for itself. Fast ones run up a debt, which the next stack pays off. */
static __always_inline void send_fault(void *context, const struct probe *probe,
                                       struct ring_event *event, struct time_sum *debt)
{
    __u64 threshold = probe->settings->fault_threshold;
    if (event->fault.dur >= threshold) {
        event->fault.weight = event->fault.dur;
        event->fault.weight_count = 1;
        probe_send_stack(context, probe, event, STACK_AT_EXCEPTION);
        return;
    }
    struct time_sum owed = {debt->ns + event->fault.dur, debt->count + 1};
    if (owed.ns >= threshold) {
        event->fault.weight = owed.ns;
        event->fault.weight_count = owed.count;
        if (probe_try_send_stack(context, probe, event, STACK_OPTIONAL, STACK_AT_EXCEPTION)) {
            *debt = (struct time_sum){0, 0};
            return;
        }
        event->fault.weight = event->fault.weight_count = 0;
    }
    /* Only stored faults count, so that weights never add up to more than durations. */
    if (probe_try_send(probe, event, false))
        *debt = owed;
    else
        probe_count_loss(probe, LOSS_RING_FULL);
}

static __always_inline int on_fault_exit(struct bpf_perf_event_data *context, bool major)
{
    struct probe probe = {0};
    bool on = probe_open(&probe, SOURCE_FAULTS);
    if (probe.counters)
        probe.counters->fault_exits++;
    if (!on || !probe_focus(&probe, bpf_get_current_task_btf()))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (!compare_with_task_count(&probe))
        return 0;

    struct thread_state *thread = probe.thread;
    __u64 start = thread->fault_start, address = context->addr;
    thread->fault_start = 0;
    if (!start || (address ^ thread->fault_address) >= STACK_PAGE_SIZE) {
        count_in_bucket(major, 0);
        probe_count_loss(&probe, LOSS_START_MISSED);
        return 0;
    }
    struct ring_event event = probe_event(&probe, EVENT_FAULT, start);
    bool huge = thread->fault_is_huge;
    event.fault.dur = now > start ? now - start : 1;
    event.fault.address = thread->fault_address;
    event.fault.flags = (major ? FAULT_MAJOR : 0) | (huge ? FAULT_HUGE : 0) |
                        (is_own_stack(probe.task, address) ? FAULT_OWN_STACK : 0);
    count_in_bucket(major, event.fault.dur);
    send_fault(context, &probe, &event,
               huge ? &thread->fault_debts[2] : &thread->fault_debts[major]);
    return 0;
}

SEC("perf_event")
int on_minor_fault(struct bpf_perf_event_data *context)
{
    return on_fault_exit(context, false);
}

SEC("perf_event")
int on_major_fault(struct bpf_perf_event_data *context)
{
    return on_fault_exit(context, true);
}

/* HotSpot uses faults that end in SIGSEGV for null checks and safepoints. They have no exit. */
SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal)
{
    struct probe probe;
    if ((signal == SIGNAL_SEGV || signal == SIGNAL_BUS) && probe_begin(&probe, SOURCE_FAULTS))
        probe.thread->fault_start = 0;
    return 0;
}

SEC("tp_btf/mm_page_alloc")
int BPF_PROG(on_page_alloc, void *page, unsigned order, unsigned flags)
{
    struct probe probe;
    char byte;
    if (!order || !(flags & GFP_NOMEMALLOC) || !probe_open(&probe, SOURCE_FAULTS) ||
        order != probe.settings->huge_order || !probe_focus(&probe, bpf_get_current_task_btf()))
        return 0;
    /* A failed allocation passes NULL, which the verifier takes for impossible in a comparison. */
    if (!bpf_probe_read_kernel(&byte, 1, page))
        probe.thread->fault_is_huge = true;
    return 0;
}

static __always_inline int begin_span(enum event_kind kind)
{
    struct probe probe;
    if (probe_begin(&probe, SOURCE_FAULTS))
        *(kind == EVENT_COMPACTION ? &probe.thread->compaction_start
                                   : &probe.thread->reclaim_start) = bpf_ktime_get_ns();
    return 0;
}

static __always_inline int end_span(void *context, enum event_kind kind, __u64 result,
                                    bool in_cgroup)
{
    struct probe probe;
    if (!probe_begin(&probe, SOURCE_FAULTS))
        return 0;
    __u64 *start =
        kind == EVENT_COMPACTION ? &probe.thread->compaction_start : &probe.thread->reclaim_start;
    __u64 now = bpf_ktime_get_ns();
    if (!*start)
        return 0;
    struct ring_event event = probe_event(&probe, kind, *start);
    event.span.dur = now - *start;
    event.span.result = result;
    event.span.in_cgroup = in_cgroup;
    *start = 0;
    bool slow = event.span.dur >= probe.settings->fault_threshold;
    /* A fast one inside a fault is covered by the stacks of faults. */
    if ((!slow && probe.thread->fault_start) ||
        !probe_try_send_stack(context, &probe, &event, slow ? STACK_NEEDED : STACK_OPTIONAL, 0))
        probe_send(&probe, &event);
    return 0;
}

SEC("tp_btf/mm_compaction_begin")
int on_compaction_begin(__u64 *arguments)
{
    return begin_span(EVENT_COMPACTION);
}

SEC("tp_btf/mm_compaction_end")
int on_compaction_end(__u64 *arguments)
{
    return end_span(arguments, EVENT_COMPACTION, (__u32)arguments[4], false);
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int on_host_reclaim_begin(__u64 *arguments)
{
    return begin_span(EVENT_RECLAIM);
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int on_host_reclaim_end(__u64 *arguments)
{
    return end_span(arguments, EVENT_RECLAIM, arguments[0], false);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_begin")
int on_cgroup_reclaim_begin(__u64 *arguments)
{
    return begin_span(EVENT_RECLAIM);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_end")
int on_cgroup_reclaim_end(__u64 *arguments)
{
    return end_span(arguments, EVENT_RECLAIM, arguments[0], true);
}
