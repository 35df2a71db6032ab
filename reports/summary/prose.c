/* The summary as text or Markdown: the answer, the table, and the other findings in brief or in
 * full. */
#include "reports/summary/parts.h"
#include "reports/tables/hosts.h"
#include "reports/tables/request_tables.h"
#include "reports/words/answer.h"
#include "reports/words/cost.h"
#include "reports/words/findings.h"
#include "reports/words/hangs.h"
#include "reports/words/jvm.h"
#include "reports/words/requests.h"
#include "reports/words/roots.h"
#include "reports/words/verdict.h"
#include "schema/thresholds.h"

enum {
    TOLD_IN_BRIEF = 4, /* findings; the rest share a line */
    NAMED_SMALL = 4,
    TOLD_WARNINGS = 2,
};

/* Those that matter: the first, hangs, and those with a real share of the delay or of the stalled
 * time. */
static size_t brief_count(const struct findings *findings)
{
    size_t count = 0;
    for (; count < MIN_OF(findings->list.count, TOLD_IN_BRIEF); count++) {
        const struct finding *finding = &findings->list.items[count];
        if (count && !finding->hang && !finding->overflow.dropped &&
            finding_share(finding) < REAL_SHARE)
            break;
    }
    return count;
}

/* The first advice, and what it is expected to bring. */
static void tell_fix(struct prose *prose, const struct analysis *analysis, size_t at)
{
    const struct findings *findings = &analysis->verdict.findings;
    const struct finding *finding = findings_at(findings, at);
    const char *change = finding->advice.count ? finding->advice.items[0].change : NULL;
    for (size_t i = 0; change && i < MIN_OF(at, brief_count(findings)); i++)
        if (findings->list.items[i].advice.count &&
            findings->list.items[i].advice.items[0].change == change)
            change = "As above.";
    if (change)
        prose_say(prose, at ? "   Fix:  " : "Fix:  ", "\n- Fix: ", change);
    answer_append_gain(&analysis->requests, finding, &prose->line);
    prose_end_if_any(prose, at ? "   Gain: " : "Gain: ", "- Gain: ");
    finding_append_precision(finding, &prose->line);
    prose_end_if_any(prose, at ? "   Note: " : "Note: ", "- Note: ");
}

static void tell_answer(struct prose *prose, const struct summary *summary)
{
    const struct analysis *analysis = &summary->analysis;
    answer_append(analysis, &prose->line);
    prose_end_if_any(prose, "", "# ");
    if (findings_at(&analysis->verdict.findings, 0))
        tell_fix(prose, analysis, 0);
    putc('\n', prose->out);
}

static void tell_small(struct prose *prose, const struct findings *findings, size_t from)
{
    size_t to = MIN_OF(findings->list.count, from + NAMED_SMALL);
    for (size_t i = from; i < to; i++) {
        const struct finding *finding = &findings->list.items[i];
        buffer_printf(&prose->line, "%s%s%s", i > from ? ", " : "", finding->topic.cause_name,
                      finding->place.method ? " in " : "");
        if (finding->place.method)
            code_place_append(&finding->place, 0, &prose->line);
        buffer_printf(&prose->line, " (%.1f%%)", 100 * finding_share(finding));
    }
    if (to < findings->list.count)
        buffer_printf(&prose->line, " and %zu more", findings->list.count - to);
    prose_end_if_any(prose, "Smaller: ", "\nSmaller: ");
}

/* After the first, which is the answer. */
static void tell_briefly(struct prose *prose, const struct analysis *analysis)
{
    const struct findings *findings = &analysis->verdict.findings;
    size_t number = 1;
    for (size_t i = 1; findings_at(findings, i); i++) {
        if (i >= brief_count(findings) && i < findings->list.count)
            continue;
        struct short_text prefix;
        snprintf(prefix.text, sizeof prefix.text, "%s%zu. ", number == 1 ? "\n" : "", number + 1);
        number++;
        finding_append_answer(findings_at(findings, i), &prose->line);
        prose_end_line(prose, prefix.text, "\n## ");
        tell_fix(prose, analysis, i);
    }
}

