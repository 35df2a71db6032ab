/*
 * Run once over all tasks as a recording ends, to send the waits and mounts that are still open.
 * It may sleep, which lets it read the stack of a thread other than its own.
 */
#define READS_OTHER_TASKS
#include "bpf/waits.h"

SEC("iter.s/task")
int end_open_spans(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct probe probe;
    if (!task || !probe_open(&probe, SOURCE_WAITS) || !probe_focus(&probe, task))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    bool is_blocked = task->__state != 0;
    /* A runnable thread that was never seen to switch has had its CPU all along. */
    bool is_waiting = is_blocked || probe.thread->wait.off_ts;
    if (probe.settings->wait_threshold && is_waiting && end_wait(&probe, now, is_blocked))
        send_wait(task, &probe, true);
    send_wait_totals(&probe, now);
    if (mounts_are_watched(&probe))
        close_mount(&probe);
    /* A byte for each thread lets the recorder empty the rings between a few. */
    char mark = 0;
    bpf_seq_write(context->meta->seq, &mark, sizeof mark);
    return 0;
}
