/* What stallview does with a file, for the targets that go all the way. */
#pragma once

#include "tests/fuzz/fuzz.h"

enum analysis {
    IMPORT_ONLY,
    IMPORT_AND_REPORT,
};

/* Takes the bytes as INPUT of any kind. */
void fuzz_analyze(const void *data, size_t size, enum analysis how_far);
