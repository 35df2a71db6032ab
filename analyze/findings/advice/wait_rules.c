/* Advice on event loops, on a lack of CPU, and on what requests wait for. */
#include "analyze/findings/advice/rules.h"

#define QUOTA_PRICE "Neighbours on the host get less CPU when this service is busy."
#define QUOTA \
    "[ under a quota of {quota} CPUs][, renewed every {cgroup.cpu_period_us} µs][, with " \
    "{host.cpus} CPUs on the host]."
#define THROTTLING \
    "[{?cause=throttled}{total} of throttling][{?cause=safepoint}Pauses of {total} were " \
    "throttled][ ({times})]"

#define RIVALRY "Threads waited {total} for a CPU[ ({times})]. In {rival_share} of the delay, "
#define POOL_SETTING(kind) \
    "([{?" kind "=HikariCP}maximumPoolSize][{?" kind "=Tomcat JDBC}maxActive][{?" kind \
    "=Commons Pool}maxTotal][{?" kind "=HttpClient}setDefaultMaxPerRoute][{?" kind \
    "=Semaphore}the argument of its constructor])"
#define POOL_PRICE "More load at once on what the pool protects, such as a database."

const struct rule loop_rules[] = {
    {"off_loop", "loop, cause=major_fault|minor_fault|thp_fault, region=file, !path~/hsperfdata_",
     "Read the mapped file on a worker thread, not on the event loop: in Netty, add the handler "
     "with a DefaultEventExecutorGroup; in Vert.x, use executeBlocking; in Undertow, "
     "exchange.dispatch.",
     "[{loop_part} of the ]{total} of faults[ in {place}][ ({times})][, most of all on {path},] "
     "stopped event loop "
     "{loop}[; {behind}].",
     "A hand-off between threads for each read, some tens of microseconds."},
    {"off_loop", "loop, blocks",
     "Move this work[ ({place})][, as {loop_caller} calls it,] off the event loop, to a worker "
     "pool or a virtual thread: in "
     "Netty, add the handler with a DefaultEventExecutorGroup; in Vert.x, use executeBlocking; in "
     "Undertow, exchange.dispatch.[{?cause=sleep} For a delay, use the loop's schedule().]",
     "[{loop_part} of the ]{total}[ ({times})] held event loop {loop}, which serves many "
     "connections[; {behind}].",
     "A hand-off between threads each time, and a pool to size. The request that does the work is "
     "no faster."},
    {"off_loop", "waiting_loop",
     "Do not wait on the event loop[ ({loop_place})]: go on in a callback, as with thenAccept, or "
     "move the handler to a worker pool or a virtual thread.",
     "Event loop {waiting_loop}, which serves many connections, waited there for {loop_waited} in "
     "all.",
     "A hand-off between threads each time. The request that waits is no faster."},
    {0},
};

