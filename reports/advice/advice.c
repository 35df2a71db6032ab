#include "reports/advice/advice.h"

#include <string.h>

#include "common/units.h"
#include "reports/escape.h"
#include "reports/findings.h"

struct fact {
    char *key, *value;
};

struct facts {
    ARRAY(struct fact) list;
    bool compacts, misses_tlb;
};

struct rule {
    const char *causes;  /* separated by spaces */
    const char *details; /* words, one of which the detail has; a path is "file". NULL for all */
    bool (*applies)(const struct facts *facts); /* NULL for always */
    const char *advice;
};

static void facts_add(struct facts *facts, const char *key, const char *value)
{
    struct fact fact = {xstrdup(key), xstrdup(value)};
    *ARRAY_PUSH(facts->list) = fact;
}

static void facts_free(struct facts *facts)
{
    for (size_t i = 0; i < facts->list.count; i++) {
        free(facts->list.items[i].key);
        free(facts->list.items[i].value);
    }
    free(facts->list.items);
    *facts = (struct facts){0};
}

/* "" if it is not known. */
static const char *fact(const struct facts *facts, const char *key)
{
    for (size_t i = 0; i < facts->list.count; i++)
        if (strcmp(facts->list.items[i].key, key) == 0)
            return facts->list.items[i].value;
    return "";
}

/* -1 if it is not known, or no number, as "max" is. */
static int64_t number(const struct facts *facts, const char *key)
{
    int64_t value;
    return parse_integer(fact(facts, key), 0, INT64_MAX, &value) ? -1 : value;
}

