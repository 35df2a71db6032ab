#include "record/sources/waits/links.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "bpf/waits/flags.h"
#include "record/base/files.h"
#include "record/kernel/paths.h"
#include "record/target/cgroup.h"

enum {
    KERNEL_MINOR_BITS = 20,
    MAX_NAMES = 4096, /* of devices and cgroups; past that they are looked up afresh */
};

static const char *const peer_names[PEER_KIND_COUNT] = {
    [PEER_SERVER] = "server",           [PEER_CLIENT] = "client",
    [PEER_UNIX_SOCKET] = "Unix socket", [PEER_PIPE] = "pipe",
    [PEER_STDIN] = "standard input",    [PEER_STDOUT] = "standard output",
    [PEER_STDERR] = "standard error",   [PEER_FILE] = "file",
};

static void forget_names(struct link_names *names)
{
    intern_free(&names->texts);
    idmap_free(&names->devices);
    idmap_free(&names->cgroups);
}

void link_names_free(struct link_names *names)
{
    forget_names(names);
    buffer_free(&names->path);
    buffer_free(&names->scratch);
}

/* With zeroes for what the event lacks. */
static struct wait_links links_of(const struct event *event)
{
    struct wait_links links = {0};
    memcpy(&links, event->text, MIN_OF(ring_text_room(event->raw), sizeof links));
    return links;
}

static const char *text_of(const struct link_names *names, uint64_t id)
{
    const char *text = intern_get(&names->texts, (uint32_t)id)->bytes;
    return *text ? text : NULL;
}

/* NULL for a file system without a disk of its own, such as tmpfs, overlayfs or NFS. */
static const char *device_name(struct link_names *names, uint32_t device)
{
    if (!idmap_get(&names->devices, device)) {
        bool is_known =
            read_file(&names->scratch, "/sys/dev/block/%u:%u/uevent", device >> KERNEL_MINOR_BITS,
                      device & ((1 << KERNEL_MINOR_BITS) - 1));
        const char *name =
            is_known ? value_of_line(buffer_text(&names->scratch), "DEVNAME=") : NULL;
        idmap_set(&names->devices, device,
                  intern_add(&names->texts, name ? name : "", name ? strcspn(name, "\n") : 0));
    }
    return text_of(names, idmap_get(&names->devices, device));
}

static uint64_t cgroup_of(struct link_names *names, uint32_t pid)
{
    if (!idmap_get(&names->cgroups, pid)) {
        cgroup_name_for_cpu((pid_t)pid, &names->scratch);
        idmap_set(&names->cgroups, pid,
                  intern_add_text(&names->texts, buffer_text(&names->scratch)));
    }
    return idmap_get(&names->cgroups, pid);
}

void owner_of_blocker(const struct event *event, const struct blocker_note *blocker, int64_t *tid,
                      int64_t *vthread)
{
    struct jvm *jvm = event->process ? event->process->jvm : NULL;
    int64_t owner = !jvm                                   ? 0
                    : blocker->owner_kind == OWNER_NS_TID  ? (pid_t)blocker->owner
                    : blocker->owner_kind == OWNER_VTHREAD ? -(int64_t)(blocker->owner & INT64_MAX)
                    : blocker->owner_kind == OWNER_OF_MONITOR
                        ? jvm_monitor_owner(jvm, blocker->owner, (int64_t)event->raw->ts)
                        : 0;
    *tid = owner > 0 ? process_tid_of(event->process, (pid_t)owner) : 0;
    *vthread = MAX_OF(-owner, 0);
}

/* Where the kernel ended a wait, what the thread was waiting in tells why. */
static const char *waker_kind_of(const struct ring_event *wait, const struct wait_links *links,
                                 enum cause_id cause)
{
    if (wait->wait.flags & WAIT_IS_OPEN)
        return NULL;
    if (links->waker.kind == WAKER_UNSEEN)
        return "unknown";
    bool is_on_network = links->peer == PEER_SERVER || links->peer == PEER_CLIENT;
    if (links->waker.kind == WAKER_THREAD && !is_on_network)
        return "thread";
    if (links->waker.kind == WAKER_TIMEOUT || wait->wait.system_call == SYS_futex ||
        cause == CAUSE_SLEEP)
        return "timer";
    if (cause == CAUSE_NET_WAIT)
        return "network";
    return wait->wait.flags & WAIT_FOR_IO || links->device ? "disk" : "unknown";
}

void links_of_blocked(struct link_names *names, const struct event *event,
                      struct wait_reason reason, struct wait_row *row)
{
    struct wait_links links = links_of(event);
    row->waker_kind = waker_kind_of(event->raw, &links, reason.cause);
    if (row->waker_kind && strcmp(row->waker_kind, "thread") == 0) {
        row->waker_pid = links.waker.pid;
        row->waker_tid = links.waker.tid;
        row->waker_vthread = links.waker.vthread;
    }
    if (reason.idle)
        return;
    row->awaits = reason.awaits;
    row->lock = links.blocker.lock;
    owner_of_blocker(event, &links.blocker, &row->owner_tid, &row->owner_vthread);
    row->peer = peer_names[links.peer % PEER_KIND_COUNT];
    row->port = links.port;
    row->io_throttled = links.is_io_throttled;
    row->device = links.device ? device_name(names, links.device) : NULL;
    row->path =
        path_from_names(&names->path, event->text + sizeof links,
                        MIN_OF(links.path_size, MAX_RING_TEXT - sizeof links), links.path_flags);
}

void links_of_run_queue(struct link_names *names, const struct event *event, struct wait_row *row)
{
    struct cpu_slice rival = links_of(event).rival;
    if (!rival.dur)
        return;
    row->rival_tid = rival.tid == TID_OF_HYPERVISOR ? RIVAL_IS_HYPERVISOR : (int64_t)rival.tid;
    if (rival.tid)
        return;
    if (names->cgroups.count > MAX_NAMES)
        forget_names(names);
    _Static_assert(sizeof names->rival >= sizeof rival.name, "its last byte stays 0");
    memcpy(names->rival, rival.name, sizeof rival.name - 1);
    row->rival = names->rival;
    uint64_t own = cgroup_of(names, event->raw->pid),
             its = rival.pid ? cgroup_of(names, rival.pid) : own;
    row->rival_cgroup = its == own ? NULL : text_of(names, its);
}
