/*
 * Gatling's simulation.log from 3.13, as its LogFileDataWriter writes it. A record is a byte for
 * its kind and then its fields, with big-endian numbers. Times are milliseconds since the run's
 * start.
 */
#include <inttypes.h>
#include <string.h>
#include <unicode/utf16.h>

#include "analyze/import/logs/formats/formats.h"
#include "common/alloc.h"
#include "common/text.h"

#define TEXTS_LIMIT (256 * MIB)
#define LAST_MILLISECOND INT64_C(4102444800000) /* of 2099 */

enum {
    RUN,
    REQUEST,
    USER,
    GROUP,
    ERROR
};

struct gatling {
    struct stream *stream;
    int64_t offset, start_ms;
    int error; /* the first; -ENODATA if the file has ended. All later reads give zeroes. */
    struct buffer bytes, texts;
    ARRAY(size_t) known; /* where each numbered text starts */
};

static bool take(struct gatling *log, int64_t size)
{
    log->bytes.size = 0;
    if (!log->error && (size < 0 || size > LINE_LIMIT))
        log->error = fail(-EINVAL, "a field has the impossible length %" PRId64, size);
    int found = log->error ? log->error : stream_bytes(log->stream, (size_t)size, &log->bytes);
    log->error = found > 0 ? 0 : found ? found : -ENODATA;
    log->offset += (int64_t)log->bytes.size;
    return !log->error;
}

static uint64_t take_number(struct gatling *log, int size)
{
    uint64_t number = 0;
    bool is_there = take(log, size);
    for (int i = 0; is_there && i < size; i++)
        number = number << 8 | log->bytes.bytes[i];
    return number;
}

static int32_t take_int(struct gatling *log)
{
    return (int32_t)take_number(log, 4);
}

/* A String's own bytes, and then whether those are Latin-1 or UTF-16. Appends it to `texts`. */
static void take_text(struct gatling *log)
{
    int64_t size = take_int(log);
    if (size && take(log, size < 0 ? size : size + 1)) {
        const uint8_t *bytes = log->bytes.bytes;
        int64_t step = bytes[size] ? 2 : 1;
        for (int64_t i = 0; i + step <= size; i += step) {
            uint32_t code = bytes[i] | (step == 2 ? (uint32_t)bytes[i + 1] << 8 : 0);
            if (U16_IS_LEAD(code) && i + 4 <= size) {
                i += step;
                code = (uint32_t)U16_GET_SUPPLEMENTARY(code, bytes[i] | bytes[i + 1] << 8);
            }
            text_append_utf8(&log->texts, code);
        }
    }
    buffer_append(&log->texts, "", 1);
    if (!log->error && log->texts.size + log->known.count * sizeof(size_t) > TEXTS_LIMIT)
        log->error =
            fail(-EFBIG, "its names and messages take over %s", format_size(TEXTS_LIMIT).text);
}

/* A new text follows its number, which counts from 1. Later the negated number stands for it. */
static size_t take_numbered_text(struct gatling *log)
{
    int64_t number = take_int(log);
    if (number == (int64_t)log->known.count + 1) {
        *ARRAY_PUSH(log->known) = log->texts.size;
        take_text(log);
    } else if ((number >= 0 || -number > (int64_t)log->known.count) && !log->error) {
        log->error = fail(-EINVAL, "it refers to text %" PRId64 ", which it lacks", number);
    }
    return log->error ? 0 : log->known.items[(number < 0 ? -number : number) - 1];
}

static void skip_groups(struct gatling *log)
{
    for (int32_t count = take_int(log); count > 0 && !log->error; count--)
        take_numbered_text(log);
}

static void take_run(struct gatling *log)
{
    take_text(log); /* Gatling's version */
    take_text(log); /* the simulation */
    log->start_ms = (int64_t)take_number(log, 8);
    if (!log->error && (log->start_ms < 0 || log->start_ms > LAST_MILLISECOND))
        log->error = fail(-EINVAL, "the run's start is no date");
    take_text(log); /* its description */
    for (int32_t scenarios = take_int(log); scenarios > 0 && !log->error; scenarios--)
        take_text(log);
    for (int32_t assertions = take_int(log); assertions > 0 && !log->error; assertions--)
        take(log, take_int(log));
    log->texts.size = log->known.count = 0;
}

/* False for a message that a WebSocket received unasked, whose end is the least long there is. */
static bool take_request(struct gatling *log, struct log_row *row)
{
    skip_groups(log);
    size_t name = take_numbered_text(log);
    int64_t start = take_int(log), end = take_int(log);
    row->ok = take_number(log, 1) != 0;
    take_numbered_text(log); /* why it failed */
    if (log->error || (uint32_t)(end + log->start_ms) == 0)
        return false;
    row->label = (const char *)log->texts.bytes + name;
    row->ts = (log->start_ms + start) * MILLISECOND;
    row->dur = (end - start) * MILLISECOND;
    log->error = check_duration(row->dur);
    return !log->error;
}

static bool take_record(struct gatling *log, struct log_row *row)
{
    uint64_t kind = take_number(log, 1);
    switch (kind) {
    case RUN:
        take_run(log);
        break;
    case REQUEST:
        return take_request(log, row);
    case USER:
        take(log, 4 + 1 + 4); /* its scenario, whether it starts, and when */
        break;
    case GROUP:
        skip_groups(log);
        take(log, 3 * 4 + 1); /* start, end, its requests' time, and whether it is OK */
        break;
    case ERROR:
        take_numbered_text(log);
        take_int(log);
        break;
    default:
        log->error = fail(-EINVAL, "there is no kind of record %" PRIu64, kind);
    }
    return false;
}

static int next(struct reader *reader, struct log_row *row)
{
    struct gatling *log = reader->state;
    log->stream = reader->stream;
    reader->notation.resolution = MILLISECOND;
    int64_t from;
    do {
        from = log->offset;
        if (take_record(log, row))
            return 1;
    } while (!log->error);
    if (log->error != -ENODATA)
        return fail(log->error, "the record at byte %" PRId64 ": %s", from, error_message());
    if (log->offset > from)
        reader_note(reader,
                    "it is cut short, so its last record, at byte %" PRId64 ", was left out", from);
    return 0;
}

/* A zero for the run's record, then the version as a string after its length in four bytes. */
static bool is_binary(const char *head, size_t size)
{
    return size > 8 && !memcmp(head, "\0\0\0\0", 4) && head[4] > 2 && is_digit(head[5]) &&
           head[6] == '.';
}

static void release(struct reader *reader)
{
    struct gatling *log = reader->state;
    buffer_free(&log->bytes);
    buffer_free(&log->texts);
    free(log->known.items);
}

const struct log_format GATLING_BINARY = {
    .name = "Gatling",
    .stamp_is_known = true,
    .recognise = is_binary,
    .next = next,
    .state_size = sizeof(struct gatling),
    .close = release,
};
