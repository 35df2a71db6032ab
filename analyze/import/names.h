/* What the names of frames and threads tell. */
#pragma once

#include "common/buffer.h"
#include "schema/events.h"

/* How well a frame tells a person where a stall happened, from worst to best. */
enum frame_owner {
    OWNER_NONE,    /* the kernel, or no name */
    OWNER_UNNAMED, /* native code of which only the library is known */
    OWNER_NATIVE,
    OWNER_RUNTIME, /* generated Java code: stubs, lambda proxies */
    OWNER_JDK,
    OWNER_LIBRARY,
    OWNER_APPLICATION,
};

enum frame_owner frame_owner(const char *name, enum frame_kind kind);

/* Appends a thread's name without its counters: "pool-2-thread-5" gives "pool-2-thread". */
void append_pool_name(struct buffer *out, const char *thread);
