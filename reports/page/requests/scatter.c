/* Requests by when they began and how long they took: a dot for a slow one, shades for the rest. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "reports/page/charts/scale.h"
#include "reports/page/frame/section.h"
#include "schema/causes.h"

enum {
    HEIGHT = 240,
    CELL_HEIGHT = 5,
    ROWS = HEIGHT / CELL_HEIGHT,
    SHADES = 5, /* charts.css has a colour for each */
    RATE_HEIGHT = 30,
    MAX_DOTS = 2000,
    WINDOW_REQUESTS = 100, /* fewer have no p99, and their median jumps about */
    MAX_WINDOW = 10,
    MAX_TIP_LABEL = 120, /* bytes */
    BUCKETS_PER_E = 24,  /* of a column's histogram, so each is 4% wide; as in range.js */
};

struct column {
    struct durations durations;  /* sorted */
    ARRAY(struct openable) dots; /* slowest first, so they are the last of `durations` */
    int64_t slow, failed;
    int64_t cells[ROWS]; /* from the top: the requests that have no dot */
};

struct scatter {
    struct page *page;
    struct scale scale;
    struct column columns[MAX_COLUMNS];
    size_t share; /* the most dots in a column */
    int window;   /* the columns that each point of a line is of */
    int64_t dots, slow, fullest_cell, fullest_column;
};

static int load(struct scatter *scatter)
{
    const struct page *page = scatter->page;
    struct query *query =
        requests_query_judged(page->db, &page->analysis.requests, REQUEST_QUERIES, "moments");
    while (query_next(query)) {
        struct openable dot = {.ts = query_int(query, 0), .dur = MAX_OF(query_int(query, 1), 0)};
        struct column *column = &scatter->columns[time_axis_column(&page->axis, dot.ts)];
        durations_add(&column->durations, dot.dur);
        column->failed += query_int(query, 3);
        if (query_int(query, 4)) {
            dot.id = query_int(query, 2);
            *ARRAY_PUSH(column->dots) = dot;
            column->slow++;
            scatter->slow++;
        }
    }
    return query_end(query);
}

/* The most dots that a column may have. A burst cannot crowd out a lone slow request elsewhere. */
static size_t fair_share(const struct scatter *scatter)
{
    for (size_t share = 1; share <= MAX_DOTS; share++) {
        size_t dots = 0;
        for (int i = 0; i < MAX_COLUMNS; i++)
            dots += MIN_OF(scatter->columns[i].dots.count, share);
        if (dots > MAX_DOTS)
            return share - 1;
    }
    return MAX_DOTS;
}

static void arrange(struct scatter *scatter)
{
    scatter->share = fair_share(scatter);
    int64_t used = 0;
    for (struct column *c = scatter->columns; c < scatter->columns + MAX_COLUMNS; c++) {
        durations_sort(&c->durations);
        used += c->durations.count > 0;
        if (c->dots.count)
            qsort(c->dots.items, c->dots.count, sizeof *c->dots.items, openable_slowest_first);
        c->dots.count = MIN_OF(c->dots.count, scatter->share);
        scatter->dots += (int64_t)c->dots.count;
        for (size_t i = 0; i < c->dots.count; i++)
            page_find_main_cause(scatter->page, &c->dots.items[i]);
        scatter->fullest_column = MAX_OF(scatter->fullest_column, (int64_t)c->durations.count);
        for (size_t i = 0; i + c->dots.count < c->durations.count; i++) {
            int row = (int)scale_y(&scatter->scale, c->durations.items[i]) / CELL_HEIGHT;
            int64_t count = ++c->cells[MIN_OF(row, ROWS - 1)];
            scatter->fullest_cell = MAX_OF(scatter->fullest_cell, count);
        }
    }
    int64_t window = WINDOW_REQUESTS * used / scatter->page->analysis.requests.count + 1;
    scatter->window = (int)MIN_OF(window, MAX_WINDOW);
}

static int shade_of(const struct scatter *scatter, int64_t count)
{
    return (int)(SHADES * log((double)count) / log((double)scatter->fullest_cell + 1));
}

/* One path for each shade keeps the page light. */
static void write_cells(const struct scatter *scatter, int shade)
{
    struct markup *markup = scatter->page->markup;
    struct buffer path = {0};
    for (int column = 0; column < scatter->page->axis.columns; column++)
        for (int row = 0; row < ROWS; row++) {
            int64_t count = scatter->columns[column].cells[row];
            if (count && shade_of(scatter, count) == shade)
                buffer_printf(&path, "M%d %dh1v%dh-1z", column, row * CELL_HEIGHT, CELL_HEIGHT);
        }
    if (path.size) {
        markup_open_with(markup, "path.cells", "data-density", "%d", shade);
        markup_attribute(markup, "d", "%s", buffer_text(&path));
        markup_close(markup);
    }
    buffer_free(&path);
}

