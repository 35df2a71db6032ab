#include "schema/encoder.h"

#include <string.h>
#include <zstd.h>

#include "common/idmap.h"
#include "common/intern.h"

enum {
    BLOCK_ROWS = MAX_BLOCK_ROWS / 4, /* All would take megabytes more memory, for 3% less disk. */
    FULL_CHUNK_SIZE = 1 << 20,
    FULL_SEGMENT_IDS = 300000,
    FULL_SEGMENT_TEXT = 8 << 20,
    MAX_FRAMES = 1 << 20,
};

struct frame_key {
    uint32_t name, file, line;
    uint16_t kind, notes, from_line, to_line;
};

struct pending_column {
    uint32_t last_text; /* most rows repeat it */
    /* With some more, or a row's values would all compete for one set of the cache. */
    int64_t values[BLOCK_ROWS + 8];
};

struct pending {
    struct pending_column *columns;
    size_t row_count;
    uint8_t texts[MAX_COLUMNS]; /* the columns that have those */
    size_t text_count;
};

/* Most nodes have only one callee, which spares a search and an entry in `later_callees`. */
struct first_callee {
    uint32_t frame, node;
};

struct encoder {
    struct chunk_header header;
    struct watcher watcher;
    bool keeps_nothing;
    struct pending pending[MAX_BLOCK_ID + 1];
    struct buffer text_bytes; /* of the pending `text` rows */
    struct buffer blocks;
    struct buffer columns; /* scratch */

    struct intern frame_texts, frames; /* these outlive segments */

    struct intern texts;
    ARRAY(uint32_t) frame_ids; /* by handle; 0 until defined in this segment */
    uint32_t frame_count;
    uint32_t node_count;
    ARRAY(struct first_callee) first_callees; /* by node */
    struct idmap later_callees, stacks;
};

struct encoder *encoder_new(uint64_t recording, int64_t wall_offset, int64_t start_ts)
{
    struct encoder *encoder = xcalloc(1, sizeof *encoder);
    encoder->header = (struct chunk_header){
        .recording = recording, .segment = 1, .wall_offset = wall_offset, .to_ts = start_ts};
    return encoder;
}

void encoder_watch(struct encoder *encoder, const struct watcher *watcher, bool keeps_nothing)
{
    encoder->watcher = *watcher;
    encoder->keeps_nothing = keeps_nothing;
}

void encoder_begin(struct encoder *encoder, int64_t start_ts)
{
    encoder->header.to_ts = start_ts;
}

static void forget_definitions(struct encoder *encoder)
{
    intern_free(&encoder->texts);
    free(encoder->frame_ids.items);
    memset(&encoder->frame_ids, 0, sizeof encoder->frame_ids);
    encoder->frame_count = 0;
    encoder->node_count = 0;
    free(encoder->first_callees.items);
    memset(&encoder->first_callees, 0, sizeof encoder->first_callees);
    idmap_free(&encoder->later_callees);
    idmap_free(&encoder->stacks);
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    forget_definitions(encoder);
    for (size_t i = 0; i < COUNT_OF(encoder->pending); i++)
        free(encoder->pending[i].columns);
    buffer_free(&encoder->text_bytes);
    buffer_free(&encoder->blocks);
    buffer_free(&encoder->columns);
    intern_free(&encoder->frame_texts);
    intern_free(&encoder->frames);
    free(encoder);
}

static uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static void put_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *buffer_extend(out, 1) = (uint8_t)(value | 0x80);
    *buffer_extend(out, 1) = (uint8_t)value;
}

static bool are_equal(const int64_t *values, size_t count)
{
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

/* Overwrites `values` with what is stored of them. Returns the bits that any of those has. */
static uint64_t subtract(int64_t *values, size_t count, int64_t base, bool delta)
{
    uint64_t previous = (uint64_t)base, used_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = (uint64_t)values[i];
        uint64_t stored = delta ? zigzag(value - previous) : value - (uint64_t)base;
        values[i] = (int64_t)stored;
        used_bits |= stored;
        previous = value;
    }
    return used_bits;
}

/* Writes `values`, which it overwrites, as planes of one byte from each. */
static void put_column(struct buffer *out, enum column_kind kind, int64_t *values, size_t count)
{
    bool delta = kind == COLUMN_DELTA || kind == COLUMN_TIME || kind == COLUMN_THREAD;
    bool varies = !are_equal(values, count);
    int64_t base = values[0];
    for (size_t i = 0; varies && !delta && i < count; i++)
        base = MIN_OF(base, values[i]);
    uint64_t used_bits = varies ? subtract(values, count, base, delta) : 0;
    unsigned width = 0;
    while (width < 8 && used_bits >> 8 * width)
        width++;

    put_varint(out, delta ? CODEC_DELTA : CODEC_OFFSET);
    put_varint(out, zigzag((uint64_t)base));
    put_varint(out, width);
    for (unsigned byte = 0; byte < width; byte++) {
        uint8_t *plane = buffer_extend(out, count);
        for (size_t i = 0; i < count; i++)
            plane[i] = (uint8_t)((uint64_t)values[i] >> 8 * byte);
    }
}

