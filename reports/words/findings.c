#include "reports/words/findings.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/stalls/rivals.h"
#include "reports/words/counters.h"
#include "reports/words/jvm.h"
#include "reports/words/roots.h"

enum {
    EVIDENCE_BYTES = 60 /* of a detail; the evidence is one cell of a table */
};

void method_append(const char *method, int64_t line, struct buffer *out)
{
    buffer_append_text(out, method);
    if (line)
        buffer_printf(out, ":%" PRId64, line);
}

void place_append_range(const struct code_place *place, struct buffer *out)
{
    if (place->from_line)
        buffer_printf(out, ":~%" PRId64, place->from_line);
    if (place->to_line > place->from_line)
        buffer_printf(out, "-%" PRId64, place->to_line);
}

void code_place_append(const struct code_place *place, size_t most, struct buffer *out)
{
    size_t count = MIN_OF(place->caller_count, most);
    method_append(method_short_name(place->method), place->line, out);
    place_append_range(place, out);
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i ? ", " : " (from ");
        method_append(method_short_name(place->callers[i].method), place->callers[i].line, out);
    }
    buffer_append_text(out, count ? ")" : "");
}

void text_append_start(const char *text, size_t most, struct buffer *out)
{
    size_t size = strnlen(text, most);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    buffer_printf(out, "%.*s%s", (int)size, text, text[size] ? "…" : "");
}

void finding_append_caller(const struct finding *finding, struct buffer *out)
{
    if (!finding->caller.method)
        return;
    buffer_append_text(out, " from ");
    method_append(method_short_name(finding->caller.method), finding->caller.line, out);
    if (finding->other_callers)
        buffer_printf(out, " and %s more", format_count(finding->other_callers).text);
}

void finding_append_place(const struct finding *finding, struct buffer *out)
{
    method_append(finding->place.method ? finding->place.method
                  : finding->is_spread  ? "many methods"
                                        : "(no stack)",
                  finding->place.line, out);
    place_append_range(&finding->place, out);
    finding_append_caller(finding, out);
}

static void append_delay(const struct pause_delay *delay, struct buffer *out)
{
    static const char *const words[CAUSE_COUNT][2] = {
        [CAUSE_MAJOR_FAULT] = {"its workers took major page faults", "a major page fault"},
        [CAUSE_THP_FAULT] = {"its workers took huge-page faults", "a huge-page fault"},
        [CAUSE_MINOR_FAULT] = {"its workers took minor page faults", "a minor page fault"},
        [CAUSE_THROTTLED] = {"its workers were throttled", "CPU throttling"},
        [CAUSE_FILE_IO] = {"file I/O", "file I/O"},
        [CAUSE_RUN_QUEUE] = {NULL, "a wait for a CPU"},
    };
    const char *what = words[cause_id_of(delay->cause)][delay->in_reaching];
    buffer_printf(out, "slow to %s: %s", delay->in_reaching ? "reach" : "collect",
                  what                               ? what
                  : cause_find(delay->cause)         ? delay->cause
                  : strcmp(delay->cause, "jvm") == 0 ? "work inside the JVM"
                                                     : "a long loop");
    if (delay->place.method) {
        buffer_append_text(out, " in ");
        method_append(delay->place.method, delay->place.line, out);
    }
    if (delay->thread)
        buffer_printf(out, " (thread %s)", delay->thread);
    buffer_printf(out, ", for %s of %s", format_duration(delay->total_ns).text,
                  format_counted(delay->pauses, "pause").text);
    if (delay->inferred)
        buffer_printf(out, " (%s inferred)", format_count(delay->inferred).text);
}

void finding_append_delays(const struct finding *finding, struct buffer *out)
{
    for (size_t i = 0; i < finding->stalls.delay_count; i++) {
        buffer_append_text(out, i ? "; " : "");
        append_delay(&finding->stalls.delays[i], out);
    }
}

