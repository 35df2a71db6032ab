/*
 * Source `waits`. A wait is timed at sched_switch, where the woken thread's memory cannot be read.
 * So a long one is left pending, and sent with its stack by the first program that runs in that
 * thread. The recorder loads the best of the three that this kernel allows.
 */
#include "bpf/lib/text.h"

#include "bpf/lib/blockers.h"
#include "bpf/waits/io_limits.h"
#include "bpf/waits/peers.h"
#include "bpf/waits/rivals.h"
#include "bpf/waits/theft.h"
#include "bpf/waits/wait_sites.h"
#include "bpf/waits/waits.h"
#include "bpf/waits/wakers.h"

enum {
    LONG_CPU_WAIT_NS = 20 * NS_PER_MS,
    CPU_WAIT_PERIOD_NS = 20 * NS_PER_MS,
    CPU_WAIT_BURST = 100,
};

/*
 * The record of a wait that gets a stack. A program never runs twice at once on a CPU, but the
 * second that some kernels need can run while the first is preempted.
 */
enum wake_program {
    MAIN_PROGRAM,
    SECOND_PROGRAM,
    WAKE_PROGRAM_COUNT
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, WAKE_PROGRAM_COUNT);
    __type(key, __u32);
    __type(value, struct ring_text);
} wait_texts SEC(".maps");

static __always_inline void fill_links(const struct probe *probe, struct wait_links *links)
{
    const struct thread_state *thread = probe->thread;
    __u64 threshold = probe->settings->wait_threshold;
    *links = (struct wait_links){.waker = thread->wait.waker,
                                 .blocker = thread->wait.blocker,
                                 .is_io_throttled = thread->wait.is_io_throttled};
    if (thread->wait.parts[WAIT_BLOCKED] && thread->wait.parts[WAIT_BLOCKED] < threshold)
        links->brief_io = thread->wait.brief_io;
    if (thread->wait.parts[WAIT_RUN_QUEUE])
        links->rival = thread->rival;
}

/* `idle_site` may be 0. One tells the cause, so only the waker matters, or a rival for the CPU. */
static __noinline void send_without_stack(const struct probe *probe, __u32 idle_site)
{
    struct thread_state *thread = probe->thread;
    struct bare_wait wait = {.event = probe_bare_event(probe, EVENT_WAIT, 0), .room = {0}};
    wait.event.vthread = idle_site ? 0 : thread->wait.vthread;
    fill_wait(probe, &wait.event);
    fill_links(probe, &wait.links);
    wait.event.wait.site = idle_site;
    bool is_plain = idle_site && !thread->wait.parts[WAIT_RUN_QUEUE];
    wait.event.wait.flags |= is_plain ? WAIT_HAS_WAKER : WAIT_HAS_LINKS;
    if (is_plain)
        lane_send(probe, &wait, sizeof wait.event + ROOM_OF_WAKER);
    else
        lane_send(probe, &wait, sizeof wait);
}

static __always_inline void give_up_on_stack(const struct probe *probe)
{
    if (!probe->thread->announced)
        probe_announce(probe, probe->thread->wait.from_ts, NULL, false);
    send_without_stack(probe, 0);
    probe->thread->wait.is_pending = false;
}

/* What only the thread that goes to sleep can see. */
static __noinline void note_blocking(const struct probe *probe)
{
    struct thread_state *thread = probe->thread;
    struct wait_state *wait = &thread->wait;
    wait->is_at_idle_site =
        !wait->vthread && is_idle_place(&probe->settings->idle_places, thread->serial,
                                        PT_REGS_SP(registers_of(probe->task)));
    if (thread->carrier.has_carried && !wait->vthread)
        thread->mount.has_rested = true;
    int call = wait->is_at_idle_site ? -1 : system_call_of(probe->task);
    wait->may_be_io = call >= 0 && call != __NR_futex && !is_epoll(call);
    if (!wait->may_be_io || wait->brief_io.ns >= probe->settings->wait_threshold)
        wait->brief_io = (struct brief_io){0};
    if (wait->is_for_io)
        wait->is_io_throttled = is_io_throttled();
    else if (call == __NR_futex && thread->is_java_thread)
        note_blocker(jvm_of(probe), thread->vm_thread,
                     wait->vthread > 0 ? thread->carrier.current_slot : 0, &wait->blocker);
}

/* A sleeper that runs from `ts` was not ready all along, even if no program saw it woken. */
static __always_inline void note_unseen_wake(struct wait_state *wait, __u64 ts)
{
    if (!wait->is_blocked || wait->woken_ts)
        return;
    wait->woken_ts = ts;
    wait->waker = (struct waker){0};
}

