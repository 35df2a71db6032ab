/* Which pools slow requests waited in, and for which: an arrow for each pair, as thick as its time.
 */
#include "reports/page/frame/lists.h"

enum {
    MAX_ARROWS = 10
};

/* Of the query "edges". */
enum column {
    WAITER,
    AWAITED,
    TOTAL,
    COUNT,
    BY_COLUMN,
    CAUSE,
    METHOD,
    LINE,
};

static void write_arrow(struct markup *markup, struct query *row, double most)
{
    double thickness = 2 + 14 * query_real(row, TOTAL) / most;
    page_open_cause(markup, "li", query_text(row, CAUSE));
    page_set_sums(markup, query_text(row, BY_COLUMN));
    markup_name(markup, "span.pool", query_text(row, WAITER));
    markup_open(markup, "div");
    markup_open(markup, "p");
    page_write_sum(markup, "strong", "total", format_duration(query_int(row, TOTAL)).text);
    markup_text(markup, " in ");
    page_write_sum(markup, "span.times", "waits",
                   format_counted(query_int(row, COUNT), "wait").text);
    markup_close(markup);
    markup_open_with(markup, "svg.arrow", "aria-label", "waited for");
    markup_attribute(markup, "role", "img");
    markup_open_with(markup, "line", "x2", "100%%");
    markup_number(markup, "stroke-width", thickness);
    markup_close_many(markup, 2);
    markup_open(markup, "small.fixed");
    markup_text(markup, "%s%s", markup_clip(cause_title(query_text(row, CAUSE))).text,
                query_is_null(row, METHOD) ? "" : " in ");
    if (!query_is_null(row, METHOD))
        page_write_method(markup, query_text(row, METHOD), query_int(row, LINE));
    markup_close_many(markup, 2);
    markup_name(markup, "span.pool", query_text(row, AWAITED));
    markup_close(markup);
    markup_newline(markup);
}

static int write_pool_waits(struct page *page)
{
    struct query *row = requests_query_judged(page->db, &page->analysis.requests,
                                              "reports/page/requests/pool_waits.sql", "edges");
    int64_t count = 0;
    markup_open(page->markup, "ul.card.arrows");
    for (double most = 0; query_next(row); count++) {
        most = MAX_OF(most, query_real(row, TOTAL));
        if (count < MAX_ARROWS)
            write_arrow(page->markup, row, most);
    }
    if (!count)
        markup_element(page->markup, "li.absent",
                       "No slow request was followed to another thread.");
    markup_close(page->markup);
    page_write_omitted(page->markup, count, MAX_ARROWS);
    return query_end(row);
}

const struct section pool_waits_section = {
    .id = "pool-waits",
    .link = "Who waits",
    .title = "Which pools wait for which",
    .intro = "The waits of slow requests. A pool that is on both sides is a link in a chain, or "
             "waits for itself.",
    .only_if = "has_followed_waits",
    .applies = page_has_verdict,
    .follows_range = true,
    .write = write_pool_waits,
};
