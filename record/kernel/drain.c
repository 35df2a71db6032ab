#include "record/kernel/drain.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/units.h"
#include "record/base/files.h"
#include "record/kernel/ring.h"
#include "record/kernel/sideband.h"

enum {
    MAX_PART_SIZE = 8 << 20,
    /* More CPUs send more stacks while the main thread is held up, as by attaching a probe. */
    LEAST_STACKS_BOUND = 4 << 20,
    STACKS_BOUND_PER_CPU = 256 << 10,
    MOST_STACKS_BOUND = 16 << 20,
    STACK_HEAD = offsetof(struct ring_stack, kernel),
    PAGE_HEAD = offsetof(struct ring_page, bytes),
};

struct drain {
    ARRAY(struct ring) rings;
    ARRAY(struct lane) lanes;
    size_t first_ring; /* rotates, so that a full batch does not starve the same rings */
    struct sideband *sideband;
    int epoll_fd, stop_fd;
    pthread_t thread;
    bool running;
    atomic_bool stopping;

    pthread_mutex_t lock;
    pthread_cond_t filled;
    bool is_filled;
    struct batch filling, taken;
    size_t stacks_bound, next_stack_at;
    struct ring_stack *stack; /* the one that was taken out last */
};

static void keep(struct buffer *part, const struct ring *ring, size_t offset, size_t size)
{
    ring_copy(ring, offset, buffer_extend(part, size), size);
}

/* Of a record, only what is in use: most of its room for kernel frames and pages is not. */
static void keep_stack(struct buffer *stacks, const struct ring *ring)
{
    struct ring_stack stack;
    struct ring_page page;
    ring_copy(ring, 0, &stack, STACK_HEAD);
    buffer_append(stacks, &stack, STACK_HEAD);
    keep(stacks, ring, STACK_HEAD, stack.kernel_count * sizeof *stack.kernel);
    for (size_t i = 0; i < stack.page_count; i++) {
        ring_copy(ring, offsetof(struct ring_stack, pages[i]), &page, PAGE_HEAD);
        keep(stacks, ring, offsetof(struct ring_stack, pages[i]), PAGE_HEAD + page.size);
    }
    if (ring_text_room(&stack.event))
        keep(stacks, ring, offsetof(struct ring_stack, pages[stack.text_page].bytes),
             ring_text_room(&stack.event));
}

static void take(const struct buffer *stacks, size_t *at, void *to, size_t size)
{
    memcpy(to, stacks->bytes + *at, size);
    *at += size;
}

const struct ring_stack *drain_next_stack(struct drain *drain)
{
    const struct buffer *stacks = &drain->taken.stacks;
    struct ring_stack *stack = drain->stack;
    size_t *at = &drain->next_stack_at;
    if (*at == stacks->size)
        return NULL;
    take(stacks, at, stack, STACK_HEAD);
    take(stacks, at, stack->kernel, stack->kernel_count * sizeof *stack->kernel);
    for (size_t i = 0; i < stack->page_count; i++) {
        take(stacks, at, &stack->pages[i], PAGE_HEAD);
        take(stacks, at, stack->pages[i].bytes, stack->pages[i].size);
    }
    take(stacks, at, &stack->pages[stack->page_count], ring_text_room(&stack->event));
    return stack;
}

static void empty_lane(const struct lane *lane, struct buffer *events)
{
    uint64_t from = lane->ends->read_to;
    size_t count = __atomic_load_n(&lane->ends->written_to, __ATOMIC_ACQUIRE) - from;
    if (!count)
        return;
    size_t at = from & (lane->size - 1), before_wrap = MIN_OF(count, lane->size - at);
    buffer_append(events, lane->events + at, before_wrap * sizeof *lane->events);
    buffer_append(events, lane->events, (count - before_wrap) * sizeof *lane->events);
    __atomic_store_n(&lane->ends->read_to, from + count, __ATOMIC_RELEASE);
}

static void empty_rings(struct drain *drain)
{
    struct batch *batch = &drain->filling;
    /* Before the rings, which announce a thread before its events and must get room too. */
    for (size_t i = 0; i < drain->lanes.count && batch->events.size < MAX_PART_SIZE / 2; i++)
        empty_lane(&drain->lanes.items[(drain->first_ring / 2 + i) % drain->lanes.count],
                   &batch->events);
    drain->first_ring += 2;
    for (size_t i = 0; i < drain->rings.count; i++) {
        struct ring *ring = &drain->rings.items[(drain->first_ring + i) % drain->rings.count];
        struct buffer *part = i % 2 ? &batch->stacks : &batch->events;
        for (size_t size; part->size < (i % 2 ? drain->stacks_bound : MAX_PART_SIZE) &&
                          (size = ring_next(ring));) {
            if (i % 2)
                keep_stack(part, ring);
            else
                keep(part, ring, 0, size);
        }
        ring_release(ring);
    }
    /* Last, since a mapping is announced before the events in it. */
    if (batch->notices.size < MAX_PART_SIZE)
        sideband_drain(drain->sideband, &batch->notices);
}