static void close_block(struct encoder *encoder, const struct row_type *type)
{
    struct pending *pending = &encoder->pending[type->id];
    struct buffer *body = &encoder->columns;
    if (!pending->row_count)
        return;
    body->size = 0;
    put_varint(body, pending->row_count);
    for (size_t i = 0; i < type->column_count; i++) {
        put_column(body, type->columns[i].kind, pending->columns[i].values, pending->row_count);
        if (type->columns[i].kind == COLUMN_BYTES) {
            buffer_append(body, encoder->text_bytes.bytes, encoder->text_bytes.size);
            encoder->text_bytes.size = 0;
        }
    }
    put_varint(&encoder->blocks, type->id);
    put_varint(&encoder->blocks, body->size);
    buffer_append(&encoder->blocks, body->bytes, body->size);
    pending->row_count = 0;
}

/* Definitions have the lowest block ids, so closing in that order puts them before their uses. */
static void close_blocks(struct encoder *encoder)
{
    for (unsigned id = 0; id <= MAX_BLOCK_ID; id++)
        if (row_type_by_id(id) && id != end_type.id)
            close_block(encoder, row_type_by_id(id));
    close_block(encoder, &end_type);
}

static struct pending *pending_of(struct encoder *encoder, const struct row_type *type)
{
    struct pending *pending = &encoder->pending[type->id];
    if (pending->columns)
        return pending;
    /* Not cleared, since most of it is never touched. */
    pending->columns = xrealloc(NULL, type->column_count, sizeof *pending->columns);
    for (size_t i = 0; i < type->column_count; i++) {
        pending->columns[i].last_text = 0;
        if (type->columns[i].kind == COLUMN_TEXT || type->columns[i].kind == COLUMN_LABEL)
            pending->texts[pending->text_count++] = (uint8_t)i;
    }
    return pending;
}

static void add_values(struct encoder *encoder, const struct row_type *type, const int64_t *values,
                       size_t count)
{
    struct pending *pending = pending_of(encoder, type);
    for (size_t i = 0, row = pending->row_count; i < count; i++)
        pending->columns[i].values[row] = values[i];
    if (++pending->row_count == BLOCK_ROWS)
        close_blocks(encoder);
}

static int64_t text_id(struct encoder *encoder, const char *text, uint32_t *last)
{
    if (!text)
        return 0;
    if (*last && *last <= intern_count(&encoder->texts) &&
        strcmp(text, intern_get(&encoder->texts, *last)->bytes) == 0)
        return *last;
    size_t size = strnlen(text, MAX_TEXT_SIZE), known = intern_count(&encoder->texts);
    uint32_t id = intern_add(&encoder->texts, text, size);
    if (id > known) {
        buffer_append(&encoder->text_bytes, text, size);
        add_values(encoder, &text_type, (int64_t[]){id, (int64_t)size}, 2);
    }
    return *last = id;
}

void encoder_add(struct encoder *encoder, const struct row_type *type, const void *row)
{
    if (encoder->watcher.row)
        encoder->watcher.row(encoder->watcher.context, type, row);
    if (encoder->keeps_nothing)
        return;
    struct pending *pending = pending_of(encoder, type);
    int64_t values[MAX_COLUMNS];
    memcpy(values, row, type->column_count * sizeof *values);
    for (size_t i = 0; i < pending->text_count; i++) {
        size_t column = pending->texts[i];
        union field field;
        memcpy(&field, (const union field *)row + column, sizeof field);
        values[column] = text_id(encoder, field.text, &pending->columns[column].last_text);
    }
    add_values(encoder, type, values, type->column_count);
}

uint32_t encoder_frame_of(struct encoder *encoder, const struct frame_row *frame)
{
    struct intern *texts = &encoder->frame_texts;
    const char *name = frame->name, *file = frame->file;
    struct frame_key key = {.line = (uint32_t)frame->line,
                            .kind = (uint16_t)frame->kind,
                            .notes = (uint16_t)frame->notes,
                            .from_line = (uint16_t)frame->from_line,
                            .to_line = (uint16_t)frame->to_line};
    if (intern_count(&encoder->frames) >= MAX_FRAMES) {
        key.name = intern_find(texts, name, strlen(name));
        key.file = file ? intern_find(texts, file, strlen(file)) : 0;
        uint32_t handle = intern_find(&encoder->frames, &key, sizeof key);
        if (handle)
            return handle;
        name = "[too many frames]";
        file = NULL;
        key = (struct frame_key){.kind = key.kind};
    }
    key.name = intern_add_text(texts, name);
    key.file = file ? intern_add_text(texts, file) : 0;
    return intern_add(&encoder->frames, &key, sizeof key);
}

static struct frame_key key_of(const struct encoder *encoder, uint32_t handle)
{
    struct frame_key key;
    memcpy(&key, intern_get(&encoder->frames, handle)->bytes, sizeof key);
    return key;
}

struct frame_view encoder_frame_view(const struct encoder *encoder, uint32_t handle)
{
    struct frame_key key = key_of(encoder, handle);
    return (struct frame_view){intern_get(&encoder->frame_texts, key.name)->bytes,
                               (enum frame_kind)key.kind, (int)key.line};
}

