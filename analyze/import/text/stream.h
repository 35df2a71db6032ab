/* The lines of a file that may be gzipped, or in UTF-16. Only the longest line takes memory. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/units.h"

#define LINE_LIMIT (64 * MIB)

struct line {
    char *text; /* a C string without the line end; may be changed, and lives until the next */
    size_t size;
    int64_t number;
    bool is_open; /* the file ends in it, with no line end */
};

struct stream;

/*
 * Reads `fd` from where it stands, and does not close it. If the caller has read up to 512 bytes to
 * tell what the file is, it gives those as `taken`, and they come first.
 */
int stream_open(int fd, const void *taken, size_t size, struct stream **result);
void stream_close(struct stream *stream);

/* The first 64 KiB or so, as a C string, without a byte-order mark. Only before the first line. */
const char *stream_head(const struct stream *stream, size_t *size);

/* 1 with a line, 0 at the end, or a failure. */
int stream_line(struct stream *stream, struct line *line);

/* For a binary file: appends the next `size` bytes. 1, 0 if it ends before that, or a failure. */
int stream_bytes(struct stream *stream, size_t size, struct buffer *out);

/* Whether the gzip data has ended in the middle. */
bool stream_was_cut(const struct stream *stream);
