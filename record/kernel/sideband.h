/*
 * The kernel's notices of mmap, fork and exec, from a perf ring on each CPU. perf cannot filter
 * them to a process without a descriptor for each thread and CPU, so the reader does.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"

enum change_kind {
    CHANGE_MAPPING,
    CHANGE_FORK,
    CHANGE_EXEC,
    CHANGE_LOST, /* some notices were dropped */
};

/* A mapping as /proc/PID/maps or the kernel's notice gives it. */
struct mapping {
    uint64_t start, end, offset;
    uint64_t inode;
    bool executable, hugetlb;
    const char *path;
};

struct change {
    enum change_kind kind;
    int64_t ts;
    pid_t pid, parent;
    struct mapping mapping;
};

struct sideband;

int sideband_open(int cpu_count, struct sideband **result);
void sideband_close(struct sideband *sideband);

/* Makes an epoll set wake up when a ring is filling. */
void sideband_watch(const struct sideband *sideband, int epoll_fd);

/* Appends the raw notices that have arrived. */
void sideband_drain(struct sideband *sideband, struct buffer *notices);

/* Calls `apply` for each of the drained notices, in the order of their times. */
void sideband_replay(const struct buffer *notices,
                     void (*apply)(void *context, const struct change *), void *context);
