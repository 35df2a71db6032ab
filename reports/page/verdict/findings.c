/* Each finding, worst first, and what to do about it. Without slow requests, the first screen. */

#include "reports/page/frame/lists.h"
#include "reports/words/counters.h"
#include "reports/words/jvm.h"
#include "reports/words/roots.h"
#include "schema/causes.h"

enum {
    MAX_FINDINGS = 12, /* of stalls; a verdict bounds its own */
    MAX_OPEN_FINDINGS = 3,
};

/* After the first, a finding with less of the stalled time starts folded. */
#define OPEN_SHARE 0.1

static void write_place(struct markup *markup, const struct finding *finding)
{
    if (finding->place.method) {
        markup_text(markup, finding->topic.cause == CAUSE_SAFEPOINT ? " caused by " : " in ");
        page_write_place(markup, &finding->place);
        page_write_caller(markup, finding);
    } else if (finding->pool.name) {
        markup_text(markup, " (%s)", markup_clip(finding->pool.name).text);
    } else if (finding->stalls.detail.operation) {
        markup_text(markup, " for %s", markup_clip(finding->stalls.detail.operation).text);
    } else if (finding->kind != FINDING_OF_COUNTERS && !finding_is_placeless(finding) &&
               (finding->is_spread || !finding->effect.requests)) {
        markup_text(markup, finding->is_spread ? " in many methods" : " with no stack");
    }
    struct buffer process = {0};
    finding_append_process(finding, &process);
    if (process.size)
        markup_text(markup, " (%s)", buffer_text(&process));
    buffer_free(&process);
}

static int write_totals(struct page *page, const struct findings *findings)
{
    struct markup *markup = page->markup;
    struct query *query = db_query(page->db, PAGE_QUERIES, "totals");
    if (query_next(query) && !query_is_null(query, 0)) {
        markup_open(markup, "dl.totals.fixed");
        page_write_term(markup, "Stalled in total", format_duration(findings->total_ns).text);
        page_write_term(markup, "Longest stall", format_duration(query_int(query, 0)).text);
        page_write_term(markup, "Threads that stalled", format_count(query_int(query, 1)).text);
        page_write_term(markup, "Events lost",
                        page->analysis.quality.is_damaged
                            ? "not known"
                            : format_count(page->analysis.quality.lost).text);
        markup_close(markup);
    }
    return query_end(query);
}

static void write_summary(struct markup *markup, const struct finding *finding)
{
    markup_open(markup, "summary");
    markup_open(markup, "span.what");
    page_write_cause(markup, finding->topic.cause_name);
    write_place(markup, finding);
    markup_close(markup);
    if (finding->kind == FINDING_OF_COUNTERS) {
        markup_element(
            markup, "span.amount", "%s",
            ratio_format_figure(finding->counters.ratio, &finding->counters.measure).text);
        markup_close(markup);
        return;
    }
    if (finding->effect.requests || finding->overflow.dropped) {
        markup_element(markup, "span.dim.number", "%s",
                       (finding->effect.requests
                            ? format_counted(finding->effect.requests, "request")
                            : format_counted(finding->overflow.dropped, "packet"))
                           .text);
        if (finding->advice.count)
            markup_element(markup, "span.first", "%s", finding->advice.items[0].change);
        markup_close(markup);
        return;
    }
    page_write_sum(markup, "span.amount", "total", format_duration(finding->stalls.total_ns).text);
    page_write_share(markup, finding->stalls.share);
    if (!finding->stalls.self_ns)
        markup_element(markup, "span.percent", "–");
    else
        markup_element(markup, "span.percent", "%.*f%%", finding->stalls.share < 0.0995,
                       100 * finding->stalls.share);
    markup_close(markup);
}

/* Nothing where the finding has nothing to say. */
static void write_said(struct markup *markup, const char *term, finding_words *say,
                       const struct finding *finding)
{
    struct buffer words = {0};
    say(finding, &words);
    if (words.size)
        page_write_term(markup, term, buffer_text(&words));
    buffer_free(&words);
}