static void tell_stalls(struct prose *prose, const struct summary *summary)
{
    const struct analysis *analysis = &summary->analysis;
    const struct findings *findings = &analysis->verdict.findings;
    size_t told = summary_told_count(findings);
    int64_t rest = findings->omitted_ns;
    for (size_t i = told; i < findings->list.count; i++)
        rest = add_saturating(rest, findings->list.items[i].stalls.self_ns);
    buffer_printf(&prose->line, "%sThreads stalled for %s in all.",
                  findings_at(findings, 0) ? ""
                                           : "No findings: nothing that was recorded stands out. ",
                  format_duration(findings->total_ns).text);
    prose_end_line(prose, "", "\n");
    if (!summary->tells_all) {
        tell_small(prose, findings, brief_count(findings));
        return;
    }
    for (size_t i = 0; i < told; i++)
        summary_tell_finding(prose, analysis, i);
    if (told && rest) {
        buffer_printf(&prose->line,
                      "Smaller stalls, and the waits of the JVM's own threads, add up to %s.",
                      format_duration(rest).text);
        prose_end_line(prose, "\n", "\n");
    }
}

static void write_table(struct prose *prose, struct table *table)
{
    putc('\n', prose->out);
    prose_table(prose, table);
}

static void tell_hosts(struct prose *prose, const struct analysis *analysis)
{
    if (!analysis->hosts.list.count)
        return;
    struct table table = hosts_table(analysis);
    write_table(prose, &table);
    prose_say(prose, "\n", "\n", HOSTS_NOTE);
}

static void tell_percentiles(struct prose *prose, const struct requests *requests,
                             const char *text_prefix)
{
    struct table sides = {0};
    if (requests->count > requests->unanswered) {
        requests_append_threshold(requests, &prose->line);
        buffer_append_text(&prose->line, requests->unanswered ? ", or unanswered; " : "; ");
    }
    buffer_append_text(&prose->line, "stallview requests lists the slowest.");
    prose_end_line(prose, text_prefix, "\n");
    requests_sides_table(requests, &sides);
    write_table(prose, &sides);
}

static void tell_innocent(struct prose *prose, const struct summary *summary)
{
    const struct verdict *verdict = &summary->analysis.verdict;
    bool first = true;
    for (size_t i = 0; i < verdict->innocent.count; i++) {
        const struct innocent *innocent = &verdict->innocent.items[i];
        if (!innocent->misleads && !summary->tells_all)
            continue;
        buffer_printf(&prose->line, "%s (%s %s%s, %s)", method_short_name(innocent->topic.subject),
                      innocent->topic.cause_name,
                      cause_has(innocent->topic.cause, IS_RUNNING) ? "about " : "",
                      format_duration(innocent->total_ns).text, innocence_words[innocent->reason]);
        prose_end_line(prose, first ? "Busy but innocent: " : "                   ",
                       first ? "\nBusy but innocent:\n\n- " : "- ");
        first = false;
    }
}

static void tell_subject(struct prose *prose, const struct summary *summary)
{
    prose_say(prose, "", "\n", summary->subject);
    if (prose->markdown && *summary->platform)
        prose_say(prose, "", "\n", summary->platform);
}

