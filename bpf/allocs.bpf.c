/*
 * Source `allocs`. An event's text is the class, `value` the weight and `result` the object's size.
 *
 * The probes see only an object that does not fit into what is left of its thread's buffer (TLAB).
 * The chance of that grows with its size, so it is a fair sample of the bytes that went in unseen,
 * which the thread's own counter tells. Giving a buffer's size to the object that opens it would
 * not be fair: a large array is put outside instead, and leaves all weight to small objects.
 */
#include "bpf/class_names.h"

enum {
    BUDGET_SHARES = 2, /* allocations get one of them */
    LEAST_WEIGHT = 1024,
    PAGES_PER_DOUBLING = 64,
    MAX_DOUBLINGS = 26,
};

struct account {
    __u64 vm_thread;
    __u64 settled; /* how much of the thread's counter has been given to samples */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct account);
} accounts SEC(".maps");

/* The time up to which this CPU's share of the stack budget is spent. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} share_used_until SEC(".maps");

/* What ThreadMXBean.getThreadAllocatedBytes() would say. */
static __always_inline __u64 allocated_by(const struct jvm_config *jvm, __u64 vm_thread)
{
    return read_u64(0, vm_thread + jvm->allocated_bytes) + read_u64(0, vm_thread + jvm->tlab_top) -
           read_u64(0, vm_thread + jvm->tlab_start);
}

/* The bytes that an object stands for. `tlab_size` is that of the buffer that it opens, or 0. */
static __always_inline __u64 weigh(struct account *account, __u64 vm_thread, __u64 allocated,
                                   __u64 size, __u64 tlab_size)
{
    __u64 before = allocated > size ? allocated - size : 0;
    if (account->vm_thread != vm_thread) {
        /* A buffer that was begun before the recording makes up for the last, unfinished one. */
        account->vm_thread = vm_thread;
        account->settled = before > tlab_size ? before - tlab_size : 0;
    }
    __u64 unseen = before > account->settled ? before - account->settled : 0;
    /* It stands for whole objects like it. The rest waits for a smaller one. */
    __u64 weight = size ? size + unseen / size * size : unseen;
    account->settled += weight;
    return weight;
}

/*
 * Gives 0 for a sample to be dropped, or else its weight divided by its chance of being kept. The
 * chance falls as the share is overspent, and never depends on the outcome, so sums stay unbiased.
 */
static __always_inline __u64 thin(const struct probe *probe, __u64 weight, __u64 now)
{
    __u64 *used_until = bpf_map_lookup_elem(&share_used_until, &(__u32){0});
    if (!used_until)
        return weight;
    __u64 until = *used_until, page_cost = probe->settings->page_cost_ns;
    __u64 ahead = until > now ? until - now : 0;
    __u64 doublings = ahead / (PAGES_PER_DOUBLING * page_cost);
    __u64 least = (__u64)LEAST_WEIGHT << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
    if (weight < least) {
        __u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
        if ((random & (least - 1)) >= weight)
            return 0;
        weight = least;
    }
    __u64 sp = PT_REGS_SP((const user_registers *)registers_of(probe->task));
    __u64 pages = pages_in_chunk(sp, stack_end(probe->task, sp));
    *used_until = now + ahead + BUDGET_SHARES * pages * page_cost;
    return weight;
}

/* Not inlined, to keep its values out of the frame from which a stack is sent. */
static __noinline __u64 sample_weight(const struct probe *probe, const struct jvm_config *jvm,
                                      __u64 vm_thread, __u64 size, __u64 tlab_size)
{
    struct account *account =
        bpf_task_storage_get(&accounts, probe->task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!account) {
        probe_count_loss(probe, LOSS_NO_THREAD_STATE);
        return 0;
    }
    __u64 weight = weigh(account, vm_thread, allocated_by(jvm, vm_thread), size, tlab_size);
    return thin(probe, weight, bpf_ktime_get_ns());
}

/* Without a class, it sends what the thread has allocated since its last sample. */
static __always_inline int sample(void *context, __u64 vm_thread, __u64 klass, __u64 size,
                                  __u64 tlab_size)
{
    struct probe probe;
    if (!probe_begin(&probe, SOURCE_ALLOCS))
        return 0;
    const struct jvm_config *jvm = jvm_of(&probe);
    __u64 weight = jvm ? sample_weight(&probe, jvm, vm_thread, size, tlab_size) : 0;
    struct ring_text *text = weight ? probe_text(&probe, bpf_ktime_get_ns()) : NULL;
    if (!jvm || !text)
        return 0;
    text->event.trace.value = weight;
    text->event.trace.result = size;
    if (klass) {
        read_class_name(jvm, klass, text);
        probe_send_text_and_stack(context, &probe, text, STACK_FREQUENT);
    } else {
        probe_send_text(&probe, text);
    }
    return 0;
}

SEC("uprobe")
int BPF_KPROBE(on_new_tlab, __u64 klass, void *object, __u64 tlab_size, __u64 size, __u64 thread)
{
    return sample(ctx, thread, klass, size, tlab_size);
}

SEC("uprobe")
int BPF_KPROBE(on_outside_tlab, __u64 klass, void *object, __u64 size, __u64 thread)
{
    return sample(ctx, thread, klass, size, 0);
}

SEC("uprobe")
int BPF_KPROBE(on_java_thread_exit, __u64 thread)
{
    sample(ctx, thread, 0, 0, 0);
    /* A native thread can attach again, with a new counter at the same address. */
    bpf_task_storage_delete(&accounts, bpf_get_current_task_btf());
    return 0;
}
