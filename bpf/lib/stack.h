/* Sending an event with its thread's registers and stack memory, for the recorder to unwind. */
#pragma once

#include "bpf/lib/vthreads.h"

enum {
    FOREIGN_STACK_SIZE = 32 * 1024, /* copied from a stack whose end is not known */
    MAX_THREAD_STACK = 1 << 30,
    MAX_SKID = 128,
    /* How far ahead of the clock a CPU may spend its budget. */
    NEEDED_BURST_NS = 250 * 1000 * 1000,
    FREQUENT_BURST_NS = 200 * 1000 * 1000,
    OPTIONAL_BURST_NS = 20 * 1000 * 1000,
};

enum stack_need {
    STACK_OPTIONAL, /* a later one will do; such stacks get half of the budget at most */
    STACK_FREQUENT, /* needed, but a flood of these must leave some budget for the rest */
    STACK_NEEDED,   /* going without is a loss */
};

/* Where the thread's stack ends, or 0. Thread libraries put the thread-local base right there. */
ONCE __u64 stack_end(memory_of from, __u64 sp)
{
    struct task_struct *task = TASK_OF(from);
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

/* What is left to copy: the rest of a span, and then the chunks. */
struct copy_plan {
    struct memory_span span;
    struct frozen_chunks chunks;
};

/* With the return address and frame pointer that lie just outside its frames. */
static __always_inline struct memory_span span_of_chunk(__u64 sp, __u64 bottom)
{
    return (struct memory_span){sp - 2 * sizeof(__u64), sp < bottom ? bottom : 0};
}

/* Fills `page` with the next page of the plan, or leaves it empty at an empty chunk. */
ONCE int copy_page(memory_of from, struct ring_page *page, struct copy_plan *plan)
{
    if (!page || !plan)
        return 0;
    struct memory_span *span = &plan->span;
    __u64 index = plan->chunks.copied;
    barrier_var(index);
    if (span->from >= span->to && index < MAX_CHUNKS) {
        struct frozen_chunk chunk = plan->chunks.each[index];
        *span = span_of_chunk(chunk_sp(chunk), chunk_bottom(chunk));
        plan->chunks.copied++;
    }
    __u64 size = STACK_PAGE_SIZE - span->from % STACK_PAGE_SIZE;
    __u64 left = span->to > span->from ? span->to - span->from : 0;
    if (!left) {
        page->size = 0;
        return 0;
    }
    size = size < left ? size : left;
    barrier_var(size);
    bool copied = size <= STACK_PAGE_SIZE && !read_memory(from, page->bytes, size, span->from);
    page->address = span->from;
    page->size = copied ? size : 0;
    span->from += size;
    return 0;
}

/* Global, so that the verifier does not walk the rest of the program for each case. */
__noinline int pages_in_chunk(__u64 sp, __u64 bottom)
{
    __u64 pages = pages_in(span_of_chunk(sp, bottom));
    return !sp ? 0 : pages > MAX_STACK_PAGES ? MAX_STACK_PAGES : pages ?: 1;
}

static __always_inline bool has_budget(const struct probe *probe, __u64 now, enum stack_need need)
{
    __u64 burst = need == STACK_NEEDED     ? NEEDED_BURST_NS
                  : need == STACK_FREQUENT ? FREQUENT_BURST_NS
                                           : OPTIONAL_BURST_NS;
    return probe->counters->budget_used_until <= now + burst;
}

static __always_inline bool spend_budget(const struct probe *probe, __u64 now, __u64 pages,
                                         enum stack_need need)
{
    if (!has_budget(probe, now, need))
        return false;
    __u64 until = probe->counters->budget_used_until;
    if (until < now)
        until = now;
    __u64 cost = pages * probe->settings->page_cost_ns;
    probe->counters->budget_used_until = until + (need == STACK_OPTIONAL ? 2 * cost : cost);
    return true;
}

#ifndef TEXT_ROOM /* see text.h */
#define TEXT_ROOM 0
#endif
#define STACK_RECORD_SIZE(pages) \
    (sizeof(struct ring_stack) + (pages) * sizeof(struct ring_page) + TEXT_ROOM)

#ifdef READS_OTHER_TASKS
/* Here copy_page() cannot be global. A callback also spares the verifier a walk for each page. */
struct page_loop {
    memory_of from;
    struct ring_stack *stack;
    struct copy_plan *plan;
    __u64 capacity;
};

static long copy_page_at(__u64 index, struct page_loop *loop)
{
    barrier_var(index);
    if (index >= loop->capacity)
        return 1;
    copy_page(loop->from, &loop->stack->pages[index], loop->plan);
    return 0;
}

static __always_inline void copy_pages(memory_of from, struct ring_stack *stack,
                                       struct copy_plan *plan, const int capacity)
{
    bpf_loop(capacity, copy_page_at, &(struct page_loop){from, stack, plan, capacity}, 0);
}
#else
struct eight_pages {
    struct ring_page each[8];
};

ONCE int copy_eight_pages(memory_of from, struct eight_pages *pages, struct copy_plan *plan)
{
    for (int i = 0; pages && i < 8; i++)
        copy_page(from, &pages->each[i], plan);
    return 0;
}

static __always_inline void copy_pages(memory_of from, struct ring_stack *stack,
                                       struct copy_plan *plan, const int capacity)
{
    for (int i = 0; i < capacity % 8; i++)
        copy_page(from, &stack->pages[i], plan);
    for (int i = capacity % 8; i < capacity; i += 8)
        copy_eight_pages(from, (struct eight_pages *)&stack->pages[i], plan);
}
#endif

struct ring_text_bytes {
    char bytes[MAX_RING_TEXT];
};

/* Global, so that the verifier walks its cases once and not for each size of record. */
__noinline int copy_text(struct ring_text_bytes *to, const struct ring_event *event)
{
    __u64 room = event ? ring_text_room(event) : 0;
    barrier_var(room);
    if (to && event && room <= MAX_RING_TEXT)
        bpf_probe_read_kernel(to, room, event + 1);
    return 0;
}

static __always_inline struct ring_stack *copy_into_record(void *ring, memory_of from,
                                                           struct copy_plan *plan,
                                                           const struct ring_event *event,
                                                           const int capacity)
{
    struct ring_stack *stack = bpf_ringbuf_reserve(ring, STACK_RECORD_SIZE(capacity), 0);
    if (!stack)
        return NULL;
    copy_pages(from, stack, plan, capacity);
    if (TEXT_ROOM) {
        copy_text((struct ring_text_bytes *)stack->pages[capacity].bytes, event);
        stack->text_page = capacity;
    }
    return stack;
}

/* A reservation needs a constant size, so records come in a few. */
static __always_inline struct ring_stack *copy_stack(void *ring, memory_of from,
                                                     struct copy_plan *plan,
                                                     const struct ring_event *event, __u64 pages,
                                                     __u64 *capacity)
{
#define COPY_IF_FITS(limit) \
    if (pages <= (limit)) { \
        *capacity = (limit); \
        return copy_into_record(ring, from, plan, event, limit); \
    }
    COPY_IF_FITS(2)
    COPY_IF_FITS(4)
    COPY_IF_FITS(8)
    COPY_IF_FITS(24)
    COPY_IF_FITS(MAX_STACK_PAGES)
    return NULL;
}

static __always_inline void copy_java_state(const struct probe *probe, const struct jvm_config *jvm,
                                            struct ring_stack *stack)
{
    stack->anchor_sp = 0;
    if (!jvm)
        return;
    stack->epoch = read_u32(MEMORY_OF(probe->task), jvm->epoch_address);
    stack->flags |= STACK_HAS_EPOCH;
    if (probe->thread->is_java_thread)
        read_memory(MEMORY_OF(probe->task), &stack->anchor_sp, 3 * sizeof(__u64),
                    probe->thread->vm_thread + jvm->anchor);
}

/*
 * The verifier of Linux 6.1 follows every value on the stack, and without global functions that is
 * too many paths. It follows none in a map, which serves where only one program runs at a time.
 */
#ifdef READS_OTHER_TASKS
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct copy_plan);
} plan_in_a_map SEC(".maps");
#define NEW_PLAN() bpf_map_lookup_elem(&plan_in_a_map, &(__u32){0})
#else
#define NEW_PLAN() (&(struct copy_plan){0})
#endif

