/*
 * Source `allocs`. An event's text is the class, `value` the weight and `result` the object's size.
 *
 * The probes see only an object that does not fit into what is left of its thread's buffer (TLAB).
 * The chance of that grows with its size, so it is a fair sample of the bytes that went in unseen,
 * which the thread's own counter tells. Giving a buffer's size to the object that opens it would
 * not be fair: a large array is put outside instead, and leaves all weight to small objects.
 */
#include "bpf/allocs/alloc_kinds.h"
#include "bpf/lib/class_names.h"

enum {
    BUDGET_SHARES = 2, /* allocations get one of them */
    LEAST_WEIGHT = 1024,
    PAGES_PER_DOUBLING = 64,
    MAX_DOUBLINGS = 26,
    MAX_STRETCHES = 2, /* whose chosen bytes can lie in one weight */
};

/* A stretch of a thread's thinned bytes, for all of which one random byte of it stands. */
struct stretch {
    __u64 size, until_chosen, after_chosen;
};

struct account {
    __u64 vm_thread;
    __u64 settled;                  /* how much of the thread's counter has been given to samples */
    __u64 last_allocated, last_top; /* the counter and the buffer's top, at the last sample */
    struct stretch stretch;
    struct kinds kinds;
};

enum entry {
    AT_NEW_TLAB,
    AT_OUTSIDE_TLAB,
    AT_THREAD_EXIT,
};

