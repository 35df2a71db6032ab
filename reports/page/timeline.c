/* A lane for each thread pool: when its threads stalled, for what cause, and when they ran. */
#include <math.h>
#include <string.h>

#include "common/idmap.h"
#include "common/intern.h"
#include "reports/causes.h"
#include "reports/page/section.h"

enum {
    MAX_LANES = 12, /* the last takes all other pools, if there are more */
    BAR_HEIGHT = 38,
    CPU_HEIGHT = 4,
    LANE_HEIGHT = BAR_HEIGHT + CPU_HEIGHT + 4,
};

struct lane;

struct pool {
    const char *name;
    double stalled_ns, cpu_ns;
    int64_t threads; /* that stalled or ran */
    struct lane *lane;
};

struct thread {
    uint32_t pool; /* its id in `pool_names` */
    bool seen;
};

struct lane {
    struct pool sum;
    size_t pools;
    double cpu_ns[MAX_COLUMNS];
    double (*stalled_ns)[MAX_COLUMNS]; /* by cause; the row after the last is for unknown ones */
};

struct timeline {
    struct page *page;
    struct intern pool_names;
    ARRAY(struct pool) pools;     /* by id; 0 is for events without a thread */
    ARRAY(struct thread) threads; /* likewise */
    struct idmap thread_places;   /* thread id -> place in `threads` */
    struct lane lanes[MAX_LANES];
    size_t lane_count;
    double tallest_ns; /* the most stalled time in a column of a lane */
    bool has_cpu;
};

static int load_threads(struct timeline *timeline)
{
    *ARRAY_PUSH(timeline->pools) = (struct pool){.name = "(no thread)"};
    *ARRAY_PUSH(timeline->threads) = (struct thread){.seen = true};
    struct query *query = db_query(timeline->page->db, PAGE_QUERIES, "threads");
    while (query_next(query)) {
        uint32_t pool = intern_add_text(&timeline->pool_names, query_text(query, 1));
        if (pool == timeline->pools.count)
            ARRAY_PUSH(timeline->pools)->name = intern_get(&timeline->pool_names, pool)->bytes;
        idmap_set(&timeline->thread_places, (uint64_t)query_int(query, 0), timeline->threads.count);
        ARRAY_PUSH(timeline->threads)->pool = pool;
    }
    return query_end(query);
}

static struct pool *pool_of(struct timeline *timeline, int64_t thread_id)
{
    size_t place = idmap_get(&timeline->thread_places, (uint64_t)thread_id);
    struct thread *thread = &timeline->threads.items[place];
    struct pool *pool = &timeline->pools.items[thread->pool];
    pool->threads += !thread->seen;
    thread->seen = true;
    return pool;
}

/* Shares `amount` among the columns that the span covers. What lies off the axis goes to its end.
 */
static void spread(const struct time_axis *axis, double *columns, int64_t ts, int64_t dur,
                   double amount)
{
    double start = time_axis_position(axis, ts), width = (double)dur / (double)axis->column_ns;
    int column = time_axis_column(axis, ts);
    double left = amount;
    for (; width > 0 && column + 1 < axis->columns && column + 1 < start + width; column++) {
        double part = amount * (column + 1 - fmax(start, column)) / width;
        columns[column] += part;
        left -= part;
    }
    columns[column] += left;
}

/* Adds each stall to its pool or, once pools have lanes, to its lane. */
static int add_stalls(struct timeline *timeline)
{
    struct query *query = db_query(timeline->page->db, PAGE_QUERIES, "stalls");
    while (query_next(query)) {
        double self_ns = (double)query_int(query, 3);
        if (self_ns <= 0)
            continue;
        struct pool *pool = pool_of(timeline, query_int(query, 0));
        if (!pool->lane) {
            pool->stalled_ns += self_ns;
            continue;
        }
        const struct cause *cause = cause_find(query_text(query, 4));
        spread(&timeline->page->axis,
               pool->lane->stalled_ns[cause ? (size_t)(cause - causes) : cause_count],
               query_int(query, 1), query_int(query, 5) ? 0 : query_int(query, 2), self_ns);
    }
    return query_end(query);
}

