#include "record/kernel/uprobes.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/error.h"

struct uprobes {
    ARRAY(struct bpf_link *) links;
};

static atomic_int detaching;

int uprobes_attach(struct uprobes **set, const struct probe_set *programs, pid_t pid,
                   struct uprobe probe)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", probe.fd);
    LIBBPF_OPTS(bpf_uprobe_opts, how, .ref_ctr_offset = probe.semaphore);
    struct bpf_link *link = bpf_program__attach_uprobe_opts(
        probe_set_program(programs, probe.program), pid, path, probe.offset, &how);
    if (!link)
        return fail_errno("the kernel refused a uprobe in process %d", pid);
    if (!*set)
        *set = xcalloc(1, sizeof **set);
    *ARRAY_PUSH((*set)->links) = link;
    return 0;
}

static void *detach(void *link)
{
    bpf_link__destroy(link);
    detaching--;
    return NULL;
}

void uprobes_detach(struct uprobes **set)
{
    if (!*set)
        return;
    for (size_t i = 0; i < (*set)->links.count; i++) {
        pthread_t thread;
        detaching++;
        if (pthread_create(&thread, NULL, detach, (*set)->links.items[i]) == 0)
            pthread_detach(thread);
        else
            detach((*set)->links.items[i]);
    }
    free((*set)->links.items);
    free(*set);
    *set = NULL;
}

void uprobes_wait(void)
{
    while (detaching)
        usleep(1000);
}
