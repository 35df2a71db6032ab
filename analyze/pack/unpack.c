#include "analyze/pack/unpack.h"

#include <string.h>

#include "common/intern.h"
#include "schema/allowances.h"

struct node {
    uint32_t caller, frame, depth; /* places count from 1, and 0 is none */
};

/* What one segment defines. The maps go from its ids to places in the arrays. */
struct defined {
    struct intern texts;
    ARRAY(struct frame_row) frames;
    ARRAY(struct node) nodes;
    struct idmap text_ids, frame_ids, node_ids;
    struct idmap stacks; /* to leaf << 8 | state */
};

struct unpacker {
    struct defined defined;
    uint64_t row_text, stack_text; /* held against the allowances */
    uint32_t stack[MAX_STACK_DEPTH];
};

#define VALUE(type, name) block->columns[COLUMN_AT(type, name)][row]

struct unpacker *unpacker_new(void)
{
    return xcalloc(1, sizeof(struct unpacker));
}

static void forget(struct defined *defined)
{
    intern_free(&defined->texts);
    free(defined->frames.items);
    free(defined->nodes.items);
    idmap_free(&defined->text_ids);
    idmap_free(&defined->frame_ids);
    idmap_free(&defined->node_ids);
    idmap_free(&defined->stacks);
    *defined = (struct defined){0};
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker)
        forget(&unpacker->defined);
    free(unpacker);
}

static void define(struct idmap *map, int64_t id, uint64_t value)
{
    if (id > 0 && id <= MAX_DEFINITION_ID)
        idmap_set(map, (uint64_t)id, value);
}

static uint32_t find(const struct idmap *map, int64_t id)
{
    return id ? (uint32_t)idmap_get(map, (uint64_t)id) : 0;
}

static const char *text_of(struct unpacker *unpacker, int64_t id)
{
    uint32_t place = find(&unpacker->defined.text_ids, id);
    if (!place)
        return NULL;
    const struct interned *text = intern_get(&unpacker->defined.texts, place);
    unpacker->row_text += text->size;
    return text->bytes;
}

static void add_texts(struct defined *defined, const struct block *block)
{
    const char *bytes = block->bytes;
    for (size_t row = 0; row < block->row_count; row++) {
        size_t size = (size_t)VALUE(text, bytes);
        define(&defined->text_ids, VALUE(text, id), intern_add(&defined->texts, bytes, size));
        bytes += size;
    }
}

static void add_frame(struct unpacker *unpacker, const struct block *block, size_t row)
{
    struct defined *defined = &unpacker->defined;
    uint64_t kind = (uint64_t)VALUE(frame, kind);
    struct frame_row frame = {.name = text_of(unpacker, VALUE(frame, name)),
                              .kind = kind < FRAME_KIND_COUNT ? (int64_t)kind : FRAME_NATIVE,
                              .file = text_of(unpacker, VALUE(frame, file)),
                              .line = MIN_OF(MAX_OF(VALUE(frame, line), 0), INT32_MAX)};
    if (!frame.name)
        return;
    *ARRAY_PUSH(defined->frames) = frame;
    define(&defined->frame_ids, VALUE(frame, id), defined->frames.count);
}

static void add_node(struct unpacker *unpacker, const struct block *block, size_t row)
{
    struct defined *defined = &unpacker->defined;
    int64_t id = VALUE(node, id), back = VALUE(node, back);
    if (back < 0 || back >= id)
        return;
    struct node node = {back ? find(&defined->node_ids, id - back) : 0,
                        find(&defined->frame_ids, VALUE(node, frame)), 1};
    node.depth += node.caller ? defined->nodes.items[node.caller - 1].depth : 0;
    if (!node.frame || (back && !node.caller) || node.depth > MAX_STACK_DEPTH)
        return;
    *ARRAY_PUSH(defined->nodes) = node;
    define(&defined->node_ids, id, defined->nodes.count);
}

