#include "analyze/db/bulk/scan.h"

#include <assert.h>
#include <string.h>

#include "analyze/db/bulk/btree.h"

#define SQL "analyze/db/bulk/bulk.sql"

enum {
    KEPT_PAGES = 64,
    SLACK = sizeof(int64_t), /* after a page or a record, since each number is loaded whole */
};

struct text {
    const uint8_t *bytes;
    size_t size;
};

struct scan {
    sqlite3_file *file;
    size_t page_size, usable_size;
    uint32_t root;
    int error;
    uint32_t kept_numbers[KEPT_PAGES]; /* by their number, modulo how many there are */
    uint8_t *kept_pages;

    const uint8_t *leaf;
    size_t next_cell, cell_count;
    int64_t first_rowid, last_rowid; /* that the leaf may have */

    /* For each stored column, up to the last that is wanted: its place in `row`, or 0. */
    uint8_t places[MAX_RECORD_VALUES], rowid_place;
    size_t stored_count;
    int64_t *row; /* laid out as a SCANNED_ROW */
    uint64_t are_texts;
    struct text texts[1 + MAX_RECORD_VALUES];
    struct buffer long_record, text;
};

static void read_file(struct scan *scan, void *bytes, size_t size, uint64_t place)
{
    if (!scan->error && scan->file->pMethods->xRead(scan->file, bytes, (int)size, (int64_t)place))
        scan->error = fail(DB_ERROR, "cannot read the new database");
}

static int place_columns(struct scan *scan, struct db *db, const char *table, const char *columns)
{
    struct query *query = db_query(db, SQL, "scanned_columns");
    query_bind_text(query, ":table", table);
    query_bind_text(query, ":columns", columns);
    while (query_next(query)) {
        assert(!query_is_null(query, 1) && query_int(query, 2));
        uint8_t place = (uint8_t)(1 + query_int(query, 0));
        int64_t stored_at = query_int(query, 1);
        scan->root = (uint32_t)query_int(query, 2);
        assert(stored_at < MAX_RECORD_VALUES);
        *(stored_at < 0 ? &scan->rowid_place : &scan->places[stored_at]) = place;
        scan->stored_count = MAX_OF(scan->stored_count, (size_t)(stored_at + 1));
    }
    return query_end(query);
}

struct scan *scan_new(struct db *db, const char *table, const char *columns)
{
    struct scan *scan = xcalloc(1, sizeof *scan);
    scan->row = xcalloc(1 + MAX_RECORD_VALUES, sizeof *scan->row);
    scan->error = db_run_text(db, "COMMIT; BEGIN");
    if (!scan->error)
        scan->error = place_columns(scan, db, table, columns);
    sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&scan->file);
    uint8_t header[FILE_HEADER_SIZE] = {0};
    read_file(scan, header, sizeof header, 0);
    scan->page_size = get_big_endian(header + PAGE_SIZE_AT, 2);
    scan->usable_size = scan->page_size - header[RESERVED_SIZE_AT];
    scan->kept_pages = xcalloc(KEPT_PAGES * scan->page_size + SLACK, 1);
    return scan;
}

int scan_end(struct scan *scan)
{
    if (!scan)
        return 0;
    int error = scan->error;
    free(scan->row);
    free(scan->kept_pages);
    buffer_free(&scan->long_record);
    buffer_free(&scan->text);
    free(scan);
    return error;
}

static const uint8_t *page_at(struct scan *scan, uint32_t number)
{
    uint8_t *page = scan->kept_pages + number % KEPT_PAGES * scan->page_size;
    if (scan->kept_numbers[number % KEPT_PAGES] != number)
        read_file(scan, page, scan->page_size, (uint64_t)(number - 1) * scan->page_size);
    scan->kept_numbers[number % KEPT_PAGES] = number;
    return scan->error ? NULL : page;
}

static inline uint64_t take_varint(const uint8_t **at)
{
    uint64_t value = 0;
    for (int i = 1; i < MAX_VARINT_SIZE; i++) {
        uint8_t byte = *(*at)++;
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
    }
    return value << 8 | *(*at)++;
}

static inline const uint8_t *cell_at(const uint8_t *page, size_t index)
{
    size_t offsets = LEAF_HEADER_SIZE + (*page & LEAF ? 0 : CHILD_SIZE);
    return page + get_big_endian(page + offsets + OFFSET_SIZE * index, OFFSET_SIZE);
}

static inline int64_t key_at(const uint8_t *page, size_t index)
{
    const uint8_t *cell = cell_at(page, index);
    if (*page & LEAF)
        take_varint(&cell);
    else
        cell += CHILD_SIZE;
    return (int64_t)take_varint(&cell);
}

