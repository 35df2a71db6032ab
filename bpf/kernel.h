/* The few kernel structures that the programs read. libbpf relocates each field at load time. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/shared.h"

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
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
    struct {
        unsigned long tp_value;
    } uw;
#else
    unsigned long fsbase;
#endif
};

struct task_struct {
    int pid, tgid;
    struct pid *thread_pid;
    struct task_struct *group_leader;
    struct signal_struct *signal;
    struct mm_struct *mm;
    unsigned long min_flt, maj_flt;
    char comm[16];
    struct thread_struct thread;
};

#pragma clang attribute pop

/* The registers that the thread had in user mode. */
#ifdef __TARGET_ARCH_arm64
typedef struct user_pt_regs user_registers;

static __always_inline __u64 thread_local_base(struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

static __always_inline void copy_registers(struct ring_stack *stack,
                                           const user_registers *registers)
{
    stack->pc = registers->pc;
    stack->sp = registers->sp;
    stack->fp = registers->regs[29];
    stack->spare[0] = registers->regs[30];
}
#else
typedef struct pt_regs user_registers;

static __always_inline __u64 thread_local_base(struct task_struct *task)
{
    return task->thread.fsbase;
}

static __always_inline void copy_registers(struct ring_stack *stack,
                                           const user_registers *registers)
{
    stack->pc = registers->rip;
    stack->sp = registers->rsp;
    stack->fp = registers->rbp;
    stack->spare[0] = registers->rax;
    stack->spare[1] = registers->rbx;
    stack->spare[2] = registers->r13;
}
#endif

static __always_inline const user_registers *registers_of(struct task_struct *task)
{
    return (const user_registers *)bpf_task_pt_regs(task);
}

static __always_inline __u64 read_user_u64(__u64 address)
{
    __u64 value = 0;
    bpf_probe_read_user(&value, sizeof value, (const void *)address);
    return value;
}

static __always_inline __u32 read_user_u32(__u64 address)
{
    __u32 value = 0;
    bpf_probe_read_user(&value, sizeof value, (const void *)address);
    return value;
}

/* The kernel lets only GPL-compatible programs read memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";
