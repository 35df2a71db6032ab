/* The tables of the page, and its lists of rows that open to show a stack. */
#pragma once

#include "reports/page/frame/section.h"

/* Opens a table for its rows. All columns but the first are of numbers. */
void page_open_table(struct markup *markup, const char *const *titles, size_t count);
void page_close_table(struct markup *markup);

/*
 * A figure that follows a chosen range. It, or an element around it, has the attribute of
 * page_set_sums(). `sum` is a key of FIGURES in tables.js. A row's other cells are then marked as
 * being of the whole recording.
 */
void page_write_sum(struct markup *markup, const char *element, const char *sum, const char *text);
void page_set_sums(struct markup *markup, const char *by_column);

/* Says how many of the rows were left out, if any. */
void page_write_omitted(struct markup *markup, int64_t rows, int64_t shown);

/* A whole table, whose first column names methods. */
void page_write_table(struct markup *markup, const struct table *table);

/*
 * A table of a query's first rows. Each has a name and a count, and then a value for each title. If
 * it has by_column() after those, the first two values are its total and its longest.
 */
struct sums_table {
    const char *element; /* around it; nothing is written without rows */
    const char *titles[8];
    int count_column; /* another that is no duration, or 0 */
    bool is_timeless; /* it lacks by_column() */
};

/* Ends the query. Returns 1 if it had rows, 0 if not, or an error. */
int page_write_sums(struct page *page, struct query *rows, struct sums_table table);

/*
 * A list of a query's rows under a heading, or nothing without rows. Past the first `most`, it says
 * how many it left out. Ends the query.
 */
int page_write_list(struct page *page, struct query *rows, const char *title, int64_t most,
                    int (*write_row)(struct page *page, struct query *row));

/*
 * The summary of a row in a list: page_open_row(), what it is, page_write_row_method() and who had
 * it, and page_end_row_at().
 */
void page_open_row(struct markup *markup, const char *element, int64_t ns);
void page_write_row_method(struct markup *markup, const char *method, int64_t line);
void page_end_row_at(struct page *page, int64_t ts);

/* The first columns of a query of time by place. The ids are of the longest, and may be 0. */
enum place_column {
    PLACE_METHOD,
    PLACE_LINE,
    PLACE_WHAT,
    PLACE_COUNT,
    PLACE_TOTAL,
    PLACE_LONGEST,
    PLACE_STACK,
    PLACE_VTHREAD,
    PLACE_BY_COLUMN,
};

/* Such a row, for page_write_list(). */
int page_write_place_row(struct page *page, struct query *row);

/* The same in two steps, for a row with its own `what`, or with more than a stack inside. */
void page_open_place_row(struct markup *markup, struct query *row, const char *what);
int page_close_place_row(struct page *page, struct query *row);
