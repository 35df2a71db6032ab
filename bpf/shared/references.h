/*
 * From a full-width reference to its object, for the kernel programs and the recorder alike.
 * Whoever includes this supplies `memory_of`, and read_memory(), which gives 0 on success.
 */
#pragma once

#include "bpf/shared/jvm_config.h"

#define REFERENCE_INLINE static inline __attribute__((always_inline))

#define UNREADABLE (~0ULL)

enum {
    Z_REMAP_BITS_AT = 12,
    Z_OLD_TO_OLD = 0x30,
    Z_GRANULE_SHIFT = 21,
    Z_FROM_INDEX_AT = 46, /* an entry of a forwarding table: from-index, to-offset, is-used */
    Z_MAX_PROBES = 16,    /* such a table is at most half full */
};

/* A page that is swapped out, or that NUMA balancing is watching, must not pass for zeroes. */
REFERENCE_INLINE __u64 read_word(memory_of from, __u64 address)
{
    __u64 word;
    return read_memory(from, &word, sizeof word, address) ? UNREADABLE : word;
}

/* Which of generational ZGC's four remap bits is set. Bit 0 flips for young, and bit 1 for old. */
REFERENCE_INLINE __u64 remap_colour(__u64 reference)
{
    __u64 bit = reference >> Z_REMAP_BITS_AT & 15;
    return (bit >> 1) - (bit >> 3);
}

/* Where the reference says that its object is. Generational ZGC has that above the remap bit. */
REFERENCE_INLINE __u64 object_of(const struct heap_config *heap, __u64 reference)
{
    return heap->colours_low_bits
               ? reference >> Z_ADDRESS_SHIFT(Z_REMAP_BITS_AT + remap_colour(reference))
               : reference;
}

/* The forwarding table of the object's page, if that has been emptied since the reference was set.
 */
REFERENCE_INLINE __u64 forwarding_of(memory_of from, const struct heap_config *heap,
                                     __u64 reference, __u64 offset)
{
    const struct forwarding_config *at = &heap->forwarding;
    __u64 colours = read_word(from, at->colours),
          slot = (offset >> Z_GRANULE_SHIFT) * sizeof(__u64);
    if (colours == UNREADABLE)
        return UNREADABLE;
    __u64 missed = heap->colours_low_bits ? remap_colour(reference) ^ remap_colour(colours)
                                          : (reference & colours) != 0;
    __u64 young = missed == 1 || (missed == 3 && (reference & Z_OLD_TO_OLD) != Z_OLD_TO_OLD)
                      ? read_word(from, at->tables[0] + slot)
                      : 0;
    return young || missed < 2 ? young : read_word(from, at->tables[1] + slot);
}

/* Thomas Wang's integer hash, by which ZGC places an entry. */
REFERENCE_INLINE __u32 forwarding_hash(__u32 index)
{
    __u32 hash = index * 32767 - 1;
    hash = (hash ^ hash >> 12) * 5;
    hash = (hash ^ hash >> 4) * 2057;
    return hash ^ hash >> 16;
}

/*
 * Where the object is now, or 0. ZGC mends a reference only when it is next used, and by then the
 * old place may hold another object of the same class.
 */
REFERENCE_INLINE __u64 follow_reference(memory_of from, const struct heap_config *heap,
                                        __u64 reference)
{
    const struct forwarding_config *at = &heap->forwarding;
    __u64 object = object_of(heap, reference), offset = object & at->offset_mask;
    __u64 table = at->colours && object ? forwarding_of(from, heap, reference, offset) : 0;
    if (!table)
        return object;
    __u64 start = table == UNREADABLE ? table : read_word(from, table + at->start_field);
    if (start > offset)
        return 0;
    __u64 index = (offset - start) >> (read_word(from, table + at->shift_field) & 63);
    __u64 mask = read_word(from, table + at->length_field) - 1;
    if (mask == UNREADABLE - 1)
        return 0;
    for (int i = 0; i < Z_MAX_PROBES; i++) {
        __u64 place = (forwarding_hash((__u32)index) + (__u64)i) & mask;
        __u64 entry = read_word(from, table + at->entries + place * sizeof entry);
        if (entry == UNREADABLE)
            return 0;
        if (!entry)
            return object; /* its turn is yet to come */
        if (entry >> Z_FROM_INDEX_AT == index)
            return (at->moved_base ? at->moved_base : object & ~at->offset_mask) +
                   (entry >> 1 & at->offset_mask);
    }
    return 0;
}
