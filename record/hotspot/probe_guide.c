#include "record/hotspot/probe_guide.h"

#include <string.h>

const char without_probes_advice[] =
    "func: and syscall: probes and the sources locks, allocs, classes and jvm work without them";

/* -XX:+ExtendedDTraceProbes, in the JDKs that have it, only turns these three on. */
#define METHODS "DTraceMethodProbes"
#define MONITORS "DTraceMonitorProbes"
#define ALLOCATIONS "DTraceAllocProbes"

/* clang-format off */
#define VALUE(meaning) {meaning, false}
#define TEXT(meaning) {meaning, true}, VALUE("its length")
#define NO_ARGUMENTS {VALUE(NULL)}

#define THREAD_ID VALUE("the Java thread's id")
#define CLASS TEXT("the class, as java/lang/String")
#define METHOD CLASS, TEXT("the method's name"), TEXT("the method's signature")
#define LOADER VALUE("an address that stands for its class loader")
#define LOADING CLASS, LOADER, VALUE("1 if it is from the shared archive")
#define INITIALIZING CLASS, LOADER, VALUE("always -1")
#define INITIALIZED INITIALIZING, VALUE("1 if this thread had to wait for another")
#define MONITOR THREAD_ID, VALUE("the monitor's address"), TEXT("the class of its object")
#define THREAD TEXT("the thread's name"), THREAD_ID, VALUE("its id in the kernel"), \
    VALUE("1 if it is a daemon")
#define POOL TEXT("the collector's name"), TEXT("the pool's name"), VALUE("bytes at the start"), \
    VALUE("bytes used"), VALUE("bytes committed"), VALUE("bytes at most")
#define COMPILATION TEXT("the compiler's name"), METHOD
#define OPERATION TEXT("the operation's name"), VALUE("0 if it runs at a safepoint and is waited for")
#define PARKER VALUE("an address that stands for the parked thread")

