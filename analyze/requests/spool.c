#include "analyze/requests/spool.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analyze/temporary.h"
#include "common/buffer.h"
#include "common/sort.h"

enum {
    BLOCK_ROWS = 2048,
    RUN_ROWS = 1 << 19, /* sorted in memory at a time */
};

/* Reads the rows from `next` to `end` of the file. */
struct reader {
    struct request rows[BLOCK_ROWS];
    size_t at, count;
    int64_t next, end;
};

struct spool {
    int fd; /* -1 while all rows fit in `pending` */
    int error;
    int64_t stored;
    struct request pending[BLOCK_ROWS], last;
    size_t pending_count;
    bool disordered;
    struct reader reader;
};

struct spool *spool_new(void)
{
    struct spool *spool = xcalloc(1, sizeof *spool);
    spool->fd = -1;
    return spool;
}

void spool_free(struct spool *spool)
{
    if (spool && spool->fd >= 0)
        close(spool->fd);
    free(spool);
}

/* Where SQLite keeps its own: /tmp is often memory. */
static int open_file(struct spool *spool)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    struct buffer path = {0};
    struct temporary *file = NULL;
    buffer_printf(&path, "%s/", folder);
    int error = temporary_new(buffer_text(&path), &file);
    if (!error && (spool->fd = open(temporary_path(file), O_RDWR)) < 0)
        error = fail_errno("cannot write in %s", folder);
    temporary_free(file);
    buffer_free(&path);
    return error;
}

static void transfer(struct spool *spool, struct request *rows, size_t count, int64_t at,
                     bool writing)
{
    char *bytes = (char *)rows;
    off_t place = (off_t)at * (off_t)sizeof *rows;
    for (size_t left = count * sizeof *rows; left && !spool->error;) {
        ssize_t done =
            writing ? pwrite(spool->fd, bytes, left, place) : pread(spool->fd, bytes, left, place);
        if (done <= 0) {
            spool->error = fail_errno("cannot use a temporary file (see TMPDIR)");
            break;
        }
        bytes += done;
        place += done;
        left -= (size_t)done;
    }
}

static void flush(struct spool *spool)
{
    if (spool->fd < 0 && !spool->error)
        spool->error = open_file(spool);
    transfer(spool, spool->pending, spool->pending_count, spool->stored, true);
    spool->stored += (int64_t)spool->pending_count;
    spool->pending_count = 0;
}

static int compare(const void *left, const void *right)
{
    const struct request *a = left, *b = right;
    if (a->ts != b->ts)
        return a->ts < b->ts ? -1 : 1;
    const int64_t keys[][2] = {
        {a->dur, b->dur},           {a->span_id, b->span_id}, {a->client_dur, b->client_dur},
        {a->label_id, b->label_id}, {a->log_id, b->log_id},   {a->ok, b->ok}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

void spool_add(struct spool *spool, const struct request *row)
{
    if (spool->pending_count == BLOCK_ROWS)
        flush(spool);
    spool->disordered |= spool_count(spool) && compare(&spool->last, row) > 0;
    spool->pending[spool->pending_count++] = spool->last = *row;
}

int64_t spool_count(const struct spool *spool)
{
    return spool->stored + (int64_t)spool->pending_count;
}

static const struct request *peek(struct spool *spool, struct reader *reader)
{
    if (reader->at == reader->count) {
        reader->at = 0;
        reader->count = (size_t)MIN_OF(reader->end - reader->next, BLOCK_ROWS);
        transfer(spool, reader->rows, reader->count, reader->next, false);
        reader->next += (int64_t)reader->count;
    }
    return reader->at < reader->count && !spool->error ? &reader->rows[reader->at] : NULL;
}

/* Runs of nearly ordered rows barely overlap, so one is drained up to the head of its rival. */
static void merge(struct spool *spool, struct reader *runs, size_t count, struct spool *merged)
{
    for (;;) {
        struct reader *best = NULL;
        const struct request *least = NULL, *rival = NULL;
        for (size_t i = 0; i < count; i++) {
            const struct request *head = peek(spool, &runs[i]);
            if (head && (!least || compare(head, least) < 0)) {
                rival = least;
                least = head;
                best = &runs[i];
            } else if (head && (!rival || compare(head, rival) < 0)) {
                rival = head;
            }
        }
        if (!best)
            return;
        for (; least && (!rival || compare(least, rival) <= 0); least = peek(spool, best)) {
            spool_add(merged, least);
            best->at++;
        }
    }
}

void spool_sort(struct spool *spool)
{
    if (!spool->disordered)
        return;
    spool->disordered = false;
    if (!spool->stored) {
        sort_items(spool->pending, spool->pending_count, sizeof *spool->pending, compare);
        spool->last = spool->pending[spool->pending_count - 1];
        return;
    }
    flush(spool);
    size_t count = (size_t)((spool->stored + RUN_ROWS - 1) / RUN_ROWS);
    struct reader *runs = xcalloc(count, sizeof *runs);
    struct request *rows = xcalloc((size_t)MIN_OF(spool->stored, RUN_ROWS), sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        runs[i].next = (int64_t)i * RUN_ROWS;
        runs[i].end = MIN_OF(runs[i].next + RUN_ROWS, spool->stored);
        size_t size = (size_t)(runs[i].end - runs[i].next);
        transfer(spool, rows, size, runs[i].next, false);
        sort_items(rows, size, sizeof *rows, compare);
        transfer(spool, rows, size, runs[i].next, true);
    }
    free(rows);
    struct spool *merged = spool_new();
    merge(spool, runs, count, merged);
    free(runs);
    if (spool->error)
        merged->error = spool->error;
    if (spool->fd >= 0)
        close(spool->fd);
    *spool = *merged;
    free(merged);
}

void spool_rewind(struct spool *spool)
{
    struct reader *reader = &spool->reader;
    if (spool->stored)
        flush(spool);
    memcpy(reader->rows, spool->pending, spool->pending_count * sizeof *reader->rows);
    reader->count = spool->pending_count;
    reader->at = 0;
    reader->next = 0;
    reader->end = spool->stored;
}

const struct request *spool_next(struct spool *spool)
{
    const struct request *row = peek(spool, &spool->reader);
    spool->reader.at += row != NULL;
    return row;
}

int spool_error(const struct spool *spool)
{
    return spool->error;
}

void spool_replace(struct spool **spool, struct spool *next)
{
    if (*spool && (*spool)->error)
        next->error = (*spool)->error;
    spool_free(*spool);
    *spool = next;
}
