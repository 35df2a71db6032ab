/*
 * Source `faults`. A fault lasts from its entry to the software perf event `minor-faults` or
 * `major-faults`. One that ends in a signal or in EFAULT has no exit, so an entry overwrites
 * whatever is open.
 *
 * From Linux 6.3, a fault is huge if it left a huge page mapped and took at least 8 µs. When the
 * stack budget runs low, the stacks of fast faults thin out first, and their weights grow to match.
 */
#include "bpf/faults/flags.h"
#include "bpf/lib/lane.h"
#include "bpf/lib/stack.h"

enum {
    /* Set for transparent huge pages, and not for large folios that read-ahead allocates. */
    GFP_NOMEMALLOC = 0x80000,
    /* HotSpot touches up to 22 pages below the stack pointer before it uses them. */
    STACK_PROBE_REACH = 96 * 1024,
    /* No processor clears a huge page faster, so such a fault did not make the one it maps. */
    LEAST_HUGE_NS = 8000,
    SIGNAL_BUS = 7,
    SIGNAL_SEGV = 11,
};

static __always_inline int begin_fault(__u64 address)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_FAULTS))
        return 0;
    struct thread_state *thread = probe.thread;
    /* Here too, since a thread's last exits may all be skipped, while a tracepoint never is. */
    __u64 count = probe.task->min_flt + probe.task->maj_flt;
    if (thread->fault_count && count > thread->fault_count)
        __sync_fetch_and_add(&probe.counters->faults_unseen, count - thread->fault_count);
    thread->fault_count = count;
    thread->fault_address = address;
    thread->fault_is_huge = false;
    thread->fault_start = bpf_ktime_get_ns();
    return 0;
}

SEC("perf_event")
int on_fault_entry(struct bpf_perf_event_data *context)
{
    return begin_fault(context->addr);
}

/* x86 has tracepoints for the entry, which cost less than the perf event. */
SEC("tp_btf/page_fault_user")
int BPF_PROG(on_user_fault, __u64 address)
{
    return begin_fault(address);
}

/* Unlike the perf event, it also fires for a read that must not fault, as those of probes. */
SEC("tp_btf/page_fault_kernel")
int BPF_PROG(on_kernel_fault, __u64 address)
{
    return (__s64)address < 0 || bpf_get_current_task_btf()->pagefault_disabled
               ? 0
               : begin_fault(address);
}

