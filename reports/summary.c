#include "reports/summary.h"

#include <inttypes.h>
#include <string.h>

#include "reports/causes.h"
#include "reports/escape.h"
#include "reports/findings.h"
#include "reports/request_tables.h"
#include "reports/times.h"
#include "reports/trust.h"
#include "reports/vthread.h"

enum {
    TEXT_WIDTH = 100,
    TOLD_GAPS = 5,
    TOLD_FINDINGS = 10 /* JSON has them all */
};

struct summary {
    struct findings findings;
    struct requests requests;
    struct trust trust;
    struct buffer subject;
    ARRAY(char *) life; /* sentences about the virtual thread that the filter names */
    char *no_faults;    /* why faults were not recorded, or NULL if they were */
};

/* The same prose goes out as plain text or as Markdown. */
struct prose {
    FILE *out;
    bool markdown;
    struct buffer line;
};

static void write_wrapped(FILE *out, const char *text, int indent)
{
    size_t room = TEXT_WIDTH - (size_t)indent;
    while (strlen(text) > room) {
        size_t cut = room;
        while (cut && text[cut] != ' ')
            cut--;
        if (!cut)
            break;
        escape_terminal(out, text, cut);
        fprintf(out, "\n%*s", indent, "");
        text += cut + 1;
    }
    escape_terminal(out, text, strlen(text));
}

/* Writes and empties `prose->line`, after the prefix for its format. */
static void end_line(struct prose *prose, const char *text_prefix, const char *markdown_prefix)
{
    const char *line = buffer_text(&prose->line);
    fputs(prose->markdown ? markdown_prefix : text_prefix, prose->out);
    if (prose->markdown)
        escape_markdown(prose->out, line, prose->line.size);
    else
        write_wrapped(prose->out, line, (int)strlen(text_prefix + strspn(text_prefix, "\n")));
    putc('\n', prose->out);
    prose->line.size = 0;
}

static void say(struct prose *prose, const char *text_prefix, const char *markdown_prefix,
                const char *text)
{
    buffer_append_text(&prose->line, text);
    end_line(prose, text_prefix, markdown_prefix);
}

/* Prose tells the worst that have times, and then all that have none. NULL past the last. */
static const struct finding *told_finding(const struct findings *findings, size_t at)
{
    size_t timed = MIN_OF(findings->list.count, TOLD_FINDINGS);
    if (at < timed)
        return &findings->list.items[at];
    return at - timed < findings->untimed.count ? &findings->untimed.items[at - timed] : NULL;
}

static bool was_advised(const struct findings *findings, size_t before, const char *advice)
{
    for (size_t at = 0; at < before; at++) {
        const struct finding *finding = told_finding(findings, at);
        for (size_t i = 0; i < finding->advice.count; i++)
            if (strcmp(finding->advice.items[i].change, advice) == 0)
                return true;
    }
    return false;
}

static void tell_times(struct prose *prose, const struct finding *finding)
{
    buffer_printf(&prose->line, "%s in %s stall%s, the longest %s",
                  format_duration(finding->total_ns).text, format_count(finding->count).text,
                  finding->count == 1 ? "" : "s", format_duration(finding->max_ns).text);
    if (finding->self_ns < finding->total_ns)
        buffer_printf(&prose->line, "; %s of that is already counted as pinning",
                      format_duration(finding->total_ns - finding->self_ns).text);
    else
        buffer_printf(&prose->line, "; %.0f%% of all stalled time", 100 * finding->share);
    end_line(prose, "   ", "\n- ");
    if (finding->detail)
        say(prose, "   Detail:  ", "- Detail: ", finding->detail);
}

static void tell_finding(struct prose *prose, const struct findings *findings, size_t at)
{
    const struct finding *finding = told_finding(findings, at);
    buffer_printf(&prose->line, "%zu. %s", at + 1, cause_title(finding->cause));
    if (finding->method || !finding->event) {
        buffer_append_text(&prose->line, finding->method || finding->is_spread ? " in " : " ");
        finding_append_place(&prose->line, finding);
    }
    end_line(prose, "\n", "\n## ");
    if (finding->event) {
        say(prose, "   ", "\n- ", finding->detail);
        finding_append_methods(&prose->line, finding);
        end_line(prose, "   Methods: ", "- Methods: ");
    } else {
        tell_times(prose, finding);
    }
    if (finding->threads)
        say(prose, "   Threads: ", "- Threads: ", finding->threads);
    size_t repeated = 0;
    for (size_t i = 0; i < finding->advice.count; i++) {
        if (was_advised(findings, at, finding->advice.items[i].change))
            repeated++;
        else
            say(prose, "   Advice:  ", "- Advice: ", finding->advice.items[i].text);
    }
    if (repeated && repeated == finding->advice.count)
        say(prose, "   Advice:  ", "- Advice: ", "As above.");
}

