/*
 * Who ends a wait. sched_waking runs in the waker, while sched_wakeup may run on the woken thread's
 * CPU. But an interrupt borrows whichever thread it finds, and nothing that a program may read says
 * that it is in one. Its stack does: an interrupt of the kernel runs on a stack of its own, and one
 * of user code leaves the thread outside any system call.
 */
#pragma once

#include "bpf/lib/lane.h"
#include "bpf/lib/prompts.h"
#include "bpf/lib/sockets.h"
#include "bpf/lib/vthreads.h"

enum {
    NS_PER_MS = 1000 * 1000,
    LEAST_STACK_ROOM = 15 * 1024, /* that a thread has in the kernel, below its user registers */
};

/* A tracepoint's arguments lie on the stack of its caller. */
static __always_inline bool is_threads_own_doing(struct task_struct *current, void *arguments)
{
    const user_registers *top = registers_of(current);
    __u64 depth = (const char *)top - (const char *)arguments;
    barrier_var(depth);
    return current->mm && system_call_in(top) >= 0 && depth < LEAST_STACK_ROOM;
}

/* JDK 21 makes the carrier current while a virtual thread unparks another. */
static __always_inline __s64 waking_vthread(const struct probe *probe)
{
    const struct jvm_config *jvm = jvm_of(probe);
    if (!may_carry(probe, jvm))
        return 0;
    const struct mount_state *mount = &probe->thread->mount;
    __s64 id = current_vthread(probe, jvm);
    return id > 0 || !mounts_are_watched(probe) || mount->frozen_ts || mount->has_rested
               ? id
               : mount->id;
}

/* Leaves the probe on the waker, if that is a thread of the target. */
static __always_inline void note_waker(struct probe *probe, void *arguments)
{
    struct thread_state *woken = probe->thread;
    struct waker *waker = &woken->wait.waker;
    struct task_struct *current = bpf_get_current_task_btf();
    *waker = (struct waker){.kind = WAKER_KERNEL};
    if (is_threads_own_doing(current, arguments)) {
        waker->kind = WAKER_THREAD;
        waker->is_followed = probe_focus(probe, current);
        if (waker->is_followed) {
            waker->pid = probe->thread->pid;
            waker->tid = probe->thread->tid;
            waker->vthread = waking_vthread(probe);
        } else {
            waker->pid = pid_of(probe->settings, current);
            waker->tid =
                pid_number(BPF_CORE_READ(current, thread_pid), probe->settings->pid_level,
                           probe->settings->pid_level ? probe->settings->pid_namespace : 0);
        }
    }
    if (probe->settings->follows_prompts)
        pass_prompt(waker->is_followed ? probe->thread : NULL, woken);
}

static __always_inline bool is_epoll(int call)
{
#ifdef __NR_epoll_wait
    if (call == __NR_epoll_wait)
        return true;
#endif
    return call == __NR_epoll_pwait;
}

/* Whether the thread's poll() or epoll_wait() has had all the time that it was given. */
static __always_inline bool has_timed_out(struct task_struct *task, int call, __u64 dur)
{
    const user_registers *registers = registers_of(task);
    int timeout = is_epoll(call) ? (int)fourth_argument_of(registers) : -1;
#ifdef __NR_poll
    timeout = call == __NR_poll ? (int)PT_REGS_PARM3(registers) : timeout;
#endif
    /* The timer is set a moment before the thread leaves its CPU. */
    return timeout > 0 && dur + NS_PER_MS / 20 >= (__u64)timeout * NS_PER_MS;
}

/* A hand-off must be known however short the wait was. The JVM's own threads make none. */
static __noinline void send_wakeup(const struct probe *probe, __u64 ts, __u64 dur, bool is_idle)
{
    const struct thread_state *thread = probe->thread;
    const struct wait_state *wait = &thread->wait;
    if (thread->vm_thread && !thread->is_java_thread)
        return;
    struct ring_event event = probe_bare_event(probe, EVENT_WAKEUP, ts);
    event.vthread = wait->vthread;
    event.wakeup.dur = dur;
    event.wakeup.waker_pid = wait->waker.pid;
    event.wakeup.waker_tid = wait->waker.tid;
    event.wakeup.waker_vthread = wait->waker.vthread;
    event.wakeup.lock = wait->blocker.lock;
    event.wakeup.system_call = system_call_of(probe->task);
    event.wakeup.is_idle = is_idle;
    lane_send(probe, &event, sizeof event);
}
