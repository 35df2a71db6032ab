/* A perf map, followed as it is rewritten. It is this process's own; a form feed starts a version.
 */
#include "record/native/perf_map.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/units.h"
#include "tests/fuzz/fuzz.h"

static void check_row(void *unused, const struct row_type *type, const void *row)
{
    (void)unused;
    if (type == &source_type) /* it says that the map was not read whole */
        return;
    const struct jit_code_row *code = row;
    EXPECT(type == &jit_code_type && *code->name && code->size);
    EXPECT(!code->to_ts || code->from_ts <= code->to_ts);
}

static void look_up_lines(struct perf_map *map, const uint8_t *data, size_t size, int64_t now)
{
    char *text = fuzz_text(data, size), *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        uint64_t start, length;
        const char *name;
        if (!perf_map_parse(line, &start, &length, &name))
            continue;
        EXPECT(*name && start < start + length);
        name = perf_map_name(map, start + length - 1, now);
        EXPECT(!name || strlen(name) > 0);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    struct output *output;
    struct output_options options = {.segment_time = SECOND};
    EXPECT(fd >= 0 &&
           output_open(NULL, &(struct watcher){.row = check_row}, &options, &output) == 0);
    struct perf_map *map = perf_map_new(getpid(), output);
    int64_t now = monotonic_ns();
    for (size_t at = 0, length; at < size; at += length + 1, now += 2 * SECOND) {
        const uint8_t *end = memchr(data + at, '\f', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        EXPECT(pwrite(fd, data + at, length, 0) >= 0 && ftruncate(fd, (off_t)length) == 0);
        perf_map_refresh(map, now);
        look_up_lines(map, data + at, length, now + SECOND);
    }
    perf_map_free(map);
    output_free(output);
    close(fd);
    unlink(path);
    return 0;
}
