/* The constants of the segment format, which docs/format.md specifies. */
#pragma once

#include <stdint.h>

#define FORMAT_MAGIC "stallrec"

enum {
    FORMAT_VERSION = 1,
    FORMAT_MAGIC_SIZE = 8,

    MAX_CHUNK_SIZE = 16 << 20, /* before compression */
    MAX_BLOCK_ROWS = 16384,
    MAX_TEXT_SIZE = 65535,
    MAX_DEFINITION_ID = 1 << 22, /* of a text, frame, node or stack in one segment */
    MAX_STACK_DEPTH = 8192,
};

enum column_codec {
    CODEC_OFFSET, /* value = base + stored */
    CODEC_DELTA,  /* value = the value before, or base at first, + unzigzag(stored) */
};

/* A chunk is the content of one zstd frame: this header, then blocks of rows. */
struct chunk_header {
    uint64_t recording;     /* random, and the same in all chunks of a recording */
    uint64_t segment;       /* from 1 */
    uint64_t sequence;      /* from 0, through all segments */
    int64_t wall_offset;    /* Unix time minus monotonic time, fixed at the start */
    int64_t from_ts, to_ts; /* when its rows were collected; each starts where the last ended */
};
