/*
 * Well-formed recordings with absurd values, through import and the commands. An input is
 * a script of rows (tests/tools/script/script.h). Runs are slow, so each changes many values.
 */
#include <inttypes.h>

#include "tests/fuzz/analysis.h"
#include "tests/tools/script/script.h"
#include "tests/unit/seeded.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static int append(void *frames, unsigned segment, const struct buffer *frame)
{
    (void)segment;
    buffer_append(frames, frame->bytes, frame->size);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer frames = {0};
    FILE *script = fuzz_stream(data, size);
    if (!script_run(script, (struct script_sink){append, &frames}))
        fuzz_analyze(frames.bytes, frames.size, IMPORT_AND_REPORT);
    fclose(script);
    buffer_free(&frames);
    return 0;
}

static void append_other_value(struct buffer *out, const char *old, uint64_t *seed)
{
    static const char *const texts[] = {"",    "%ff%c3", "%1b[2J",  "%25s%25n", "-1",       "1e999",
                                        "nan", ".",      "monitor", "sql",      "safepoint"};
    char *end;
    uint64_t number = strtoull(old, &end, 10), bit = UINT64_C(1) << random_below(seed, 64);
    const uint64_t numbers[] = {0,   1,    UINT64_MAX,   INT64_MAX,    (uint64_t)INT64_MIN,
                                bit, -bit, number + bit, number - bit, number * 1000};
    if (end == old && random_below(seed, 8))
        buffer_append_text(out, texts[random_below(seed, COUNT_OF(texts))]);
    else
        buffer_printf(out, "%" PRId64, (int64_t)numbers[random_below(seed, COUNT_OF(numbers))]);
}

/* One word in `odds` is changed. So is one column in `odds`, to the same value in every row. */
static void append_line(struct buffer *out, const char *line, uint64_t odds, uint64_t *seed,
                        uint64_t column_seed)
{
    for (const char *word = line; *word;) {
        size_t length = strcspn(word, " "), name = strcspn(word, "= ");
        name = name < length ? name + 1 : 0;
        uint64_t of_column = column_seed;
        for (size_t i = 0; i < name; i++)
            of_column = random_next(&of_column) + (uint8_t)word[i];
        bool with_column = !random_below(&of_column, odds);
        bool changes = word != line && (with_column || !random_below(seed, odds));
        buffer_append(out, word, changes ? name : length);
        if (changes)
            append_other_value(out, word + name, with_column ? &of_column : seed);
        word += length;
        if (*word)
            buffer_append(out, word++, 1);
    }
    buffer_append_text(out, "\n");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned first_seed)
{
    uint64_t seed = first_seed;
    uint64_t odds = UINT64_C(6) << random_below(&seed, 5);
    char *text = fuzz_text(data, size), *rest;
    struct buffer out = {0};
    /* With less room than before, libFuzzer is minimizing a case. */
    bool shrinks = room < size;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        uint64_t copies = 1;
        if (line != text && !random_below(&seed, odds))
            copies = shrinks ? 0 : random_below(&seed, 4);
        while (copies--)
            append_line(&out, line, shrinks ? UINT64_MAX : odds, &seed, first_seed);
    }
    size = MIN_OF(out.size, room);
    memcpy(data, buffer_text(&out), size);
    buffer_free(&out);
    free(text);
    return size;
}
