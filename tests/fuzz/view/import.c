/* The contents of chunks into a database: ids, definitions and rows that no encoder would write. */
#include "tests/fuzz/analysis.h"
#include "tests/fuzz/frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer frames = {0};
    if (fuzz_frames(data, size, &frames))
        fuzz_analyze(frames.bytes, frames.size, IMPORT_ONLY);
    buffer_free(&frames);
    return 0;
}
