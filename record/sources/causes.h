/* Why a thread stopped, read from its stack and from what the kernel saw. */
#pragma once

#include "common/alloc.h"
#include "record/walk.h"

struct verdict {
    const char *cause;  /* NULL if nothing tells */
    bool idle;          /* it had nothing to do */
    bool is_idle_site;  /* and so has any wait with this stack */
    const char *pinned; /* why a virtual thread kept its carrier, or NULL */
};

/* What each frame says, remembered by its handle. All zeroes is empty. */
struct cause_reader {
    ARRAY(uint8_t) rules;
};

void cause_reader_free(struct cause_reader *reader);

/* `walk` may be NULL. `is_jvm` says whether the process is a JVM whose stacks can be read. */
struct verdict cause_of_wait(struct cause_reader *reader, const struct ring_event *wait,
                             const struct walk *walk, bool is_jvm);
struct verdict cause_of_unmount(struct cause_reader *reader, const struct walk *walk);
