#include "schema/decoder.h"

#include <inttypes.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "schema/allowances.h"

enum {
    READ_SIZE = 256 * 1024,
    MAX_ZSTD_HEADER = 18,
    HAS_CHECKSUM = 0x04
};

static const uint8_t zstd_magic[] = {0x28, 0xb5, 0x2f, 0xfd};

/* Reading past the end gives zeroes and sets `failed`, so that callers check once. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

struct decoder {
    FILE *file;
    char *name;
    ZSTD_DCtx *zstd;
    struct buffer input;
    size_t consumed; /* of `input` */
    struct decoder_progress progress;
    struct decoder_work *work, own_work;
    struct buffer chunk;
    struct cursor blocks;
    int64_t (*columns)[MAX_BLOCK_ROWS];
};

struct decoder *decoder_new(FILE *file, const char *name)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->file = file;
    decoder->work = &decoder->own_work;
    decoder->name = xstrdup(name);
    decoder->columns = xcalloc(MAX_COLUMNS, sizeof *decoder->columns);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    ZSTD_freeDCtx(decoder->zstd);
    buffer_free(&decoder->input);
    buffer_free(&decoder->chunk);
    free(decoder->columns);
    free(decoder->name);
    free(decoder);
}

void decoder_share_work(struct decoder *decoder, struct decoder_work *work)
{
    decoder->work = work;
}

struct decoder_progress decoder_progress(const struct decoder *decoder)
{
    return decoder->progress;
}

static const uint8_t *take_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > (size_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        cursor->at = cursor->end;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

static uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

static inline void decode_values(const uint8_t *planes, size_t width, uint64_t codec, uint64_t base,
                                 uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t stored = 0;
        for (size_t byte = width; byte--;)
            stored = stored << 8 | planes[byte * count + i];
        values[i] = codec == CODEC_DELTA ? base += unzigzag(stored) : base + stored;
    }
}

/* Checks a column, and decodes it too if asked. Returns whether it is stored as one value. */
static bool take_column(struct cursor *cursor, size_t count, uint64_t *values, bool decode)
{
    uint64_t codec = take_varint(cursor);
    uint64_t base = unzigzag(take_varint(cursor));
    uint64_t width = take_varint(cursor);
    cursor->failed |= codec > CODEC_DELTA || width > 8;
    const uint8_t *plane = cursor->failed ? NULL : take_bytes(cursor, width * count);
    if (!plane || !decode)
        return false;

    /* Most columns are narrow, and a loop for a known width is twice as fast. */
    if (width == 0)
        decode_values(plane, 0, codec, base, values, count);
    else if (width == 1)
        decode_values(plane, 1, codec, base, values, count);
    else if (width == 2)
        decode_values(plane, 2, codec, base, values, count);
    else if (width == 3)
        decode_values(plane, 3, codec, base, values, count);
    else
        decode_values(plane, width, codec, base, values, count);
    return !width;
}

static const char *take_texts(struct cursor *cursor, const uint64_t *sizes, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        cursor->failed |= sizes[i] > MAX_TEXT_SIZE;
        total += sizes[i];
    }
    return (const char *)take_bytes(cursor, total);
}

/* Moves past one block. `block->type` is left NULL if it is unknown or malformed. */
static void take_block(struct decoder *decoder, struct cursor *cursor, struct block *block,
                       bool decode)
{
    const struct row_type *type = row_type_by_id(take_varint(cursor));
    uint64_t size = take_varint(cursor);
    const uint8_t *start = take_bytes(cursor, size);
    *block = (struct block){.bytes = ""};
    if (!start || !type)
        return;

    struct cursor body = {start, start + size, false};
    uint64_t count = take_varint(&body);
    body.failed |= count > MAX_BLOCK_ROWS;
    for (size_t i = 0; i < type->column_count && !body.failed; i++) {
        uint64_t *values = (uint64_t *)decoder->columns[i];
        bool has_bytes = type->columns[i].kind == COLUMN_BYTES;
        block->columns[i] = decoder->columns[i];
        if (body.at == body.end) {
            memset(values, 0, decode ? count * sizeof *values : 0);
            block->is_constant[i] = true;
            continue;
        }
        block->is_constant[i] = take_column(&body, count, values, decode || has_bytes);
        if (has_bytes && !body.failed)
            block->bytes = take_texts(&body, values, count);
    }
    cursor->failed |= body.failed;
    block->row_count = count;
    block->type = body.failed ? NULL : type;
}

bool decoder_next_block(struct decoder *decoder, struct block *block)
{
    while (decoder->blocks.at < decoder->blocks.end) {
        take_block(decoder, &decoder->blocks, block, true);
        if (block->type)
            return true;
    }
    return false;
}

void decoder_hand_over(struct decoder *from, struct decoder *to)
{
    struct buffer spent = to->chunk;
    to->chunk = from->chunk;
    to->blocks = from->blocks;
    from->chunk = spent;
    from->blocks = (struct cursor){0};
}

static size_t available(const struct decoder *decoder)
{
    return decoder->input.size - decoder->consumed;
}

static const uint8_t *unread(const struct decoder *decoder)
{
    return decoder->input.bytes + decoder->consumed;
}

