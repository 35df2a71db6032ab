/* Each route's requests, percentiles and main cause. */

#include "common/sort.h"
#include "reports/page/frame/lists.h"
#include "reports/words/answer.h"

enum {
    MAX_ROUTES = 15
};

struct row {
    const struct route_times *route;
    struct column_sums all, slow;
};

struct rows {
    const struct page *page;
    ARRAY(struct row) list;
    struct idmap shown; /* by the id of a route */
};

static int most_slow_first(const void *left, const void *right)
{
    const struct route_times *a = ((const struct row *)left)->route,
                             *b = ((const struct row *)right)->route;
    return a->slow != b->slow                 ? ORDER(b->slow, a->slow)
           : a->times.count != b->times.count ? ORDER(b->times.count, a->times.count)
                                              : ORDER(a->id, b->id);
}

/* The finding that added most to its slow requests, or NULL. */
static const struct finding *main_finding(const struct verdict *verdict, int64_t route_id)
{
    if (!verdict->findings.list.count)
        return NULL;
    FREED struct durations sums = {0};
    const struct finding *best = NULL;
    for (size_t i = 0; i < verdict->findings.list.count; i++)
        durations_add(&sums, 0);
    int64_t most = 0;
    for (size_t i = 0; i < verdict->contributions.count; i++) {
        const struct contribution *part = &verdict->contributions.items[i];
        int64_t *sum = &sums.items[part->finding];
        if (verdict->slow.items[part->slow].route_id != route_id ||
            (*sum = add_saturating(*sum, part->ns)) <= most)
            continue;
        most = *sum;
        best = &verdict->findings.list.items[part->finding];
    }
    return best;
}

static void add_request(void *context, const int64_t *request)
{
    const struct rows *rows = context;
    const struct route_list *routes = &rows->page->analysis.requests.routes;
    struct row *row =
        idmap_get_pointer(&rows->shown, (uint64_t)route_list_find(routes, request[0])->id);
    if (!row)
        return;
    int column = time_column_of(&rows->page->db->columns, request[1]);
    column_sums_add(&row->all, column, request[2], 1);
    column_sums_add(&row->slow, column, 0, request[3]);
}

static void write_row(struct page *page, struct row *row)
{
    FREED char *all = column_sums_end(&row->all), *slow = column_sums_end(&row->slow);
    const struct route_times *route = row->route;
    struct markup *markup = page->markup;
    const struct finding *finding = main_finding(&page->analysis.verdict, route->id);
    markup_open(markup, "tr");
    page_set_sums(markup, all);
    markup_open(markup, "th");
    markup_text(markup, "%s", markup_clip(route->name ? route->name : "(no route)").text);
    if (route->is_slow_by_design)
        markup_element(markup, "span.tag", "slow by design");
    if (finding) {
        markup_open(markup, "small.fixed");
        markup_open_with(markup, "a", "href", "#finding-%td",
                         finding - page->analysis.verdict.findings.list.items + 1);
        SCOPED(buffer) name = {0};
        finding_append_name(finding, &name);
        markup_text(markup, "%s", markup_clip(buffer_text(&name)).text);
        markup_close_many(markup, 2);
    }
    markup_close(markup);
    page_write_sum(markup, "td.number", "count", format_count((int64_t)route->times.count).text);
    markup_open_with(markup, "td.number", "data-sum", "count");
    page_set_sums(markup, slow);
    markup_text(markup, "%s", format_count(route->slow).text);
    markup_close(markup);
    page_write_sum(markup, "td.number", "p50",
                   format_duration(durations_percentile(&route->times, P50)).text);
    page_write_sum(markup, "td.number", "p99",
                   format_duration(durations_percentile(&route->times, P99)).text);
    markup_close(markup);
    markup_newline(markup);
}

static int write_routes(struct page *page)
{
    static const char *const titles[] = {"Route, and what slowed it most", "Requests", "Slow",
                                         "Median", "p99"};
    const struct requests *requests = &page->analysis.requests;
    struct rows rows = {.page = page};
    for (size_t i = 0; i < requests->routes.list.count; i++)
        if (requests->routes.list.items[i].times.count)
            *ARRAY_PUSH(rows.list) = (struct row){.route = &requests->routes.list.items[i]};
    sort_items(rows.list.items, rows.list.count, sizeof *rows.list.items, most_slow_first);
    size_t shown = MIN_OF(rows.list.count, MAX_ROUTES);
    for (size_t i = 0; i < shown; i++)
        idmap_set_pointer(&rows.shown, (uint64_t)rows.list.items[i].route->id, &rows.list.items[i]);
    int error = query_visit(requests_query_judged(page->db, requests, PAGE_QUERIES, "route_times"),
                            add_request, &rows);
    markup_open(page->markup, "div.card");
    page_open_table(page->markup, titles, COUNT_OF(titles));
    for (size_t i = 0; i < shown; i++)
        write_row(page, &rows.list.items[i]);
    page_close_table(page->markup);
    page_write_omitted(page->markup, (int64_t)rows.list.count, MAX_ROUTES);
    markup_close(page->markup);
    free(rows.list.items);
    idmap_free(&rows.shown);
    return error;
}

static bool has_routes(const struct page *page)
{
    return page->analysis.requests.routes.used > 1;
}

const struct section routes_section = {
    .id = "routes",
    .link = "Routes",
    .title = "Routes",
    .intro = "Each is slow only beside its own normal.",
    .applies = has_routes,
    .also_for = FOR_LOGS,
    .follows_range = true,
    .write = write_routes,
};
