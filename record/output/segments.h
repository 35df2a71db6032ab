/* The recording on disk. A thread of its own compresses chunks and appends them to segment files.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "record/output/keep.h"

struct segments;

/*
 * Creates the folder, private to the user who ran sudo. One that exists is refused, and so is a
 * disk that has less than `min_free` already. Negative is 1 GB or 5% of the disk, whichever is
 * less.
 */
int segments_create(const char *path, const struct keep_bounds *bounds, int64_t min_free,
                    struct segments **result);

struct chunk_place {
    uint64_t segment;
    int64_t end_ts;
    int64_t trigger_ts; /* if not 0, the segments around the time from then to now are saved */
};

/* Takes over the memory of `chunk`, and never waits. Fails if an earlier write has. */
int segments_append(struct segments *segments, struct chunk_place place, struct buffer *chunk);

/* Waits until what was appended is written, but at most a second. Fails if a write has. */
int segments_catch_up(struct segments *segments);

/* True while the disk is so far behind that no more should be produced. */
bool segments_are_backed_up(struct segments *segments);

/* The most that the newest segment can take once its chunks are written. */
uint64_t segments_size_of(struct segments *segments, uint64_t segment);

/* `min_free`, once the disk has only that and room for the recording's end. Until then 0. */
int64_t segments_limit_reached(struct segments *segments);

/* The bytes on disk. */
uint64_t segments_total_size(struct segments *segments);

/* Waits until all is written, but gives up on a disk that takes too long. */
int segments_finish(struct segments *segments);

/* Removes the folder if this run made it and wrote nothing. */
void segments_free(struct segments *segments);