/* Of a task that is getting its CPU, by the scheduler's own note. 0 where that keeps none. */
static __noinline __u64 time_in_queue(const struct probe *probe)
{
    struct task_struct *task = probe->task;
    if (!bpf_core_field_exists(task->sched_info) || !bpf_core_field_exists(task->se.cfs_rq))
        return 0;
    __u64 queued = task->sched_info.last_queued, clock = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
    return queued && queued < clock ? clock - queued : 0;
}

/* The kernel ran no program as the thread got its CPU, but the scheduler knows when that was. */
static __noinline void end_unseen_wait(const struct probe *probe, __u64 now)
{
    struct wait_state *wait = &probe->thread->wait;
    __u64 ts = now - last_slice_of(probe->task);
    note_unseen_wake(wait, ts);
    wait->is_pending |=
        end_wait(probe, ts > wait->woken_ts && ts < now ? ts : wait->woken_ts, false);
    probe->thread->rival.dur = 0;
    if (!wait->is_blocked)
        wait->waker = (struct waker){0};
}

static __always_inline void leave_cpu(const struct probe *probe, __u64 now, bool preempted)
{
    struct thread_state *thread = probe->thread;
    struct wait_state *wait = &thread->wait;
    bool blocks = !preempted && probe->task->__state;
    if (wait->off_ts > ON_CPU) {
        end_unseen_wait(probe, now);
        wait->system_call = -1;
    } else if (wait->is_pending && !blocks && is_at_noted_place(probe)) {
        /* schedule() can switch again before it returns. The wait then goes on, for a CPU. */
        wait->off_ts = now;
        note_runnable(probe);
        return;
    }
    if (wait->is_pending) {
        give_up_on_stack(probe);
        probe_count_loss(probe, LOSS_STACK_MISSED);
    }
    wait->off_ts = now;
    wait->woken_ts = 0;
    wait->is_blocked = blocks;
    wait->is_interruptible = wait->is_blocked && probe->task->__state & STATE_INTERRUPTIBLE;
    wait->is_io_throttled = false;
    wait->blocker = (struct blocker_note){0};
    wait->queue = 0;
    if (!wait->is_blocked)
        note_runnable(probe);
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf's macro has no default. */
    wait->is_for_io = BPF_CORE_READ_BITFIELD(probe->task, in_iowait);
    wait->is_stopped = is_stopped(probe->task);
    wait->is_in_fault = thread->fault_start && system_call_of(probe->task) < 0;
    wait->vthread = thread->carrier.has_carried || probe->settings->wakes_unseen
                        ? probe_event(probe, EVENT_WAIT, now).vthread
                        : 0;
    if (wait->is_blocked)
        note_blocking(probe);
}

/*
 * Waits for I/O can each be under the threshold, and still be all of a thread's time. They are
 * summed until it waits for something else. The one with which they reach the threshold is sent.
 */
static __always_inline bool completes_brief_io(const struct probe *probe)
{
    struct wait_state *wait = &probe->thread->wait;
    __u64 dur = wait->runnable_ts - wait->from_ts;
    if (!wait->may_be_io || !dur || wait->parts[WAIT_BLOCKED] || wait->waker.is_followed)
        return false;
    wait->brief_io.count++;
    if (dur / 1000 > wait->brief_io.longest_us)
        wait->brief_io.longest_us = dur / 1000;
    if ((wait->brief_io.ns += dur) < probe->settings->wait_threshold)
        return false;
    wait->parts[WAIT_BLOCKED] = dur;
    note_place(probe);
    return true;
}

/* None is found on a CPU that was idle. A timer that came late waited for a CPU of its own. */
static __always_inline void find_rival_of_wait(const struct probe *probe)
{
    struct thread_state *thread = probe->thread;
    __u32 timers_cpu = thread->wait.waker.late_on_cpu - 1;
    thread->rival.dur = 0;
    find_rival(probe->counters, thread->wait.runnable_ts, &thread->rival);
    find_rival(bpf_map_lookup_elem(&shared_counters, &timers_cpu), thread->wait.runnable_ts,
               &thread->rival);
}