static const struct probe_guide guides[] = {
    {"hotspot", "class__initialization__clinit", "a static initializer is about to run", NULL,
     {INITIALIZED}},
    {"hotspot", "class__initialization__concurrent", "another thread has initialized a class", NULL,
     {INITIALIZED}},
    {"hotspot", "class__initialization__end", "a class has been initialized", NULL, {INITIALIZED}},
    {"hotspot", "class__initialization__erroneous", "a class is used whose initializer had failed",
     NULL, {INITIALIZED}},
    {"hotspot", "class__initialization__error", "a static initializer has thrown", NULL,
     {INITIALIZED}},
    {"hotspot", "class__initialization__recursive",
     "a class is used by the thread that is initializing it", NULL, {INITIALIZED}},
    {"hotspot", "class__initialization__required", "a class has to be initialized", NULL,
     {INITIALIZING}},
    {"hotspot", "class__initialization__super__failed", "a superclass's initializer has thrown",
     NULL, {INITIALIZED}},
    {"hotspot", "class__loaded", "a class has been loaded", NULL, {LOADING}},
    {"hotspot", "class__unloaded", "a class is being unloaded", NULL,
     {CLASS, LOADER, VALUE("always 0")}},
    {"hotspot", "compiled__method__load", "compiled code is installed", NULL,
     {METHOD, VALUE("the code's address"), VALUE("its size in bytes")}},
    {"hotspot", "compiled__method__unload", "compiled code is thrown away", NULL, {METHOD}},
    {"hotspot", "gc__begin", "a collection's pause begins", NULL,
     {VALUE("1 for a full collection")}},
    {"hotspot", "gc__end", "a collection's pause ends", NULL, NO_ARGUMENTS},
    {"hotspot", "mem__pool__gc__begin", "a memory pool, before a collection", NULL, {POOL}},
    {"hotspot", "mem__pool__gc__end", "a memory pool, after a collection", NULL, {POOL}},
    {"hotspot", "method__compile__begin", "a compilation begins", NULL, {COMPILATION}},
    {"hotspot", "method__compile__end", "a compilation ends", NULL,
     {COMPILATION, VALUE("1 if it succeeded")}},
    {"hotspot", "method__entry", "a Java method is called", METHODS, {THREAD_ID, METHOD}},
    {"hotspot", "method__return", "a Java method returns", METHODS, {THREAD_ID, METHOD}},
    {"hotspot", "monitor__contended__enter", "a thread finds a monitor taken", MONITORS, {MONITOR}},
    {"hotspot", "monitor__contended__entered", "a thread gets a monitor that it waited for",
     MONITORS, {MONITOR}},
    {"hotspot", "monitor__contended__exit", "a thread leaves a monitor that others wait for",
     MONITORS, {MONITOR}},
    {"hotspot", "monitor__notify", "Object.notify() finds a waiter", MONITORS, {MONITOR}},
    {"hotspot", "monitor__notifyAll", "Object.notifyAll() finds waiters", MONITORS, {MONITOR}},
    {"hotspot", "monitor__wait", "Object.wait() begins", MONITORS,
     {MONITOR, VALUE("the timeout in ms, or 0")}},
    {"hotspot", "monitor__waited", "Object.wait() ends", MONITORS, {MONITOR}},
    {"hotspot", "object__alloc", "an object is allocated", ALLOCATIONS,
     {THREAD_ID, CLASS, VALUE("its size in bytes")}},
    {"hotspot", "thread__park__begin", "a platform thread parks", NULL,
     {PARKER, VALUE("1 if the time is a deadline"),
      VALUE("a deadline in ms since 1970, or a timeout in ns, or 0")}},
    {"hotspot", "thread__park__end", "a platform thread's parking ends", NULL, {PARKER}},
    {"hotspot", "thread__sleep__begin", "a platform thread calls Thread.sleep()", NULL,
     {VALUE("the time in ms")}},
    {"hotspot", "thread__sleep__end", "Thread.sleep() ends", NULL,
     {VALUE("1 if it was interrupted")}},
    {"hotspot", "thread__start", "a platform thread starts; fires in the new thread", NULL,
     {THREAD}},
    {"hotspot", "thread__stop", "a platform thread ends", NULL, {THREAD}},
    {"hotspot", "thread__unpark", "a thread unparks a platform thread", NULL, {PARKER}},
    {"hotspot", "thread__yield", "a platform thread calls Thread.yield()", NULL, NO_ARGUMENTS},
    {"hotspot", "vm__init__begin", "the JVM begins to start", NULL, NO_ARGUMENTS},
    {"hotspot", "vm__init__end", "the JVM has started", NULL, NO_ARGUMENTS},
    {"hotspot", "vm__shutdown", "the JVM shuts down", NULL, NO_ARGUMENTS},
    {"hotspot", "vmops__begin", "the VM thread begins an operation", NULL, {OPERATION}},
    {"hotspot", "vmops__end", "the VM thread has done an operation", NULL, {OPERATION}},
    {"hotspot", "vmops__request", "a thread asks for a VM operation", NULL, {OPERATION}},
    {"hs_private", "cms__initmark__begin", "CMS's initial mark begins", NULL, NO_ARGUMENTS},
    {"hs_private", "cms__initmark__end", "CMS's initial mark ends", NULL, NO_ARGUMENTS},
    {"hs_private", "cms__remark__begin", "CMS's remark begins", NULL, NO_ARGUMENTS},
    {"hs_private", "cms__remark__end", "CMS's remark ends", NULL, NO_ARGUMENTS},
    {"hs_private", "safepoint__begin", "the JVM begins to stop its threads", NULL, NO_ARGUMENTS},
    {"hs_private", "safepoint__end", "a safepoint ends", NULL, NO_ARGUMENTS},
};
/* clang-format on */

const struct probe_guide *probe_guide_find(const char *provider, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(guides); i++)
        if (strcmp(guides[i].provider, provider) == 0 && strcmp(guides[i].name, name) == 0)
            return &guides[i];
    return NULL;
}

bool probe_guide_is_enabled(const struct probe_guide *guide, const struct jvm_flags *flags)
{
    return !guide->flag || jvm_flag_is_on(flags, guide->flag);
}
