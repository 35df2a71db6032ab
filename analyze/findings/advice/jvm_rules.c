/* Advice on virtual threads, classes, the compiler and the JVM's own locks. */
#include "analyze/findings/advice/rules.h"

#define INTERPRETING "For about {total}, code ran interpreted[, in or below {place}]"
#define PINNING "{total} pinned[ in {place}][ ({times})]: {detail}[, on JDK {jdk}]."

const struct rule jvm_rules[] = {
    {"pin_monitor", "cause=pinned, on_monitor, jdk>23, LockingMode=1",
     "Remove -XX:LockingMode=1, under which monitors still pin.", PINNING,
     "None: the default mode replaces it."},
    {"pin_monitor", "cause=pinned, on_monitor, jdk>23",
     "On this JDK a monitor pins only under a native frame or a class initializer. Move the "
     "blocking call out from under those.",
     PINNING, "A code change."},
    {"pin_monitor", "cause=pinned, pinned_by=Object.wait",
     "Use a ReentrantLock and its Condition in place of Object.wait[{?jdk<24}, or move to JDK 24 "
     "or later, where it no longer pins].",
     PINNING, "Every use of that monitor must change with it."},
    {"pin_monitor", "cause=pinned, on_monitor",
     "Use a ReentrantLock in place of synchronized[ in {monitor}][{?!monitor} in or above "
     "{place}][{?jdk<24}, or move to JDK "
     "24 or later, where synchronized no longer pins].",
     PINNING,
     "Every use of that monitor must change with it, and unlock in a finally block. Threads that "
     "want the lock still wait."},
    {"pin_initializer", "cause=pinned, pinned_by=class initializer",
     "Move the blocking work out of the static initializer, or initialize the class at startup "
     "with Class.forName.",
     PINNING, "A slower startup."},
    {"pin_native", "cause=pinned, pinned_by=native frame",
     "A virtual thread cannot unmount while native code is on its stack. Run this call on a pool "
     "of platform threads, and let the virtual thread wait for its result.",
     PINNING, "A hand-off for each call, and a pool to size."},
    {"unpin_carriers", "cause=starved, carriers_pinned",
     "Remove the pinning in the methods that held the carriers.[ Until then, "
     "-Djdk.virtualThreadScheduler.parallelism={more_carriers} makes it rarer that all are taken.]",
     "For {total}[ ({times})], no virtual thread could start: {detail}.",
     "More carriers compete for the same CPUs, and only put the limit off."},
    {"unhog_carriers", "cause=starved, carriers_hogged",
     "Virtual threads are not preempted. Run long computations on a pool of platform threads, or "
     "call Thread.yield() in them every millisecond or so.",
     "For {total}[ ({times})], no virtual thread could start: {detail}.",
     "The computations themselves end later."},
    {"unhog_carriers", "cause=run_queue, unmounted, !rival",
     "Run long computations on a pool of platform threads.",
     "Virtual threads that were ready waited {total} for a carrier[ ({times})].",
     "A hand-off for each, and a pool to size."},
    {"preload", "cause=class_load",
     "Run this code[ ({place})] once at startup, before the service takes traffic. If it loads "
     "classes on "
     "every call, keep the factory, parser or class that it looks up.",
     "Threads spent about {total} loading, linking and initialising classes[ below {place}].",
     "Each instance is ready later."},
    {"huge_methods", "too_large",
     "Start the JVM with -XX:-DontCompileHugeMethods, or split the method into ones of under 8,000 "
     "bytes of bytecode.",
     INTERPRETING ": HotSpot compiles no method that large.",
     "Compiling it takes time and memory."},
    {"code_cache", "code_cache_full",
     "Start the JVM with "
     "-XX:ReservedCodeCacheSize={larger_code_cache:size}[{?UseCodeCacheFlushing=false} "
     "-XX:+UseCodeCacheFlushing].",
     INTERPRETING
     ": the code cache of {ReservedCodeCacheSize:size} was full, so the compiler had stopped.",
     "Up to that much memory outside the heap."},
    {"compiler_on", "compiler_off",
     "Turn the compiler on: remove -Xint, -XX:-UseCompiler or -XX:TieredStopAtLevel=0.",
     INTERPRETING ": a flag has turned the compiler off.",
     "Compiling takes CPU time after a start."},
    {"warm_code", "cause=interpreted, !too_large, !code_cache_full, !compiler_off",
     "Before the service takes traffic, send it some thousands of requests that run this code[ "
     "({place})][{?deoptimised}, with rare inputs among "
     "them: compiled code is thrown away when it meets a branch or a class that it has not seen].",
     INTERPRETING "[{?deoptimised}, though it had been compiled before].",
     "Each instance is ready later."},
    {"jvm_lock", "cause=native_lock, jvm, detail",
     "Make fewer of the calls that take this lock. stallview flame --kind wait shows them.",
     "{total} waiting for {detail}[ ({times})].", "A code change."},
    {0},
};
