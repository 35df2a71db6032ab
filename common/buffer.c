#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    size_t needed = buffer->size + size + 1; /* one more, for buffer_text() */
    if (needed > buffer->capacity) {
        buffer->capacity = MAX_OF(needed, buffer->capacity * 2 + 64);
        buffer->bytes = xrealloc(buffer->bytes, buffer->capacity, 1);
    }
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length <= 0)
        return;
    va_start(args, format);
    vsnprintf((char *)buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_extend(buffer, 0) = 0;
    return (char *)buffer->bytes;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
