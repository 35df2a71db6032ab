/* Containers and Kubernetes' pods, as the paths of their cgroups name them. */
#pragma once

#include <sys/types.h>

enum {
    CONTAINER_ID_SIZE = 64,
    SHORT_CONTAINER_ID = 12, /* as docker and crictl print one */
    POD_UID_SIZE = 36,
};

/* Each is empty if the paths name none. */
struct container {
    char id[CONTAINER_ID_SIZE + 1], pod[POD_UID_SIZE + 1];
};

/* `cgroups` is the text of /proc/PID/cgroup. Of nested containers, it gives the innermost. */
struct container container_in_text(const char *cgroups);
struct container container_of(pid_t pid);

/* Calls `visit` for each process of the one container whose id starts so. Fails if there is none.
 */
int container_each_process(const char *id, void (*visit)(void *context, pid_t pid), void *context);
