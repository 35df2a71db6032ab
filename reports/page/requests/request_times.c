/* How long requests took: a plot of percentiles, and tables by label and port. */
#include <math.h>

#include "reports/page/charts/scale.h"
#include "reports/page/frame/lists.h"
#include "reports/page/stalls/latency.h"

enum {
    HEIGHT = 200,
    STEPS_PER_NINE = 24,
    MAX_NINES = 6, /* percentiles are in millionths */
};

/* The plot's x: each "nine" (p90, p99, p99.9) is as wide as the one before. The last step is p100.
 */
static int64_t millionths_at(double step, int steps)
{
    return step >= steps ? P100 : llround(P100 * (1 - pow(10, -step / STEPS_PER_NINE)));
}

static void write_curve(struct page *page, const struct scale *scale, enum side side, int steps)
{
    const struct durations *durations = &page->analysis.requests.durations[side];
    if (!durations->count)
        return;
    struct buffer path = {0};
    for (int step = 0; step <= steps; step++)
        buffer_printf(&path, "%c%d %.1f", step ? 'L' : 'M', step,
                      scale_y(scale, durations_percentile(durations, millionths_at(step, steps))));
    markup_empty(page->markup, side == SIDE_SERVER ? "path.line.server" : "path.line.client", "d",
                 "%s", buffer_text(&path));
    buffer_free(&path);
}

static void write_target(struct page *page, int step, int steps)
{
    int64_t millionths = millionths_at(step, steps);
    struct buffer tip = {0};
    buffer_printf(&tip, "p%g", 100.0 * (double)millionths / P100);
    for (int side = SIDE_SERVER; side < SIDE_COUNT; side++) {
        const struct durations *durations = &page->analysis.requests.durations[side];
        if (durations->count)
            buffer_printf(&tip, " · %s at the %s",
                          format_duration(durations_percentile(durations, millionths)).text,
                          side_names[side]);
    }
    chart_write_target(page->markup, step - 1, HEIGHT, "", &tip);
}

/* Tick 0 is the median, and tick N has N nines. */
static double tick_step(int tick)
{
    return STEPS_PER_NINE * (tick ? tick : log10(2));
}

static void write_ticks(struct markup *markup, int nines)
{
    static const char *const names[MAX_NINES] = {"p50", "p90", "p99", "p99.9", "p99.99", "p99.999"};
    chart_open_axis(markup, "Percentile");
    for (int tick = 0; tick <= nines; tick++)
        chart_write_tick(markup, tick < nines ? "text.middle" : "text.end",
                         100 * tick_step(tick) / tick_step(nines),
                         tick < nines ? names[tick] : "max");
    chart_close_lane(markup);
}

static void write_plot(struct page *page)
{
    struct markup *markup = page->markup;
    const struct durations *sides = page->analysis.requests.durations;
    struct scale scale = scale_covering(sides, SIDE_COUNT, HEIGHT);
    int nines =
        (int)fmin(fmax(ceil(log10((double)page->analysis.requests.count / 2)), 1), MAX_NINES);
    int steps = nines * STEPS_PER_NINE;

    markup_open(markup, "p.legend");
    markup_element(markup, "span.fixed.unchanged", "The curve is of the whole recording.");
    if (sides[SIDE_SERVER].count)
        markup_element(markup, "span.swatch.line.server", "At the server");
    if (sides[SIDE_CLIENT].count)
        markup_element(markup, "span.swatch.line.client", "At the client");
    markup_close(markup);
    chart_open(markup, "Percentiles of requests");
    chart_open_lane(markup);
    scale_write_labels(markup, &scale);
    chart_open_bare_plot(markup, steps, HEIGHT);
    scale_write_grid(markup, &scale, steps);
    for (int tick = 0; tick < nines; tick++) {
        markup_empty(markup, "path.grid", "d", "M%.2f 0v%d", tick_step(tick), HEIGHT);
    }
    write_curve(page, &scale, SIDE_CLIENT, steps);
    write_curve(page, &scale, SIDE_SERVER, steps);
    for (int step = 1; step <= steps; step++)
        write_target(page, step, steps);
    chart_close_lane(markup);
    write_ticks(markup, nines);
    markup_close(markup);
}

static int write_sides(struct page *page)
{
    static const char *const titles[] = {"Seen by", "Count", "Median", "p90",
                                         "p99",     "p99.9", "Max"};
    static const char *const names[] = {"server", "client", "client only"}, *const sums[] = {
                                                                                "p50", "p90", "p99",
                                                                                "p999", "max"};
    static const int64_t percentiles[] = {P50, P90, P99, P999, P100};
    struct markup *markup = page->markup;
    const struct requests *requests = &page->analysis.requests;
    const struct durations *sides[] = {&requests->durations[SIDE_SERVER],
                                       &requests->durations[SIDE_CLIENT], &requests->outside};
    struct query *row = requests_query_judged(page->db, requests, PAGE_QUERIES, "sides");
    query_next(row);
    page_open_table(markup, titles, COUNT_OF(titles));
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        if (!sides[side]->count)
            continue;
        markup_open(markup, "tr.in-place");
        page_set_sums(markup, query_text(row, (int)side));
        markup_element(markup, "th", "%s", names[side]);
        page_write_sum(markup, "td.number", "count",
                       format_count((int64_t)sides[side]->count).text);
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            page_write_sum(markup, "td.number", sums[i],
                           format_duration(durations_percentile(sides[side], percentiles[i])).text);
        markup_close(markup);
    }
    page_close_table(markup);
    if (requests->outside.count)
        markup_element(
            markup, "p.note",
            "Client only: what the client saw of each request and the server did not, such "
            "as the network, connecting, and its own delays.");
    return query_end(row);
}

static int write_grouping(struct page *page, const char *title, enum latency_by by, enum side side)
{
    struct request_options options = page->analysis.requests.options;
    struct latency latency;
    options.side = side;
    int error = latency_of_requests(page->db, &options, by, LATENCY_ROWS, &latency);
    if (!error)
        page_write_latency_tab(page->markup, title, &latency);
    latency_free(&latency);
    return error;
}

static int write_request_times(struct page *page)
{
    bool server = page->analysis.requests.durations[SIDE_SERVER].count;
    bool client = page->analysis.requests.durations[SIDE_CLIENT].count;
    markup_open(page->markup, "div.card");
    write_plot(page);
    int error = write_sides(page);
    markup_close(page->markup);

    markup_open(page->markup, "div.card.tabs");
    if (!error && page->analysis.requests.outside.count)
        error = write_grouping(page, "By label, at the server", LATENCY_BY_LABEL, SIDE_SERVER);
    if (!error && client)
        error = write_grouping(page, "By label, at the client", LATENCY_BY_LABEL, SIDE_CLIENT);
    if (!error && server)
        error = write_grouping(page, "By port", LATENCY_BY_PORT, SIDE_SERVER);
    markup_close(page->markup);
    return error;
}

const struct section request_times_section = {
    .id = "request-times",
    .link = "Request times",
    .title = "How long requests took",
    .intro = "Exact percentiles. Where the line bends upward, the slow tail begins.",
    .only_if = "has_requests",
    .also_for = FOR_LOGS,
    .follows_range = true,
    .write = write_request_times,
};
