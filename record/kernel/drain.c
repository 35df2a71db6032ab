#include "record/kernel/drain.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/alloc.h"
#include "record/files.h"
#include "record/kernel/sideband.h"

enum {
    /* Short, because compiled code can be freed before its stack is unwound. */
    PERIOD_MS = 25,
    MAX_PART_SIZE = 12 << 20,
};

struct drain {
    ARRAY(struct ring_buffer *) rings;
    size_t first_ring; /* rotates, so that a full batch does not starve the same rings */
    struct sideband *sideband;
    int epoll_fd;
    pthread_t thread;
    bool running;
    atomic_bool stopping;

    pthread_mutex_t lock;
    pthread_cond_t filled;
    bool is_filled;
    struct batch filling, taken;
};

static int keep(struct buffer *part, const void *record, size_t size)
{
    buffer_append(part, record, size);
    return part->size < MAX_PART_SIZE ? 0 : -ENOSPC;
}

static int keep_event(void *context, void *record, size_t size)
{
    return keep(&((struct drain *)context)->filling.events, record, size);
}

static int keep_stack(void *context, void *record, size_t size)
{
    const struct ring_stack *stack = record;
    struct buffer *stacks = &((struct drain *)context)->filling.stacks;
    size_t text_size = ring_text_room(&stack->event);
    int status = keep(stacks, record, MIN_OF(size, stack_record_size(stack) - text_size));
    return text_size ? keep(stacks, stack->pages[stack->text_page].bytes, text_size) : status;
}

static void empty_rings(struct drain *drain)
{
    struct batch *batch = &drain->filling;
    drain->first_ring += 2;
    for (size_t i = 0; i < drain->rings.count; i++)
        if ((i % 2 ? batch->stacks.size : batch->events.size) < MAX_PART_SIZE)
            ring_buffer__consume(drain->rings.items[(drain->first_ring + i) % drain->rings.count]);
    /* Last, since a mapping is announced before the events in it. */
    if (batch->notices.size < MAX_PART_SIZE)
        sideband_drain(drain->sideband, &batch->notices);
}

static void *run(void *context)
{
    struct drain *drain = context;
    while (!drain->stopping) {
        struct epoll_event woken[16];
        epoll_wait(drain->epoll_fd, woken, COUNT_OF(woken), PERIOD_MS);
        pthread_mutex_lock(&drain->lock);
        empty_rings(drain);
        drain->is_filled = true;
        pthread_mutex_unlock(&drain->lock);
        pthread_cond_signal(&drain->filled);
    }
    return NULL;
}

int drain_start(const struct probes *probes, struct drain **result)
{
    struct drain *drain = *result = xcalloc(1, sizeof *drain);
    pthread_mutex_init(&drain->lock, NULL);
    pthread_cond_init(&drain->filled, NULL);
    drain->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (drain->epoll_fd < 0)
        return fail_errno("cannot watch the kernel's rings");
    for (int i = 0; i < probes_ring_count(probes); i++) {
        int fd = probes_ring_fd(probes, i);
        struct ring_buffer *ring =
            ring_buffer__new(fd, i % 2 ? keep_stack : keep_event, drain, NULL);
        *ARRAY_PUSH(drain->rings) = ring;
        /* Edge-triggered: a ring that is never empty must not keep this thread awake. */
        if (!ring || epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd,
                               &(struct epoll_event){.events = EPOLLIN | EPOLLET}))
            return fail_errno("cannot map a kernel ring");
    }
    int err = sideband_open(probes_cpu_count(probes), &drain->sideband);
    if (err)
        return err;
    sideband_watch(drain->sideband, drain->epoll_fd);
    if ((errno = pthread_create(&drain->thread, NULL, run, drain)))
        return fail_errno("cannot start a thread");
    pthread_setname_np(drain->thread, "stallrec-drain");
    drain->running = true;
    return 0;
}

const struct batch *drain_next(struct drain *drain)
{
    struct batch spent = drain->taken;
    spent.events.size = spent.stacks.size = spent.notices.size = 0;
    pthread_mutex_lock(&drain->lock);
    while (drain->running && !drain->is_filled)
        pthread_cond_wait(&drain->filled, &drain->lock);
    if (!drain->running)
        empty_rings(drain);
    drain->taken = drain->filling;
    drain->filling = spent;
    drain->is_filled = false;
    pthread_mutex_unlock(&drain->lock);
    return &drain->taken;
}

void drain_stop(struct drain *drain)
{
    drain->stopping = true;
    if (drain->running)
        pthread_join(drain->thread, NULL);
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
        ring_buffer__free(drain->rings.items[i]);
    free(drain->rings.items);
    sideband_close(drain->sideband);
    close_if_open(drain->epoll_fd);
    batch_free(&drain->filling);
    batch_free(&drain->taken);
    free(drain);
}
