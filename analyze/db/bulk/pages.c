#include "analyze/db/bulk/pages.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

#include "analyze/db/transfer.h"
#include "common/background.h"

enum {
    CHANGE_COUNT_AT = 24, /* in the file's header */
    PAGE_COUNT_AT = 28,
    VALID_FOR_AT = 92,

    LOCK_BYTES_AT = 1 << 30, /* the page that holds them is never used */
    MAX_PAGES = (1 << 30) - 1,
    BATCH_SIZE = 2 << 20,
};

struct batch {
    int fd, error_number;
    off_t place;
    size_t size;
    uint8_t bytes[BATCH_SIZE];
};

struct pages {
    struct db *db;
    int fd, error;
    uint8_t header[FILE_HEADER_SIZE];
    size_t size;
    uint32_t count;
    struct batch batches[2], *filling, *writing;
    struct background writer;
};

int pages_open(struct db *db, struct pages **result)
{
    int error = db_run_text(db, "COMMIT; BEGIN");
    if (error)
        return error;
    struct pages *pages = xcalloc(1, sizeof *pages);
    pages->db = db;
    pages->filling = &pages->batches[0];
    pages->writing = &pages->batches[1];
    pages->fd = open(sqlite3_db_filename(db->sqlite, "main"), O_RDWR);
    if (pages->fd < 0 || read(pages->fd, pages->header, FILE_HEADER_SIZE) != FILE_HEADER_SIZE)
        return pages_close(pages, fail_errno("cannot read the new database"));
    pages->size = get_big_endian(pages->header + PAGE_SIZE_AT, 2);
    assert(pages->size > 1); /* 1 stands for 65,536, which database.sql does not ask for */
    pages->count = get_big_endian(pages->header + PAGE_COUNT_AT, 4);
    *result = pages;
    return 0;
}

static void check(struct pages *pages, int error_number)
{
    if (error_number && !pages->error)
        pages->error = db_fail_to_write(pages->db, error_number);
}

static void *write_batch(void *argument)
{
    struct batch *batch = argument;
    batch->error_number = write_at(batch->fd, batch->bytes, batch->size, batch->place);
    return NULL;
}

static void await_writer(struct pages *pages)
{
    background_wait(&pages->writer);
    check(pages, pages->writing->error_number);
}

static void hand_over(struct pages *pages)
{
    await_writer(pages);
    struct batch *full = pages->filling;
    pages->filling = pages->writing;
    pages->filling->size = 0;
    pages->writing = full;
    full->fd = pages->fd;
    if (full->size && !pages->error)
        background_start(&pages->writer, write_batch, full);
}

/* A connection drops its cached pages when a transaction finds the change count changed. */
static int announce(struct pages *pages)
{
    uint32_t changes = get_big_endian(pages->header + CHANGE_COUNT_AT, 4) + 1;
    put_big_endian(pages->header + CHANGE_COUNT_AT, changes, 4);
    put_big_endian(pages->header + VALID_FOR_AT, changes, 4);
    put_big_endian(pages->header + PAGE_COUNT_AT, pages->count, 4);
    hand_over(pages);
    await_writer(pages);
    check(pages, write_at(pages->fd, pages->header, FILE_HEADER_SIZE, 0));
    return pages->error ? pages->error : db_run_text(pages->db, "COMMIT; BEGIN");
}

int pages_close(struct pages *pages, int error)
{
    if (!pages)
        return error;
    if (!error)
        error = announce(pages);
    background_wait(&pages->writer);
    if (pages->fd >= 0 && close(pages->fd) != 0 && !error)
        error = db_fail_to_write(pages->db, errno);
    free(pages);
    return error;
}

struct db *pages_db(const struct pages *pages)
{
    return pages->db;
}

int pages_error(const struct pages *pages)
{
    return pages->error;
}

size_t pages_size(const struct pages *pages)
{
    return pages->size;
}

size_t pages_usable_size(const struct pages *pages)
{
    return pages->size - pages->header[RESERVED_SIZE_AT];
}

uint32_t pages_next_number(const struct pages *pages)
{
    return pages->count + (pages->count == LOCK_BYTES_AT / pages->size ? 2 : 1);
}

uint8_t *pages_add(struct pages *pages, uint32_t *number)
{
    *number = pages_next_number(pages);
    if (*number > MAX_PAGES && !pages->error)
        pages->error = fail(-EFBIG, "the database would be larger than SQLite allows");
    off_t place = (off_t)(*number - 1) * (off_t)pages->size;
    if (*number > pages->count + 1 || place % BATCH_SIZE == 0)
        hand_over(pages);
    pages->count = *number;
    struct batch *batch = pages->filling;
    batch->place = place - (off_t)batch->size;
    batch->size += pages->size;
    return batch->bytes + batch->size - pages->size;
}

void pages_replace(struct pages *pages, uint32_t number, const uint8_t *page)
{
    check(pages, write_at(pages->fd, page, pages->size, (off_t)(number - 1) * (off_t)pages->size));
}
