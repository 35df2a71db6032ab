/*
 * SQLite's b-trees, as specified in https://www.sqlite.org/fileformat2.html, sections 1.6 and 2.1.
 *
 *   page           header | offsets of cells -> ... <- cells
 *   table's cell   leaf: size, rowid, record, [overflow page]   interior: child, its last rowid
 *   index's cell   leaf: size, record                           interior: child, size, record
 *   record         size of the header, the type of each value | the values
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    FILE_HEADER_SIZE = 100, /* section 1.3 */
    PAGE_SIZE_AT = 16,
    RESERVED_SIZE_AT = 20,

    INDEX_PAGE = 2,
    TABLE_PAGE = 5,
    LEAF = 8, /* added to either */
    CELL_COUNT_AT = 3,
    LEAF_HEADER_SIZE = 8,
    CHILD_SIZE = 4, /* of a page number, of which an interior page's header has one more */
    OFFSET_SIZE = 2,

    TYPE_OF_SIX_BYTES = 5, /* up to four, a number's type is its size */
    TYPE_OF_EIGHT_BYTES = 6,
    TYPE_OF_REAL = 7,
    TYPE_OF_ZERO = 8,  /* and then of one */
    TYPE_OF_BLOB = 12, /* plus twice its size */
    TYPE_OF_TEXT = 13, /* likewise */

    MAX_VARINT_SIZE = 9,
};

static inline void put_big_endian(uint8_t *to, uint64_t value, size_t size)
{
    for (; size--; value >>= 8)
        to[size] = (uint8_t)value;
}

static inline uint32_t get_big_endian(const uint8_t *from, size_t size)
{
    uint32_t value = 0;
    while (size--)
        value = value << 8 | *from++;
    return value;
}

/* How much of a record stays in a table's leaf. */
static inline size_t local_size(size_t usable_size, size_t size)
{
    size_t most = usable_size - 35;
    if (size <= most)
        return size;
    size_t least = (usable_size - 12) * 32 / 255 - 23;
    size_t filling = least + (size - least) % (usable_size - CHILD_SIZE);
    return filling <= most ? filling : least;
}
