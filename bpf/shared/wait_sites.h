/*
 * A wait's stack that has been seen before is not copied again. The recorder notes where each frame
 * keeps its return address, and the kernel program hashes the words at those places. Threads that
 * run the same code share a site.
 */
#pragma once

#include <linux/types.h>

enum {
    MAX_WAIT_SITES = 1024,
    SITES_PER_KEY = 4,
    MAX_SITE_MARKS = 240,
    IDLE_PLACE_PAIRS = 8192,
};

/* An event has the key of its site, or if that is known its id with the first of these. */
#define SITE_IS_KNOWN (1U << 31)
#define SITE_IS_IDLE (1U << 30)

/* `id` is written last. */
struct wait_site {
    __u32 id, key;
    __u64 hash;
    __u64 check_ts, end_ts; /* code gets replaced: when to send a stack again, and when to stop */
    __u16 mark_count;
    __u16 size;                  /* of the stack up to its last mark */
    __u16 peer;                  /* an enum peer_kind, on which the kernel's frames depend */
    __u16 marks[MAX_SITE_MARKS]; /* all in steps of four bytes from sp */
};

/* The first of the slots in which a site can be. */
static inline __u32 first_slot_of_site(__u32 key)
{
    return key % (MAX_WAIT_SITES / SITES_PER_KEY) * SITES_PER_KEY;
}

static inline __u64 site_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* Where each thread has been seen to wait for work, by its stack pointer alone. */
struct idle_places {
    __u64 pairs[IDLE_PLACE_PAIRS];
};

static inline int is_idle_place(const struct idle_places *places, __u32 serial, __u64 sp)
{
    __u64 hash = site_mix(site_mix(0, serial), sp), pair = places->pairs[hash % IDLE_PLACE_PAIRS];
    return pair >> 32 == hash >> 32 || (__u32)pair == hash >> 32;
}

static inline void add_idle_place(struct idle_places *places, __u32 serial, __u64 sp)
{
    __u64 hash = site_mix(site_mix(0, serial), sp), *pair = &places->pairs[hash % IDLE_PLACE_PAIRS];
    if (!is_idle_place(places, serial, sp))
        *pair = *pair << 32 | hash >> 32;
}