/* Tries to have `wanted` unread bytes. Returns whether it has. */
static bool fill(struct decoder *decoder, size_t wanted)
{
    struct buffer *input = &decoder->input;
    while (available(decoder) < wanted && !feof(decoder->file) && !ferror(decoder->file)) {
        if (decoder->consumed)
            memmove(input->bytes, unread(decoder), available(decoder));
        input->size -= decoder->consumed;
        decoder->consumed = 0;
        size_t got = fread(buffer_extend(input, READ_SIZE), 1, READ_SIZE, decoder->file);
        input->size -= READ_SIZE - got;
    }
    return available(decoder) >= wanted;
}

static void consume(struct decoder *decoder, size_t size, bool damaged)
{
    struct decoder_progress *progress = &decoder->progress;
    if (damaged && !progress->damaged_bytes)
        progress->first_damage = progress->read_bytes;
    progress->damaged_bytes += damaged ? size : 0;
    progress->read_bytes += size;
    decoder->work->read_bytes += size;
    decoder->consumed += size;
}

/* Decompresses the zstd frame at the unread input. Returns its size, or 0 if it is not one. */
static size_t decompress(struct decoder *decoder)
{
    fill(decoder, MAX_ZSTD_HEADER);
    if (available(decoder) <= sizeof zstd_magic ||
        memcmp(unread(decoder), zstd_magic, sizeof zstd_magic) != 0 ||
        !(unread(decoder)[sizeof zstd_magic] & HAS_CHECKSUM))
        return 0;
    unsigned long long content = ZSTD_getFrameContentSize(unread(decoder), available(decoder));
    if (content > MAX_CHUNK_SIZE)
        return 0;

    size_t size;
    while (ZSTD_isError(size = ZSTD_findFrameCompressedSize(unread(decoder), available(decoder)))) {
        if (ZSTD_getErrorCode(size) != ZSTD_error_srcSize_wrong ||
            available(decoder) > ZSTD_compressBound(content) ||
            !fill(decoder, available(decoder) + 1))
            return 0;
    }
    decoder->work->expanded_bytes += content; /* also if it then proves to be damaged */
    decoder->chunk.size = 0;
    uint8_t *out = buffer_extend(&decoder->chunk, content);
    return ZSTD_decompressDCtx(decoder->zstd, out, content, unread(decoder), size) == content ? size
                                                                                              : 0;
}

/* 1 if the decompressed chunk is good, 0 if it is malformed. */
static int open_chunk(struct decoder *decoder, struct chunk_header *header)
{
    struct cursor cursor = {decoder->chunk.bytes, decoder->chunk.bytes + decoder->chunk.size,
                            false};
    const uint8_t *magic = take_bytes(&cursor, FORMAT_MAGIC_SIZE);
    if (!magic || memcmp(magic, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) != 0)
        return 0;
    uint64_t version = take_varint(&cursor);
    if (version > FORMAT_VERSION)
        return fail(-ENOTSUP,
                    "%s has format version %" PRIu64
                    ", and this stallview reads up to %d; use a newer stallview",
                    decoder->name, version, FORMAT_VERSION);
    header->recording = take_varint(&cursor);
    header->segment = take_varint(&cursor);
    header->sequence = take_varint(&cursor);
    header->wall_offset = (int64_t)unzigzag(take_varint(&cursor));
    header->from_ts = (int64_t)unzigzag(take_varint(&cursor));
    header->to_ts = (int64_t)unzigzag(take_varint(&cursor));

    struct cursor check = cursor;
    struct block block;
    /* Even checking rows takes time, so it stops where check_work() is sure to refuse. */
    uint64_t most_rows =
        allowed_after(ALLOWED_ROWS, decoder->work->read_bytes + available(decoder));
    while (check.at < check.end && !check.failed && decoder->work->rows <= most_rows) {
        take_block(decoder, &check, &block, false);
        decoder->work->rows += block.row_count <= MAX_BLOCK_ROWS ? block.row_count : 0;
    }
    if (check.failed || !version)
        return 0;
    decoder->blocks = cursor;
    return 1;
}

static int check_work(const struct decoder *decoder)
{
    const struct decoder_work *work = decoder->work;
    if (work->expanded_bytes > allowed_after(ALLOWED_EXPANSION, work->read_bytes))
        return fail(-E2BIG, "%s decompresses to more " PAST_ALLOWANCE, decoder->name);
    if (work->rows > allowed_after(ALLOWED_ROWS, work->read_bytes))
        return fail(-E2BIG, "%s has more rows " PAST_ALLOWANCE, decoder->name);
    return 0;
}

int decoder_next_chunk(struct decoder *decoder, struct chunk_header *header)
{
    if (!decoder->zstd && !(decoder->zstd = ZSTD_createDCtx()))
        return fail(-ENOMEM, "cannot read %s: out of memory", decoder->name);
    decoder->blocks = (struct cursor){0};
    while (fill(decoder, 1)) {
        size_t size = decompress(decoder);
        int good = size ? open_chunk(decoder, header) : 0;
        if (good < 0)
            return good;
        if (!size) {
            const uint8_t *next =
                memchr(unread(decoder) + 1, zstd_magic[0], available(decoder) - 1);
            size = next ? (size_t)(next - unread(decoder)) : available(decoder);
        }
        consume(decoder, size, !good);
        int error = check_work(decoder);
        if (error || good)
            return error ? error : 1;
    }
    return ferror(decoder->file) ? fail_errno("cannot read %s", decoder->name) : 0;
}