static void tell_quality_in_brief(struct prose *prose, const struct summary *summary)
{
    const struct data_quality *quality = &summary->analysis.quality;
    putc('\n', prose->out);
    const struct sentences *warnings = &summary->caveats.warnings;
    for (size_t i = 0; i < MIN_OF(warnings->count, TOLD_WARNINGS); i++)
        prose_say(prose, "Warning: ", "\n**Warning:** ", warnings->items[i]);
    if (quality->input.kind == INPUT_RECORDING)
        data_quality_append_losses(quality, &prose->line);
    const char *comma = prose->line.size ? ", " : "";
    if (quality->log_clocks.is_assumed)
        buffer_printf(&prose->line, "%sclocks assumed to agree", comma);
    else if (quality->log_clocks.error_ns >= 0)
        buffer_printf(&prose->line, "%sclocks within %s", comma,
                      format_duration(quality->log_clocks.error_ns).text);
    else if (quality->log_clocks.count)
        buffer_printf(&prose->line, "%sclocks as given", comma);
    buffer_printf(&prose->line, "%s--all adds ", prose->line.size ? ". " : "");
    if (warnings->count > TOLD_WARNINGS)
        buffer_printf(&prose->line, "%s, ",
                      format_counted((int64_t)warnings->count - TOLD_WARNINGS, "warning").text);
    buffer_append_text(&prose->line, "the evidence, prices and what was not recorded.");
    prose_end_line(prose, "", "\n");
}

/* What comes before all else: a hang, requests without a reply, or that none can be seen. */
static void tell_alarms(struct prose *prose, const struct analysis *analysis)
{
    const struct verdict *verdict = &analysis->verdict;
    for (size_t i = 0; i < verdict->findings.hangs.list.count; i++) {
        const struct hang *hang = &verdict->findings.hangs.list.items[i];
        hang_append_headline(hang, &prose->line);
        prose_end_line(prose, "", "# ");
        for (size_t j = 0; j < hang->groups.count && hang->kind != HANG_PROCESS; j++) {
            stuck_group_append(&hang->groups.items[j], &prose->line);
            prose_end_line(prose, " - ", j ? "- " : "\n- ");
        }
        if (hang->omitted_threads && hang->kind != HANG_PROCESS) {
            buffer_printf(&prose->line, "and %s more", format_count(hang->omitted_threads).text);
            prose_end_line(prose, " - ", "- ");
        }
        putc('\n', prose->out);
    }
    verdict_append_unanswered(verdict, &analysis->requests, &prose->line);
    if (!analysis->requests.count)
        requests_append_unseen(&analysis->unseen, false, &prose->line);
    if (prose->line.size) {
        prose_end_line(prose, "", "# ");
        putc('\n', prose->out);
    }
}

static void tell_remarks(struct prose *prose, const struct verdict *verdict)
{
    for (size_t i = 0; verdict_append_remark(verdict, i, &prose->line); i++)
        prose_end_line(prose, "", "\n");
}

/* What the line of figures alone would hide. */
static void tell_context(struct prose *prose, const struct analysis *analysis)
{
    requests_append_unseen(&analysis->unseen, true, &prose->line);
    prose_end_if_any(prose, "", "\n");
    typical_append(&analysis->verdict.typical, &analysis->requests, &prose->line);
    prose_end_if_any(prose, "", "\n");
}

static void tell_verdict(struct prose *prose, const struct summary *summary)
{
    const struct analysis *analysis = &summary->analysis;
    const struct verdict *verdict = &analysis->verdict;
    const struct requests *requests = &analysis->requests;
    size_t rows =
        summary->tells_all ? verdict->findings.list.count : brief_count(&verdict->findings);
    tell_subject(prose, summary);
    requests_append_figures(requests, &prose->line);
    buffer_append_text(&prose->line, ". ");
    verdict_append_outcome(verdict, &prose->line);
    prose_end_line(prose, "", "\n");
    tell_context(prose, analysis);
    if (rows) {
        struct table table = {0};
        verdict_table(verdict, rows, &table);
        write_table(prose, &table);
    }
    tell_small(prose, &verdict->findings, rows);
    if (verdict->located && summary->tells_all)
        prose_say(prose, "", "\n", VERDICT_LOCATED);
    verdict_append_hint(verdict, requests, &prose->line);
    prose_end_if_any(prose, "", "\n");
    tell_remarks(prose, verdict);
    tell_innocent(prose, summary);
    if (summary->tells_all)
        tell_percentiles(prose, requests, "\n");
    tell_hosts(prose, analysis);
    for (size_t i = 0; summary->tells_all && i < rows; i++)
        summary_tell_finding(prose, analysis, i);
}

