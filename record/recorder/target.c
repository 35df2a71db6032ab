#include "record/recorder/target.h"

#include <unistd.h>

#include "common/text.h"
#include "common/units.h"
#include "record/base/files.h"
#include "record/target/cgroup.h"
#include "record/target/container.h"

/* Only a process that is moved in from outside waits for a scan. Each calm batch brings one. */
#define SCAN_PERIOD (60 * MILLISECOND)
/* The time that a script's children get, after it has exited, to turn out to be a JVM. */
#define STARTING_TIME (500 * MILLISECOND)

int target_check_pid(pid_t pid)
{
    SCOPED(buffer) status = {0};
    int64_t process = read_file(&status, "/proc/%d/status", pid)
                          ? number_of_line(buffer_text(&status), "Tgid:", 0)
                          : 0;
    if (!process)
        return fail(-ESRCH, "there is no process %d; 'stallrec list' shows the JVMs that run here",
                    pid);
    if (process != pid)
        return fail(-EINVAL, "%d is a thread; give its process, -p %d", pid, (int)process);
    return pid == getpid() ? fail(-EINVAL, "process %d is stallrec itself", pid) : 0;
}

static int find_cgroup(struct target *target)
{
    int err = cgroup_find(target->options->cgroup, &target->cgroup);
    if (err)
        target->cgroup.size = 0;
    return err;
}

static void add_contained(void *target, pid_t pid)
{
    *ARRAY_PUSH(((struct target *)target)->contained) = pid;
}

int target_prepare(struct target *target, const struct options *options)
{
    *target = (struct target){.options = options};
    int err = 0;
    for (size_t i = 0; i < options->pids.count && !err; i++)
        err = target_check_pid(options->pids.items[i]);
    if (options->container)
        err = container_each_process(options->container, add_contained, target);
    if (options->cgroup)
        err = find_cgroup(target);
    /* systemd makes a service's cgroup only when it starts the service. */
    if (options->cgroup && err && text_ends_with(options->cgroup, ".service")) {
        notice("there is no cgroup %s yet; waiting for that service to start", options->cgroup);
        err = 0;
    }
    return options->command ? launch_hold(&target->launch, options->command) : err;
}

void target_free(struct target *target)
{
    launch_cancel(&target->launch);
    buffer_free(&target->cgroup);
    free(target->contained.items);
}

static void follow_member(void *processes, pid_t pid)
{
    /* One that exits just now is no error. */
    if (pid != getpid())
        processes_follow(processes, pid);
}

static void follow_members(struct target *target, struct processes *processes)
{
    if (target->cgroup.size || find_cgroup(target) == 0)
        cgroup_each_process(buffer_text(&target->cgroup), follow_member, processes);
}

int target_follow(struct target *target, struct probes *probes, struct processes *processes)
{
    const struct options *options = target->options;
    probes_settings(probes)->follow_children = !options->pids.count;
    int err = target->launch.pid ? processes_follow(processes, target->launch.pid) : 0;
    for (size_t i = 0; i < options->pids.count && !err; i++)
        err = processes_follow(processes, options->pids.items[i]);
    for (size_t i = 0; i < target->contained.count; i++)
        follow_member(processes, target->contained.items[i]);
    if (options->cgroup)
        follow_members(target, processes);
    return err;
}

struct census {
    size_t living, jvms;
};

static void count_process(void *context, struct process *process)
{
    struct census *census = context;
    census->living += !process->exit_ts;
    census->jvms += !process->exit_ts && process->library_code;
}

bool target_poll(struct target *target, struct processes *processes, int64_t now)
{
    /* A cgroup can be empty, or gone, between two runs of a service. */
    if (target->options->cgroup) {
        if (now - target->scanned_ts >= SCAN_PERIOD) {
            target->scanned_ts = now;
            follow_members(target, processes);
        }
        return true;
    }
    struct census census = {0};
    processes_each(processes, count_process, &census);
    if (!target->options->command || !launch_has_ended(&target->launch))
        return census.living || target->options->command;
    /* A start script may leave its JVM running in the background. */
    target->command_end_ts = target->command_end_ts ? target->command_end_ts : now;
    return census.jvms || (census.living && now - target->command_end_ts < STARTING_TIME);
}