/* Of the columns [first, end); -1 if they have no requests. */
static int64_t percentile_of(const struct scatter *scatter, int first, int end, int64_t millionths)
{
    struct durations joined = {0};
    const struct durations *all = end - first > 1 ? &joined : &scatter->columns[first].durations;
    for (int i = first; all == &joined && i < end; i++)
        for (size_t j = 0; j < scatter->columns[i].durations.count; j++)
            durations_add(&joined, scatter->columns[i].durations.items[j]);
    durations_sort(&joined);
    int64_t found = all->count ? durations_percentile(all, millionths) : -1;
    free(joined.items);
    return found;
}

/* In steps, so that each figure lies over its own time. It breaks where there were no requests. */
static void write_percentile(const struct scatter *scatter, const char *element, int64_t millionths)
{
    struct buffer path = {0};
    int columns = scatter->page->axis.columns;
    bool broken = true;
    for (int first = 0; first < columns; first += scatter->window) {
        int end = MIN_OF(first + scatter->window, columns);
        int64_t dur = percentile_of(scatter, first, end, millionths);
        if (dur >= 0)
            buffer_printf(&path, "%c%d %.1fH%d", broken ? 'M' : 'L', first,
                          scale_y(&scatter->scale, dur), end);
        broken = dur < 0;
    }
    markup_empty(scatter->page->markup, element, "d", "%s", buffer_text(&path));
    buffer_free(&path);
}

static void write_target(const struct scatter *scatter, int at, int height)
{
    struct page *page = scatter->page;
    const struct column *column = &scatter->columns[at];
    const struct durations *durations = &column->durations;
    struct buffer tip = {0};
    buffer_printf(&tip, "%s · %s", time_axis_label(&page->axis, at).text,
                  format_counted((int64_t)durations->count, "request").text);
    if (column->slow)
        buffer_printf(&tip, ", %s slow", format_count(column->slow).text);
    if (column->failed)
        buffer_printf(&tip, ", %s failed", format_count(column->failed).text);
    buffer_printf(&tip, " · p50 %s, p99 %s, max %s",
                  format_duration(durations_percentile(durations, P50)).text,
                  format_duration(durations_percentile(durations, P99)).text,
                  format_duration(durations_percentile(durations, P100)).text);
    chart_write_target(page->markup, at, height, "", &tip);
}

/* A line of no length with round ends, which stays round however the plot is stretched. */
static void open_point(const struct scatter *scatter, const char *element,
                       const struct openable *dot)
{
    struct page *page = scatter->page;
    markup_open(page->markup, element);
    markup_attribute(page->markup, "d", "M%.3f %.1fh.001", time_axis_position(&page->axis, dot->ts),
                     scale_y(&scatter->scale, dot->dur));
}

static void write_dot(const struct scatter *scatter, const struct openable *dot,
                      struct query *request)
{
    struct page *page = scatter->page;
    struct buffer tip = {0};
    if (!query_look_up(request, dot->id))
        return;
    buffer_printf(&tip, "%s%s, at %.3f s · ", format_duration(dot->dur).text,
                  query_int(request, 3) ? ", failed" : "", time_axis_seconds(&page->axis, dot->ts));

    if (dot->cause)
        buffer_printf(&tip, "%s%s · ", markup_clip(cause_title(dot->cause)).text,
                      dot->inferred ? ", inferred" : "");
    if (query_int(request, 4))
        buffer_printf(&tip, "%s at the server · ", format_duration(query_int(request, 2)).text);
    if (!query_is_null(request, 0)) {
        text_append_start(query_text(request, 0), MAX_TIP_LABEL, &tip);
        buffer_append_text(&tip, " · ");
    }
    buffer_printf(&tip, "Request %" PRId64, dot->id);
    if (!query_is_null(request, 1))
        buffer_printf(&tip, ", port %" PRId64, query_int(request, 1));

    open_point(scatter, "path.dot", dot);
    if (dot->cause)
        markup_attribute(page->markup, "data-cause", "%s", markup_clip(dot->cause).text);
    markup_attribute(page->markup, "data-request", "%" PRId64, dot->id);
    markup_attribute(page->markup, "data-tip", "%s", buffer_text(&tip));
    markup_close(page->markup);
    if (dot->inferred) {
        open_point(scatter, "path.hole", dot);
        markup_close(page->markup);
    }
    *ARRAY_PUSH(page->openable) = *dot;
    buffer_free(&tip);
}

