#include "analyze/db/bulk/btree.h"

#include <assert.h>
#include <string.h>

#include "common/buffer.h"

enum {
    MAX_NUMBERS_SIZE = 1 + MAX_RECORD_VALUES * (1 + sizeof(int64_t)), /* of a record of numbers */
    MAX_LEVELS = 32,
};

/* The page that is being filled at one height of the tree. */
struct level {
    uint8_t *page;
    size_t cell_count, top, last_size;
};

struct btree {
    struct pages *pages;
    uint32_t root;
    bool is_index;
    size_t usable_size;
    int64_t last_rowid;
    struct level levels[MAX_LEVELS]; /* the leaves first */
    struct buffer record;
};

struct btree *btree_new(struct pages *pages, uint32_t root, bool is_index)
{
    struct btree *tree = xcalloc(1, sizeof *tree);
    *tree = (struct btree){pages, root, is_index, .usable_size = pages_usable_size(pages)};
    buffer_extend(&tree->record, MAX_NUMBERS_SIZE);
    return tree;
}

/* Of a value under 2^56, as every size and rowid here is. */
static size_t varint_size(uint64_t value)
{
    size_t size = 1;
    while (value >>= 7)
        size++;
    return size;
}

static uint8_t *put_varint(uint8_t *to, uint64_t value)
{
    for (size_t shift = 7 * (varint_size(value) - 1); shift; shift -= 7)
        *to++ = (uint8_t)(value >> shift | 0x80);
    *to = value & 0x7f;
    return to + 1;
}

static size_t offsets_end(const struct level *level, size_t height)
{
    return LEAF_HEADER_SIZE + (height ? CHILD_SIZE : 0) + OFFSET_SIZE * level->cell_count;
}

/* An interior page's last child must be in its header already. */
static void complete_page(struct btree *tree, size_t height)
{
    struct level *level = &tree->levels[height];
    level->page[0] = (tree->is_index ? INDEX_PAGE : TABLE_PAGE) + (height ? 0 : LEAF);
    put_big_endian(level->page + CELL_COUNT_AT, level->cell_count, 2);
    put_big_endian(level->page + 5, level->top, 2);
    memset(level->page + offsets_end(level, height), 0, level->top - offsets_end(level, height));
}

static uint32_t write_page(struct btree *tree, size_t height)
{
    struct level *level = &tree->levels[height];
    uint32_t number;
    complete_page(tree, height);
    memcpy(pages_add(tree->pages, &number), level->page, pages_size(tree->pages));
    level->cell_count = 0;
    level->top = tree->usable_size;
    return number;
}

static void start_page(struct btree *tree, size_t height);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static inline uint8_t *add_cell(struct btree *tree, size_t height, size_t size)
{
    struct level *level = &tree->levels[height];
    if (offsets_end(level, height) + OFFSET_SIZE + size > level->top)
        start_page(tree, height);
    level->top -= size;
    level->last_size = size;
    put_big_endian(level->page + offsets_end(level, height), level->top, OFFSET_SIZE);
    level->cell_count++;
    return level->page + level->top;
}

/* A full page's last key goes to its parent: a table's leaf gives a copy, any other the cell. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void start_page(struct btree *tree, size_t height)
{
    struct level *level = &tree->levels[height];
    if (!level->page) {
        *level = (struct level){xcalloc(pages_size(tree->pages), 1), .top = tree->usable_size};
        return;
    }
    uint8_t key[MAX_VARINT_SIZE + MAX_NUMBERS_SIZE];
    size_t size = (size_t)(put_varint(key, (uint64_t)tree->last_rowid) - key);
    if (height || tree->is_index) {
        size_t child_size = height ? CHILD_SIZE : 0;
        size = level->last_size - child_size;
        memcpy(level->page + LEAF_HEADER_SIZE, level->page + level->top, child_size);
        memcpy(key, level->page + level->top + child_size, size);
        level->top += level->last_size;
        level->cell_count--;
    }
    uint32_t child = write_page(tree, height);
    uint8_t *cell = add_cell(tree, height + 1, CHILD_SIZE + size);
    put_big_endian(cell, child, CHILD_SIZE);
    memcpy(cell + CHILD_SIZE, key, size);
}

/* It writes 8 bytes, of which the first `size` are meant. */
static inline size_t put_bytes(uint8_t *to, uint64_t bits, size_t size)
{
    bits <<= 64 - 8 * size;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    bits = __builtin_bswap64(bits);
#endif
    memcpy(to, &bits, sizeof bits);
    return size;
}

