#include "analyze/import/text/stream.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/import/text/encoding.h"
#include "common/alloc.h"
#include "common/text.h"

#define BLOCK_SIZE (64 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct stream {
    gzFile file; /* zlib passes on a file that is not gzipped as it is */
    int fd;
    off_t data_end; /* in the file, of what zlib has decoded; -1 in a pipe */
    struct utf16 *utf16;
    struct buffer text;
    size_t taken;
    bool ended;
    char line_end;
    int64_t lines;
};

/*
 * zlib passes over what follows its data. Zeroes are padding, and gzip's magic number starts a
 * member that it found to be empty. In a pipe, only what zlib has not read ahead can be seen.
 */
static int check_rest(const struct stream *stream)
{
    uint8_t rest[4096];
    bool is_pipe = stream->data_end < 0;
    if (!is_pipe)
        lseek(stream->fd, stream->data_end, SEEK_SET);
    ssize_t size = read(stream->fd, rest, sizeof rest);
    if (size >= 2 && !is_pipe && !memcmp(rest, "\x1f\x8b", 2))
        return 0;
    for (; size > 0; size = read(stream->fd, rest, sizeof rest))
        if (rest[0] || memcmp(rest, rest + 1, (size_t)size - 1))
            return is_pipe ? fail(-EIO, "other bytes follow the end of its gzip data")
                           : fail(-EIO, "other bytes follow the end of its gzip data, at byte %lld",
                                  (long long)stream->data_end);
    return 0;
}

/* Why zlib gives no more. A cut is no failure; stream_was_cut() tells of it. */
static int check_end(const struct stream *stream)
{
    int status;
    const char *cause =
        strrchr(gzerror(stream->file, &status), ':'); /* It follows the descriptor. */
    if (status == Z_OK || status == Z_BUF_ERROR)
        return status || gzdirect(stream->file) ? 0 : check_rest(stream);
    if (!cause)
        out_of_memory();
    return status == Z_ERRNO ? fail(-EIO, "cannot read it%s", cause)
                             : fail(-EIO, "its gzip data is damaged (%s)", cause + 2);
}

/* It takes only what gzgetc() has had decoded, since gzoffset() is lost once zlib looks further. */
static int fill_text(struct stream *stream)
{
    size_t start = stream->text.size, end = start + BLOCK_SIZE;
    for (int first; stream->text.size < end && (first = gzgetc(stream->file)) >= 0;) {
        *buffer_extend(&stream->text, 1) = (uint8_t)first;
        unsigned size = MIN_OF(stream->file->have, end - stream->text.size);
        gzread(stream->file, buffer_extend(&stream->text, size), size);
        stream->data_end = gzoffset(stream->file);
    }
    if ((stream->ended = stream->text.size < end))
        TRY(check_end(stream));
    return stream->utf16 ? utf16_decode(stream->utf16, &stream->text, start) : 0;
}

/*
 * zlib reads only descriptors, and bytes cannot be put back into a pipe. So it starts on a pipe of
 * our own that holds the bytes that were taken, and then a copy of `fd` takes that pipe's place.
 */
static int open_file(struct stream *stream, int fd, const void *taken, size_t size)
{
    int ends[2];
    if (pipe(ends))
        return fail_errno("cannot read it");
    bool is_written = !size || write(ends[1], taken, size) == (ssize_t)size;
    close(ends[1]);
    if (!(stream->file = gzdopen(ends[0], "rb")))
        out_of_memory();
    gzbuffer(stream->file, BLOCK_SIZE / 2);
    gzdirect(stream->file); /* This makes it read the pipe to its end. */
    gzclearerr(stream->file);
    return is_written && dup2(fd, ends[0]) >= 0 ? 0 : fail_errno("cannot read it");
}

static int read_head(struct stream *stream)
{
    int err = fill_text(stream);
    if (!err && (stream->utf16 = utf16_detect(&stream->text)))
        err = utf16_decode(stream->utf16, &stream->text, 0);
    const char *head = buffer_text(&stream->text);
    stream->taken = text_starts_with(head, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    stream->line_end = strchr(head, '\r') && !strchr(head, '\n') ? '\r' : '\n';
    return err;
}

int stream_open(int fd, const void *taken, size_t size, struct stream **result)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    stream->fd = fd;
    int err = open_file(stream, fd, taken, size);
    if (err || (err = read_head(stream)))
        stream_close(stream);
    *result = err ? NULL : stream;
    return err;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    gzclose(stream->file);
    utf16_free(stream->utf16);
    buffer_free(&stream->text);
    free(stream);
}

const char *stream_head(const struct stream *stream, size_t *size)
{
    *size = stream->text.size - stream->taken;
    return (const char *)stream->text.bytes + stream->taken;
}

int stream_line(struct stream *stream, struct line *line)
{
    struct buffer *text = &stream->text;
    size_t searched = stream->taken;
    const uint8_t *end;
    while (!(end = memchr(text->bytes + searched, stream->line_end, text->size - searched)) &&
           !stream->ended) {
        searched = text->size -= stream->taken;
        if (stream->taken)
            memmove(text->bytes, text->bytes + stream->taken, text->size);
        stream->taken = 0;
        if (text->size > LINE_LIMIT) {
            line->number = stream->lines + 1;
            return fail(-EFBIG, "the line is longer than %s", format_size(LINE_LIMIT).text);
        }
        TRY(fill_text(stream));
    }
    if (!end && stream->taken == text->size)
        return 0;

    size_t size = (end ? (size_t)(end - text->bytes) : text->size) - stream->taken;
    char *start = (end ? (char *)text->bytes : buffer_text(text)) + stream->taken;
    stream->taken += size + (end != NULL);
    bool is_open = !end && start[size - 1] != '\r';
    while (size && start[size - 1] == '\r')
        size--;
    start[size] = '\0';
    /* Files that were joined have one each. */
    size_t mark = *start == *BYTE_ORDER_MARK && text_starts_with(start, BYTE_ORDER_MARK) ? 3 : 0;
    *line = (struct line){start + mark, size - mark, ++stream->lines, is_open};
    return 1;
}

int stream_bytes(struct stream *stream, size_t size, struct buffer *out)
{
    for (;;) {
        size_t part = MIN_OF(size, stream->text.size - stream->taken);
        buffer_append(out, stream->text.bytes + stream->taken, part);
        stream->taken += part;
        size -= part;
        if (!size || stream->ended)
            return !size;
        stream->text.size = stream->taken = 0;
        TRY(fill_text(stream));
    }
}

bool stream_was_cut(const struct stream *stream)
{
    int status;
    gzerror(stream->file, &status);
    return status == Z_BUF_ERROR;
}
