/* Contended monitors: of which class, where threads waited for them, and who held them. */
#include <inttypes.h>
#include <string.h>

#include "reports/page/frame/lists.h"

#define SQL "reports/page/stalls/locks.sql"

enum {
    MAX_ROWS = 10
};

/* Of the query "places", after those of `enum place_column`. */
enum column {
    WAITER = PLACE_BY_COLUMN + 1,
    OWNER,
    TS,
};

static int write_place(struct page *page, struct query *row)
{
    const char *class = query_text(row, PLACE_WHAT), *dot = strrchr(class, '.');
    struct markup *markup = page->markup;
    SCOPED(buffer) text = {0};
    page_open_place_row(markup, row, dot ? dot + 1 : class);
    markup_open(markup, "dl.terms");
    page_write_term(markup, "Class", class);
    if (query_int(row, PLACE_VTHREAD) > 0)
        buffer_printf(&text, "virtual thread #%" PRId64, query_int(row, PLACE_VTHREAD));
    else
        buffer_append_text(&text, query_text(row, WAITER));
    buffer_printf(&text, ", at %.3f s", time_axis_seconds(&page->axis, query_int(row, TS)));
    page_write_term(markup, "Waited longest", buffer_text(&text));
    page_write_term(markup, "Held then by",
                    query_is_null(row, OWNER) ? "not known" : query_text(row, OWNER));
    markup_close(markup);
    return page_close_place_row(page, row);
}

static int write_locks(struct page *page)
{
    int found = page_write_sums(
        page, db_query(page->db, SQL, "classes"),
        (struct sums_table){"div.card.outcomes",
                            {"Class of the object", "Waits", "Total", "Longest", "Threads"},
                            .count_column = 4});
    if (!found)
        markup_element(page->markup, "p.absent", "No thread was seen to wait for a monitor.");
    return found <= 0 ? found
                      : page_write_list(page, db_query(page->db, SQL, "places"),
                                        "Where threads waited", MAX_ROWS, write_place);
}

const struct section locks_section = {
    .id = "locks",
    .link = "Monitors",
    .title = "Contended monitors",
    .intro = "Threads that had to block because another was in a synchronized block, however "
             "briefly. Open a row for the thread that held the monitor.",
    .only_if = "has_locks",
    .follows_range = true,
    .worker = WORKER_THREADS,
    .write = write_locks,
};
