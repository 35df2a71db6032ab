/* The verdict: what stalled the process, worst first, and what to do about it. */
#include <string.h>

#include "reports/causes.h"
#include "reports/page/section.h"
#include "reports/scope.h"

enum {
    MAX_FINDINGS = 12,
    MAX_OPEN_FINDINGS = 3,
    MAX_WARNINGS = 3,
};

/* After the first, a finding with less of the stalled time starts folded. */
#define OPEN_SHARE 0.1

static void write_warnings(struct page *page)
{
    if (!page->trust.warnings.count)
        return;
    struct markup *markup = page->markup;
    markup_open(markup, "p.warning");
    markup_element(markup, "strong", "Read with care. ");
    for (size_t i = 0; i < page->trust.warnings.count && i < MAX_WARNINGS; i++)
        markup_text(markup, "%s ", markup_clip(page->trust.warnings.items[i]).text);
    markup_open(markup, "a");
    markup_attribute(markup, "href", "#%s", trust_section.id);
    markup_text(markup, "All that is missing");
    markup_close(markup);
    markup_close(markup);
}

static void write_place(struct markup *markup, const struct finding *finding)
{
    if (finding->method) {
        markup_text(markup, strcmp(finding->cause, "safepoint") == 0 ? " caused by " : " in ");
        page_write_method(markup, finding->method, finding->line);
    } else if (finding->detail && strcmp(finding->cause, "safepoint") == 0) {
        markup_text(markup, " for %.*s", (int)strcspn(markup_clip(finding->detail).text, ",;"),
                    markup_clip(finding->detail).text);
    } else if (!finding->event) {
        markup_text(markup, finding->is_spread ? " in many methods" : " with no stack");
    }
}

static void write_verdict(struct markup *markup, const struct findings *findings)
{
    markup_open(markup, "p.verdict");
    if (findings->list.count) {
        const struct finding *worst = &findings->list.items[0];
        markup_text(markup, "%s", markup_clip(cause_title(worst->cause)).text);
        write_place(markup, worst);
        markup_text(markup, " stopped threads for %s", format_duration(worst->total_ns).text);
        if (worst->count > 1)
            markup_text(markup, ", up to %s at a time", format_duration(worst->max_ns).text);
        markup_text(markup, ".");
    } else {
        markup_text(markup, findings->total_ns ? "No stall was large enough to be a finding."
                                               : "No stalls were seen in what was recorded.");
    }
    markup_close(markup);
}

static int write_totals(struct page *page, const struct findings *findings)
{
    struct markup *markup = page->markup;
    struct query *query = db_query(page->db, PAGE_QUERIES, "totals");
    if (query_next(query) && !query_is_null(query, 0)) {
        markup_open(markup, "dl.totals");
        page_write_term(markup, "Stalled in total", format_duration(findings->total_ns).text);
        page_write_term(markup, "Longest stall", format_duration(query_int(query, 0)).text);
        page_write_term(markup, "Threads that stalled", format_count(query_int(query, 1)).text);
        page_write_term(markup, "Events lost", format_count(page->trust.lost).text);
        markup_close(markup);
    }
    return query_end(query);
}

static void write_summary(struct markup *markup, const struct finding *finding)
{
    markup_open(markup, "summary");
    markup_open(markup, "span.what");
    page_write_cause(markup, finding->cause);
    write_place(markup, finding);
    markup_close(markup);
    if (finding->event) {
        markup_element(markup, "span.amount", "%s %s", finding->figure_title, finding->figure.text);
        markup_close(markup);
        return;
    }
    markup_element(markup, "span.amount", "%s", format_duration(finding->total_ns).text);

    markup_open(markup, "svg.share");
    markup_attribute(markup, "aria-hidden", "true");
    markup_open(markup, "rect");
    markup_attribute(markup, "width", "%.1f%%", 100 * finding->share);
    markup_attribute(markup, "height", "100%%");
    markup_close(markup);
    markup_close(markup);
    if (!finding->self_ns)
        markup_element(markup, "span.percent", "–");
    else
        markup_element(markup, "span.percent", "%.*f%%", finding->share < 0.0995,
                       100 * finding->share);
    markup_close(markup);
}

/* What the finding's detail says made its safepoints slow, or NULL. */
static const char *delays_of(const struct finding *finding)
{
    return finding->detail && strcmp(finding->cause, "safepoint") == 0
               ? strstr(finding->detail, "; slow")
               : NULL;
}