/* Likewise for CPU samples. */
static int add_samples(struct timeline *timeline)
{
    struct query *query = db_query(timeline->page->db, PAGE_QUERIES, "cpu");
    while (query_next(query)) {
        double period = (double)query_int(query, 2);
        if (period <= 0)
            continue;
        struct pool *pool = pool_of(timeline, query_int(query, 0));
        if (pool->lane)
            pool->lane->cpu_ns[time_axis_column(&timeline->page->axis, query_int(query, 1))] +=
                period;
        else
            pool->cpu_ns += period;
        timeline->has_cpu = true;
    }
    return query_end(query);
}

static int add_events(struct timeline *timeline)
{
    int error = add_stalls(timeline);
    return error ? error : add_samples(timeline);
}

static int compare_pools(const void *left, const void *right)
{
    const struct pool *a = *(struct pool *const *)left, *b = *(struct pool *const *)right;
    if (a->stalled_ns != b->stalled_ns)
        return a->stalled_ns > b->stalled_ns ? -1 : 1;
    if (a->cpu_ns != b->cpu_ns)
        return a->cpu_ns > b->cpu_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void assign_lanes(struct timeline *timeline)
{
    struct pool **ranked = xcalloc(timeline->pools.count, sizeof(struct pool *));
    size_t count = 0;
    for (size_t i = 0; i < timeline->pools.count; i++)
        if (timeline->pools.items[i].stalled_ns > 0 || timeline->pools.items[i].cpu_ns > 0)
            ranked[count++] = &timeline->pools.items[i];
    qsort((void *)ranked, count, sizeof(struct pool *), compare_pools);

    timeline->lane_count = MIN_OF(count, MAX_LANES);
    for (size_t i = 0; i < count; i++) {
        struct lane *lane = ranked[i]->lane = &timeline->lanes[MIN_OF(i, MAX_LANES - 1)];
        if (!lane->pools++)
            lane->stalled_ns = xcalloc(cause_count + 1, sizeof *lane->stalled_ns);
        lane->sum.name = ranked[i]->name;
        lane->sum.stalled_ns += ranked[i]->stalled_ns;
        lane->sum.threads += ranked[i]->threads;
    }
    free((void *)ranked);
}

static double column_total(const struct lane *lane, int column)
{
    double total = 0;
    for (size_t cause = 0; cause <= cause_count; cause++)
        total += lane->stalled_ns[cause][column];
    return total;
}

static struct short_text format_time(double ns)
{
    return format_duration(llround(fmin(ns, 9e18)));
}

static const char *cause_name(size_t cause)
{
    return cause < cause_count ? causes[cause].name : "Other causes";
}

static void write_bars(const struct timeline *timeline, const struct lane *lane, int column,
                       struct buffer *tip)
{
    struct markup *markup = timeline->page->markup;
    double total = column_total(lane, column), y = BAR_HEIGHT + 2;
    double height = fmax(1, BAR_HEIGHT * total / timeline->tallest_ns);
    for (size_t cause = 0; cause <= cause_count; cause++) {
        double ns = lane->stalled_ns[cause][column];
        if (ns <= 0)
            continue;
        y -= height * ns / total;
        page_open_cause(markup, "rect", cause_name(cause));
        chart_place(markup, column, y, height * ns / total);
        markup_close(markup);
        buffer_printf(tip, " · %s %s", cause_title(cause_name(cause)), format_time(ns).text);
    }
}

static void write_column(const struct timeline *timeline, const struct lane *lane, int column)
{
    struct markup *markup = timeline->page->markup;
    const struct time_axis *axis = &timeline->page->axis;
    struct buffer tip = {0};
    if (column_total(lane, column) > 0)
        write_bars(timeline, lane, column, &tip);
    if (lane->cpu_ns[column] > 0) {
        markup_open(markup, "rect.cpu");
        chart_place(markup, column, LANE_HEIGHT - CPU_HEIGHT - 1, CPU_HEIGHT);
        markup_number(markup, "opacity",
                      0.15 + 0.85 * fmin(1, lane->cpu_ns[column] / (double)axis->column_ns));
        markup_close(markup);
        buffer_printf(&tip, " · on a CPU for about %s", format_time(lane->cpu_ns[column]).text);
    }
    if (tip.size) {
        markup_open(markup, "rect.target");
        chart_place(markup, column, 0, LANE_HEIGHT);
        markup_attribute(markup, "data-tip", "%s%s", time_axis_label(axis, column).text,
                         buffer_text(&tip));
        markup_close(markup);
    }
    buffer_free(&tip);
}

static void write_lane(const struct timeline *timeline, const struct lane *lane)
{
    struct markup *markup = timeline->page->markup;
    chart_open_lane(markup);
    markup_open(markup, "strong");
    if (lane->pools > 1) {
        markup_text(markup, "%s other pools", format_count((int64_t)lane->pools).text);
    } else {
        markup_attribute(markup, "title", "%s", markup_clip(lane->sum.name).text);
        markup_text(markup, "%s", markup_clip(lane->sum.name).text);
    }
    markup_close(markup);
    markup_open(markup, "span");
    markup_text(markup, "%s thread%s", format_count(lane->sum.threads).text,
                lane->sum.threads == 1 ? "" : "s");
    if (lane->sum.stalled_ns > 0)
        markup_text(markup, " · %s stalled", format_time(lane->sum.stalled_ns).text);
    markup_close(markup);

    chart_open_plot(markup, &timeline->page->axis, LANE_HEIGHT);
    for (int column = 0; column < timeline->page->axis.columns; column++)
        write_column(timeline, lane, column);
    chart_close_lane(markup);
}

static void write_legend(const struct timeline *timeline)
{
    struct markup *markup = timeline->page->markup;
    markup_open(markup, "p.legend");
    if (timeline->tallest_ns > 0)
        markup_element(markup, "span", "A full bar is %s stalled in %s.",
                       format_time(timeline->tallest_ns).text,
                       format_duration(timeline->page->axis.column_ns).text);
    for (size_t cause = 0; cause <= cause_count; cause++) {
        bool seen = false;
        for (size_t i = 0; i < timeline->lane_count; i++)
            for (int column = 0; column < MAX_COLUMNS; column++)
                seen |= timeline->lanes[i].stalled_ns[cause][column] > 0;
        if (seen)
            page_write_cause(markup, cause_name(cause));
    }
    if (timeline->has_cpu)
        markup_element(markup, "span.swatch.cpu", "On a CPU (sampled)");
    markup_close(markup);
}

static void write_chart(struct timeline *timeline)
{
    struct markup *markup = timeline->page->markup;
    for (size_t i = 0; i < timeline->lane_count; i++)
        for (int column = 0; column < MAX_COLUMNS; column++)
            timeline->tallest_ns =
                fmax(timeline->tallest_ns, column_total(&timeline->lanes[i], column));

    markup_open(markup, "div.card");
    write_legend(timeline);
    chart_open(markup, "Stalled time of each thread pool");
    for (size_t i = 0; i < timeline->lane_count; i++)
        write_lane(timeline, &timeline->lanes[i]);
    chart_close(markup, &timeline->page->axis);
    markup_close(markup);
}

/* Two passes, the first to rank the pools, so that memory does not grow with pools × columns. */
static int write_timeline(struct page *page)
{
    struct timeline timeline = {.page = page};
    int error = load_threads(&timeline);
    if (!error)
        error = add_events(&timeline);
    if (!error) {
        assign_lanes(&timeline);
        error = add_events(&timeline);
    }
    if (!error && timeline.lane_count)
        write_chart(&timeline);
    else if (!error)
        markup_element(page->markup, "p.absent", "No thread was seen to stall or run.");

    for (size_t i = 0; i < timeline.lane_count; i++)
        free(timeline.lanes[i].stalled_ns);
    free(timeline.pools.items);
    free(timeline.threads.items);
    idmap_free(&timeline.thread_places);
    intern_free(&timeline.pool_names);
    return error;
}

const struct section timeline_section = {
    .id = "timeline",
    .link = "Threads",
    .title = "Thread pools over time",
    .intro = "Which threads were stopped, and when. A stall matters most in a pool that serves "
             "requests. All lanes have the same scale, and the same time axis as above.",
    .write = write_timeline,
};
