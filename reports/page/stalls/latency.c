/* Percentiles of stalls for each grouping, each row with its histogram. */
#include "reports/page/stalls/latency.h"

#include <math.h>

#include "reports/page/frame/lists.h"

enum {
    HISTOGRAM_HEIGHT = 22,
};

static const char *const headings[] = {"Count", "Total", "Median", "p90", "p99", "p99.9", "Max"};

/* The buckets that the histograms of one table show: [first, end). */
struct range {
    int first, end;
};

static struct range find_range(const struct latency *latency, size_t rows)
{
    /* At least from 1 µs to 1 ms, or for requests from 1 ms to 1 s, so that both are labelled. */
    struct range range =
        latency->by < LATENCY_BY_LABEL ? (struct range){9, 21} : (struct range){18, 31};
    for (size_t row = 0; row < rows; row++) {
        for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
            if (latency->groups.items[row].buckets[bucket]) {
                range.first = MIN_OF(range.first, bucket);
                range.end = MAX_OF(range.end, bucket + 1);
            }
        }
    }
    return range;
}

static void write_scale(struct markup *markup, struct range range)
{
    static const char *const labels[] = {"1 µs", "1 ms", "1 s"};
    markup_open(markup, "svg.ticks");
    markup_number(markup, "height", 14);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        double bucket = log2(1000) * (double)(i + 1);
        if (bucket < range.first || bucket > range.end)
            continue;
        markup_open_with(markup, "text.middle", "x", "%.1f%%",
                         100 * (bucket - range.first) / (range.end - range.first));
        markup_number(markup, "y", 11);
        markup_text(markup, "%s", labels[i]);
        markup_close(markup);
    }
    markup_close(markup);
}

static void write_histogram(struct markup *markup, const struct latency_group *group,
                            struct range range)
{
    int64_t most = 1;
    for (int bucket = range.first; bucket < range.end; bucket++)
        most = MAX_OF(most, group->buckets[bucket]);

    markup_open_with(markup, "svg.plot", "viewBox", "%d 0 %d %d", range.first,
                     range.end - range.first, HISTOGRAM_HEIGHT);
    markup_attribute(markup, "preserveAspectRatio", "none");
    markup_number(markup, "height", HISTOGRAM_HEIGHT);
    for (int thousands = 1; thousands <= 3; thousands++)
        markup_empty(markup, "path.grid", "d", "M%.2f 0v%d", log2(1000) * thousands,
                     HISTOGRAM_HEIGHT);
    for (int bucket = range.first; bucket < range.end; bucket++) {
        int64_t count = group->buckets[bucket];
        if (count <= 0)
            continue;
        double height = fmax(2, HISTOGRAM_HEIGHT * log1p((double)count) / log1p((double)most));
        int64_t from = INT64_C(1) << MIN_OF(bucket, 62);
        markup_open(markup, "rect.bar");
        chart_place(markup, bucket, HISTOGRAM_HEIGHT - height, height);
        markup_attribute(
            markup, "data-tip", "%s to %s · %s", format_duration(bucket ? from : 0).text,
            format_duration(add_saturating(from, from)).text, format_count(count).text);
        markup_close(markup);
    }
    markup_close(markup);
}

static void write_row(struct markup *markup, enum latency_by by, const struct latency_group *group,
                      struct range range)
{
    static const char *const sums[] = {"total", "p50", "p90", "p99", "p999", "max"};
    markup_open(markup, group->is_binned ? "tr.fixed" : "tr");
    if (!group->is_binned)
        page_set_sums(markup, group->by_column);
    markup_open_with(markup, "th", "scope", "row");
    if (group->is_binned)
        markup_text(markup, "All queries, quick ones too");
    else if (by == LATENCY_BY_CAUSE)
        page_write_cause(markup, group->key);
    else if (by == LATENCY_BY_METHOD)
        page_write_method(markup, group->key, 0);
    else
        markup_text(markup, "%s", markup_clip(group->key).text);
    if (group->threshold_ns)
        markup_element(markup, "span.dim", " over %s", format_duration(group->threshold_ns).text);
    if (group->failed)
        markup_element(markup, "small.bad.fixed", "%s failed", format_count(group->failed).text);
    markup_close(markup);