static void write_detail(struct markup *markup, const struct finding *finding)
{
    const char *delays = delays_of(finding);
    struct buffer detail = {0};
    buffer_append(&detail, finding->detail,
                  delays ? (size_t)(delays - finding->detail) : strlen(finding->detail));
    page_write_term(markup, page_detail_title(finding->cause, finding->detail),
                    buffer_text(&detail));
    if (delays && finding->count > 1)
        page_write_term(markup, "In all", delays + strlen("; "));
    buffer_free(&detail);
}

/* The chain of the safepoint that was held up longest. */
static int write_chain(struct page *page, const struct finding *finding)
{
    struct query *query = db_query(page->db, PAGE_QUERIES, "most_delayed");
    query_bind_text(query, ":topic", finding->topic);
    int64_t stall_id = query_next(query) ? query_int(query, 0) : 0;
    int error = query_end(query);
    return error ? error : page_write_chain(page, stall_id);
}

static void write_evidence(struct markup *markup, const struct finding *finding)
{
    const struct cause *cause = cause_find(finding->cause);
    markup_open(markup, "div");
    if (cause)
        markup_element(markup, "p", "%s", cause->meaning);
    if (finding->self_ns < finding->total_ns)
        markup_element(markup, "p", "Of this time, %s is already counted as pinning.",
                       format_duration(finding->total_ns - finding->self_ns).text);
    markup_open(markup, "dl.terms");
    if (finding->event)
        page_write_term(markup, "Measured", finding->detail);
    else if (finding->detail)
        write_detail(markup, finding);
    if (finding->threads)
        page_write_term(markup, "Threads", finding->threads);
    struct buffer text = {0};
    if (finding->event)
        finding_append_methods(&text, finding);
    else
        buffer_printf(&text, "%s, of up to %s", format_count(finding->count).text,
                      format_duration(finding->max_ns).text);
    page_write_term(markup, finding->event ? "Methods" : "Stalls", buffer_text(&text));
    buffer_free(&text);
    markup_close(markup);
    markup_close(markup);
}

static int write_finding(struct page *page, const struct finding *finding, bool open)
{
    struct markup *markup = page->markup;
    page_open_cause(markup, finding->event ? "details.finding.untimed" : "details.finding",
                    finding->cause);
    if (open)
        markup_attribute(markup, "open", "open");
    write_summary(markup, finding);

    markup_open(markup, "div.body");
    write_evidence(markup, finding);
    if (finding->advice.count) {
        markup_open(markup, "div.advice");
        markup_element(markup, "h3", "What to try");
        markup_open(markup, "ul");
        for (size_t i = 0; i < finding->advice.count; i++)
            markup_element(markup, "li", "%s", finding->advice.items[i].text);
        markup_close(markup);
        markup_close(markup);
    }
    int error = delays_of(finding) ? write_chain(page, finding) : 0;
    if (!error && finding->stack_id) {
        markup_open(markup, "details.more");
        markup_element(markup, "summary", "The stack with the most %s",
                       finding->event ? finding->event : "time");
        error = page_write_stack(page, finding->stack_id, finding->method);
        markup_close(markup);
    }
    markup_close(markup);
    markup_close(markup);
    return error;
}

static int write_list(struct page *page, const struct findings *findings)
{
    int64_t omitted_ns = findings->omitted_ns;
    int error = 0;
    for (size_t i = 0; i < findings->list.count && !error; i++) {
        const struct finding *finding = &findings->list.items[i];
        bool open = i == 0 || (i < MAX_OPEN_FINDINGS && finding->share >= OPEN_SHARE);
        if (i < MAX_FINDINGS)
            error = write_finding(page, finding, open);
        else
            omitted_ns = add_saturating(omitted_ns, finding->self_ns);
    }
    if (omitted_ns)
        markup_element(page->markup, "p.note", "Smaller stalls, not listed, add up to %s.",
                       format_duration(omitted_ns).text);
    if (findings->untimed.count)
        markup_element(page->markup, "h3.part", "From hardware counters, by rules of thumb");
    for (size_t i = 0; i < findings->untimed.count && !error; i++)
        error = write_finding(page, &findings->untimed.items[i], !i && !findings->list.count);
    return error;
}

static int write_findings(struct page *page)
{
    struct findings findings = {0};
    int error = findings_compute(page->db, &findings);
    if (!error && (error = scope_require_stalls(page->db)) == -ENOENT) {
        /* Counters can still have findings. */
        page_write_not_recorded(page->markup);
        error = 0;
    } else if (!error) {
        write_verdict(page->markup, &findings);
        write_warnings(page);
        error = write_totals(page, &findings);
    }
    if (!error)
        error = write_list(page, &findings);
    findings_free(&findings);
    return error;
}

const struct section findings_section = {
    .id = "findings",
    .link = "Findings",
    .title = "Findings",
    .write = write_findings,
};
