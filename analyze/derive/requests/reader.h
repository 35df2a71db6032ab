#pragma once

#include <stdint.h>

/* Who reads a request or waits for one: a virtual thread, negated, or else a thread. */
static inline int64_t reader_of(int64_t tid, int64_t vthread)
{
    return vthread > 0 ? -vthread : tid;
}
