/*
 * Empties the kernel's rings into batches. The recorder's main thread does so when a batch is due.
 * In between, a thread does as soon as a ring asks for it, and never waits for unwinding,
 * compression or the disk. A batch is bounded: past that the rings fill, and the kernel programs
 * count what they drop, stacks first.
 */
#pragma once

#include "common/buffer.h"
#include "record/kernel/probes.h"

struct batch {
    struct buffer events;  /* struct ring_event, each as long as ring_event_size() */
    struct buffer stacks;  /* for drain_next_stack() */
    struct buffer notices; /* for sideband_replay(); they cover all the events above */
};

/* Out of a batch, the text of an event follows the pages that are in use. */
static inline const char *stack_record_text(const struct ring_stack *stack)
{
    return (const char *)&stack->pages[stack->page_count];
}

struct drain;

int drain_start(const struct probes *probes, struct drain **result);
void drain_free(struct drain *drain);

/* Waits until `due_ts`, or until a ring asks to be read. The batch holds until the next call. */
const struct batch *drain_next(struct drain *drain, int64_t due_ts);

/* The next record with a stack in that batch, or NULL. It holds until the next call. */
const struct ring_stack *drain_next_stack(struct drain *drain);

/* Stops the thread. From here on drain_next() does not wait. */
void drain_stop(struct drain *drain);
