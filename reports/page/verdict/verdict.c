/* The first screen where requests were slow: why, in one table, and how far to believe it. */
#include <inttypes.h>

#include "reports/page/frame/lists.h"
#include "reports/words/answer.h"
#include "reports/words/roots.h"
#include "reports/words/verdict.h"
#include "schema/causes.h"

static void write_figures(struct page *page)
{
    struct markup *markup = page->markup;
    const struct durations *all = &page->analysis.requests.durations[SIDE_EITHER];
    markup_open(markup, "dl.totals.five");
    page_write_figure(markup, "count", "Requests",
                      format_count(page->analysis.requests.count).text);
    page_write_figure(markup, "p50", "Median",
                      format_duration(durations_percentile(all, P50)).text);
    page_write_figure(markup, "p99", "p99", format_duration(durations_percentile(all, P99)).text);
    page_write_figure(markup, "p999", "p99.9",
                      format_duration(durations_percentile(all, P999)).text);
    page_write_figure(markup, "max", "Slowest",
                      format_duration(durations_percentile(all, P100)).text);
    markup_close(markup);
}

static void write_head(struct markup *markup)
{
    static const struct {
        const char *element, *title, *meaning;
    } columns[] = {
        {"th", "Cause", "what held the requests up"},
        {"th", "Where", "and the evidence"},
        {"th.number", "Requests", "that it slowed"},
        {"th.number.fixed", "Each", "lost"},
        {"th", "Share of the delay", "beyond a normal request"},
        {"th.number.fixed", "p99 without it", "an estimate"},
    };
    markup_open(markup, "thead");
    markup_open(markup, "tr");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        markup_open(markup, columns[i].element);
        markup_text(markup, "%s", columns[i].title);
        markup_element(markup, "small", "%s", columns[i].meaning);
        markup_close(markup);
    }
    markup_close_many(markup, 2);
}

/* On a narrow screen there is no heading, so a cell carries its own words. */
static void open_cell(struct markup *markup, const char *element, const char *words)
{
    markup_open_with(markup, element, "data-words", "%s", words);
}

static void write_count(struct markup *markup, int64_t requests)
{
    open_cell(markup, "td.number.count", "Requests");
    markup_text(markup, "%s", format_count(requests).text);
    markup_close(markup);
}

static void write_share(struct markup *markup, double share)
{
    open_cell(markup, "td.delay", "Share of the delay");
    markup_open(markup, "div");
    page_write_share(markup, share);
    markup_element(markup, "span.percent", "%.*f%%", share < 0.0995, 100 * share);
    markup_close_many(markup, 2);
}

static void write_where(struct markup *markup, const struct finding *finding)
{
    markup_open(markup, "td.where");
    if (finding->place.method)
        markup_attribute(markup, "title", "%s", markup_clip(finding->place.method).text);
    if (finding->place.method)
        page_write_place(markup, &finding->place);
    else if (finding->pool.name)
        markup_element(markup, "code", "pool %s", markup_clip(finding->pool.name).text);
    else if (!finding_is_placeless(finding))
        markup_element(markup, "span.dim", finding->is_spread ? "many methods" : "no one method");
    else if (finding_is_of_heap(finding))
        markup_element(markup, "span.dim", "the heap");
    page_write_caller(markup, finding);
    struct buffer evidence = {0};
    finding_append_process(finding, &evidence);
    buffer_append_text(&evidence, evidence.size ? ": " : "");
    finding_append_evidence(finding, &evidence);
    markup_name(markup, "small.fixed", buffer_text(&evidence));
    buffer_free(&evidence);
    markup_close(markup);
}

