#include "analyze/db/column_sums.h"

#include <inttypes.h>

#include "common/sort.h"
#include "common/units.h"

enum {
    BUCKETS = 256
};

static int bucket_of(int64_t ns)
{
    int power = 63 - __builtin_clzll((uint64_t)ns | 4);
    return 4 * power + (int)(ns >> (power - 2) & 3);
}

int time_column_of(const struct time_columns *columns, int64_t ts)
{
    if (!columns->count)
        return NO_COLUMN;
    return (int)MIN_OF(MAX_OF(add_saturating(ts, -columns->start), 0) / columns->width,
                       columns->count - 1);
}

void column_sums_add(struct column_sums *sums, int column, int64_t total, int64_t count)
{
    if (column == NO_COLUMN || count <= 0)
        return;
    total = MAX_OF(total, 0);
    int64_t each = count == 1 ? total : total / count;
    int64_t key = (int64_t)column * BUCKETS + bucket_of(each);
    size_t place = idmap_get(&sums->places, (uint64_t)key);
    if (!place) {
        *ARRAY_PUSH(sums->cells) = (struct column_cell){.key = key};
        idmap_set(&sums->places, (uint64_t)key, place = sums->cells.count);
    }
    struct column_cell *cell = &sums->cells.items[place - 1];
    cell->count = add_saturating(cell->count, count);
    cell->total = add_saturating(cell->total, total);
    cell->max = MAX_OF(cell->max, each);
}

static int by_key(const void *left, const void *right)
{
    return ORDER(((const struct column_cell *)left)->key, ((const struct column_cell *)right)->key);
}

char *column_sums_end(struct column_sums *sums)
{
    SCOPED(buffer) text = {0};
    const struct column_cell *cells = sums->cells.items;
    sort_items(sums->cells.items, sums->cells.count, sizeof *cells, by_key);
    for (size_t first = 0, end = 0; first < sums->cells.count;) {
        int64_t column = cells[first].key / BUCKETS, total = 0, max = 0;
        for (; end < sums->cells.count && cells[end].key / BUCKETS == column; end++) {
            total = add_saturating(total, cells[end].total);
            max = MAX_OF(max, cells[end].max);
        }
        buffer_printf(&text, "%s%" PRId64 " %" PRId64 " %" PRId64, first ? "," : "", column, total,
                      max);
        for (; first < end; first++)
            buffer_printf(&text, " %" PRId64 " %" PRId64, cells[first].key % BUCKETS,
                          cells[first].count);
    }
    column_sums_free(sums);
    return text.size ? xstrdup(buffer_text(&text)) : NULL;
}

void column_sums_free(struct column_sums *sums)
{
    free(sums->cells.items);
    idmap_free(&sums->places);
    *sums = (struct column_sums){0};
}

static void step(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct column_sums *sums = sqlite3_aggregate_context(call, sizeof *sums);
    if (sums && sqlite3_value_type(values[0]) != SQLITE_NULL)
        column_sums_add(sums,
                        time_column_of(sqlite3_user_data(call), sqlite3_value_int64(values[0])),
                        sqlite3_value_int64(values[1]), sqlite3_value_int64(values[2]));
}

static void finish(sqlite3_context *call)
{
    struct column_sums *sums = sqlite3_aggregate_context(call, 0);
    sqlite3_result_text(call, sums ? column_sums_end(sums) : NULL, -1, free);
}

void column_sums_add_function(sqlite3 *sqlite, struct time_columns *columns)
{
    sqlite3_create_function(sqlite, "by_column", 3, SQLITE_UTF8 | SQLITE_DIRECTONLY, columns, NULL,
                            step, finish);
}