/* Where there is no verdict on slow requests. */
static void tell_plainly(struct prose *prose, const struct summary *summary)
{
    const struct analysis *analysis = &summary->analysis;
    tell_subject(prose, summary);
    if (analysis->requests.count) {
        requests_append_headline(&analysis->requests, &prose->line);
        prose_end_line(prose, "", "\n");
        tell_context(prose, analysis);
        tell_percentiles(prose, &analysis->requests, "");
        putc('\n', prose->out);
    }
    tell_hosts(prose, analysis);
    tell_remarks(prose, &analysis->verdict);
    if (analysis->quality.no_faults && !analysis->verdict.findings.total_ns &&
        !analysis->verdict.findings.list.count)
        prose_say(prose,
                  "No stalls to show: ", "\nNo stalls to show: ", analysis->quality.no_faults);
    else
        tell_stalls(prose, summary);
}

static void tell_costs(struct prose *prose, const struct costs *costs)
{
    bool has_probes = false;
    for (size_t i = 0; i < costs->list.count; i++) {
        const struct cost *cost = &costs->list.items[i];
        buffer_append_text(&prose->line, "Cost of recording");
        if (costs->list.count > 1) {
            buffer_append_text(&prose->line, " ");
            cost_append_name(cost, &prose->line);
        }
        buffer_append_text(&prose->line, ": ");
        cost_append_prose(cost, &prose->line);
        prose_end_line(prose, "   ", "- ");
        has_probes |= cost->figures[COST_PROBES] >= 0;
    }
    if (has_probes)
        prose_say(prose, "   ", "- ", COST_NOTE);
}

static void tell_quality(struct prose *prose, const struct summary *summary)
{
    const struct data_quality *quality = &summary->analysis.quality;
    const struct caveat_words *caveats = &summary->caveats;
    prose_say(prose, "\n", "\n## ", "How far to trust this");
    fputs(prose->markdown ? "\n" : "", prose->out);
    if (quality->input.kind == INPUT_RECORDING && quality->complete && !quality->has_losses)
        prose_say(prose, "   ", "- ",
                  quality->has_deleted ? "What was kept is whole, and no events were lost."
                                       : "The recording is whole, and no events were lost.");
    for (size_t i = 0; i < caveats->warnings.count; i++)
        prose_say(prose, "   Warning: ", "- **Warning:** ", caveats->warnings.items[i]);
    for (size_t i = 0; i < caveats->notes.count; i++)
        prose_say(prose, "   ", "- ", caveats->notes.items[i]);
    tell_costs(prose, &quality->costs);
}

static int tell_findings(struct db *db, struct prose *prose, const struct summary *summary)
{
    const struct analysis *analysis = &summary->analysis;
    const struct findings *findings = &analysis->verdict.findings;
    tell_alarms(prose, analysis);
    tell_answer(prose, summary);
    (analysis->verdict.basis == BASIS_SLOW_REQUESTS ? tell_verdict : tell_plainly)(prose, summary);
    if (!summary->tells_all)
        tell_briefly(prose, analysis);
    for (size_t i = 0; summary->tells_all && i < findings->untimed.count; i++)
        summary_tell_finding(prose, analysis, summary_told_count(findings) + i);
    int error = db->filter.vthread ? summary_tell_vthread(db, prose) : 0;
    return error ? error : summary_tell_events(db, prose);
}

int summary_write_prose(struct db *db, const struct summary *summary, bool markdown, FILE *out)
{
    bool has_only_samples = summary->analysis.quality.input.kind == INPUT_CAPTURE;
    struct prose prose = {out, markdown, .wraps = !has_only_samples};
    int error =
        has_only_samples ? summary_tell_methods(db, &prose) : tell_findings(db, &prose, summary);
    if (!error)
        (summary->tells_all || has_only_samples ? tell_quality : tell_quality_in_brief)(&prose,
                                                                                        summary);
    buffer_free(&prose.line);
    return error;
}
