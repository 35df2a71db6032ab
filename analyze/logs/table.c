#include "analyze/logs/table.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define TITLE_LINES 50
#define STEADY_ROWS 10

struct table {
    struct cells cells;
    struct columns columns;
    char separator;
    int64_t first_line;
    int width; /* 0 until the first row has been read */
    struct buffer joined;

    /* How many rows in a row had that many characters after the leading digits of the last cell. */
    size_t tail;
    int64_t steady_rows;
    int64_t unclear_outcomes;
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
static void split_sample(struct table *table, const char *line, size_t size)
{
    bool is_quoted = false;
    table->joined.size = 0;
    for (size_t i = 0; i < size; i++) {
        is_quoted ^= line[i] == '"';
        if (line[i] != '"')
            *buffer_extend(&table->joined, 1) =
                is_quoted && line[i] == table->separator ? '\1' : line[i];
    }
    cells_split(&table->cells, buffer_text(&table->joined), table->separator);
    for (int i = 0; i < table->cells.count; i++)
        for (char *at = table->cells.items[i]; (at = strchr(at, '\1'));)
            *at = table->separator;
}

static bool is_first_row(struct reader *reader, struct table *table, const char *line, size_t size,
                         const char *separators)
{
    for (; *separators; separators++) {
        table->separator = *separators;
        if (!memchr(line, *separators, size))
            continue;
        split_sample(table, line, size);
        if (find_columns(reader, &table->cells, &table->columns))
            return true;
    }
    return false;
}

bool table_open(struct reader *reader)
{
    struct table *table = xcalloc(1, sizeof *table);
    size_t size;
    const char *line = stream_head(reader->stream, &size);
    const char *line_end = strchr(line, '\n') ? "\n" : "\r";
    /* The comma is last, as it may be a decimal mark beside any other. */
    char separators[] = "\t;|,";
    for (table->first_line = 1; *line && table->first_line <= TITLE_LINES; table->first_line++) {
        size = strcspn(line, line_end);
        size_t text_size = strcspn(line, "\r\n");
        if (text_starts_with(line, "sep=") && text_size > 4) {
            separators[0] = line[4];
        } else if (is_first_row(reader, table, line, text_size, separators)) {
            reader->table = table;
            return true;
        } else if (strspn(line, "0123456789") >= 9) {
            break; /* This is no title, and no row may be lost as one. */
        }
        line += size + (line[size] != '\0');
    }
    table_close(table);
    return false;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    cells_free(&table->cells);
    buffer_free(&table->joined);
    free(table);
}

const struct columns *table_columns(const struct reader *reader)
{
    return &reader->table->columns;
}

const char *table_cell(const struct reader *reader, enum column column)
{
    return cell(&reader->table->cells, reader->table->columns.at[column]);
}

static int adopt_columns(struct reader *reader)
{
    struct table *table = reader->table;
    const struct columns *columns = &table->columns;
    table->width = table->cells.count;
    reader->notation.separator = table->separator;
    reader->notation.whole_durations = columns->whole_durations;
    reader->notation.start_unit = columns->start_unit;
    if (columns->marks_start || columns->marks_end) {
        reader->facts.stamp = columns->marks_end ? STAMP_END : STAMP_START;
        reader->facts.stamp_is_known = true;
    }
    return columns->refusal ? fail(-ENODATA, "%s", columns->refusal) : 0;
}

static int filled_width(const struct cells *cells)
{
    int width = cells->count;
    while (width && !*cells->items[width - 1])
        width--;
    return width;
}

/*
 * A last line without a line end may be whole, or cut anywhere: 125 to 12. It is taken as cut where
 * something shows that it is, and else kept, with a note if a cut would matter.
 */
static int check_end(struct reader *reader)
{
    struct table *table = reader->table;
    const char *last = cell(&table->cells, table->width - 1);
    while (is_digit(*last))
        last++;
    size_t tail = strlen(last);
    if (!reader->line.is_open) {
        table->steady_rows = tail == table->tail ? table->steady_rows + 1 : 1;
        table->tail = tail;
        return 0;
    }

    const int *at = table->columns.at, index = table->width - 1;
    bool is_value =
        index == at[COLUMN_TIME] || index == at[COLUMN_END] || index == at[COLUMN_DURATION];
    bool is_verdict = index == at[COLUMN_SUCCESS] || index == at[COLUMN_STATUS];
    if (table->cells.count < table->width || stream_was_cut(reader->stream) ||
        (is_value && table->steady_rows >= STEADY_ROWS && tail < table->tail) ||
        (is_verdict && read_status(cell(&table->cells, index)) < 0))
        return fail(-EINVAL, "the row is cut short");
    if (is_value || index == at[COLUMN_LABEL])
        reader_note(reader,
                    "line %" PRId64
                    " has no line end, so its last value, '%.40s', may be cut short",
                    reader->row_line, cell(&table->cells, index));
    return 0;
}

/* 1 if the cells are a row of data, 0 if they are to be passed over, or a failure. */
static int sort_row(struct reader *reader)
{
    struct table *table = reader->table;
    const struct cells *cells = &table->cells;
    int width = filled_width(cells), err;
    if (!width)
        return 0;
    if (!table->width) {
        if ((err = adopt_columns(reader)) || table->columns.is_header)
            return err;
    } else if (!is_digit(*table_cell(reader, COLUMN_TIME))) {
        struct columns columns;
        if (find_columns(reader, cells, &columns) && columns.is_header) {
            table->columns = columns;
            return adopt_columns(reader);
        }
        if (*cell(cells, 0) == '#' || text_starts_with(cell(cells, 0), "sep="))
            return 0;
    }
    if (width > table->width)
        return fail(-EBADMSG,
                    "the row has %d cells, but the %s has %d; does a value hold a '%c' without "
                    "quotes, or do two rows run together?",
                    width, table->columns.is_header ? "header" : "first row", table->width,
                    table->separator);
    return (err = check_end(reader)) ? err : 1;
}

int table_next_row(struct reader *reader, bool (*is_unwanted)(const struct reader *reader))
{
    struct table *table = reader->table;
    int found;
    while ((found = reader_line(reader)) > 0) {
        if (reader->line.number < table->first_line ||
            (is_unwanted && table->width && is_unwanted(reader)))
            continue;
        if (memchr(reader->line.text, 0, reader->line.size))
            return fail(-EINVAL, "the row holds a zero byte");
        if ((found = cells_read(&table->cells, reader, table->separator)) ||
            (found = sort_row(reader)))
            break;
    }
    return found;
}

static const char *join(struct table *table, const char *first, const char *second)
{
    if (!*first || !*second)
        return second;
    table->joined.size = 0;
    buffer_append_text(&table->joined, first);
    buffer_append_text(&table->joined, " ");
    buffer_append_text(&table->joined, second);
    return buffer_text(&table->joined);
}

static int read_row_time(struct reader *reader, enum column column, int64_t *ns)
{
    const char *time = table_cell(reader, column);
    if (strcspn(time, ":") <= 2)
        time = join(reader->table, table_cell(reader, COLUMN_DATE), time);
    return reader_time(reader, time, ns);
}

static int read_row_duration(struct reader *reader, struct log_row *row)
{
    const struct columns *columns = table_columns(reader);
    if (columns->at[COLUMN_DURATION] >= 0)
        return read_duration(&reader->notation, table_cell(reader, COLUMN_DURATION),
                             columns->duration_unit, &row->dur);
    int64_t end;
    int err = read_row_time(reader, COLUMN_END, &end);
    if (err)
        return err;
    if (end == LOG_NO_TIME || row->ts == LOG_NO_TIME)
        return -EDOM; /* The message names the date. */
    row->dur = end - row->ts;
    return check_duration(row->dur);
}

static int read_outcome(struct reader *reader)
{
    const int *at = table_columns(reader)->at;
    const char *text = table_cell(reader, COLUMN_SUCCESS);
    int ok = -1;
    if (*text) {
        ok = read_truth(text);
    } else if (*(text = table_cell(reader, COLUMN_FAILURE))) {
        return read_truth(text) == 0;
    } else if (*(text = table_cell(reader, COLUMN_STATUS))) {
        ok = read_status(text);
    } else if (at[COLUMN_FAILURE] >= 0) {
        return 1;
    }
    reader->table->unclear_outcomes += *text && ok < 0;
    return ok;
}

int table_request(struct reader *reader, struct log_row *row)
{
    int err = read_row_time(reader, COLUMN_TIME, &row->ts);
    if (err || (err = read_row_duration(reader, row)))
        return err;
    const char *connect = table_cell(reader, COLUMN_CONNECT);
    if (*connect && read_duration(&reader->notation, connect, MILLISECOND, &row->connect_dur))
        row->connect_dur = 0;
    row->ok = read_outcome(reader);
    row->label =
        join(reader->table, table_cell(reader, COLUMN_METHOD), table_cell(reader, COLUMN_LABEL));
    if (!*row->label)
        row->label = table_cell(reader, COLUMN_OTHER_LABEL);
    return 1;
}

int table_next(struct reader *reader, struct log_row *row)
{
    int found = table_next_row(reader, NULL);
    return found > 0 ? table_request(reader, row) : found;
}

void table_add_notes(struct reader *reader)
{
    const struct table *table = reader->table;
    if (!table->columns.is_header && table->first_line > 1)
        reader_note(reader, "the lines before line %" PRId64 " were taken as a title",
                    table->first_line);
    if (table->columns.unit_is_assumed && reader->notation.took_default_unit)
        reader_note(reader, "its durations name no unit and were taken as milliseconds "
                            "(--log-unit gives another)");
    if (table->unclear_outcomes)
        reader_note(reader, "the word for success or failure was not understood in %s of its rows",
                    format_count(table->unclear_outcomes).text);
}