/* Returns its size. Rows are much alike, so these branches are cheaper than a table would be. */
static inline size_t put_number(uint8_t *to, const struct value *value, uint8_t *type)
{
    uint64_t bits = (uint64_t)value->number, magnitude = bits ^ (0 - (bits >> 63));
    if (bits <= 1) {
        *type = value->type == VALUE_NULL ? 0 : (uint8_t)(TYPE_OF_ZERO + bits);
        return 0;
    }
    if (magnitude < 1U << 15) {
        size_t size = 1 + (magnitude >= 1U << 7);
        *type = (uint8_t)size;
        return put_bytes(to, bits, size);
    }
    if (magnitude < 1U << 31) {
        size_t size = 3 + (magnitude >= 1U << 23);
        *type = (uint8_t)size;
        return put_bytes(to, bits, size);
    }
    bool fits_six = magnitude < UINT64_C(1) << 47;
    *type = fits_six ? TYPE_OF_SIX_BYTES : TYPE_OF_EIGHT_BYTES;
    return put_bytes(to, bits, fits_six ? 6 : 8);
}

/* Leaves the record in `tree->record`, and returns its size. */
static size_t encode(struct btree *tree, const struct value *values, const uint8_t *order,
                     size_t count)
{
    uint8_t *start = tree->record.bytes, *type = start + 1, *body = type + count;
    size_t header_size = 1 + count;
    for (size_t i = 0; i < count; i++) {
        const struct value *value = &values[order[i]];
        if (value->type != VALUE_TEXT) {
            body += put_number(body, value, type++);
        } else {
            /* A text may need more room, and its type more than the one byte that was left. */
            size_t size = strlen(value->text), extra = varint_size(TYPE_OF_TEXT + 2 * size) - 1;
            size_t type_at = (size_t)(type - start), body_at = (size_t)(body - start);
            tree->record.size = body_at;
            buffer_extend(&tree->record, extra + size + MAX_NUMBERS_SIZE);
            start = tree->record.bytes;
            if (extra)
                memmove(start + header_size + extra, start + header_size, body_at - header_size);
            header_size += extra;
            type = put_varint(start + type_at, TYPE_OF_TEXT + 2 * size);
            body = (uint8_t *)memcpy(start + body_at + extra, value->text, size) + size;
        }
    }
    *start = (uint8_t)header_size;
    return (size_t)(body - start);
}

/* Returns the first page of the chain. */
static uint32_t write_overflow(struct btree *tree, const uint8_t *bytes, size_t size)
{
    uint32_t first = pages_next_number(tree->pages), number;
    while (size) {
        size_t part = MIN_OF(size, tree->usable_size - CHILD_SIZE);
        uint8_t *page = memset(pages_add(tree->pages, &number), 0, pages_size(tree->pages));
        put_big_endian(page, size > part ? pages_next_number(tree->pages) : 0, CHILD_SIZE);
        memcpy(page + CHILD_SIZE, bytes, part);
        bytes += part;
        size -= part;
    }
    return first;
}

void btree_append(struct btree *tree, int64_t rowid, const struct value *values,
                  const uint8_t *order, size_t count)
{
    assert(count <= MAX_RECORD_VALUES && (tree->is_index || rowid > tree->last_rowid));
    size_t size = encode(tree, values, order, count), local = local_size(tree->usable_size, size);
    size_t rowid_size = tree->is_index ? 0 : varint_size((uint64_t)rowid);
    uint8_t *cell =
        add_cell(tree, 0, varint_size(size) + rowid_size + local + (local < size ? CHILD_SIZE : 0));
    cell = put_varint(cell, size);
    if (!tree->is_index)
        cell = put_varint(cell, (uint64_t)(tree->last_rowid = rowid));
    memcpy(cell, tree->record.bytes, local);
    if (local < size)
        put_big_endian(cell + local, write_overflow(tree, tree->record.bytes + local, size - local),
                       CHILD_SIZE);
}

void btree_finish(struct btree *tree)
{
    if (!tree)
        return;
    for (size_t height = 0; tree->levels[height].page; height++) {
        uint8_t *parent = tree->levels[height + 1].page;
        if (parent) {
            put_big_endian(parent + LEAF_HEADER_SIZE, write_page(tree, height), CHILD_SIZE);
        } else {
            complete_page(tree, height);
            pages_replace(tree->pages, tree->root, tree->levels[height].page);
        }
        free(tree->levels[height].page);
    }
    buffer_free(&tree->record);
    free(tree);
}
