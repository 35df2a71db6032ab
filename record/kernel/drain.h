/*
 * A thread that only empties the kernel's rings, into batches for the recorder's main thread. It
 * never waits for unwinding, compression or the disk. A batch is bounded: past that the rings
 * fill, and the kernel programs count what they drop, stacks first.
 */
#pragma once

#include "common/buffer.h"
#include "record/kernel/probes.h"

struct batch {
    struct buffer events;  /* struct ring_event, each as long as ring_event_size() */
    struct buffer stacks;  /* struct ring_stack, each as long as stack_record_size() */
    struct buffer notices; /* for sideband_replay(); they cover all the events above */
};

/* In a batch, the text of an event follows the pages that are in use. */
static inline const char *stack_record_text(const struct ring_stack *stack)
{
    return (const char *)&stack->pages[stack->page_count];
}

static inline size_t stack_record_size(const struct ring_stack *stack)
{
    return sizeof *stack + stack->page_count * sizeof *stack->pages + ring_text_room(&stack->event);
}

struct drain;

int drain_start(const struct probes *probes, struct drain **result);
void drain_free(struct drain *drain);

/* Waits for the next batch, for some tens of milliseconds at most. It holds until the next call. */
const struct batch *drain_next(struct drain *drain);

/* Stops the thread. From here on drain_next() reads the rings itself, and does not wait. */
void drain_stop(struct drain *drain);
