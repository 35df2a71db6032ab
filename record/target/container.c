#include "record/target/container.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "record/base/files.h"

#define HEX "0123456789abcdef"
#define MONITOR "conmon-" /* CRI-O and Podman name that program's cgroup after its container */

enum {
    STATIC_POD_UID_SIZE = 32
};

struct container container_in_text(const char *cgroups)
{
    struct container found = {0};
    for (const char *at = cgroups; *at; at += strspn(at, HEX) ?: 1) {
        size_t before = MIN_OF((size_t)(at - cgroups), strlen(MONITOR));
        if (strspn(at, HEX) == CONTAINER_ID_SIZE && !text_starts_with(at - before, MONITOR))
            snprintf(found.id, sizeof found.id, "%.*s", CONTAINER_ID_SIZE, at);
    }
    for (const char *at = cgroups; (at = strstr(at, "pod"));) {
        at += strlen("pod");
        size_t size = strspn(at, HEX "-_");
        if (size == POD_UID_SIZE || size == STATIC_POD_UID_SIZE)
            snprintf(found.pod, sizeof found.pod, "%.*s", (int)size, at);
    }
    /* systemd's names cannot hold its dashes. */
    for (char *dash = found.pod; (dash = strchr(dash, '_'));)
        *dash = '-';
    return found;
}

struct container container_of(pid_t pid)
{
    SCOPED(buffer) text = {0};
    read_file(&text, "/proc/%d/cgroup", pid);
    return container_in_text(buffer_text(&text));
}

struct search {
    const char *start;
    struct container first;
    bool is_ambiguous;
    void (*visit)(void *context, pid_t pid);
    void *context;
};

static void compare(void *context, pid_t pid)
{
    struct search *search = context;
    struct container its = container_of(pid);
    if (pid == getpid() || !*its.id || !text_starts_with(its.id, search->start))
        return;
    if (!*search->first.id)
        search->first = its;
    search->is_ambiguous |= strcmp(its.id, search->first.id) != 0;
    search->visit(search->context, pid);
}

int container_each_process(const char *id, void (*visit)(void *context, pid_t pid), void *context)
{
    /* kubectl prints the runtime before it, as in containerd://ID. */
    const char *slash = strrchr(id, '/');
    struct search search = {.start = slash ? slash + 1 : id, .visit = visit, .context = context};
    if (*search.start)
        each_numbered_entry("/proc", compare, &search);
    if (search.is_ambiguous)
        return fail(-EINVAL, "the ids of several containers start with %s; give more of it", id);
    if (!*search.first.id)
        return fail(-ESRCH,
                    "no process here is in a container with the id %s; 'stallrec list' shows those "
                    "with a JVM",
                    id);
    return 0;
}
