/* What the programs of source `jvm` and the recorder agree on. */
#pragma once

/* The cookies of on_java_thread(). Each program that takes a stack is slow to load, so they share.
 */
enum java_thread_point {
    AT_SYSTEM_GC,
    AT_OPERATION,
    AT_POLL,
    AT_INTERPRETED_POLL,
};