static void add_stack(struct unpacker *unpacker, const struct block *block, size_t row)
{
    struct defined *defined = &unpacker->defined;
    uint64_t leaf = find(&defined->node_ids, VALUE(stack, leaf));
    uint64_t state = (uint64_t)VALUE(stack, state);
    if (leaf)
        define(&defined->stacks, VALUE(stack, id), leaf << 8 | MIN_OF(state, STACK_BROKEN));
}

/* False if the block is not of definitions. */
static bool add_definitions(struct unpacker *unpacker, const struct block *block)
{
    static const struct {
        const struct row_type *type;
        void (*add)(struct unpacker *unpacker, const struct block *block, size_t row);
    } readers[] = {{&frame_type, add_frame}, {&node_type, add_node}, {&stack_type, add_stack}};

    if (block->type == &text_type) {
        add_texts(&unpacker->defined, block);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (block->type != readers[i].type)
            continue;
        for (size_t row = 0; row < block->row_count; row++)
            readers[i].add(unpacker, block, row);
        return true;
    }
    return false;
}

static int check_allowances(const struct unpacker *unpacker, const struct chunk *chunk)
{
    if (unpacker->row_text > allowed_after(ALLOWED_ROW_TEXT, chunk->read_bytes))
        return fail(-E2BIG, "its rows have more text " PAST_ALLOWANCE);
    if (unpacker->stack_text > allowed_after(ALLOWED_STACK_TEXT, chunk->read_bytes))
        return fail(-E2BIG, "its stacks are larger " PAST_ALLOWANCE);
    return 0;
}

static void read_fields(struct unpacker *unpacker, const struct chunk *chunk,
                        const struct block *block, size_t at, struct row *row)
{
    for (size_t i = 0; i < row->type->column_count; i++) {
        const struct column *column = &row->type->columns[i];
        int64_t value = block->columns[i][at];
        if (column_is_text(column))
            row->fields[i].text = text_of(unpacker, value);
        else
            row->fields[i].number = value;
        if (column->kind == COLUMN_STACK && value &&
            !idmap_get(&unpacker->defined.stacks, (uint64_t)value))
            recording_add_lost_stack(chunk->recording);
    }
}

int unpacker_read(struct unpacker *unpacker, const struct chunk *chunk,
                  int (*visit)(void *context, struct row *row), void *context)
{
    if (chunk->starts_segment)
        forget(&unpacker->defined);
    struct block block;
    while (decoder_next_block(chunk->decoder, &block)) {
        if (block.type == &keep_type)
            recording_add_keep(chunk->recording, &chunk->header, &block);
        chunk->recording->ended |= block.type == &end_type;
        if (add_definitions(unpacker, &block) || !chunk->is_new)
            continue;
        struct row row = {.type = block.type};
        for (size_t at = 0; at < block.row_count; at++) {
            read_fields(unpacker, chunk, &block, at, &row);
            int error = check_allowances(unpacker, chunk);
            if (error || (error = visit(context, &row)))
                return error;
        }
    }
    return check_allowances(unpacker, chunk);
}

struct unpacked_stack unpacker_stack(struct unpacker *unpacker, int64_t id)
{
    const struct defined *defined = &unpacker->defined;
    uint64_t found = id ? idmap_get(&defined->stacks, (uint64_t)id) : 0;
    struct unpacked_stack stack = {unpacker->stack, 0, (enum stack_state)(found & 0xff)};
    for (uint64_t at = found >> 8; at; at = defined->nodes.items[at - 1].caller)
        unpacker->stack[stack.count++] = defined->nodes.items[at - 1].frame;
    unpacker->stack_text += stack.count * FRAME_OVERHEAD;
    return stack;
}

struct row unpacker_frame(const struct unpacker *unpacker, uint32_t frame)
{
    struct row row = {.type = &frame_type};
    memcpy(row.fields, &unpacker->defined.frames.items[frame - 1], sizeof(struct frame_row));
    return row;
}
