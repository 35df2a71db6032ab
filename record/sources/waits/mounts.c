/*
 * Source `mounts`: when each virtual thread ran on which carrier. As a default source it spends at
 * most a share of the JVM's CPUs. When that is used up, the probes come out until it has built up
 * again, and each window in which they were in is a row of `sources`.
 */
#include <sched.h>
#include <unistd.h>

#include "common/units.h"
#include "record/base/files.h"
#include "record/sources/source.h"
#include "record/sources/waits/agent.h"
#include "record/sources/waits/links.h"
#include "record/target/cgroup.h"

#define CPU_SHARE 0.02
#define HIT_COST (2 * MICROSECOND)
#define STACK_COST (10 * MICROSECOND) /* of copying and unwinding one */
#define WINDOW_COST (2 * MILLISECOND) /* of putting the probes in and taking them out */
#define SAVING_TIME SECOND            /* the allowance of this long can be saved up */

struct mounts {
    struct cause_reader causes;
    double cpus;      /* that the watched JVMs may use */
    double allowance; /* in nanoseconds of CPU */
    __u64 hits;
    int64_t stepped_ts;
    __u32 window;
    bool is_paused;
};

static const char *const marker_programs[MARKER_COUNT] = {[MARKER_MOUNT] = "on_agent_mount",
                                                          [MARKER_UNMOUNT] = "on_agent_unmount",
                                                          [MARKER_END] = "on_agent_end"};

static int start(struct source_context *context)
{
    struct mounts *mounts = context->state;
    static const char *const without_agent[] = {"on_thaw", "on_freeze"};
    probes_settings(context->probes)->mount_window = mounts->window = 1;
    for (size_t i = 0; context->options->agent && i < COUNT_OF(without_agent); i++)
        probe_set_leave_out(context->programs, without_agent[i]);
    for (size_t i = 0; !context->options->agent && i < MARKER_COUNT; i++)
        probe_set_leave_out(context->programs, marker_programs[i]);
    return probe_set_load(context->programs);
}

/* Each collector has its own freeze functions, and a variable points to the ones in use. */
static int find_probes(const struct source_context *context, const struct process *process,
                       struct probe_points *points)
{
    (void)context;
    if (!jvm_has_vthreads(process->jvm))
        return fail(NOT_APPLICABLE, "this JDK has no virtual threads");
    uint64_t thaw = process_symbol(process, "_ZN12Continuation12prepare_thawEP10JavaThreadb");
    uint64_t freeze = jvm_read_word(process->jvm, process_symbol(process, "_ZL12freeze_entry"));
    uint64_t preempt =
        jvm_read_word(process->jvm, process_symbol(process, "_ZL20freeze_preempt_entry"));
    if (!thaw || !freeze)
        return fail(-ENOENT, "libjvm has no symbols; install its debug symbols, or use --agent");
    *ARRAY_PUSH(*points) = (struct probe_point){"on_thaw", .address = thaw};
    *ARRAY_PUSH(*points) = (struct probe_point){"on_freeze", .address = freeze};
    if (preempt) /* unmounts for a monitor, from JDK 24 */
        *ARRAY_PUSH(*points) = (struct probe_point){"on_freeze", .address = preempt};
    return 0;
}

static double cpus_of(pid_t pid)
{
    cpu_set_t allowed;
    struct buffer path = {0};
    double cpus = sched_getaffinity(pid, sizeof allowed, &allowed)
                      ? (double)sysconf(_SC_NPROCESSORS_ONLN)
                      : CPU_COUNT(&allowed);
    double quota = cgroup_limits_of(pid, &path).cpus;
    buffer_free(&path);
    return quota > 0 ? MIN_OF(cpus, quota) : cpus;
}

