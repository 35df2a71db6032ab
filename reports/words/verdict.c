#include "reports/words/verdict.h"
#include "reports/words/roots.h"

#include <math.h>
#include <string.h>

enum {
    EVIDENCE_WIDTH = 60,  /* the finding's detail has the rest */
    TOLD_PARTS = 3,       /* of a typical request */
    LEAST_TOLD_PART = 10, /* a tenth */
};

/* Classes of the same name in two packages keep their packages. */
static const char *name_among(const struct findings *findings, const char *method)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const char *other = findings->list.items[i].place.method;
        if (other && strcmp(other, method) != 0 &&
            strcmp(method_short_name(other), method_short_name(method)) == 0)
            return method;
    }
    return method_short_name(method);
}

static void add_text(struct table *table, struct buffer *text)
{
    table_add(table, text->size ? TEXT_CELL(buffer_text(text)) : NULL_CELL);
    text->size = 0;
}

/* Cuts out the middle, since the figures are at the end. */
static void append_shortened(struct buffer *out, const char *text)
{
    size_t size = strlen(text), head = EVIDENCE_WIDTH / 2, tail = size - EVIDENCE_WIDTH / 2;
    if (size <= EVIDENCE_WIDTH + 3) {
        buffer_append_text(out, text);
        return;
    }
    while (head && (text[head] & 0xc0) == 0x80)
        head--;
    while ((text[tail] & 0xc0) == 0x80)
        tail++;
    buffer_printf(out, "%.*s...%s", (int)head, text, text + tail);
}

void verdict_table(const struct verdict *verdict, size_t count, struct table *table)
{
    static const char *const titles[] = {"CAUSE", "REQUESTS", "EACH", "SHARE", "WHERE", "EVIDENCE"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(table, titles[i], NULL);
    struct buffer text = {0}, evidence = {0};
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &verdict->findings.list.items[i];
        buffer_printf(&text, "%s%s", finding->topic.cause_name,
                      finding->inferred ? " (inferred)" : "");
        add_text(table, &text);
        if (finding->kind == FINDING_OF_REQUESTS)
            TABLE_ADD(table, COUNT_CELL(finding->effect.requests),
                      DURATION_CELL(finding->effect.each_ns),
                      SHARE_CELL(finding->effect.tail_share));
        else /* Its time is in no slow request that the server saw. */
            TABLE_ADD(table, NULL_CELL,
                      finding->stalls.max_ns ? DURATION_CELL(finding->stalls.max_ns) : NULL_CELL,
                      NULL_CELL);
        bool spans_methods = finding->is_spread || finding->topic.basis != TOPIC_BY_METHOD;
        buffer_append_text(&text, finding->pool.name ? "pool " : "");
        method_append(finding->pool.name ? finding->pool.name
                      : finding->place.method
                          ? name_among(&verdict->findings, finding->place.method)
                      : finding_is_of_heap(finding)   ? "(the heap)"
                      : finding_is_placeless(finding) ? "-"
                      : spans_methods                 ? "(any method)"
                                                      : "(no stack)",
                      finding->place.line, &text);
        place_append_range(&finding->place, &text);
        finding_append_caller(finding, &text);
        buffer_append_text(&text, finding->topic.process ? ", " : "");
        finding_append_process(finding, &text);
        add_text(table, &text);
        evidence.size = 0;
        finding_append_evidence(finding, &evidence);
        append_shortened(&text, buffer_text(&evidence));
        add_text(table, &text);
    }
    buffer_free(&text);
    buffer_free(&evidence);
}

void verdict_append_effect(const struct finding *finding, struct buffer *out)
{
    double percent = 100 * finding->effect.tail_share;
    buffer_printf(out, "%s %s %s; %.*f%% of all the slow requests' extra time.",
                  format_duration(finding->effect.each_ns).text,
                  finding->effect.requests == 1 ? "more in" : "more in each of",
                  format_counted(finding->effect.requests, "slow request").text, percent < 10,
                  percent);
    if (finding->effect.behind && finding->topic.cause != CAUSE_SAFEPOINT)
        buffer_printf(out, " Of them, %s only waited behind other work that had it.",
                      format_count(finding->effect.behind).text);
}

