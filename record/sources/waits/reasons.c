#include "record/sources/waits/reasons.h"

#include <string.h>
#include <sys/syscall.h>

#include "bpf/waits/flags.h"
#include "common/text.h"
#include "common/units.h"
#include "schema/owners.h"

/* Where frames disagree, the strongest sign wins: a sleep is built on a park, and that on a futex.
 */
enum strength {
    NO_SIGN,
    BY_SYSTEM_CALL,
    WEAK,
    PLAIN,
    STRONG,
    OVERRIDING
};

enum {
    IDLE = 1,
    IDLE_IN_RUN_LOOP = 2, /* idle if it is the thread's own loop that calls it */
    PARKS_CARRIER = 4,
    WAITS_FOR_NOTIFY = 8,
    CALLS_JAVA = 16, /* the JVM or native code called back into Java */
    HAS_JAVA = 32,
    IN_INITIALIZER = 64,
    TAKES_LOCK = 128,
    AWAITS_TASK = 256,
    AWAITS_SIGNAL = 512, /* from any thread, so nothing says that one is due */
    IN_TASK = 1024,      /* it runs what an executor was given */
    IS_OWN = 2048,       /* Java code from outside the JDK */
    IN_APPLICATION = 4096,
    TAKES_WORK = 8192, /* by its name, it is the take() of somebody's own queue */
    IN_MAIN = 16384,
    IS_STOPPED = 32768,
    IS_OVER_HIGH = 65536,
    LOOKED_UP = 131072,
};

/* A run loop calls take() itself, or through one helper. */
enum {
    RUN_LOOP_DEPTH = 2
};

/* A sleep or park this long, right in a thread's first method, is a timer or a wait for the end. */
#define TIMER_TIME (450 * MILLISECOND)

