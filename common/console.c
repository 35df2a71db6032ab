#include "common/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_STATUS = 79 /* a line that wraps cannot be drawn over */
};

static int status_width;

bool console_can_redraw(int descriptor)
{
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

bool console_wants_styles(void)
{
    const char *value = getenv("NO_COLOR");
    return !value || !*value;
}

void console_show_status(const char *format, ...)
{
    char line[MAX_STATUS + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%-*s", status_width, line);
    status_width = (int)strlen(line);
}

void console_erase_status(void)
{
    if (status_width)
        fprintf(stderr, "\r%*s\r", status_width, "");
    status_width = 0;
}
