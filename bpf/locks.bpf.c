/*
 * Source `locks`: contended monitors. An entry probe sees a thread give up spinning. The end cannot
 * be probed, but it is the thread's last wake-up for that monitor. So each wake-up sends the row
 * again, longer, and import keeps the longest.
 */
#include "bpf/lib/stack.h"

struct vthread_key {
    __s64 vthread;
    __u64 pid;
};

struct waiter {
    __u64 from_ts;
    __u32 tid, serial;
};

/* Virtual threads that have unmounted for a monitor, from JDK 24. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, struct vthread_key);
    __type(value, struct waiter);
} unmounted_waiters SEC(".maps");

SEC("uprobe")
int BPF_KPROBE(on_contention, __u64 monitor)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_LOCKS))
        return 0;
    const struct jvm_config *jvm = jvm_of(&probe);
    if (!jvm)
        return 0;
    struct ring_event event = probe_event(&probe, EVENT_LOCK, bpf_ktime_get_ns());
    __u64 object = read_u64(0, monitor + jvm->monitor_object);
    object = object_of(&jvm->heap, jvm->monitor_has_handle ? read_u64(0, object & ~3ULL) : object);
    event.lock.tag = read_u64(0, object + jvm->heap.tag_offset) & jvm->heap.tag_mask;
    event.lock.owner = read_u64(0, monitor + jvm->monitor_owner);
    event.lock.is_entry = true;
    probe.thread->lock = (struct lock_state){monitor, event.ts, event.vthread, false};
    probe_send_stack(ctx, &probe, &event, 0);
    return 0;
}

/* The contention that its carrier has just begun goes on while it is unmounted. */
SEC("uprobe")
int BPF_KPROBE(on_vthread_contention, __u64 monitor, void *thread, __u64 node)
{
    PROBE(probe);
    /* With a node, it is a thread that returns from Object.wait. */
    if (node || !probe_begin(&probe, SOURCE_LOCKS) || probe.thread->lock.monitor != monitor)
        return 0;
    struct thread_state *carrier = probe.thread;
    bpf_map_update_elem(
        &unmounted_waiters, &(struct vthread_key){carrier->lock.vthread, carrier->pid},
        &(struct waiter){carrier->lock.from_ts, carrier->tid, carrier->serial}, BPF_ANY);
    carrier->lock = (struct lock_state){0};
    return 0;
}

SEC("uprobe")
int on_vthread_retry(void *context)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_LOCKS))
        return 0;
    struct ring_event event = probe_event(&probe, EVENT_LOCK, bpf_ktime_get_ns());
    struct vthread_key key = {event.vthread, event.pid};
    const struct waiter *waiter = bpf_map_lookup_elem(&unmounted_waiters, &key);
    if (!waiter)
        return 0;
    event.lock.dur = event.ts - waiter->from_ts;
    event.ts = waiter->from_ts;
    event.tid = waiter->tid;
    event.serial = waiter->serial;
    probe_send(&probe, &event);
    return 0;
}

/* Object.wait unmounts and resumes by the same functions, and must not lengthen an older row. */
SEC("uprobe")
int on_vthread_wait(void *context)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_LOCKS))
        return 0;
    struct ring_event event = probe_event(&probe, EVENT_LOCK, bpf_ktime_get_ns());
    bpf_map_delete_elem(&unmounted_waiters, &(struct vthread_key){event.vthread, event.pid});
    return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_lock_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_LOCKS))
        return 0;
    if (probe_focus(&probe, previous) && probe.thread->lock.monitor) {
        const struct jvm_config *jvm = jvm_of(&probe);
        struct lock_state *lock = &probe.thread->lock;
        __u64 vm_thread = probe.thread->vm_thread;
        /* It can lose its CPU before it has said which monitor it is entering. */
        if (jvm && read_u64(0, vm_thread + jvm->entering_monitor) == lock->monitor)
            lock->is_blocked = true;
        else if (!jvm || lock->is_blocked || read_u64(0, vm_thread + jvm->waiting_monitor))
            *lock = (struct lock_state){0};
    }
    if (probe_focus(&probe, next) && probe.thread->lock.is_blocked) {
        struct ring_event event = probe_bare_event(&probe, EVENT_LOCK, probe.thread->lock.from_ts);
        event.vthread = probe.thread->lock.vthread;
        event.lock.dur = bpf_ktime_get_ns() - event.ts;
        probe_send(&probe, &event);
    }
    return 0;
}