static uint32_t frame_id(struct encoder *encoder, uint32_t handle)
{
    ARRAY_RESERVE(encoder->frame_ids, (size_t)handle + 1);
    uint32_t *id = &encoder->frame_ids.items[handle];
    if (!*id) {
        struct frame_key key = key_of(encoder, handle);
        *id = ++encoder->frame_count;
        ENCODE(encoder, frame, .id = *id, .kind = key.kind, .line = key.line,
               .from_line = key.from_line, .to_line = key.to_line, .notes = key.notes,
               .name = intern_get(&encoder->frame_texts, key.name)->bytes,
               .file = key.file ? intern_get(&encoder->frame_texts, key.file)->bytes : NULL);
    }
    return *id;
}

static uint32_t node_below(struct encoder *encoder, uint32_t caller, uint32_t frame)
{
    if (caller >= encoder->first_callees.capacity)
        ARRAY_RESERVE(encoder->first_callees, (size_t)caller + 1);
    struct first_callee *first = &encoder->first_callees.items[caller];
    uint64_t key = (uint64_t)caller << 32 | frame;
    uint32_t node = !first->node || first->frame == frame
                        ? first->node
                        : (uint32_t)idmap_get(&encoder->later_callees, key);
    if (node)
        return node;
    node = ++encoder->node_count;
    if (first->node)
        idmap_set(&encoder->later_callees, key, node);
    else
        *first = (struct first_callee){frame, node};
    ENCODE(encoder, node, .id = node, .back = caller ? node - caller : 0,
           .frame = frame_id(encoder, frame));
    return node;
}

int64_t encoder_stack(struct encoder *encoder, const uint32_t *frames, size_t count,
                      enum stack_state state)
{
    if (!count)
        return 0;
    if (count > MAX_STACK_DEPTH) {
        count = MAX_STACK_DEPTH;
        state = STACK_CUT;
    }
    uint64_t node = 0;
    for (size_t depth = count; depth--;)
        node = node_below(encoder, (uint32_t)node, frames[depth]);
    uint64_t key = node << 8 | state, id = idmap_get(&encoder->stacks, key);
    if (!id) {
        id = encoder->stacks.count + 1;
        idmap_set(&encoder->stacks, key, id);
        ENCODE(encoder, stack, .id = (int64_t)id, .leaf = (int64_t)node, .state = state);
        if (encoder->watcher.stack)
            encoder->watcher.stack(encoder->watcher.context, encoder, (int64_t)id, frames, count);
    }
    return (int64_t)id;
}

bool encoder_chunk_is_full(const struct encoder *encoder)
{
    return encoder->blocks.size + encoder->text_bytes.size >= FULL_CHUNK_SIZE;
}

bool encoder_segment_is_full(const struct encoder *encoder)
{
    return encoder->node_count + intern_count(&encoder->texts) >= FULL_SEGMENT_IDS ||
           encoder->texts.total_size >= FULL_SEGMENT_TEXT;
}

void encoder_take_chunk(struct encoder *encoder, int64_t now, struct buffer *chunk)
{
    struct chunk_header *header = &encoder->header;
    header->from_ts = header->to_ts;
    header->to_ts = MAX_OF(now, header->from_ts);
    close_blocks(encoder);

    chunk->size = 0;
    buffer_append(chunk, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    put_varint(chunk, FORMAT_VERSION);
    put_varint(chunk, header->recording);
    put_varint(chunk, header->segment);
    put_varint(chunk, header->sequence++);
    put_varint(chunk, zigzag((uint64_t)header->wall_offset));
    put_varint(chunk, zigzag((uint64_t)header->from_ts));
    put_varint(chunk, zigzag((uint64_t)header->to_ts));
    buffer_append(chunk, encoder->blocks.bytes, encoder->blocks.size);
    encoder->blocks.size = 0;
}

void encoder_next_segment(struct encoder *encoder)
{
    forget_definitions(encoder);
    encoder->header.segment++;
}

struct compressor {
    ZSTD_CCtx *zstd;
    int level; /* 0 is the default */
};

struct compressor *compressor_new(void)
{
    return xcalloc(1, sizeof(struct compressor));
}

void compressor_free(struct compressor *compressor)
{
    if (compressor)
        ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
}

void compressor_set_level(struct compressor *compressor, int level)
{
    compressor->level = level;
}

int compressor_append(struct compressor *compressor, const struct buffer *chunk, struct buffer *out)
{
    if (!compressor->zstd && !(compressor->zstd = ZSTD_createCCtx()))
        return fail(-ENOMEM, "cannot compress: out of memory");
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, compressor->level);

    size_t room = ZSTD_compressBound(chunk->size);
    size_t size =
        ZSTD_compress2(compressor->zstd, buffer_extend(out, room), room, chunk->bytes, chunk->size);
    out->size -= room;
    if (ZSTD_isError(size))
        return fail(-EIO, "cannot compress: %s", ZSTD_getErrorName(size));
    out->size += size;
    return 0;
}
