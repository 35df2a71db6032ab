/*
 * What every program starts with: the shared maps, the filter to the target, the state of a
 * thread, and sending an event.
 *
 *     PROBE(probe);
 *     if (!probe_begin(&probe, SOURCE_X))
 *         return 0;
 *     struct ring_event event = probe_event(&probe, EVENT_X, ts);    (in vthreads.h)
 *     probe_send(&probe, &event);
 */
#pragma once

#include "bpf/lib/kernel.h"

struct time_sum {
    __u64 ns;
    __u32 count;
};

struct carrier_state {
    __s64 last_answer; /* the virtual thread of its latest event */
    bool has_carried;
    __u64 current_slot, own_slot; /* hold the Thread objects: the current one, and its own */
    __u64 own_id;
    __u64 own_reference;  /* what `current_slot` last held for its own */
    __u64 last_reference; /* what it held when `last_id` was read through it */
    __s64 last_id;
};

struct mount_state {
    __s64 id; /* 0 if none is open */
    __u64 from_ts, seen_ts;
    __u64 frozen_ts; /* when it tried to unmount, and its row was sent */
    __u32 window;
    bool has_exact_start;
    bool has_rested; /* its carrier has since blocked without it */
};

struct lock_state {
    __u64 monitor, from_ts;
    __s64 vthread;
    bool is_blocked; /* it was entering that monitor as it last left its CPU */
};

/* All of a thread's waits under the threshold, outside faults. */
struct brief_waits {
    __u64 blocked, runnable;
};

/* What a wake-up touches comes last, next to the thread's ids. */
struct wait_state {
    /* The wait that has just ended, if it was long. */
    __u64 from_ts, runnable_ts, parts[WAIT_PART_COUNT];
    __s64 vthread;
    __u64 user_sp;

    struct time_sum totals[WAIT_PART_COUNT];
    __u64 totals_ts;
    struct brief_waits brief;
    struct brief_io brief_io; /* that no stack stands for yet */

    __u64 queue, throttled_before; /* the cfs_rq that it became runnable on, and that one's clock */
    struct blocker_note blocker;
    __s32 system_call;
    bool is_for_io, is_in_fault, is_stopped, is_pending, is_open;
    bool is_blocked, is_interruptible, is_at_idle_site, is_io_throttled, is_waking, may_be_io;
    __u64 off_ts, woken_ts;
    struct waker waker;
};

/* What set off the work that a thread is doing; see prompts.h. */
struct prompt {
    __u64 read_ts, woken_ts;
    __u32 connection, read_tid, woken_tid;
};

/* A thread moves between CPUs, so what each switch and request needs is kept in few cache lines. */
struct thread_state {
    struct wait_state wait;
    __u32 pid, tid, ns_tid, serial;
    __u32 jvm_generation, jvm_slot; /* its JVM's place in settings.jvms, plus one */
    __u32 connection, turns;        /* the last that it served, and how often that has changed */
    __u64 vm_thread;                /* its HotSpot Thread, checked against ns_tid */
    bool is_java_thread;
    bool announced;
    bool fault_is_huge;
    __u8 fault_flags;
    __u64 fault_start;
    struct carrier_state carrier;

    __u64 fault_address;
    __u64 fault_count;              /* the task's own count, at its last entry or exit */
    struct time_sum fault_debts[4]; /* fault time that no stack stands for yet, by major and huge */
    __u64 compaction_start, reclaim_start;
    __u32 announcements;
    struct mount_state mount;
    struct lock_state lock;
    struct prompt prompt;
    struct cpu_slice rival;
    __u64 shown_wait; /* the `off_ts`, plus one, of the last wait whose stack a look has sent */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct settings));
} shared_settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); /* set to the number of CPUs */
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct cpu_counters));
} shared_counters SEC(".maps");

/* For each group of CPUs, a ring of events and then a ring of events with stacks. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1); /* set to the number of rings */
    __uint(key_size, sizeof(__u32));
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, 65536);
        });
} shared_rings SEC(".maps");

/* See lane.h. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); /* set to `lane_size` for each CPU */
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct ring_event));
} shared_lanes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} shared_threads SEC(".maps");

struct probe {
    struct settings *settings;
    struct cpu_counters *counters;
    struct task_struct *task;
    struct thread_state *thread;
    __u16 cpu, source;
    __u32 timed_from; /* the clock's lower half; under RUNS_PER_TIMED_RUN if it is not timed */
};

enum {
    MAX_RUN_NS = 100 * 1000, /* a longer one has been interrupted */
    HURRY_PERIOD_NS = 50 * 1000 * 1000,
    HURRY_BURST = 100,
};

