#include "tests/fuzz/fuzz.h"

#include <unistd.h>

#include "common/text.h"

static char paths[FUZZ_FILE_COUNT][4096];

void fuzz_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    size_t length = strnlen((const char *)data, size);
    return memcpy(xcalloc(length + 1, 1), data, length);
}

FILE *fuzz_stream(const void *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "rb") : fopen("/dev/null", "rb");
    EXPECT(file);
    return file;
}

static void remove_files(void)
{
    for (int i = 0; i < FUZZ_FILE_COUNT; i++)
        if (*paths[i])
            unlink(paths[i]);
}

const char *fuzz_file(enum fuzz_file which, const void *data, size_t size)
{
    char *path = paths[which];
    if (!*path) {
        const char *folder = getenv("TMPDIR");
        snprintf(path, sizeof *paths, "%s/fuzz-XXXXXX", folder ? folder : "/tmp");
        EXPECT(close(mkstemp(path)) == 0);
        atexit(remove_files);
    }
    /* A new file, since some file systems write one to the disk at once if it was truncated. */
    unlink(path);
    FILE *file = fopen(path, "wbx");
    EXPECT(file && (!size || fwrite(data, size, 1, file) == 1) && fclose(file) == 0);
    return path;
}

bool fuzz_is_utf8(const char *text)
{
    uint32_t code_point;
    for (size_t left = strlen(text), length; left; left -= length, text += length)
        if (!(length = text_decode_utf8(text, left, &code_point)))
            return false;
    return true;
}
