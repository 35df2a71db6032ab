#include "reports/page/frame/section.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/profiles/profile.h"
#include "common/sort.h"
#include "schema/causes.h"

enum {
    MAX_STACK_FRAMES = 80,
    MAX_WARNINGS = 3,
};

int openable_slowest_first(const void *left, const void *right)
{
    const struct openable *a = left, *b = right;
    return a->dur != b->dur ? ORDER(b->dur, a->dur) : ORDER(a->id, b->id);
}

bool page_has_verdict(const struct page *page)
{
    return page->analysis.verdict.basis == BASIS_SLOW_REQUESTS;
}

void page_find_main_cause(struct page *page, struct openable *request)
{
    const struct request_part *part =
        verdict_find(&page->analysis.verdict, request->id)
            ? request_parts_load(&page->request_parts, page->db, request->id)
            : NULL;
    request->cause = part ? part->cause : NULL;
    request->inferred = part && part->inferred;
}

void page_open_data(struct markup *markup, const char *name)
{
    markup_open_with(markup, "div", "hidden", "hidden");
    markup_attribute(markup, "data-table", "%s", name);
}

void page_write_figure(struct markup *markup, const char *key, const char *term, const char *value)
{
    markup_open(markup, "div");
    markup_element(markup, "dt", "%s", term);
    markup_open_with(markup, "dd", "data-figure", "%s", key);
    markup_text(markup, "%s", value);
    markup_close_many(markup, 2);
}

void page_write_share(struct markup *markup, double share)
{
    markup_open_with(markup, "svg.share", "aria-hidden", "true");
    markup_open_with(markup, "rect", "width", "%.1f%%", 100 * share);
    markup_attribute(markup, "height", "100%%");
    markup_close_many(markup, 2);
}

void page_write_warnings(struct page *page)
{
    if (!page->caveats.warnings.count)
        return;
    struct markup *markup = page->markup;
    markup_open(markup, "p.warning");
    markup_element(markup, "strong", "Read with care. ");
    for (size_t i = 0; i < page->caveats.warnings.count && i < MAX_WARNINGS; i++)
        markup_element(markup, "span", "%s ", markup_clip(page->caveats.warnings.items[i]).text);
    markup_open_with(markup, "a", "href", "#%s", data_quality_section.id);
    markup_text(markup, "In full");
    markup_close_many(markup, 2);
}

void page_open_cause(struct markup *markup, const char *element, const char *cause)
{
    markup_open_with(markup, element, "data-cause", "%s", markup_clip(cause).text);
}

void page_write_key(struct markup *markup, const char *element, const char *cause,
                    const char *title)
{
    page_open_cause(markup, element, cause);
    markup_text(markup, "%s", markup_clip(title).text);
    markup_close(markup);
}

void page_write_cause(struct markup *markup, const char *cause)
{
    page_write_key(markup, "span.cause", cause, cause_title(cause));
}

void page_write_method(struct markup *markup, const char *method, int64_t line)
{
    struct clipped name = markup_clip(method);
    const char *class = strpbrk(name.text, " :(/") ? name.text : name_without_package(name.text);
    markup_open(markup, "code");
    if (class > name.text) {
        markup_element(markup, "span.package", "%.*s", (int)(class - name.text), name.text);
        markup_open(markup, "wbr");
        markup_close(markup);
    }
    markup_text(markup, "%s", class);
    if (line > 0)
        markup_element(markup, "span.unbroken", ":%" PRId64, line);
    markup_close(markup);
}

void page_write_place(struct markup *markup, const struct code_place *place)
{
    struct buffer range = {0};
    page_write_method(markup, place->method, place->line);
    place_append_range(place, &range);
    markup_words(markup, "code.dim.unbroken", &range);
}

void page_write_caller(struct markup *markup, const struct finding *finding)
{
    struct buffer text = {0};
    finding_append_caller(finding, &text);
    if (text.size)
        markup_text(markup, "%s", markup_clip(buffer_text(&text)).text);
    buffer_free(&text);
}

static void write_frame(struct markup *markup, struct query *frame, const char *place)
{
    const char *name = query_text(frame, 0), *file = query_text(frame, 2);
    enum frame_kind kind = frame_kind_find(query_text(frame, 1));
    markup_open(markup, place && strcmp(name, place) == 0 ? "li.place" : "li");
    markup_open_with(markup, "span.kind", "data-kind", "%s", frame_styles[kind].name);
    markup_text(markup, "%s", frame_styles[kind].name);
    markup_close(markup);

    markup_open(markup, "span");
    markup_text(markup, "%s", markup_clip(name).text);
    markup_open(markup, "span.dim");
    markup_text(markup, " %s", markup_clip(file).text);
    if (query_int(frame, 3) > 0)
        markup_text(markup, "%s%" PRId64, *file ? ":" : "line ", query_int(frame, 3));
    markup_close_many(markup, 3);
}

int page_write_stack(struct page *page, int64_t stack_id, const char *place)
{
    struct markup *markup = page->markup;
    struct query *query = db_query(page->db, PAGE_QUERIES, "frames");
    query_bind_int(query, ":id", stack_id);
    int64_t depth = 0;
    bool whole = true;
    markup_open(markup, "ol.stack");
    for (; query_next(query); depth++) {
        whole = query_int(query, 4);
        if (depth < MAX_STACK_FRAMES)
            write_frame(markup, query, place);
    }
    if (!depth)
        markup_element(markup, "li.dim", "No stack was recorded.");
    if (depth > MAX_STACK_FRAMES)
        markup_element(markup, "li.dim", "Callers not shown: %s.",
                       format_count(depth - MAX_STACK_FRAMES).text);
    if (!whole)
        markup_element(markup, "li.dim", "Incomplete: the callers beyond this are unknown.");
    markup_close(markup);
    return query_end(query);
}

const char *page_detail_title(const char *cause, const char *detail)
{
    const char *title = causes[cause_id_of(cause)].detail_title;
    return title ? title : *detail == '/' ? "File" : "Where";
}

void page_write_term(struct markup *markup, const char *term, const char *value)
{
    markup_open(markup, "div");
    markup_element(markup, "dt", "%s", term);
    markup_name(markup, "dd", value);
    markup_close(markup);
}

void page_write_not_recorded(struct markup *markup)
{
    markup_open(markup, "p.absent");
    markup_element(markup, "strong", "Not recorded");
    markup_text(markup, " · %s", error_message());
    markup_close(markup);
}

void page_open_tab(struct markup *markup, const char *title)
{
    markup_open(markup, "div.tab");
    markup_element(markup, "h3", "%s", title);
}

int page_write_folded_stack(struct page *page, const char *title, int64_t id, const char *place)
{
    if (!id)
        return 0;
    markup_open(page->markup, "details.more");
    markup_element(page->markup, "summary", "%s", title);
    int error = page_write_stack(page, id, place);
    markup_close(page->markup);
    return error;
}