static int watch_with_agent(struct source_context *context, struct process *process)
{
    if (!jvm_has_vthreads(process->jvm))
        return fail(NOT_APPLICABLE, "this JDK has no virtual threads");
    if (!process->kernel_config)
        return fail(-ENOSPC, "too many JVMs are being recorded");
    struct agent agent;
    int err = agent_open(process, &agent);
    if (err)
        return err;
    process->kernel_config->has_agent = true;
    /* Mounts last, so that none is seen to begin whose end could be missed. */
    for (int marker = MARKER_COUNT; marker-- && !err;)
        err = uprobes_attach(&process->watches[SOURCE_MOUNTS].uprobes, context->programs,
                             process->pid,
                             (struct uprobe){marker_programs[marker], agent.fd,
                                             agent.markers[marker], agent.semaphore, 0});
    if (!err)
        err = agent_wait_until_on(&agent);
    close_if_open(agent.fd);
    return err;
}

static int watch(struct source_context *context, struct process *process,
                 struct source_status *status)
{
    struct mounts *mounts = context->state;
    if (context->options->agent)
        return watch_with_agent(context, process);
    if (mounts->window > 1 || mounts->is_paused) {
        status->state = STATE_PARTIAL;
        status->reason =
            "it ran in windows, to keep within 2% of the JVM's CPUs; -e default,mounts keeps it on";
    }
    if (mounts->is_paused) {
        output_amend_source(context->output, status);
        status->state = STATE_ENDED;
    }
    int err = mounts->is_paused ? 0 : source_attach_probes(context, process, find_probes);
    /* The probes are counted for all JVMs together, so the smallest sets the allowance. */
    if (!err && !process->watches[SOURCE_MOUNTS].has_begun) {
        double cpus = cpus_of(process->pid);
        mounts->allowance = mounts->cpus ? mounts->allowance : CPU_SHARE * cpus * SAVING_TIME;
        mounts->cpus = mounts->cpus ? MIN_OF(mounts->cpus, cpus) : cpus;
    }
    return err;
}

static bool step(struct source_context *context, int64_t now)
{
    struct mounts *mounts = context->state;
    if (context->options->sources[SOURCE_MOUNTS] == SOURCE_BY_NAME || !mounts->cpus)
        return false;
    __u64 hits = PROBES_SUM(context->probes, mount_hits);
    double rate = CPU_SHARE * mounts->cpus, most = rate * SAVING_TIME;
    double earned = mounts->stepped_ts ? rate * (double)(now - mounts->stepped_ts) : 0;
    mounts->allowance =
        MIN_OF(mounts->allowance + earned - (double)(hits - mounts->hits) * HIT_COST, most);
    context->is_in_a_hurry = mounts->is_paused || mounts->allowance < most;
    mounts->hits = hits;
    mounts->stepped_ts = now;
    if (mounts->is_paused ? mounts->allowance < most : mounts->allowance > 0)
        return false;

    mounts->is_paused = !mounts->is_paused;
    mounts->allowance -= mounts->is_paused ? WINDOW_COST : 0;
    probes_settings(context->probes)->mount_window = mounts->is_paused ? 0 : ++mounts->window;
    return true;
}

static void handle(struct source_context *context, const struct event *event)
{
    struct mounts *mounts = context->state;
    mounts->allowance -= event->walk ? STACK_COST : 0;
    struct wait_reason reason = cause_of_unmount(&mounts->causes, event->walk, false);
    struct mount_row row = {
        EVENT_FIELDS(event),
        .dur = (int64_t)event->raw->mount.dur,
        .exact = event->raw->mount.exact,
        .cause = reason.cause == CAUSE_OTHER_WAIT ? NULL : blocked_cause_name(reason.cause),
        .idle = reason.idle,
        .awaits = reason.awaits,
        .lock = event->raw->mount.blocker.lock};
    owner_of_blocker(event, &event->raw->mount.blocker, &row.owner_tid, &row.owner_vthread);
    encoder_add(output_encoder(context->output), &mount_type, &row);
}

static void release(struct source_context *context)
{
    probes_settings(context->probes)->mount_window = 0;
    cause_reader_free(&((struct mounts *)context->state)->causes);
}

const struct source mounts_source = {
    .state_size = sizeof(struct mounts),
    .start = start,
    .find_probes = find_probes,
    .watch = watch,
    .step = step,
    .handle = handle,
    .release = release,
};