const struct rule wait_rules[] = {
    {"cpu_quota", "throttled",
     "Raise the CPU quota to {higher_quota} CPUs "
     "([{?cgroup.version=1}cpu.cfs_quota_us={higher_quota_us}][{?!cgroup.version=1}cpu.max=\"{"
     "higher_quota_us} {period_us}\"]; resources.limits.cpu in Kubernetes), or remove it and rely "
     "on CPU weights.",
     THROTTLING QUOTA, QUOTA_PRICE},
    {"cpu_quota", "throttled, !cgroup.cpu_quota=max",
     "Remove the CPU quota "
     "([{?cgroup.version=1}cpu.cfs_quota_us=-1][{?!cgroup.version=1}cpu.max=max]; "
     "resources.limits.cpu in Kubernetes), and rely on CPU weights.",
     THROTTLING QUOTA, QUOTA_PRICE},
    {"cpu_quota", "throttled",
     "Find the CPU quota and raise it: it is in a cgroup above those that the recorder saw, or was "
     "set after it started.",
     THROTTLING ".", QUOTA_PRICE},
    {"cpu_burst", "throttled, cgroup.cpu_burst_us=0",
     "Or let unused quota carry over to bursts: "
     "[{?cgroup.version=1}cpu.cfs_burst_us][{?!cgroup.version=1}cpu.max.burst]={quota_us}.",
     THROTTLING ", and no burst is allowed.",
     "It helps only if the service is under its quota on average."},
    {"quota_gc_threads", "throttled, !jvm.collector=Serial|Epsilon|ZGC|Shenandoah",
     "While the quota stays, fit the collector to it: -XX:ParallelGCThreads={fewer_gc_threads}[ "
     "-XX:ConcGCThreads={fewer_concurrent_threads}].",
     "{ParallelGCThreads} threads of the collector share a quota of {quota} CPUs, and use it up "
     "early in a period.",
     "Collections that were not throttled take longer."},
    {"own_cpus", "rival_kind=hypervisor",
     "Move the service to a virtual machine with CPUs of its own: one that is neither burstable "
     "nor capped, on a host that is not oversubscribed. Nothing inside this one gets the time "
     "back.",
     RIVALRY "the hypervisor had taken that CPU away.", "Such a machine costs more."},
    {"move_neighbour", "rival_kind=process",
     "Keep {rival} off this service's CPUs: give it other CPUs (a cpuset), a lower cpu.weight[ in "
     "cgroup {rival_cgroup}] or a higher nice value, or run it on another host.",
     RIVALRY "process {rival} had that CPU.", "That process takes longer."},
    {"warm_compiler", "rival_kind=compiler",
     "Warm the service up before it takes traffic, and leave it spare CPU until then. If the "
     "compiler stays busy, look for a full code cache (jcmd PID Compiler.codecache) or for classes "
     "that are generated anew.",
     RIVALRY "the JIT compiler had that CPU.", "Each instance is ready later."},
    {"collect_less", "rival_kind=collector",
     "Make the collector work less beside the service: allocate less, give it a larger heap so "
     "that its cycles are rarer, or lower -XX:ConcGCThreads[{?ConcGCThreads>1} from "
     "{ConcGCThreads}].",
     RIVALRY "the garbage collector had that CPU.",
     "More memory; and with fewer threads, a cycle may not end before the heap is full."},
    {"smaller_pool", "rival_kind=pool",
     "The service competes with itself. Let fewer threads of {rival} run at once[ than the host's "
     "{host.cpus} CPUs], make their work cheaper, or add CPUs.",
     RIVALRY "its own pool {rival} had that CPU.", "That pool's tasks wait in its queue instead."},
    {"more_cpus", "cause=run_queue, !unmounted, !rival",
     "Use fewer busy threads, move other work off these CPUs (a cpuset, or a higher cpu.weight for "
     "this service), or add CPUs.",
     "Threads were ready to run but waited {total} for a CPU[ ({times})][, with {host.cpus} CPUs "
     "on the host].",
     "Less throughput for the other work, or more CPUs."},
    {"less_work", "cause=on_cpu",
     "Make this code[ ({place})] cheaper for the inputs that slow requests have: cache its result, "
     "bound its input, or run it after the reply. stallview flame --kind cpu shows where its time "
     "goes.",
     "CPU samples show about {total}[ in {place}], where slow requests spend more time than normal "
     "ones.",
     "Memory and staleness for a cache, or a limit that callers see."},
    {"more_threads", "pool",
     "Give pool {pool} more than its {pool_size:+thread}, or shorten its tasks[, above all "
     "{pool_place}]; and bound its queue, so that overload is refused early.",
     "Requests spent {total} in its queue[ ({times})], behind no stall. Its threads were busy for "
     "{pool_load} of the time[, most of all with {pool_cause}].",
     "Memory for each thread, and more load on what they call.[{?pool_cause=on_cpu|run_queue} "
     "These threads need CPU, so more of them help only with idle CPUs.]"},
    {"more_workers",
     "is_worst, !hang, "
     "!cause=stopped|outside|pool_queue|listen_overflow|nagle|retransmit|slow_reader, "
     "queued_percent>24",
     "Cure first whatever keeps the threads busy. If all are at useful work, add threads "
     "(maxThreads in Tomcat, io.netty.eventLoopThreads in Netty) or instances, or refuse requests "
     "early.",
     "Slow requests spent {queued_percent}% of their time waiting to be read, behind no stall.",
     "Memory for each thread, and more load on what they call. Without idle CPUs, threads do not "
     "help."},
    {"shorter_lock", "cause=monitor, via=Object.wait",
     "Look at the thread that is to call notify, and shorten its work.",
     "{total}[ in {place}][ ({times})] in Object.wait.", "A code change."},
    {"shorter_lock",
     "cause=monitor|park, foreign_lock, !via=" LOGGERS "|asynchronous appender|" POOLS,
     "This lock is inside {foreign_lock}, which is not your code. Share that object among fewer "
     "threads, call it less often[ from {place}], or use a concurrent class in its place.",
     "{total} waiting for that lock[ ({times})][: {detail}].",
     "Memory for more such objects, which no longer share their state."},
    {"shorter_lock", "cause=monitor, !foreign_lock",
     "See what the owner does while it holds this monitor, and move slow work, above all I/O, out "
     "of the synchronized block; or split it, so that fewer threads share one.",
     "{total} waiting for a monitor[ in {place}][ ({times})][: {detail}].",
     "What moves out is no longer atomic with the rest."},
    {"shorter_lock", "cause=park, !foreign_lock, via=" LOCKS,
     "Move slow work, above all I/O, out from between lock() and unlock() wherever this lock is "
     "taken; or split it by key, so that fewer threads share one.",
     "{total} waiting for a {via}[ in {place}][ ({times})].",
     "What moves out is no longer atomic with the rest."},
    {"larger_pool", "cause=park|monitor, via=" POOLS,
     "Give connections or permits back sooner, or allow more of them " POOL_SETTING("via") ".",
     "{total} waiting for {via} to hand one out[ in {place}][ ({times})].", POOL_PRICE},
    {"await_less", "cause=park, via=future",
     "Shorten the task that this code waits for, or enlarge the executor that runs it; start "
     "independent tasks together, and bound the wait with a timeout.",
     "{total} waiting for another thread's result[ in {place}][ ({times})].",
     "More threads at work at once, and a timeout needs a fallback."},
    {"park_less", "cause=park, !via=" LOCKS "|" POOLS "|future|" LOGGERS,
     "The stack shows what the thread waited for. Shorten the work of the thread that wakes it, or "
     "enlarge the queue or pool between them.",
     "{total} parked[ in {place}][ ({times})].",
     "A larger queue or pool takes memory, and hides overload for longer."},
    {"no_sleep", "cause=sleep",
     "If this sleep[ in {place}] polls, wait for the event itself (a CompletableFuture or a "
     "Condition). If it spaces retries, shorten it.",
     "{total} asleep[ in {place}][ ({times})].",
     "Quicker retries put more load on what is failing."},
    {"io_limit", "io_throttled",
     "Raise the cgroup's limit on I/O[ for {device}] "
     "([{?cgroup.version=1}blkio.throttle.*_device][{?!cgroup.version=1}io.max]), or remove it and "
     "rely on I/O weights.",
     "{total} waiting for files[ in {place}][ ({times})], while a cgroup held back the I/O[ to "
     "{path}].",
     "Neighbours on that disk get less of it."},
    {"drain_output", "peer=standard output|standard error|pipe",
     "Find what is at the other end of [{?peer=pipe}this pipe][{?!peer=pipe}{peer}, such as the "
     "container's log driver,] and make it keep up[{?!peer=pipe} (mode=non-blocking in Docker), or "
     "write less there].",
     "{total} waiting for [{?peer=pipe}a ]{peer}[ in {place}][ ({times})].",
     "A reader that never blocks the writer drops what it cannot take."},
    {"file_later", "lone_syncer",
     "One thread already makes these syncs for all, so the disk sets their pace. Put "
     "[{path}][{?!path}the file] on a faster device, or on one that nothing else writes to.",
     "{total} waiting for a sync to disk[ in {place}][ ({times})][ on {device}].",
     "A disk of its own."},
    {"file_later", "cause=file_io, via=sync",
     "Sync less often: let one background thread call force() for many writes at once.",
     "{total} waiting for a sync to disk[ in {place}][ ({times})][, mostly of {detail}][ on "
     "{device}].",
     "A crash loses what is not yet synced, unless replies wait for it."},
    {"file_later", "cause=file_io, !via=" LOGGERS "|asynchronous appender",
     "Move this file access[ in {place}] off the threads that serve requests: write through a "
     "queue and a background thread, and cache what is read.",
     "{total} waiting for files[ in {place}][ ({times})][, most of all for {detail}][ on "
     "{device}].",
     "A crash loses what is queued, and a cache takes memory."},
    {"slow_query", "query=commit",
     "Commit less often, with several changes in one transaction, or give the database a disk that "
     "syncs faster.",
     "{total} waiting for commits[ in {place}][ ({times})].",
     "A longer transaction holds its locks for longer."},
    {"slow_query", "query=write",
     "Look in the database for the locks that this statement[ of {place}] waits for, and EXPLAIN "
     "it: shorten the transactions that touch the same rows, and index what it searches by.",
     "{total} waiting for the database[ in {place}][ ({times})].",
     "An index takes space, and slows other writes."},
    {"slow_query", "query=other",
     "EXPLAIN this statement[ of {place}] in the database: add the index that it lacks, fetch "
     "fewer rows, or cache the result. Bound the wait with Statement.setQueryTimeout.",
     "{total} waiting for the database[ in {place}][ ({times})].",
     "An index slows writes, a cache gives stale answers, and a timeout needs a fallback."},
    {"slow_query", "query",
     "The statement could not be read, as under TLS. Find it from the stack[ of {place}], or in "
     "the database's own log (slow_query_log, log_min_duration_statement), and EXPLAIN it.",
     "{total} waiting for the database[ in {place}][ ({times})].",
     "The database's log holds the statements' literals."},
    {"cache_lookups", "lookup",
     "Keep answers for longer (networkaddress.cache.ttl and networkaddress.cache.negative.ttl in "
     "java.security), reuse connections, or run a caching resolver on this host. Check the "
     "servers, search list and ndots in /etc/resolv.conf.",
     "{total} waiting for the resolver[ in {place}][ ({times})][{?cause=dns}, most of all for "
     "{detail}].",
     "A changed address is noticed later."},
    {"remote_call", "cause=net_wait, via=connect",
     "Keep connections open and reuse them, from a pool.",
     "{total} opening connections[ in {place}][ ({times})].", "Idle connections at both ends."},
    {"remote_call", "cause=net_wait, peer=client",
     "The client is slow to send its request or to take the reply. Put a proxy that buffers in "
     "front, or read and write without holding a thread, and set a timeout.",
     "{total} waiting for clients[ in {place}][ ({times})].", "Memory for the buffers."},
    {"remote_call", "cause=net_wait",
     "Look at the service[ on port {port}] that this code[ ({place})] talks to[{?port}; if it is a "
     "JVM, record it too, and calls are followed into it]. Here, make fewer calls or several "
     "at once, cache answers, and set a timeout.",
     "{total} waiting for the network or its other end[ in {place}][ ({times})].",
     "Stale answers from a cache, and a timeout needs a fallback."},
    {0},
};

