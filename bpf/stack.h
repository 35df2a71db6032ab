/* Sending an event with the current thread's registers and stack memory, for the recorder to
 * unwind. */
#pragma once

#include "bpf/hotspot.h"

enum {
    FOREIGN_STACK_SIZE = 32 * 1024, /* copied from a stack whose end is not known */
    MAX_THREAD_STACK = 1 << 30,
    /* How far ahead of the clock a CPU may spend its budget. */
    NEEDED_BURST_NS = 250 * 1000 * 1000,
    OPTIONAL_BURST_NS = 20 * 1000 * 1000,
};

enum stack_need {
    STACK_OPTIONAL, /* a later one will do; such stacks get half of the budget at most */
    STACK_NEEDED,   /* going without is a loss */
};

/* Where the thread's stack ends, or 0. Thread libraries put the thread-local base right there. */
static __always_inline __u64 stack_end(struct task_struct *task, __u64 sp)
{
    __u64 end = thread_local_base(task);
    if (task->pid == task->tgid && task->mm->start_stack - sp < MAX_THREAD_STACK)
        end = task->mm->start_stack;
    return end - sp < MAX_THREAD_STACK ? end : 0;
}

struct memory_span {
    __u64 from, to;
};

static __always_inline __u64 pages_in(struct memory_span span)
{
    return span.to > span.from ? (span.to - 1) / STACK_PAGE_SIZE - span.from / STACK_PAGE_SIZE + 1
                               : 0;
}

/* Copies the next page of `span`. Global, so that the verifier walks it once. */
__noinline int copy_page(struct ring_page *page, struct memory_span *span)
{
    if (!page || !span)
        return 0;
    __u64 size = STACK_PAGE_SIZE - span->from % STACK_PAGE_SIZE;
    if (size > span->to - span->from)
        size = span->to - span->from;
    barrier_var(size);
    bool copied =
        size <= STACK_PAGE_SIZE && !bpf_probe_read_user(page->bytes, size, (void *)span->from);
    page->address = span->from;
    page->size = copied ? size : 0;
    span->from += size;
    return 0;
}

static __always_inline bool spend_budget(const struct probe *probe, __u64 now, __u64 pages,
                                         enum stack_need need)
{
    __u64 until = probe->counters->budget_used_until;
    if (until < now)
        until = now;
    if (until - now > (need == STACK_NEEDED ? NEEDED_BURST_NS : OPTIONAL_BURST_NS))
        return false;
    __u64 cost = pages * probe->settings->page_cost_ns;
    probe->counters->budget_used_until = until + (need == STACK_NEEDED ? cost : 2 * cost);
    return true;
}

#define STACK_RECORD_SIZE(pages) (sizeof(struct ring_stack) + (pages) * sizeof(struct ring_page))

/* A reservation needs a constant size, so records come in a few. */
static __always_inline struct ring_stack *reserve_stack(void *ring, __u64 pages, __u64 *capacity)
{
#define RESERVE_IF_FITS(limit) \
    if (pages <= (limit)) { \
        *capacity = (limit); \
        return bpf_ringbuf_reserve(ring, STACK_RECORD_SIZE(limit), 0); \
    }
    RESERVE_IF_FITS(2)
    RESERVE_IF_FITS(4)
    RESERVE_IF_FITS(8)
    RESERVE_IF_FITS(24)
    RESERVE_IF_FITS(MAX_STACK_PAGES)
    return NULL;
}

static __always_inline void copy_java_state(const struct probe *probe, const struct jvm_config *jvm,
                                            struct ring_stack *stack)
{
    stack->anchor_sp = 0;
    if (!jvm)
        return;
    stack->epoch = read_user_u32(jvm->epoch_address);
    stack->flags |= STACK_HAS_EPOCH;
    if (probe->thread->is_java_thread)
        bpf_probe_read_user(&stack->anchor_sp, 3 * sizeof(__u64),
                            (void *)(probe->thread->vm_thread + jvm->anchor));
}

/* Sends `event` with a stack, or else nothing. `flags` are those of struct ring_stack. */
static __noinline bool probe_try_send_stack(void *context, const struct probe *probe,
                                            const struct ring_event *event, enum stack_need need,
                                            __u32 flags)
{
    const user_registers *registers = registers_of(probe->task);
    __u64 sp = PT_REGS_SP(registers);
    struct memory_span span = {sp - 2 * sizeof(__u64), stack_end(probe->task, sp)};
    if (pages_in(span) > MAX_STACK_PAGES || !span.to) {
        bool is_java = probe->thread->vm_thread && span.to;
        span.to = sp + (is_java ? (MAX_STACK_PAGES - 2) * STACK_PAGE_SIZE : FOREIGN_STACK_SIZE);
        flags |= STACK_IS_CUT;
    }
    __u64 pages = pages_in(span), capacity = 0, now = bpf_ktime_get_ns();
    void *ring = probe_ring(probe, true);
    bool affordable = spend_budget(probe, now, pages, need);
    struct ring_stack *stack = ring && affordable ? reserve_stack(ring, pages, &capacity) : NULL;
    if (!stack) {
        if (need == STACK_NEEDED)
            probe_count_loss(probe, affordable ? LOSS_STACK_RING_FULL : LOSS_STACK_BUDGET);
        return false;
    }

    __u32 copied = 0;
    for (; copied < capacity && span.from < span.to; copied++)
        copy_page(&stack->pages[copied], &span);
    stack->page_count = copied;
    stack->event = *event;
    stack->ts = now;
    stack->flags = flags;
    copy_registers(stack, registers);
    long kernel_size = bpf_get_stack(context, stack->kernel, sizeof stack->kernel, 0);
    stack->kernel_count = kernel_size > 0 ? (__u64)kernel_size / sizeof(__u64) : 0;
    const struct jvm_config *jvm = jvm_of(probe);
    copy_java_state(probe, jvm, stack);

    __u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
    __u64 wake = wake_flag(used, STACK_RECORD_SIZE(capacity), probe->settings->stack_wake_size);
    bpf_ringbuf_submit(stack, jvm && jvm->unwind_at_once ? BPF_RB_FORCE_WAKEUP : wake);
    return true;
}

/* Sends `event`, with a stack if one can be had. */
static __always_inline void probe_send_stack(void *context, const struct probe *probe,
                                             struct ring_event *event, __u32 flags)
{
    if (!probe_try_send_stack(context, probe, event, STACK_NEEDED, flags))
        probe_send(probe, event);
}
