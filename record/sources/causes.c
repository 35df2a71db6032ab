#include "record/sources/causes.h"

#include <string.h>
#include <sys/syscall.h>

#include "common/text.h"
#include "common/units.h"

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
};

/* A run loop calls take() itself, or through one helper. */
enum {
    RUN_LOOP_DEPTH = 2
};

/* A sleep or park this long, right in a thread's first method, is a timer or a wait for the end. */
#define TIMER_TIME (450 * MILLISECOND)

static const struct rule {
    const char *prefix; /* of a frame's name */
    const char *cause;
    enum strength strength;
    unsigned traits;
} rules[] = {
    /* The kernel. */
    {"handle_mm_fault", "major_fault", OVERRIDING, 0},
    {"sock_recvmsg", "net_wait", WEAK, 0},
    {"sock_read_iter", "net_wait", WEAK, 0},
    {"sock_write_iter", "net_wait", WEAK, 0},
    {"sock_sendmsg", "net_wait", WEAK, 0},
    {"sk_wait_data", "net_wait", WEAK, 0},
    {"sk_stream_wait", "net_wait", WEAK, 0},

    /* HotSpot. */
    {"SafepointSynchronize::block", "safepoint", OVERRIDING, 0},
    {"SafepointMechanism::process", "safepoint", OVERRIDING, 0},
    {"SafepointSynchronize::handle_polling_page", "safepoint", OVERRIDING, 0},
    {"VMThread::execute", "safepoint", STRONG, 0},
    {"VMThread::wait_until_executed", "safepoint", STRONG, 0},
    {"ZPageAllocator::alloc_page", "alloc_stall", STRONG, 0},
    {"XPageAllocator::alloc_page", "alloc_stall", STRONG, 0},
    {"ShenandoahControlThread::handle_alloc_failure", "alloc_stall", STRONG, 0},
    {"ShenandoahController::handle_alloc_failure", "alloc_stall", STRONG, 0},
    {"ShenandoahPacer::", "alloc_stall", STRONG, 0},
    {"ObjectMonitor::", "monitor", PLAIN, 0},
    {"Continuation::try_preempt", "monitor", PLAIN, 0},
    {"JavaCalls::call_helper", NULL, NO_SIGN, CALLS_JAVA},

    /* The JDK. */
    {"java.lang.Object.wait", "monitor", PLAIN, WAITS_FOR_NOTIFY},
    {"jdk.internal.misc.Unsafe.park", "park", WEAK, 0},
    {"sun.misc.Unsafe.park", "park", WEAK, 0},
    {"java.lang.VirtualThread.parkOnCarrierThread", "park", WEAK, PARKS_CARRIER},
    {"java.lang.VirtualThread.park", "park", WEAK, 0},
    {"java.lang.VirtualThread.tryYield", "yield", WEAK, 0},
    {"java.lang.Thread.sleep", "sleep", STRONG, 0},
    {"sun.nio.ch.Poller.poll", "net_wait", STRONG, 0},
    {"sun.nio.ch.NioSocketImpl.park", "net_wait", STRONG, 0},
    {"sun.nio.ch.Net.poll", "net_wait", STRONG, 0},
    {"java.net.SocketInputStream.socketRead", "net_wait", STRONG, 0},
    {"java.net.SocketOutputStream.socketWrite", "net_wait", STRONG, 0},
    {"sun.nio.ch.SocketDispatcher.", "net_wait", STRONG, 0},

    /* Places where a thread waits for work. */
    {"java.util.concurrent.ThreadPoolExecutor.getTask", NULL, NO_SIGN, IDLE},
    {"java.util.concurrent.ForkJoinPool.awaitWork", NULL, NO_SIGN, IDLE},
    {"java.util.concurrent.DelayScheduler.loop", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedBlockingQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedBlockingDeque.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.ArrayBlockingQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.PriorityBlockingQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.LinkedTransferQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.SynchronousQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.DelayQueue.take", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.lang.Thread.join", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.util.concurrent.ThreadPoolExecutor.awaitTermination", NULL, NO_SIGN, IDLE},
    {"java.util.concurrent.ThreadPerTaskExecutor.awaitTermination", NULL, NO_SIGN,
     IDLE_IN_RUN_LOOP},
    {"java.lang.ref.ReferenceQueue.remove", NULL, NO_SIGN, IDLE},
    {"java.lang.ref.Reference.waitForReferencePendingList", NULL, NO_SIGN, IDLE},
    {"java.lang.ref.Reference.tryHandlePending", NULL, NO_SIGN, IDLE_IN_RUN_LOOP},
    {"java.lang.VirtualThread.takeVirtualThreadListToUnblock", NULL, NO_SIGN, IDLE},
    {"java.lang.ProcessHandleImpl.waitForProcessExit", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.Poller.pollLoop", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.Poller.pollerLoop", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.Poller.subPollerLoop", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.Poller.updateLoop", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.NioSocketImpl.accept", NULL, NO_SIGN, IDLE},
    {"sun.nio.ch.ServerSocketChannelImpl.accept", NULL, NO_SIGN, IDLE},
    {"java.net.PlainSocketImpl.socketAccept", NULL, NO_SIGN, IDLE},
    {"sun.nio.fs.LinuxWatchService.poll", NULL, NO_SIGN, IDLE},
    {"sun.nio.fs.AbstractWatchService.", NULL, NO_SIGN, IDLE},
    {"jdk.jfr.internal.PlatformRecorder.takeNap", NULL, NO_SIGN, IDLE},
    {"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", NULL, NO_SIGN, IDLE},
    {"org.apache.catalina.core.StandardServer.await", NULL, NO_SIGN, IDLE},
    {"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll", NULL, NO_SIGN, IDLE},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.reservedWait", NULL,
     NO_SIGN, IDLE},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.waitForTask", NULL,
     NO_SIGN, IDLE},
    {"io.netty.util.concurrent.SingleThreadEventExecutor.takeTask", NULL, NO_SIGN, IDLE},
    {"io.netty.util.concurrent.GlobalEventExecutor.takeTask", NULL, NO_SIGN, IDLE},
    {"io.netty.util.HashedWheelTimer$Worker.waitForNextTick", NULL, NO_SIGN, IDLE},
    {"org.jboss.threads.EnhancedQueueExecutor$PoolThreadNode.park", NULL, NO_SIGN, IDLE},
    {"com.lmax.disruptor.ProcessingSequenceBarrier.waitFor", NULL, NO_SIGN, IDLE},
    {"kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.park", NULL, NO_SIGN, IDLE},
};

