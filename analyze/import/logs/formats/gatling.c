/*
 * Gatling's simulation.log before 3.13. What comes between REQUEST and the name differs by version,
 * so a row is read backwards from its status:
 *
 *     REQUEST [scenario] [user] groups name start end OK|KO [message]
 */
#include <string.h>

#include "analyze/import/logs/formats/formats.h"
#include "analyze/import/logs/reader/cells.h"
#include "common/text.h"

#define FIRST_STATUS 5

static bool is_text(const char *head, size_t size)
{
    (void)size;
    static const char *const STARTS[] = {"RUN\t", "USER\t", "REQUEST\t", "ASSERTION\t"};
    head += strspn(head, "\r\n");
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (text_starts_with(head, STARTS[i]))
            return strstr(head, "\tOK") || strstr(head, "\tKO") || strstr(head, "RUN\t");
    return false;
}

static int read_request(struct reader *reader, const struct cells *cells, struct log_row *row)
{
    for (int i = FIRST_STATUS; i < cells->count; i++) {
        row->ok = !strcmp(cell(cells, i), "OK");
        if ((!row->ok && strcmp(cell(cells, i), "KO")) || !is_digit(*cell(cells, i - 1)) ||
            strlen(cell(cells, i - 1)) < 9)
            continue;
        int64_t end;
        TRY(read_time(&reader->notation, cell(cells, i - 2), &row->ts));
        TRY(read_time(&reader->notation, cell(cells, i - 1), &end));
        row->dur = end - row->ts;
        row->label = cell(cells, i - 3);
        return first_error(check_duration(row->dur), 1);
    }
    return fail(-EINVAL, "the REQUEST row lacks a start, an end, or OK or KO");
}

static int next(struct reader *reader, struct log_row *row)
{
    int found;
    while ((found = reader_line(reader)) > 0) {
        if (!text_starts_with(reader->line.text, "REQUEST\t"))
            continue;
        cells_split(reader->state, reader->line.text, '\t');
        return read_request(reader, reader->state, row);
    }
    return found;
}

const struct log_format GATLING_TEXT = {
    .name = "Gatling",
    .stamp_is_known = true,
    .if_empty = "it has no REQUEST rows",
    .recognise = is_text,
    .next = next,
    .state_size = sizeof(struct cells),
};
