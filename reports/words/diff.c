#include "reports/words/diff.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/text.h"
#include "schema/causes.h"

#define SHOWN_SHARE_OF_FLOOR 0.1

enum {
    SHOWN_METHODS = 3 /* of each cause, besides those that changed */
};

const char *const change_verdict_names[] = {
    [CHANGE_SAME] = "same",
    [CHANGE_BETTER] = "better",
    [CHANGE_WORSE] = "worse",
    [CHANGE_UNKNOWN] = "unknown",
};

const char wording_method[] =
    "\"same\" is within the noise, as judged from how each run varies over time, or too small to "
    "matter.";

const char *wording_name(const struct change *change)
{
    static const char *const names[][2] = {
        {"p999", "p99.9"},
        {"client_p50", "client p50"},
        {"client_p90", "client p90"},
        {"client_p99", "client p99"},
        {"client_p999", "client p99.9"},
    };
    const char *const *known = FIND_NAMED(names, change->metric);
    return known ? known[1] : change->cause ? change->cause : change->metric;
}

struct short_text wording_value(const struct change *change, enum diff_side side)
{
    double ns = change->values[side];
    if (isnan(ns))
        return (struct short_text){"-"};
    if (change->is_outcome && ns > 0) {
        struct short_text share;
        snprintf(share.text, sizeof share.text, "%.*f%%", (ns < 0.0995) + (ns < 0.00095) * 2,
                 100 * ns);
        return share;
    }
    return ns > 0 ? format_duration((int64_t)fmin(fmax(round(ns), 1), 0x1p62))
                  : (struct short_text){"0"};
}

struct short_text wording_growth(const struct change *change)
{
    double before = change->values[BEFORE], after = change->values[AFTER];
    if (change->verdict == CHANGE_UNKNOWN && !change->is_too_noisy)
        return (struct short_text){"-"};
    if ((before > 0) != (after > 0))
        return before > 0 ? (struct short_text){"gone"} : (struct short_text){"new"};
    struct short_text result = {"0%"};
    double ratio = before > 0 ? after / before : 1;
    if (ratio >= 3)
        snprintf(result.text, sizeof result.text, "%.*fx", ratio < 10, ratio);
    else if (fabs(ratio - 1) >= 0.005)
        snprintf(result.text, sizeof result.text, "%+.0f%%", fmax(100 * (ratio - 1), -99));
    return result;
}

/* A title loses its capital, unless it begins with a name or an acronym. */
static void append_in_sentence(const char *title, struct buffer *out)
{
    bool is_plain =
        *title && strspn(title + 1, "abcdefghijklmnopqrstuvwxyz-") == strcspn(title + 1, " ");
    buffer_printf(out, "%c%s", is_plain ? tolower(*title) : *title, title + (*title != 0));
}

/* A method is named only where its cause as a whole has another verdict. */
static void append_changed(const struct diff *diff, enum change_verdict verdict, const char *title,
                           struct buffer *out)
{
    const char *separator = title, *named = NULL;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const struct change *change = &diff->changes.items[i];
        if (change->verdict != verdict || (change->cause && change->cause == named) ||
            (verdict == CHANGE_UNKNOWN && (!change->is_too_noisy || change->route)))
            continue;
        named = change->cause;
        buffer_printf(out, "%s%s", separator == title && out->size ? " " : "", separator);
        append_in_sentence(change->cause ? cause_title(change->cause) : wording_name(change), out);
        if (change->method)
            buffer_printf(out, " in %s", change->method);
        if (change->route)
            buffer_printf(out, " of %s", change->route);
        if (change->is_outcome)
            buffer_printf(out, " requests (%s to %s)", wording_value(change, BEFORE).text,
                          wording_value(change, AFTER).text);
        separator = ", ";
    }
    if (separator != title)
        buffer_append_text(out, ".");
}

void wording_headline(const struct diff *diff, struct buffer *out)
{
    bool compared = false, lost_replies = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const struct change *change = &diff->changes.items[i];
        compared |= change->verdict != CHANGE_UNKNOWN;
        lost_replies |= change->is_outcome && change->verdict == CHANGE_WORSE;
    }
    append_changed(diff, CHANGE_WORSE, "Worse: ", out);
    if (diff->runs[AFTER].ends_in_hang || diff->runs[AFTER].unanswered)
        buffer_printf(out, "%sThe run after ends %s.", out->size ? " " : "",
                      diff->runs[AFTER].ends_in_hang ? "in a hang"
                                                     : "with requests that have no reply");
    /* A request that fails is often fast, and one without a reply does no work. */
    append_changed(diff, CHANGE_BETTER,
                   lost_replies ? "Lower, perhaps only for that: " : "Better: ", out);
    bool has_change = out->size > 0;
    append_changed(diff, CHANGE_UNKNOWN, "Too noisy to tell: ", out);
    if (!out->size)
        buffer_append_text(out, compared ? "No change beyond the noise."
                                         : "These runs have nothing that can be compared.");
    else if (!has_change && compared)
        buffer_append_text(out, " Nothing else changed beyond the noise.");
}