static const struct rule {
    const char *prefix; /* of a frame's name */
    enum cause_id cause;
    enum strength strength;
    unsigned traits;
} rules[] = {
    /* The kernel. */
    {"handle_mm_fault", CAUSE_MAJOR_FAULT, OVERRIDING, 0},
    {"get_signal", .traits = IS_STOPPED},
    {"__refrigerator",
     .traits = IS_STOPPED}, /* the freezer, which has no state of its own before 6.1 */
    {"mem_cgroup_handle_over_high", .traits = IS_OVER_HIGH},
    {"__mem_cgroup_handle_over_high", .traits = IS_OVER_HIGH},
    {"sock_recvmsg", CAUSE_NET_WAIT, WEAK, 0},
    {"sock_read_iter", CAUSE_NET_WAIT, WEAK, 0},
    {"sock_write_iter", CAUSE_NET_WAIT, WEAK, 0},
    {"sock_sendmsg", CAUSE_NET_WAIT, WEAK, 0},
    {"sk_wait_data", CAUSE_NET_WAIT, WEAK, 0},
    {"sk_stream_wait", CAUSE_NET_WAIT, WEAK, 0},

    /* HotSpot. */
    {"SafepointSynchronize::block", CAUSE_SAFEPOINT, OVERRIDING, 0},
    {"SafepointMechanism::process", CAUSE_SAFEPOINT, OVERRIDING, 0},
    {"SafepointSynchronize::handle_polling_page", CAUSE_SAFEPOINT, OVERRIDING, 0},
    {"VMThread::execute", CAUSE_SAFEPOINT, STRONG, 0},
    {"VMThread::wait_until_executed", CAUSE_SAFEPOINT, STRONG, 0},
    {"ZPageAllocator::alloc_page", CAUSE_ALLOC_STALL, STRONG, 0},
    {"XPageAllocator::alloc_page", CAUSE_ALLOC_STALL, STRONG, 0},
    {"ShenandoahControlThread::handle_alloc_failure", CAUSE_ALLOC_STALL, STRONG, 0},
    {"ShenandoahController::handle_alloc_failure", CAUSE_ALLOC_STALL, STRONG, 0},
    {"ShenandoahPacer::", CAUSE_ALLOC_STALL, STRONG, 0},
    {"GCLocker::", CAUSE_GC_LOCKER, STRONG, 0},
    {"GC_locker::", CAUSE_GC_LOCKER, STRONG, 0},
    {"ZJNICritical::", CAUSE_GC_LOCKER, STRONG, 0},
    /* Others wait here while one thread has a collection made. */
    {"MemAllocator::", CAUSE_ALLOC_STALL, WEAK, 0},
    {"CollectedHeap::allocate_from_tlab_slow", CAUSE_ALLOC_STALL, WEAK, 0},
    {"CollectedHeap::common_mem_allocate", CAUSE_ALLOC_STALL, WEAK, 0},
    {"ParallelScavengeHeap::mem_allocate", CAUSE_ALLOC_STALL, WEAK, 0},
    {"GenCollectorPolicy::mem_allocate_work", CAUSE_ALLOC_STALL, WEAK, 0},
    {"G1CollectedHeap::attempt_allocation", CAUSE_ALLOC_STALL, WEAK, 0},
    {"ObjectMonitor::", CAUSE_MONITOR, PLAIN, 0},
    {"Continuation::try_preempt", CAUSE_MONITOR, PLAIN, 0},
    {"JavaCalls::call_helper", .traits = CALLS_JAVA},

    /* The C library. */
    {"pthread_mutex_lock", .traits = TAKES_LOCK},
    {"__pthread_mutex_lock", .traits = TAKES_LOCK},
    {"___pthread_mutex_lock", .traits = TAKES_LOCK},

    /* The JDK. */
    {"java.util.concurrent.locks.ReentrantLock.", .traits = TAKES_LOCK},
    {"java.util.concurrent.locks.ReentrantReadWriteLock$", .traits = TAKES_LOCK},
    {"java.util.concurrent.locks.StampedLock.", .traits = TAKES_LOCK},
    {"java.util.concurrent.FutureTask.awaitDone", .traits = AWAITS_TASK},
    {"java.util.concurrent.CompletableFuture.waitingGet", .traits = AWAITS_TASK},
    {"java.util.concurrent.CompletableFuture.timedGet", .traits = AWAITS_TASK},
    {"java.util.concurrent.ForkJoinTask.get", .traits = AWAITS_TASK},
    {"java.util.concurrent.ForkJoinTask.join", .traits = AWAITS_TASK},
    {"java.util.concurrent.CountDownLatch.await", .traits = AWAITS_SIGNAL},
    {"java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await",
     .traits = AWAITS_SIGNAL},
    {"java.util.concurrent.ThreadPoolExecutor.runWorker", .traits = IN_TASK},
    {"java.util.concurrent.ForkJoinPool.runWorker", .traits = IN_TASK},
    {"java.lang.VirtualThread.run", .traits = IN_TASK},
    {"org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker", .traits = IN_TASK},
    {"org.eclipse.jetty.util.thread.QueuedThreadPool.runJob", .traits = IN_TASK},
    {"java.lang.Object.wait", CAUSE_MONITOR, PLAIN, WAITS_FOR_NOTIFY | AWAITS_SIGNAL},
    {"jdk.internal.misc.Unsafe.park", CAUSE_PARK, WEAK, 0},
    {"sun.misc.Unsafe.park", CAUSE_PARK, WEAK, 0},
    {"java.lang.VirtualThread.parkOnCarrierThread", CAUSE_PARK, WEAK, PARKS_CARRIER},
    {"java.lang.VirtualThread.park", CAUSE_PARK, WEAK, 0},
    {"java.lang.VirtualThread.tryYield", CAUSE_RUN_QUEUE, WEAK, 0},
    {"java.lang.Thread.sleep", CAUSE_SLEEP, STRONG, 0},
    {"sun.nio.ch.Poller.poll", CAUSE_NET_WAIT, STRONG, 0},
    {"sun.nio.ch.NioSocketImpl.park", CAUSE_NET_WAIT, STRONG, 0},
    {"sun.nio.ch.Net.poll", CAUSE_NET_WAIT, STRONG, 0},
    {"java.net.SocketInputStream.socketRead", CAUSE_NET_WAIT, STRONG, 0},
    {"java.net.SocketOutputStream.socketWrite", CAUSE_NET_WAIT, STRONG, 0},
    {"sun.nio.ch.SocketDispatcher.", CAUSE_NET_WAIT, STRONG, 0},

    /* Places where a thread waits for work. */
    {"java.util.concurrent.ThreadPoolExecutor.getTask", .traits = IDLE},
    {"java.util.concurrent.ForkJoinPool.awaitWork", .traits = IDLE},
    {"java.util.concurrent.DelayScheduler.loop", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedBlockingQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedBlockingDeque.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.ArrayBlockingQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.PriorityBlockingQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedTransferQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.SynchronousQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.DelayQueue.take", .traits = IDLE_IN_RUN_LOOP},
    {"java.lang.Thread.join", .traits = IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.ThreadPoolExecutor.awaitTermination", .traits = IDLE},
    {"java.util.concurrent.ThreadPerTaskExecutor.awaitTermination", .traits = IDLE_IN_RUN_LOOP},
    {"java.lang.ref.ReferenceQueue.remove", .traits = IDLE},
    {"java.lang.ref.Reference.waitForReferencePendingList", .traits = IDLE},
    {"java.lang.ref.Reference.tryHandlePending", .traits = IDLE_IN_RUN_LOOP},
    {"java.lang.VirtualThread.takeVirtualThreadListToUnblock", .traits = IDLE},
    {"java.lang.ProcessHandleImpl.waitForProcessExit", .traits = IDLE},
    {"sun.nio.ch.Poller.pollLoop", .traits = IDLE},
    {"sun.nio.ch.Poller.pollerLoop", .traits = IDLE},
    {"sun.nio.ch.Poller.subPollerLoop", .traits = IDLE},
    {"sun.nio.ch.Poller.updateLoop", .traits = IDLE},
    {"sun.nio.ch.NioSocketImpl.accept", .traits = IDLE},
    {"sun.nio.ch.ServerSocketChannelImpl.accept", .traits = IDLE},
    {"java.net.PlainSocketImpl.socketAccept", .traits = IDLE},
    {"sun.nio.fs.LinuxWatchService.poll", .traits = IDLE},
    {"sun.nio.fs.AbstractWatchService.", .traits = IDLE},
    {"jdk.jfr.internal.PlatformRecorder.takeNap", .traits = IDLE},
    {"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", .traits = IDLE},
    {"org.apache.catalina.core.StandardServer.await", .traits = IDLE},
    {"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll", .traits = IDLE},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.reservedWait",
     .traits = IDLE},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.waitForTask",
     .traits = IDLE},
    {"io.netty.util.concurrent.SingleThreadEventExecutor.takeTask", .traits = IDLE},
    {"io.netty.util.concurrent.GlobalEventExecutor.takeTask", .traits = IDLE},
    {"io.netty.util.HashedWheelTimer$Worker.waitForNextTick", .traits = IDLE},
    {"org.jboss.threads.EnhancedQueueExecutor$PoolThreadNode.park", .traits = IDLE},
    {"com.lmax.disruptor.ProcessingSequenceBarrier.waitFor", .traits = IDLE},
    {"kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.park", .traits = IDLE},
};

