/* One finding with all that is known of it, for --all. */
#include "reports/summary/parts.h"
#include "reports/words/counters.h"
#include "reports/words/jvm.h"
#include "reports/words/roots.h"
#include "reports/words/verdict.h"

enum {
    TOLD_FINDINGS = 25 /* of stalls, as in JSON */
};

/* Every finding about slow requests is told, since each is in the table. */
size_t summary_told_count(const struct findings *findings)
{
    bool of_requests = false;
    for (size_t i = 0; i < findings->list.count; i++)
        of_requests |= findings->list.items[i].kind == FINDING_OF_REQUESTS;
    return of_requests ? findings->list.count : MIN_OF(findings->list.count, TOLD_FINDINGS);
}

/* Prose tells the worst that have times, and then all that have none. NULL past the last. */
static const struct finding *told_finding(const struct findings *findings, size_t at)
{
    size_t timed = summary_told_count(findings);
    if (at < timed)
        return &findings->list.items[at];
    return at - timed < findings->untimed.count ? &findings->untimed.items[at - timed] : NULL;
}

static bool was_advised(const struct findings *findings, size_t before, const char *advice)
{
    for (size_t at = 0; at < before; at++) {
        const struct finding *finding = told_finding(findings, at);
        for (size_t i = 0; i < finding->advice.count; i++)
            if (finding->advice.items[i].change == advice)
                return true;
    }
    return false;
}

static void tell_times(struct prose *prose, const struct finding *finding)
{
    bool is_outside = finding->topic.cause == CAUSE_OUTSIDE;
    if (finding->overflow.dropped) {
        prose_say(prose, "   ", "\n", causes[finding->topic.cause].meaning);
        finding_append_detail(finding, &prose->line);
        buffer_append_text(&prose->line,
                           ". Only the clients saw that second, so it is in no percentile here.");
        prose_end_line(prose, "   Detail:  ", "\n- Detail: ");
        return;
    }
    if (cause_has(finding->topic.cause, IS_RUNNING) && !finding->hang) {
        buffer_printf(&prose->line,
                      "About %s, from %s: ", format_duration(finding->stalls.total_ns).text,
                      format_counted(finding->stalls.count, "CPU sample").text);
        finding_append_detail(finding, &prose->line);
        prose_end_line(prose, "   ", "\n- ");
        return;
    }
    buffer_printf(
        &prose->line, "%s in %s %s%s, the longest %s",
        format_duration(finding->stalls.total_ns).text, format_count(finding->stalls.count).text,
        cause_has(finding->topic.cause, IS_OF_REQUESTS) ? "request" : "stall",
        finding->stalls.count == 1 ? "" : "s", format_duration(finding->stalls.max_ns).text);
    if (is_outside)
        buffer_append_text(&prose->line, "; only the client saw it");
    else if (finding->stalls.self_ns < finding->stalls.total_ns && !finding->pool.name)
        buffer_printf(&prose->line, "; %s of that is already counted as pinning",
                      format_duration(finding->stalls.total_ns - finding->stalls.self_ns).text);
    else if (finding->stalls.share > 0)
        buffer_printf(&prose->line, "; %.0f%% of all stalled time", 100 * finding->stalls.share);
    prose_end_line(prose, "   ", "\n- ");
    finding_append_detail(finding, &prose->line);
    prose_end_if_any(prose, "   Detail:  ", "- Detail: ");
}

