#include "reports/page/page.h"

#include <stdatomic.h>

#include "common/background.h"
#include "common/version.h"
#include "reports/flame/flame.h"
#include "reports/page/frame/document.h"
#include "reports/page/frame/section.h"
#include "reports/page/requests/request_data.h"
#include "reports/page/stalls/slowest.h"
#include "reports/words/scope.h"

/* NULL stands for `event_sections`, from the last to the first. */
static const struct section *const outline[] = {
    &hangs_section,         &verdict_section,    &hosts_section,
    &changes_section,       &findings_section,   &routes_section,
    &pool_waits_section,    &methods_section,    &vthread_timeline_section,
    &scatter_section,       &timeline_section,   &slowest_requests_section,
    &request_times_section, &heat_map_section,   &heap_section,
    &safepoints_section,    &locks_section,      NULL,
    &carriers_section,      &compaction_section, &counters_section,
    &latency_section,       &flames_section,     &slowest_section,
    &data_quality_section,  &cost_section,       &facts_section,
};

/* range.js is last, since the others must be listening when it reads the URL. */
static const struct document_files files = {
    {"reports/page/browser/page.css", "reports/page/browser/charts.css",
     "reports/page/browser/requests.css", "reports/page/browser/paths.css", FLAME_STYLE},
    {"reports/page/browser/page.js", FLAME_SCRIPT, "reports/page/browser/data.js",
     "reports/page/browser/records.js", "reports/page/browser/links.js",
     "reports/page/browser/waterfall.js", "reports/page/browser/request.js",
     "reports/page/browser/tables.js", "reports/page/browser/range.js"},
};

struct worker {
    struct draft *draft;
    enum worker_name name;
    struct page page;
    bool is_apart; /* it has a connection of its own, and so a thread */
    struct errand errand;
};

struct part {
    const struct section *section;
    struct buffer html; /* empty if it is left out */
};

/* The sections are written apart, and put together at the end. */
struct draft {
    struct page_watcher watcher;
    struct worker workers[WORKER_COUNT];
    ARRAY(struct part) parts;
    atomic_size_t done;
};

_Static_assert((int)WORKER_COUNT == (int)PAGE_CONNECTIONS, "a connection for each worker");

/* 1 if it is, 0 if it is not, or an error. */
static int is_shown(const struct page *page, const struct section *section)
{
    enum input_kind input = page->kinds.input.kind;
    if ((input != INPUT_RECORDING && !(section->also_for & 1U << input)) ||
        (section->applies && !section->applies(page)) ||
        (section->only_with && source_require(page->db, section->only_with)))
        return 0;
    return section->only_if ? query_has_row(db_query(page->db, PAGE_QUERIES, section->only_if)) : 1;
}

static void write_header(struct markup *markup, const char *scope, const struct draft *draft)
{
    markup_open(markup, "header");
    markup_element(markup, "h1", "Stall report");
    markup_element(markup, "p", "%s", scope);
    markup_close(markup);

    markup_open(markup, "div.menu");
    markup_open_with(markup, "nav", "aria-label", "Sections");
    for (size_t i = 0; i < draft->parts.count; i++) {
        if (!draft->parts.items[i].html.size)
            continue;
        markup_open_with(markup, "a", "href", "#%s", draft->parts.items[i].section->id);
        markup_text(markup, "%s", draft->parts.items[i].section->link);
        markup_close(markup);
    }
    markup_close_many(markup, 2);
}

static int write_section(struct page *page, const struct section *section, struct buffer *part)
{
    struct markup *markup = page->markup = markup_new_part(part);
    page->section = section;
    markup_newline(markup);
    markup_open_with(markup, "section", "id", "%s", section->id);
    if (section->follows_range)
        markup_attribute(markup, "data-follows", "%s", "");
    markup_element(markup, "h2", "%s", section->title);

    int error = section->needs_source   ? source_require(page->db, section->needs_source)
                : section->needs_stalls ? sources_require_stalls(page->db)
                                        : 0;
    if (error == -ENOENT) {
        page_write_not_recorded(markup);
        error = 0;
    } else if (!error) {
        if (section->intro)
            markup_element(markup, "p.intro", "%s", section->intro);
        error = section->write(page);
    }
    return first_error(markup_finish(markup), error);
}

static void advance(const struct draft *draft)
{
    size_t steps = draft->parts.count + 1; /* the last puts them together */
    draft->watcher.advance(draft->watcher.context, (double)draft->done / (double)steps);
}

