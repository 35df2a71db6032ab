/* The JVM's pauses and collections: how many and how long, who asked, and what held them up. */
#include <string.h>

#include "reports/page/frame/lists.h"

#define SQL "reports/page/stalls/safepoints.sql"

enum {
    MAX_ROWS = 10
};

/* Of the query "slowest". */
enum column {
    ID,
    TS,
    DUR,
    SYNC_DUR,
    OPERATION,
    STACK_ID,
    METHOD,
    LINE,
    ASKER,
    LAST,
    LAST_STACK_ID,
};

/* Of the query "delays". */
enum delay_column {
    DELAY_IN_REACHING,
    DELAY_CAUSE,
    DELAY_THREAD,
    DELAY_DUR,
    DELAY_STACK_ID,
    DELAY_METHOD,
    DELAY_LINE,
};

static int write_delay(struct page *page, struct query *delay)
{
    struct markup *markup = page->markup;
    const char *cause = query_text(delay, DELAY_CAUSE);
    const char *method = query_text_or_null(delay, DELAY_METHOD);
    markup_open(markup, "div.chain");
    markup_open(markup, "p");
    markup_element(markup, "strong",
                   query_int(delay, DELAY_IN_REACHING) ? "Slow to reach. " : "Slow to collect. ");
    const char *thread = query_text_or_null(delay, DELAY_THREAD);
    if (!thread)
        markup_text(markup, "Inferred from the CPU samples of longer pauses. ");
    markup_text(markup, "The JVM waited for %s, which spent %s in ",
                thread ? markup_clip(thread).text : "a thread",
                format_duration(query_int(delay, DELAY_DUR)).text);
    if (strcmp(cause, "loop") == 0)
        markup_text(markup, "code that does not check for safepoints");
    else if (strcmp(cause, "jvm") == 0)
        markup_text(markup, "work inside the JVM");
    else
        page_write_cause(markup, cause);
    if (method) {
        markup_text(markup, ", at ");
        page_write_method(markup, method, query_int(delay, DELAY_LINE));
    }
    markup_text(markup, ".");
    markup_close(markup);
    int error = page_write_folded_stack(page, "That thread's stack",
                                        query_int(delay, DELAY_STACK_ID), method);
    markup_close(markup);
    return error;
}

int page_write_chain(struct page *page, int64_t stall_id)
{
    struct query *query = db_query(page->db, SQL, "delays");
    query_bind_int(query, ":id", stall_id);
    int error = 0;
    while (!error && query_next(query))
        error = write_delay(page, query);
    return first_error(error, query_end(query));
}

static int write_pause(struct page *page, struct query *row)
{
    struct markup *markup = page->markup;
    const char *method = query_text_or_null(row, METHOD);
    page_open_row(markup, "details.stall.pause", query_int(row, DUR));
    markup_name(markup, "span", query_text(row, OPERATION));
    if (method)
        page_write_method(markup, method, query_int(row, LINE));
    else
        markup_element(markup, "span.dim", "no caller known");
    markup_element(markup, "span.dim.thread", "reached in %s",
                   format_duration(query_int(row, SYNC_DUR)).text);
    page_end_row_at(page, query_int(row, TS));

    markup_open(markup, "dl.terms");
    if (!query_is_null(row, ASKER))
        page_write_term(markup, "Asked for by", query_text(row, ASKER));
    page_write_term(markup, "Time to reach", format_duration(query_int(row, SYNC_DUR)).text);
    page_write_term(markup, "Last to stop",
                    query_is_null(row, LAST) ? "not known" : query_text(row, LAST));
    markup_close(markup);
    TRY(page_write_chain(page, query_int(row, ID)));
    TRY(page_write_folded_stack(page, "The stack that asked", query_int(row, STACK_ID), method));
    TRY(page_write_folded_stack(page, "Where the last thread stopped",
                                query_int(row, LAST_STACK_ID), NULL));
    markup_close(markup);
    markup_newline(markup);
    return 0;
}

static int write_safepoints(struct page *page)
{
    static const char *const queries[] = {"counted", "operations", "collections"};
    static const struct sums_table tables[] = {
        {"div.card.outcomes",
         .titles = {"Only the JVM's own totals (hsperfdata) are known", "Times", "Paused",
                    "To reach"},
         .is_timeless = true},
        {"div.card.outcomes", .titles = {"Safepoint: operation, reason", "Times", "Paused",
                                         "Longest", "Total to reach", "Longest to reach"}},
        {"div.card.outcomes", .titles = {"Collection, with any concurrent part: kind, reason",
                                         "Times", "Total", "Longest"}},
    };
    int error = db_run(page->db, SQL, "gather");
    for (size_t i = 0; i < COUNT_OF(tables) && error >= 0; i++)
        error = page_write_sums(page, db_query(page->db, SQL, queries[i]), tables[i]);
    if (error < 0)
        return error;
    struct query *slowest = db_query(page->db, SQL, "slowest");
    query_bind_int(slowest, ":limit", MAX_ROWS);
    return page_write_list(page, slowest, "The slowest safepoints", MAX_ROWS, write_pause);
}

const struct section safepoints_section = {
    .id = "safepoints",
    .link = "Safepoints",
    .title = "Safepoints and collections",
    .intro = "At a safepoint the JVM stops every Java thread. It first waits for the last of them: "
             "that time to reach it is part of the pause, but not of the collection.",
    .only_if = "has_safepoints",
    .follows_range = true,
    .worker = WORKER_THREADS,
    .write = write_safepoints,
};
