/* The longest single stalls, each with its stack. */
#include "reports/page/stalls/slowest.h"

#include <inttypes.h>

#include "reports/page/frame/lists.h"
#include "reports/words/scope.h"
#include "schema/causes.h"

/* Of the query "slowest". */
enum column {
    ID,
    TS,
    DUR,
    CAUSE,
    DETAIL,
    PID,
    TID,
    THREAD,
    STACK,
    PLACE,
    LINE,
    VTHREAD,
};

static void write_terms(struct markup *markup, struct query *stall)
{
    SCOPED(buffer) text = {0};
    int64_t ts = query_int(stall, TS);
    if (ts > 0) {
        buffer_printf(&text, "%s.%06" PRId64 " UTC", format_date(ts).text,
                      ts % SECOND / MICROSECOND);
        page_write_term(markup, "Began", buffer_text(&text));
    }
    text.size = 0;
    buffer_printf(&text, "%s (pid %" PRId64 ", tid %" PRId64 ")", query_text(stall, THREAD),
                  query_int(stall, PID), query_int(stall, TID));
    if (!query_is_null(stall, TID))
        page_write_term(markup, "Thread", buffer_text(&text));
    else
        page_write_term(markup, "Process", query_text(stall, PID));
    if (!query_is_null(stall, VTHREAD))
        page_write_term(markup, "Virtual thread",
                        query_int(stall, VTHREAD) < 0 ? "unknown" : query_text(stall, VTHREAD));
    const char *detail = query_text(stall, DETAIL);
    if (*detail)
        page_write_term(markup, page_detail_title(query_text(stall, CAUSE), detail), detail);
}

static void write_nested(struct markup *markup, struct query *nested, int64_t id)
{
    SCOPED(buffer) text = {0};
    FOR_EACH_ROW (nested, id)
        buffer_printf(&text, "%s%s %s", text.size ? ", " : "", cause_title(query_text(nested, 0)),
                      format_duration(query_int(nested, 1)).text);
    if (text.size)
        page_write_term(markup, "Inside it", buffer_text(&text));
}

static int write_stall(struct page *page, struct query *stall, struct query *nested)
{
    struct markup *markup = page->markup;
    page_open_row(markup, "details.stall", query_int(stall, DUR));
    page_write_cause(markup, query_text(stall, CAUSE));
    page_write_row_method(markup, query_text_or_null(stall, PLACE), query_int(stall, LINE));
    markup_name(markup, "span.dim.thread", query_text(stall, THREAD));
    page_end_row_at(page, query_int(stall, TS));
    markup_open(markup, "dl.terms");
    write_terms(markup, stall);
    write_nested(markup, nested, query_int(stall, ID));
    markup_close(markup);
    int error = page_write_chain(page, query_int(stall, ID));
    if (!error)
        error = page_write_stack(page, query_int(stall, STACK), query_text_or_null(stall, PLACE));
    markup_close(markup);
    markup_newline(markup);
    return error;
}

static void keep_longest(struct column_stalls *longest, struct listed_stall stall)
{
    size_t at = longest->count;
    for (; at && (longest->each[at - 1].dur < stall.dur ||
                  (longest->each[at - 1].dur == stall.dur && longest->each[at - 1].id > stall.id));
         at--)
        if (at < SLOWEST_STALLS)
            longest->each[at] = longest->each[at - 1];
    if (at < SLOWEST_STALLS)
        longest->each[at] = stall;
    longest->count = MIN_OF(longest->count + 1, SLOWEST_STALLS);
}

static int gather(struct page *page)
{
    struct column_stalls whole = {0};
    struct query *row = db_query(page->db, PAGE_QUERIES, "listed_stalls");
    while (query_next(row)) {
        struct listed_stall stall = {query_int(row, 2), query_int(row, 1)};
        keep_longest(&page->stalls[time_axis_column(&page->axis, query_int(row, 0))], stall);
        keep_longest(&whole, stall);
    }
    TRY(query_end(row));
    TRY(db_run(page->db, PAGE_QUERIES, "begin_slowest"));
    row = db_query(page->db, PAGE_QUERIES, "add_slowest");
    for (size_t i = 0; i < whole.count; i++)
        query_look_up(row, whole.each[i].id);
    TRY(query_end(row));
    return db_run(page->db, PAGE_QUERIES, "gather_slowest");
}

int slowest_data_write(struct script_data *data)
{
    struct page *page = data->page;
    struct query *row = db_query(page->db, PAGE_QUERIES, "one_stall");
    query_bind_int(row, ":origin", page->axis.origin);
    page_open_data(page->markup, "stalls");
    for (size_t rank = 0; rank < SLOWEST_STALLS; rank++)
        for (int column = 0; column < page->axis.columns; column++)
            if (rank < page->stalls[column].count &&
                query_look_up(row, page->stalls[column].each[rank].id))
                script_data_write_row(data, column, row, "ncsttn");
    markup_close(page->markup);
    return query_end(row);
}

static int write_slowest(struct page *page)
{
    TRY(gather(page));
    int error = 0, count = 0;
    struct query *stalls = db_query(page->db, PAGE_QUERIES, "slowest");
    struct query *nested = db_query(page->db, PAGE_QUERIES, "nested");
    markup_open(page->markup, "div.card.list");
    for (; !error && query_next(stalls); count++)
        error = write_stall(page, stalls, nested);
    if (!count)
        markup_element(page->markup, "p.absent", "No stall was long enough to be kept by itself.");
    markup_close(page->markup);
    error = first_error(error, query_end(nested));
    return first_error(error, query_end(stalls));
}

const struct section slowest_section = {
    .id = "slowest",
    .link = "Slowest",
    .title = "The slowest stalls",
    .intro = "Open one for its stack, and for a time to look up in your own logs.",
    .needs_stalls = true,
    .follows_range = true,
    .worker = WORKER_THREADS,
    .write = write_slowest,
};