const char *verdict_side(const struct requests *requests)
{
    return requests->durations[SIDE_CLIENT].count ? " at the client" : "";
}

static void append_change(struct buffer *out, const char *name, int64_t before, int64_t after)
{
    struct short_text from = format_duration(before), to = format_duration(after);
    if (strcmp(from.text, to.text) == 0)
        buffer_printf(out, "%s stays %s", name, from.text);
    else
        buffer_printf(out, "%s from %s to %s", name, from.text, to.text);
}

void verdict_append_estimate(const struct requests *requests, const struct finding *finding,
                             struct buffer *out)
{
    if (requests->count == requests->unanswered) {
        buffer_append_text(out, "not known, as no request was answered.");
        return;
    }
    const struct durations *all = &requests->durations[SIDE_EITHER];
    if (finding->route) {
        append_change(out, "its route's p99", durations_percentile(&finding->route->times, P99),
                      finding->effect.route_p99_without_ns);
        buffer_append_text(out, "; of all requests, ");
    }
    append_change(out, "p99", durations_percentile(all, P99), finding->effect.p99_without_ns);
    append_change(out, ", p99.9", durations_percentile(all, P999), finding->effect.p999_without_ns);
    buffer_printf(out, "%s (an estimate).", verdict_side(requests));
    int64_t joint = finding->effect.p99_after_change_ns;
    if (strcmp(format_duration(joint).text, format_duration(finding->effect.p99_without_ns).text) !=
        0)
        buffer_printf(out,
                      joint < finding->effect.p99_without_ns
                          ? " Its advice cures other findings too, for a p99 of %s."
                          : " Its advice leaves the wait itself, for a p99 of %s.",
                      format_duration(joint).text);
}

void verdict_append_outcome(const struct verdict *verdict, struct buffer *out)
{
    static const char *const otherwise[BASIS_SLOW_REQUESTS] = {
        [BASIS_NO_REQUESTS] = "No requests were seen, so the findings are of all stalls.",
        [BASIS_FEW_REQUESTS] =
            "The requests are too few to go by, so the findings are of all stalls.",
        [BASIS_NONE_SLOW] = "No request stands out, so the findings are of all stalls.",
        [BASIS_NO_RECORDING] = "A log alone cannot tell why a request was slow.",
    };
    int64_t slow = (int64_t)verdict->slow.count;
    if (verdict->basis != BASIS_SLOW_REQUESTS) {
        buffer_append_text(out, otherwise[verdict->basis]);
        return;
    }
    buffer_printf(out, "%s: %s explained, ", format_counted(slow, "slow request").text,
                  format_count(verdict->explained).text);
    if (verdict->located)
        buffer_printf(out, "%s located, ", format_count(verdict->located).text);
    buffer_printf(out, "%s not.", format_count(slow - verdict->explained - verdict->located).text);
}

void verdict_append_unanswered(const struct verdict *verdict, const struct requests *requests,
                               struct buffer *out)
{
    const struct hangs *hangs = &verdict->findings.hangs;
    for (size_t i = 0; i < hangs->list.count; i++)
        if (hangs->list.items[i].requests)
            return;
    if (requests->unanswered)
        buffer_printf(
            out,
            "%s request%s no reply when the recording ended, the oldest after %s. No stuck "
            "thread was found to hold %s.",
            format_count(requests->unanswered).text, requests->unanswered == 1 ? " had" : "s had",
            format_duration(requests->oldest_unanswered_ns).text,
            requests->unanswered == 1 ? "it" : "them");
}

static void append_parts(const struct typical *typical, struct buffer *out)
{
    buffer_append_text(out, format_duration(typical->ns).text);
    for (size_t i = 0; i < MIN_OF(typical->parts.count, TOLD_PARTS); i++) {
        const struct typical_part *part = &typical->parts.items[i];
        if (i && part->ns < typical->ns / LEAST_TOLD_PART)
            break;
        buffer_printf(out, "%s%s %s", i ? ", " : ": ", part->cause, format_duration(part->ns).text);
        if (cause_id_of(part->cause) == CAUSE_OUTSIDE)
            buffer_append_text(out, " (only the client saw it)");
        if (!part->place.method)
            continue;
        buffer_append_text(out, " in ");
        code_place_append(&part->place, 1, out);
    }
    buffer_append_text(out, ".");
}