    page_write_sum(markup, "td.number", "count", format_count(group->count).text);
    const int64_t durations[] = {group->total_ns, group->p50_ns,  group->p90_ns,
                                 group->p99_ns,   group->p999_ns, group->max_ns};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        if (i && group->is_binned)
            markup_element(markup, "td.number.dim", "-");
        else
            page_write_sum(markup,
                           i && by < LATENCY_BY_LABEL && durations[i] >= MILLISECOND
                               ? "td.number.slow"
                               : "td.number",
                           sums[i], format_duration(durations[i]).text);

    if (by == LATENCY_BY_CAUSE)
        page_open_cause(markup, "td.histogram", group->is_binned ? "sql" : group->key);
    else
        markup_open(markup, "td.histogram");
    write_histogram(markup, group, range);
    markup_close_many(markup, 2);
    markup_newline(markup);
}

static void write_table(struct markup *markup, const struct latency *latency, size_t rows)
{
    struct range range = find_range(latency, rows);
    markup_open_with(markup, "div.chart.scrolls", "role", "group");
    markup_attribute(markup, "aria-label", "Durations by %s", latency_by_names[latency->by]);
    markup_open(markup, "table");
    markup_open(markup, "thead");
    markup_open(markup, "tr");
    markup_element(markup, "th.key", "%s", latency_by_names[latency->by]);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        markup_element(markup, "th.number", "%s", headings[i]);
    markup_open(markup, "th.histogram");
    write_scale(markup, range);
    markup_close_many(markup, 3);

    markup_open(markup, "tbody");
    for (size_t row = 0; row < rows; row++)
        write_row(markup, latency->by, &latency->groups.items[row], range);
    markup_close_many(markup, 3);
}

static void write_notes(struct markup *markup, const struct latency *latency, size_t rows)
{
    int64_t lost = 0;
    for (size_t row = 0; row < rows; row++)
        lost = MAX_OF(lost, latency->groups.items[row].lost);
    if (latency_note(latency->by))
        markup_element(markup, "p.note", "%s", latency_note(latency->by));
    if (lost)
        markup_element(markup, "p.note", "Lost events, which are in no row: %s.",
                       format_count(lost).text);
    size_t all = latency->groups.count + latency->omitted;
    if (rows < all)
        markup_element(
            markup, "p.note",
            "These are the %zu largest of %s rows. For all: stallview latency INPUT --by %s", rows,
            format_count((int64_t)all).text, latency_by_names[latency->by]);
}

void page_write_latency_table(struct markup *markup, const struct latency *latency)
{
    write_table(markup, latency, MIN_OF(latency->groups.count, LATENCY_ROWS));
    if (latency_has_binned(latency))
        markup_element(markup, "p.note", "%s", LATENCY_BINNED_NOTE);
}

void page_write_latency_tab(struct markup *markup, const char *title, const struct latency *latency)
{
    size_t rows = MIN_OF(latency->groups.count, LATENCY_ROWS);
    page_open_tab(markup, title);
    if (rows) {
        page_write_latency_table(markup, latency);
        write_notes(markup, latency, rows);
    } else {
        markup_element(markup, "p.absent", "No stalls were seen.");
    }
    markup_close(markup);
}

static int write_grouping(struct page *page, enum latency_by by)
{
    SCOPED(latency) latency = {0};
    TRY(latency_group_by(page->db, &page->faults, by, LATENCY_ROWS, &latency));
    char title[32];
    snprintf(title, sizeof title, "By %s", latency_by_names[by]);
    page_write_latency_tab(page->markup, title, &latency);
    return 0;
}

static int write_latency(struct page *page)
{
    int error = page->has_faults ? 0 : fault_times_load(page->db, true, NULL, &page->faults);
    markup_open(page->markup, "div.card.tabs");
    for (enum latency_by by = 0; by < LATENCY_BY_LABEL && !error; by++)
        error = write_grouping(page, by);
    fault_times_free(&page->faults);
    markup_close(page->markup);
    return error;
}

const struct section latency_section = {
    .id = "latency",
    .link = "Percentiles",
    .title = "How long stalls took",
    .intro = "Exact percentiles; a millisecond or more is in bold. Both axes of a histogram are "
             "logarithmic, so that a few slow stalls show beside many fast ones.",
    .needs_stalls = true,
    .follows_range = true,
    .worker = WORKER_FAULTS,
    .write = write_latency,
};
