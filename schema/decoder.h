/*
 * Bytes of segments in, blocks of rows out. The input is untrusted. A chunk is handed out only
 * when its checksum and the shape of all its blocks are right; after damage, reading goes on at
 * the next good one. Ids inside rows are not checked: that is for the caller, who keeps the
 * definitions. Memory is bounded by MAX_CHUNK_SIZE.
 *
 *     while (decoder_next_chunk(decoder, &header) > 0)
 *         while (decoder_next_block(decoder, &block))
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "schema/events.h"
#include "schema/format.h"

struct decoder;

/* Valid until the next call to the decoder. A column that the file lacks is all zeroes. */
struct block {
    const struct row_type *type;
    size_t row_count;
    const int64_t *columns[MAX_COLUMNS];
    bool is_constant[MAX_COLUMNS]; /* known to have one value in all rows */
    const char *bytes;             /* of a BYTES column: each row's, one after the other */
};

/* Reads from `file`, which need not be seekable and stays the caller's. `name` is for messages. */
struct decoder *decoder_new(FILE *file, const char *name);
void decoder_free(struct decoder *decoder);

/* What is held against schema/allowances.h. */
struct decoder_work {
    uint64_t read_bytes, expanded_bytes, rows;
};

/* Makes the allowances hold for all the decoders that are given `work`, not for each alone. */
void decoder_share_work(struct decoder *decoder, struct decoder_work *work);

/*
 * 1 for a chunk, 0 at the end. Fails on a read error, with -ENOTSUP on a newer format, and with
 * -E2BIG past an allowance.
 */
int decoder_next_chunk(struct decoder *decoder, struct chunk_header *header);

/* Gives `to` the blocks of the present chunk, so that `from` can go on to the next meanwhile. */
void decoder_hand_over(struct decoder *from, struct decoder *to);

/* The chunk's next block of a known type. */
bool decoder_next_block(struct decoder *decoder, struct block *block);

struct decoder_progress {
    uint64_t read_bytes;
    uint64_t damaged_bytes; /* of those, the ones that belonged to no good chunk */
    uint64_t first_damage;  /* the offset of the first such byte */
};

struct decoder_progress decoder_progress(const struct decoder *decoder);
