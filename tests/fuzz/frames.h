/* A mutation hardly ever passes a checksum, so inputs hold what is inside the frames. */
#pragma once

#include "tests/fuzz/fuzz.h"

/* Makes a zstd frame of each part that starts with the format's magic. False if the first does not.
 */
bool fuzz_frames(const uint8_t *data, size_t size, struct buffer *frames);
