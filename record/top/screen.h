/* The last seconds, drawn to fit a terminal. All zeroes has seen none. */
#pragma once

#include "common/buffer.h"
#include "record/top/second.h"
#include "record/top/terminal.h"

enum {
    SCREEN_SECONDS = 10
};

struct screen {
    struct second seconds[SCREEN_SECONDS];
    size_t count; /* of all that were added */
};

void screen_add(struct screen *screen, const struct second *second);

/* Appends what redraws the whole terminal. */
void screen_draw(const struct screen *screen, const char *target, struct terminal_size size,
                 struct buffer *out);
