/* What the fuzz targets share. Each is a file in view/ or record/ that defines the entry point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"

/* Returns 0, whether the input was taken or refused. A fault ends the process. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_broken(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *condition, const char *file, int line);

/* The input up to its first NUL, in memory of just that size. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);

/* The input as a stream, which the caller closes. */
FILE *fuzz_stream(const void *data, size_t size);

/* The path of a scratch file in TMPDIR that now holds these bytes. It is removed at exit. */
enum fuzz_file {
    FUZZ_INPUT,
    FUZZ_DATABASE,
    FUZZ_FILE_COUNT,
};
const char *fuzz_file(enum fuzz_file which, const void *data, size_t size);

bool fuzz_is_utf8(const char *text);
