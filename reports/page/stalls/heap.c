/* The heap over time: its size, what collections kept, and the rate of allocation. */
#include <inttypes.h>

#include "reports/page/frame/section.h"

#define SQL "reports/page/stalls/heap.sql"

enum {
    MAX_PROCESSES = 4,
    HEAP_HEIGHT = 110,
    RATE_HEIGHT = 44,
};

enum series {
    COMMITTED,
    KEPT,
    RATE,
    SERIES_COUNT,
};

/* Bytes, or bytes a second. 0 where nothing is known. */
struct heap_chart {
    int64_t values[SERIES_COUNT][MAX_COLUMNS], most[SERIES_COUNT];
};

/* A reading holds until the next. Of several in one column, the last does. */
static void set_from(struct heap_chart *chart, enum series series, int from, int to, int64_t value)
{
    for (int column = from; column <= to; column++)
        chart->values[series][column] = MAX_OF(value, 0);
    chart->most[series] = MAX_OF(chart->most[series], value);
}

static struct query *query_about(struct page *page, const char *name, struct query *process)
{
    struct query *query = db_query(page->db, SQL, name);
    query_bind_int(query, ":recording", query_int(process, 0));
    query_bind_int(query, ":process", query_int(process, 1));
    return query;
}

static int load(struct page *page, struct query *process, struct heap_chart *chart)
{
    const struct time_axis *axis = &page->axis;
    struct query *row = query_about(page, "readings", process);
    while (query_next(row)) {
        int from = time_axis_column(axis, query_int(row, 0)),
            to = time_axis_column(axis, add_saturating(query_int(row, 0), 2 * SECOND));
        set_from(chart, COMMITTED, from, to, query_int(row, 1));
        set_from(chart, KEPT, from, to, query_int(row, 2));
    }
    TRY(query_end(row));
    for (row = query_about(page, "rates", process); query_next(row);)
        set_from(chart, RATE, time_axis_column(axis, query_int(row, 0)),
                 time_axis_column(axis, add_saturating(query_int(row, 0), query_int(row, 1))),
                 query_int(row, 2));
    return query_end(row);
}

static void write_bars(struct page *page, const char *element, const int64_t *values, int64_t top,
                       int height)
{
    for (int column = 0; column < page->axis.columns; column++) {
        double bar = height * (double)values[column] / (double)MAX_OF(top, 1);
        if (!values[column])
            continue;
        markup_open(page->markup, element);
        chart_place(page->markup, column, height - bar, bar);
        markup_close(page->markup);
    }
}

static void write_targets(struct page *page, const struct heap_chart *chart, int height)
{
    static const char *const words[] = {"committed", "kept", "allocated a second"};
    for (int column = 0; column < page->axis.columns; column++) {
        struct buffer tip = {0};
        buffer_append_text(&tip, time_axis_label(&page->axis, column).text);
        for (enum series series = 0; series < SERIES_COUNT; series++)
            if (chart->values[series][column])
                buffer_printf(&tip, " · %s %s", format_size(chart->values[series][column]).text,
                              words[series]);
        chart_write_target(page->markup, column, height, "", &tip);
    }
}

static void write_lanes(struct page *page, const struct heap_chart *chart, struct query *process)
{
    struct markup *markup = page->markup;
    int64_t max = query_int(process, 2), top = chart->most[COMMITTED];
    chart_open_lane(markup);
    markup_element(markup, "strong", query_int(process, 3) > 1 ? "Heap of %" PRId64 : "Heap",
                   query_int(process, 1));
    markup_element(markup, "span", "height: %s", format_size(top).text);
    if (max > 0)
        markup_element(markup, "span", "max %s", format_size(max).text);
    chart_open_plot(markup, &page->axis, HEAP_HEIGHT);
    write_bars(page, "rect.committed", chart->values[COMMITTED], top, HEAP_HEIGHT);
    write_bars(page, "rect.kept", chart->values[KEPT], MAX_OF(top, chart->most[KEPT]), HEAP_HEIGHT);
    write_targets(page, chart, HEAP_HEIGHT);
    chart_close_lane(markup);
    if (!chart->most[RATE])
        return;
    chart_open_lane(markup);
    markup_element(markup, "strong", "Allocated");
    markup_element(markup, "span", "up to %s a second", format_size(chart->most[RATE]).text);
    chart_open_plot(markup, &page->axis, RATE_HEIGHT);
    write_bars(page, "rect.load", chart->values[RATE], chart->most[RATE], RATE_HEIGHT - 6);
    write_targets(page, chart, RATE_HEIGHT);
    chart_close_lane(markup);
}

static int write_heap(struct page *page)
{
    struct markup *markup = page->markup;
    markup_open(markup, "div.card");
    markup_open(markup, "p.legend");
    markup_element(markup, "span.swatch.kept", "Kept by the last collection");
    markup_element(markup, "span.swatch.committed", "The heap's size");
    markup_close(markup);
    chart_open(markup, "The heap's size and use, and the rate of allocation, over time");
    struct query *process = db_query(page->db, SQL, "processes");
    int error = 0;
    int64_t count = 0;
    for (int i = 0; i < MAX_PROCESSES && !error && query_next(process); i++) {
        struct heap_chart chart = {0};
        count = query_int(process, 3);
        if (!(error = load(page, process, &chart)))
            write_lanes(page, &chart, process);
    }
    chart_close(markup, &page->axis);
    markup_close(markup);
    if (count > MAX_PROCESSES)
        markup_element(markup, "p.note",
                       "These are %d of %" PRId64 " processes; --pid picks another.", MAX_PROCESSES,
                       count);
    return first_error(error, query_end(process));
}

const struct section heap_section = {
    .id = "heap",
    .link = "Heap",
    .title = "The heap over time",
    .intro = "If what collections keep stays near the top, the heap is full. If its lows keep "
             "rising, it grows. "
             "Else the rate of allocation sets how often it is collected.",
    .only_if = "has_heap",
    .worker = WORKER_THREADS,
    .write = write_heap,
};