void typical_append(const struct typical *typical, const struct requests *requests,
                    struct buffer *out)
{
    if (!typical->parts.count)
        return;
    buffer_printf(out, "A typical %srequest takes ", requests->unanswered ? "answered " : "");
    append_parts(typical, out);
}

static void append_contrast(const struct size_contrast *contrast, struct buffer *out)
{
    const char *what = contrast->is_of_replies ? "had replies of" : "were";
    buffer_printf(out, "The slow requests are larger: %s of %s %s about %s, and normal ones %s.",
                  format_count(contrast->large).text, format_count(contrast->slow).text, what,
                  format_size(contrast->large_bytes).text,
                  format_size(contrast->normal_bytes).text);
}

static void append_warm_up(const struct warm_up *warm_up, struct buffer *out)
{
    buffer_printf(out, "The JVM was still warming up: its compilers took %s of CPU in the first %s",
                  format_duration(warm_up->cpu_ns).text, format_duration(warm_up->dur).text);
    if (warm_up->end_offset)
        buffer_printf(out, ". --from %.0fs leaves that out.",
                      ceil((double)warm_up->end_offset / SECOND));
    else
        buffer_append_text(out, ", and had not finished. Warm it up for longer before you record.");
}

bool verdict_append_remark(const struct verdict *verdict, size_t at, struct buffer *out)
{
    const struct remarks *remarks = &verdict->remarks;
    if (at < remarks->designed_count) {
        const struct typical *designed = &remarks->designed[at];
        buffer_printf(out, "Slow by design, and judged by itself: %s, whose %s typically take ",
                      designed->route->name,
                      format_counted((int64_t)designed->route->times.count, "request").text);
        append_parts(designed, out);
        return true;
    }
    at -= remarks->designed_count;
    if (remarks->contrast.large && !at--) {
        append_contrast(&remarks->contrast, out);
        return true;
    }
    if (remarks->warm_up.cpu_ns && !at--) {
        append_warm_up(&remarks->warm_up, out);
        return true;
    }
    if (!remarks->poll.method || at)
        return false;
    buffer_printf(out,
                  "The waits in %s fill %.0f%% of their threads' time. If they are waits for work, "
                  "add --idle '%s', "
                  "and what lies between them is judged as requests are.",
                  method_short_name(remarks->poll.method), 100 * remarks->poll.share,
                  remarks->poll.method);
    return true;
}

const char *const innocence_words[] = {
    [AS_COMMON_IN_FAST_REQUESTS] = "as common in fast requests",
    [AS_COMMON_AT_OTHER_TIMES] = "as common when no request is slow",
    [ON_OTHER_THREADS] = "on threads that no request waited for",
};

void verdict_append_hint(const struct verdict *verdict, const struct requests *requests,
                         struct buffer *out)
{
    static const char *const hints[REMAINDER_COUNT] = {
        [REMAINDER_RUNNING] = "Most of it was spent running, with too few CPU samples to name a "
                              "method: record longer, or with -F 999.",
        [REMAINDER_QUEUED] = "Most of it passed before a thread read the request: the threads were "
                             "busy with ordinary work, or too few.",
        [REMAINDER_UNRECORDED] = "Nothing that was recorded accounts for most of it: record with "
                                 "--wait-threshold 100us and -F 999.",
        [REMAINDER_SMALL_STALLS] = "Most of it is in stalls that are small, or as common in fast "
                                   "requests: see stallview requests.",
    };
    if (verdict->remainder == REMAINDER_LITTLE)
        return;
    buffer_printf(out, "No finding explains %.0f%% of the slow requests' extra time. %s",
                  100 * verdict->unexplained_share, hints[verdict->remainder]);
    if (!requests->durations[SIDE_SERVER].count)
        buffer_append_text(out, " A log's times also include the network and the client.");
    for (size_t i = 0; i < verdict->sources_off.count; i++)
        buffer_printf(out, "%s%s",
                      i ? ", " : " Sources that were off: ", verdict->sources_off.items[i]);
    buffer_append_text(out, verdict->sources_off.count ? "." : "");
}
