#include "analyze/import/logs/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/import/logs/formats/formats.h"
#include "analyze/import/logs/reader/sheet.h"
#include "analyze/import/logs/reader/sums.h"
#include "analyze/import/text/encoding.h"
#include "common/alloc.h"
#include "schema/secrets.h"

#define LABEL_LIMIT 1024

static bool is_zip(const char *head, size_t size)
{
    return size > 4 && !memcmp(head, "PK\3\4", 4);
}

static const struct log_format ZIP = {
    .recognise = is_zip,
    .refusal = "it is a zip archive or a spreadsheet; unpack it, or save it as CSV",
};

/* Whatever separator and quotes its header was saved with. */
static bool is_locust(const char *head, size_t size)
{
    (void)size;
    const char *rate = strstr(head, "Requests/s"), *failures = strstr(head, "Failures/s");
    return rate && failures && failures > rate && failures <= rate + strlen("Requests/s\", \"");
}

static const struct log_format LOCUST = {
    .recognise = is_locust,
    .refusal = "it is Locust's statistics, whose rows sum up many requests; write a CSV of each "
               "request's start_time and response_time from a listener of its `request` event",
};

/* The first that fits is taken, so tables with a header come before those without. */
static const struct log_format *const FORMATS[] = {
    &ZIP,
    &LOCUST,
    &GATLING_BINARY,
    &VEGETA_GOB,
    &JMETER_XML,
    &K6_JSON,
    &K6_SUMMARY,
    &VEGETA_JSON,
    &GATLING_TEXT,
    &ACCESS_LOG,
    &ACCESS_LOG_WITHOUT_PATTERN,
    &K6_CSV,
    &JMETER_CSV,
    &HEY_CSV,
    &OHA_CSV,
    &PLAIN_CSV,
    &PLAIN_PARTIAL_CSV,
    &VEGETA_CSV,
    &JMETER_BARE_CSV,
    &PLAIN_BARE_CSV,
};

struct log {
    char *name;
    int fd;
    int64_t file_size;
    struct reader reader;
    struct log_row first; /* read by log_open(), to refuse early */
    bool holds_first, ended;
    int64_t rows, long_labels;
    struct buffer label, safe_label;
};

static void reader_end(struct reader *reader)
{
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    free(reader->state);
    buffer_free(&reader->label);
    sheet_close(reader->sheet);
    sums_free(reader->sums);
    stream_close(reader->stream);
    buffer_free(&reader->notes);
    buffer_free(&reader->json_values);
    *reader = (struct reader){.options = reader->options};
}

static int find_format(struct reader *reader, int fd)
{
    TRY(stream_open(fd, NULL, 0, &reader->stream));
    size_t size;
    const char *head = stream_head(reader->stream, &size);
    reader->format = &ACCESS_LOG;
    if (reader->options.pattern && size)
        return 0;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const struct log_format *format = reader->format = FORMATS[i];
        if (format->recognise ? format->recognise(head, size) : sheet_open(reader))
            return 0;
    }
    if (strspn(head, " \t\r\n") == size)
        return fail(-ENODATA, "it is empty");
    return fail(-ENOTSUP,
                "it is not a log of JMeter, k6, Gatling, vegeta, hey or oha, nor a CSV with "
                "columns named start and duration; an access log needs --log-format");
}

static int start(struct log *log)
{
    struct reader *reader = &log->reader;
    log->rows = log->long_labels = 0;
    log->ended = false;
    reader->notation.date_order = reader->options.date_order;
    int err = find_format(reader, log->fd);
    if (err)
        return fail(err, "%s: %s", log->name, error_message());
    if (reader->format->refusal)
        return fail(-ENOTSUP, "%s: %s", log->name, reader->format->refusal);
    reader->state = xcalloc(1, reader->format->state_size);
    reader->facts.format = reader->format->name;
    reader->facts.stamp = reader->format->stamp;
    reader->facts.stamp_is_known = reader->format->stamp_is_known;
    return log_next(log, &log->first);
}

/* Reads on until a date shows whether the day or the month comes first, then starts again. */
static int settle_date_order(struct log *log)
{
    const struct notation *notation = &log->reader.notation;
    int64_t line = 0;
    int found = 1;
    for (; found > 0 && notation->date_order == DATES_FROM_DATA; found = log_next(log, &log->first))
        if (!line && *notation->ambiguous_date)
            line = log->reader.row_line;
    if (found < 0)
        return found;

    static const char ADVICE[] = "give --log-dates day-first or --log-dates month-first";
    if (notation->date_order == DATES_FROM_DATA && line)
        return fail(-EINVAL, "%s: line %" PRId64 ": the date '%s' is ambiguous; %s", log->name,
                    line, notation->ambiguous_date, ADVICE);
    if (lseek(log->fd, 0, SEEK_SET))
        return fail(-ESPIPE, "%s: its dates are ambiguous, and a pipe cannot be read twice; %s",
                    log->name, ADVICE);
    log->reader.options.date_order =
        notation->date_order == DATES_MONTH_FIRST ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
    reader_end(&log->reader);
    return start(log);
}

