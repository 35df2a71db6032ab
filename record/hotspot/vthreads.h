/* What the kernel programs need in order to read virtual threads, on JDK 21 and later. */
#pragma once

#include "bpf/shared.h"
#include "record/hotspot/heap.h"

struct vthreads {
    const struct java_heap *heap;
    uint64_t thread_class; /* VirtualThread; 0 in a JDK without it */
    uint32_t scheduler_field;
};

/* Leaves `config` empty for a JDK without virtual threads. Fails if they cannot be read. */
int vthreads_open(struct vthreads *vthreads, const struct java_heap *heap,
                  struct vthread_config *config);

/* How many carriers the scheduler runs at once. 0 until it exists. */
int vthreads_carrier_count(const struct vthreads *vthreads);
