/* Traces, files, lookups, queries, allocations and classes: each a list by Java method. */
#include <string.h>

#include "analyze/findings/common/call_list.h"
#include "reports/page/frame/lists.h"
#include "reports/page/stalls/latency.h"
#include "reports/tables/breakdown_table.h"
#include "schema/causes.h"

enum {
    MAX_ROWS = 15,
    MAX_TEXT = 4096,
};

static void write_amount(struct markup *markup, const struct breakdown *breakdown,
                         struct query *row)
{
    SCOPED(buffer) times = {0};
    buffer_printf(&times, "%s ×", format_count(query_int(row, SUM_COUNT)).text);
    if (breakdown->kind->has_bytes)
        page_write_sum(markup, "span.amount", "bytes", format_size(query_int(row, SUM_BYTES)).text);
    else if (query_is_null(row, SUM_TOTAL_NS) || breakdown->only_failed)
        page_write_sum(markup, "span.amount", "times", buffer_text(&times));
    else
        page_write_sum(markup, "span.amount", "total",
                       format_duration(query_int(row, SUM_TOTAL_NS)).text);
}

static void write_aside(struct markup *markup, const struct breakdown *breakdown, struct query *row)
{
    markup_open(markup, breakdown->kind->has_bytes ? "span.dim.number.fixed" : "span.dim.number");
    if (breakdown->kind->has_bytes) {
        markup_text(markup, "%.1f%%", 100 * query_real(row, SUM_SHARE));
    } else if (!query_is_null(row, SUM_TOTAL_NS) && !breakdown->only_failed) {
        markup_attribute(markup, "data-sum", "times");
        markup_text(markup, "%s ×", format_count(query_int(row, SUM_COUNT)).text);
    }
    markup_close(markup);
}

static void write_terms(struct markup *markup, const struct event_kind *kind, struct query *row)
{
    markup_open(markup, "dl.terms");
    if (!query_is_null(row, SUM_MAX_NS))
        page_write_term(markup, "Longest", format_duration(query_int(row, SUM_MAX_NS)).text);
    if (kind->has_bytes)
        page_write_term(markup, "Samples", format_count(query_int(row, SUM_COUNT)).text);
    if (!query_is_null(row, KEY_RESULT))
        page_write_term(markup, "Result", query_text(row, KEY_RESULT));
    page_write_term(markup, "Example thread", query_text(row, KEY_THREAD));
    if (kind->example == KEY_TEXT)
        page_write_term(markup, "Example class", query_text(row, KEY_TEXT));
    markup_close(markup);
    if (kind == &trace_events && !query_is_null(row, KEY_TEXT))
        markup_element(markup, "p.more.traced-text", "%.*s", MAX_TEXT, query_text(row, KEY_TEXT));
}

static int write_row(struct page *page, const struct breakdown *breakdown, struct query *row)
{
    struct markup *markup = page->markup;
    SCOPED(buffer) subject = {0};
    const char *method = query_text_or_null(row, KEY_METHOD);
    breakdown_append_subject(breakdown, row, &subject);
    markup_open(markup, "details.stall.traced");
    page_set_sums(markup, query_text(row, SUM_BY_COLUMN));
    markup_open(markup, "summary");
    write_amount(markup, breakdown, row);
    markup_name(markup, "span.subject", buffer_text(&subject));
    page_write_row_method(markup, method, query_int(row, KEY_LINE));
    write_aside(markup, breakdown, row);
    markup_close(markup);
    write_terms(markup, breakdown->kind, row);
    int error = page_write_stack(page, query_int(row, SUM_STACK_ID), method);
    markup_close(markup);
    markup_newline(markup);
    return error;
}

static int write_list(struct page *page, const struct inquiry *inquiry)
{
    struct breakdown breakdown = inquiry->breakdown;
    struct query *rows;
    breakdown.limit = MAX_ROWS;
    TRY(breakdown_query(page->db, &breakdown, &rows));
    int64_t groups = 0;
    int error = 0;
    while (!error && query_next(rows)) {
        if (!groups)
            markup_open(page->markup, "div.card.list");
        groups = query_int(rows, SUM_GROUPS);
        error = write_row(page, &breakdown, rows);
    }
    if (groups)
        markup_close(page->markup);
    else
        markup_element(page->markup, "p.absent", "None were seen.");
    if (groups > MAX_ROWS)
        markup_element(page->markup, "p.note",
                       "These are the %d largest of %s rows. For all: stallview %s", MAX_ROWS,
                       format_count(groups).text, inquiry->command);
    return first_error(error, query_end(rows));
}

static void write_note(void *markup, const char *sentence)
{
    markup_name(markup, "p.note", sentence);
}

/* Only the source of queries also counts the quick ones. */
static int write_query_times(struct page *page)
{
    SCOPED(latency) latency = {0};
    TRY(latency_of_queries(page->db, &latency));
    if (latency.groups.count) {
        markup_open(page->markup, "div.card");
        page_write_latency_table(page->markup, &latency);
        markup_close(page->markup);
    }
    return 0;
}

static int write_source(struct page *page)
{
    const char *source = page->section->only_with;
    const struct breakdown *last = NULL;
    int error = cause_id_of(source) == CAUSE_SQL ? write_query_times(page) : 0;
    for (size_t i = 0; i < inquiry_count && !error; i++) {
        const struct breakdown *each = &inquiries[i].breakdown;
        if (strcmp(each->source ? each->source : each->kind->sources[0], source) != 0)
            continue;
        if (each->source && strcmp(inquiries[i].title, page->section->title) != 0)
            markup_element(page->markup, "h3.part", "%s", inquiries[i].title);
        error = write_list(page, &inquiries[i]);
        last = each;
    }
    return error || !last ? error : breakdown_explain(page->db, last, write_note, page->markup);
}

#define SECTION(source, ...) \
    { \
        __VA_ARGS__, .only_with = (source), .follows_range = true, .worker = WORKER_THREADS, \
                     .write = write_source \
    }
#define CALL_SECTION(name, key, subject, link, title, intro, ...) \
    SECTION(name, key, link, title, intro),

/* clang-format off */
const struct section event_sections[] = {
    SECTION("classes", "classes", "Classes", "Class loads and unloads", NULL),
    SECTION("allocs", "allocs", "Allocations", "Allocations",
            "Bytes allocated on the Java heap, estimated from samples. A row with few samples is "
            "rough."),
    SECTION("trace", "traces", "Traces", "Traced events",
            "What --trace matched, by the method that caused it. Open a row for its stack."),
    SECTION("files", "files", "Files", "Files", NULL),
    CALL_SOURCES(CALL_SECTION)
};
/* clang-format on */
const size_t event_section_count = COUNT_OF(event_sections);