static void append_overflow(const struct overflow *overflow, struct buffer *out)
{
    buffer_printf(out, "%s dropped at port %" PRId64 ", backlog %" PRId64,
                  format_counted(overflow->dropped, "packet").text, overflow->port,
                  overflow->backlog);
}

void finding_append_detail(const struct finding *finding, struct buffer *out)
{
    if (finding->kind == FINDING_OF_COUNTERS)
        counter_reading_append(&finding->counters, out);
    else if (finding->overflow.dropped)
        append_overflow(&finding->overflow, out);
    else if (finding->interpreted)
        buffer_append_text(out, interpreted_reason_names[finding->interpreted]);
    else if (finding->stalls.detail.text)
        buffer_printf(out, "%s%s", finding->stalls.detail.text,
                      finding->stalls.delay_count ? "; " : "");
    finding_append_delays(finding, out);
    if (finding->stalls.detail.text && (finding->peer.device || finding->peer.is_throttled))
        buffer_append_text(out, finding->peer.device ? " " : ", ");
    finding_append_device(finding, out);
}

static void append_others(const struct leaders *leaders, struct buffer *out)
{
    if (leaders->others)
        buffer_printf(out, " and %s more", format_count(leaders->others).text);
}

void finding_append_threads(const struct finding *finding, struct buffer *out)
{
    const struct leaders *holders = &finding->stalls.holders;
    for (size_t i = 0; i < holders->count; i++)
        buffer_printf(out, "%s %" PRId64,
                      i                    ? ","
                      : holders->count > 1 ? "held by virtual threads"
                                           : "held by virtual thread",
                      holders->each[i].number);
    append_others(holders, out);

    const struct ratio *ratio = finding->counters.ratio;
    const struct leaders *pools = ratio ? &finding->counters.pools : &finding->stalls.pools;
    for (size_t i = 0; i < pools->count; i++) {
        buffer_printf(out, "%s%s", i ? ", " : "", pools->each[i].name);
        if (ratio)
            buffer_printf(out, " (%s)", ratio_format(ratio, pools->each[i].value).text);
        else if (pools->each[i].number > 1)
            buffer_printf(out, " (%" PRId64 " threads)", pools->each[i].number);
    }
    if (pools->others)
        buffer_printf(out, " and %" PRId64 " more", pools->others);
}

void finding_append_hosts(const struct finding *finding, struct buffer *out)
{
    const struct leaders *hosts = &finding->hosts;
    for (size_t i = 0; i < hosts->count; i++) {
        buffer_printf(out, "%s%s", i ? ", " : "", hosts->each[i].name);
        if (i || hosts->each[i].value < 1)
            buffer_printf(out, " (%.0f%%)", 100 * hosts->each[i].value);
    }
    append_others(hosts, out);
    if (finding->advised_host && finding->advice.count)
        buffer_printf(out, "%sthe advice is for the settings of %s", hosts->count ? "; " : "",
                      finding->advised_host);
}

static void append_brief_detail(const struct finding *finding, struct buffer *out)
{
    static const char *const plainer[][2] = {
        {"anon", "off-heap memory"},         {"heap", "the Java heap"},
        {"code", "the code cache"},          {"stack", "thread stacks"},
        {"cgroup", "at the cgroup's limit"}, {"host", "the host ran short"},
    };
    const struct stall_detail *detail = &finding->stalls.detail;
    const char *text = detail->text, *slash = strrchr(text, '/');
    bool is_call = cause_has(finding->topic.cause, IS_CALL), is_path = *text == '/' && slash[1];
    for (size_t i = 0; i < COUNT_OF(plainer); i++)
        if (strcmp(plainer[i][0], detail->text) == 0)
            text = plainer[i][1];
    if (detail->reason && strcmp(detail->reason, "System.gc()") == 0)
        text = detail->reason;
    if (is_path && strstr(text, "/hsperfdata_"))
        slash = strstr(text, "/hsperfdata_");
    if (is_call || detail->pinned_by)
        text_append_start(detail->text, EVIDENCE_BYTES, out);
    else if (finding->topic.cause != CAUSE_COMPACTION) /* the kernel's result says little */
        buffer_append_text(out, is_path ? slash + 1 : text);
    if ((is_path || is_call) && finding->effect.other_details)
        buffer_printf(out, " and %s more", format_count(finding->effect.other_details).text);
}