enum change_group wording_group(const struct change *change)
{
    return change->is_outcome ? GROUP_OUTCOMES
           : change->cause    ? GROUP_CAUSES
           : change->route    ? GROUP_ROUTES
                              : GROUP_PERCENTILES;
}

void wording_run(const struct diff_run *run, struct buffer *out)
{
    buffer_printf(out, "%s · %s", run->name, run->scope);
    if (run->requests)
        buffer_printf(out, " · %s", format_counted(run->requests, "request").text);
}

const char *wording_heading(const struct diff *diff, enum change_group group)
{
    static const char *const titles[] = {
        [BASIS_IN_REQUESTS] = "Where the mean request's time went",
        [BASIS_PER_REQUEST] = "Time of all threads, per request",
        [BASIS_PER_SECOND] = "Time of all threads, per second",
    };
    return group == GROUP_OUTCOMES      ? "Requests without a good reply"
           : group == GROUP_PERCENTILES ? "Request times"
           : group == GROUP_ROUTES      ? "Request times, by route"
                                        : titles[diff->basis];
}

bool wording_shows(const struct diff *diff, size_t index)
{
    const struct change *changes = diff->changes.items, *change = &changes[index];
    if (!change->cause || change_is_real(change))
        return true;
    if (change->method)
        return change->verdict == CHANGE_SAME &&
               (index < SHOWN_METHODS || changes[index - SHOWN_METHODS].cause != change->cause ||
                !changes[index - SHOWN_METHODS].method);
    return fmax(change->values[BEFORE], change->values[AFTER]) > diff->floor * SHOWN_SHARE_OF_FLOOR;
}

static bool is_unknown_for(const struct change *change, const char *reason)
{
    return change->verdict == CHANGE_UNKNOWN && change->reason == reason && !change->route;
}

bool wording_unknown(const struct diff *diff, size_t index, struct buffer *out)
{
    const struct change *changes = diff->changes.items;
    const char *reason = changes[index].reason, *separator = "", *named = NULL;
    if (!is_unknown_for(&changes[index], reason))
        return false;
    for (size_t i = index; i-- > 0;)
        if (is_unknown_for(&changes[i], reason))
            return false;
    for (size_t i = index; i < diff->changes.count; i++) {
        const struct change *change = &changes[i];
        if (!is_unknown_for(change, reason) || (change->cause && change->cause == named))
            continue;
        named = change->cause;
        buffer_printf(out, "%s%s%s", separator, change->method ? "methods of " : "",
                      wording_name(change));
        separator = ", ";
    }
    buffer_printf(out, ": %s", reason);
    return true;
}

const char *wording_breach(struct diff *diff, const struct breach *breach)
{
    const struct change *change = &breach->change;
    struct short_text count = format_count(breach->count),
                      all = format_count(diff->runs[AFTER].requests);
    struct short_text before = wording_value(change, BEFORE), after = wording_value(change, AFTER);
    const char *basis = diff->basis == BASIS_PER_SECOND ? " per second" : " per request";
    switch (breach->kind) {
    case BREACH_OF_GROWTH:
        return diff_keep(diff, "%s went from %s to %s%s (%s)", wording_name(change), before.text,
                         after.text, change->cause ? basis : "", wording_growth(change).text);
    case BREACH_OF_PERCENTILE:
        return diff_keep(diff, "%s is %s", wording_name(change), after.text);
    case BREACH_OF_OUTCOME:
        return diff_keep(diff, "%s of %s requests %s (%s; before, %s)", count.text, all.text,
                         strcmp(change->metric, "failed") == 0 ? "failed" : "have no reply",
                         after.text, before.text);
    case BREACH_OF_REPLIES:
        return diff_keep(diff, "%s of %s requests have no reply", count.text, all.text);
    default:
        return diff_keep(diff, "the run after has %s of them, the longest of %s", count.text,
                         format_duration(breach->longest_ns).text);
    }
}
