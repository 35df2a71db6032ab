#include "analyze/db/scans/sums.h"

#include <string.h>

#include "common/background.h"
#include "common/intern.h"

struct sums {
    struct query *rows;
    struct errand reading;
    struct sum_columns columns;
    struct intern keys; /* the key columns, and then their types */
    struct intern texts;
    ARRAY(double) figures; /* those of the group with id N start at (N - 1) * their number */
};

enum {
    TYPE_BITS = 3 /* of SQLite's */
};

/* An integer, or else an id in `texts`. */
static int64_t read_key(struct sums *sums, sqlite3_stmt *row, int column, int64_t *types)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    int type = sqlite3_value_type(value);
    bool is_text = type != SQLITE_INTEGER && type != SQLITE_NULL;
    *types |= (int64_t)(is_text ? SQLITE_TEXT : type) << TYPE_BITS * column;
    if (!is_text)
        return sqlite3_value_int64(value);
    const unsigned char *text = sqlite3_value_text(value);
    return intern_add(&sums->texts, text, (size_t)sqlite3_value_bytes(value));
}

static int add_rows(void *context)
{
    struct sums *sums = context;
    struct query *rows = sums->rows;
    int keys = sums->columns.keys, width = sums->columns.totals + sums->columns.maxima;
    FREED int64_t *key = xcalloc((size_t)keys + 1, sizeof *key);
    while (query_next(rows)) {
        key[keys] = 0;
        for (int i = 0; i < keys; i++)
            key[i] = read_key(sums, query_statement(rows), i, &key[keys]);
        size_t group = intern_add(&sums->keys, key, ((size_t)keys + 1) * sizeof *key);
        ARRAY_RESERVE(sums->figures, group * (size_t)width);
        double *figures = sums->figures.items + (group - 1) * (size_t)width;
        for (int i = 0; i < width; i++) {
            double figure = query_real(rows, keys + i);
            figures[i] =
                i < sums->columns.totals ? figures[i] + figure : MAX_OF(figures[i], figure);
        }
    }
    return query_end(rows);
}

static void bind_group(const struct sums *sums, uint32_t group, sqlite3_stmt *insert)
{
    int keys = sums->columns.keys, width = sums->columns.totals + sums->columns.maxima;
    const char *stored = intern_get(&sums->keys, group)->bytes;
    int64_t types, key;
    memcpy(&types, stored + (size_t)keys * sizeof key, sizeof types);
    for (int i = 0; i < keys; i++, types >>= TYPE_BITS) {
        memcpy(&key, stored + (size_t)i * sizeof key, sizeof key);
        if (types % (1 << TYPE_BITS) == SQLITE_TEXT) {
            const struct interned *text = intern_get(&sums->texts, (uint32_t)key);
            sqlite3_bind_text(insert, i + 1, text->bytes, (int)text->size, SQLITE_STATIC);
        } else if (types % (1 << TYPE_BITS) == SQLITE_INTEGER) {
            sqlite3_bind_int64(insert, i + 1, key);
        } else {
            sqlite3_bind_null(insert, i + 1);
        }
    }
    const double *figures = sums->figures.items + (group - 1) * (size_t)width;
    for (int i = 0; i < width; i++)
        sqlite3_bind_double(insert, keys + i + 1, figures[i]);
}

struct sums *sums_start(struct query *rows, struct sum_columns columns, bool is_apart)
{
    struct sums *sums = xcalloc(1, sizeof *sums);
    *sums = (struct sums){rows, .columns = columns};
    errand_start(&sums->reading, is_apart, add_rows, sums);
    return sums;
}

int sums_end(struct sums *sums, int error, struct db *db, struct query *insert)
{
    if (!(error = errand_end(&sums->reading, error)))
        error = db_run_text(db, "SAVEPOINT sums");
    for (uint32_t group = 1; group <= intern_count(&sums->keys) && !error; group++) {
        query_rewind(insert);
        bind_group(sums, group, query_statement(insert));
        query_next(insert);
    }
    error = first_error(error, query_end(insert));
    intern_free(&sums->keys);
    intern_free(&sums->texts);
    free(sums->figures.items);
    free(sums);
    return error ? error : db_run_text(db, "RELEASE sums");
}

int sums_store(struct db *db, struct query *rows, struct sum_columns columns, struct query *insert)
{
    return sums_end(sums_start(rows, columns, false), 0, db, insert);
}
