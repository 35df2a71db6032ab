/*
 * Run over all tasks as a recording ends, to send the waits and mounts that are still open. These
 * are two programs because the paths through one would be too many for the verifier of Linux 6.1.
 */
#define READS_OTHER_TASKS
#include "bpf/waits.h"

static __always_inline bool begin(struct probe *probe, struct task_struct *task)
{
    return task && probe_open(probe, SOURCE_WAITS) && probe_focus(probe, task);
}

/* A byte for each thread lets the recorder empty the rings between a few. */
static __always_inline int mark_thread(struct bpf_iter__task *context)
{
    char mark = 0;
    bpf_seq_write(context->meta->seq, &mark, sizeof mark);
    return 0;
}

SEC("iter/task")
int end_open_spans(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    PROBE(probe);
    if (!begin(&probe, task))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    bool is_blocked = task->__state != 0;
    /* A runnable thread that was never seen to switch has had its CPU all along. */
    bool is_waiting = is_blocked || probe.thread->wait.off_ts;
    if (probe.settings->wait_threshold && is_waiting && end_wait(&probe, now, is_blocked))
        probe.thread->wait.is_pending = true;
    send_wait_totals(&probe, now);
    if (mounts_are_watched(&probe))
        close_mount(&probe);
    return mark_thread(context);
}

/* It may sleep, which lets it read another thread's stack. One that has woken has sent its own. */
SEC("iter.s/task")
int send_open_waits(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    PROBE(probe);
    if (!begin(&probe, task) || !probe.thread->wait.is_pending)
        return 0;
    probe.thread->wait.is_pending = false;
    mark_thread(context);
    send_wait(task, &probe, true);
    return 0;
}
