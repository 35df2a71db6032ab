#include "analyze/requests/log_notice.h"

#include <string.h>

#include "common/buffer.h"
#include "common/units.h"

enum {
    PATH,
    FORMAT,
    COUNT,
    MATCHED,
    AMBIGUOUS,
    OUTSIDE,
    OFFSET,
    ERROR,
    OFFSET_BY,
    ZONE,
    ZONE_BY,
    STAMP,
    STAMP_BY,
    NOTE,
    HAS_RECORDING
};

static const char *origin(struct query *log, int column)
{
    static const char *const words[][2] = {
        {"data", "from the data"}, {"flag", "as given"}, {"format", "by its format"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(query_text(log, column), words[i][0]) == 0)
            return words[i][1];
    return "assumed";
}

static void describe(struct query *log, struct buffer *line)
{
    buffer_printf(line, "%s: %s, %s requests", query_text(log, PATH), query_text(log, FORMAT),
                  format_count(query_int(log, COUNT)).text);
    if (query_int(log, HAS_RECORDING)) {
        int64_t offset = query_int(log, OFFSET);
        buffer_printf(line, ", %s matched to spans", format_count(query_int(log, MATCHED)).text);
        if (query_int(log, AMBIGUOUS))
            buffer_printf(line, " (%s ambiguous)", format_count(query_int(log, AMBIGUOUS)).text);
        if (query_int(log, OUTSIDE))
            buffer_printf(line, ", %s outside the recording and left out",
                          format_count(query_int(log, OUTSIDE)).text);
        buffer_printf(line, "; offset %s%s", offset < 0 ? "-" : "+",
                      format_duration(llabs(offset)).text);
        if (!query_is_null(log, ERROR))
            buffer_printf(line, " within %s", format_duration(query_int(log, ERROR)).text);
        buffer_printf(line, " (%s)", origin(log, OFFSET_BY));
    }
    int minutes = (int)(query_int(log, ZONE) / 60);
    if (strcmp(query_text(log, ZONE_BY), "format") != 0)
        buffer_printf(line, "; zone %c%02d:%02d (%s)", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                      abs(minutes) % 60, origin(log, ZONE_BY));
    buffer_printf(line, "; stamped at the %s (%s).", query_text(log, STAMP), origin(log, STAMP_BY));
    if (!query_is_null(log, NOTE))
        buffer_printf(line, " %s", query_text(log, NOTE));
}

int log_notice(struct db *db)
{
    struct query *log = db_query(db, "analyze/requests/requests.sql", "logs");
    struct buffer line = {0};
    while (query_next(log)) {
        line.size = 0;
        describe(log, &line);
        notice("%s", buffer_text(&line));
    }
    buffer_free(&line);
    return query_end(log);
}
