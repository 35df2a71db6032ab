/*
 * A lane is one CPU's queue of the most frequent records: faults without a stack, waits, wake-ups,
 * requests and calls. A ring's locking waits for each record to reach the cache, which took a
 * seventh of what recording adds to a fault, and a fifth of what it adds to a reply. What does not
 * fit goes to the ring.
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

/* False if it is full, or if this program has interrupted another in its writing. */
static __always_inline bool lane_try_send(const struct probe *probe, struct ring_event *record,
                                          const __u32 slots)
{
    struct lane_ends *ends = &probe->counters->lane;
    if (__sync_lock_test_and_set(&ends->is_being_written, true))
        return false;
    __u64 size = probe->settings->lane_size, at = ends->written_to;
    __u64 used = at - *(volatile __u64 *)&ends->read_to;
    bool fits = used + slots <= size;
    for (__u32 i = 0; fits && i < slots; i++) {
        __u32 index = probe->cpu * size + ((at + i) & (size - 1));
        struct ring_event *slot = bpf_map_lookup_elem(&shared_lanes, &index);
        if (slot)
            *slot = record[i];
    }
    if (fits)
        store_after_all_before(&ends->written_to, at + slots);
    barrier();
    ends->is_being_written = false;
    /* Only a ring can wake the recorder, which passes over an empty record. */
    __u64 mark = size - size / 4;
    void *ring = used < mark && used + slots >= mark ? probe_ring(probe, false) : NULL;
    if (ring)
        bpf_ringbuf_output(ring, record, 0, BPF_RB_FORCE_WAKEUP);
    return fits;
}

/* `size` is what ring_event_size() gives, and a constant. False if the record was lost. */
static __always_inline bool lane_send(const struct probe *probe, void *record, const __u64 size)
{
    if (lane_try_send(probe, record, size / sizeof(struct ring_event)) ||
        probe_try_send_record(probe, record, size, false))
        return true;
    probe_count_loss(probe, LOSS_RING_FULL);
    return false;
}