static void write_evidence(struct markup *markup, const struct finding *finding)
{
    const struct cause *cause = cause_find(finding->topic.cause_name);
    markup_open(markup, "div");
    if (cause && !finding->effect.requests)
        markup_element(markup, "p", "%s", cause->meaning);
    if (finding->stalls.self_ns < finding->stalls.total_ns && finding->topic.cause == CAUSE_STARVED)
        markup_element(markup, "p", "Of this time, %s is already counted as pinning.",
                       format_duration(finding->stalls.total_ns - finding->stalls.self_ns).text);
    markup_open(markup, "dl.terms");
    if (finding->route)
        page_write_term(markup, "Route", finding->route->name);
    write_said(markup, "Path", finding_append_path, finding);
    const char *detail = finding->stalls.detail.text;
    if (finding->kind == FINDING_OF_COUNTERS)
        write_said(markup, "Measured", finding_append_detail, finding);
    else if (detail)
        page_write_term(markup, page_detail_title(finding->topic.cause_name, detail), detail);
    if (finding->interpreted)
        write_said(markup, "Why", finding_append_detail, finding);
    write_said(markup, "Caution", finding_append_precision, finding);
    write_said(markup, "Parts", finding_append_pause_parts, finding);
    write_said(markup, "Heap", finding_append_heap, finding);
    write_said(markup, "Allocated most", finding_append_allocators, finding);
    write_said(markup, "Monitor held in", finding_append_monitor, finding);
    write_said(markup, "Disk", finding_append_device, finding);
    write_said(markup, "Busy in", finding_append_tasks, finding);
    write_said(markup, "Rivals", finding_append_rivals, finding);
    if (finding->stalls.count > 1)
        write_said(markup, "In all", finding_append_delays, finding);
    write_said(markup, "Hosts", finding_append_hosts, finding);
    write_said(markup, "Threads", finding_append_threads, finding);
    if (finding->stalls.stuck)
        page_write_term(markup, "Stuck", format_count(finding->stalls.stuck).text);
    struct buffer text = {0};
    if (finding->kind == FINDING_OF_COUNTERS)
        counter_reading_append_methods(&finding->counters, &text);
    else
        buffer_printf(&text, "%s, of up to %s", format_count(finding->stalls.count).text,
                      format_duration(finding->stalls.max_ns).text);
    if (finding->kind == FINDING_OF_COUNTERS ||
        (finding->stalls.count && !cause_has(finding->topic.cause, IS_RUNNING) &&
         !finding->overflow.dropped))
        page_write_term(markup,
                        finding->kind == FINDING_OF_COUNTERS              ? "Methods"
                        : cause_has(finding->topic.cause, IS_OF_REQUESTS) ? "Requests"
                                                                          : "Stalls",
                        buffer_text(&text));
    buffer_free(&text);
    markup_close_many(markup, 2);
}

/* Its texts are bounded by the rules that make them, and a price must not lose its end. */
static void write_sentences(struct markup *markup, const char *term, const char *text)
{
    if (!text || !*text)
        return;
    markup_open(markup, "div");
    markup_element(markup, "dt", "%s", term);
    markup_element(markup, "dd", "%s", text);
    markup_close(markup);
}

static void write_advice(struct markup *markup, const struct finding *finding)
{
    if (!finding->advice.count)
        return;
    markup_open(markup, "div.advice");
    markup_element(markup, "h3", "What to try");
    for (size_t i = 0; i < finding->advice.count; i++) {
        markup_open(markup, "dl.terms");
        write_sentences(markup, "Change", finding->advice.items[i].change);
        write_sentences(markup, "Evidence", finding->advice.items[i].evidence);
        write_sentences(markup, "Price", finding->advice.items[i].price);
        markup_close(markup);
    }
    markup_close(markup);
}