struct allocation {
    __u64 vm_thread, klass, object, size;
    __u64 tlab_size; /* of the buffer that it opens, or 0 */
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

/* Settles the bytes since the last sample as alloc_kinds.h tells, and gives what this one collects.
 */
static __always_inline __u64 settle_kinds(struct account *account, const struct jvm_config *jvm,
                                          const struct allocation *new, __u64 allocated)
{
    const struct heap_config *heap = &jvm->heap;
    __u64 tag = read_u64(0, new->object + heap->tag_offset) & heap->tag_mask;
    if (!tag || new->size > MAX_KIND_SIZE)
        return 0;
    struct kind *kind = kinds_place(&account->kinds, tag, new->size);
    __u64 fresh = allocated - new->size - account->last_allocated;
    if (kind->tag == tag && kind->size == new->size && (__s64)fresh > 0 &&
        kinds_owe(&account->kinds, heap, account->last_top + bpf_get_prandom_u32() % fresh, fresh))
        account->settled += fresh;
    __u64 owed = kind->owed;
    bool is_array = (__s32)read_u32(0, new->klass + jvm->class_layout) < 0;
    *kind = (struct kind){.klass = new->klass, .tag = tag, .size = new->size, .seen_at = allocated};
    kind->length = is_array ? length_of(heap, new->object) : 0;
    return owed;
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
 * Gives the size of the stretches whose chosen byte is in `weight`. New ones have `size`, a larger
 * power of two. A throw of dice for each sample would be as fair, but its errors add up.
 */
static __always_inline __u64 pass_stretches(struct stretch *stretch, __u64 weight, __u64 size)
{
    __u64 passed = 0;
    for (int i = 0; i < MAX_STRETCHES && weight > stretch->until_chosen; i++) {
        __u64 chosen = ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) & (size - 1);
        passed += stretch->size;
        *stretch = (struct stretch){size, stretch->until_chosen + stretch->after_chosen + chosen,
                                    size - chosen};
    }
    stretch->until_chosen -= weight;
    return passed;
}

/* A sample's new weight, or 0 to drop it. Fewer stay as the share is overspent. */
static __always_inline __u64 thin(const struct probe *probe, struct stretch *stretch, __u64 weight,
                                  __u64 now)
{
    __u64 *used_until = bpf_map_lookup_elem(&share_used_until, &(__u32){0});
    if (!used_until)
        return weight;
    __u64 until = *used_until, page_cost = probe->settings->page_cost_ns;
    __u64 ahead = until > now ? until - now : 0;
    __u64 doublings = ahead / (PAGES_PER_DOUBLING * page_cost);
    __u64 least = (__u64)LEAST_WEIGHT << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
    if (weight < least && !(weight = pass_stretches(stretch, weight, least)))
        return 0;
    __u64 sp = PT_REGS_SP((const user_registers *)registers_of(probe->task));
    __u64 pages = pages_in_chunk(sp, stack_end(MEMORY_OF(probe->task), sp));
    *used_until = now + ahead + BUDGET_SHARES * pages * page_cost;
    return weight;
}

/* The arguments of the probed function. */
static __always_inline struct allocation allocation_at(user_registers *context, enum entry entry)
{
    __u64 first = PT_REGS_PARM1(context), second = PT_REGS_PARM2(context),
          third = PT_REGS_PARM3(context), fourth = PT_REGS_PARM4(context),
          fifth = PT_REGS_PARM5(context);
    /* Else the compiler computes an address in the context, which the verifier refuses. */
    asm volatile("" : "+r"(first), "+r"(second), "+r"(third), "+r"(fourth), "+r"(fifth));
    if (entry == AT_THREAD_EXIT)
        return (struct allocation){.vm_thread = first};
    return entry == AT_NEW_TLAB ? (struct allocation){fifth, first, second, fourth, third}
                                : (struct allocation){fourth, first, second, third, 0};
}

/* Not inlined, to keep its values out of the frame from which a stack is sent. */
static __noinline __u64 sample_weight(const struct probe *probe, const struct jvm_config *jvm,
                                      void *context, enum entry entry)
{
    const struct allocation allocation = allocation_at(context, entry), *new = &allocation;
    struct account *account =
        bpf_task_storage_get(&accounts, probe->task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!account) {
        probe_count_loss(probe, LOSS_NO_THREAD_STATE);
        return 0;
    }
    __u64 allocated = allocated_by(jvm, new->vm_thread);
    __u64 weight = settle_kinds(account, jvm, new, allocated);
    weight += weigh(account, new->vm_thread, allocated, new->size, new->tlab_size);
    /* A thread that ends leaves nothing owed. */
    for (int k = 0; !new->klass &&k < KIND_COUNT; k++)
        weight += account->kinds.each[k].owed;
    account->last_allocated = allocated;
    account->last_top = read_u64(0, new->vm_thread + jvm->tlab_top);
    return thin(probe, &account->stretch, weight, bpf_ktime_get_ns());
}

/* A kind that the rhythm keeps from being sampled, or NULL. */
static __always_inline struct kind *overdue_kind(const struct probe *probe)
{
    struct account *account = bpf_task_storage_get(&accounts, probe->task, 0, 0);
    for (int k = 0; account && k < KIND_COUNT; k++)
        if (account->kinds.each[k].owed_buffers >= MAX_OWED_BUFFERS)
            return &account->kinds.each[k];
    return NULL;
}

/* Sends what such a kind is owed, with `probe` set to 1, and leaves `text` empty again. */
static __noinline void send_overdue(const struct probe *probe, const struct jvm_config *jvm,
                                    struct ring_text *text)
{
    struct kind *kind = overdue_kind(probe);
    if (!kind)
        return;
    text->event.trace.value = kind->owed;
    text->event.trace.result = kind->size;
    text->event.trace.probe = 1;
    kind->owed = kind->owed_buffers = 0;
    read_class_name(jvm, kind->klass, text);
    probe_send_text(probe, text);
    text->event.trace.probe = text->event.trace.text_size = 0;
}

/* At a thread's exit, it sends what the thread has allocated since its last sample. */
static __always_inline int sample(void *context, enum entry entry)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_ALLOCS))
        return 0;
    const struct jvm_config *jvm = jvm_of(&probe);
    if (!jvm)
        return 0;
    __u64 weight = sample_weight(&probe, jvm, context, entry);
    struct ring_text *text = weight ? probe_text(&probe, bpf_ktime_get_ns()) : NULL;
    if (!text)
        return 0;
    send_overdue(&probe, jvm, text);
    text->event.trace.value = weight;
    if (entry != AT_THREAD_EXIT) {
        text->event.trace.result = allocation_at(context, entry).size;
        read_class_name(jvm, allocation_at(context, entry).klass, text);
        probe_send_text_and_stack(context, &probe, text, STACK_FREQUENT);
    } else {
        probe_send_text(&probe, text);
    }
    return 0;
}

SEC("uprobe")
int on_new_tlab(void *context)
{
    return sample(context, AT_NEW_TLAB);
}

SEC("uprobe")
int on_outside_tlab(void *context)
{
    return sample(context, AT_OUTSIDE_TLAB);
}

SEC("uprobe")
int on_java_thread_exit(void *context)
{
    sample(context, AT_THREAD_EXIT);
    /* A native thread can attach again, with a new counter at the same address. */
    bpf_task_storage_delete(&accounts, bpf_get_current_task_btf());
    return 0;
}
