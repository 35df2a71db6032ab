/* A log, `perf script` text or folded stacks as INPUT, through import and the commands. */
#include "tests/fuzz/analysis.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_analyze(data, size, IMPORT_AND_REPORT);
    return 0;
}
