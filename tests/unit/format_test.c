/* The segment format: what is encoded is decoded, and damage costs only the chunk that it hits. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* common/error.h has its own */

#include "common/alloc.h"
#include "schema/decoder.h"
#include "schema/encoder.h"

enum {
    CHUNKS = 4,
    ROUNDS = 300
};

static uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

/* Of every width and both signs. */
static int64_t random_number(uint64_t *state, unsigned shift)
{
    uint64_t value = next_random(state) >> shift;
    return (int64_t)(shift % 3 ? value : 0 - value);
}

static void add_chunk(struct encoder *encoder, size_t rows, uint64_t seed, struct buffer *chunk)
{
    unsigned shift = seed % 64;
    uint32_t frame = encoder_frame(encoder, "app.A.main", FRAME_JAVA, "A.java", 3);
    for (size_t i = 0; i < rows; i++) {
        int64_t ts = random_number(&seed, shift), dur = random_number(&seed, shift);
        ENCODE(encoder, fault, .ts = ts, .dur = dur, .region = "heap",
               .stack_id = encoder_stack(encoder, &frame, 1, STACK_WHOLE));
    }
    encoder_take_chunk(encoder, 0, chunk);
}

static void compress(const struct buffer *chunk, struct buffer *file)
{
    struct compressor *compressor = compressor_new();
    assert_int_equal(compressor_append(compressor, chunk, file), 0);
    compressor_free(compressor);
}

static void encode(size_t rows, uint64_t seed, struct buffer *file)
{
    struct encoder *encoder = encoder_new(UINT64_MAX, -5, 0);
    struct buffer chunk = {0};
    for (uint64_t i = 0; i < CHUNKS; i++) {
        add_chunk(encoder, rows, seed + i, &chunk);
        compress(&chunk, file);
    }
    buffer_free(&chunk);
    encoder_free(encoder);
}

static void check_rows(struct decoder *decoder, size_t rows, uint64_t seed)
{
    unsigned shift = seed % 64;
    size_t seen = 0;
    for (struct block block; decoder_next_block(decoder, &block);) {
        for (size_t i = 0; block.type == &fault_type && i < block.row_count; i++, seen++) {
            assert_int_equal(block.columns[COLUMN_AT(fault, ts)][i], random_number(&seed, shift));
            assert_int_equal(block.columns[COLUMN_AT(fault, dur)][i], random_number(&seed, shift));
        }
    }
    assert_int_equal(seen, rows);
}

/* Checks every chunk that can be read, and returns how many there were. */
static int decode(const struct buffer *bytes, size_t rows, uint64_t seed)
{
    FILE *file = fmemopen(bytes->bytes, bytes->size, "rb");
    struct decoder *decoder = decoder_new(file, "test");
    int chunks = 0;
    for (struct chunk_header header; decoder_next_chunk(decoder, &header) > 0; chunks++) {
        assert_int_equal(header.recording, UINT64_MAX);
        assert_int_equal(header.wall_offset, -5);
        check_rows(decoder, rows, seed + header.sequence);
    }
    assert_int_equal(decoder_progress(decoder).read_bytes, bytes->size);
    assert_int_equal(decoder_progress(decoder).damaged_bytes > 0, chunks < CHUNKS);
    decoder_free(decoder);
    fclose(file);
    return chunks;
}

static void rows_come_back(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 64; seed++) {
        size_t rows = seed == 64 ? MAX_BLOCK_ROWS + 1 : seed - 1;
        struct buffer file = {0};
        encode(rows, seed, &file);
        assert_int_equal(decode(&file, rows, seed), CHUNKS);
        buffer_free(&file);
    }
}

static void a_flipped_bit_costs_at_most_one_chunk(void **unused)
{
    (void)unused;
    struct buffer file = {0};
    uint64_t state = 7;
    encode(50, 9, &file);
    for (int round = 0; round < ROUNDS; round++) {
        size_t at = next_random(&state) % file.size;
        file.bytes[at] ^= 1 << round % 8;
        assert_in_range(decode(&file, 50, 9), CHUNKS - 1, CHUNKS);
        file.bytes[at] ^= 1 << round % 8;
    }
    file.size--;
    assert_int_equal(decode(&file, 50, 9), CHUNKS - 1);
    buffer_free(&file);
}

/* The checksum is right here, so only the decoder's own checks stand in the way. */
static void a_forged_chunk_is_refused_or_in_bounds(void **unused)
{
    (void)unused;
    uint64_t state = 11;
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct encoder *encoder = encoder_new(1, 0, 0);
        struct buffer chunk = {0}, bytes = {0}, texts = {0};
        add_chunk(encoder, 3, 60, &chunk);
        size_t at = next_random(&state) % chunk.size;
        chunk.bytes[at] = (uint8_t)next_random(&state);
        compress(&chunk, &bytes);
        FILE *file = fmemopen(bytes.bytes, bytes.size, "rb");
        struct decoder *decoder = decoder_new(file, "test");
        accepted += decoder_next_chunk(decoder, &(struct chunk_header){0}) > 0;
        for (struct block block; decoder_next_block(decoder, &block);) {
            assert_in_range(block.row_count, 0, MAX_BLOCK_ROWS);
            size_t size = 0;
            for (size_t i = 0; block.type == &text_type && i < block.row_count; i++)
                size += (size_t)block.columns[COLUMN_AT(text, bytes)][i];
            assert_in_range(size, 0, chunk.size);
            buffer_append(&texts, block.bytes, size);
        }
        decoder_free(decoder);
        fclose(file);
        encoder_free(encoder);
        buffer_free(&chunk);
        buffer_free(&bytes);
        buffer_free(&texts);
    }
    assert_in_range(accepted, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back),
        cmocka_unit_test(a_flipped_bit_costs_at_most_one_chunk),
        cmocka_unit_test(a_forged_chunk_is_refused_or_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