static void write_estimate(struct markup *markup, const struct finding *finding, int64_t p99_ns)
{
    const struct route_times *route = finding->route;
    int64_t now = route ? durations_percentile(&route->times, P99) : p99_ns;
    int64_t without = route ? finding->effect.route_p99_without_ns : finding->effect.p99_without_ns;
    bool gains = (double)without < REAL_GAIN * (double)now;
    open_cell(markup, gains ? "td.number.fixed.without.gain" : "td.number.fixed.without",
              "Estimated p99 without it");
    markup_text(markup, "≈ %s", format_duration(without).text);
    if (route)
        markup_element(markup, "small", "its route, now %s", format_duration(now).text);
    else
        markup_element(markup, "small", "p99.9 ≈ %s",
                       format_duration(finding->effect.p999_without_ns).text);
    markup_close(markup);
}

static void write_row(struct markup *markup, const struct finding *finding, size_t index,
                      int64_t p99_ns)
{
    const struct cause *cause = cause_find(finding->topic.cause_name);
    page_open_cause(markup, "tr", finding->topic.cause_name);
    markup_attribute(markup, "data-finding", "%zu", index);
    SCOPED(buffer) name = {0};
    finding_append_name(finding, &name);
    markup_attribute(markup, "data-name", "%s", markup_clip(buffer_text(&name)).text);
    markup_open(markup, "th");
    markup_open_with(markup, "a", "href", "#finding-%zu", index + 1);
    page_write_cause(markup, finding->topic.cause_name);
    markup_close(markup);
    if (finding->inferred)
        markup_element(markup, "span.tag", "inferred");
    if (finding->is_located)
        markup_element(markup, "span.tag", "located");
    struct buffer path = {0};
    finding_append_path(finding, &path);
    if (cause && !path.size)
        markup_element(markup, "small", "%s", cause->meaning);
    markup_words(markup, "small.path", &path);
    markup_close(markup);
    write_where(markup, finding);
    if (finding->kind != FINDING_OF_REQUESTS) {
        markup_open_with(markup, "td.dim", "colspan", "4");
        markup_text(markup, "%s, so it is in no figure here.",
                    finding->overflow.dropped ? "Only the clients saw this wait"
                                              : "It slows all requests alike");
        markup_close_many(markup, 2);
        return;
    }
    write_count(markup, finding->effect.requests);
    open_cell(markup, "td.number.fixed", "Each lost");
    markup_text(markup, "%s", format_duration(finding->effect.each_ns).text);
    markup_close(markup);
    write_share(markup, finding->effect.tail_share);
    write_estimate(markup, finding, p99_ns);
    markup_close(markup);
    markup_newline(markup);
}

static void write_unexplained(struct markup *markup, const struct analysis *analysis)
{
    const struct verdict *verdict = &analysis->verdict;
    struct buffer hint = {0};
    verdict_append_hint(verdict, &analysis->requests, &hint);
    page_open_cause(markup, "tr.rest", "unexplained");
    markup_open_with(markup, "th", "colspan", "2");
    page_write_cause(markup, "unexplained");
    markup_element(markup, hint.size ? "small.fixed" : "small", "%s",
                   hint.size ? buffer_text(&hint) : "No finding accounts for this time.");
    buffer_free(&hint);
    markup_close(markup);
    write_count(markup, (int64_t)verdict->slow.count - verdict->explained - verdict->located);
    markup_element(markup, "td.blank", "%s", "");
    write_share(markup, verdict->unexplained_share);
    markup_element(markup, "td.blank", "%s", "");
    markup_close(markup);
}

static void write_table(struct page *page)
{
    struct markup *markup = page->markup;
    const struct findings *findings = &page->analysis.verdict.findings;
    int64_t p99_ns = durations_percentile(&page->analysis.requests.durations[SIDE_EITHER], P99);
    bool any_inferred = false;
    markup_open(markup, "div.card.ranking");
    markup_open(markup, "table");
    write_head(markup);
    markup_open(markup, "tbody");
    for (size_t i = 0; i < findings->list.count; i++) {
        write_row(markup, &findings->list.items[i], i, p99_ns);
        any_inferred |= findings->list.items[i].inferred;
    }
    write_unexplained(markup, &page->analysis);
    page_close_table(markup);
    if (any_inferred)
        markup_element(markup, "p.note",
                       "Inferred: it happened while the requests were under way, but they were "
                       "not seen to wait for it.");
    if (page->analysis.verdict.located)
        markup_element(markup, "p.note", VERDICT_LOCATED);
}

