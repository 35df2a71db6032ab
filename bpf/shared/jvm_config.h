/* What the recorder tells the kernel programs of a JVM, so that they can read it. */
#pragma once

#include "bpf/shared/rings.h"

/* How to find where ZGC has moved an object. All 0 under other collectors. */
struct forwarding_config {
    __u64 colours;   /* the address of the good colour, or without generations of the stale ones */
    __u64 tables[2]; /* young and old: for each granule of the heap, its forwarding table */
    __u64 offset_mask, moved_base;
    __u32 start_field, shift_field, length_field, entries; /* in a forwarding table */
};

struct heap_config {
    struct forwarding_config forwarding;
    __u64 oop_base;
    __u64 tag_mask; /* the bits of a header that tell the class, in the word at `tag_offset` */
    __u32 tag_offset, oop_shift;
    __u8 narrow_oops, colours_low_bits, has_stale_pointers;
};

/* Offsets in JavaThread and in Java objects. All 0 for a JDK without virtual threads. */
struct vthread_config {
    __u64 vthread_tag, chunk_tag;
    __u32 current_handle, own_handle;
    __u32 owner_id; /* from JDK 24, the id of whichever thread is current */
    __u32 id_field, carrier_field, continuation_field, tail_field;
    __u32 parent_field, size_field, sp_field, bottom_field, bottom_is_argument_size, chunk_words;
};

/* Where the frames of a StackChunk are, from its fields. */
static inline __attribute__((always_inline)) struct frozen_chunk
frozen_chunk_of(const struct vthread_config *at, __u64 chunk, __s64 sp, __s64 bottom, __s64 size)
{
    __s64 words = (at->bottom_is_argument_size ? size - bottom : bottom) - sp;
    words = words > 0 ? words : 0;
    return (struct frozen_chunk){(chunk + at->chunk_words) / sizeof(__u64) + (__u64)sp,
                                 words < MAX_CHUNK_WORDS ? (__u64)words : MAX_CHUNK_WORDS};
}

/* See thread_slot.h. */
struct thread_slot {
    __u32 table; /* where its struct pthread points to a table; 0 if the value is in the struct */
    __u32 at;
    __u32 some_pthread;
    __u32 proven_gap; /* written by the kernel programs */
};

/* Whether a stack wakes the recorder, so that it is unwound before its code changes. */
enum haste {
    HASTE_NONE,
    HASTE_IN_TURNS, /* the JVM is young */
    HASTE_ALWAYS,   /* it frees code */
};

/* How to read one JVM. `pid` is written last. */
struct jvm_config {
    __u32 pid;
    __u32 has_scheduler; /* of virtual threads */
    struct thread_slot thread_slot;
    __u64 thread_vtable; /* of a plain JavaThread */
    __u64 epoch_address; /* of a counter that moves whenever classes may have been unloaded */
    __u32 os_thread;     /* Thread::_osthread */
    __u32 os_thread_id;  /* OSThread::_thread_id */
    __u32 anchor;        /* JavaThread::_anchor */
    __u32 haste;         /* an enum haste */
    __u32 entering_monitor, waiting_monitor, thread_state; /* of JavaThread */
    __u32 state_in_native;
    __u32 thread_object, object_has_handle; /* JavaThread::_threadObj */
    __u32 holder_field, status_field;       /* from there to Thread.threadStatus */
    __u32 has_agent;                        /* which reports every mount */
    __u32 self_field, blocker_field;        /* Thread.eetop and Thread.parkBlocker */
    __u32 lock_owner_field;                 /* AbstractOwnableSynchronizer.exclusiveOwnerThread */
    __u32 monitor_object, monitor_has_handle, monitor_owner;
    __u32 class_name, class_layout, symbol_length, symbol_body;
    __u32 allocated_bytes, tlab_start, tlab_top; /* of Thread; all 0 if one is not known */
    struct heap_config heap;
    struct vthread_config vthreads;
};
