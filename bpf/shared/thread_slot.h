/*
 * Where a thread keeps a value of pthread_setspecific(), as HotSpot does its current Thread. The
 * place is found by looking, so any C library will do. Whoever includes this supplies `memory_of`,
 * and read_u64(), which gives 0 for memory that cannot be read.
 */
#pragma once

#include "bpf/shared/jvm_config.h"

enum {
    PTHREAD_REACH = 4096 /* no struct pthread is larger, and no page smaller */
};

/*
 * How far the thread-local base lies past the pthread_t. Until a thread has proven that, it is
 * taken from the place that another's pthread_t has in its page, which most threads share.
 */
static inline __attribute__((always_inline)) __u32 thread_slot_gap(const struct thread_slot *slot,
                                                                   __u64 base)
{
    return BASE_IS_PTHREAD ? 0 : slot->proven_gap ?: (base - slot->some_pthread) % PTHREAD_REACH;
}

static inline __attribute__((always_inline)) __u64
thread_slot_read(memory_of from, const struct thread_slot *slot, __u64 pthread)
{
    return read_u64(from,
                    (slot->table ? read_u64(from, pthread + slot->table) : pthread) + slot->at);
}

struct known_thread {
    __u64 pthread, value;
};

/* Below a pthread_t lies the stack, with stray copies, so this looks only above. */
static inline bool thread_slot_search(memory_of from, const struct known_thread known[2],
                                      struct thread_slot *slot, __u32 reach)
{
    for (slot->at = 0; slot->at < reach; slot->at += sizeof(__u64))
        if (thread_slot_read(from, slot, known[0].pthread) == known[0].value &&
            thread_slot_read(from, slot, known[1].pthread) == known[1].value)
            return true;
    return false;
}

/*
 * The value is in a table to which the struct points. Only a table that lies before its pointer, as
 * glibc's first does, is surely part of the struct. musl's moves when a library is loaded.
 */
static inline bool thread_slot_find(memory_of from, const struct known_thread known[2],
                                    struct thread_slot *slot)
{
    struct thread_slot best = {.at = PTHREAD_REACH};
    *slot = (struct thread_slot){.some_pthread = (__u32)known[0].pthread};
    /* Other pointers may lead to just before the table, so the nearest one counts. */
    for (slot->table = sizeof(__u64); slot->table < PTHREAD_REACH; slot->table += sizeof(__u64)) {
        __u64 table = read_u64(from, known[0].pthread + slot->table);
        if (table && table != known[0].pthread && thread_slot_search(from, known, slot, best.at))
            best = *slot;
    }
    __u64 inside = read_u64(from, known[0].pthread + best.table) - known[0].pthread;
    *slot = best;
    if (inside < best.table) {
        slot->table = 0;
        slot->at += (__u32)inside;
    }
    return best.table;
}
