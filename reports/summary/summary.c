#include "reports/summary/summary.h"

#include <inttypes.h>

#include "common/times.h"
#include "reports/summary/parts.h"

#define SQL "reports/summary/summary.sql"

static int describe_subject(struct db *db, struct buffer *out)
{
    int64_t from, to;
    int error = db_span(db, &from, &to);
    if (error)
        return error;
    if (!to) {
        buffer_append_text(out, "At an unknown time");
        return 0;
    }
    buffer_append_text(out, format_duration(to - from).text);
    struct query *query = db_query(db, SQL, "subject");
    if (query_next(query)) {
        if (query_int(query, 1) > 1)
            buffer_printf(out, " of %" PRId64 " processes", query_int(query, 1));
        else if (query_int(query, 1))
            buffer_printf(out, " of %s %" PRId64,
                          query_is_null(query, 3) ? "process" : query_text(query, 3),
                          query_int(query, 2));
        if (!query_is_null(query, 0))
            buffer_printf(out, " on %s", query_text(query, 0));
    }
    buffer_printf(out, ", from %s", format_time(from).text);
    if (db->filter.thread)
        buffer_printf(out, ", threads %s", db->filter.thread);
    if (db->filter.vthread)
        buffer_printf(out, ", virtual thread %" PRId64, db->filter.vthread);
    return query_end(query);
}

static int describe_platform(struct db *db, struct buffer *out)
{
    struct query *query = db_query(db, SQL, "platform");
    while (query_next(query))
        buffer_printf(out, "%s%s", out->size ? ", " : "", query_text(query, 0));
    return query_end(query);
}

int summary_write(struct db *db, const struct request_options *options, enum format format,
                  bool tells_all, FILE *out)
{
    struct summary summary = {.tells_all = tells_all};
    struct buffer subject = {0}, platform = {0};
    int error = analysis_compute(db, options, &summary.analysis);
    if (!error && !(error = describe_subject(db, &subject)))
        error = describe_platform(db, &platform);
    summary.caveats = caveat_words_make(&summary.analysis.quality);
    summary.subject = buffer_text(&subject);
    summary.platform = buffer_text(&platform);
    if (!error)
        error = format == FORMAT_JSON
                    ? summary_write_json(db, &summary, out)
                    : summary_write_prose(db, &summary, format == FORMAT_MARKDOWN, out);
    caveat_words_free(&summary.caveats);
    analysis_free(&summary.analysis);
    buffer_free(&subject);
    buffer_free(&platform);
    return error;
}
