/*
 * What the scripts show on demand. Each table is lines of numbers, and refers to texts, causes,
 * frames and stacks by their line, from 1; 0 is none. records.js reads these four:
 *
 *     texts     TEXT
 *     causes    NAME TITLE MEANING
 *     frames    NAME KIND FILE LINE
 *     stacks    PLACE LINE WHOLE DEPTH FRAME...     leaf first; no frames if there was no room
 *
 * What is added first gets what room there is.
 */
#pragma once

#include "common/idmap.h"
#include "reports/page/frame/section.h"

struct script_data {
    struct page *page;
    struct query *stack, *frames;
    struct intern texts, causes, frame_lines, stack_lines;
    struct idmap stack_places; /* id -> line */
    size_t text_bytes;
};

void script_data_begin(struct script_data *data, struct page *page);
int script_data_end(struct script_data *data); /* writes the four tables, and frees them */

uint32_t script_data_text(struct script_data *data, const char *whole);
uint32_t script_data_cause(struct script_data *data, const char *name);
uint32_t script_data_stack(struct script_data *data, int64_t id);

/*
 * Writes a line of the open table from a query's row. `form` has a letter for each column: n for a
 * number, t a text, c a cause, s a stack. `key` comes first.
 */
void script_data_write_row(struct script_data *data, int64_t key, struct query *row,
                           const char *form);
