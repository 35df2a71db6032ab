/* The maps that the kernel programs and the recorder both see: settings, and each CPU's counters.
 */
#pragma once

#include "bpf/shared/jvm_config.h"
#include "bpf/shared/sources.h"
#include "bpf/shared/wait_sites.h"

enum {
    MAX_PIDS = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    MAX_PORTS = 1 << 16,
    MAX_JVMS = 64,
    MAX_OPEN_COLLECTIONS = 4,
};

struct safepoint_state {
    __u64 from_ts, synchronized_ts, operation;
    __u64 last_ts; /* of the latest thread to arrive */
    __u32 last_tid;
};

struct collection_state {
    __u64 tracer, from_ts;
    __u32 cause, has_failed;
};

/* What is going on in one JVM. */
struct jvm_state {
    struct safepoint_state safepoint;
    struct collection_state collections[MAX_OPEN_COLLECTIONS];
};

/* The one element of a memory-mapped array: a map system call would make the kernel skip events. */
struct settings {
    __u32 on;
    __u32 sole_pid;      /* unless 0, the only one in `followed`, whose page is then not touched */
    __u32 pid_level;     /* the depth of the recorder's PID namespace */
    __u32 pid_namespace; /* and its inode */
    __u32 cpus_per_ring;
    __u32 huge_order;
    __u64 lane_size;     /* in slots; a power of two */
    __u64 wake_sizes[2]; /* a ring that has filled to here wakes the recorder */
    __u64 page_cost_ns;  /* the stack budget: time that one copied page uses up */
    __u64 fault_threshold;
    __u64 told_huge_size; /* of a huge page, if the exit from a fault tells its page's size */
    __u64 wait_threshold; /* 0 without source `waits` */
    __u64 followed_ts;    /* since when every followed process has been watched */
    __u32 wakes_unseen;   /* a woken thread's stack can be had only as it leaves a system call */
    __u32 mount_window;   /* which window of source `mounts` is open; 0 for none */
    __u32 pmu_groups, pmu_is_exact;
    __u32 jvm_generation;   /* moves when `jvms` changes */
    __u32 ports_are_chosen; /* so `served_ports` does not grow */
    __u32 follows_prompts;  /* a reply that is not plain HTTP has been seen */
    __u32 tick_ns;          /* of the kernel's jiffies */
    __u64 look_age;         /* a look sends what has been open for this long; 0 in the last */
    __u32 look_pid;
    __u32 has_cpu_quota; /* the recorder knows of one, or a thread has been throttled */
    __u32 sends_heads;   /* of HTTP/1 requests, for source `routes` */
    __u32 follow_children;
    __u32 thins_cpu_waits; /* see waits.bpf.c */
    __u32 padding[31];     /* keeps what is written off the cache line that every event reads */
    __u32 last_serial, last_connection;
    char function_name[128]; /* the answer of name_address() */
    struct jvm_config jvms[MAX_JVMS];
    struct jvm_state jvm_states[MAX_JVMS];
    struct wait_site wait_sites[MAX_WAIT_SITES];
    struct idle_places idle_places;
    __u64 served_ports[MAX_PORTS / 64];
    __u64 followed[MAX_PIDS / 64]; /* a bit for each pid, as the recorder sees it */
};

enum loss_reason {
    LOSS_RING_FULL,
    LOSS_NO_THREAD_STATE,
    LOSS_STACK_RING_FULL,
    LOSS_STACK_BUDGET,
    LOSS_START_MISSED,
    LOSS_STACK_MISSED,
    LOSS_STACK_THINNED,
    LOSS_NO_SOCKET_STATE,
    LOSS_UNREADABLE_QUERY,
    LOSS_OUT_OF_STEP,
    LOSS_REASON_COUNT,
};

/* Bucket N holds faults of 2^(N-1) to 2^N - 1 nanoseconds; bucket 0 those that were not timed. */
enum {
    FAULT_BUCKETS = 40
};

struct fault_bucket {
    __u64 count, total_ns;
};

/* Of so many runs of a source's programs on a CPU, one is timed. A prime has no rhythm. */
enum {
    RUNS_PER_TIMED_RUN = 61
};

struct run_clock {
    __u64 runs, timed_ns;
};

enum {
    MAX_PMU_GROUPS = 12
};

struct pmu_owner {
    __u32 pid, tid, serial;
};

/* Of a CPU's lane, in slots since the start. A slot has the size of an event. */
struct lane_ends {
    __u64 written_to, read_to;
    __u64 is_being_written;
};

enum {
    KEPT_SLICES = 4
};

/* An element for each CPU, in a memory-mapped array. The counts only rise. */
struct cpu_counters {
    __u64 unchecked_bytes[2]; /* sent to each of its rings since it looked how full that is */
    __s64 settled_task;       /* the last seen to get this CPU, unless a wait of its is pending */
    __u64 runtime_at_switch;  /* that task's CPU time so far, as it got the CPU */
    __u64 running_since;      /* when a thread of the target last got this CPU, or got it back */
    __u64 stolen;             /* by a hypervisor, so far */
    __u64 timer_due_ts;       /* of the timer that is running */
    __u64 budget_used_until;
    __u64 wakes_used_until, cpu_waits_used_until; /* see take_turn() */
    __u64 fault_exits; /* of any process, to compare with the perf events' own counts */
    struct lane_ends lane;
    __u64 faults_unseen; /* counted by the target's threads, without an exit event */
    __u64 last_tick, skipped_ticks;
    __u64 mount_hits;
    struct cpu_slice slices[KEPT_SLICES];
    struct run_clock clocks[MAX_SOURCES];
    struct pmu_owner pmu_owner;
    struct pmu_reading pmu[MAX_PMU_GROUPS];
    __u64 lost[SOURCE_COUNT][LOSS_REASON_COUNT];
    struct fault_bucket faults[2][FAULT_BUCKETS]; /* minor, major */
} __attribute__((aligned(64)));
