/* Events summed by what they were and who caused them: traces, locks, allocations and classes. */
#pragma once

#include "analyze/db/db.h"

/* The columns of breakdown_query(). Rows can be grouped by those before KEY_COUNT. */
enum breakdown_column {
    KEY_METHOD,
    KEY_LINE,
    KEY_CALLER,
    KEY_THREAD,
    KEY_POOL,
    KEY_SOURCE,
    KEY_NAME,
    KEY_RESULT,
    KEY_TEXT,
    KEY_STACK,
    KEY_COUNT,
    SUM_COUNT = KEY_COUNT,
    SUM_TOTAL_NS,
    SUM_MAX_NS,
    SUM_BYTES,
    SUM_SHARE, /* of the bytes */
    SUM_STACK_ID,
    SUM_GROUPS,    /* how many there are without a limit */
    SUM_BY_COLUMN, /* of the bytes, or else the time; see column_sums.h */
};

#define KEY_BIT(key) (1U << (key))
#define BY_PLACE (KEY_BIT(KEY_METHOD) | KEY_BIT(KEY_LINE))

/* A table of events. */
struct event_kind {
    const char *name;              /* of the table, its command and its query in breakdown.sql */
    const char *const *sources;    /* that record it, then NULL */
    const char *titles[KEY_COUNT]; /* of the keys that only some kinds have */
    unsigned keys;                 /* the default grouping */
    enum breakdown_column example; /* shown of each group, where it is no key */
    bool has_times, has_bytes;
};

extern const struct event_kind trace_events, lock_events, alloc_events, class_events;

/* NULL if the kind lacks the key. */
const char *breakdown_key_title(const struct event_kind *kind, enum breakdown_column key);

struct breakdown {
    const struct event_kind *kind;
    unsigned keys;
    const char *source;      /* NULL for all */
    const char *name, *text; /* globs, or NULL */
    bool only_failed, only_slow;
    int64_t limit; /* -1 for none */
};

/* Like source_require(), for at least one of the sources that it could have rows from. */
int breakdown_require(struct db *db, const struct breakdown *breakdown);

/*
 * The groups, largest first. A column that is no key is that of the group's longest event, or else
 * of its largest part. Only one such query can be open at a time.
 */
int breakdown_query(struct db *db, const struct breakdown *breakdown, struct query **groups);

/* Likewise the events themselves, in the order of time. */
enum event_column {
    EACH_TS = SUM_STACK_ID + 1,
    EACH_PID,
    EACH_TID,
    EACH_VTHREAD,
};
int breakdown_query_events(struct db *db, const struct breakdown *breakdown, struct query **events);

/* A question that the summary and the page answer, if its source was recorded. */
struct inquiry {
    const char *name, *title;
    const char *command; /* of stallview, for all of its rows */
    struct breakdown breakdown;
};

extern const struct inquiry inquiries[];
extern const size_t inquiry_count;

/* What the rows of a source leave out, as rows of (kind, number, reason). */
NEVER_NULL struct query *breakdown_query_gaps(struct db *db, const char *source);