static int write_sections(struct worker *worker)
{
    struct draft *draft = worker->draft;
    int error = 0;
    for (size_t i = 0; i < draft->parts.count && !error; i++) {
        struct part *part = &draft->parts.items[i];
        if (part->section->worker != worker->name)
            continue;
        if ((error = is_shown(&worker->page, part->section)) > 0)
            error = write_section(&worker->page, part->section, &part->html);
        draft->done++;
        if (!worker->is_apart)
            advance(draft);
    }
    fault_times_free(&worker->page.faults);
    return error;
}

static int work(void *context)
{
    struct worker *worker = context;
    int error = write_sections(worker);
    sqlite3_db_release_memory(worker->page.db->sqlite);
    return error;
}

/* This thread is the first worker, and then any other that is not apart. */
static int run_workers(struct draft *draft, struct db *const *dbs,
                       const struct request_options *options)
{
    struct worker *first = draft->workers, *end = first + WORKER_COUNT;
    for (struct worker *worker = first + 1; worker < end; worker++) {
        enum worker_name name = (enum worker_name)(worker - first);
        *worker = (struct worker){draft, name, first->page, .is_apart = dbs[name] != NULL};
        if (!worker->is_apart)
            continue;
        worker->page.db = dbs[name];
        dbs[name]->columns = dbs[0]->columns;
        errand_start(&worker->errand, true, work, worker);
    }
    advance(draft);
    int error = analysis_compute(first->page.db, options, &first->page.analysis);
    first->page.caveats = caveat_words_make(&first->page.analysis.quality);
    if (!error)
        error = write_sections(first);
    for (struct worker *worker = first + 1; worker < end; worker++) {
        error = worker->is_apart || error ? errand_end(&worker->errand, error) : work(worker);
        advance(draft);
    }
    return error;
}

static int write_document(struct page *page, const char *scope, const struct draft *draft,
                          FILE *out)
{
    SCOPED(buffer) title = {0};
    buffer_printf(&title, "Stall report · %s", scope);
    struct markup *markup = page->markup = document_open(out, &files, buffer_text(&title));
    write_header(markup, scope, draft);

    markup_open(markup, "main");
    time_axis_write_attributes(markup, &page->axis);
    for (size_t i = 0; i < draft->parts.count; i++)
        markup_insert(markup, &draft->parts.items[i].html);
    markup_close(markup);

    struct script_data data;
    script_data_begin(&data, page);
    int error = request_data_write(&data);
    error = error ? error : slowest_data_write(&data);
    error = first_error(error, script_data_end(&data));
    markup_element(markup, "footer",
                   "Made by stallview %s. All that is shown can be queried with stallview sql.",
                   STALLREC_VERSION);
    return first_error(document_close(markup, &files), error);
}

/* What all workers share. */
static int prepare(struct draft *draft, struct page *page)
{
    for (size_t i = 0; i < COUNT_OF(outline); i++)
        for (size_t left = outline[i] ? 1 : event_section_count; left--;)
            *ARRAY_PUSH(draft->parts) =
                (struct part){.section = outline[i] ? outline[i] : &event_sections[left]};
    markup_allow_threads();
    page->stalls = xcalloc(MAX_COLUMNS, sizeof *page->stalls);
    TRY(time_axis_load(page->db, &page->axis));
    page->db->columns =
        (struct time_columns){page->axis.origin + page->axis.first * page->axis.column_ns,
                              page->axis.column_ns, page->axis.columns};
    return profile_kinds_load(page->db, &page->kinds);
}

int page_write(struct db *const dbs[PAGE_CONNECTIONS], const struct request_options *options,
               struct page_watcher watcher, FILE *out)
{
    struct draft draft = {.watcher = watcher};
    draft.workers[0] = (struct worker){&draft, .page.db = dbs[0]};
    struct page *page = &draft.workers[0].page;
    SCOPED(buffer) scope = {0};
    int error = scope_describe(page->db, &scope);
    if (!error)
        error = prepare(&draft, page);
    if (!error)
        error = run_workers(&draft, dbs, options);
    if (!error)
        error = write_document(page, buffer_text(&scope), &draft, out);
    for (size_t i = 0; i < draft.parts.count; i++)
        buffer_free(&draft.parts.items[i].html);
    free(draft.parts.items);
    free(page->openable.items);
    free(page->stalls);
    error = first_error(error, request_parts_close(&page->request_parts));
    caveat_words_free(&page->caveats);
    analysis_free(&page->analysis);
    profile_kinds_free(&page->kinds);
    return error;
}
