#include "reports/request_trust.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/units.h"
#include "reports/requests.h"

#define WORRYING_MATCHED_SHARE 0.9

/* Of the query "logs". */
enum column {
    PATH,
    FORMAT,
    COUNT,
    MATCHED,
    OUTSIDE,
    RESOLUTION,
    OFFSET,
    ERROR,
    OFFSET_BY,
    ZONE,
    ZONE_BY,
    STAMP,
    STAMP_BY,
    NOTE,
    AMBIGUOUS,
    DRIFT,
};

int trust_read_overlaps(struct db *db, struct trust *trust, struct buffer *text)
{
    struct query *query = db_query(db, REQUEST_QUERIES, "overlaps");
    while (query_next(query)) {
        buffer_printf(text,
                      "Requests overlap on %s connection%s to port %" PRId64 " (%s), so their "
                      "spans on the server are not to be had. Go by the load test's log "
                      "(--requests FILE)",
                      format_count(query_int(query, 2)).text, query_int(query, 2) == 1 ? "" : "s",
                      query_int(query, 0), query_text(query, 1));
        trust_add_sentence(trust, true, text);
    }
    return query_end(query);
}

static const char *origin_of(struct query *log, enum column by)
{
    static const char *const phrases[][2] = {
        {"format", "as the file says"},
        {"data", "found from the data"},
        {"flag", "as given"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcmp(phrases[i][0], query_text(log, (int)by)) == 0)
            return phrases[i][1];
    return "assumed";
}

static const char *name_of(struct query *log)
{
    const char *path = query_text(log, PATH), *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void describe_rows(struct query *log, bool has_spans, struct trust *trust,
                          struct buffer *text)
{
    int64_t count = query_int(log, COUNT), outside = query_int(log, OUTSIDE);
    double inside = (double)count - (double)outside;
    double share = inside > 0 ? query_real(log, MATCHED) / inside : 0;
    buffer_printf(text, "The log %s (%s) has %s request%s", name_of(log), query_text(log, FORMAT),
                  format_count(count).text, count == 1 ? "" : "s");
    if (outside)
        buffer_printf(text, ", of which %s are outside the recording and left out",
                      format_count(outside).text);
    if (has_spans) /* Rounded down, so that 100% means all. */
        buffer_printf(text, "; %s (%.1f%%%s) were matched to spans on the server",
                      format_count(query_int(log, MATCHED)).text,
                      share < 1 ? MIN_OF(100 * share, 99.9) : 100, outside ? " of the rest" : "");
    if (query_int(log, AMBIGUOUS))
        buffer_printf(text, ", %s of them with a label that may be a neighbour's",
                      format_count(query_int(log, AMBIGUOUS)).text);
    bool worrying = has_spans && share < WORRYING_MATCHED_SHARE;
    if (worrying)
        buffer_append_text(text, ". A request that was not matched may be counted twice");
    trust_add_sentence(trust, worrying, text);
}

static void append_offset(struct query *log, struct buffer *text)
{
    int64_t offset = MAX_OF(query_int(log, OFFSET), -INT64_MAX);
    bool differs = llabs(offset) > query_int(log, ERROR);
    if (differs)
        buffer_printf(text, "the clock is %s %s the recording's",
                      format_duration(llabs(offset)).text, offset < 0 ? "ahead of" : "behind");
    else
        buffer_append_text(text, "the clock agrees with the recording's");
    buffer_printf(text, " (%s", origin_of(log, OFFSET_BY));
    if (!query_is_null(log, ERROR))
        buffer_printf(
            text, ", to within %s",
            format_duration(add_saturating(query_int(log, ERROR), differs ? 0 : llabs(offset)))
                .text);
    if (fabs(query_real(log, DRIFT)) >= 1)
        buffer_printf(text, ", drifting by %.0f ppm", fabs(query_real(log, DRIFT)));
    buffer_append_text(text, "), ");
}

static void describe_clock(struct query *log, struct trust *trust, struct buffer *text)
{
    int64_t minutes = query_int(log, ZONE) / 60, size = minutes < 0 ? -minutes : minutes;
    buffer_printf(text, "In %s, ", name_of(log));
    if (trust->has_recording)
        append_offset(log, text);
    buffer_append_text(text, "times are in UTC");
    if (minutes)
        buffer_printf(text, "%c%02" PRId64 ":%02" PRId64, minutes < 0 ? '-' : '+', size / 60,
                      size % 60);
    buffer_printf(text, " (%s), and they mark a request's %s (%s)", origin_of(log, ZONE_BY),
                  query_text(log, STAMP), origin_of(log, STAMP_BY));
    bool guessed = trust->has_recording && strcmp(origin_of(log, OFFSET_BY), "assumed") == 0;
    if (guessed)
        buffer_append_text(text, ". If the clocks differ, requests and stalls do not line up");
    trust_add_sentence(trust, guessed, text);
}

int trust_read_logs(struct db *db, struct trust *trust, struct buffer *text)
{
    struct query *spans = db_query(db, REQUEST_QUERIES, "has_spans");
    bool has_spans = query_next(spans);
    int error = query_end(spans);
    if (error)
        return error;
    struct query *log = db_query(db, REQUEST_QUERIES, "logs");
    while (query_next(log)) {
        describe_rows(log, has_spans, trust, text);
        describe_clock(log, trust, text);
        if (*query_text(log, NOTE)) {
            buffer_printf(text, "%s: %s", name_of(log), query_text(log, NOTE));
            trust_add_sentence(trust, query_int(log, RESOLUTION) >= SECOND, text);
        }
    }
    return query_end(log);
}