int log_open(const char *path, const struct log_options *options, struct log **result)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return fail_errno("cannot open %s", path);
    struct log *log = xcalloc(1, sizeof *log);
    struct stat status;
    log->name = xstrdup(path);
    log->fd = fd;
    log->file_size = fstat(fd, &status) ? 0 : status.st_size;
    if (options)
        log->reader.options = *options;

    int found = start(log);
    if (found > 0 && log->reader.notation.needs_date_order)
        found = settle_date_order(log);
    if (found < 0) {
        log_close(log);
        return found;
    }
    log->holds_first = true;
    *result = log;
    return 0;
}

enum log_sign log_sign_of(const char *path)
{
    struct stat status;
    int fd = !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
    if (fd < 0)
        return NO_LOG;
    struct reader reader = {0};
    int err = find_format(&reader, fd);
    bool has_signature = !err && reader.format->recognise;
    reader_end(&reader);
    close(fd);
    /* Damaged gzip data is better named by log_open(). */
    return has_signature ? LOG_SIGNATURE : !err || err == -EIO ? LOG_TABLE : NO_LOG;
}

static const char *clean_label(struct log *log, const char *label)
{
    if (!label || !*label)
        return NULL;
    log->label.size = log->safe_label.size = 0;
    append_safe_urls(&log->safe_label, label);
    append_as_utf8(&log->label, buffer_text(&log->safe_label),
                   MIN_OF(log->safe_label.size, 2 * LABEL_LIMIT));
    if (log->label.size > LABEL_LIMIT) {
        log->long_labels++;
        log->label.size = LABEL_LIMIT;
        while ((log->label.bytes[log->label.size] & 0xc0) == 0x80)
            log->label.size--;
    }
    return buffer_text(&log->label);
}

static int finish(struct log *log)
{
    struct reader *reader = &log->reader;
    const struct log_format *format = reader->format;
    log->ended = true;
    if (stream_was_cut(reader->stream))
        reader_note(reader, "the gzip data is cut short, and was read as far as it goes");
    if (!log->rows)
        return fail(-ENODATA, "%s: this %s log holds no requests%s%s", log->name, format->name,
                    format->if_empty ? ": " : "", format->if_empty ? format->if_empty : "");
    if (format->omission)
        reader_note(reader, "%s", format->omission);
    if (reader->undated_rows)
        reader_note(reader, "rows with such a date have a duration but no time (%s of them)",
                    format_count(reader->undated_rows).text);
    if (log->long_labels)
        reader_note(reader, "labels were cut to %s bytes (%s of them)",
                    format_count(LABEL_LIMIT).text, format_count(log->long_labels).text);
    if (reader->notation.counts_from_start)
        reader_note(reader, "its times do not count from 1970, so their dates mean nothing");
    if (reader->notation.resolution >= SECOND)
        reader_note(reader, "its times are whole seconds%s%s", format->finer_times ? ": " : "",
                    format->finer_times ? format->finer_times : "");
    if (reader->sums)
        sums_add_note(reader);
    if (reader->sheet)
        sheet_add_notes(reader);
    return 0;
}

int log_next(struct log *log, struct log_row *row)
{
    struct reader *reader = &log->reader;
    if (log->holds_first) {
        log->holds_first = false;
        *row = log->first;
        return 1;
    }
    if (log->ended)
        return 0;

    *row = (struct log_row){.ok = -1};
    int found =
        reader->format->has_sums ? sums_next(reader, row) : reader->format->next(reader, row);
    if (found == -EINVAL && reader->line.is_open && log->rows) {
        reader_note_cut(reader, reader->row_line);
        found = 0;
    }
    if (found < 0 && reader->row_line)
        return fail(found, "%s: line %" PRId64 ": %s", log->name, reader->row_line,
                    error_message());
    if (found < 0)
        return fail(found, "%s: %s", log->name, error_message());
    if (!found)
        return finish(log);

    log->rows++;
    row->label = clean_label(log, row->label);
    row->connect_dur = MIN_OF(row->connect_dur, row->dur);
    reader->facts.zone_is_known = !reader->notation.lacks_zone;
    reader->facts.resolution = MAX_OF(reader->notation.resolution, 1);
    return 1;
}

const struct log_facts *log_facts(const struct log *log)
{
    return &log->reader.facts;
}

double log_progress(const struct log *log)
{
    if (log->ended)
        return 1;
    off_t done = log->file_size > 0 ? lseek(log->fd, 0, SEEK_CUR) : 0;
    return done > 0 ? MIN_OF((double)done / log->file_size, 1) : 0;
}

void log_close(struct log *log)
{
    if (!log)
        return;
    reader_end(&log->reader);
    close(log->fd);
    buffer_free(&log->label);
    buffer_free(&log->safe_label);
    free(log->name);
    free(log);
}