static const struct {
    int number;
    enum cause_id cause;
    bool idle;
} system_calls[] = {
    {SYS_futex, CAUSE_NATIVE_LOCK, false},     {SYS_nanosleep, CAUSE_SLEEP, false},
    {SYS_clock_nanosleep, CAUSE_SLEEP, false}, {SYS_epoll_pwait, CAUSE_NET_WAIT, true},
    {SYS_epoll_pwait2, CAUSE_NET_WAIT, true},  {SYS_io_uring_enter, CAUSE_NET_WAIT, true},
    {SYS_accept, CAUSE_NET_WAIT, true},        {SYS_accept4, CAUSE_NET_WAIT, true},
    {SYS_connect, CAUSE_NET_WAIT, false},      {SYS_recvfrom, CAUSE_NET_WAIT, false},
    {SYS_recvmsg, CAUSE_NET_WAIT, false},      {SYS_sendto, CAUSE_NET_WAIT, false},
    {SYS_sendmsg, CAUSE_NET_WAIT, false},      {SYS_ppoll, CAUSE_NET_WAIT, false},
    {SYS_pselect6, CAUSE_NET_WAIT, false},
#ifdef SYS_poll
    {SYS_poll, CAUSE_NET_WAIT, false},         {SYS_select, CAUSE_NET_WAIT, false},
    {SYS_epoll_wait, CAUSE_NET_WAIT, true},    {SYS_open, CAUSE_FILE_IO, false},
#endif
    {SYS_read, CAUSE_FILE_IO, false},          {SYS_readv, CAUSE_FILE_IO, false},
    {SYS_pread64, CAUSE_FILE_IO, false},       {SYS_write, CAUSE_FILE_IO, false},
    {SYS_writev, CAUSE_FILE_IO, false},        {SYS_pwrite64, CAUSE_FILE_IO, false},
    {SYS_openat, CAUSE_FILE_IO, false},        {SYS_fsync, CAUSE_FILE_IO, false},
    {SYS_fdatasync, CAUSE_FILE_IO, false},     {SYS_msync, CAUSE_FILE_IO, false},
    {SYS_ftruncate, CAUSE_FILE_IO, false},     {SYS_fallocate, CAUSE_FILE_IO, false},
    {SYS_flock, CAUSE_FILE_IO, false},         {SYS_fcntl, CAUSE_FILE_IO, false},
    {SYS_sendfile, CAUSE_FILE_IO, false},      {SYS_copy_file_range, CAUSE_FILE_IO, false},
};

