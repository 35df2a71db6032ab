#include "tests/fuzz/frames.h"

#include "schema/encoder.h"

static bool starts_chunk(const uint8_t *data, size_t size)
{
    return size >= FORMAT_MAGIC_SIZE && *data == *FORMAT_MAGIC &&
           memcmp(data, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) == 0;
}

bool fuzz_frames(const uint8_t *data, size_t size, struct buffer *frames)
{
    static struct compressor *compressor;
    if (!starts_chunk(data, size))
        return false;
    if (!compressor)
        compressor = compressor_new();
    for (size_t start = 0, end = 1; end <= size; end++) {
        if (end < size && !starts_chunk(data + end, size - end))
            continue;
        struct buffer chunk = {.bytes = (uint8_t *)data + start, .size = end - start};
        EXPECT(compressor_append(compressor, &chunk, frames) == 0);
        start = end;
    }
    return true;
}