static const struct {
    int number;
    const char *cause;
    bool idle;
} system_calls[] = {
    {SYS_futex, "native_lock", false},     {SYS_nanosleep, "sleep", false},
    {SYS_clock_nanosleep, "sleep", false}, {SYS_epoll_pwait, "net_wait", true},
    {SYS_epoll_pwait2, "net_wait", true},  {SYS_io_uring_enter, "net_wait", true},
    {SYS_accept, "net_wait", true},        {SYS_accept4, "net_wait", true},
    {SYS_connect, "net_wait", false},      {SYS_recvfrom, "net_wait", false},
    {SYS_recvmsg, "net_wait", false},      {SYS_sendto, "net_wait", false},
    {SYS_sendmsg, "net_wait", false},      {SYS_ppoll, "net_wait", false},
    {SYS_pselect6, "net_wait", false},
#ifdef SYS_poll
    {SYS_poll, "net_wait", false},         {SYS_select, "net_wait", false},
    {SYS_epoll_wait, "net_wait", true},    {SYS_open, "file_io", false},
#endif
    {SYS_read, "file_io", false},          {SYS_readv, "file_io", false},
    {SYS_pread64, "file_io", false},       {SYS_write, "file_io", false},
    {SYS_writev, "file_io", false},        {SYS_pwrite64, "file_io", false},
    {SYS_openat, "file_io", false},        {SYS_fsync, "file_io", false},
    {SYS_fdatasync, "file_io", false},     {SYS_msync, "file_io", false},
    {SYS_ftruncate, "file_io", false},     {SYS_fallocate, "file_io", false},
    {SYS_flock, "file_io", false},         {SYS_fcntl, "file_io", false},
    {SYS_sendfile, "file_io", false},      {SYS_copy_file_range, "file_io", false},
};

/* What a frame's name can be besides a rule. Rules count from FIRST_RULE. */
enum {
    NOT_LOOKED_UP,
    NO_RULE,
    PLUMBING,
    INITIALIZER,
    FIRST_RULE
};
_Static_assert(COUNT_OF(rules) + FIRST_RULE <= UINT8_MAX, "a rule's number fits a byte");

void cause_reader_free(struct cause_reader *reader)
{
    free(reader->rules.items);
}

static bool is_plumbing(const char *name)
{
    return text_starts_with(name, "java.") || text_starts_with(name, "jdk.") ||
           text_starts_with(name, "sun.") || strstr(name, "$$Lambda.");
}

static uint8_t look_up(const char *name)
{
    /* The longest prefix, so that the table's order does not matter. */
    size_t best = 0;
    uint8_t found = text_ends_with(name, ".<clinit>") ? INITIALIZER
                    : is_plumbing(name)               ? PLUMBING
                                                      : NO_RULE;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strlen(rules[i].prefix) > best && text_starts_with(name, rules[i].prefix)) {
            best = strlen(rules[i].prefix);
            found = (uint8_t)(FIRST_RULE + i);
        }
    }
    return found;
}

struct signs {
    const char *cause;
    enum strength strength;
    unsigned traits;
    size_t own_frames; /* Java frames from outside the JDK */
};