static const char *const taking_names[] = {".take",     ".poll",     ".dequeue",   ".getTask",
                                           ".nextTask", ".takeTask", ".awaitWork", ".waitForWork"};

void cause_reader_free(struct cause_reader *reader)
{
    free(reader->frames.items);
}

static bool is_plumbing(const char *name)
{
    return text_starts_with(name, "java.") || text_starts_with(name, "jdk.") ||
           text_starts_with(name, "sun.") || strstr(name, "$$Lambda.");
}

static struct frame_signs look_up(struct frame_view frame)
{
    /* The longest prefix, so that the table's order does not matter. */
    size_t best = 0;
    struct frame_signs found = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strlen(rules[i].prefix) > best && frame_is(frame.name, rules[i].prefix)) {
            best = strlen(rules[i].prefix);
            found = (struct frame_signs){rules[i].traits, (uint16_t)(i + 1)};
        }
    }
    found.traits |= LOOKED_UP;
    if (frame.kind >= FRAME_NATIVE)
        return found;
    bool initializes = text_ends_with(frame.name, ".<clinit>");
    bool is_own = initializes || (!is_plumbing(frame.name) && (!best || found.traits & IN_TASK));
    found.traits |= HAS_JAVA | (initializes ? IN_INITIALIZER : 0) | (is_own ? IS_OWN : 0) |
                    (text_ends_with(frame.name, ".main") ? IN_MAIN : 0) |
                    (frame_owner(frame.name, frame.kind) == OWNER_APPLICATION ? IN_APPLICATION : 0);
    for (size_t i = 0; i < COUNT_OF(taking_names); i++)
        found.traits |= text_ends_with(frame.name, taking_names[i]) ? TAKES_WORK : 0;
    return found;
}

struct signs {
    enum cause_id cause;
    enum strength strength;
    unsigned traits;
    size_t own_frames; /* Java frames from outside the JDK */
};

