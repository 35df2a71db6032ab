/*
 * The report: one HTML page that needs nothing else. The same database gives the same bytes.
 *
 * To add a section, define a `struct section` in a folder here, and give it a row in page.c.
 * charts/chart.h gives it the common time axis, and frame/lists.h tables and lists. One that needs
 * no verdict can name a `worker`, which has a thread and a connection. A figure that follows a
 * range of time needs page_write_sum(), and by_column() in its query.
 *
 * A kind of flame graph is a query of (stack_id, weight, root label, ts) in
 * analyze/findings/profiles/flame.sql, and a row in kinds.c there. A row in
 * analyze/findings/common/call_list.h gives a source of traced calls a list, a section, a flame
 * graph and a pprof profile. Millions of rows pass quickest through query_visit() and sums_store().
 *
 * All markup goes through reports/formats/markup.h, which escapes it. The page's policy allows only
 * its own script and style, by hash, and blocks `style` attributes, so use classes.
 */
#pragma once

#include <stdio.h>

#include "analyze/findings/measures/requests.h"

/* Told, between the parts of the work, how much of it is done: from 0 to 1. */
struct page_watcher {
    void (*advance)(void *context, double done);
    void *context;
};

enum {
    PAGE_CONNECTIONS = MAX_CONNECTIONS
};

/*
 * `dbs` are connections to the same data, with the same filter. All but the first may be NULL; each
 * that is not gets a thread.
 */
int page_write(struct db *const dbs[PAGE_CONNECTIONS], const struct request_options *options,
               struct page_watcher watcher, FILE *out);
