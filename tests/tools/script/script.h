/*
 * Turns a description of rows into the frames of a recording, by the real encoder.
 *
 * A line is words with spaces between them. In a word, %XX is that byte.
 *
 *   recording ID WALL_OFFSET START_TS    comes first
 *   TYPE COLUMN=VALUE...                 a row of any type in events.h; other columns are 0
 *   chunk TS                             ends the chunk at that time
 *   segment TS                           ends the chunk and the segment
 *
 * A stack's value is an id, or STATE;KIND,NAME,FILE,LINE;... with its leaf first.
 * Rows after the last `chunk` are dropped, as a killed recorder would drop them.
 */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

struct script_sink {
    int (*append)(void *context, unsigned segment, const struct buffer *frame);
    void *context;
};

int script_run(FILE *script, struct script_sink sink);