static void tell_findings(struct prose *prose, const struct findings *findings)
{
    size_t told = MIN_OF(findings->list.count, TOLD_FINDINGS);
    int64_t rest = findings->omitted_ns;
    for (size_t i = told; i < findings->list.count; i++)
        rest = add_saturating(rest, findings->list.items[i].self_ns);
    buffer_printf(&prose->line, "%sThreads stalled for %s in all.",
                  told_finding(findings, 0) ? ""
                                            : "No findings: nothing that was recorded stands out. ",
                  format_duration(findings->total_ns).text);
    end_line(prose, "", "\n");
    for (size_t i = 0; i < told; i++)
        tell_finding(prose, findings, i);
    if (told && rest) {
        buffer_printf(&prose->line,
                      "Smaller stalls, and the waits of the JVM's own threads, add up to %s.",
                      format_duration(rest).text);
        end_line(prose, "\n", "\n");
    }
}

static void tell_requests(struct prose *prose, const struct requests *requests)
{
    struct table sides = {0};
    requests_append_headline(requests, &prose->line);
    end_line(prose, "", "# ");
    buffer_printf(&prose->line, "Slow is %s or more; stallview requests lists the slowest.",
                  format_duration(requests->slow_from_ns).text);
    end_line(prose, "", "\n");
    putc('\n', prose->out);
    requests_sides_table(requests, &sides);
    table_write(&sides, prose->markdown ? FORMAT_MARKDOWN : FORMAT_TABLE, prose->out);
    putc('\n', prose->out);
    table_free(&sides);
}

static void write_prose(struct summary *summary, bool markdown, FILE *out)
{
    const struct trust *trust = &summary->trust;
    struct prose prose = {.out = out, .markdown = markdown};
    if (summary->requests.count)
        tell_requests(&prose, &summary->requests);
    say(&prose, "", summary->requests.count ? "" : "# ", buffer_text(&summary->subject));
    if (summary->no_faults && !summary->findings.total_ns)
        say(&prose, "No stalls to show: ", "\nNo stalls to show: ", summary->no_faults);
    else
        tell_findings(&prose, &summary->findings);
    for (size_t i = 0; i < summary->findings.untimed.count; i++)
        tell_finding(&prose, &summary->findings,
                     MIN_OF(summary->findings.list.count, TOLD_FINDINGS) + i);

    if (summary->life.count) {
        say(&prose, "\n", "\n## ", "The life of this virtual thread");
        fputs(markdown ? "\n" : "", out);
    }
    for (size_t i = 0; i < summary->life.count; i++)
        say(&prose, "   ", "- ", summary->life.items[i]);

    say(&prose, "\n", "\n## ", "How far to trust this");
    fputs(markdown ? "\n" : "", out);
    if (trust->has_recording && trust->complete && !trust->losses.count)
        say(&prose, "   ", "- ", "The recording is whole, and no events were lost.");
    for (size_t i = 0; i < trust->warnings.count; i++)
        say(&prose, "   Warning: ", "- **Warning:** ", trust->warnings.items[i]);
    for (size_t i = 0; i < trust->notes.count; i++)
        say(&prose, "   ", "- ", trust->notes.items[i]);
    buffer_free(&prose.line);
}

static void json_text(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    if (text)
        escape_json(out, text, strlen(text));
    else
        fputs("null", out);
}

static void json_texts(FILE *out, const char *before, char *const *texts, size_t count)
{
    fprintf(out, "%s[", before);
    for (size_t i = 0; i < count; i++)
        json_text(out, i ? ", " : "", texts[i]);
    putc(']', out);
}

static void json_untimed(FILE *out, const struct finding *finding)
{
    json_text(out, ", \"total_ns\": null, \"max_ns\": null, \"event\": ", finding->event);
    fputs(", \"methods\": [", out);
    for (size_t i = 0; i < finding->methods.count; i++) {
        json_text(out, i ? ", {\"method\": " : "{\"method\": ", finding->methods.items[i].name);
        fprintf(out, ", \"share\": %.4f}", finding->methods.items[i].share);
    }
    putc(']', out);
}

static void json_finding(FILE *out, const struct finding *finding)
{
    json_text(out, "\n    {\"cause\": ", finding->cause);
    json_text(out, ", \"method\": ", finding->method);
    if (finding->line)
        fprintf(out, ", \"line\": %" PRId64, finding->line);
    else
        fputs(", \"line\": null", out);
    json_text(out, ", \"detail\": ", finding->detail);
    json_text(out, ", \"threads\": ", finding->threads);
    fprintf(out, ", \"count\": %" PRId64, finding->count);
    if (finding->event)
        json_untimed(out, finding);
    else
        fprintf(out, ", \"total_ns\": %" PRId64 ", \"max_ns\": %" PRId64, finding->total_ns,
                finding->max_ns);
    fputs(", \"requests\": null, \"tail_share\": null", out);
    advice_write_json(out, &finding->advice);
    putc('}', out);
}

static void json_gap(FILE *out, size_t *written, const char *source, const char *reason)
{
    fputs((*written)++ ? "," : "", out);
    json_text(out, "\n    {\"source\": ", source);
    json_text(out, ", \"reason\": ", reason);
    putc('}', out);
}