/* They cost more than all the rest, and a wait for a CPU is not their doing. */
static __always_inline bool needs_kernel_frames(const struct ring_event *event)
{
    return event->kind != EVENT_WAIT || event->wait.parts[WAIT_BLOCKED];
}

/* Sends `event` with a stack, or else nothing. `flags` are those of struct ring_stack. */
static __noinline bool probe_try_send_stack(void *context, const struct probe *probe,
                                            const struct ring_event *event, enum stack_need need,
                                            __u32 flags)
{
    const user_registers *registers = registers_of(probe->task);
    __u64 sp = PT_REGS_SP(registers);
    const struct jvm_config *jvm = jvm_of(probe);
    struct copy_plan *plan = NEW_PLAN();
    if (!plan)
        return false;
    *plan =
        (struct copy_plan){.span = {sp - 2 * sizeof(__u64), stack_end(MEMORY_OF(probe->task), sp)}};
    if (!plan->span.to || (!probe->thread->vm_thread && pages_in(plan->span) > MAX_STACK_PAGES)) {
        plan->span.to = sp + FOREIGN_STACK_SIZE;
        flags |= STACK_IS_CUT;
    }
    __u64 pages = pages_in(plan->span);
    if (event->vthread && jvm) {
        find_chunks(MEMORY_OF(probe->task), jvm, probe->thread, &plan->chunks);
        for (int i = 0; i < MAX_CHUNKS; i++)
            pages +=
                pages_in_chunk(chunk_sp(plan->chunks.each[i]), chunk_bottom(plan->chunks.each[i]));
    }
    if (pages > MAX_STACK_PAGES) {
        pages = MAX_STACK_PAGES;
        flags |= STACK_IS_CUT;
    }
    __u64 capacity = 0, now = bpf_ktime_get_ns();
    void *ring = probe_ring(probe, true);
#ifdef READS_OTHER_TASKS
    bool affordable = true; /* the recorder pays for these, and paces them */
#else
    bool affordable = spend_budget(probe, now, pages, need);
#endif
    struct ring_stack *stack =
        ring && affordable ? copy_stack(ring, MEMORY_OF(probe->task), plan, event, pages, &capacity)
                           : NULL;
    if (!stack) {
        if (need != STACK_OPTIONAL)
            probe_count_loss(probe, affordable ? LOSS_STACK_RING_FULL : LOSS_STACK_BUDGET);
        return false;
    }

    stack->page_count = pages;
    stack->chunks = plan->chunks;

    stack->event = *event;
    stack->ts = now;
    stack->flags = flags;
    copy_registers(stack, registers);
    /* A precise sample knows the instruction itself. The registers fit it only if it is close by.
     */
    if (event->kind == EVENT_SAMPLE && stack->pc - event->sample.exact_pc < MAX_SKID)
        stack->pc = event->sample.exact_pc;
    long kernel_size = 0;
    if (needs_kernel_frames(event))
        kernel_size = read_kernel_stack(context, stack->kernel, sizeof stack->kernel);
    stack->kernel_count = kernel_size > 0 ? (__u64)kernel_size / sizeof(__u64) : 0;
    copy_java_state(probe, jvm, stack);

    __u64 wake = wake_flag(probe, ring, true, STACK_RECORD_SIZE(capacity));
    /* The collection that a thread asks for may unload classes and free code. */
    bool asks = event->kind == EVENT_OPERATION_ASKED || event->kind == EVENT_GC_ASKED;
    bool hurries =
        asks || (jvm && jvm->haste && (jvm->haste == HASTE_ALWAYS || may_hurry(probe, now)));
    bpf_ringbuf_submit(stack, hurries ? BPF_RB_FORCE_WAKEUP : wake);
    return true;
}

/* Sends `event`, with a stack if one can be had. */
static __always_inline void probe_send_stack(void *context, const struct probe *probe,
                                             struct ring_event *event, __u32 flags)
{
    bool is_frequent =
        event->kind == EVENT_MOUNT || event->kind == EVENT_WAIT || event->kind == EVENT_LOCK;
    if (!probe_try_send_stack(context, probe, event, is_frequent ? STACK_FREQUENT : STACK_NEEDED,
                              flags))
        probe_send(probe, event);
}
