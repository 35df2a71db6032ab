/* A diff as one self-contained page, in the style of the report. */
#include <math.h>

#include "common/version.h"
#include "reports/diff/write.h"
#include "reports/flame/svg.h"
#include "reports/page/frame/document.h"
#include "reports/page/frame/lists.h"
#include "reports/words/diff.h"
#include "schema/causes.h"

static const struct document_files files = {
    {"reports/page/browser/page.css", "reports/page/browser/charts.css", FLAME_STYLE,
     "reports/diff/diff.css"},
    {"reports/page/browser/page.js", FLAME_SCRIPT},
};

static void open_section(struct markup *markup, const char *id, const char *title)
{
    markup_newline(markup);
    markup_open_with(markup, "section", "id", "%s", id);
    markup_element(markup, "h2", "%s", title);
}

static void write_outcome(struct markup *markup, const struct diff *diff,
                          const struct sample_diff *samples)
{
    static const char *const titles[DIFF_SIDES] = {"Before", "After"};
    SCOPED(buffer) text = {0};
    markup_open(markup, "section.outcome");
    if (samples)
        sample_diff_headline(samples, &text);
    else
        wording_headline(diff, &text);
    markup_element(markup, "p.headline", "%s", buffer_text(&text));
    markup_open(markup, "dl.terms");
    for (int side = 0; side < DIFF_SIDES; side++) {
        text.size = 0;
        wording_run(&diff->runs[side], &text);
        page_write_term(markup, titles[side], buffer_text(&text));
    }
    markup_close(markup);
    for (size_t i = 0; i < diff->notes.count && !samples; i++)
        markup_element(markup, "p.note", "%s", diff->notes.items[i]);
    markup_close(markup);
}

static void write_settings(struct markup *markup, const struct diff *diff)
{
    static const char *const titles[] = {"Setting", "Before", "After"};
    open_section(markup, "settings", "Settings that changed");
    if (!diff->settings.count) {
        markup_element(markup, "p.absent", "%s",
                       !diff->has_settings         ? "Unknown: a log alone has no settings."
                       : diff->has_masked_settings ? "None, of those that are not masked."
                                                   : "None.");
        markup_close(markup);
        return;
    }
    markup_open(markup, "div.card");
    page_open_table(markup, titles, COUNT_OF(titles));
    for (size_t i = 0; i < diff->settings.count; i++) {
        const struct setting_change *setting = &diff->settings.items[i];
        markup_open(markup, "tr");
        markup_name(markup, "th", setting->key);
        for (int side = 0; side < DIFF_SIDES; side++)
            markup_element(markup, "td", "%s",
                           setting->values[side] ? markup_clip(setting->values[side]).text : "-");
        markup_close(markup);
    }
    page_close_table(markup);
    markup_close_many(markup, 2);
}

static void write_bars(struct markup *markup, const struct change *change, double largest)
{
    markup_open(markup, "td.pair");
    markup_open_with(markup, "svg", "aria-hidden", "true");
    for (int side = 0; side < DIFF_SIDES; side++) {
        if (!(change->values[side] > 0))
            continue;
        markup_open(markup, side == BEFORE ? "rect.before" : "rect.after");
        markup_number(markup, "y", 8 * side);
        markup_number(markup, "height", 6);
        markup_attribute(markup, "width", "%.2f%%",
                         fmax(100 * change->values[side] / largest, 0.4));
        markup_close(markup);
    }
    markup_close_many(markup, 2);
}

static void write_change(struct markup *markup, const struct change *change, double largest)
{
    markup_open(markup, change->method ? "tr.method" : "tr");
    markup_attribute(markup, "data-verdict", "%s", change_verdict_names[change->verdict]);
    markup_open(markup, "th");
    if (change->method) {
        page_write_method(markup, change->method, 0);
    } else if (change->cause) {
        page_write_cause(markup, change->cause);
        markup_element(markup, "small", "%s: %s", change->cause,
                       cause_find(change->cause)->meaning);
    } else {
        markup_text(markup, "%s%s%s", change->route ? markup_clip(change->route).text : "",
                    change->route ? ", " : "", wording_name(change));
    }
    markup_close(markup);
    write_bars(markup, change, largest);
    for (int side = 0; side < DIFF_SIDES; side++)
        markup_element(markup, "td.number", "%s", wording_value(change, side).text);
    markup_element(markup, "td.number", "%s", wording_growth(change).text);
    markup_open(markup, "td.number.judged");
    markup_element(markup, "span", "%s", change_verdict_names[change->verdict]);
    if ((change->verdict == CHANGE_SAME || change->is_too_noisy) && change->reason)
        markup_element(markup, "small", "%s", change->reason);
    markup_close_many(markup, 2);
    markup_newline(markup);
}