static void write_innocent(struct markup *markup, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->innocent.count; i++) {
        const struct innocent *innocent = &verdict->innocent.items[i];
        if (!innocent->misleads)
            continue;
        markup_element(markup, "dt", "Busy but innocent");
        markup_open(markup, "dd.innocent");
        page_write_method(markup, innocent->topic.subject, 0);
        markup_element(markup, "span.dim", " %s, %s%s: %s.",
                       markup_clip(cause_title(innocent->topic.cause_name)).text,
                       cause_has(innocent->topic.cause, IS_RUNNING) ? "about " : "",
                       format_duration(innocent->total_ns).text, innocence_words[innocent->reason]);
        markup_close(markup);
    }
}

static void write_quality(struct page *page)
{
    struct markup *markup = page->markup;
    const struct data_quality *quality = &page->analysis.quality;
    markup_element(markup, "dt", "Trust");
    markup_open(markup, "dd.trust");
    struct buffer losses = {0};
    data_quality_append_losses(quality, &losses);
    markup_text(markup, "%s", buffer_text(&losses));
    buffer_free(&losses);
    if (quality->log_clocks.is_unchecked)
        markup_text(markup, ", a log's clock not checked");
    else if (quality->log_clocks.count)
        markup_text(markup, ", clocks within %s",
                    format_duration(quality->log_clocks.error_ns).text);
    markup_text(markup, ". ");
    markup_open_with(markup, "a", "href", "#%s", data_quality_section.id);
    markup_text(markup, "Details");
    markup_close_many(markup, 2);
}

struct sum {
    int64_t requests, ns;
};

static void add_to(struct sum *sum, bool counts, int64_t ns)
{
    sum->requests += counts;
    sum->ns = add_saturating(sum->ns, ns);
}

/* Each column has `width` sums: its explained requests and whole delay, then each finding's, and
 * last its located requests. */
static int sum_by_column(struct page *page, struct sum *sums, size_t width)
{
    const struct verdict *verdict = &page->analysis.verdict;
    struct query *start = db_query(page->db, PAGE_QUERIES, "request_start");
    size_t *rows = xcalloc(verdict->slow.count + 1, sizeof *rows);
    for (size_t i = 0; i < verdict->slow.count; i++) {
        const struct slow_request *slow = &verdict->slow.items[i];
        if (!query_look_up(start, slow->id))
            break;
        rows[i] = width * (size_t)time_axis_column(&page->axis, query_int(start, 0));
        add_to(&sums[rows[i]], slow->explained, slow->beyond_ns);
        add_to(&sums[rows[i] + width - 1], slow->located, 0);
    }
    for (size_t i = 0; i < verdict->contributions.count; i++) {
        const struct contribution *part = &verdict->contributions.items[i];
        add_to(&sums[rows[part->slow] + 1 + (size_t)part->finding], part->counts, part->ns);
    }
    free(rows);
    return query_end(start);
}

/* For range.js, a line for each column: EXPLAINED DELAY_NS, REQUESTS NS for each finding, and
 * LOCATED 0. */
static int write_tallies(struct page *page)
{
    size_t width = 2 + page->analysis.verdict.findings.list.count,
           count = width * (size_t)page->axis.columns;
    struct sum *sums = xcalloc(count, sizeof *sums);
    int error = sum_by_column(page, sums, width);
    page_open_data(page->markup, "tallies");
    for (size_t i = 0; i < count; i++) {
        markup_text(page->markup, "%s%" PRId64 " %" PRId64, i % width ? " " : "", sums[i].requests,
                    sums[i].ns);
        if ((i + 1) % width == 0)
            markup_newline(page->markup);
    }
    markup_close(page->markup);
    free(sums);
    return error;
}

