#include "record/kernel/uprobes.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/error.h"
#include "common/units.h"
#include "record/base/capabilities.h"
#include "record/base/files.h"
#include "record/native/elf_file.h"

struct uprobes {
    ARRAY(struct bpf_link *) links;
    bool has_usdt; /* libbpf's bookkeeping of those is not thread-safe */
};

static atomic_int detaching;

int uprobes_check_permission(void)
{
    /* The kernel looks at the privileges first, and then finds that this names no file. */
    struct perf_event_attr event = {
        .type = (__u32)read_file_number(-1, "/sys/bus/event_source/devices/uprobe/type")};
    int fd = open_perf_event(&event, 0, -1);
    close_if_open(fd);
    if (fd >= 0 || (errno != EACCES && errno != EPERM))
        return 0;
    return capabilities_blame(fail(-EACCES, "the kernel refuses uprobes"), CAPABILITY(SYS_ADMIN));
}

static int keep(struct uprobes **set, struct bpf_link *link, pid_t pid)
{
    if (!link)
        return capabilities_blame_refusal(
            fail_errno("the kernel refused a uprobe in process %d", pid), CAPABILITY(SYS_ADMIN));
    if (!*set)
        *set = xcalloc(1, sizeof **set);
    *ARRAY_PUSH((*set)->links) = link;
    return 0;
}

int uprobes_attach(struct uprobes **set, const struct probe_set *programs, pid_t pid,
                   struct uprobe probe)
{
    LIBBPF_OPTS(bpf_uprobe_opts, how, .ref_ctr_offset = probe.semaphore,
                .bpf_cookie = probe.cookie);
    return keep(set,
                bpf_program__attach_uprobe_opts(probe_set_program(programs, probe.program), pid,
                                                path_of_fd(probe.fd).text, probe.offset, &how),
                pid);
}

int uprobes_attach_usdt(struct uprobes **set, const struct probe_set *programs, pid_t pid,
                        struct uprobe probe, const char *provider, const char *name)
{
    LIBBPF_OPTS(bpf_usdt_opts, how, .usdt_cookie = probe.cookie);
    /* libbpf maps the file to find the probe. */
    elf_guard_mappings();
    int err = keep(set,
                   bpf_program__attach_usdt(probe_set_program(programs, probe.program), pid,
                                            path_of_fd(probe.fd).text, provider, name, &how),
                   pid);
    if (!err)
        (*set)->has_usdt = true;
    return elf_unguard_mappings()
               ? err
               : fail(-ESTALE, "a library of process %d shrank while it was read", pid);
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
        if (!(*set)->has_usdt && pthread_create(&thread, NULL, detach, (*set)->links.items[i]) == 0)
            pthread_detach(thread);
        else
            detach((*set)->links.items[i]);
    }
    free((*set)->links.items);
    free(*set);
    *set = NULL;
}

bool uprobes_are_detaching(void)
{
    return detaching;
}

void uprobes_wait(void)
{
    while (detaching)
        usleep(1000);
}
