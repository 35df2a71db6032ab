/* The recording on disk. A thread of its own compresses chunks and appends them to segment files.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

struct segments;

/* Creates the folder, private to the user who ran sudo. One that exists is refused. */
int segments_create(const char *path, struct segments **result);

/* Takes over the memory of `chunk`, and never waits. Fails if an earlier write has. */
int segments_append(struct segments *segments, uint64_t segment, struct buffer *chunk);

/* True while the disk is so far behind that no more should be produced. */
bool segments_are_backed_up(struct segments *segments);

/* The bytes on disk: of one segment, if it is the newest, and of all. */
uint64_t segments_size_of(struct segments *segments, uint64_t segment);
uint64_t segments_total_size(struct segments *segments);

/* Waits until all is written. */
int segments_finish(struct segments *segments);

/* Removes the folder if this run made it and wrote nothing. */
void segments_free(struct segments *segments);
