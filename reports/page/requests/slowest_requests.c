/* The slowest requests, each with what the server and the client saw of it. */
#include <inttypes.h>

#include "reports/page/frame/section.h"
#include "reports/words/scope.h"

enum {
    MAX_REQUESTS = 15
};

static void write_summary(struct page *page, struct query *request, const struct openable *row,
                          const char *thread)
{
    struct markup *markup = page->markup;
    markup_open(markup, "summary");
    markup_duration(
        markup, "span.amount",
        MAX_OF(query_int(request, REQUEST_DUR), query_int(request, REQUEST_CLIENT_DUR)));
    markup_open(markup, "span.what");
    if (!query_is_null(request, REQUEST_OK) && !query_int(request, REQUEST_OK))
        markup_element(markup, "strong.bad", "Failed ");
    if (!query_is_null(request, REQUEST_LABEL))
        markup_text(markup, "%s", markup_clip(query_text(request, REQUEST_LABEL)).text);
    else if (!query_is_null(request, REQUEST_ROUTE))
        markup_text(markup, "%s", markup_clip(query_text(request, REQUEST_ROUTE)).text);
    else
        markup_element(markup, "span.dim", "no label");
    markup_close(markup);
    markup_open(markup, "span.why");
    if (row->cause)
        page_write_cause(markup, row->cause);
    if (row->inferred)
        markup_element(markup, "span.tag", "inferred");
    markup_close(markup);
    markup_name(markup, "span.dim.thread", thread);
    int64_t offset = add_saturating(query_int(request, REQUEST_TS), -page->axis.origin);
    markup_element(markup, "span.dim.number", "at %.3f s", (double)offset / (double)SECOND);
    markup_close(markup);
}

static void write_terms(struct markup *markup, struct query *request, const char *thread)
{
    static const struct {
        enum request_column column;
        const char *title;
    } times[] = {
        {REQUEST_SERVER_DUR, "At the server"},
        {REQUEST_READ_AFTER, "Of that, not yet read"},
        {REQUEST_CLIENT_DUR, "At the client"},
        {REQUEST_OUTSIDE_DUR, "Of that, not seen by the server"},
    };
    struct buffer text = {0};
    int64_t ts = MAX_OF(query_int(request, REQUEST_TS), 0);
    buffer_printf(&text, "%s.%06" PRId64 " UTC", format_date(ts).text, ts % SECOND / MICROSECOND);
    page_write_term(markup, "Began", buffer_text(&text));
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!query_is_null(request, (int)times[i].column))
            page_write_term(markup, times[i].title,
                            format_duration(query_int(request, (int)times[i].column)).text);
    if (query_int(request, REQUEST_AMBIGUOUS))
        page_write_term(markup, "Label", "unsure: a row with another fitted about as well");
    if (*thread)
        page_write_term(markup, "Read by", thread);
    text.size = 0;
    request_append_thread(request, REQUEST_WRITER, REQUEST_WRITER_VTHREAD, &text);
    if (text.size)
        page_write_term(markup, "Answered by", buffer_text(&text));
    if (!query_is_null(request, REQUEST_LABEL) && !query_is_null(request, REQUEST_ROUTE))
        page_write_term(markup, "Route", query_text(request, REQUEST_ROUTE));
    if (!query_is_null(request, REQUEST_PORT))
        page_write_term(markup, "Port", query_text(request, REQUEST_PORT));
    page_write_term(markup, "Id", query_text(request, REQUEST_ID));
    buffer_free(&text);
}

static int write_slowest_requests(struct page *page)
{
    struct markup *markup = page->markup;
    struct query *request = requests_slowest(page->db, &page->analysis.requests, MAX_REQUESTS);
    struct buffer thread = {0};
    markup_open(markup, "div.card.list");
    while (query_next(request)) {
        thread.size = 0;
        request_append_thread(request, REQUEST_THREAD, REQUEST_VTHREAD, &thread);
        if (!query_is_null(request, REQUEST_HOST))
            buffer_printf(&thread, " on %s", query_text(request, REQUEST_HOST));
        markup_open_with(markup, "details.stall.request", "data-request", "%" PRId64,
                         query_int(request, REQUEST_ID));
        struct openable *row = ARRAY_PUSH(page->openable);
        *row = (struct openable){query_int(request, REQUEST_ID), query_int(request, REQUEST_TS),
                                 .dur = MAX_OF(query_int(request, REQUEST_DUR), 0)};
        page_find_main_cause(page, row);
        write_summary(page, request, row, buffer_text(&thread));
        markup_open(markup, "dl.terms");
        write_terms(markup, request, buffer_text(&thread));
        markup_close_many(markup, 2);
        markup_newline(markup);
    }
    markup_close(markup);
    if (page->analysis.requests.slow > MAX_REQUESTS)
        markup_element(markup, "p.note.whole-only",
                       "For all %s slow ones, with your recording as INPUT: stallview requests "
                       "INPUT --limit %" PRId64 " --format csv",
                       format_count(page->analysis.requests.slow).text,
                       page->analysis.requests.slow);
    buffer_free(&thread);
    return query_end(request);
}

const struct section slowest_requests_section = {
    .id = "slowest-requests",
    .link = "Slowest requests",
    .title = "The slowest requests",
    .intro = "Open one for where its time went, and for a moment to look up in your own logs.",
    .only_if = "has_requests",
    .also_for = FOR_LOGS,
    .follows_range = true,
    .write = write_slowest_requests,
};
