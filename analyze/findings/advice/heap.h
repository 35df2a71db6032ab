/*
 * The one plan for a process's heap, which every rule quotes.
 *
 * A heap that is touched at startup is resident for good, and one that does not fit gets the JVM
 * killed. So the plan starts from the room: the memory limit or the host's memory, less what was in
 * use beside the heap. In a cgroup of 512 MB with 160 MB beside the heap, that is 288 MB. A heap of
 * 384 MB is then touched up to -Xms288m, and its -Xmx stays.
 *
 * Sets these values, where the facts tell:
 *     heap           the -Xmx to have; heap_plan is keep, grow or shrink
 *     memory         what bounds the room; beside_heap, the use in it; heap_live
 *     heap_fits      all of `heap` fits in the room
 *     heap_flags     the flags that touch as much as fits; heap_state says what is missing, and
 *                    heap_touched is the size
 *     heap_needs     the memory that it takes to touch it all, if no flags would fit
 *     heap_prepared  it is touched at startup, and never shrinks or grows
 *     heap_has_slack its live data leave room for a concurrent collector
 *     resize_flags   -Xmx, and the flags that must not exceed it; max_flags leaves out -Xms
 *     larger_young, larger_metaspace, higher_high   sizes that fit beside it
 *
 * A heap that was short, so that there is a `kept_in_short_heap`, grows to twice its size and three
 * times that, within the room and three quarters of the memory.
 */
#pragma once

#include "analyze/findings/common/values.h"

/* Sizes in advice are multiples of this. */
#define SIZE_STEP (16 * MIB)

void heap_plan(struct values *values);
