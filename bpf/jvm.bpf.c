/*
 * Source `jvm`: safepoints and collections. The probes are on functions of libjvm, or where that is
 * stripped on its USDT probes, which tell less.
 */
#include "bpf/jvm.h"
#include "bpf/lib/stack.h"

#include <bpf/usdt.bpf.h>

/* A thread that takes this long to reach a safepoint is worth a stack. */
enum {
    LATE_NS = 1000 * 1000
};

static __always_inline struct jvm_state *begin(struct probe *probe)
{
    if (!probe_begin(probe, SOURCE_JVM) || !jvm_of(probe))
        return NULL;
    return &probe->settings->jvm_states[(probe->thread->jvm_slot - 1) % MAX_JVMS];
}

SEC("uprobe")
int on_safepoint_begin(void *context)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    if (state)
        state->safepoint = (struct safepoint_state){.from_ts = bpf_ktime_get_ns()};
    return 0;
}

SEC("uprobe")
int on_synchronized(void *context)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    if (state && !state->safepoint.synchronized_ts)
        state->safepoint.synchronized_ts = bpf_ktime_get_ns();
    return 0;
}

/* The first operation inside a safepoint is the one that it is for. */
static __always_inline int evaluate(__u64 name)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    if (!state || !state->safepoint.from_ts || state->safepoint.operation)
        return 0;
    if (!state->safepoint.synchronized_ts)
        state->safepoint.synchronized_ts = bpf_ktime_get_ns();
    state->safepoint.operation = name;
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_evaluate, __u64 operation)
{
    return evaluate(read_u64(0, operation));
}

SEC("uprobe")
int on_safepoint_end(void *context)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    if (!state || !state->safepoint.from_ts)
        return 0;
    struct safepoint_state safepoint = state->safepoint;
    state->safepoint.from_ts = 0;
    __u64 now = bpf_ktime_get_ns(), synchronized = safepoint.synchronized_ts ?: now;
    struct ring_event event = probe_event(&probe, EVENT_SAFEPOINT, safepoint.from_ts);
    event.safepoint.dur = now - safepoint.from_ts;
    event.safepoint.sync_dur = synchronized - safepoint.from_ts;
    event.safepoint.operation = safepoint.operation;
    /* The JVM looks again at least each millisecond. After a longer gap, it was waiting for
     * another. */
    if (synchronized - safepoint.last_ts < 2 * LATE_NS + event.safepoint.sync_dur / 4)
        event.safepoint.last_tid = safepoint.last_tid;
    probe_send(&probe, &event);
    return 0;
}

/* A thread that was running Java code has noticed the safepoint. Returns whether it is late. */
static __always_inline bool arrive(struct safepoint_state *safepoint, __u32 tid, __u64 now)
{
    if (!safepoint->from_ts || safepoint->synchronized_ts)
        return false;
    safepoint->last_ts = now;
    safepoint->last_tid = tid;
    return now - safepoint->from_ts >= LATE_NS;
}

static __always_inline int send_stack(void *context, enum event_kind kind, __u64 operation)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    __u64 now = bpf_ktime_get_ns();
    if (!state || (kind == EVENT_LATE && !arrive(&state->safepoint, probe.thread->tid, now)))
        return 0;
    struct ring_event event = probe_event(&probe, kind, now);
    event.safepoint.operation = operation;
    if ((kind == EVENT_LATE || probe.thread->is_java_thread) &&
        !probe_try_send_stack(context, &probe, &event, STACK_NEEDED, 0))
        probe_send(&probe, &event);
    return 0;
}

/* Global, so that the verifier does not walk the rest of the program for each case. */
__noinline int kind_at(__u64 point)
{
    return point == AT_SYSTEM_GC   ? EVENT_GC_ASKED
           : point == AT_OPERATION ? EVENT_OPERATION_ASKED
                                   : EVENT_LATE;
}

SEC("uprobe")
int BPF_KPROBE(on_java_thread, __u64 argument)
{
    enum event_kind kind = kind_at(bpf_get_attach_cookie(ctx));
    return send_stack(ctx, kind, kind == EVENT_OPERATION_ASKED ? read_u64(0, argument) : 0);
}

/* Collections nest, and one can end in another thread, so each is known by its tracer. */
SEC("uprobe")
int BPF_KPROBE(on_collection_start, __u64 tracer, __u32 cause)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    if (!state)
        return 0;
    __u32 slot = 0;
    for (__u32 i = 1; i < MAX_OPEN_COLLECTIONS; i++)
        if (state->collections[i].from_ts < state->collections[slot % MAX_OPEN_COLLECTIONS].from_ts)
            slot = i;
    state->collections[slot % MAX_OPEN_COLLECTIONS] =
        (struct collection_state){tracer, bpf_ktime_get_ns(), cause, false};
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_collection_failure, __u64 tracer)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    for (int i = 0; state && i < MAX_OPEN_COLLECTIONS; i++)
        state->collections[i].has_failed |= state->collections[i].tracer == tracer;
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_collection_end, __u64 tracer)
{
    PROBE(probe);
    struct jvm_state *state = begin(&probe);
    struct collection_state found = {0};
    for (int i = 0; state && i < MAX_OPEN_COLLECTIONS; i++) {
        if (state->collections[i].tracer != tracer)
            continue;
        if (state->collections[i].from_ts > found.from_ts)
            found = state->collections[i];
        state->collections[i] = (struct collection_state){0};
    }
    if (!found.from_ts)
        return 0;
    struct ring_event event = probe_event(&probe, EVENT_COLLECTION, found.from_ts);
    event.collection.dur = bpf_ktime_get_ns() - found.from_ts;
    event.collection.tracer = read_u64(0, tracer);
    event.collection.cause = found.cause;
    event.collection.has_failed = found.has_failed;
    probe_send(&probe, &event);
    return 0;
}

/* The USDT probes give an operation as the address of its name. */
SEC("usdt")
int BPF_USDT(on_vmops_begin, __u64 name)
{
    return evaluate(name);
}

SEC("usdt")
int BPF_USDT(on_vmops_request, __u64 name)
{
    return send_stack(ctx, EVENT_OPERATION_ASKED, name);
}