static bool is_among(const char *word, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

/* A detail may be a phrase, such as "sleep in synchronized". */
static bool has_word_among(const char *phrase, const char *words)
{
    char *copy = xstrdup(phrase), *rest = NULL;
    char *word = strtok_r(copy, " ,;", &rest);
    while (word && !is_among(word, words))
        word = strtok_r(NULL, " ,;", &rest);
    bool found = word != NULL;
    free(copy);
    return found;
}

static bool is_jvm(const struct facts *facts)
{
    return *fact(facts, "jvm.version") || *fact(facts, "jvm.flag.MaxHeapSize");
}

static bool is_not_jvm(const struct facts *facts)
{
    return !is_jvm(facts);
}

static bool lacks_pretouch(const struct facts *facts)
{
    return strcmp(fact(facts, "jvm.flag.AlwaysPreTouch"), "false") == 0;
}

static bool heap_can_grow(const struct facts *facts)
{
    int64_t initial = number(facts, "jvm.flag.InitialHeapSize");
    return initial >= 0 && initial < number(facts, "jvm.flag.MaxHeapSize");
}

static bool heap_is_prepared(const struct facts *facts)
{
    return strcmp(fact(facts, "jvm.flag.AlwaysPreTouch"), "true") == 0 && !heap_can_grow(facts);
}

static bool has_swap(const struct facts *facts)
{
    return number(facts, "host.swap_bytes") > 0;
}

static bool has_memory_limit(const struct facts *facts)
{
    return number(facts, "cgroup.memory_limit_bytes") > 0;
}

static bool heap_fills_limit(const struct facts *facts)
{
    return has_memory_limit(facts) && number(facts, "jvm.flag.MaxHeapSize") >
                                          number(facts, "cgroup.memory_limit_bytes") / 4 * 3;
}

static bool is_off(const struct facts *facts, const char *key)
{
    return strcmp(fact(facts, key), "false") == 0;
}

static bool is_on(const struct facts *facts, const char *key)
{
    return strcmp(fact(facts, key), "true") == 0;
}

/* One finding asks for more huge pages and the other for fewer, so they get one answer. */
static bool is_torn(const struct facts *facts)
{
    return facts->compacts && facts->misses_tlb;
}

/* HotSpot turns UseLargePages on for transparent huge pages too. */
static bool has_reserved_pages(const struct facts *facts)
{
    return is_on(facts, "jvm.flag.UseLargePages") &&
           !is_on(facts, "jvm.flag.UseTransparentHugePages");
}

static bool torn_and_unprepared(const struct facts *facts)
{
    return is_torn(facts) && !has_reserved_pages(facts) && lacks_pretouch(facts);
}

static bool torn_and_growing(const struct facts *facts)
{
    return is_torn(facts) && !has_reserved_pages(facts) && heap_can_grow(facts);
}

static bool torn_and_prepared(const struct facts *facts)
{
    return is_torn(facts) && is_jvm(facts) && !has_reserved_pages(facts) &&
           !lacks_pretouch(facts) && !heap_can_grow(facts);
}

static bool torn_outside_heap(const struct facts *facts)
{
    return is_torn(facts) && (!is_jvm(facts) || has_reserved_pages(facts));
}

static bool compacts_untouched(const struct facts *facts)
{
    return !is_torn(facts) && lacks_pretouch(facts);
}

static bool lacks_huge_pages(const struct facts *facts)
{
    return !is_torn(facts) && is_off(facts, "jvm.flag.UseLargePages") &&
           !is_on(facts, "jvm.flag.UseTransparentHugePages") &&
           !is_among(fact(facts, "thp.enabled"), "always");
}

static bool could_ask_for_thp(const struct facts *facts)
{
    return lacks_huge_pages(facts) && is_among(fact(facts, "thp.enabled"), "madvise");
}

static bool could_reserve_pages(const struct facts *facts)
{
    return lacks_huge_pages(facts) && !could_ask_for_thp(facts);
}

static bool ignores_numa(const struct facts *facts)
{
    return number(facts, "host.numa_nodes") > 1 && is_off(facts, "jvm.flag.UseNUMA");
}

static bool pads_objects(const struct facts *facts)
{
    return number(facts, "jvm.flag.ObjectAlignmentInBytes") > 8;
}

/* With 16-byte alignment, 32 bits reach 64 GB. ZGC has no compressed references. */
static bool could_compress_references(const struct facts *facts)
{
    int64_t gigabytes = number(facts, "jvm.flag.MaxHeapSize") / (1024 * MIB);
    return is_off(facts, "jvm.flag.UseCompressedOops") && gigabytes >= 32 && gigabytes < 64 &&
           number(facts, "jvm.flag.ObjectAlignmentInBytes") == 8 &&
           strcmp(fact(facts, "jvm.collector"), "ZGC") != 0;
}

static bool faults_compact(const struct facts *facts)
{
    return !is_torn(facts) && is_among(fact(facts, "thp.defrag"), "always madvise defer+madvise");
}

static bool huge_pages_everywhere(const struct facts *facts)
{
    return !facts->misses_tlb && strcmp(fact(facts, "thp.enabled"), "always") == 0;
}

static bool kswapd_starts_late(const struct facts *facts)
{
    int64_t factor = number(facts, "vm.watermark_scale_factor");
    return factor >= 0 && factor < 100;
}

/* JEP 491. An unknown version may be an old one. */
static bool monitors_pin(const struct facts *facts)
{
    return strtol(fact(facts, "jvm.version"), NULL, 10) < 24;
}

static bool monitors_do_not_pin(const struct facts *facts)
{
    return !monitors_pin(facts);
}

static bool obeys_system_gc(const struct facts *facts)
{
    return !is_on(facts, "jvm.flag.ExplicitGCInvokesConcurrent") &&
           !is_on(facts, "jvm.flag.DisableExplicitGC") &&
           is_among(fact(facts, "jvm.collector"), "G1");
}

static bool loops_lack_polls(const struct facts *facts)
{
    return is_off(facts, "jvm.flag.UseCountedLoopSafepoints");
}

static bool gc_threads_exceed_quota(const struct facts *facts)
{
    double quota = strtod(fact(facts, "cgroup.cpu_quota"), NULL);
    return quota > 0 && (double)number(facts, "jvm.flag.ParallelGCThreads") >= quota + 1;
}

static const struct rule rules[] = {
    {"minor_fault thp_fault", "heap", lacks_pretouch,
     "Start the JVM with -XX:+AlwaysPreTouch, so that heap pages are touched when they are "
     "committed and not by the first thread that allocates in them."},
    {"minor_fault thp_fault", "heap", heap_can_grow,
     "Set -Xms equal to -Xmx, so that the heap does not grow into new pages under load."},
    {"minor_fault thp_fault", "heap", heap_is_prepared,
     "The heap is already touched at startup and cannot grow. Unless these faults are that "
     "startup, the kernel is unmapping its pages, as NUMA balancing and page migration do."},
    {"minor_fault thp_fault", "anon", is_jvm,
     "This is new memory outside the heap, such as direct buffers or malloc. Allocate it once, "
     "touch it at startup and reuse it."},
    {"minor_fault thp_fault", "anon", is_not_jvm,
     "This is the first touch of new memory. Allocate it once, touch it at startup and reuse it."},
    {"thp_fault", "anon stack", huge_pages_everywhere,
     "Set /sys/kernel/mm/transparent_hugepage/enabled to madvise, so that only memory that asks "
     "for huge pages pays for clearing them."},
    {"minor_fault", "stack", NULL,
     "New threads and deep calls touch new stack pages. Keep threads in a pool and start them "
     "before the load."},
    {"minor_fault thp_fault", "code metaspace", NULL,
     "Classes are still being loaded or compiled. Warm the service up before it takes traffic."},
    {"minor_fault thp_fault", "file", NULL,
     "The file's pages were not mapped yet, or were written for the first time since they were "
     "last saved. Map it once, keep the mapping, and touch it ahead of use."},
    {"major_fault", "file", NULL,
     "The file was not in the page cache. Read it ahead of use (MappedByteBuffer.load() in Java), "
     "and leave enough free memory for it to stay there, or lock it with mlock."},
    {"major_fault", "file", has_memory_limit,
     "The page cache counts against the cgroup's memory limit. Make the limit cover the mapped "
     "files as well as the process."},
    {"major_fault", "heap anon stack code metaspace", has_swap,
     "This memory has no file behind it, so it most likely came back from swap. Give the host "
     "more memory, or keep the service out of swap (memory.swap.max=0 in its cgroup)."},
    {"compaction", NULL, faults_compact,
     "Set /sys/kernel/mm/transparent_hugepage/defrag to defer, so that a fault takes a small page "
     "at once and the kernel compacts in the background."},
    {"compaction", NULL, compacts_untouched,
     "If this is the heap, -XX:+AlwaysPreTouch gets its huge pages when it is committed, and not "
     "under load."},
    {"compaction tlb_miss", NULL, torn_and_unprepared,
     "There are both TLB misses and compaction stalls. Keep huge pages, and pay for them at "
     "startup with -XX:+AlwaysPreTouch."},
    {"compaction tlb_miss", NULL, torn_and_growing,
     "Against both TLB misses and compaction, set -Xms equal to -Xmx, so that the heap needs no "
     "new huge pages under load."},
    {"compaction tlb_miss", NULL, torn_and_prepared,
     "There are both TLB misses and compaction stalls. Move the heap from transparent to reserved "
     "huge pages (vm.nr_hugepages, set at boot, and -XX:+UseLargePages), which need no "
     "compaction."},
    {"compaction tlb_miss", NULL, torn_outside_heap,
     "There are both TLB misses and compaction stalls. Keep huge pages, but allocate and touch "
     "large native buffers once, at startup."},
    {"tlb_miss", NULL, could_ask_for_thp,
     "Start the JVM with -XX:+UseTransparentHugePages, so that one TLB entry covers far more of "
     "the heap."},
    {"tlb_miss", NULL, could_reserve_pages,
     "Reserve huge pages (vm.nr_hugepages) and start the JVM with -XX:+UseLargePages, so that one "
     "TLB entry covers far more of the heap."},
    {"low_ipc cache_miss tlb_miss", NULL, NULL,
     "Keep hot data flat and read it in order: arrays of primitives in place of linked, boxed or "
     "scattered objects."},
    {"low_ipc cache_miss", NULL, NULL,
     "If several threads write fields that lie side by side, they fight over one cache line (false "
     "sharing). Give each its own copy, as LongAdder does, or pad the fields apart."},
    {"low_ipc cache_miss", "IPC LLC", ignores_numa,
     "The host has several NUMA nodes. Try -XX:+UseNUMA, or bind the JVM to one node, so that "
     "misses go to nearby memory."},
    {"cache_miss", NULL, pads_objects,
     "Objects are aligned to more than 8 bytes, so fewer fit in a cache line. Lower "
     "-XX:ObjectAlignmentInBytes, unless the heap needs it for compressed references."},
    {"cache_miss", NULL, could_compress_references,
     "The heap is too large for compressed references. Keep -Xmx under 32 GB, or try "
     "-XX:ObjectAlignmentInBytes=16, which keeps them up to 64 GB."},
    {"reclaim", "cgroup", NULL,
     "The cgroup is at its memory limit, which the page cache counts against too. Raise the "
     "limit, or use less memory."},
    {"reclaim", "cgroup", heap_fills_limit,
     "The heap may take over three quarters of that limit. Lower -Xmx to leave room for the rest."},
    {"reclaim", "host", NULL, "The host is short of free memory. Add memory, or run less on it."},
    {"reclaim", "host", kswapd_starts_late,
     "Raise vm.watermark_scale_factor to 100 or more, so that the kernel frees memory in the "
     "background before threads have to."},
    {"pinned", "synchronized monitor", monitors_pin,
     "Use a ReentrantLock in place of synchronized here, or move to JDK 24 or later, where "
     "synchronized no longer pins."},
    {"pinned", "Object.wait", monitors_pin,
     "Use a ReentrantLock and its Condition in place of Object.wait, or move to JDK 24 or later, "
     "where it no longer pins."},
    {"pinned", "synchronized monitor Object.wait", monitors_do_not_pin,
     "On this JDK a monitor pins only under a native frame or a class initializer, or with "
     "-XX:LockingMode=1. Look for those, or use a ReentrantLock here."},
    {"pinned", "initializer", NULL,
     "A virtual thread cannot unmount inside a static initializer. Move the blocking work out of "
     "it, or initialize the class at startup."},
    {"pinned", "native", NULL,
     "A virtual thread cannot unmount while native code is on its stack. Run this call on a pool "
     "of platform threads, and let the virtual thread wait for its result."},
    {"starved", "pinned", NULL,
     "Remove the pinning in the methods that held the carriers. Until then, more carriers "
     "(-Djdk.virtualThreadScheduler.parallelism) make it rarer that all are taken."},
    {"starved", "hogged", NULL,
     "Virtual threads are not preempted. Run long computations on a pool of platform threads, or "
     "call Thread.yield() in them."},
    {"safepoint", "System.gc()", NULL,
     "This code calls System.gc(), which stops every thread. Remove the call."},
    {"safepoint", "System.gc()", obeys_system_gc,
     "If the call must stay, -XX:+ExplicitGCInvokesConcurrent makes it a concurrent cycle."},
    {"safepoint", "Allocation Evacuation G1CollectForAllocation", NULL,
     "These collections are started by allocation. Allocate less, give the heap more room, or use "
     "a collector with shorter pauses, such as ZGC."},
    {"safepoint", "ThreadDump PrintThreads FindDeadlocks GetAllStackTraces", NULL,
     "Each dump of the threads stops them all. Take fewer, or sample with a profiler that needs no "
     "safepoint."},
    {"safepoint", "fault", NULL,
     "Every thread waits while one is in a page fault in Java code. Touch that memory ahead of "
     "use, or read a file with FileChannel.read, which does not hold up a safepoint."},
    {"safepoint", "loop", NULL,
     "Every thread waits until this code next checks for a safepoint. Split the loop, or the large "
     "copy or fill of an array, into smaller pieces."},
    {"safepoint", "loop", loops_lack_polls,
     "-XX:+UseCountedLoopSafepoints keeps those checks in compiled loops over an int."},
    {"safepoint", "huge-page minor", lacks_pretouch,
     "Start the JVM with -XX:+AlwaysPreTouch, so that no pause waits for the first touch of heap "
     "pages."},
    {"safepoint", "major", has_swap,
     "If these pages came back from swap, keep the service out of it (memory.swap.max=0 in its "
     "cgroup)."},
    {"safepoint", "I/O", NULL,
     "The JVM waited for a file while all threads were stopped. If it is a log, use -Xlog:async "
     "(JDK 17 and later), or keep it on a tmpfs."},
    {"safepoint", "throttled throttling", NULL,
     "The cgroup's CPU quota ran out while all threads were stopped. Raise the quota."},
    {"throttled", NULL, NULL,
     "Raise the cgroup's CPU quota (the CPU limit in Kubernetes), or remove it and rely on CPU "
     "weights. Fewer busy threads also use it up less early in each period."},
    {"throttled", NULL, gc_threads_exceed_quota,
     "The collector has more threads than the quota has CPUs. Lower -XX:ParallelGCThreads, or set "
     "-XX:ActiveProcessorCount to the quota."},
    {"run_queue", "carrier", NULL,
     "Virtual threads that yielded had to wait for a carrier. Move long computations to a pool of "
     "platform threads."},
    {"run_queue", NULL, NULL,
     "More threads were ready to run than there were CPUs for them. Use fewer busy threads, move "
     "other work off these CPUs, or add CPUs."},
    {"alloc_stall", NULL, NULL,
     "Memory was allocated faster than the collector freed it. Raise -Xmx, give the collector more "
     "threads (-XX:ConcGCThreads), or allocate less."},
    {"monitor", "held", NULL,
     "See what the owner does while it holds this monitor, and move slow work, above all I/O, out "
     "of the synchronized block."},
    {"monitor", NULL, NULL,
     "Hold the monitor for less time, or split it so that fewer threads share one. In Object.wait, "
     "look at the thread that is to notify."},
    {"park", NULL, NULL,
     "The thread waited for another: for a lock, a result, or a pooled resource such as a "
     "connection. The stack shows which; shorten that work, or enlarge the pool."},
    {"sleep", NULL, NULL,
     "If a request waits for this sleep, as in polling or a retry, wait for the event itself or "
     "shorten the delay."},
    {"file_io", NULL, NULL,
     "Move this file access off the threads that serve requests, or buffer it and sync less "
     "often."},
    {"net_wait", NULL, NULL,
     "The time went to the other end of the connection, or to the network. Look at that service, "
     "or make fewer calls to it, or several at once."},
};

static void advice_add(struct finding *finding, const struct facts *facts)
{
    const char *detail = !finding->detail            ? ""
                         : finding->detail[0] == '/' ? "file"
                                                     : finding->detail;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (is_among(finding->cause, rule->causes) &&
            (!rule->details || has_word_among(detail, rule->details)) &&
            (!rule->applies || rule->applies(facts)))
            *ARRAY_PUSH(finding->advice) = (struct advice){"", xstrdup(rule->advice), xstrdup(""), xstrdup(""), xstrdup(rule->advice)};
}

static bool has_cause(const struct finding *list, size_t count, const char *cause,
                      int64_t recording)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].recording == recording && strcmp(list[i].cause, cause) == 0)
            return true;
    return false;
}

