#include "analyze/import/logs/reader/sheet.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define TITLE_LINES 50
#define EVIDENCE_LINES 10
#define STEADY_ROWS 10

struct sheet {
    struct cells cells;
    struct columns columns;
    char separator;
    int64_t first_line;
    bool has_seconds; /* see `is_seconds_if_fractional` */
    int width;        /* 0 until the first row has been read */
    struct buffer joined;

    /* How many rows in a row had that many characters after the leading digits of the last cell. */
    size_t tail;
    int64_t steady_rows;
    int64_t unclear_outcomes;
    int64_t short_line; /* a row that was cut, if a run ends with it, and else is damaged */
};

static bool find_columns(const struct reader *reader, const struct cells *cells,
                         struct columns *result)
{
    struct columns columns = {.duration_unit = MILLISECOND};
    for (int i = 0; i < COLUMN_KINDS; i++)
        columns.at[i] = -1;
    if (!reader->format->find_columns(reader, cells, &columns))
        return false;
    *result = columns;
    return true;
}

/* Splits a copy of a line without its quotes, keeping what was in them in one cell. */
static void split_sample(struct sheet *sheet, const char *line, size_t size)
{
    bool is_quoted = false;
    sheet->joined.size = 0;
    for (size_t i = 0; i < size; i++) {
        is_quoted ^= line[i] == '"';
        if (line[i] != '"')
            *buffer_extend(&sheet->joined, 1) =
                is_quoted && line[i] == sheet->separator ? '\1' : line[i];
    }
    cells_split(&sheet->cells, buffer_text(&sheet->joined), sheet->separator);
    for (int i = 0; i < sheet->cells.count; i++)
        for (char *at = sheet->cells.items[i]; (at = strchr(at, '\1'));)
            *at = sheet->separator;
}

/* Whether one of the next few lines has a number where the columns expect one. */
static bool numbers_follow(struct sheet *sheet, const char *line)
{
    static const enum column NUMBERS[] = {COLUMN_TIME, COLUMN_END, COLUMN_DURATION};
    for (int tries = 0; tries < EVIDENCE_LINES && *(line += strspn(line, "\r\n")); tries++) {
        size_t size = strcspn(line, "\r\n");
        split_sample(sheet, line, size);
        for (size_t i = 0; i < COUNT_OF(NUMBERS); i++) {
            const char *text = cell(&sheet->cells, sheet->columns.at[NUMBERS[i]]);
            if (looks_like_time(text) || looks_like_duration(text))
                return true;
        }
        line += size;
    }
    return false;
}

static void choose_seconds(struct sheet *sheet, const char *line)
{
    struct columns *columns = &sheet->columns;
    for (size_t size; *(line += strspn(line, "\r\n")) && columns->unit_is_assumed; line += size) {
        split_sample(sheet, line, size = strcspn(line, "\r\n"));
        if ((sheet->has_seconds = strpbrk(cell(&sheet->cells, columns->at[COLUMN_DURATION]), ".,")))
            return;
    }
}

static bool is_first_row(struct reader *reader, struct sheet *sheet, const char *line, size_t size,
                         const char *separators)
{
    for (; *separators; separators++) {
        sheet->separator = *separators;
        if (!memchr(line, *separators, size))
            continue;
        split_sample(sheet, line, size);
        if (find_columns(reader, &sheet->cells, &sheet->columns) &&
            (!sheet->columns.has_common_names || numbers_follow(sheet, line + size)))
            return true;
    }
    return false;
}

static int filled_width(const struct cells *cells)
{
    int width = cells->count;
    while (width && !*cells->items[width - 1])
        width--;
    return width;
}

/* The line above the first row is no title if it has a cell for each of the row's. */
static void refuse_under_header(struct sheet *sheet, const char *above)
{
    int width = filled_width(&sheet->cells);
    split_sample(sheet, above, strcspn(above, "\r\n"));
    if (filled_width(&sheet->cells) >= width)
        sheet->columns.refusal = "the header above this row names no time and duration that are "
                                 "known; name two of its columns start and duration";
}

bool sheet_open(struct reader *reader)
{
    struct sheet *sheet = xcalloc(1, sizeof *sheet);
    size_t size;
    const char *line = stream_head(reader->stream, &size);
    const char *above = NULL, *line_end = strchr(line, '\n') ? "\n" : "\r";
    /* The comma is last, as it may be a decimal mark beside any other. */
    char separators[] = "\t;|,";
    for (sheet->first_line = 1; *line && sheet->first_line <= TITLE_LINES; sheet->first_line++) {
        size = strcspn(line, line_end);
        size_t text_size = strcspn(line, "\r\n");
        const char *next = line + size + (line[size] != '\0');
        /* Spaces part cells only where nothing else does, and numbers follow: prose has them too.
         */
        bool has_spaces =
            is_digit(*next) && strcspn(line, separators) > size + strcspn(next, line_end);
        if (text_starts_with(line, "sep=") && text_size > 4) {
            separators[0] = line[4];
        } else if (is_first_row(reader, sheet, line, text_size, has_spaces ? " " : separators)) {
            if (above && !sheet->columns.is_header)
                refuse_under_header(sheet, above);
            if (sheet->columns.is_seconds_if_fractional)
                choose_seconds(sheet, next);
            reader->sheet = sheet;
            return true;
        } else if (strspn(line, "0123456789") >= 9) {
            break; /* This is no title, and no row may be lost as one. */
        } else if (strspn(line, "\t;|, ") < text_size) {
            above = line;
        }
        line = next;
    }
    sheet_close(sheet);
    return false;
}

