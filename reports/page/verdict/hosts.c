/* The table by host. */
#include "reports/tables/hosts.h"

#include "reports/page/frame/lists.h"

enum {
    MAX_HOSTS = 200
};

static const char *const titles[HOSTS_COLUMN_COUNT] = {
    "Host", "Recorded",   "Requests", "p50",     "p99",
    "Slow", "Main cause", "Method",   "Stalled", "Lost"};

static void write_cell(struct markup *markup, const struct cell *cell, enum hosts_column column,
                       struct query *sums)
{
    static const char *const keys[HOSTS_COLUMN_COUNT] = {
        [HOSTS_REQUESTS] = "count", "p50", "p99", "count"};
    struct buffer text = {0};
    cell_append_readable(&text, cell);
    markup_open(markup, column == HOSTS_NAME ? "th" : "td.number");
    markup_attribute(markup, "data-words", "%s", titles[column]);
    if (keys[column] && cell->type != CELL_NULL)
        markup_attribute(markup, "data-sum", "%s", keys[column]);
    if (column == HOSTS_SLOW)
        page_set_sums(markup, query_text(sums, 1));
    if (cell->type == CELL_NULL)
        markup_element(markup, "span.dim", "–");
    else if (column == HOSTS_MAIN_CAUSE)
        page_write_cause(markup, cell->text);
    else if (column == HOSTS_METHOD)
        page_write_method(markup, cell->text, 0);
    else
        markup_text(markup, "%s", markup_clip(buffer_text(&text)).text);
    markup_close(markup);
    buffer_free(&text);
}

static int write_hosts(struct page *page)
{
    struct markup *markup = page->markup;
    struct table table = hosts_table(&page->analysis);
    size_t rows = table_row_count(&table), shown = MIN_OF(rows, (size_t)MAX_HOSTS);
    markup_open(markup, "div.card");
    page_open_table(markup, titles, COUNT_OF(titles));
    struct query *sums =
        requests_query_judged(page->db, &page->analysis.requests, PAGE_QUERIES, "host_sums");
    for (size_t row = 0; row < shown; row++) {
        query_rewind(sums);
        query_bind_text(sums, ":name", table_cell(&table, row, HOSTS_NAME)->text);
        query_next(sums);
        markup_open(markup, "tr.in-place");
        page_set_sums(markup, query_text(sums, 0));
        for (enum hosts_column column = 0; column < HOSTS_COLUMN_COUNT; column++)
            write_cell(markup, table_cell(&table, row, column), column, sums);
        markup_close(markup);
    }
    page_close_table(markup);
    page_write_omitted(markup, (int64_t)rows, (int64_t)shown);
    markup_close(markup);
    table_free(&table);
    return query_end(sums);
}

static bool has_several(const struct page *page)
{
    return page->analysis.hosts.list.count;
}

const struct section hosts_section = {
    .id = "hosts",
    .link = "Hosts",
    .title = "By host",
    .intro = HOSTS_NOTE " A dash stands for none, or not recorded. For a report of one host, give "
                        "--host.",
    .applies = has_several,
    .follows_range = true,
    .write = write_hosts,
};