static __always_inline void probe_start_clock(struct probe *probe, enum source_id source)
{
    probe->timed_from = ++probe->counters->clocks[source].runs % RUNS_PER_TIMED_RUN;
    if (probe->timed_from)
        return;
    /* The time of reading the clock is left out, since other runs do not spend it. */
    __u64 first = bpf_ktime_get_ns();
    probe->timed_from = 2 * bpf_ktime_get_ns() - first;
}

static __always_inline void probe_stop_clock(const struct probe *probe)
{
    if (probe->timed_from < RUNS_PER_TIMED_RUN)
        return;
    __s32 ns = (__s32)((__u32)bpf_ktime_get_ns() - probe->timed_from);
    if (ns > 0 && probe->counters)
        probe->counters->clocks[probe->source % MAX_SOURCES].timed_ns +=
            ns < MAX_RUN_NS ? ns : MAX_RUN_NS;
}

/* Declares a probe. Its run is timed until it goes out of scope. */
#define PROBE(name) \
    __attribute__((cleanup(probe_stop_clock))) struct probe name; \
    name.timed_from = 0, name.counters = NULL

/* The number that `pid` has in the namespace at `level`; 0 if that is not `namespace`. */
static __always_inline __u32 pid_number(struct pid *pid, __u32 level, __u32 namespace)
{
    struct upid *at = (void *)pid + bpf_core_field_offset(pid->numbers) +
                      (__u64)level * bpf_core_type_size(struct upid);
    if (level > BPF_CORE_READ(pid, level) ||
        (namespace && BPF_CORE_READ(at, ns, ns.inum) != namespace))
        return 0;
    return BPF_CORE_READ(at, nr);
}

static __always_inline __u32 pid_of(const struct settings *settings, struct task_struct *task)
{
    if (!settings->pid_level)
        return task->tgid;
    return pid_number(BPF_CORE_READ(task, group_leader, thread_pid), settings->pid_level,
                      settings->pid_namespace);
}

static __always_inline __u64 *followed_word(struct settings *settings, __u32 pid)
{
    return &settings->followed[pid / 64 % (MAX_PIDS / 64)];
}

static __always_inline __u64 followed_bit(__u32 pid)
{
    return 1ULL << pid % 64;
}

static __always_inline bool is_followed(struct settings *settings, __u32 pid)
{
    __u32 sole = settings->sole_pid;
    return sole ? pid == sole : *followed_word(settings, pid) & followed_bit(pid);
}

/*
 * Lets something happen once a `period` on this CPU, after a first `burst` of times. Global, so
 * that the verifier walks its cases once.
 */
__noinline int take_turn(__u64 *used_until, __u64 now, __u64 period, __u64 burst)
{
    if (!used_until)
        return false;
    __u64 until = *used_until > now ? *used_until : now;
    if (until > now + burst * period)
        return false;
    *used_until = until + period;
    return true;
}

static __always_inline void probe_count_loss(const struct probe *probe, enum loss_reason reason)
{
    /* Older verifiers forget a bound once the compiler loads the value again. */
    __u64 source = probe->source;
    barrier_var(source);
    if (source < SOURCE_COUNT)
        __sync_fetch_and_add(&probe->counters->lost[source][reason], 1);
}

/* Finds the maps. False while the recorder is not recording. */
static __always_inline bool probe_find_maps(struct probe *probe, enum source_id source)
{
    __u32 first = 0, cpu = bpf_get_smp_processor_id();
    probe->cpu = cpu;
    probe->source = source;
    probe->settings = bpf_map_lookup_elem(&shared_settings, &first);
    if (!probe->settings)
        return false;
    probe->counters = bpf_map_lookup_elem(&shared_counters, &cpu);
    return probe->counters && probe->settings->on;
}

/* Likewise, and starts the clock of the run. */
static __always_inline bool probe_open(struct probe *probe, enum source_id source)
{
    if (!probe_find_maps(probe, source))
        return false;
    probe_start_clock(probe, source);
    return true;
}

static __always_inline void number_thread(const struct probe *probe, __u32 pid)
{
    struct thread_state *thread = probe->thread;
    struct task_struct *task = probe->task;
    struct pid *own = BPF_CORE_READ(task, thread_pid);
    thread->pid = pid;
    thread->tid = pid_number(own, probe->settings->pid_level, 0);
    thread->ns_tid = pid_number(own, BPF_CORE_READ(own, level), 0);
    thread->serial = __sync_fetch_and_add(&probe->settings->last_serial, 1) + 1;
    thread->announced = false;
}

