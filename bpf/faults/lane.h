/*
 * A lane is one CPU's queue of faults without a stack. With a single writer it needs none of a
 * ring's locking, which is a seventh of what recording adds to a fault.
 */
#pragma once

#include "bpf/lib/probe.h"

static __always_inline void store_after_all_before(__u64 *to, __u64 value)
{
    barrier();
    if (STORES_KEEP_ORDER)
        *(volatile __u64 *)to = value;
    else
        __sync_lock_test_and_set(to, value);
}

/* Only for programs on perf events, of which a CPU runs one at a time. False if it is full. */
static __noinline bool lane_try_send(const struct probe *probe, struct ring_event *event)
{
    struct lane_ends *ends = &probe->counters->lane;
    __u64 size = probe->settings->lane_size, at = ends->written_to;
    __u64 used = at - *(volatile __u64 *)&ends->read_to;
    __u32 index = probe->cpu * size + (at & (size - 1));
    struct ring_event *slot = bpf_map_lookup_elem(&shared_lanes, &index);
    if (!slot || used >= size)
        return false;
    *slot = *event;
    store_after_all_before(&ends->written_to, at + 1);
    /* Only a ring can wake the recorder, which passes over an empty record. */
    void *ring = used == size / 2 ? probe_ring(probe, false) : NULL;
    if (ring)
        bpf_ringbuf_output(ring, event, 0, BPF_RB_FORCE_WAKEUP);
    return true;
}