static void read_frames(struct cause_reader *reader, const struct walk *walk, struct signs *signs)
{

    for (size_t i = walk ? walk->count : 0; i--;) {
        uint32_t frame = walk->frames[i];
        struct frame_view view = encoder_frame_view(walk->encoder, frame);
        ARRAY_RESERVE(reader->rules, (size_t)frame + 1);
        if (reader->rules.items[frame] == NOT_LOOKED_UP)
            reader->rules.items[frame] = look_up(view.name);
        uint8_t number = reader->rules.items[frame];
        const struct rule *rule =
            number >= FIRST_RULE ? &rules[number - FIRST_RULE] : &(struct rule){0};
        signs->traits |= rule->traits | (number == INITIALIZER ? IN_INITIALIZER : 0);
        if (rule->traits & IDLE_IN_RUN_LOOP && signs->own_frames <= RUN_LOOP_DEPTH &&
            walk->state == STACK_WHOLE)
            signs->traits |= IDLE;
        if (rule->strength && rule->strength >= signs->strength) {
            signs->cause = rule->cause;
            signs->strength = rule->strength;
        }
        signs->traits |= view.kind < FRAME_NATIVE ? HAS_JAVA : 0;
        signs->own_frames +=
            view.kind < FRAME_NATIVE && (number == NO_RULE || number == INITIALIZER);
    }
}

static bool is(const struct signs *signs, const char *cause)
{
    return strcmp(signs->cause, cause) == 0;
}

/* File I/O holds the carrier too, but that is no pinning: the JDK starts a spare carrier for it. */
static const char *pinning_reason(const struct signs *signs, const struct ring_event *wait)
{
    if (is(signs, "monitor"))
        return signs->traits & WAITS_FOR_NOTIFY || wait->wait.flags & WAIT_FOR_NOTIFY
                   ? "Object.wait"
               : signs->traits & IN_INITIALIZER ? "class initializer"
                                                : "monitor";
    if (signs->traits & PARKS_CARRIER && signs->strength < OVERRIDING)
        return signs->traits & IN_INITIALIZER ? "class initializer"
               : signs->traits & CALLS_JAVA   ? "native frame"
                                              : "monitor";
    bool in_native_code =
        wait->wait.flags & WAIT_IN_NATIVE && !is(signs, "file_io") && signs->strength < OVERRIDING;
    return in_native_code ? "native frame" : NULL;
}

struct verdict cause_of_wait(struct cause_reader *reader, const struct ring_event *wait,
                             const struct walk *walk, bool is_jvm)
{
    unsigned flags = wait->wait.flags;
    if (flags & WAIT_IN_FAULT)
        return (struct verdict){.cause = "major_fault"};
    struct signs signs = {flags & WAIT_FOR_IO ? "file_io" : "other_wait", NO_SIGN, 0, 0};
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (system_calls[i].number == wait->wait.system_call)
            signs = (struct signs){system_calls[i].cause, BY_SYSTEM_CALL,
                                   system_calls[i].idle ? IDLE : 0, 0};
    if (flags & (WAIT_TO_ENTER | WAIT_FOR_NOTIFY))
        signs = (struct signs){"monitor", PLAIN, 0, 0};
    read_frames(reader, walk, &signs);
    /* In a JVM, only the stack tells a park or a sleep from a lock of its own. */
    if (is_jvm && !walk && is(&signs, "native_lock"))
        signs.cause = "other_wait";

    struct verdict verdict = {.cause = signs.cause,
                              .pinned = wait->vthread > 0 ? pinning_reason(&signs, wait) : NULL};
    /* The JVM's own threads, which run no Java code, sleep until there is work for them. */
    bool is_jvms_own = is_jvm && walk && walk->state == STACK_WHOLE && !(signs.traits & HAS_JAVA) &&
                       !is(&signs, "file_io") && !is(&signs, "major_fault");
    bool waits_for_event = is(&signs, "sleep") || is(&signs, "park") || flags & WAIT_FOR_NOTIFY;
    bool is_whole = walk && walk->state == STACK_WHOLE && signs.traits & HAS_JAVA;
    verdict.is_idle_site = !verdict.pinned && (signs.traits & IDLE || is_jvms_own ||
                                               (waits_for_event && is_whole && !signs.own_frames));
    bool is_timer = waits_for_event && is_whole && signs.own_frames == 1 &&
                    (int64_t)wait->wait.parts[WAIT_BLOCKED] >= TIMER_TIME;
    bool reads_stdin = flags & WAIT_ON_STDIN && wait->wait.system_call == SYS_read;
    /* A thread that nothing woke had nothing to do, unless it was stuck at a monitor or a disk. */
    bool never_woken = flags & WAIT_IN_VAIN && !(flags & WAIT_TO_ENTER) && !(flags & WAIT_FOR_IO);
    verdict.idle =
        verdict.is_idle_site || (!verdict.pinned && (is_timer || reads_stdin || never_woken));
    return verdict;
}

struct verdict cause_of_unmount(struct cause_reader *reader, const struct walk *walk)
{
    struct signs signs = {0};
    read_frames(reader, walk, &signs);
    return (struct verdict){
        .cause = signs.cause,
        .idle = signs.traits & IDLE ||
                (signs.cause && walk && walk->state == STACK_WHOLE && !signs.own_frames)};
}
