/*
 * How much a recording may hold for its size on disk, so that a small file cannot ask for great
 * time, memory or space. Real ones stay far below. docs/limits.md lists these.
 */
#pragma once

#include <stdint.h>

struct allowance {
    uint64_t at_first, per_byte;
};

#define ALLOWED_EXPANSION ((struct allowance){128 << 20, 200})    /* decompressed bytes */
#define ALLOWED_ROWS ((struct allowance){2 << 20, 8})             /* definitions too */
#define ALLOWED_ROW_TEXT ((struct allowance){256 << 20, 2048})    /* counted at each use */
#define ALLOWED_STACK_TEXT ((struct allowance){512 << 20, 32768}) /* of distinct stacks */
#define ALLOWED_FAULT_KINDS ((struct allowance){1 << 18, 1})      /* by thread, cause and place */

#define FRAME_OVERHEAD 64 /* what a frame of a stack counts for beside its name */
#define PAST_ALLOWANCE "than a recording of its size can hold"

static inline uint64_t allowed_after(struct allowance allowance, uint64_t read_bytes)
{
    return allowance.at_first + allowance.per_byte * read_bytes;
}