/* Without a branch, or the verifier would walk the rest of the program once for each bucket. */
static __always_inline void count_in_bucket(const struct probe *probe, __u32 major, __u64 dur)
{
    __u64 bucket = 0, rest = dur;
#pragma unroll
    for (int shift = 32; shift; shift /= 2) {
        __u64 beyond = -(rest >> shift);
        barrier_var(beyond);
        __u64 step = (beyond >> 63) * shift;
        rest >>= step;
        bucket += step;
    }
    bucket += rest;
    barrier_var(bucket);
    if (bucket >= FAULT_BUCKETS)
        bucket = FAULT_BUCKETS - 1;
    probe->counters->faults[major & 1][bucket].count++;
    probe->counters->faults[major & 1][bucket].total_ns += dur;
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

static __always_inline bool is_own_stack(struct bpf_perf_event_data *context,
                                         struct task_struct *task, __u64 address)
{
    __u64 sp = PT_REGS_SP(&context->regs);
    if ((__s64)sp < 0) /* the kernel's, in a system call */
        sp = PT_REGS_SP(registers_of(task));
    return address + STACK_PROBE_REACH >= sp && address < stack_end(MEMORY_OF(task), sp);
}

/* A kernel that tells the size of the page spares all processes on_page_alloc(). */
static __always_inline bool has_made_huge_page(struct bpf_perf_event_data *context,
                                               const struct probe *probe, __u64 dur)
{
    const struct bpf_perf_event_data_kern *kernels = (void *)context;
    __u64 size = probe->settings->told_huge_size;
    return size ? dur >= LEAST_HUGE_NS && BPF_CORE_READ(kernels, data, data_page_size) == size
                : probe->thread->fault_is_huge;
}

/* A slow fault stands for itself. Fast ones run up a debt, which the next stack pays off. */
static __always_inline void send_fault(void *context, const struct probe *probe, __u64 start,
                                       __u64 now)
{
    struct thread_state *thread = probe->thread;
    /* Through a map, or the verifier would walk all that follows once for each set of flags. */
    __u32 flags = *(volatile __u8 *)&thread->fault_flags;
    struct time_sum *debt = &thread->fault_debts[flags & (FAULT_MAJOR | FAULT_HUGE)];
    __u64 threshold = probe->settings->fault_threshold, dur = now > start ? now - start : 1;
    struct time_sum owed = {debt->ns + dur, debt->count + 1};
    bool is_slow = dur >= threshold;
    bool wants_stack = is_slow || (owed.ns >= threshold && has_budget(probe, now, STACK_OPTIONAL));
    count_in_bucket(probe, flags & FAULT_MAJOR, dur);

    struct ring_event event = probe_event_as(probe, EVENT_FAULT, start, !wants_stack);
    event.fault.dur = dur;
    event.fault.address = thread->fault_address;
    event.fault.flags = flags;
    if (wants_stack) {
        event.fault.weight = is_slow ? dur : owed.ns;
        event.fault.weight_count = is_slow ? 1 : owed.count;
        if (probe_try_send_stack(context, probe, &event, is_slow ? STACK_NEEDED : STACK_OPTIONAL,
                                 STACK_AT_EXCEPTION)) {
            *debt = is_slow ? *debt : (struct time_sum){0, 0};
            return;
        }
        if (is_slow) {
            probe_send(probe, &event);
            return;
        }
        event.fault.weight = event.fault.weight_count = 0;
    }
    /* Only stored faults count, so that weights never add up to more than durations. */
    if (lane_send(probe, &event, sizeof event))
        *debt = owed;
}

/* The cookie is FAULT_MAJOR or 0. */
SEC("perf_event")
int on_fault_exit(struct bpf_perf_event_data *context)
{
    PROBE(probe);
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
    __u32 major = bpf_get_attach_cookie(context) & FAULT_MAJOR;
    thread->fault_start = 0;
    if (!start || (address ^ thread->fault_address) >= STACK_PAGE_SIZE) {
        count_in_bucket(&probe, major, 0);
        probe_count_loss(&probe, LOSS_START_MISSED);
        return 0;
    }
    thread->fault_flags = major |
                          (has_made_huge_page(context, &probe, now - start) ? FAULT_HUGE : 0) |
                          (is_own_stack(context, probe.task, address) ? FAULT_OWN_STACK : 0);
    send_fault(context, &probe, start, now);
    return 0;
}

/* HotSpot uses faults that end in SIGSEGV for null checks and safepoints. They have no exit. */
SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal)
{
    PROBE(probe);
    if ((signal == SIGNAL_SEGV || signal == SIGNAL_BUS) && probe_begin(&probe, SOURCE_FAULTS))
        probe.thread->fault_start = 0;
    return 0;
}

SEC("tp_btf/mm_page_alloc")
int BPF_PROG(on_page_alloc, void *page, unsigned order, unsigned flags)
{
    PROBE(probe);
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
    PROBE(probe);
    if (probe_begin(&probe, SOURCE_FAULTS))
        *(kind == EVENT_COMPACTION ? &probe.thread->compaction_start
                                   : &probe.thread->reclaim_start) = bpf_ktime_get_ns();
    return 0;
}

static __always_inline int end_span(void *context, enum event_kind kind, __u64 result,
                                    bool in_cgroup)
{
    PROBE(probe);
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

SEC("tp_btf/mm_compaction_end")
int on_older_compaction_end(__u64 *arguments)
{
    return end_span(arguments, EVENT_COMPACTION, (__u32)arguments[5], false);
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
