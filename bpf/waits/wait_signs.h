/* What tells a wait's cause without its stack: the JVM's own notes, and the descriptor. */
#pragma once

#include "bpf/lib/sockets.h"
#include "bpf/lib/vthreads.h"
#include "bpf/waits/flags.h"

enum {
    SIGNAL_GROUP_EXIT = 4,
    STATE_INTERRUPTIBLE = 1,
    STATE_STOPPED = 4 | 8 | 0x8000, /* by a signal, by a tracer, or by the freezer of cgroup v1 */
    JOBCTL_TRAP_FREEZE = 1 << 23,   /* by that of cgroup v2 */
    POLL_IN = 1,
    /* Thread.threadStatus has JVMTI's bits. */
    STATUS_SLEEPING = 0x40,
    STATUS_PARKED = 0x200,
};

static __always_inline bool is_stopped(const struct task_struct *task)
{
    return (task->__state & STATE_STOPPED) | (task->jobctl & JOBCTL_TRAP_FREEZE);
}

/* The task comes as a number, so that the verifier walks this once and not for each caller. */
__noinline int signs_of_descriptor(__u64 task, __u32 descriptor, int is_reading)
{
    struct sock *socket = socket_of_file(file_of((void *)task, descriptor));
    if (!socket)
        return 0;
    /* A Unix socket inherits its listener's name, and a client's has none. */
    bool was_accepted = BPF_CORE_READ(socket, __sk_common.skc_family) != FAMILY_UNIX
                            ? BPF_CORE_READ(socket, sk_max_ack_backlog) != 0
                            : bpf_core_type_exists(struct unix_sock) &&
                                  BPF_CORE_READ((struct unix_sock *)socket, addr);
    return was_accepted && is_reading && BPF_CORE_READ(socket, sk_type) == TYPE_STREAM
               ? WAIT_ON_SOCKET | WAIT_FOR_CLIENT
               : WAIT_ON_SOCKET;
}

static __always_inline int signs_of_call(struct task_struct *task)
{
    const user_registers *registers = registers_of(task);
    int call = system_call_in(registers);
    __u64 first = first_argument_of(registers), address = address_of(task);
    if (call == __NR_read || call == __NR_readv || call == __NR_recvfrom || call == __NR_recvmsg)
        return signs_of_descriptor(address, first, true) | (first ? 0 : WAIT_ON_STDIN);
    if (call == __NR_write || call == __NR_writev)
        return signs_of_descriptor(address, first, false);
    bool polls = call == __NR_ppoll;
#ifdef __NR_poll
    polls |= call == __NR_poll;
#endif
    /* The JDK polls one socket where a read has a timeout. A struct pollfd is one word. */
    __u64 polled = polls && PT_REGS_PARM2(registers) == 1 ? read_u64(MEMORY_OF(task), first) : 0;
    return polled ? signs_of_descriptor(address, polled, polled >> 32 & POLL_IN) : 0;
}

static __always_inline int signs_of_java_thread(memory_of from, const struct jvm_config *jvm,
                                                __u64 vm_thread)
{
    __u64 object = read_u64(from, vm_thread + jvm->thread_object);
    object = object_of(&jvm->heap, jvm->object_has_handle ? read_u64(from, object) : object);
    if (jvm->holder_field)
        object = field_of(from, &jvm->heap, object, jvm->holder_field);
    __u32 status = jvm->status_field ? read_u32(from, object + jvm->status_field) : 0;
    return (status & STATUS_SLEEPING ? WAIT_ASLEEP : 0) |
           (status & STATUS_PARKED ? WAIT_PARKED : 0) |
           (read_u64(from, vm_thread + jvm->entering_monitor) ? WAIT_TO_ENTER : 0) |
           (read_u64(from, vm_thread + jvm->waiting_monitor) ? WAIT_FOR_NOTIFY : 0) |
           (read_u32(from, vm_thread + jvm->thread_state) == jvm->state_in_native ? WAIT_IN_NATIVE
                                                                                  : 0);
}

/* Not inlined, to keep its values out of the frame of the caller, which goes on to copy a stack. */
static __noinline void add_wait_signs(const struct probe *probe, struct ring_event *event)
{
    if (!event->wait.parts[WAIT_BLOCKED])
        return;
    const struct jvm_config *jvm = jvm_of(probe);
    if (jvm && probe->thread->is_java_thread)
        event->wait.flags |=
            signs_of_java_thread(MEMORY_OF(probe->task), jvm, probe->thread->vm_thread);
    struct task_struct *task = probe->task;
    event->wait.flags |=
        signs_of_call(task) |
        (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT ? WAIT_AT_EXIT : 0);
}
