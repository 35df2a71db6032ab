/* The largest methods of a capture. */
#include "reports/page/frame/lists.h"
#include "reports/tables/shares.h"

enum {
    MAX_EVENTS = 8,
    MAX_METHODS = 20,
};

static int write_methods(struct page *page)
{
    int error = 0;
    page_write_warnings(page);
    markup_open(page->markup, "div.card.tabs");
    for (size_t i = 0; i < MIN_OF(page->kinds.list.count, MAX_EVENTS) && !error; i++) {
        const struct profile_kind *event = &page->kinds.list.items[i];
        SCOPED(buffer) title = {0};
        SCOPED(table) table = {0};
        error = shares_of_event(page->db, event, MAX_METHODS, &title, &table);
        page_open_tab(page->markup, markup_clip(event->title).text);
        markup_element(page->markup, "p.caption", "%s.", buffer_text(&title));
        page_write_table(page->markup, &table);
        markup_close(page->markup);
    }
    markup_close(page->markup);
    return error;
}

static bool applies(const struct page *page)
{
    return page->kinds.input.kind == INPUT_CAPTURE;
}

const struct section methods_section = {
    .id = "methods",
    .link = "Methods",
    .title = "The largest methods",
    .intro = SHARES_MEANING,
    .applies = applies,
    .also_for = FOR_CAPTURE,
    .write = write_methods,
};