/* For the waits between the requests and the root, so they come after the root's own. */
const struct rule link_rules[] = {
    {"async_appender", "via=Logback|Log4j, cause=file_io|net_wait|park|monitor|pinned",
     "Log through [{?via=Logback}Logback's AsyncAppender, with neverBlock][{?via=Log4j}Log4j's "
     "asynchronous loggers, with log4j2.asyncQueueFullPolicy=Discard], so that no request writes "
     "the log or waits for its lock.",
     "{total} in {via}'s appender[, called from {place}][ ({times})].",
     "Lines are dropped when its queue is full, and a crash loses those in it."},
    {"async_appender", "via=" LOGGERS ", cause=file_io|net_wait|park|monitor|pinned",
     "Log through an asynchronous appender that drops lines rather than block, such as Logback's "
     "AsyncAppender with neverBlock, so that no request writes the log or waits for the lock of "
     "{via}.",
     "{total} in {via}[, called from {place}][ ({times})].",
     "Lines are dropped when its queue is full, and a crash loses those in it."},
    {"release_early",
     "link=monitor|" LOCKS ", !via=" LOGGERS
     ", !lone_syncer, !hang, !cause=safepoint|run_queue|throttled|stopped",
     "Do not hold the lock[ that {link_place} waits for] across this work[ ({held_in})]: do it "
     "before or after, and take the lock only to store the result.",
     "Requests waited for a {link}[ in {link_place}] while its holder was held up[ in {held_in}].",
     "What moves out is no longer atomic with the rest, and two threads may do it at once."},
    {"larger_pool", "link=" POOLS ", !via=" POOLS ", !cause=safepoint|run_queue|throttled|stopped",
     "Give this work[ ({held_in})] connections or permits of its own, so that it cannot take them "
     "all; or allow more of them " POOL_SETTING("link") ".",
     "Requests waited for {link} to hand one out[ in {link_place}], while they were held[ in "
     "{held_in}].",
     POOL_PRICE},
    {"own_pool", "link=pool_queue, blocks, !loop, !lone_syncer, !hang",
     "Run this work[ ({held_in})] on a pool of its own, or give {link_pool} more threads.",
     "Requests queued for pool {link_pool} while its threads were held up[ in {held_in}].",
     "One more pool to size."},
    {0},
};
