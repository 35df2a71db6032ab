#include "reports/page/page.h"

#include "common/version.h"
#include "reports/flame/flame.h"
#include "reports/page/head.h"
#include "reports/page/request_data.h"
#include "reports/page/section.h"
#include "reports/scope.h"

static const struct section *const sections[] = {
    &verdict_section,       &hosts_section,    &changes_section,
    &findings_section,      &methods_section,  &life_section,
    &scatter_section,       &timeline_section, &slowest_requests_section,
    &request_times_section, &heat_map_section, &safepoints_section,
    &locks_section,         &queries_section,  &lookups_section,
    &files_section,         &traces_section,   &allocs_section,
    &classes_section,       &carriers_section, &compaction_section,
    &counters_section,      &latency_section,  &flames_section,
    &slowest_section,       &trust_section,    &facts_section,
};

static const char *const styles[] = {"reports/page/page.css", "reports/page/charts.css",
                                     "reports/page/requests.css", FLAME_STYLE};

/* range.js is last, since the others must be listening when it reads the URL. */
static const char *const scripts[] = {"reports/page/page.js", FLAME_SCRIPT, "reports/page/data.js",
                                      "reports/page/request.js", "reports/page/range.js"};

static void write_head(struct markup *markup, const char *scope)
{
    markup_open(markup, "head");
    head_write_meta(markup, "charset", "utf-8", NULL);
    head_write_policy(markup, styles, COUNT_OF(styles), scripts, COUNT_OF(scripts));
    head_write_meta(markup, "name", "viewport", "width=device-width, initial-scale=1");
    head_write_meta(markup, "name", "generator", "stallview " STALLREC_VERSION);
    markup_element(markup, "title", "Stall report · %s", scope);
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        markup_embed(markup, "style", styles[i]);
    markup_close(markup);
}

static int choose_sections(const struct page *page, bool *shown)
{
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(sections) && !error; i++) {
        if (!page->trust.has_recording && !sections[i]->needs_no_recording)
            continue;
        if (page->capture.is_capture && !sections[i]->suits_capture)
            continue;
        if (sections[i]->applies && !sections[i]->applies(page))
            continue;
        if (sections[i]->only_with && trust_require_source(page->db, sections[i]->only_with))
            continue;
        shown[i] = !sections[i]->only_if;
        if (shown[i])
            continue;
        struct query *query = db_query(page->db, PAGE_QUERIES, sections[i]->only_if);
        shown[i] = query_next(query);
        error = query_end(query);
    }
    return error;
}

static void write_header(struct markup *markup, const char *scope, const bool *shown)
{
    markup_open(markup, "header");
    markup_element(markup, "h1", "Stall report");
    markup_element(markup, "p", "%s", scope);
    markup_close(markup);

    markup_open(markup, "div.menu");
    markup_open(markup, "nav");
    markup_attribute(markup, "aria-label", "Sections");
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!shown[i])
            continue;
        markup_open(markup, "a");
        markup_attribute(markup, "href", "#%s", sections[i]->id);
        markup_text(markup, "%s", sections[i]->link);
        markup_close(markup);
    }
    markup_close(markup);
    markup_close(markup);
}

static int write_section(struct page *page, const struct section *section)
{
    struct markup *markup = page->markup;
    markup_newline(markup);
    markup_open(markup, "section");
    markup_attribute(markup, "id", "%s", section->id);
    if (section->follows_range)
        markup_attribute(markup, "data-follows", "%s", "");
    markup_element(markup, "h2", "%s", section->title);

    int error = section->require ? section->require(page->db) : 0;
    if (error == -ENOENT) {
        page_write_not_recorded(markup);
        error = 0;
    } else if (!error) {
        if (section->intro)
            markup_element(markup, "p.intro", "%s", section->intro);
        error = section->write(page);
    }
    markup_close(markup);
    return error;
}

static int write_document(struct page *page, const char *scope, struct page_watcher watcher)
{
    struct markup *markup = page->markup;
    bool shown[COUNT_OF(sections)] = {0};
    int error = choose_sections(page, shown);
    if (error)
        return error;
    markup_open(markup, "html");
    markup_attribute(markup, "lang", "en");
    write_head(markup, scope);
    markup_open(markup, "body");
    write_header(markup, scope, shown);

    markup_open(markup, "main");
    time_axis_write_attributes(markup, &page->axis);
    const size_t count = COUNT_OF(sections);
    for (size_t i = 0; i < count; i++) {
        watcher.advance(watcher.context, (double)i / (double)count);
        error = shown[i] ? write_section(page, sections[i]) : 0;
        if (error)
            return error;
    }
    markup_close(markup);

    error = request_data_write(page);
    if (error)
        return error;
    markup_element(markup, "footer",
                   "Made by stallview %s. All that is shown can be queried with stallview sql.",
                   STALLREC_VERSION);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        markup_embed(markup, "script", scripts[i]);
    return 0;
}

int page_write(struct db *db, const struct request_options *options, struct page_watcher watcher,
               FILE *out)
{
    struct page page = {.db = db};
    struct buffer scope = {0};
    int error = scope_describe(db, &scope);
    if (!error)
        error = time_axis_load(db, &page.axis);
    if (!error)
        error = trust_compute(db, &page.trust);
    if (!error)
        error = capture_load(db, &page.capture);
    if (!error)
        error = requests_load(db, options, &page.requests);
    if (!error)
        error = verdict_compute(db, &page.requests, &page.verdict);
    if (!error) {
        page.markup = markup_new(out, MARKUP_HTML);
        error = write_document(&page, buffer_text(&scope), watcher);
        int unwritten = markup_finish(page.markup);
        error = unwritten ? unwritten : error;
    }
    free(page.openable.items);
    verdict_free(&page.verdict);
    requests_free(&page.requests);
    trust_free(&page.trust);
    capture_free(&page.capture);
    buffer_free(&scope);
    return error;
}