static void tell_blame(struct prose *prose, const struct requests *requests,
                       const struct finding *finding)
{
    const struct cause *cause = cause_find(finding->topic.cause_name);
    if (cause)
        prose_say(prose, "   ", "\n", cause->meaning);
    verdict_append_effect(finding, &prose->line);
    prose_end_line(prose, "   Effect:  ", "\n- Effect: ");
    if (finding->route)
        prose_say(prose, "   Route:   ", "- Route: ", finding->route->name);
    finding_append_path(finding, &prose->line);
    prose_end_if_any(prose, "   Path:    ", "- Path: ");
    if (finding->inferred)
        prose_say(prose, "   Caution: ", "- Caution: ",
                  "Inferred: it happened at the same times as these requests, which could not be "
                  "followed to a thread.");
    verdict_append_estimate(requests, finding, &prose->line);
    prose_end_line(prose, "   If gone: ", "- If gone: ");
    bool is_running = cause_has(finding->topic.cause, IS_RUNNING);
    if (finding->stalls.count) {
        buffer_printf(&prose->line, is_running ? "about %s, from %s %s%s" : "%s in %s %s%s",
                      format_duration(finding->stalls.total_ns).text,
                      format_count(finding->stalls.count).text,
                      is_running ? "CPU sample"
                      : finding->topic.cause == CAUSE_OUTSIDE ||
                              (cause_has(finding->topic.cause, IS_OF_TCP) && !finding->place.method)
                          ? "slow request"
                      : finding->pool.name ? "request"
                                           : "stall",
                      finding->stalls.count == 1 ? "" : "s");
        if (!is_running && finding->stalls.count > 1)
            buffer_printf(&prose->line, ", the longest %s",
                          format_duration(finding->stalls.max_ns).text);
        prose_end_line(prose, "   In all:  ", "- In all: ");
    }
    finding_append_detail(finding, &prose->line);
    prose_end_if_any(prose, "   Detail:  ", "- Detail: ");
}

void summary_tell_finding(struct prose *prose, const struct analysis *analysis, size_t at)
{
    const struct findings *findings = &analysis->verdict.findings;
    const struct finding *finding = told_finding(findings, at);
    buffer_printf(&prose->line, "%zu. %s", at + 1, cause_title(finding->topic.cause_name));
    if (finding->place.method || !(finding->kind == FINDING_OF_COUNTERS ||
                                   finding->effect.requests || finding_is_placeless(finding))) {
        buffer_append_text(&prose->line,
                           finding->place.method || finding->is_spread ? " in " : " ");
        finding_append_place(finding, &prose->line);
    }
    if (finding->pool.name)
        buffer_printf(&prose->line, ": %s", finding->pool.name);
    buffer_append_text(&prose->line, finding->topic.process ? ", " : "");
    finding_append_process(finding, &prose->line);
    prose_end_line(prose, "\n", "\n## ");
    if (finding->kind == FINDING_OF_COUNTERS) {
        finding_append_detail(finding, &prose->line);
        prose_end_line(prose, "   ", "\n- ");
        counter_reading_append_methods(&finding->counters, &prose->line);
        prose_end_line(prose, "   Methods: ", "- Methods: ");
    } else if (finding->effect.requests) {
        tell_blame(prose, &analysis->requests, finding);
    } else {
        tell_times(prose, finding);
    }
    if (finding->stalls.stuck) {
        buffer_printf(&prose->line, "%s, when the recording ended; stallview threads shows %s",
                      format_counted(finding->stalls.stuck, "thread").text,
                      finding->stalls.stuck == 1 ? "it" : "them");
        prose_end_line(prose, "   Stuck:   ", "- Stuck: ");
    }
    static const struct {
        finding_words *say;
        const char *in_text, *in_markdown;
    } lines[] = {
        {finding_append_precision, "   Caution: ", "- Caution: "},
        {finding_append_pause_parts, "   Parts:   ", "- Parts: "},
        {finding_append_heap, "   Heap:    ", "- Heap: "},
        {finding_append_allocators, "   Most by: ", "- Allocated most: "},
        {finding_append_monitor, "   Monitor: ", "- Monitor: "},
        {finding_append_pool, "   Pool:    ", "- Pool: "},
        {finding_append_tasks, "   Busy in: ", "- Busy in: "},
        {finding_append_rivals, "   Rivals:  ", "- Rivals: "},
        {finding_append_hosts, "   Hosts:   ", "- Hosts: "},
        {finding_append_threads, "   Threads: ", "- Threads: "},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        lines[i].say(finding, &prose->line);
        prose_end_if_any(prose, lines[i].in_text, lines[i].in_markdown);
    }
    size_t repeated = 0;
    for (size_t i = 0; i < finding->advice.count; i++) {
        if (was_advised(findings, at, finding->advice.items[i].change))
            repeated++;
        else
            advice_append(&finding->advice.items[i], &prose->line);
        prose_end_if_any(prose, "   Advice:  ", "- Advice: ");
    }
    if (repeated && repeated == finding->advice.count)
        prose_say(prose, "   Advice:  ", "- Advice: ", "As above.");
}