void sheet_close(struct sheet *sheet)
{
    if (!sheet)
        return;
    cells_free(&sheet->cells);
    buffer_free(&sheet->joined);
    free(sheet);
}

const struct columns *sheet_columns(const struct reader *reader)
{
    return &reader->sheet->columns;
}

const char *sheet_cell(const struct reader *reader, enum column column)
{
    return cell(&reader->sheet->cells, reader->sheet->columns.at[column]);
}

static int adopt_columns(struct reader *reader)
{
    struct sheet *sheet = reader->sheet;
    const struct columns *columns = &sheet->columns;
    sheet->width = sheet->cells.count;
    reader->notation.separator = sheet->separator;
    reader->notation.whole_durations = columns->whole_durations;
    reader->notation.start_unit = columns->start_unit;
    if (columns->marks_start || columns->marks_end) {
        reader->facts.stamp = columns->marks_end ? STAMP_END : STAMP_START;
        reader->facts.stamp_is_known = true;
    }
    return columns->refusal ? fail(-ENODATA, "%s", columns->refusal) : 0;
}

/*
 * A last line without a line end may be whole, or cut anywhere: 125 to 12. It is taken as cut where
 * something shows that it is, and else kept, with a note if a cut would matter.
 */
static int check_end(struct reader *reader)
{
    struct sheet *sheet = reader->sheet;
    const char *last = cell(&sheet->cells, sheet->width - 1);
    while (is_digit(*last))
        last++;
    size_t tail = strlen(last);
    if (!reader->line.is_open) {
        sheet->steady_rows = tail == sheet->tail ? sheet->steady_rows + 1 : 1;
        sheet->tail = tail;
        return 0;
    }

    const int *at = sheet->columns.at, index = sheet->width - 1;
    bool is_value =
        index == at[COLUMN_TIME] || index == at[COLUMN_END] || index == at[COLUMN_DURATION];
    bool is_verdict = index == at[COLUMN_SUCCESS] || index == at[COLUMN_STATUS];
    if (sheet->cells.count < sheet->width || stream_was_cut(reader->stream) ||
        (is_value && sheet->steady_rows >= STEADY_ROWS && tail < sheet->tail) ||
        (is_verdict && read_status(cell(&sheet->cells, index)) < 0))
        return fail(-EINVAL, "the row is cut short");
    if (is_value || index == at[COLUMN_LABEL])
        reader_note(reader,
                    "line %" PRId64
                    " has no line end, so its last value, '%.40s', may be cut short",
                    reader->row_line, cell(&sheet->cells, index));
    return 0;
}

/* A row may lack cells at its end that would be empty, but not those that every request has. */
static bool is_short(const struct reader *reader)
{
    const struct sheet *sheet = reader->sheet;
    const int *at = sheet->columns.at, count = sheet->cells.count;
    return count < sheet->width &&
           (count <= MAX_OF(at[COLUMN_TIME], MAX_OF(at[COLUMN_DURATION], at[COLUMN_END])) ||
            (sheet->columns.always_has_success && at[COLUMN_SUCCESS] >= 0 &&
             read_truth(sheet_cell(reader, COLUMN_SUCCESS)) < 0));
}

static void end_run(struct reader *reader)
{
    if (reader->sheet->short_line)
        reader_note_cut(reader, reader->sheet->short_line);
    reader->sheet->short_line = 0;
}

/* 1 if the cells are a row of data, 0 if they are to be passed over, or a failure. */
static int sort_row(struct reader *reader)
{
    struct sheet *sheet = reader->sheet;
    const struct cells *cells = &sheet->cells;
    int width = filled_width(cells), err;
    if (!width)
        return 0;
    if (!sheet->width) {
        if ((err = adopt_columns(reader)) || sheet->columns.is_header)
            return err;
    } else if (!is_digit(*sheet_cell(reader, COLUMN_TIME))) {
        struct columns columns;
        if (find_columns(reader, cells, &columns) && columns.is_header) {
            end_run(reader);
            sheet->columns = columns;
            return adopt_columns(reader);
        }
        /* A spreadsheet's #DIV/0! or ##### in place of a time is no comment. */
        bool is_row =
            width == sheet->width && looks_like_duration(sheet_cell(reader, COLUMN_DURATION));
        if ((*cell(cells, 0) == '#' && !is_row) || text_starts_with(cell(cells, 0), "sep="))
            return 0;
    }
    if (sheet->short_line) {
        reader->row_line = sheet->short_line;
        return fail(-EBADMSG, "the row has too few cells");
    }
    if (is_short(reader)) {
        sheet->short_line = reader->row_line;
        return 0;
    }
    if (width > sheet->width)
        return fail(-EBADMSG,
                    "the row has %d cells, but the %s has %d; does a value hold a '%c' without "
                    "quotes, or do two rows run together?",
                    width, sheet->columns.is_header ? "header" : "first row", sheet->width,
                    sheet->separator);
    return (err = check_end(reader)) ? err : 1;
}

