/* The few kernel structures that the programs read. libbpf relocates each field at load time. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/shared/maps.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long start_stack;
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned int flags;
};

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
    unsigned long fsbase;
};

struct rq {
    __u64 clock, clock_task;
    __u64 prev_steal_time, prev_steal_time_rq;
};

struct hrtimer_clock_base {
    __s64 offset;
};

struct hrtimer {
    struct {
        __s64 expires;
    } node;
    struct hrtimer_clock_base *base;
};

struct cfs_rq {
    struct rq *rq;
    __u64 throttled_clock_self, throttled_clock_self_time;      /* from Linux 6.6 */
    __u64 throttled_clock_pelt_time, throttled_clock_task_time; /* before, by either name */
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
    __u64 exec_start, sum_exec_runtime, prev_sum_exec_runtime;
};

struct sched_info {
    unsigned long long last_queued;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    struct super_block *i_sb;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct task_struct {
    int pid, tgid;
    unsigned int __state;
    void *stack;
    unsigned long jobctl;
    unsigned in_iowait : 1;
    __u64 start_time;
    struct sched_entity se;
    struct sched_info sched_info;
    struct pid *thread_pid;
    struct task_struct *group_leader;
    struct signal_struct *signal;
    struct mm_struct *mm;
    struct files_struct *files;
    unsigned long min_flt, maj_flt;
    int pagefault_disabled;
    char comm[16];
    struct thread_struct thread;
};

struct perf_sample_data {
    __u64 data_page_size;
};

struct bpf_perf_event_data_kern {
    struct perf_sample_data *data;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct bpf_iter__task_file {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    __u32 fd;
    struct file *file;
};

#pragma clang attribute pop

static __always_inline __u64 thread_local_base(struct task_struct *task)
{
    return task->thread.THREAD_LOCAL_BASE;
}

/* The registers that the thread had in user mode. */
static __always_inline const user_registers *registers_of(struct task_struct *task)
{
    return (const user_registers *)bpf_task_pt_regs(task);
}

static __always_inline void copy_registers(struct ring_stack *stack,
                                           const user_registers *registers)
{
    stack->pc = PT_REGS_IP(registers);
    stack->sp = PT_REGS_SP(registers);
    stack->fp = PT_REGS_FP(registers);
    stack->link = LINK_REGISTER(registers);
    stack->spare = (struct spare_registers){{SPARE_REGISTERS(registers)}};
}

#define FIRST_OF(first, ...) first
#define FOURTH_OF(first, second, third, fourth, ...) fourth
#define PICK(which, ...) which(__VA_ARGS__)

/* The first argument of the system call that the thread is in. */
static __always_inline __u64 first_argument_of(const user_registers *registers)
{
    return PICK(FIRST_OF, CALL_ARGUMENTS(registers));
}

static __always_inline __u64 fourth_argument_of(const user_registers *registers)
{
    return PICK(FOURTH_OF, CALL_ARGUMENTS(registers));
}

static __always_inline int system_call_in(const user_registers *registers)
{
    return SYSTEM_CALL_NUMBER(registers);
}

/* An iterator's output is a number for each thing that it sent, so it can be run a few at a time.
 */
static __always_inline void put_number(struct bpf_iter_meta *meta, __u32 number)
{
    bpf_seq_write(meta->seq, &number, sizeof number);
}

/* The number of the system call that the thread is in. Negative in a fault or an interrupt. */
static __always_inline int system_call_of(struct task_struct *task)
{
    return system_call_in(registers_of(task));
}

/* A plain number, which the verifier lets a program use as a key, cast, or pass to any function. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

/* NULL if the descriptor is not open. */
static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

/*
 * Whose memory is read: the current thread's, unless the object defines READS_OTHER_TASKS. ONCE
 * marks a function for the verifier to walk only once, which it cannot if a task is passed to it.
 */
#ifdef READS_OTHER_TASKS
typedef struct task_struct *memory_of;
#define MEMORY_OF(task) (task)
#define TASK_OF(from) (from)
#define ONCE static __noinline
#define read_memory(from, to, size, address) \
    bpf_copy_from_user_task(to, size, (const void *)(address), from, 0)
#define read_kernel_stack(task, to, size) bpf_get_task_stack(task, to, size, 0)
#else
typedef int memory_of;
#define MEMORY_OF(task) 0
#define ONCE __noinline
/* These look at `from`, or the compiler would leave that argument of a global function unset. */
#define TASK_OF(from) \
    ({ \
        asm volatile("" : : "r"(from)); \
        bpf_get_current_task_btf(); \
    })
#define read_memory(from, to, size, address) \
    ({ \
        asm volatile("" : : "r"(from)); \
        bpf_probe_read_user(to, size, (const void *)(address)); \
    })
#define read_kernel_stack(context, to, size) bpf_get_stack(context, to, size, 0)
#endif

/* These give 0 where the memory cannot be read. */
static __always_inline __u64 read_u64(memory_of from, __u64 address)
{
    __u64 value = 0;
    read_memory(from, &value, sizeof value, address);
    return value;
}

static __always_inline __u32 read_u32(memory_of from, __u64 address)
{
    __u32 value = 0;
    read_memory(from, &value, sizeof value, address);
    return value;
}

/* The kernel lets only GPL-compatible programs read memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";