/* As probe_focus(), with the flags for getting the thread's state. */
static __always_inline bool probe_focus_with(struct probe *probe, struct task_struct *task,
                                             __u64 flags)
{
    __u32 pid = pid_of(probe->settings, task);
    if (!is_followed(probe->settings, pid))
        return false;
    probe->task = task;
    probe->thread = bpf_task_storage_get(&shared_threads, task, 0, flags);
    if (!probe->thread) {
        probe_count_loss(probe, LOSS_NO_THREAD_STATE);
        return false;
    }
    if (!probe->thread->serial)
        number_thread(probe, pid);
    return true;
}

/* Makes `task` the subject of the probe. False unless it belongs to the target. */
static __always_inline bool probe_focus(struct probe *probe, struct task_struct *task)
{
    return probe_focus_with(probe, task, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Both. Another process's task is ruled out by one cache line, and that run is not timed. */
static __always_inline bool probe_begin_with(struct probe *probe, enum source_id source,
                                             struct task_struct *task)
{
    const struct settings *settings = bpf_map_lookup_elem(&shared_settings, &(__u32){0});
    __u32 sole = settings && !settings->pid_level ? settings->sole_pid : 0;
    return (!sole || (__u32)task->tgid == sole) && probe_open(probe, source) &&
           probe_focus(probe, task);
}

static __always_inline bool probe_begin(struct probe *probe, enum source_id source)
{
    return probe_begin_with(probe, source, bpf_get_current_task_btf());
}

static __always_inline void *probe_ring(const struct probe *probe, bool for_stacks)
{
    __u32 index = probe->cpu / probe->settings->cpus_per_ring * 2 + for_stacks;
    return bpf_map_lookup_elem(&shared_rings, &index);
}

/* A wake-up costs several times a fault, and even a look at the ring is not free. */
static __always_inline __u64 wake_flag(const struct probe *probe, void *ring, bool for_stacks,
                                       __u64 size)
{
    __u64 *unchecked = &probe->counters->unchecked_bytes[for_stacks],
          mark = probe->settings->wake_sizes[for_stacks];
    if ((*unchecked += size) < mark / 8)
        return BPF_RB_NO_WAKEUP;
    *unchecked = 0;
    return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >= mark ? BPF_RB_FORCE_WAKEUP
                                                              : BPF_RB_NO_WAKEUP;
}

/*
 * Whether to wake the recorder for what may soon be gone from the JVM, such as a thread's name.
 * Each wake-up costs about 100 µs in all. What gets none waits for the next, or for its batch.
 */
static __always_inline bool may_hurry(const struct probe *probe, __u64 now)
{
    return take_turn(&probe->counters->wakes_used_until, now, HURRY_PERIOD_NS, HURRY_BURST);
}

/* `record` starts with an event, and has the size that ring_event_size() gives for it. */
static __always_inline bool probe_try_send_record(const struct probe *probe, void *record,
                                                  __u64 size, bool urgent)
{
    void *ring = probe_ring(probe, false);
    if (!ring)
        return false;
    __u64 wake = wake_flag(probe, ring, false, size);
    return bpf_ringbuf_output(ring, record, size, urgent ? BPF_RB_FORCE_WAKEUP : wake) == 0;
}

static __always_inline bool probe_try_send(const struct probe *probe, struct ring_event *event,
                                           bool urgent)
{
    return probe_try_send_record(probe, event, sizeof *event, urgent);
}

static __always_inline void probe_send(const struct probe *probe, struct ring_event *event)
{
    if (!probe_try_send(probe, event, false))
        probe_count_loss(probe, LOSS_RING_FULL);
}

/* An event of the probe's thread, which need not be the current one. */
static __always_inline struct ring_event probe_bare_event(const struct probe *probe,
                                                          enum event_kind kind, __u64 ts)
{
    struct ring_event event;
    __builtin_memset(&event, 0, sizeof event);
    event.ts = ts;
    event.pid = probe->thread->pid;
    event.tid = probe->thread->tid;
    event.serial = probe->thread->serial;
    event.source = probe->source;
    event.kind = kind;
    event.cpu = probe->cpu;
    return event;
}

/* Tells the recorder who the thread is. If the ring is full, its next event tries again. */
__attribute__((unused)) static __noinline void probe_announce(const struct probe *probe, __u64 ts,
                                                              const char *new_name, bool urgent)
{
    struct ring_event event = probe_bare_event(probe, EVENT_THREAD, ts);
    event.source = SOURCE_THREADS;
    event.born_ts = probe->task->start_time;
    event.thread.vm_thread = probe->thread->vm_thread;
    event.thread.ns_tid = probe->thread->ns_tid;
    event.thread.version = ++probe->thread->announcements;
    bpf_probe_read_kernel_str(event.thread.name, sizeof event.thread.name,
                              new_name ? new_name : probe->task->comm);
    probe->thread->announced = probe_try_send(probe, &event, urgent && may_hurry(probe, ts));
}
