/* The terminal on standard output, taken over as a full screen. */
#pragma once

#include <stdbool.h>

struct terminal_size {
    int columns, rows;
};

/* False, and nothing is changed, if standard output cannot show a screen. */
bool terminal_enter(void);

/* Puts it back as it was. This also runs at exit. */
void terminal_leave(void);

struct terminal_size terminal_size(void);

/* Reads the keys that were pressed, without waiting. */
bool terminal_wants_to_quit(void);