static void append_subject(const struct finding *finding, struct buffer *out)
{
    if (finding->stalls.detail.text)
        append_brief_detail(finding, out);
    else if (finding->effect.called)
        buffer_append_text(out, method_short_name(finding->effect.called));
    else if (finding->topic.cause == CAUSE_MONITOR && finding->topic.subject)
        buffer_append_text(out, "entering synchronized");
}

/* Where that is the whole of the evidence, it returns true. */
static bool append_whole_subject(const struct finding *finding, struct buffer *out)
{
    enum cause_id cause = finding->topic.cause;
    const struct rival *leader = rivals_leader(&finding->rivals);
    const struct rival *rival = leader ? leader : finding->rivals.each;
    if (finding->hang) {
        buffer_printf(out, "%s stuck", format_counted(finding->hang->threads, "thread").text);
    } else if (cause == CAUSE_OUTSIDE) {
        buffer_append_text(out, "only the client saw it");
    } else if (finding->overflow.dropped) {
        append_overflow(&finding->overflow, out);
    } else if (cause_has(cause, IS_OF_TCP) && !finding->stalls.detail.text) {
        buffer_append_text(out, "TCP held back the reply");
    } else if (finding->pool.name) {
        finding_append_pool(finding, out);
    } else if (finding->rivals.count && rival->kind != RIVAL_UNKNOWN) {
        rival_append(rival, out);
        buffer_printf(out, " had the CPU (%.0f%%)", 100 * rival->share);
    } else {
        return false;
    }
    return true;
}

void finding_append_subject(const struct finding *finding, struct buffer *out)
{
    size_t start = out->size;
    if (append_whole_subject(finding, out))
        return;
    finding_append_jvm_evidence(finding, out);
    if (out->size == start)
        append_subject(finding, out);
    if (finding->monitor.method && finding->monitor.method != finding->place.method)
        buffer_printf(out, " of %s", method_short_name(finding->monitor.method));
    if (finding->peer.is_throttled)
        buffer_printf(out, "%sthrottled by a cgroup", out->size > start ? ", " : "");
}

void finding_append_evidence(const struct finding *finding, struct buffer *out)
{
    const struct request_effect *effect = &finding->effect;
    enum cause_id cause = finding->topic.cause;
    const char *unit = causes[cause].unit ? causes[cause].unit : "wait";
    size_t start = out->size;
    if (append_whole_subject(finding, out))
        return;
    finding_append_subject(finding, out);

    bool is_first = out->size == start,
         counts_one = is_first || cause_has(cause, IS_FAULT | IS_RUNNING);
    if (cause_has(cause, STOPS_PROCESS)) {
        buffer_printf(out, "%s%s", is_first ? "" : ", ", format_counted(effect->stalls, unit).text);
        return;
    }
    if (effect->stalls_each >= (counts_one ? 1 : 2))
        buffer_printf(out, "%s%s%s", is_first ? "" : ", ",
                      format_counted(effect->stalls_each, unit).text,
                      effect->requests > 1 ? " each" : "");
    else if (is_first && !effect->stalls && !cause_has(cause, IS_RUNNING))
        buffer_append_text(out, "waits under the threshold");
    if (effect->behind)
        buffer_printf(out, "%s%s queued behind it", out->size > start ? ", " : "",
                      format_count(effect->behind).text);
}

void advice_append(const struct advice *advice, struct buffer *out)
{
    buffer_printf(out, "%s Evidence: %s Price: %s", advice->change, advice->evidence,
                  advice->price);
}