static bool belongs(const struct diff *diff, size_t index, enum change_group group)
{
    return wording_group(&diff->changes.items[index]) == group && wording_shows(diff, index);
}

static void write_changes(struct markup *markup, const struct diff *diff, enum change_group group)
{
    static const char *const subjects[GROUP_COUNT] = {"Outcome", "Percentile", "Route", "Cause"};
    static const char *const ids[GROUP_COUNT] = {"outcomes", "percentiles", "routes", "causes"};
    const char *const titles[] = {subjects[group], "", "Before", "After", "Change", "Verdict"};
    const struct change *changes = diff->changes.items;
    double largest = 0;
    for (size_t i = 0; i < diff->changes.count; i++)
        if (belongs(diff, i, group))
            largest = fmax(largest, fmax(changes[i].values[BEFORE], changes[i].values[AFTER]));
    if (largest <= 0)
        return;

    open_section(markup, ids[group], wording_heading(diff, group));
    markup_element(markup, "p.intro", "The upper bar is before, the lower after. %s",
                   wording_method);
    markup_open(markup, "div.card.changes");
    page_open_table(markup, titles, COUNT_OF(titles));
    for (size_t i = 0; i < diff->changes.count; i++)
        if (belongs(diff, i, group))
            write_change(markup, &changes[i], largest);
    page_close_table(markup);
    markup_close_many(markup, 2);
}

static void write_unknown(struct markup *markup, const struct diff *diff)
{
    SCOPED(buffer) text = {0};
    bool opened = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        text.size = 0;
        if (!wording_unknown(diff, i, &text))
            continue;
        if (!opened)
            open_section(markup, "unknown", "What could not be compared");
        opened = true;
        markup_element(markup, "p.absent", "%s", buffer_text(&text));
    }
    if (opened)
        markup_close(markup);
}

static void open_flames(struct markup *markup)
{
    open_section(markup, "flames", "Where in the code");
    markup_element(markup, "p.intro",
                   "Each box is a method, under the one that called it. Blue shrank and red grew; "
                   "colours are not tested against the noise. Click a box to zoom in.");
}

static int write_flames(struct markup *markup, struct diff *diff)
{
    open_flames(markup);
    markup_open(markup, "div.card.tabs");
    int error = 0;
    const struct profile_kind *kind;
    for (size_t i = 0; !error && (kind = diff_flame_kind(i)); i++) {
        page_open_tab(markup, kind->title);
        error = diff_embed_flame(diff, kind, markup);
        if (error == -ENOENT) {
            markup_element(markup, "p.absent", "Cannot be compared: %s", error_message());
            error = 0;
        }
        markup_close(markup);
    }
    markup_close_many(markup, 2);
    return error;
}

static struct markup *open_page(struct diff *diff, FILE *out)
{
    struct markup *markup = document_open(
        out, &files,
        diff_keep(diff, "Stall diff · %s → %s", diff->runs[BEFORE].name, diff->runs[AFTER].name));
    markup_open(markup, "header");
    markup_element(markup, "h1", "Stall diff");
    markup_close(markup);

    markup_open(markup, "main");
    return markup;
}

static int close_page(struct markup *markup, int error)
{
    markup_close(markup);

    markup_element(markup, "footer", "Made by stallview %s.", STALLREC_VERSION);
    return first_error(document_close(markup, &files), error);
}

int diff_write_page(struct diff *diff, FILE *out)
{
    struct markup *markup = open_page(diff, out);
    write_outcome(markup, diff, NULL);
    write_changes(markup, diff, GROUP_OUTCOMES);
    write_settings(markup, diff);
    write_changes(markup, diff, GROUP_PERCENTILES);
    write_changes(markup, diff, GROUP_ROUTES);
    write_changes(markup, diff, GROUP_CAUSES);
    write_unknown(markup, diff);
    return close_page(markup, write_flames(markup, diff));
}

int sample_diff_write_page(const struct sample_diff *samples, FILE *out)
{
    struct markup *markup = open_page(samples->diff, out);
    write_outcome(markup, samples->diff, samples);

    SCOPED(table) table = {0};
    sample_diff_table(samples, &table);
    open_section(markup, "methods", "The methods that changed most");
    markup_element(markup, "p.intro", SHARES_MEANING " " SAMPLE_DIFF_CAUTION);
    markup_open(markup, "div.card");
    page_write_table(markup, &table);
    markup_close_many(markup, 2);

    SCOPED(profile) profile = {0};
    open_flames(markup);
    markup_open(markup, "div.card");
    int error = sample_diff_profile(samples, &profile);
    if (!error)
        error = flame_svg_embedded(NULL, markup, &profile, NULL);
    markup_close_many(markup, 2);
    return close_page(markup, error);
}