static void *run(void *context)
{
    struct drain *drain = context;
    while (!drain->stopping) {
        struct epoll_event woken[16];
        epoll_wait(drain->epoll_fd, woken, COUNT_OF(woken), -1);
        pthread_mutex_lock(&drain->lock);
        empty_rings(drain);
        drain->is_filled = true;
        pthread_mutex_unlock(&drain->lock);
        pthread_cond_signal(&drain->filled);
    }
    return NULL;
}

/* Edge-triggered: a ring that is never empty must not keep the thread awake. */
static int watch(struct drain *drain, int fd)
{
    return epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET})
               ? fail_errno("cannot watch the kernel's rings")
               : 0;
}

int drain_start(const struct probes *probes, struct drain **result)
{
    struct drain *drain = *result = xcalloc(1, sizeof *drain);
    drain->stack = xcalloc(1, offsetof(struct ring_stack, pages[MAX_STACK_PAGES + 1]));
    drain->stacks_bound =
        (size_t)MIN_OF(MAX_OF(probes_cpu_count(probes) * STACKS_BOUND_PER_CPU, LEAST_STACKS_BOUND),
                       MOST_STACKS_BOUND);
    pthread_mutex_init(&drain->lock, NULL);
    pthread_cond_init(&drain->filled, NULL);
    drain->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (drain->epoll_fd < 0 || drain->stop_fd < 0)
        return fail_errno("cannot watch the kernel's rings");
    for (int cpu = 0; cpu < probes_cpu_count(probes); cpu++)
        *ARRAY_PUSH(drain->lanes) = probes_lane(probes, cpu);
    int err = watch(drain, drain->stop_fd);
    for (int i = 0; i < probes_ring_count(probes) && !err; i++) {
        int fd = probes_ring_fd(probes, i);
        err = ring_open(ARRAY_PUSH(drain->rings), fd, probes_ring_size(probes, i));
        err = err ? err : watch(drain, fd);
    }
    if (err || (err = sideband_open(probes_cpu_count(probes), &drain->sideband)))
        return err;
    sideband_watch(drain->sideband, drain->epoll_fd);
    if ((errno = pthread_create(&drain->thread, NULL, run, drain)))
        return fail_errno("cannot start a thread");
    pthread_setname_np(drain->thread, "stallrec-drain");
    drain->running = true;
    return 0;
}

/* The room that a burst took is given back once it is over. */
static void empty_part(struct buffer *part)
{
    if (part->capacity > 2 * MIB && part->size < part->capacity / 16)
        buffer_free(part);
    part->size = 0;
}

const struct batch *drain_next(struct drain *drain, int64_t due_ts)
{
    struct batch spent = drain->taken;
    bool was_full = spent.events.size >= MAX_PART_SIZE || spent.stacks.size >= drain->stacks_bound;
    empty_part(&spent.events);
    empty_part(&spent.stacks);
    empty_part(&spent.notices);
    struct timespec due = {due_ts / SECOND, due_ts % SECOND};
    pthread_mutex_lock(&drain->lock);
    while (drain->running && !drain->is_filled && !was_full &&
           pthread_cond_clockwait(&drain->filled, &drain->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    empty_rings(drain);
    drain->taken = drain->filling;
    drain->next_stack_at = 0;
    drain->filling = spent;
    drain->is_filled = false;
    pthread_mutex_unlock(&drain->lock);
    return &drain->taken;
}

void drain_stop(struct drain *drain)
{
    drain->stopping = true;
    if (drain->running) {
        eventfd_write(drain->stop_fd, 1);
        pthread_join(drain->thread, NULL);
    }
    drain->running = false;
}

static void batch_free(struct batch *batch)
{
    buffer_free(&batch->events);
    buffer_free(&batch->stacks);
    buffer_free(&batch->notices);
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    for (size_t i = 0; i < drain->rings.count; i++)
        ring_close(&drain->rings.items[i]);
    free(drain->rings.items);
    free(drain->lanes.items);
    sideband_close(drain->sideband);
    close_if_open(drain->epoll_fd);
    close_if_open(drain->stop_fd);
    batch_free(&drain->filling);
    batch_free(&drain->taken);
    free(drain->stack);
    free(drain);
}