static __always_inline void take_cpu(const struct probe *probe, __u64 now)
{
    struct wait_state *wait = &probe->thread->wait;
    __u64 off_ts = wait->off_ts;
    bool goes_on = wait->is_pending;
    probe->counters->running_since = now;
    if (wait->is_blocked && !wait->woken_ts)
        note_unseen_wake(wait, now - time_in_queue(probe));
    bool is_long = end_wait(probe, now, false);
    wait->is_pending |= is_long;
    /* A waker can come before the switch, so it is that of this wait whenever the thread slept. */
    if (off_ts && !wait->is_blocked)
        wait->waker = (struct waker){0};
    if (wait->waker.is_followed && off_ts != ON_CPU && !goes_on && !wait->parts[WAIT_BLOCKED])
        send_wakeup(probe, wait->from_ts, wait->runnable_ts - wait->from_ts,
                    wait->is_at_idle_site || !off_ts);
    if (is_long && wait->waker.kind == WAKER_KERNEL &&
        has_timed_out(probe->task, wait->system_call, wait->parts[WAIT_BLOCKED]))
        wait->waker.kind = WAKER_TIMEOUT;
    if (wait->is_blocked && wait->from_ts == off_ts && completes_brief_io(probe))
        wait->is_pending = true;
    if (is_long && wait->parts[WAIT_RUN_QUEUE])
        find_rival_of_wait(probe);
    /* Only a sleep in a system call is followed by the exit from one. */
    if (wait->is_pending && probe->settings->wakes_unseen && system_call_of(probe->task) < 0)
        give_up_on_stack(probe);
    if (now - wait->totals_ts >= TOTALS_PERIOD_NS)
        send_wait_totals(probe, now);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_WAITS))
        return 0;
    note_theft(&probe, previous);
    __u64 now = 0;
    __u32 tid = 0;
    if (probe_focus(&probe, previous)) {
        now = bpf_ktime_get_ns();
        tid = probe.thread->tid;
        leave_cpu(&probe, now, preempted);
    }
    note_slice(&probe, previous, next, tid, now);
    bool is_targets = probe_focus(&probe, next);
    if (is_targets)
        take_cpu(&probe, now ? now : bpf_ktime_get_ns());
    probe.counters->settled_task = is_targets && probe.thread->wait.is_pending ? -1 : next->pid;
    return 0;
}

/* A timer on the wall clock would seem late whenever that is set forward. */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer *timer)
{
    PROBE(probe);
    if (probe_open(&probe, SOURCE_WAITS) && bpf_core_field_exists(timer->node.expires) &&
        bpf_core_field_exists(struct hrtimer_clock_base, offset))
        probe.counters->timer_due_ts = timer->base->offset ? 0 : timer->node.expires;
    return 0;
}

/* The tick is one of these timers. */
SEC("tp_btf/hrtimer_expire_exit")
int BPF_PROG(on_timer_end)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_WAITS))
        return 0;
    probe.counters->timer_due_ts = 0;
    note_theft(&probe, bpf_get_current_task_btf());
    return 0;
}

/* A sleeper is ready when its timer is due, though the CPU that is to run the timer may be away. */
static __always_inline void note_late_timer(const struct probe *probe, struct wait_state *wait)
{
    __u64 due = probe->counters->timer_due_ts;
    /* One that was due before the wait began may have been set to the past. */
    if (!due || due <= (wait->off_ts ?: probe->settings->followed_ts) ||
        wait->waker.kind != WAKER_KERNEL || wait->woken_ts < due + probe->settings->wait_threshold)
        return;
    wait->woken_ts = due;
    wait->waker.late_on_cpu = probe->cpu + 1;
}

static __always_inline int wake(struct task_struct *task, void *arguments, bool is_new)
{
    PROBE(probe);
    if (!probe_begin_with(&probe, SOURCE_WAITS, task))
        return 0;
    struct wait_state *wait = &probe.thread->wait;
    if (!is_new && !wait->woken_ts)
        wait->woken_ts = bpf_ktime_get_ns();
    wait->is_waking = !is_new;
    note_waker(&probe, arguments);
    note_late_timer(&probe, wait);
    return 0;
}

/* A thread is ready from here on, though the CPU that gets it may itself take a while to wake. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
    return wake(task, ctx, false);
}

/* To start a thread is to hand it work. */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_new_thread, struct task_struct *task)
{
    return wake(task, ctx, true);
}

/* Only now is it known on which of its cgroup's queues the thread is, whose throttling counts. */
SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
    PROBE(probe);
    if (!probe_begin_with(&probe, SOURCE_WAITS, task))
        return 0;
    struct wait_state *wait = &probe.thread->wait;
    if (!wait->woken_ts && wait->is_waking) /* That began before it had left the CPU. */
        wait->woken_ts = wait->off_ts;
    else if (!wait->woken_ts)
        note_unseen_wake(wait, bpf_ktime_get_ns());
    wait->is_waking = false;
    if (!wait->queue)
        note_runnable(&probe);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit)
{
    PROBE(probe);
    if (probe_begin(&probe, SOURCE_WAITS))
        send_wait_totals(&probe, bpf_ktime_get_ns());
    return 0;
}