static void json_gaps(FILE *out, const struct summary *summary, bool partial)
{
    size_t written = 0;
    bool faults_listed = partial || !summary->no_faults;
    fprintf(out, "  \"%s\": [", partial ? "partial" : "unavailable");
    for (size_t i = 0; i < summary->trust.gaps.count; i++) {
        const struct source_gap *gap = &summary->trust.gaps.items[i];
        if (gap->partial == partial)
            json_gap(out, &written, gap->source, gap->reason);
        faults_listed |= strcmp(gap->source, "faults") == 0;
    }
    if (!faults_listed)
        json_gap(out, &written, "faults", summary->no_faults);
    fputs(written ? "\n  ],\n" : "],\n", out);
}

static int write_json(struct db *db, const struct summary *summary, FILE *out)
{
    const struct trust *trust = &summary->trust;
    fputs("{\n  \"findings\": [", out);
    const struct findings *findings = &summary->findings;
    size_t timed = findings->list.count, count = timed + findings->untimed.count;
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        json_finding(out,
                     i < timed ? &findings->list.items[i] : &findings->untimed.items[i - timed]);
    }
    fputs(count ? "\n  ],\n" : "],\n", out);
    int error = requests_write_json(db, &summary->requests, out);
    json_gaps(out, summary, false);
    json_gaps(out, summary, true);
    fprintf(out, "  \"lost\": %" PRId64 ",\n  \"complete\": %s,\n", trust->lost,
            trust->complete ? "true" : "false");
    json_texts(out, "  \"warnings\": ", trust->warnings.items, trust->warnings.count);
    fputs("\n}\n", out);
    return error;
}

static int describe_subject(struct db *db, struct buffer *out)
{
    int64_t from, to;
    int error = db_span(db, &from, &to);
    if (error)
        return error;
    buffer_append_text(out, format_duration(to - from).text);
    struct query *query = db_query(db, "reports/summary.sql", "subject");
    if (query_next(query)) {
        if (query_int(query, 1) > 1)
            buffer_printf(out, " of %" PRId64 " processes", query_int(query, 1));
        else if (query_int(query, 1))
            buffer_printf(out, " of %s %" PRId64,
                          query_is_null(query, 3) ? "process" : query_text(query, 3),
                          query_int(query, 2));
        if (!query_is_null(query, 0))
            buffer_printf(out, " on %s", query_text(query, 0));
    }
    buffer_printf(out, ", from %s", format_time(from).text);
    if (db->filter.thread)
        buffer_printf(out, ", threads %s", db->filter.thread);
    if (db->filter.vthread)
        buffer_printf(out, ", virtual thread %" PRId64, db->filter.vthread);
    return query_end(query);
}

static int describe_life(struct db *db, struct summary *summary)
{
    struct buffer sum = {0};
    int error = vthread_describe(db, &sum);
    *ARRAY_PUSH(summary->life) = buffer_text(&sum);
    if (error)
        return error;
    struct query *gaps = db_query(db, VTHREAD_QUERIES, "gaps");
    for (int i = 0; i < TOLD_GAPS && query_next(gaps); i++) {
        struct buffer line = {0};
        buffer_printf(&line, "%s %s", vthread_gap_title(query_text_or_null(gaps, GAP_CAUSE)),
                      query_is_null(gaps, GAP_PLACE) ? "" : "in ");
        struct finding place = {.method = query_copy(gaps, GAP_PLACE),
                                .line = query_int(gaps, GAP_LINE)};
        finding_append_place(&line, &place);
        free(place.method);
        buffer_printf(&line, ": off a carrier for %s in %s gap%s",
                      format_duration(query_int(gaps, GAP_TOTAL)).text,
                      format_count(query_int(gaps, GAP_COUNT)).text,
                      query_int(gaps, GAP_COUNT) == 1 ? "" : "s");
        *ARRAY_PUSH(summary->life) = buffer_text(&line);
    }
    return query_end(gaps);
}

int summary_write(struct db *db, const struct request_options *options, enum format format,
                  FILE *out)
{
    struct summary summary = {0};
    int error = trust_require_source(db, "faults");
    if (error == -ENOENT) {
        summary.no_faults = xstrdup(error_message());
        error = 0;
    }
    if (!error)
        error = findings_compute(db, &summary.findings);
    if (!error)
        error = requests_load(db, options, &summary.requests);
    if (!error)
        error = trust_compute(db, &summary.trust);
    if (!error)
        error = describe_subject(db, &summary.subject);
    if (!error && db->filter.vthread && format != FORMAT_JSON)
        error = describe_life(db, &summary);
    if (!error && format == FORMAT_JSON)
        error = write_json(db, &summary, out);
    else if (!error)
        write_prose(&summary, format == FORMAT_MARKDOWN, out);
    findings_free(&summary.findings);
    requests_free(&summary.requests);
    trust_free(&summary.trust);
    buffer_free(&summary.subject);
    for (size_t i = 0; i < summary.life.count; i++)
        free(summary.life.items[i]);
    free(summary.life.items);
    free(summary.no_faults);
    return error;
}
