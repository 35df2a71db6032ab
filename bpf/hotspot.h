/* Reading the current thread's HotSpot state. The recorder supplies every offset. */
#pragma once

#include "bpf/probe.h"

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
    __u64 found = read_user_u64(thread_local_base(probe->task) + jvm->thread_slot);
    if (found == thread->vm_thread)
        return false;
    if (read_user_u32(read_user_u64(found + jvm->os_thread) + jvm->os_thread_id) != thread->ns_tid)
        found = 0;
    thread->vm_thread = found;
    thread->is_java_thread = found && read_user_u64(found) == jvm->thread_vtable;
    return found != 0;
}

/* An event of the current thread. */
static __always_inline struct ring_event probe_event(const struct probe *probe,
                                                     enum event_kind kind, __u64 ts)
{
    const struct jvm_config *jvm = jvm_of(probe);
    /* The Java name must be read while the thread lives, which may not be long. */
    bool joined_jvm = jvm && refresh_vm_thread(probe, jvm);
    if (joined_jvm || !probe->thread->announced)
        probe_announce(probe, ts, NULL, joined_jvm);
    return probe_bare_event(probe, kind, ts);
}