static void read_frames(struct cause_reader *reader, const struct walk *walk, struct signs *signs)
{
    for (size_t i = walk ? walk->count : 0; i--;) {
        uint32_t frame = walk->frames[i];
        struct frame_signs *known = &ARRAY_RESERVE(reader->frames, (size_t)frame + 1)[frame];
        if (!known->traits)
            *known = look_up(encoder_frame_view(walk->encoder, frame));
        const struct rule *rule = known->rule ? &rules[known->rule - 1] : &(struct rule){0};
        bool in_run_loop = signs->own_frames <= RUN_LOOP_DEPTH && walk->state == STACK_WHOLE;
        signs->traits |= known->traits & ~(in_run_loop ? 0U : TAKES_WORK);
        if (known->traits & IDLE_IN_RUN_LOOP && in_run_loop)
            signs->traits |= IDLE;
        if (rule->strength && rule->strength >= signs->strength) {
            signs->cause = rule->cause;
            signs->strength = rule->strength;
        }
        signs->own_frames += (known->traits & IS_OWN) != 0;
    }
}

/* File I/O holds the carrier too, but that is no pinning: the JDK starts a spare carrier for it. */
static const char *pinning_reason(const struct signs *signs, const struct ring_event *wait)
{
    if (signs->cause == CAUSE_MONITOR)
        return signs->traits & WAITS_FOR_NOTIFY || wait->wait.flags & WAIT_FOR_NOTIFY
                   ? "Object.wait"
               : signs->traits & IN_INITIALIZER ? "class initializer"
                                                : "monitor";
    if (signs->traits & PARKS_CARRIER && signs->strength < OVERRIDING)
        return signs->traits & IN_INITIALIZER ? "class initializer"
               : signs->traits & CALLS_JAVA   ? "native frame"
                                              : "monitor";
    bool in_native_code = wait->wait.flags & WAIT_IN_NATIVE && signs->cause != CAUSE_FILE_IO &&
                          signs->strength < OVERRIDING;
    return in_native_code ? "native frame" : NULL;
}

/* What the kernel saw. Only where the stack falls short does the thread's status count. */
static struct signs signs_of_event(const struct ring_event *wait, const struct walk *walk)
{
    unsigned flags = wait->wait.flags;
    struct signs signs = {flags & WAIT_FOR_IO ? CAUSE_FILE_IO : CAUSE_OTHER_WAIT, NO_SIGN, 0, 0};
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (system_calls[i].number == wait->wait.system_call)
            signs = (struct signs){system_calls[i].cause, BY_SYSTEM_CALL,
                                   system_calls[i].idle ? IDLE : 0, 0};
    if (flags & WAIT_ON_SOCKET)
        signs.cause = CAUSE_NET_WAIT;
    if (flags & (WAIT_ASLEEP | WAIT_PARKED) && signs.cause == CAUSE_NATIVE_LOCK &&
        (!walk || walk->state != STACK_WHOLE))
        signs.cause = flags & WAIT_ASLEEP ? CAUSE_SLEEP : CAUSE_PARK;
    if (flags & (WAIT_TO_ENTER | WAIT_FOR_NOTIFY))
        signs = (struct signs){CAUSE_MONITOR, PLAIN,
                               flags & WAIT_TO_ENTER ? TAKES_LOCK : AWAITS_SIGNAL, 0};
    return signs;
}

static const char *awaited(const struct signs *signs)
{
    return signs->traits & TAKES_LOCK ? "lock" : signs->traits & AWAITS_TASK ? "task" : NULL;
}

/* Whether it sleeps or waits for any event, and not for a lock or for a task that is due. */
static bool waits_for_event(const struct signs *signs, const struct walk *walk)
{
    return walk && walk->state == STACK_WHOLE && signs->traits & HAS_JAVA &&
           (signs->cause == CAUSE_SLEEP || signs->cause == CAUSE_PARK ||
            signs->traits & AWAITS_SIGNAL) &&
           !(signs->traits & TAKES_LOCK) &&
           !(signs->traits & AWAITS_TASK && signs->traits & IN_TASK);
}

/*
 * Whether a long wait for an event is a rest: a timer, a hand-written queue of work, or if it has
 * not ended, the main thread's wait for the end or the wait of a library's own thread.
 */
