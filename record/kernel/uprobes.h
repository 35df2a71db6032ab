/*
 * Entry probes in one process. Never return probes: they rewrite return addresses, which crashes a
 * JVM as it walks its own stacks.
 */
#pragma once

#include <stdint.h>

#include "record/kernel/probe_set.h"

struct uprobe {
    const char *program;
    int fd;             /* of the mapped file, which may have been deleted since */
    uint64_t offset;    /* in that file */
    uint64_t semaphore; /* the offset of a counter that the kernel raises while attached, or 0 */
    uint64_t cookie;    /* for the program to tell its probes apart */
};

struct uprobes;

/* Adds a probe to `*set`, which is made if it is NULL. */
int uprobes_attach(struct uprobes **set, const struct probe_set *programs, pid_t pid,
                   struct uprobe probe);

/* The same for a USDT probe of the file. Its `offset` and `semaphore` are not used. */
int uprobes_attach_usdt(struct uprobes **set, const struct probe_set *programs, pid_t pid,
                        struct uprobe probe, const char *provider, const char *name);

/* Detaches in the background, since the kernel waits out a grace period for each. Leaves NULL. */
void uprobes_detach(struct uprobes **set);

/* While that goes on, the kernel makes an attach wait for it, which can take a second. */
bool uprobes_are_detaching(void);

/* Waits until all that is being detached has been. */
void uprobes_wait(void);

/* Fails if the kernel would refuse this process any uprobe. It places none. */
int uprobes_check_permission(void);
