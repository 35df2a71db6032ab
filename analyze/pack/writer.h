/* The rows of one recording into a pack, in large chunks, with only the definitions they use. */
#pragma once

#include "analyze/pack/redact.h"

struct writer;

/* Where the recordings of a pack go. Write errors are left in `file`. */
struct pack_output {
    FILE *file;
    struct compressor *compressor;
    struct redactor *redactor; /* or NULL */
    struct unpacker *unpacker; /* which the rows' stacks are of */
};

NEVER_NULL struct writer *writer_new(const struct pack_output *output, uint64_t recording,
                                     int64_t wall_offset, int64_t start_ts);
void writer_free(struct writer *writer);

/* Says when the next rows were collected. Time does not go back. */
void writer_move_to(struct writer *writer, int64_t ts);

/* Changes `row`. */
int writer_add(struct writer *writer, struct row *row);

/* Must follow each start of a segment in the unpacker. */
void writer_forget_stacks(struct writer *writer);

/* Writes out what it holds. Another writer may then use the file. */
int writer_end_segment(struct writer *writer);
