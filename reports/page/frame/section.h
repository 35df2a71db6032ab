/*
 * What the sections of the page share. A section is a file that defines one `struct section`,
 * listed in page.c. Each bounds its own size, and says what it left out.
 */
#pragma once

#include "analyze/findings/analysis.h"
#include "analyze/findings/common/rows.h"
#include "analyze/findings/measures/fault_times.h"
#include "analyze/findings/measures/request_parts.h"
#include "analyze/findings/profiles/kinds.h"
#include "reports/formats/markup.h"
#include "reports/formats/table.h"
#include "reports/page/charts/chart.h"
#include "reports/words/data_quality.h"
#include "reports/words/findings.h"
#include "reports/words/requests.h"
#include "reports/words/verdict.h"

#define PAGE_QUERIES "reports/page/frame/page.sql"

/* A request that has a dot or a row. */
struct openable {
    int64_t id, ts, dur;
    const char *cause; /* its main one; NULL unless the verdict has it as slow */
    bool inferred;
};

int openable_slowest_first(const void *left, const void *right);

enum {
    SLOWEST_STALLS = 15
};

/* A column's longest stalls, so that those of any range are among them. The longest come first. */
struct column_stalls {
    struct listed_stall {
        int64_t id, dur;
    } each[SLOWEST_STALLS];
    size_t count;
};

/* Each worker has its own. Only that of WORKER_VERDICT has the `analysis` and its `caveats`. */
struct page {
    struct db *db;
    struct markup *markup;
    struct time_axis axis;
    struct profile_kinds kinds;
    struct analysis analysis;
    struct caveat_words caveats;
    struct request_parts request_parts;
    const struct section *section;   /* the one that is being written */
    ARRAY(struct openable) openable; /* sections add to it, for request_data.h */
    struct column_stalls
        *stalls; /* for each column; shared, and filled by the slowest stalls' section */
    bool has_hatch;
    struct fault_times faults;
    bool has_faults; /* they were read by an earlier section */
};

/* Sections of one worker are written in their order. Workers may run at the same time. */
enum worker_name {
    WORKER_VERDICT,
    WORKER_FAULTS,
    WORKER_FLAMES,
    WORKER_THREADS,
    WORKER_COUNT,
};

enum {
    FOR_CAPTURE = 1 << INPUT_CAPTURE,
    FOR_LOGS = 1 << INPUT_LOGS,
};

struct section {
    const char *id;
    const char *link; /* in the page's menu */
    const char *title;
    const char *intro; /* how to read it; may be NULL */

    /* May be NULL. A query of page.sql; if it has no row, the section is left out altogether. */
    const char *only_if;

    const char *only_with; /* may be NULL. Likewise, a source that must have been recorded */

    /* May be NULL. Likewise, for what the page already knows. */
    bool (*applies)(const struct page *page);

    enum worker_name worker;
    unsigned also_for;  /* the inputs besides recordings whose page has it */
    bool follows_range; /* its figures follow a chosen range; others are marked as not doing so */

    /* Where that source, or any of stalls, was not recorded, the reason takes the section's place.
     */
    const char *needs_source;
    bool needs_stalls;

    /* On failure it may leave elements open. */
    int (*write)(struct page *page);
};

extern const struct section findings_section, methods_section, heat_map_section, timeline_section,
    latency_section, flames_section, slowest_section, data_quality_section, facts_section,
    carriers_section, vthread_timeline_section, counters_section, compaction_section,
    safepoints_section, locks_section, scatter_section, request_times_section,
    slowest_requests_section, verdict_section, changes_section, hosts_section, cost_section,
    hangs_section, heap_section, routes_section, pool_waits_section;

/* One for each source of traced calls, allocations or classes. */
extern const struct section event_sections[];
extern const size_t event_section_count;

/* Whether the findings are about slow requests, rather than about all stalls. */
bool page_has_verdict(const struct page *page);

/* Sets the main cause of a request. */
void page_find_main_cause(struct page *page, struct openable *request);

/* The answer, the first advice and its gain, as the headline. */
void page_write_answer(const struct page *page);

/* Which requests could not be seen, and where a typical one's time goes. */
void page_write_request_context(const struct page *page);

/* Opens a table for the scripts (data.js): lines of text, which are never shown as they are. */
void page_open_data(struct markup *markup, const char *name);

/* A term whose value range.js replaces, as it knows `key`. */
void page_write_figure(struct markup *markup, const char *key, const char *term, const char *value);

/* A bar that is filled from 0 to 1. */
void page_write_share(struct markup *markup, double share);

/* The first few of the reasons to doubt the page, if there are any. */
void page_write_warnings(struct page *page);

/* Opens an element that is coloured as that cause. */
void page_open_cause(struct markup *markup, const char *element, const char *cause);

/* A whole such element, with a title. */
void page_write_key(struct markup *markup, const char *element, const char *cause,
                    const char *title);

/* The cause's title after its colour. */
void page_write_cause(struct markup *markup, const char *cause);

/* "Shop.checkout:42", with the package dimmed. `line` may be 0. */
void page_write_method(struct markup *markup, const char *method, int64_t line);

/* The same, or with its approximate lines. */
void page_write_place(struct markup *markup, const struct code_place *place);

/* That of a finding in a shared helper, or nothing. */
void page_write_caller(struct markup *markup, const struct finding *finding);

/* The frames of a stack, leaf first, with those named `place` marked. `place` may be NULL. */
int page_write_stack(struct page *page, int64_t stack_id, const char *place);

/* The same, folded under a title; nothing for the id 0. */
int page_write_folded_stack(struct page *page, const char *title, int64_t id, const char *place);

/* What made that safepoint slow, with its stack; nothing for any other stall. */
int page_write_chain(struct page *page, int64_t stall_id);

/* What to call the `detail` of a stall of that cause. */
const char *page_detail_title(const char *cause, const char *detail);

/* A term and its value, inside a <dl>. */
void page_write_term(struct markup *markup, const char *term, const char *value);

/* The current error message, as the reason why something was not recorded. */
void page_write_not_recorded(struct markup *markup);

/* Opens a panel inside "div.tabs". Without script, panels follow each other under their titles. */
void page_open_tab(struct markup *markup, const char *title);