static int write_durations_lane(const struct scatter *scatter)
{
    struct page *page = scatter->page;
    chart_open_lane(page->markup);
    scale_write_labels(page->markup, &scatter->scale);
    chart_open_plot(page->markup, &page->axis, HEIGHT);
    scale_write_grid(page->markup, &scatter->scale, page->axis.columns);
    for (int shade = 0; shade < SHADES; shade++)
        write_cells(scatter, shade);
    write_percentile(scatter, "path.line.p99", P99);
    write_percentile(scatter, "path.line.p50", P50);
    for (int i = 0; i < page->axis.columns; i++)
        if (scatter->columns[i].durations.count)
            write_target(scatter, i, HEIGHT);
    struct query *request = db_query(page->db, REQUEST_QUERIES, "one");
    for (int i = 0; i < page->axis.columns; i++)
        for (size_t dot = scatter->columns[i].dots.count; dot > 0; dot--)
            write_dot(scatter, &scatter->columns[i].dots.items[dot - 1], request);
    chart_close_lane(page->markup);
    return query_end(request);
}

static void write_bar(const struct scatter *scatter, const char *element, int column, int64_t count)
{
    if (!count)
        return;
    double height = fmax(2, (RATE_HEIGHT - 6) * (double)count / (double)scatter->fullest_column);
    markup_open(scatter->page->markup, element);
    chart_place(scatter->page->markup, column, RATE_HEIGHT - height, height);
    markup_close(scatter->page->markup);
}

static void write_rate_lane(const struct scatter *scatter)
{
    struct page *page = scatter->page;
    chart_open_lane(page->markup);
    markup_element(page->markup, "strong", "Load");
    markup_element(page->markup, "span", "up to %s in %s",
                   format_count(scatter->fullest_column).text,
                   format_duration(page->axis.column_ns).text);
    chart_open_plot(page->markup, &page->axis, RATE_HEIGHT);
    for (int i = 0; i < page->axis.columns; i++) {
        write_bar(scatter, "rect.load", i, (int64_t)scatter->columns[i].durations.count);
        write_bar(scatter, "rect.failures", i, scatter->columns[i].failed);
        if (scatter->columns[i].durations.count)
            write_target(scatter, i, RATE_HEIGHT);
    }
    chart_close_lane(page->markup);
}

/* The main causes of the dots, as keys to them: first those of the findings, in their order. */
static void write_cause_legend(const struct scatter *scatter)
{
    struct markup *markup = scatter->page->markup;
    const struct findings *findings = &scatter->page->analysis.verdict.findings;
    bool is_due[CAUSE_COUNT] = {0}, any_inferred = false;
    for (const struct column *c = scatter->columns; c < scatter->columns + MAX_COLUMNS; c++) {
        for (size_t i = 0; i < c->dots.count; i++) {
            is_due[cause_id_of(c->dots.items[i].cause)] |= c->dots.items[i].cause != NULL;
            any_inferred |= c->dots.items[i].inferred;
        }
    }
    markup_open(markup, "p.legend");
    markup_element(markup, "strong", "Slow requests, by main cause:");
    for (size_t i = 0, first = findings->list.count; i < first + CAUSE_COUNT; i++) {
        size_t cause = i < first ? findings->list.items[i].topic.cause : i - first;
        if (!is_due[cause])
            continue;
        is_due[cause] = false;
        page_write_key(markup, "button.swatch.dot", causes[cause].name, causes[cause].title);
    }
    if (any_inferred)
        markup_element(markup, "span.swatch.dot.hollow", "Hollow: only inferred");
    markup_close(markup);
}

static void write_legend(const struct scatter *scatter)
{
    struct markup *markup = scatter->page->markup;
    const struct requests *requests = &scatter->page->analysis.requests;
    markup_open(markup, "p.legend");
    if (!page_has_verdict(scatter->page))
        markup_element(markup, "span.swatch.dot", "A slow request: %s or more%s",
                       format_duration(requests->least_slow_ns).text,
                       requests->routes.differ ? ", by its route" : "");
    markup_element(markup, "span.swatch.cells", "The others, stronger where there are more");
    markup_element(markup, "span.swatch.line.p50", "Median");
    markup_element(markup, "span.swatch.line.p99", "p99, of each %s",
                   format_duration(scatter->window * scatter->page->axis.column_ns).text);
    if (requests->failed)
        markup_element(markup, "span.swatch.failures", "Failed");
    markup_close(markup);
}

