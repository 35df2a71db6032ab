/* The decoder, on bytes as they are, or on the contents of chunks in good zstd frames. */
#include "schema/decoder.h"
#include "tests/fuzz/frames.h"

/* Reads all that a block points to, for the sanitizer to check. */
static uint64_t sum_block(const struct block *block)
{
    uint64_t sum = 0;
    EXPECT(block->row_count <= MAX_BLOCK_ROWS);
    for (size_t column = 0; column < block->type->column_count; column++) {
        const char *bytes = block->bytes;
        for (size_t row = 0; row < block->row_count; row++) {
            int64_t value = block->columns[column][row];
            sum += (uint64_t)value;
            if (block->type->columns[column].kind != COLUMN_BYTES)
                continue;
            EXPECT(0 <= value && value <= MAX_TEXT_SIZE);
            sum += memchr(bytes, 0, (size_t)value) != NULL;
            bytes += value;
        }
    }
    return sum;
}

static void decode(const void *data, size_t size)
{
    FILE *file = fuzz_stream(data, size);
    struct decoder *decoder = decoder_new(file, "input");
    struct chunk_header header;
    struct block block;
    volatile uint64_t sum = 0;
    int status;
    while ((status = decoder_next_chunk(decoder, &header)) > 0)
        while (decoder_next_block(decoder, &block))
            sum = sum + sum_block(&block);
    struct decoder_progress progress = decoder_progress(decoder);
    EXPECT(status || (progress.read_bytes == size && progress.damaged_bytes <= size));
    decoder_free(decoder);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer frames = {0};
    bool is_content = fuzz_frames(data, size, &frames);
    decode(is_content ? frames.bytes : data, is_content ? frames.size : size);
    buffer_free(&frames);
    return 0;
}
