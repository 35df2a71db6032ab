/* Advice on safepoints and the heap: first on what a pause waited for, and then on its reason. */
#include "analyze/findings/advice/rules.h"

#define EXPLICIT_PAUSES "{total} of pauses for System.gc()[ in {place}][ ({times})]"
#define COLLECTING \
    "[{?cause=safepoint}{total} of pauses for collections][{?!cause=safepoint}Threads waited " \
    "{total} for the collector][ ({times})]"
#define REUSE_PRICE "Code changes; buffers that are reused need an owner."

const struct rule pause_rules[] = {
    {"async_log", "cause=safepoint, delays~file_io, !operation~HeapDump",
     "If the file is the JVM's log, [{?jdk>16, !process.command~-Xlog:async}start the JVM with "
     "-Xlog:async, or ]keep it on a tmpfs.",
     "In pauses of {total}, the JVM waited for a file.", "The last lines can be lost in a crash."},
    {"late_call", "cause=safepoint, reach~_fault|jvm, via=new direct buffer",
     "Allocate this buffer[ in {place}] once and reuse it, or in pieces of a few megabytes: the "
     "JDK zeroes all of it in one call, which a safepoint must wait for.",
     "In pauses of {total}, every thread waited for one that was in ByteBuffer.allocateDirect.",
     "The memory stays resident while it is unused."},
    {"late_call", "cause=safepoint, reach~jvm",
     "Give this call[ in {place}] less to do at once, as with smaller arrays: a safepoint must "
     "wait for it to end.",
     "In pauses of {total}, every thread waited for one that was running inside the JVM.",
     "A code change."},
    {"late_fault", "cause=safepoint, reach~_fault, !via=new direct buffer, !path~/hsperfdata_",
     "Touch that memory ahead of use, or read a file with FileChannel.read, which does not hold up "
     "a safepoint.",
     "In pauses of {total}, every thread waited for one that was in a page fault.",
     "Memory that stays resident, or a copy for each read."},
    {"loop_polls", "cause=safepoint, reach~loop, UseCountedLoopSafepoints=false, !via=array copy",
     "Start the JVM with -XX:+UseCountedLoopSafepoints[{?jdk>9} -XX:LoopStripMiningIter=1000], "
     "which keeps checks for a safepoint in compiled loops over an int.",
     "Pauses of {total} waited for a loop[ in {place}], and the flag is off.",
     "Tight loops are slower[{?jdk<10}, on this JDK by much]."},
    {"late_loop", "cause=safepoint, reach~loop",
     "Split the loop, or the large copy or fill of an array,[ in {place}] into smaller pieces.",
     "In pauses of {total}, every thread waited for running code to check for a safepoint.",
     "The loop is a little slower."},
    {"explicit_gc", "cause=safepoint, reason=System.gc(), via=direct buffers",
     "The JDK calls System.gc() when direct buffers reach their limit. Reuse them, or raise "
     "-XX:MaxDirectMemorySize.",
     EXPLICIT_PAUSES ", from ByteBuffer.allocateDirect.", "More memory outside the heap."},
    {"explicit_gc", "cause=safepoint, reason=System.gc()",
     "This code calls System.gc(), which stops every thread. Remove the call[ in {place}].",
     EXPLICIT_PAUSES ".", "Garbage stays until the collector needs the room."},
    {"concurrent_gc",
     "cause=safepoint, reason=System.gc(), jvm.collector=G1|CMS|Shenandoah, "
     "ExplicitGCInvokesConcurrent=false, !DisableExplicitGC=true",
     "If the call must stay, start the JVM with -XX:+ExplicitGCInvokesConcurrent, which makes it a "
     "concurrent cycle.",
     EXPLICIT_PAUSES "; the collector is "
                     "{jvm.collector}, and the flag is off.",
     "Short pauses remain, the caller still waits, and the heap is not fully compacted."},
    {"disable_gc",
     "cause=safepoint, reason=System.gc(), jvm.collector=Serial|Parallel, DisableExplicitGC=false, "
     "!via=direct buffers",
     "If the call must stay, start the JVM with -XX:+DisableExplicitGC, which ignores it.",
     EXPLICIT_PAUSES "; the {jvm.collector} collector "
                     "cannot do it concurrently.",
     "The JDK relies on that call to free direct buffers at their limit, so they may run out."},
    {"fewer_dumps",
     "cause=safepoint, operation~ThreadDump|PrintThreads|FindDeadlocks|GetAllStackTraces",
     "Take fewer dumps of the threads, or sample with a profiler that needs no safepoint.",
     "{total} of pauses for dumps[ in {place}][ ({times})], each of which stops every thread.",
     "Monitoring sees less."},
    {"fewer_histograms", "cause=safepoint, operation~HeapInspection|HeapDump",
     "Find what runs jmap or jcmd (GC.class_histogram, GC.heap_dump) against this JVM, and run it "
     "on an instance that takes no traffic.",
     "{total} of pauses for {operation}[ ({times})], which walks the whole heap.",
     "Monitoring sees less."},
    {"no_bias", "cause=safepoint, operation~RevokeBias, !UseBiasedLocking=false",
     "Start the JVM with -XX:-UseBiasedLocking.",
     "{total} of pauses to take a lock's bias from one thread for another[ ({times})].",
     "A lock that only one thread uses costs some nanoseconds more."},
    {"metaspace_size", "for_metaspace",
     "Start the JVM with -XX:MetaspaceSize={larger_metaspace:size}[ "
     "-XX:MaxMetaspaceSize={higher_metaspace_limit:size}], so that classes start a collection only "
     "at that size.",
     "{total} of pauses for collections that metaspace started[ ({times})][, with at most "
     "{metaspace} in it].",
     "Up to that much memory outside the heap. If classes are defined without end, collections are "
     "only rarer."},
    {"fewer_classes", "for_metaspace",
     "Define fewer classes: keep and reuse class loaders, proxies, JAXB contexts and compiled "
     "scripts. Record with -e default,classes to see which code defines them.",
     "{total} of pauses for collections that metaspace started[ ({times})].",
     "The classes stay loaded."},
    {"smaller_arrays", "cause=safepoint, reason~Humongous",
     "Reuse the large arrays[ that {place} allocates], or work in pieces[ of under "
     "{humongous_size:size}].",
     "{total} of pauses for collections that humongous allocations started[ ({times})].",
     REUSE_PRICE},
    {"shorter_critical", "cause=gc_locker",
     "Give this native call[ in {place}] pieces of about 64 KB, or direct buffers, so that it "
     "holds no array of the heap for long[{?jvm.collector=G1, jdk<22}; or move to JDK 22 or later, "
     "where G1 collects meanwhile].",
     "Threads waited {total} to allocate[ ({times})], while native code kept collections from "
     "starting.",
     "A code change."},
    {"find_leak", "of_heap, heap_grows",
     "Find what is kept: compare two runs of jcmd PID GC.class_histogram, minutes apart, on an "
     "instance that takes no traffic. If it is a cache, bound it.",
     COLLECTING ", while what they kept grew from {first_kept} to {last_kept}.[{?!old_collected} "
                "The old generation was not collected meanwhile, so some of that may be garbage.]",
     "Each histogram is a full collection."},
    {"larger_heap", "of_heap, heap_plan=grow", "Give the collector more room: {resize_flags}.",
     COLLECTING "; the heap may take {MaxHeapSize:size} of {memory:size}[, and they brought it "
                "down to {least_kept}][; {failures:+collection} had no room for what survived].",
     "That much more memory."},
    {"keep_less", "of_heap, heap_is_full",
     "Keep less alive, as with smaller caches[{?!heap_plan=grow}, or give the service more memory "
     "and then a larger heap].",
     COLLECTING ", which brought a heap of {MaxHeapSize:size} down to no less than {least_kept}.",
     "More misses in those caches."},
    {"larger_young", "of_heap, !heap_is_full, jvm.collector=G1|Serial|Parallel|CMS",
     "Give new objects more room, so that collections are rarer: -Xmn{larger_young:size}.",
     COLLECTING
     "; flags hold the young generation to {MaxNewSize:size} of the heap's {MaxHeapSize:size}.",
     "More of the heap is resident, and one collection can take longer."},
    {"allocate_less", "of_heap, !heap_is_full",
     "Allocate less[, above all in {place}][{?!place} in the threads of "
     "{allocating_pool}].[{?!place, !has_allocators} Record with -e default,allocs to see which "
     "methods allocate most.]",
     COLLECTING "[, under {jvm.collector}][; threads allocated {allocation_rate} a second].",
     REUSE_PRICE},
    {"short_pauses",
     "cause=safepoint, of_heap, !heap_grows, longest_ms>9, jdk>14, "
     "jvm.collector=G1|Serial|Parallel, heap_has_slack, heap_fits, "
     "!throttled_ns>0",
     "Use a collector that works while threads run: [{?UseG1GC=true}-XX:-UseG1GC "
     "][{?UseSerialGC=true}-XX:-UseSerialGC ][{?UseParallelGC=true}-XX:-UseParallelGC "
     "]-XX:+UseZGC[{?jdk=21|22} -XX:+ZGenerational], in place of {jvm.collector}.",
     "Pauses of up to {longest_ms} ms under {jvm.collector}, on JDK {jdk}; live data took at most "
     "{heap_live} of the heap's {heap:size}.",
     "More CPU time and a larger heap: ZGC needs spare room, and has no compressed references."},
    {0},
};
