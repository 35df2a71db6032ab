/* Reading a thread's HotSpot state. The recorder supplies every offset. */
#pragma once

#include "bpf/lib/probe.h"
#include "bpf/shared/references.h"
#include "bpf/shared/thread_slot.h"

/* Global, so that the verifier walks the loop once and not at each call. */
__noinline int find_jvm_slot(__u32 pid)
{
    __u32 first = 0;
    const struct settings *settings = bpf_map_lookup_elem(&shared_settings, &first);
    for (int i = 0; settings && i < MAX_JVMS; i++)
        if (settings->jvms[i].pid == pid)
            return i + 1;
    return 0;
}

static __always_inline const struct jvm_config *jvm_of(const struct probe *probe)
{
    struct thread_state *thread = probe->thread;
    __u32 generation = probe->settings->jvm_generation;
    if (thread->jvm_generation != generation) {
        thread->jvm_generation = generation;
        thread->jvm_slot = find_jvm_slot(thread->pid);
    }
    __u32 slot = thread->jvm_slot;
    return slot ? &probe->settings->jvms[(slot - 1) % MAX_JVMS] : NULL;
}

/* Keeps `vm_thread` current. A thread gains one as it starts, and can attach and detach later. */
static __always_inline bool refresh_vm_thread(const struct probe *probe,
                                              const struct jvm_config *jvm)
{
    struct thread_state *thread = probe->thread;
    memory_of from = MEMORY_OF(probe->task);
    struct thread_slot *slot = (struct thread_slot *)&jvm->thread_slot;
    __u64 base = thread_local_base(probe->task);
    __u32 gap = thread_slot_gap(slot, base);
    __u64 found = thread_slot_read(from, slot, base - gap);
    if (found == thread->vm_thread)
        return false;
    if (read_u32(from, read_u64(from, found + jvm->os_thread) + jvm->os_thread_id) !=
        thread->ns_tid)
        found = 0;
    if (!BASE_IS_PTHREAD && found)
        slot->proven_gap = gap;
    thread->vm_thread = found;
    thread->is_java_thread = found && read_u64(from, found) == jvm->thread_vtable;
    thread->carrier = (struct carrier_state){0};
    return found != 0;
}

static __always_inline __u64 field_of(memory_of from, const struct heap_config *heap, __u64 object,
                                      __u32 offset)
{
    __u64 reference = read_u64(from, object + offset);
    if (!heap->narrow_oops)
        return object_of(heap, reference);
    return (__u32)reference ? heap->oop_base + ((__u64)(__u32)reference << (heap->oop_shift & 31))
                            : 0;
}

/* `tag` is a class as an object's header holds it. */
static __always_inline bool is_instance(memory_of from, const struct heap_config *heap,
                                        __u64 object, __u64 tag)
{
    return (read_u64(from, object + heap->tag_offset) & heap->tag_mask) == tag;
}

/*
 * Like field_of(), but surely the object's present place, or else 0. With `offset` 0, `object` is a
 * slot outside the heap. A `tag` other than 0 is the class that the result must have.
 */
ONCE __u64 follow_field(memory_of from, const struct heap_config *heap, __u64 object, __u32 offset,
                        __u64 tag)
{
    if (!heap || !object || (heap->has_stale_pointers && !heap->forwarding.colours))
        return 0;
    __u64 found = heap->narrow_oops && offset
                      ? field_of(from, heap, object, offset)
                      : follow_reference(from, heap, read_u64(from, object + offset));
    return found && (!tag || is_instance(from, heap, found, tag)) ? found : 0;
}