/* `rank` is from 1, for links; 0 for a finding that has none. */
static int write_finding(struct page *page, const struct finding *finding, size_t rank, bool open)
{
    struct markup *markup = page->markup;
    page_open_cause(markup,
                    finding->kind == FINDING_OF_COUNTERS ? "details.finding.untimed"
                                                         : "details.finding",
                    finding->topic.cause_name);
    if (rank)
        markup_attribute(markup, "id", "finding-%zu", rank);
    if (open)
        markup_attribute(markup, "open", "open");
    if (finding->kind == FINDING_OF_STALLS && !page_has_verdict(page)) {
        struct query *sums =
            topic_bind(db_query(page->db, PAGE_QUERIES, "finding_sums"), &finding->topic);
        if (query_next(sums) && !query_is_null(sums, 0))
            page_set_sums(markup, query_text(sums, 0));
        TRY(query_end(sums));
    }
    write_summary(markup, finding);

    markup_open(markup, "div.body");
    if (!finding->effect.requests)
        write_evidence(markup, finding);
    write_advice(markup, finding);
    if (finding->effect.requests)
        write_evidence(markup, finding);
    int64_t delayed = 0;
    int error = finding->stalls.delay_count ? finding_most_delayed(page->db, finding, &delayed) : 0;
    if (!error && delayed)
        error = page_write_chain(page, delayed);
    struct counted_text title;
    snprintf(title.text, sizeof title.text, "The stack with the most %s",
             finding->counters.event ? finding->counters.event : "time");
    if (!error)
        error = page_write_folded_stack(page, title.text, finding->place.stack_id,
                                        finding->place.method);
    markup_close_many(markup, 2);
    return error;
}

static int write_list(struct page *page, const struct findings *findings)
{
    int64_t omitted_ns = findings->omitted_ns;
    int error = 0;
    for (size_t i = 0; i < findings->list.count && !error; i++) {
        const struct finding *finding = &findings->list.items[i];
        bool open = i == 0 || (!finding->effect.requests && i < MAX_OPEN_FINDINGS &&
                               finding->stalls.share >= OPEN_SHARE);
        if (i < MAX_FINDINGS || page_has_verdict(page))
            error = write_finding(page, finding, i + 1, open);
        else
            omitted_ns = add_saturating(omitted_ns, finding->stalls.self_ns);
    }
    if (omitted_ns && !page_has_verdict(page))
        markup_element(page->markup, "p.note", "Smaller stalls, not listed, add up to %s.",
                       format_duration(omitted_ns).text);
    if (findings->untimed.count)
        markup_element(page->markup, "h3.part", "From hardware counters, by rules of thumb");
    for (size_t i = 0; i < findings->untimed.count && !error; i++)
        error = write_finding(page, &findings->untimed.items[i], 0, !i && !findings->list.count);
    return error;
}

static int write_findings(struct page *page)
{
    const struct findings *findings = &page->analysis.verdict.findings;
    struct buffer unseen = {0};
    if (!page->analysis.requests.count)
        requests_append_unseen(&page->analysis.unseen, false, &unseen);
    markup_words(page->markup, "p.verdict.unseen", &unseen);
    int error = sources_require_stalls(page->db);
    if (error == -ENOENT) {
        /* Counters can still have findings. */
        page_write_not_recorded(page->markup);
        error = 0;
    } else if (!error) {
        page_write_answer(page);
        if (!findings->list.count)
            markup_element(page->markup, "p.verdict",
                           findings->total_ns ? "No stall was large enough to be a finding."
                                              : "No stalls were seen in what was recorded.");
        page_write_request_context(page);
        page_write_warnings(page);
        error = write_totals(page, findings);
    }
    return error ? error : write_list(page, findings);
}

static bool is_of_stalls(const struct page *page)
{
    return !page_has_verdict(page);
}

const struct section findings_section = {
    .id = "findings",
    .link = "Findings",
    .title = "Findings",
    .applies = is_of_stalls,
    .follows_range = true,
    .write = write_findings,
};

static bool follows_verdict(const struct page *page)
{
    const struct findings *findings = &page->analysis.verdict.findings;
    return page_has_verdict(page) && findings->list.count + findings->untimed.count > 0;
}

static int write_changes(struct page *page)
{
    markup_element(page->markup, "p.intro.unchanged",
                   "In the order of the chosen range. The evidence is of the whole recording.");
    return write_list(page, &page->analysis.verdict.findings);
}

const struct section changes_section = {
    .id = "changes",
    .link = "What to change",
    .title = "What to change",
    .applies = follows_verdict,
    .follows_range = true,
    .write = write_changes,
};