static void write_notes(const struct scatter *scatter)
{
    struct markup *markup = scatter->page->markup;
    const struct requests *requests = &scatter->page->analysis.requests;
    markup_element(
        markup, "p.note.hint",
        "Click a dot to open that request. Drag across a chart to narrow the page to that time. "
        "By keyboard, ← and → go from dot to dot in time, Enter opens one, and [ and ] set the "
        "range.");
    int64_t on_server = (int64_t)requests->durations[SIDE_SERVER].count;
    if (!on_server)
        markup_element(markup, "p.note", "Times are the client's.");
    else if (on_server < requests->count)
        markup_element(markup, "p.note",
                       "Times are the server's, but for the %s that only a log has.",
                       format_count(requests->count - on_server).text);
    else
        markup_element(markup, "p.note",
                       "Times are the server's, from a request's arrival to the end of its reply.");
    if (scatter->dots < scatter->slow)
        markup_element(markup, "p.note.fixed",
                       "Of %s slow requests, %s have a dot: the slowest in each %s. The rest are "
                       "among the shades.",
                       format_count(scatter->slow).text, format_count(scatter->dots).text,
                       format_duration(scatter->page->axis.column_ns).text);
}

static void write_totals(struct markup *markup, const struct requests *requests)
{
    const struct durations *all = &requests->durations[SIDE_EITHER];
    markup_open(markup, "dl.totals.five");
    page_write_figure(markup, "count", "Requests", format_count(requests->count).text);
    page_write_figure(markup, "p50", "Median",
                      format_duration(durations_percentile(all, P50)).text);
    page_write_figure(markup, "p99", "p99", format_duration(durations_percentile(all, P99)).text);
    page_write_figure(markup, "slow", "Slow", format_count(requests->slow).text);
    if (requests->with_outcome)
        page_write_figure(markup, "failed", "Failed", format_count(requests->failed).text);
    else
        page_write_term(markup, "Failed", "not known");
    markup_close(markup);
}

static int bucket_of(int64_t ns)
{
    return ns > 0 ? 1 + (int)(BUCKETS_PER_E * log((double)ns)) : 0;
}

/* For range.js, a line for each column: REQUESTS SLOW FAILED MAX_NS, then BUCKET REQUESTS... */
static void write_columns(const struct scatter *scatter)
{
    struct markup *markup = scatter->page->markup;
    page_open_data(markup, "columns");
    for (int at = 0; at < scatter->page->axis.columns; at++) {
        const struct column *column = &scatter->columns[at];
        const struct durations *all = &column->durations;
        markup_text(markup, "%zu %" PRId64 " %" PRId64 " %" PRId64, all->count, column->slow,
                    column->failed, all->count ? all->items[all->count - 1] : 0);
        for (size_t first = 0, end = 0; first < all->count; first = end) {
            int bucket = bucket_of(all->items[first]);
            while (end < all->count && bucket_of(all->items[end]) == bucket)
                end++;
            markup_text(markup, " %d %zu", bucket, end - first);
        }
        markup_newline(markup);
    }
    markup_close(markup);
}

static int write_absence(struct page *page)
{
    struct buffer why = {0};
    int error = requests_explain_absence(page->db, &page->analysis.requests.options, &why);
    if (error == -ENOENT)
        page_write_not_recorded(page->markup);
    else if (!error)
        markup_element(page->markup, "p.absent", "Nothing to draw: %s.", buffer_text(&why));
    buffer_free(&why);
    return error == -ENOENT ? 0 : error;
}

static int write_scatter(struct page *page)
{
    if (!page->analysis.requests.count)
        return write_absence(page);
    struct scatter *scatter = xcalloc(1, sizeof *scatter);
    scatter->page = page;
    scatter->scale = scale_covering(&page->analysis.requests.durations[SIDE_EITHER], 1, HEIGHT);
    int error = load(scatter);
    if (!error) {
        arrange(scatter);
        if (!page_has_verdict(page))
            write_totals(page->markup, &page->analysis.requests);
        markup_open(page->markup, "div.card");
        markup_attribute(page->markup, "data-slow-from", "%" PRId64,
                         page->analysis.requests.least_slow_ns);
        markup_attribute(page->markup, "data-dots-each", "%zu", scatter->share);
        if (page_has_verdict(page))
            write_cause_legend(scatter);
        write_legend(scatter);
        chart_open(page->markup, "Requests, by time and duration");
        error = write_durations_lane(scatter);
        write_rate_lane(scatter);
        chart_close(page->markup, &page->axis);
        write_notes(scatter);
        write_columns(scatter);
        markup_close(page->markup);
    }
    for (int i = 0; i < MAX_COLUMNS; i++) {
        free(scatter->columns[i].durations.items);
        free(scatter->columns[i].dots.items);
    }
    free(scatter);
    return error;
}

const struct section scatter_section = {
    .id = "requests",
    .link = "Requests",
    .title = "Requests over time",
    .intro = "Higher is slower. A column of dots is many requests held up at once.",
    .only_if = "expects_requests",
    .also_for = FOR_LOGS,
    .follows_range = true,
    .write = write_scatter,
};