static __noinline __u32 site_of(const struct probe *probe)
{
    const struct thread_state *thread = probe->thread;
    __u64 sp = PT_REGS_SP(registers_of(probe->task));
    __u32 site = find_wait_site(key_of_site(probe), sp, thread->wait.runnable_ts);
    if (site & SITE_IS_IDLE && !thread->wait.is_at_idle_site)
        add_idle_place(&probe->settings->idle_places, thread->serial, sp);
    return site;
}

static __noinline void describe_wait(const struct probe *probe, struct ring_text *text)
{
    const struct wait_links *links = (const struct wait_links *)text->bytes;
    text->event = probe_event(probe, EVENT_WAIT, probe->thread->wait.from_ts);
    fill_wait(probe, &text->event);
    text->event.wait.flags |= links->path_flags ? WAIT_HAS_PATH : WAIT_HAS_LINKS;
}

/* Its thread has run no user code since the wait, so its stack is as it was. */
static __always_inline void send_wait(void *context, const struct probe *probe, __u32 site,
                                      __u32 program)
{
    struct ring_text *text = bpf_map_lookup_elem(&wait_texts, &program);
    if (!text)
        return;
    fill_links(probe, (struct wait_links *)text->bytes);
    if (probe->thread->wait.parts[WAIT_BLOCKED])
        add_peer(probe, text);
    describe_wait(probe, text);
    add_wait_signs(probe, &text->event);
    text->event.wait.site = site_if_usable(probe, site, ((struct wait_links *)text->bytes)->peer);
    /* A fault has a stack of its own. */
    if (!probe->thread->wait.is_in_fault && !(text->event.wait.site & SITE_IS_KNOWN))
        probe_send_text_and_stack(context, probe, text, STACK_FREQUENT);
    else if (text->event.wait.flags & WAIT_HAS_PATH)
        probe_send_text(probe, text);
    else
        lane_send(probe, text, sizeof(struct bare_wait));
}

/*
 * On a busy host, most long waits are for a CPU, and their stacks were half of the recorder's work.
 * Such a stack only tells where the thread happened to be, so short ones get theirs in turns.
 */
static __always_inline bool is_thinned(const struct probe *probe)
{
    const struct wait_state *wait = &probe->thread->wait;
    __u64 dur = wait->parts[WAIT_RUN_QUEUE];
    return probe->settings->thins_cpu_waits && !wait->parts[WAIT_BLOCKED] &&
           !wait->parts[WAIT_THROTTLED] && dur < LONG_CPU_WAIT_NS &&
           !take_turn(&probe->counters->cpu_waits_used_until, wait->runnable_ts + dur,
                      CPU_WAIT_PERIOD_NS, CPU_WAIT_BURST);
}

/* This also runs after a switch that no program saw, and then ends the wait itself. */
static __always_inline int resume(void *context, enum wake_program program)
{
    PROBE(probe);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!probe_find_maps(&probe, SOURCE_WAITS) || probe.counters->settled_task == task->pid)
        return 0;
    probe_start_clock(&probe, SOURCE_WAITS);
    if (!probe_focus(&probe, task))
        return 0;
    if (probe.thread->wait.off_ts > ON_CPU && !probe.settings->wakes_unseen)
        end_unseen_wait(&probe, bpf_ktime_get_ns());
    if (!probe.thread->wait.is_pending)
        return 0;
    probe.thread->wait.is_pending = false;
    __u32 site = site_of(&probe);
    if (site & SITE_IS_IDLE && probe.thread->announced) {
        send_without_stack(&probe, site);
    } else if (!(site & SITE_IS_KNOWN) && is_thinned(&probe)) {
        give_up_on_stack(&probe);
        probe_count_loss(&probe, LOSS_STACK_THINNED);
    } else {
        send_wait(context, &probe, site, program);
    }
    return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_scheduler_exit(__u64 *arguments)
{
    return resume(arguments, MAIN_PROGRAM);
}

SEC("fexit/schedule")
int on_schedule_return(__u64 *arguments)
{
    return resume(arguments, MAIN_PROGRAM);
}

/*
 * fexit misses a call that began before it was attached, which is the first wait of every thread,
 * and preemption in the kernel. On x86 this runs once after a switch, on the way to user mode.
 */
SEC("fentry/switch_fpu_return")
int on_return_to_user(__u64 *arguments)
{
    return resume(arguments, SECOND_PROGRAM);
}

SEC("tp_btf/sys_exit")
int on_system_call_exit(__u64 *arguments)
{
    return resume(arguments, MAIN_PROGRAM);
}
