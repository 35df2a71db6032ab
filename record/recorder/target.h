/* What the user asked to record: given processes, a launched command, a cgroup or a container. */
#pragma once

#include "record/options/options.h"
#include "record/recorder/launch.h"
#include "record/target/processes.h"

struct target {
    const struct options *options;
    struct launch launch;
    struct buffer cgroup;   /* its folder, or nothing until there is one */
    ARRAY(pid_t) contained; /* those of the container, at the start */
    int64_t scanned_ts, command_end_ts;
};

/* Checks the target before anything is created, and holds a command. */
int target_prepare(struct target *target, const struct options *options);
void target_free(struct target *target);

/* Fails unless `pid` is a process that this one can see. */
int target_check_pid(pid_t pid);

/* Makes the kernel programs follow it. A held command is still held. */
int target_follow(struct target *target, struct probes *probes, struct processes *processes);

/* Takes in processes that have joined a cgroup. Returns false once there is nothing to wait for. */
bool target_poll(struct target *target, struct processes *processes, int64_t now);