int sheet_next_row(struct reader *reader, bool (*is_unwanted)(const struct reader *reader))
{
    struct sheet *sheet = reader->sheet;
    int found;
    while ((found = reader_line(reader)) > 0) {
        if (reader->line.number < sheet->first_line ||
            (is_unwanted && sheet->width && is_unwanted(reader)))
            continue;
        if (memchr(reader->line.text, 0, reader->line.size))
            return fail(-EINVAL, "the row holds a zero byte");
        if ((found = cells_read(&sheet->cells, reader, sheet->separator)) ||
            (found = sort_row(reader)))
            return found;
    }
    end_run(reader);
    return found;
}

static const char *join(struct sheet *sheet, const char *first, const char *second)
{
    if (!*first || !*second)
        return second;
    sheet->joined.size = 0;
    buffer_append_text(&sheet->joined, first);
    buffer_append_text(&sheet->joined, " ");
    buffer_append_text(&sheet->joined, second);
    return buffer_text(&sheet->joined);
}

static int read_row_time(struct reader *reader, enum column column, int64_t *ns)
{
    const char *time = sheet_cell(reader, column);
    if (strcspn(time, ":") <= 2)
        time = join(reader->sheet, sheet_cell(reader, COLUMN_DATE), time);
    return reader_time(reader, time, ns);
}

static bool takes_seconds(const struct sheet *sheet)
{
    return sheet->has_seconds && sheet->columns.is_seconds_if_fractional;
}

static int read_row_duration(struct reader *reader, struct log_row *row)
{
    const struct columns *columns = sheet_columns(reader);
    if (columns->at[COLUMN_DURATION] >= 0)
        return read_duration(&reader->notation, sheet_cell(reader, COLUMN_DURATION),
                             takes_seconds(reader->sheet) ? SECOND : columns->duration_unit,
                             &row->dur);
    int64_t end;
    TRY(read_row_time(reader, COLUMN_END, &end));
    if (end == LOG_NO_TIME || row->ts == LOG_NO_TIME)
        return -EDOM; /* The message names the date. */
    row->dur = end - row->ts;
    return check_duration(row->dur);
}

static int read_outcome(struct reader *reader)
{
    const int *at = sheet_columns(reader)->at;
    const char *text = sheet_cell(reader, COLUMN_SUCCESS);
    int ok = -1;
    if (*text) {
        ok = read_truth(text);
    } else if (*(text = sheet_cell(reader, COLUMN_FAILURE))) {
        return read_truth(text) == 0;
    } else if (*(text = sheet_cell(reader, COLUMN_STATUS))) {
        ok = read_status(text);
    } else if (at[COLUMN_FAILURE] >= 0) {
        return 1;
    }
    reader->sheet->unclear_outcomes += *text && ok < 0;
    return ok;
}

int sheet_request(struct reader *reader, struct log_row *row)
{
    TRY(read_row_time(reader, COLUMN_TIME, &row->ts));
    TRY(read_row_duration(reader, row));
    const char *connect = sheet_cell(reader, COLUMN_CONNECT);
    if (*connect && read_duration(&reader->notation, connect, reader->sheet->columns.duration_unit,
                                  &row->connect_dur))
        row->connect_dur = 0;
    row->ok = read_outcome(reader);
    row->label =
        join(reader->sheet, sheet_cell(reader, COLUMN_METHOD), sheet_cell(reader, COLUMN_LABEL));
    if (!*row->label)
        row->label = sheet_cell(reader, COLUMN_OTHER_LABEL);
    return 1;
}

int sheet_next(struct reader *reader, struct log_row *row)
{
    int found = sheet_next_row(reader, NULL);
    return found > 0 ? sheet_request(reader, row) : found;
}

void sheet_add_notes(struct reader *reader)
{
    const struct sheet *sheet = reader->sheet;
    if (!sheet->columns.is_header && sheet->first_line > 1)
        reader_note(reader, "the lines before line %" PRId64 " were taken as a title",
                    sheet->first_line);
    if (sheet->columns.unit_is_assumed && reader->notation.took_default_unit)
        reader_note(reader,
                    "its durations name no unit and were taken as %s (--log-unit gives another)",
                    takes_seconds(sheet) ? "seconds, as nginx writes them" : "milliseconds");
    if (sheet->unclear_outcomes)
        reader_note(reader, "the word for success or failure was not understood in %s of its rows",
                    format_count(sheet->unclear_outcomes).text);
}
