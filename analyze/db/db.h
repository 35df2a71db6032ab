/*
 * Queries on a stallview database, with the user's filter applied.
 *
 * SQL lives in embedded files, where a line "-- name: NAME" starts each query. It can use the terms
 * of terms.h. The filter's parts are bound too: :from and :to (never NULL), :pid, :thread,
 * :vthread and :route.
 *
 * A query remembers its first failure, and query_end() returns it:
 *
 *     struct query *query = db_query(db, "analyze/findings/measures/latency.sql", "faults");
 *     query_bind_text(query, ":cause", cause);
 *     while (query_next(query))
 *         use(query_int(query, 0), query_text(query, 1));
 *     return query_end(query);
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "analyze/db/column_sums.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/error.h"
#include "common/units.h"

struct filter {
    int64_t from, to;   /* events that start in [from, to), as Unix time */
    int64_t pid;        /* 0 for all */
    const char *thread; /* a glob of thread names; NULL for all */
    int64_t vthread;    /* 0 for all */
    const char *route;  /* a glob, which only requests must match; NULL for all */
    const char *host;   /* a glob; NULL for all. It takes hosts_choose() to apply it */
};

#define NO_FILTER ((struct filter){.from = INT64_MIN, .to = INT64_MAX})

enum {
    MAX_CONNECTIONS = 4
};

struct db {
    sqlite3 *sqlite;
    struct filter filter;
    struct time_columns columns; /* for by_column(), and bound as :columns_from and :column_ns */
    struct db *spare; /* the same again, for work on another thread that leaves no table; or NULL */
    sqlite3 *reserves[MAX_CONNECTIONS - 1]; /* see database_open_passing() */
};

bool filter_is_set(const struct filter *filter);

/* What PROCESS_KEY is in a query. */
static inline int64_t process_key(int64_t recording_id, int64_t pid)
{
    return (int64_t)((uint64_t)recording_id << 32 | (uint32_t)pid);
}

#define DB_ERROR (-EIO)
#define DB_WRITE_ERROR (-ENOSPC) /* whose message names the folder */

/* Fails with the connection's last error, and where a file is at fault, with its place and why. */
int db_fail(struct db *db);

/* Names the folder, since the file's name is temporary. 0 is for a full disk, not known which. */
int db_fail_to_write(struct db *db, int error_number);

struct query;

/* The query `name` of an embedded file, or the whole file for NULL. */
NEVER_NULL struct query *db_query(struct db *db, const char *file, const char *name);

/* Likewise, with the first `mark` in the query replaced by `sql`, which is never a user's text. */
NEVER_NULL struct query *db_query_with(struct db *db, const char *file, const char *name,
                                       const char *mark, const char *sql);

/* Likewise, with INNER in the query `outer` replaced by the query `inner` of the same file. */
NEVER_NULL struct query *db_query_around(struct db *db, const char *file, const char *outer,
                                         const char *inner);

/* Likewise for a short query that is given as text. */
NEVER_NULL struct query *db_query_text(struct db *db, const char *sql);

/* Runs every statement under `name`, or of the whole file for NULL. */
int db_run(struct db *db, const char *file, const char *name);
int db_run_text(struct db *db, const char *sql);

/* Gives the connection's queries a function from a text to a text. It keeps NULL as it is. */
typedef void text_function(struct buffer *out, const char *text);
void db_add_text_function(struct db *db, const char *name, text_function *append);

/* For work that looks up many stacks in no order. It takes up to 16 MB. */
int db_widen_cache(struct db *db);

/* A parameter that the query lacks is ignored. Text is copied, and NULL binds NULL. */
void query_bind_int(struct query *query, const char *parameter, int64_t value);
void query_bind_text(struct query *query, const char *parameter, const char *text);

/* Moves to the next row. False at the end or on failure. */
bool query_next(struct query *query);

/*
 * Runs and ends a query of the form SELECT each_row(:visitor, A, B, ...) FROM ..., which hands
 * up to VISITED_COLUMNS integers of each row to `visit`, with 0 for NULL and for those it lacks.
 * On millions of rows, that takes a third less time than query_next().
 */
enum {
    VISITED_COLUMNS = 8
};
int query_visit(struct query *query, void (*visit)(void *context, const int64_t *row),
                void *context);

/* Goes back to before the first row, so that it can run with other parameters. */
void query_rewind(struct query *query);

/* Runs the query anew for that :id, and tells whether it has a row. */
bool query_look_up(struct query *query, int64_t id);

#define FOR_EACH_ROW(query, id) \
    for (bool more_ = query_look_up(query, id); more_; more_ = query_next(query))

bool query_is_null(struct query *query, int column);
int64_t query_int(struct query *query, int column); /* 0 for NULL */
double query_real(struct query *query, int column);

/* Untrusted bytes, valid until the next row. For NULL, one gives NULL and the other "". */
const char *query_text_or_null(struct query *query, int column);
NEVER_NULL const char *query_text(struct query *query, int column);

/* A copy that the caller frees, or NULL for NULL. */
char *query_copy(struct query *query, int column);

/* For what this interface lacks. NULL if the query could not be prepared. */
sqlite3_stmt *query_statement(struct query *query);

/* Frees the query. Returns 0 or its first failure. */
int query_end(struct query *query);

/* Runs and ends a statement that gives no rows. */
int query_run(struct query *query);

/*
 * The recorded time that passes the filter, as [from, to]; both 0 if there is none. Without a
 * recording it is the time of the requests.
 */
int db_span(struct db *db, int64_t *from, int64_t *to);
