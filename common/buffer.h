/* A growable run of bytes. All zeroes is empty; setting `size` to 0 reuses the memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* Adds `size` bytes, not initialised, and returns where they start. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* The content as a C string, valid until the next change. */
char *buffer_text(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
