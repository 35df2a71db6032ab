/* The carriers of virtual threads: how busy they were, and what pinned or hogged them. */
#include <inttypes.h>
#include <math.h>

#include "reports/page/frame/lists.h"
#include "reports/page/threads/bands.h"

#define SQL "reports/page/threads/carriers.sql"

enum {
    MAX_PROCESSES = 4,
    MAX_ROWS = 15,
};

struct process {
    int64_t recording, pid, carriers;
    struct clipped on_host;
    struct bands busy, starved, unwatched;
};

static int load_band(struct page *page, const struct process *process, const char *name,
                     struct band *band)
{
    struct query *query = db_query(page->db, SQL, name);
    query_bind_int(query, ":recording", process->recording);
    query_bind_int(query, ":process", process->pid);
    while (query_next(query))
        band_add(band, &page->axis, query_int(query, 0), query_int(query, 1));
    return query_end(query);
}

static int load_process(struct page *page, struct process *process)
{
    struct band *pinned = bands_find(&process->busy, "pinned");
    struct band *mounted = bands_find(&process->busy, "mounted");
    struct band *unwatched = bands_find(&process->unwatched, "unwatched");
    struct band watched = {0}, recorded = {0};
    int64_t from, to;
    TRY(db_span(page->db, &from, &to));
    TRY(load_band(page, process, "pinned", pinned));
    TRY(load_band(page, process, "mounted", mounted));
    TRY(load_band(page, process, "watched", &watched));
    TRY(load_band(page, process, "starved", bands_find(&process->starved, "starved")));
    band_add(&recorded, &page->axis, from, to - from);
    for (int column = 0; column < page->axis.columns; column++) {
        /* A pinned thread is mounted too, and is drawn once. */
        mounted->ns[column] = fmax(mounted->ns[column] - pinned->ns[column], 0);
        unwatched->ns[column] = fmax(recorded.ns[column] - watched.ns[column], 0);
    }
    return 0;
}

static double total_of(const struct bands *bands, int column)
{
    double total = 0;
    for (size_t i = 0; i < bands->count; i++)
        total += bands->items[i].ns[column];
    return total;
}

static void write_process(struct page *page, const struct process *process)
{
    struct markup *markup = page->markup;
    double peak = 1, unwatched = 0;
    for (int column = 0; column < page->axis.columns; column++) {
        peak = fmax(peak, ceil(total_of(&process->busy, column) / (double)page->axis.column_ns));
        unwatched += total_of(&process->unwatched, column);
    }
    double full = process->carriers > 0 ? (double)process->carriers : peak;
    char subtitle[64 + sizeof process->on_host];
    snprintf(subtitle, sizeof subtitle, "process %" PRId64 "%s · full at %.0f", process->pid,
             process->on_host.text, full);

    markup_open(markup, "div.card");
    markup_open(markup, "p.legend");
    bands_write_legend(markup, &process->busy);
    bands_write_legend(markup, &process->starved);
    bands_write_legend(markup, &process->unwatched);
    markup_close(markup);
    chart_open(markup, "Carriers over time");
    bands_write_lane(page, &process->busy,
                     (struct band_lane){"Carriers in use", subtitle, 72, full});
    if (process->carriers > 0)
        bands_write_lane(page, &process->starved, (struct band_lane){"None free", NULL, 24, 1});
    if (unwatched >= 1)
        bands_write_lane(page, &process->unwatched,
                         (struct band_lane){"Mounts not watched", NULL, 24, 1});
    chart_close(markup, &page->axis);
    if (process->carriers <= 0)
        markup_element(markup, "p.note",
                       "The number of carriers is not known, so starvation was not looked for.");
    markup_close(markup);
}

static int write_charts(struct page *page)
{
    struct query *query = db_query(page->db, SQL, "processes");
    query_bind_int(query, ":limit", MAX_PROCESSES);
    int error = 0;
    int64_t count = 0;
    bands_define_hatch(page);
    while (!error && query_next(query)) {
        FREED struct process *process = xcalloc(1, sizeof *process);
        process->recording = query_int(query, 0);
        process->pid = query_int(query, 1);
        process->carriers = query_int(query, 2);
        count = query_int(query, 3);
        process->on_host = markup_clip(query_text(query, 4));
        error = load_process(page, process);
        if (!error)
            write_process(page, process);
    }
    if (count > MAX_PROCESSES)
        markup_element(page->markup, "p.note", "Processes not shown: %s. Choose one with --pid.",
                       format_count(count - MAX_PROCESSES).text);
    return first_error(error, query_end(query));
}

static int write_methods(struct page *page, const char *name, const char *title)
{
    return page_write_list(page, db_query(page->db, SQL, name), title, MAX_ROWS,
                           page_write_place_row);
}

static int write_harmless(struct page *page)
{
    struct query *query = db_query(page->db, SQL, "harmless");
    if (query_next(query) && query_int(query, 0))
        markup_element(page->markup, "p.note",
                       "For another %s every carrier was hogged, but no other virtual thread ran "
                       "right after, so none seems to have waited.",
                       format_duration(query_int(query, 0)).text);
    return query_end(query);
}

static int write_carriers(struct page *page)
{
    int error = write_charts(page);
    if (!error)
        error = write_harmless(page);
    if (!error && (error = source_require(page->db, "waits")) == -ENOENT) {
        markup_element(page->markup, "h3.part", "Pinning by method");
        page_write_not_recorded(page->markup);
        error = 0;
    } else if (!error) {
        error = write_methods(page, "pinning", "Pinning by method");
    }
    return error ? error
                 : write_methods(page, "holders", "What held the carriers when none was free");
}

const struct section carriers_section = {
    .id = "carriers",
    .link = "Carriers",
    .title = "Virtual threads and their carriers",
    .intro = "A virtual thread runs only while it is mounted on a carrier. When every carrier is "
             "pinned, or hogged for 10 ms or more, all others wait. The chart is of the whole "
             "process, and lacks the mounts of the time that is hatched.",
    .only_if = "has_virtual_threads",
    .worker = WORKER_THREADS,
    .follows_range = true,
    .write = write_carriers,
};