static bool is_rest(const struct signs *signs, bool is_open)
{
    unsigned traits = signs->traits;
    return signs->own_frames == 1 || (traits & TAKES_WORK && traits & AWAITS_SIGNAL) ||
           (is_open && traits & IN_MAIN && traits & AWAITS_SIGNAL) ||
           (is_open && !(traits & (IN_APPLICATION | IN_TASK | AWAITS_TASK)));
}

struct wait_reason cause_of_wait(struct cause_reader *reader, const struct ring_event *wait,
                                 const struct walk *walk, bool is_jvm)
{
    unsigned flags = wait->wait.flags;
    struct signs signs = signs_of_event(wait, walk);
    read_frames(reader, walk, &signs);
    if (flags & WAIT_STOPPED || signs.traits & IS_STOPPED)
        return (struct wait_reason){.cause = CAUSE_STOPPED};
    if (signs.traits & IS_OVER_HIGH)
        return (struct wait_reason){.cause = CAUSE_MEMORY_HIGH};
    if (flags & WAIT_IN_FAULT)
        return (struct wait_reason){.cause = CAUSE_MAJOR_FAULT};
    /* In a JVM, only the stack tells a lock of its own from a safepoint or a stall for memory. */
    if (is_jvm && !walk && signs.cause == CAUSE_NATIVE_LOCK)
        signs.cause = CAUSE_OTHER_WAIT;
    struct wait_reason reason = {.cause = signs.cause,
                                 .awaits = awaited(&signs),
                                 .pinned = wait->vthread > 0 ? pinning_reason(&signs, wait) : NULL};
    if (reason.pinned)
        return reason;

    /* The JVM's own threads, which run no Java code, sleep until there is work for them. */
    bool is_jvms_own = is_jvm && walk && walk->state == STACK_WHOLE && !(signs.traits & HAS_JAVA) &&
                       signs.cause != CAUSE_FILE_IO && signs.cause != CAUSE_MAJOR_FAULT;
    if (cause_has(signs.cause, IS_SHORTAGE) && signs.traits & HAS_JAVA)
        return reason;
    bool for_event = waits_for_event(&signs, walk), is_open = flags & WAIT_IS_OPEN;
    reason.is_idle_site = signs.traits & IDLE || is_jvms_own || (for_event && !signs.own_frames);
    int64_t earlier = is_open ? wait->wait.earlier_ms * MILLISECOND : 0;
    bool is_long = (int64_t)wait->wait.parts[WAIT_BLOCKED] + earlier >= TIMER_TIME;
    /* Outside Java no list knows where threads rest, and at an exit their stacks are gone. */
    bool is_stuck = signs.traits & TAKES_LOCK || flags & WAIT_FOR_IO;
    bool was_never_woken =
        flags & WAIT_AT_EXIT || (earlier && !is_jvm && !(flags & WAIT_ON_SOCKET));
    reason.idle = reason.is_idle_site || flags & (WAIT_ON_STDIN | WAIT_FOR_CLIENT) ||
                  (for_event && is_long && is_rest(&signs, is_open)) ||
                  (was_never_woken && !is_stuck);
    return reason;
}

struct wait_reason cause_of_unmount(struct cause_reader *reader, const struct walk *walk,
                                    bool is_open)
{
    struct signs signs = {.cause = CAUSE_OTHER_WAIT};
    read_frames(reader, walk, &signs);
    bool is_whole = signs.strength != NO_SIGN && walk && walk->state == STACK_WHOLE;
    return (struct wait_reason){
        .cause = signs.cause,
        .awaits = awaited(&signs),
        .idle = signs.traits & IDLE || (is_whole && !signs.own_frames) ||
                (is_whole && is_open && waits_for_event(&signs, walk) && is_rest(&signs, true))};
}

const char *blocked_cause_name(enum cause_id cause)
{
    return cause == CAUSE_RUN_QUEUE ? "yield" : causes[cause].name;
}

bool system_call_waits_for_work(int number)
{
    for (size_t i = 0; number != SYS_futex && i < COUNT_OF(system_calls); i++)
        if (system_calls[i].number == number)
            return system_calls[i].idle;
    return false;
}
