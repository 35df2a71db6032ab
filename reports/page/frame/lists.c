#include "reports/page/frame/lists.h"

#include <inttypes.h>

enum {
    MAX_SUMS = 10,
    MAX_TITLES = 8,
};

void page_open_table(struct markup *markup, const char *const *titles, size_t count)
{
    markup_open(markup, "div.scrolls");
    markup_open(markup, "table");
    markup_open(markup, "thead");
    markup_open(markup, "tr");
    for (size_t i = 0; i < count; i++)
        markup_element(markup, i ? "th.number" : "th", "%s", titles[i]);
    markup_close_many(markup, 2);
    markup_open(markup, "tbody");
}

void page_close_table(struct markup *markup)
{
    markup_close_many(markup, 3);
}

void page_set_sums(struct markup *markup, const char *by_column)
{
    markup_attribute(markup, "data-sums", "%s", by_column ? by_column : "");
}

void page_write_sum(struct markup *markup, const char *element, const char *sum, const char *text)
{
    markup_open_with(markup, element, "data-sum", "%s", sum);
    markup_text(markup, "%s", text);
    markup_close(markup);
}

void page_write_omitted(struct markup *markup, int64_t rows, int64_t shown)
{
    if (rows > shown)
        markup_element(markup, "p.note", "Smaller ones not shown: %s.",
                       format_count(rows - shown).text);
}

void page_write_table(struct markup *markup, const struct table *table)
{
    const char *own[MAX_TITLES];
    size_t count = MIN_OF(table->columns.count, COUNT_OF(own));
    for (size_t i = 0; i < count; i++)
        own[i] = table->columns.items[i].title;
    page_open_table(markup, own, count);
    SCOPED(buffer) text = {0};
    for (size_t row = 0; row < table_row_count(table); row++) {
        markup_open(markup, "tr");
        markup_open(markup, "th");
        page_write_method(markup, table_cell(table, row, 0)->text, 0);
        markup_close(markup);
        for (size_t column = 1; column < count; column++) {
            text.size = 0;
            cell_append_readable(&text, table_cell(table, row, column));
            markup_element(markup, "td.number", "%s", buffer_text(&text));
        }
        markup_close(markup);
    }
    page_close_table(markup);
}

int page_write_sums(struct page *page, struct query *rows, struct sums_table table)
{
    struct markup *markup = page->markup;
    int columns = 0;
    int64_t count = 0;
    while (table.titles[columns])
        columns++;
    while (query_next(rows)) {
        if (!count) {
            markup_open(markup, table.element);
            page_open_table(markup, table.titles, (size_t)columns);
        }
        if (count++ >= MAX_SUMS)
            continue;
        static const char *const sums[COUNT_OF(table.titles)] = {NULL, "count", "total", "max"};
        markup_open(markup, "tr");
        if (!table.is_timeless)
            page_set_sums(markup, query_text(rows, columns));
        markup_name(markup, "th", query_text(rows, 0));
        for (int i = 1; i < columns; i++)
            page_write_sum(markup, "td.number", sums[i] ? sums[i] : "",
                           i == 1 || i == table.count_column ? format_count(query_int(rows, i)).text
                           : query_is_null(rows, i)          ? "–"
                                                    : format_duration(query_int(rows, i)).text);
        markup_close(markup);
    }
    if (count) {
        page_close_table(markup);
        page_write_omitted(markup, count, MAX_SUMS);
        markup_close(markup);
    }
    return first_error(query_end(rows), count > 0);
}

int page_write_list(struct page *page, struct query *rows, const char *title, int64_t most,
                    int (*write_row)(struct page *page, struct query *row))
{
    int error = 0;
    int64_t count = 0;
    while (!error && query_next(rows)) {
        if (!count) {
            markup_element(page->markup, "h3.part", "%s", title);
            markup_open(page->markup, "div.card.list");
        }
        if (count++ < most)
            error = write_row(page, rows);
    }
    if (count)
        markup_close(page->markup);
    page_write_omitted(page->markup, count, most);
    return first_error(error, query_end(rows));
}

void page_open_row(struct markup *markup, const char *element, int64_t ns)
{
    markup_open(markup, element);
    markup_open(markup, "summary");
    markup_duration(markup, "span.amount", ns);
}

void page_write_row_method(struct markup *markup, const char *method, int64_t line)
{
    if (method)
        page_write_method(markup, method, line);
    else
        markup_element(markup, "span.dim", "no method known");
}

void page_end_row_at(struct page *page, int64_t ts)
{
    markup_open_with(page->markup, "span.dim.number", "data-column", "%d",
                     time_axis_column(&page->axis, ts));
    markup_text(page->markup, "at %.3f s", time_axis_seconds(&page->axis, ts));
    markup_close_many(page->markup, 2);
}

void page_open_place_row(struct markup *markup, struct query *row, const char *what)
{
    markup_open(markup, "details.stall");
    page_set_sums(markup, query_text(row, PLACE_BY_COLUMN));
    markup_open(markup, "summary");
    page_write_sum(markup, "span.amount", "total",
                   format_duration(query_int(row, PLACE_TOTAL)).text);
    markup_name(markup, "span", what);
    page_write_row_method(markup, query_text_or_null(row, PLACE_METHOD),
                          query_int(row, PLACE_LINE));
    markup_open_with(markup, "span.dim.thread", "data-sum", "longest");
    markup_text(markup, "longest %s", format_duration(query_int(row, PLACE_LONGEST)).text);
    if (query_int(row, PLACE_VTHREAD) > 0)
        markup_text(markup, ", by #%" PRId64, query_int(row, PLACE_VTHREAD));
    markup_close(markup);
    markup_open_with(markup, "span.dim.number", "data-sum", "times");
    markup_text(markup, "%s ×", format_count(query_int(row, PLACE_COUNT)).text);
    markup_close_many(markup, 2);
}

int page_close_place_row(struct page *page, struct query *row)
{
    int error =
        page_write_stack(page, query_int(row, PLACE_STACK), query_text_or_null(row, PLACE_METHOD));
    markup_close(page->markup);
    markup_newline(page->markup);
    return error;
}

int page_write_place_row(struct page *page, struct query *row)
{
    page_open_place_row(page->markup, row, query_text(row, PLACE_WHAT));
    return page_close_place_row(page, row);
}
