/*
 * Usage: deep FILE SAMPLES STACKS    Writes a recording of CPU samples that go round that many
 * distinct stacks. These are 140 frames deep, with names of 150 bytes, and fork into a thousand
 * long columns that are each just wide enough to be drawn: the hardest shape for a flame graph.
 */
#include <stdio.h>

#include "common/alloc.h"
#include "common/units.h"
#include "schema/encoder.h"

#define START_TS (1000 * SECOND)
#define SAMPLE_GAP (100 * MICROSECOND)

enum {
    PID = 4000,
    METHODS = 5000,
    DEPTH = 140,
    SAMPLES_PER_CHUNK = 10000,
};

static uint32_t methods[METHODS];

static void name_methods(struct encoder *encoder)
{
    for (int i = 0; i < METHODS; i++) {
        char name[200];
        snprintf(name, sizeof name,
                 "com.example.enterprise.platform.integration.orchestration.module%04d."
                 "AbstractTransactionAwareRequestProcessorFactory%04d.invokeWithinTransaction%d",
                 i / 50, i / 5, i % 5);
        methods[i] = encoder_frame(encoder, name, i % 3 ? FRAME_JAVA : FRAME_INLINED, "A.java", 7);
    }
}

static int64_t stack(struct encoder *encoder, int64_t number)
{
    const int64_t branches[] = {0, number % 20, number % 1000, number / 1000};
    const int64_t lengths[COUNT_OF(branches)] = {30, 20, 60, DEPTH - 110};
    uint32_t frames[DEPTH], *leaf = frames + DEPTH;
    for (size_t level = 0; level < COUNT_OF(branches); level++)
        for (int64_t i = 0; i < lengths[level]; i++)
            *--leaf = methods[((int64_t)level * 1201 + branches[level] * 61 + i * 7) % METHODS];
    return encoder_stack(encoder, frames, DEPTH, STACK_WHOLE);
}

static int write_chunk(struct encoder *encoder, int64_t now, FILE *file)
{
    struct buffer chunk = {0}, frame = {0};
    struct compressor *compressor = compressor_new();
    encoder_take_chunk(encoder, now, &chunk);
    int error = compressor_append(compressor, &chunk, &frame);
    if (!error && fwrite(frame.bytes, 1, frame.size, file) != frame.size)
        error = fail_errno("cannot write the recording");
    compressor_free(compressor);
    buffer_free(&chunk);
    buffer_free(&frame);
    return error;
}

static int write_recording(FILE *file, int64_t samples, int64_t stacks)
{
    int64_t end_ts = START_TS + samples * SAMPLE_GAP, *ids = xcalloc((size_t)stacks, sizeof *ids);
    struct encoder *encoder = encoder_new((uint64_t)samples, 1790000000 * SECOND, START_TS);
    name_methods(encoder);
    ENCODE(encoder, start, .ts = START_TS, .host = "shop-1", .kernel = "6.12.0");
    ENCODE(encoder, source, .source = "cpu", .state = "on", .from_ts = START_TS, .to_ts = end_ts);
    ENCODE(encoder, thread, .id = 1, .pid = PID, .tid = PID, .name = "main", .from_ts = START_TS);
    uint64_t noise = 0;
    int error = 0;
    for (int64_t i = 0; i < samples && !error; i++) {
        if (i < stacks)
            ids[i] = stack(encoder, i);
        /* Without jitter it would compress so well that stallview took it for a zip bomb. */
        noise = noise * UINT64_C(6364136223846793005) + 1;
        int64_t ts = START_TS + i * SAMPLE_GAP + (int64_t)(noise >> 52);
        ENCODE(encoder, sample, .ts = ts, .pid = PID, .tid = PID, .thread_id = 1,
               .stack_id = ids[i % stacks], .event = "cpu", .period = SAMPLE_GAP);
        if ((i + 1) % SAMPLES_PER_CHUNK == 0)
            error = write_chunk(encoder, ts, file);
    }
    ENCODE(encoder, end, .ts = end_ts);
    if (!error)
        error = write_chunk(encoder, end_ts, file);
    encoder_free(encoder);
    free(ids);
    return error;
}

int main(int argc, char **argv)
{
    error_set_program("deep");
    int64_t samples = argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    int64_t stacks = argc == 4 ? strtoll(argv[3], NULL, 10) : 0;
    if (samples <= 0 || stacks <= 0) {
        notice("usage: deep FILE SAMPLES STACKS");
        return 2;
    }
    FILE *file = fopen(argv[1], "wb");
    int error = file ? write_recording(file, samples, stacks) : 0;
    if (!file || fclose(file) != 0)
        error = fail_errno("cannot write %s", argv[1]);
    if (error)
        notice("%s", error_message());
    return error != 0;
}
