/* Which faults compacted memory, with what result, and the settings that made them. */
#include "reports/page/frame/lists.h"

#define SQL "reports/page/stalls/compaction.sql"

enum {
    MAX_ROWS = 10
};

/* Of the query "longest". */
enum column {
    NS,
    OUTCOME,
    METHOD,
    LINE,
    THREAD,
    TS,
    RESULTS,
    COUNT,
    FAULT_NS,
    REGION,
    STACK_ID,
};

static int write_settings(struct page *page)
{
    struct markup *markup = page->markup;
    struct query *query = db_query(page->db, SQL, "settings");
    bool any = false;
    markup_open(markup, "div");
    markup_element(markup, "h3", "Huge-page settings");
    markup_open(markup, "dl.terms.facts");
    for (; query_next(query); any = true)
        page_write_term(markup, markup_clip(query_text(query, 0)).text, query_text(query, 1));
    markup_close(markup);
    if (!any)
        markup_element(markup, "p.dim", "The recording holds none.");
    markup_close(markup);
    return query_end(query);
}

static int write_fault(struct page *page, struct query *row)
{
    struct markup *markup = page->markup;
    const char *method = query_text_or_null(row, METHOD);
    page_open_row(markup, "details.stall", query_int(row, NS));
    markup_element(markup, "span", "%s", query_text(row, OUTCOME));
    page_write_row_method(markup, method, query_int(row, LINE));
    markup_name(markup, "span.dim.thread", query_text(row, THREAD));
    page_end_row_at(page, query_int(row, TS));

    markup_open(markup, "dl.terms");
    page_write_term(markup, "Compactions", format_count(query_int(row, COUNT)).text);
    page_write_term(markup, "The kernel's result", query_text(row, RESULTS));
    if (!query_is_null(row, FAULT_NS))
        page_write_term(markup, "The whole fault", format_duration(query_int(row, FAULT_NS)).text);
    if (!query_is_null(row, REGION))
        page_write_term(markup, "Where", query_text(row, REGION));
    markup_close(markup);
    int error = page_write_stack(page, query_int(row, STACK_ID), method);
    markup_close(markup);
    return error;
}

static int write_compaction(struct page *page)
{
    TRY(db_run(page->db, SQL, "gather"));
    markup_open(page->markup, "div.card.columns");
    int error = page_write_sums(
        page, db_query(page->db, SQL, "outcomes"),
        (struct sums_table){"div.outcomes", .titles = {"Outcome (the kernel's result)", "Times",
                                                       "Compacting", "Longest"}});
    if (error < 0 || (error = write_settings(page)))
        return error;
    markup_close(page->markup);
    error = page_write_list(page, db_query(page->db, SQL, "methods"), "By method", MAX_ROWS,
                            page_write_place_row);
    return error ? error
                 : page_write_list(page, db_query(page->db, SQL, "longest"),
                                   "The faults that compacted longest", MAX_ROWS, write_fault);
}

const struct section compaction_section = {
    .id = "compaction",
    .link = "Compaction",
    .title = "Compaction for huge pages",
    .intro = "When no free block is large enough for a huge page, the thread that faults may have "
             "to move other pages away first. If that fails, it has waited and gets a small page.",
    .only_if = "has_compactions",
    .follows_range = true,
    .worker = WORKER_THREADS,
    .write = write_compaction,
};
