#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

enum {
    MESSAGE_SIZE = 2048
};

static _Thread_local char message[MESSAGE_SIZE];
static const char *program = "";

void error_set(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(message, text, strlen(text) + 1);
}

void error_set_with_errno(const char *format, ...)
{
    int code = errno;
    char text[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error_set("%s: %s", text, strerror(code));
    errno = code;
}

const char *error_message(void)
{
    return message;
}

void error_set_program(const char *name)
{
    program = name;
}

void notice(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    struct buffer line = {0};
    text_append_printable(&line, text, strlen(text));
    fprintf(stderr, "%s: %s\n", program, buffer_text(&line));
    buffer_free(&line);
}