void page_write_request_context(const struct page *page)
{
    struct buffer text = {0};
    typical_append(&page->analysis.verdict.typical, &page->analysis.requests, &text);
    struct buffer unseen = {0};
    if (page->analysis.requests.count)
        requests_append_unseen(&page->analysis.unseen, true, &unseen);
    buffer_printf(&text, "%s%s", text.size && unseen.size ? " " : "", buffer_text(&unseen));
    buffer_free(&unseen);
    markup_words(page->markup, "p.dim.fixed.typical", &text);
    for (size_t i = 0; verdict_append_remark(&page->analysis.verdict, i, &text); i++)
        markup_words(page->markup, "p.dim.fixed.remark", &text);
}

static void write_answer_term(struct markup *markup, const char *element, const char *term,
                              const char *text)
{
    markup_open(markup, element);
    markup_element(markup, "dt", "%s", term);
    markup_element(markup, "dd", "%s", text);
    markup_close(markup);
}

void page_write_answer(const struct page *page)
{
    struct markup *markup = page->markup;
    const struct finding *first = findings_at(&page->analysis.verdict.findings, 0);
    SCOPED(buffer) sentence = {0}, shown = {0}, gain = {0};
    answer_append(&page->analysis, &sentence);
    if (!sentence.size)
        return;
    text_append_start(buffer_text(&sentence), 2 * MARKUP_NAME_LIMIT, &shown);
    markup_open(markup, "div.answer");
    markup_element(markup, "p.headline", "%s", buffer_text(&shown));
    markup_open(markup, "dl");
    if (first && first->advice.count)
        write_answer_term(markup, "div.fix", "Fix", first->advice.items[0].change);
    if (first)
        answer_append_gain(&page->analysis.requests, first, &gain);
    if (gain.size)
        write_answer_term(markup, "div.whole-only", "Gain", buffer_text(&gain));
    markup_close_many(markup, 2);
}

static int write_verdict(struct page *page)
{
    page_write_answer(page);
    struct markup *markup = page->markup;
    struct buffer outcome = {0};
    verdict_append_outcome(&page->analysis.verdict, &outcome);
    markup_open(markup, "div.lead");
    markup_open(markup, "div");
    markup_words(markup, "p.verdict", &outcome);
    markup_open(markup, "p.dim.fixed");
    SCOPED(buffer) threshold = {0};
    requests_append_threshold(&page->analysis.requests, &threshold);
    if (page->analysis.requests.routes.differ || !page->analysis.verdict.normal_ns)
        markup_text(markup, "%s.", buffer_text(&threshold));
    else
        markup_text(markup, "%s. The others took %s on average.", buffer_text(&threshold),
                    format_duration(page->analysis.verdict.normal_ns).text);
    if (page->analysis.requests.unanswered)
        markup_element(markup, "strong.bad", " %s have no reply, so percentiles are lower bounds.",
                       format_count(page->analysis.requests.unanswered).text);
    if (page->analysis.requests.failed)
        markup_element(markup, "strong.bad", " %s failed.",
                       format_count(page->analysis.requests.failed).text);
    markup_close_many(markup, 2);
    write_figures(page);
    markup_close(markup);

    write_table(page);
    page_write_request_context(page);
    markup_open(markup, "dl.asides.fixed");
    write_innocent(markup, &page->analysis.verdict);
    write_quality(page);
    markup_close(markup);
    page_write_warnings(page);
    return write_tallies(page);
}

const struct section verdict_section = {
    .id = "verdict",
    .link = "Verdict",
    .title = "Why requests were slow",
    .applies = page_has_verdict,
    .follows_range = true,
    .write = write_verdict,
};