static int advise(struct db *db, const struct findings *all, struct finding *finding)
{
    int64_t recording = finding->recording;
    struct facts facts = {
        .compacts = has_cause(all->list.items, all->list.count, "compaction", recording),
        .misses_tlb = has_cause(all->untimed.items, all->untimed.count, "tlb_miss", recording),
    };
    struct query *query = db_query(db, "reports/findings.sql", "facts");
    query_bind_int(query, ":recording", recording);
    query_bind_int(query, ":process", finding->pid);
    while (query_next(query))
        facts_add(&facts, query_text(query, 0), query_text(query, 1));
    advice_add(finding, &facts);
    facts_free(&facts);
    return query_end(query);
}

int advice_compute(struct db *db, struct findings *findings)
{
    int error = 0;
    for (size_t i = 0; i < findings->list.count && !error; i++)
        error = advise(db, findings, &findings->list.items[i]);
    for (size_t i = 0; i < findings->untimed.count && !error; i++)
        error = advise(db, findings, &findings->untimed.items[i]);
    return error;
}

void advice_free(struct advice_list *advice)
{
    for (size_t i = 0; i < advice->count; i++) {
        free(advice->items[i].change);
        free(advice->items[i].evidence);
        free(advice->items[i].price);
        free(advice->items[i].text);
    }
    free(advice->items);
    *advice = (struct advice_list){0};
}

static void json_text(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    escape_json(out, text, strlen(text));
}

void advice_write_json(FILE *out, const struct advice_list *advice)
{
    fputs(", \"advice\": [", out);
    for (size_t i = 0; i < advice->count; i++)
        json_text(out, i ? ", " : "", advice->items[i].text);
    fputs("], \"advice_parts\": [", out);
    for (size_t i = 0; i < advice->count; i++) {
        json_text(out, i ? ", {\"rule\": " : "{\"rule\": ", advice->items[i].rule);
        json_text(out, ", \"change\": ", advice->items[i].change);
        json_text(out, ", \"evidence\": ", advice->items[i].evidence);
        json_text(out, ", \"price\": ", advice->items[i].price);
        putc('}', out);
    }
    putc(']', out);
}
