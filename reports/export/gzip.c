#include "reports/export/gzip.h"

#include <zlib.h>

enum {
    WITH_GZIP_HEADER = 16,
    MEMORY_LEVEL = 8,
    BLOCK_SIZE = 1 << 16,
};

struct gzip {
    z_stream stream;
    FILE *out;
    uint8_t block[BLOCK_SIZE];
};

struct gzip *gzip_new(FILE *out)
{
    struct gzip *gzip = xcalloc(1, sizeof *gzip);
    gzip->out = out;
    if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
    do {
        gzip->stream.next_out = gzip->block;
        gzip->stream.avail_out = BLOCK_SIZE;
        deflate(&gzip->stream, flush);
        fwrite(gzip->block, 1, BLOCK_SIZE - gzip->stream.avail_out, gzip->out);
    } while (!gzip->stream.avail_out);
}

void gzip_write(struct gzip *gzip, struct buffer *bytes)
{
    for (size_t at = 0; at < bytes->size; at += BLOCK_SIZE) {
        gzip->stream.next_in = bytes->bytes + at;
        gzip->stream.avail_in = (uInt)MIN_OF(bytes->size - at, (size_t)BLOCK_SIZE);
        drain(gzip, Z_NO_FLUSH);
    }
    bytes->size = 0;
}

void gzip_end(struct gzip *gzip)
{
    drain(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
}
