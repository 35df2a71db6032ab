/*
 * The reading end of a BPF ring. libbpf's maps each ring twice over, which counts twice in the
 * recorder's memory, and after each record it writes to a line that the kernel programs read.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct ring {
    uint64_t *read_to;          /* a page */
    const uint64_t *written_to; /* a page, followed by the records */
    const uint8_t *records;
    size_t size;
    uint64_t at, next, end; /* the current record's bytes, the next record, and this pass's end */
};

/* A ring that is all zeroes, or failed to open, can be closed. */
int ring_open(struct ring *ring, int fd, size_t size);
void ring_close(struct ring *ring);

/* Moves to the next record and gives its size, or 0 after all that the pass began with. */
size_t ring_next(struct ring *ring);

/* Copies a part of the current record. */
void ring_copy(const struct ring *ring, size_t offset, void *to, size_t size);

/* Ends a pass, and gives the room of the records so far back to the kernel. */
void ring_release(struct ring *ring);
