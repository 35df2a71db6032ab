/* Source `trace`: a program for each kind of probe, which the rules in `trace_settings` drive. */
#include "bpf/lib/kernel.h"

/* The kernel's frames would only show the probe. Without them, no function needs the context. */
#undef read_kernel_stack
#define read_kernel_stack(context, to, size) 0

#include "bpf/lib/text.h"
#include "bpf/trace/tallies.h"

#include <bpf/usdt.bpf.h>

enum {
    RATE_BURST_NS = 1000 * 1000 * 1000
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct trace_settings));
} trace_settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct hit);
} hits SEC(".maps");

static __always_inline struct trace_settings *find_settings(void)
{
    return bpf_map_lookup_elem(&trace_settings, &(__u32){0});
}

static __always_inline struct hit *kept_hit(__u64 flags)
{
    return bpf_task_storage_get(&hits, bpf_get_current_task_btf(), 0, flags);
}

/* Whether the current thread is recorded, and has a `struct hit`. */
__noinline int begin_hit(void)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_TRACE))
        return false;
    if (kept_hit(BPF_LOCAL_STORAGE_GET_F_CREATE))
        return true;
    probe_count_loss(&probe, LOSS_NO_THREAD_STATE);
    return false;
}

/* CPUs that race here can let a few more rows through. */
static __always_inline bool is_within_rate(struct trace_probe *traced)
{
    __u64 now = bpf_ktime_get_ns(), until = traced->rate_used_until;
    until = (until > now ? until : now) + traced->row_cost_ns;
    if (until - now > RATE_BURST_NS)
        return false;
    traced->rate_used_until = until;
    return true;
}

__noinline int describe_hit(struct hit *hit)
{
    PROBE(probe);
    if (!hit || !probe_begin(&probe, SOURCE_TRACE))
        return false;
    hit->text.event = probe_event(&probe, EVENT_TRACE, hit->ts);
    hit->text.event.trace.dur = hit->slots[SLOT_DUR];
    hit->text.event.trace.result = hit->slots[SLOT_RET];
    return true;
}

__noinline int send_hit(struct hit *hit, __u32 needs_stack)
{
    PROBE(probe);
    if (!hit || !probe_begin(&probe, SOURCE_TRACE))
        return false;
    if (probe_try_send_stack(NULL, &probe, &hit->text.event, STACK_FREQUENT, 0))
        return true;
    if (!needs_stack)
        probe_send_text(&probe, &hit->text);
    return false;
}

static __always_inline void count(struct trace_probe *traced, enum trace_counter counter)
{
    __sync_fetch_and_add(&traced->counters[counter], 1);
}

__noinline int handle_hit(struct hit *hit, __u32 index)
{
    struct trace_settings *settings = find_settings();
    if (!hit || !settings)
        return 0;
    struct trace_probe *traced = &settings->probes[AT_MOST(index, MAX_TRACE_PROBES - 1)];
    struct ring_event *event = &hit->text.event;
    if (!meets_condition(hit, traced))
        return 0;
    if (traced->rule.action == TRACE_SHOW && !is_within_rate(traced)) {
        count(traced, TRACE_SKIPPED);
        return 0;
    }
    if (!describe_hit(hit))
        return 0;
    event->trace.probe = index;
    event->trace.text_size = keep_values(hit, traced);
    if (traced->rule.action == TRACE_SHOW)
        return send_hit(hit, false);
    if (traced->rule.action == TRACE_COUNT_STACKS) {
        if (count_stack(hit, index, event->vthread != 0))
            return 0;
        if (!is_within_rate(traced))
            count(traced, TRACE_UNSTACKED);
        else if (send_hit(hit, true))
            return 0;
    }
    if (!count_value(hit, event->pid, index, event->trace.text_size))
        count(traced, TRACE_OVERFLOW);
    return 0;
}

static __always_inline void handle_each(struct hit *hit, __u32 probes)
{
    for (__u32 index = 0; index < MAX_TRACE_PROBES; index++)
        if (probes >> index & 1)
            handle_hit(hit, index);
}

static __always_inline void set_arguments(struct hit *hit, __u64 first, __u64 second, __u64 third,
                                          __u64 fourth, __u64 fifth, __u64 sixth)
{
    __u64 *arguments = &hit->slots[SLOT_ARG1];
    arguments[0] = first;
    arguments[1] = second;
    arguments[2] = third;
    arguments[3] = fourth;
    arguments[4] = fifth;
    arguments[5] = sixth;
}

/* NULL unless the current thread is recorded. */
static __always_inline struct hit *new_hit(void)
{
    struct hit *hit = begin_hit() ? kept_hit(0) : NULL;
    if (hit) {
        hit->ts = bpf_ktime_get_ns();
        hit->open_call = 0;
    }
    return hit;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_call, void *unused, long number)
{
    const struct trace_settings *settings = find_settings();
    __u64 call = AT_MOST(number, MAX_SYSTEM_CALLS - 1);
    if (!settings || !(settings->at_entry[call] | settings->at_exit[call]))
        return 0;
    const user_registers *registers = registers_of(bpf_get_current_task_btf());
    /* A 32-bit process numbers its calls in another way. */
    struct hit *hit = IS_32_BIT(registers) ? NULL : new_hit();
    if (!hit)
        return 0;
    set_arguments(hit, CALL_ARGUMENTS(registers));
    hit->open_call = call + 1;
    handle_each(hit, settings->at_entry[call]);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, void *unused, long result)
{
    const struct trace_settings *settings = find_settings();
    __u64 call = AT_MOST(system_call_of(bpf_get_current_task_btf()), MAX_SYSTEM_CALLS - 1);
    if (!settings || !settings->at_exit[call])
        return 0;
    struct hit *hit = kept_hit(0);
    if (!hit || hit->open_call != call + 1 || !begin_hit())
        return 0;
    hit->open_call = 0;
    hit->slots[SLOT_RET] = result;
    hit->slots[SLOT_DUR] = bpf_ktime_get_ns() - hit->ts;
    hit->slots[SLOT_WRITTEN] = result < 0 ? hit->slots[SLOT_ARG1 + 2] : result;
    handle_each(hit, settings->at_exit[call]);
    return 0;
}

SEC("uprobe")
int on_function(struct pt_regs *context)
{
    struct hit *hit = new_hit();
    if (!hit)
        return 0;
    const user_registers *registers = registers_of(bpf_get_current_task_btf());
    set_arguments(hit, FUNCTION_ARGUMENTS(registers));
    handle_hit(hit, bpf_get_attach_cookie(context));
    return 0;
}

SEC("usdt")
int on_usdt(struct pt_regs *context)
{
    struct hit *hit = new_hit();
    if (!hit)
        return 0;
    for (int i = 0; i < SLOT_RET - SLOT_ARG1; i++)
        bpf_usdt_arg(context, i, (long *)&hit->slots[SLOT_ARG1 + i]);
    handle_hit(hit, bpf_usdt_cookie(context));
    return 0;
}
