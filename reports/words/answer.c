#include "reports/words/answer.h"

#include <string.h>

#include "reports/words/roots.h"
#include "reports/words/verdict.h"

void finding_append_name(const struct finding *finding, struct buffer *out)
{
    buffer_append_text(out, cause_title(finding->topic.cause_name));
    if (finding->place.method) {
        buffer_append_text(out, finding->topic.cause == CAUSE_SAFEPOINT ? " caused by " : " in ");
        code_place_append(&finding->place, 0, out);
        finding_append_caller(finding, out);
    } else if (finding->pool.name) {
        buffer_printf(out, " (%s)", finding->pool.name);
    }
    buffer_append_text(out, finding->topic.process ? " of " : "");
    finding_append_process(finding, out);
}

static const char *way_of(const struct finding *finding)
{
    enum cause_id cause = finding->topic.cause;
    return finding->inferred                 ? ", as overlap in time suggests"
           : finding->via_count              ? ""
           : cause_has(cause, STOPS_PROCESS) ? ", by stopping every thread"
           : 2 * finding->effect.behind > finding->effect.requests
               ? ", mostly as they queued behind it"
           : finding_is_placeless(finding) || finding->is_located ? ""
                                                                  : ", on their own threads";
}

static void append_time(const struct finding *finding, struct buffer *out)
{
    enum cause_id cause = finding->topic.cause;
    buffer_printf(out,
                  cause_has(cause, IS_RUNNING)       ? " took about %s of CPU"
                  : cause_has(cause, IS_OF_REQUESTS) ? " added %s to requests"
                                                     : " held threads up for %s",
                  format_duration(finding->stalls.total_ns).text);
    if (finding->stalls.count > 1 && finding->stalls.max_ns)
        buffer_printf(out, ", up to %s at a time", format_duration(finding->stalls.max_ns).text);
}

void finding_append_answer(const struct finding *finding, struct buffer *out)
{
    SCOPED(buffer) more = {0};
    finding_append_name(finding, out);
    if (finding->effect.requests)
        buffer_printf(out, " slowed %s by %s%s%s",
                      format_counted(finding->effect.requests, "request").text,
                      format_duration(finding->effect.each_ns).text,
                      finding->effect.requests > 1 ? " each" : "", way_of(finding));
    else if (finding->kind != FINDING_OF_COUNTERS && !finding->overflow.dropped)
        append_time(finding, out);
    finding_append_path(finding, &more);
    if (more.size) {
        buffer_printf(out, ": %s", buffer_text(&more));
        return;
    }
    if (finding->effect.requests)
        finding_append_subject(finding, &more);
    else
        finding_append_detail(finding, &more);
    buffer_printf(out, "%s%s.", more.size ? ": " : "", buffer_text(&more));
}

void answer_append(const struct analysis *analysis, struct buffer *out)
{
    const struct verdict *verdict = &analysis->verdict;
    const struct finding *first = findings_at(&verdict->findings, 0);
    bool has_verdict = verdict->basis == BASIS_SLOW_REQUESTS;
    if (first && first->hang)
        return;
    if (has_verdict && !verdict->findings.list.count) {
        buffer_printf(out, "No cause was found for the %s.",
                      format_counted((int64_t)verdict->slow.count, "slow request").text);
        return;
    }
    if (!has_verdict)
        verdict_append_outcome(verdict, out);
    else if (verdict->unexplained_share > 0.5)
        buffer_append_text(out, "Most of the delay is unexplained.");
    if (first) {
        buffer_append_text(out, out->size ? " " : "");
        finding_append_answer(first, out);
    }
}

void answer_append_gain(const struct requests *requests, const struct finding *finding,
                        struct buffer *out)
{
    const struct request_effect *effect = &finding->effect;
    const struct durations *all = &requests->durations[SIDE_EITHER];
    if (finding->kind != FINDING_OF_REQUESTS || requests->count == requests->unanswered)
        return;
    const struct {
        const char *name;
        int64_t now, after;
    } figures[] = {
        {"p99", durations_percentile(all, P99), effect->p99_after_change_ns},
        {"its route's p99", finding->route ? durations_percentile(&finding->route->times, P99) : 0,
         effect->route_p99_without_ns},
        {"p99.9", durations_percentile(all, P999), effect->p999_without_ns},
    };
    /* The others are of the wait being gone, which unpinning does not bring about. */
    size_t count = effect->p99_after_change_ns > effect->p99_without_ns ? 1 : COUNT_OF(figures);
    for (size_t i = 0; i < count; i++) {
        if ((double)figures[i].after >= REAL_GAIN * (double)figures[i].now)
            continue;
        buffer_printf(out, "%s%s from %s to about %s.", figures[i].name, verdict_side(requests),
                      format_duration(figures[i].now).text, format_duration(figures[i].after).text);
        return;
    }
    buffer_printf(out, "little in p99%s, which stays near %s for other reasons.",
                  verdict_side(requests), format_duration(figures[0].now).text);
}