/* How many of its cells have a smaller key. */
static size_t count_before(const uint8_t *page, int64_t rowid)
{
    size_t low = 0, high = get_big_endian(page + CELL_COUNT_AT, 2);
    /* Most leaves lack no rowid. */
    uint64_t guess = high ? (uint64_t)rowid - (uint64_t)key_at(page, 0) : 0;
    if (guess < high && key_at(page, guess) == rowid)
        return guess;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (key_at(page, middle) < rowid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool descend(struct scan *scan, int64_t rowid)
{
    scan->first_rowid = INT64_MIN;
    scan->last_rowid = INT64_MAX;
    const uint8_t *page = page_at(scan, scan->root);
    while (page && !(*page & LEAF)) {
        size_t at = count_before(page, rowid), count = get_big_endian(page + CELL_COUNT_AT, 2);
        scan->first_rowid = at ? key_at(page, at - 1) + 1 : scan->first_rowid;
        scan->last_rowid = at < count ? key_at(page, at) : scan->last_rowid;
        const uint8_t *child = at < count ? cell_at(page, at) : page + LEAF_HEADER_SIZE;
        page = page_at(scan, get_big_endian(child, CHILD_SIZE));
    }
    scan->leaf = page;
    scan->next_cell = 0;
    scan->cell_count = page ? get_big_endian(page + CELL_COUNT_AT, 2) : 0;
    return page;
}

/* The number of the next page of the chain is kept after what has been read. */
static const uint8_t *join_record(struct scan *scan, const uint8_t *start, size_t size)
{
    size_t done = local_size(scan->usable_size, size);
    scan->long_record.size = 0;
    uint8_t *record = buffer_extend(&scan->long_record, size + CHILD_SIZE + SLACK);
    memcpy(record, start, done + CHILD_SIZE);
    while (done < size && !scan->error) {
        uint64_t place =
            (uint64_t)(get_big_endian(record + done, CHILD_SIZE) - 1) * scan->page_size;
        size_t part = MIN_OF(size - done, scan->usable_size - CHILD_SIZE);
        read_file(scan, record + done, part, place + CHILD_SIZE);
        read_file(scan, record + (done += part), CHILD_SIZE, place);
    }
    return scan->error ? NULL : record;
}

static inline int64_t number_at(const uint8_t *bytes, uint64_t type, size_t size)
{
    uint64_t bits;
    memcpy(&bits, bytes, sizeof bits);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    bits = __builtin_bswap64(bits);
#endif
    if (type != TYPE_OF_REAL)
        return size ? (int64_t)bits >> (64 - 8 * size) : type == TYPE_OF_ZERO + 1;
    double real; /* as a sum becomes when it overflows */
    memcpy(&real, &bits, sizeof real);
    return real >= 0x1p63 ? INT64_MAX : real > -0x1p63 ? (int64_t)real : INT64_MIN;
}

static const void *take_row(struct scan *scan)
{
    static const uint8_t sizes[TYPE_OF_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8};
    const uint8_t *record = cell_at(scan->leaf, scan->next_cell++);
    size_t record_size = take_varint(&record);
    scan->row[scan->rowid_place] = (int64_t)take_varint(&record);
    if (local_size(scan->usable_size, record_size) < record_size &&
        !(record = join_record(scan, record, record_size)))
        return NULL;
    const uint8_t *types = record, *body = record + take_varint(&types), *end = body;
    uint64_t not_null = UINT64_C(1) << scan->rowid_place, are_texts = 0;
    for (size_t i = 0, count = scan->stored_count; i < count; i++) {
        uint64_t type = types == end ? 0 : *types < 0x80 ? *types++ : take_varint(&types);
        size_t size = type < TYPE_OF_BLOB ? sizes[type] : (type - TYPE_OF_BLOB) / 2;
        size_t place = scan->places[i];
        if (place) {
            not_null |= (uint64_t)(type != 0) << place;
            scan->row[place] = type < TYPE_OF_BLOB ? number_at(body, type, size) : 0;
            if (type >= TYPE_OF_BLOB) {
                are_texts |= UINT64_C(1) << place;
                scan->texts[place] = (struct text){body, size};
            }
        }
        body += size;
    }
    scan->row[0] = (int64_t)not_null;
    scan->are_texts = are_texts;
    return scan->row;
}

const void *scan_next(struct scan *scan)
{
    while (scan->next_cell == scan->cell_count)
        if ((scan->leaf && scan->last_rowid == INT64_MAX) ||
            !descend(scan, scan->leaf ? scan->last_rowid + 1 : INT64_MIN))
            return NULL;
    return take_row(scan);
}

const void *scan_find(struct scan *scan, int64_t rowid)
{
    bool is_here = scan->leaf && rowid >= scan->first_rowid && rowid <= scan->last_rowid;
    if (!is_here && !descend(scan, rowid))
        return NULL;
    scan->next_cell = count_before(scan->leaf, rowid);
    return scan->next_cell < scan->cell_count && key_at(scan->leaf, scan->next_cell) == rowid
               ? take_row(scan)
               : NULL;
}

const char *scan_text(struct scan *scan, const int64_t *column)
{
    size_t place = (size_t)(column - scan->row);
    scan->text.size = 0;
    if (scan->are_texts >> place & 1)
        buffer_append(&scan->text, scan->texts[place].bytes, scan->texts[place].size);
    return buffer_text(&scan->text);
}
