/* What a terminal can show, what its user wants, and a line of status that is drawn over. */
#pragma once

#include <stdbool.h>

/* True for a terminal, unless TERM is `dumb`. */
bool console_can_redraw(int descriptor);

/* False if NO_COLOR is set and not empty. */
bool console_wants_styles(void);

/* Replaces the status on standard error, with no escape codes. */
void console_show_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_erase_status(void);
