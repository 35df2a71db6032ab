/* Follows the target's processes and threads. */
#include "bpf/lib/vthreads.h"

/* Run once by the recorder itself, which cannot learn the depth of its PID namespace otherwise. */
SEC("raw_tp")
int find_pid_namespace(void *context)
{
    __u32 first = 0;
    struct settings *settings = bpf_map_lookup_elem(&shared_settings, &first);
    if (!settings)
        return 0;
    struct pid *own = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
    settings->pid_level = BPF_CORE_READ(own, level);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_THREADS) || !probe.settings->follow_children)
        return 0;
    __u32 from = pid_of(probe.settings, parent), pid = pid_of(probe.settings, child);
    if (!pid || pid == from || !is_followed(probe.settings, from))
        return 0;
    __sync_fetch_and_or(followed_word(probe.settings, pid), followed_bit(pid));
    probe.settings->sole_pid = 0;
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_THREADS))
        return 0;
    probe.thread->vm_thread = 0;
    probe.thread->is_java_thread = false;
    /* Any thread that calls exec takes over the process's first tid. */
    if (probe.thread->tid != probe.thread->pid)
        number_thread(&probe, probe.thread->pid);
    /* It may become a JVM, whose first threads the recorder must not be late for. */
    probe_announce(&probe, bpf_ktime_get_ns(), NULL, true);
    return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
    PROBE(probe);
    if (!probe_open(&probe, SOURCE_THREADS) || !probe_focus(&probe, task))
        return 0;
    const struct jvm_config *jvm = jvm_of(&probe);
    bool joined_jvm =
        jvm && task->pid == (int)bpf_get_current_pid_tgid() && refresh_vm_thread(&probe, jvm);
    probe_announce(&probe, bpf_ktime_get_ns(), name, joined_jvm);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    PROBE(probe);
    bool on = probe_open(&probe, SOURCE_THREADS);
    if (!probe.settings)
        return 0;
    __u32 pid = pid_of(probe.settings, task);
    bool is_last = BPF_CORE_READ(task, signal, live.counter) == 0;
    if (on && probe_focus(&probe, task)) {
        if (mounts_are_watched(&probe))
            close_mount(&probe);
        struct ring_event event = probe_bare_event(&probe, EVENT_THREAD_EXIT, bpf_ktime_get_ns());
        /* This may be the JVM shutting down, and its last stacks need its memory. */
        probe_try_send(&probe, &event,
                       is_last || (probe.thread->vm_thread && may_hurry(&probe, event.ts)));
    }
    if (is_last && is_followed(probe.settings, pid)) {
        __sync_fetch_and_and(followed_word(probe.settings, pid), ~followed_bit(pid));
        probe.settings->sole_pid = 0;
    }
    return 0;
}
