#include "analyze/import/recordings/rows.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/raw_tables.h"
#include "analyze/import/tables/masking.h"
#include "common/buffer.h"
#include "common/intern.h"
#include "schema/allowances.h"

#define SQL "analyze/import/import.sql"

enum {
    SLICE_ROWS = 32, /* that are converted at a time, column by column */
    ROW_SIZE =
        MAX_COLUMNS + 2, /* the columns of its block, its recording, and for state its chunk */
};

struct target {
    struct inserter *inserter;
    struct inserter *tidied; /* of a twin's table; to write both costs less than to copy one */
    struct buffer columns;
    bool holds_state;
    bool is_amount[MAX_COLUMNS];
    bool holds_numbers[MAX_COLUMNS]; /* so a text that is one becomes one */
};

struct rows {
    struct pages *pages;
    const struct stacks *stacks;
    const struct row_watcher *watcher;
    struct value slice[SLICE_ROWS][ROW_SIZE];
    struct target targets[MAX_BLOCK_ID + 1];
    struct intern labels;
    struct idmap label_ids; /* by the id of a text; until the next flush */
    uint64_t thread_count;
    uint64_t text_size; /* of each use, since what is derived copies labels too */
};

struct rows *rows_new(struct pages *pages, const struct stacks *stacks,
                      const struct row_watcher *watcher)
{
    struct rows *rows = xcalloc(1, sizeof *rows);
    rows->pages = pages;
    rows->stacks = stacks;
    rows->watcher = watcher;
    return rows;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < COUNT_OF(rows->targets); i++) {
        inserter_free(rows->targets[i].inserter);
        inserter_free(rows->targets[i].tidied);
        buffer_free(&rows->targets[i].columns);
    }
    intern_free(&rows->labels);
    idmap_free(&rows->label_ids);
    free(rows);
}

static int ask(struct db *db, const char *question, const char *table, const char *column,
               bool *answer)
{
    struct query *query = db_query(db, SQL, question);
    query_bind_text(query, ":table", table);
    query_bind_text(query, ":column", column);
    *answer = query_next(query);
    return query_end(query);
}

static int open_staging(struct db *db, const struct row_type *type, struct target *target)
{
    SCOPED(buffer) table = {0}, columns = {0}, sql = {0};
    buffer_printf(&table, "staged_%s", type->table);
    buffer_printf(&columns, "%s, sequence", buffer_text(&target->columns));
    buffer_printf(&sql, "CREATE TEMP TABLE %s (%s)", buffer_text(&table), buffer_text(&columns));
    TRY(db_run_text(db, buffer_text(&sql)));
    target->inserter = inserter_new(db, buffer_text(&table), buffer_text(&columns));
    return 0;
}

static int open_target(struct pages *pages, const struct row_type *type, struct target *target)
{
    struct db *db = pages_db(pages);
    int error = ask(db, "has_key", type->table, NULL, &target->holds_state);
    for (size_t i = 0; i < type->column_count && !error; i++) {
        const struct column *column = &type->columns[i];
        buffer_printf(&target->columns, "%s%s, ", column->name,
                      column->kind == COLUMN_LABEL ? "_id" : "");
        target->is_amount[i] = column_is_amount(column->name);
        if (column->kind == COLUMN_TEXT)
            error = ask(db, "holds_numbers", type->table, column->name, &target->holds_numbers[i]);
    }
    buffer_append_text(&target->columns, "recording_id");
    if (error || target->holds_state)
        return error ? error : open_staging(db, type, target);
    const char *raw = raw_table_for(type->table), *columns = buffer_text(&target->columns);
    target->inserter = inserter_new_bulk(pages, raw, columns);
    if (strcmp(raw, type->table) != 0)
        target->tidied = inserter_new_bulk(pages, type->table, columns);
    return 0;
}

static int64_t label_id(struct rows *rows, const struct definitions *definitions, int64_t text_id)
{
    uint64_t id = idmap_get(&rows->label_ids, (uint64_t)text_id);
    const char *text = id ? NULL : definitions_text(definitions, text_id);
    if (text) {
        id = intern_add_text(&rows->labels, text);
        idmap_set(&rows->label_ids, (uint64_t)text_id, id);
    }
    rows->text_size += id ? intern_get(&rows->labels, (uint32_t)id)->size : 0;
    return (int64_t)id;
}

static struct value text_of(struct rows *rows, const struct definitions *definitions, int64_t id,
                            bool may_be_number)
{
    const char *text = definitions_text(definitions, id);
    rows->text_size += text ? strlen(text) : 0;
    if (!text || !may_be_number)
        return text_value(text);
    char *end;
    errno = 0;
    struct value number = {VALUE_NUMBER, .number = strtoll(text, &end, 10)};
    return end == text || *end || errno ? text_value(text) : number;
}

static int64_t thread_id(struct rows *rows, struct recording *recording, int64_t own_id)
{
    uint64_t id = idmap_get(&recording->thread_ids, (uint64_t)own_id);
    if (!id) {
        id = ++rows->thread_count;
        idmap_set(&recording->thread_ids, (uint64_t)own_id, id);
    }
    return (int64_t)id;
}

static int64_t stack_id(const struct block_origin *origin, int64_t own_id)
{
    int64_t id = definitions_stack(origin->definitions, own_id);
    if (!id)
        recording_add_lost_stack(origin->recording);
    return id;
}

/* Of a value other than 0, of a kind that refers to something. */
static struct value look_up(struct rows *rows, enum column_kind kind, int64_t value,
                            bool holds_numbers, const struct block_origin *origin)
{
    if (kind == COLUMN_TIME)
        return optional_value(recording_time(origin->recording, value));
    if (kind == COLUMN_THREAD)
        return optional_value(thread_id(rows, origin->recording, value));
    if (kind == COLUMN_LABEL)
        return optional_value(label_id(rows, origin->definitions, value));
    if (kind == COLUMN_STACK)
        return optional_value(stack_id(origin, value));
    return text_of(rows, origin->definitions, value, holds_numbers);
}

static void convert(struct rows *rows, const struct row_type *type, size_t column,
                    const int64_t *values, size_t count, const struct block_origin *origin)
{
    const struct target *target = &rows->targets[type->id];
    enum column_kind kind = type->columns[column].kind;
    bool is_required = kind == COLUMN_NUMBER || kind == COLUMN_DELTA;
    if (is_required || kind == COLUMN_OPTIONAL) {
        bool is_amount = target->is_amount[column];
        int64_t least = is_amount ? 0 : INT64_MIN, most = is_amount ? MAX_AMOUNT : INT64_MAX;
        for (size_t row = 0; row < count; row++) {
            int64_t value = MIN_OF(MAX_OF(values[row], least), most);
            rows->slice[row][column] =
                (struct value){is_required || value ? VALUE_NUMBER : VALUE_NULL, .number = value};
        }
        return;
    }
    struct value value = {0};
    uint64_t text_size = 0;
    for (size_t row = 0; row < count; row++) {
        /* Rows come in runs. Only a stack must be looked up each time, to count the lost. */
        if (row && values[row] == values[row - 1] && (kind != COLUMN_STACK || !values[row])) {
            rows->text_size += text_size;
        } else {
            uint64_t before = rows->text_size;
            value = values[row]
                        ? look_up(rows, kind, values[row], target->holds_numbers[column], origin)
                        : optional_value(0);
            text_size = rows->text_size - before;
        }
        rows->slice[row][column] = value;
    }
}

/* Whether the first slice's values serve for all. Texts and stacks are counted at each use. */
static bool stays_converted(const struct block *block, size_t column)
{
    enum column_kind kind = block->type->columns[column].kind;
    return block->is_constant[column] &&
           (!block->columns[column][0] ||
            (kind != COLUMN_TEXT && kind != COLUMN_LABEL && kind != COLUMN_STACK));
}

int rows_add(struct rows *rows, const struct block *block, const struct block_origin *origin)
{
    const struct row_type *type = block->type;
    struct target *target = &rows->targets[type->id];
    TRY(target->inserter ? 0 : open_target(rows->pages, type, target));
    for (size_t row = 0; row < SLICE_ROWS; row++) {
        struct value *more = rows->slice[row] + type->column_count;
        more[0] = optional_value(origin->recording->id);
        more[1] = number_value((int64_t)origin->sequence);
    }
    int stack = watcher_stack_column(type);
    for (size_t first = 0; first < block->row_count; first += SLICE_ROWS) {
        size_t count = MIN_OF(block->row_count - first, SLICE_ROWS);
        for (size_t i = 0; i < type->column_count; i++)
            if (!first || !stays_converted(block, i))
                convert(rows, type, i, block->columns[i] + first, count, origin);
        if (rows->text_size > origin->allowed_text)
            return fail(-E2BIG, "its rows have more text " PAST_ALLOWANCE);
        for (size_t row = 0; row < count; row++) {
            const struct value *values = rows->slice[row];
            inserter_row(target->inserter, values);
            if (target->tidied)
                inserter_row(target->tidied, values);
            if (stack >= 0)
                rows->watcher->row(rows->watcher->context, type, values,
                                   stacks_traits(rows->stacks, values[stack].number));
        }
    }
    return 0;
}

int rows_flush(struct rows *rows)
{
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(rows->targets) && !error; i++)
        if (rows->targets[i].inserter)
            error = inserter_flush(rows->targets[i].inserter);
    idmap_free(&rows->label_ids);
    return error;
}

int rows_finish(struct rows *rows, int error)
{
    for (size_t i = 0; i < COUNT_OF(rows->targets); i++) {
        if (rows->targets[i].inserter)
            error = inserter_end(rows->targets[i].inserter, error);
        if (rows->targets[i].tidied)
            error = inserter_end(rows->targets[i].tidied, error);
        rows->targets[i].inserter = rows->targets[i].tidied = NULL;
    }
    if (error)
        return error;
    struct inserter *labels = inserter_new_bulk(rows->pages, "labels", "id, text");
    for (uint32_t id = 1; id <= intern_count(&rows->labels); id++) {
        inserter_number(labels, id);
        inserter_text(labels, intern_get(&rows->labels, id)->bytes);
    }
    return inserter_end(labels, 0);
}

int rows_store_state(struct rows *rows, struct db *db)
{
    SCOPED(buffer) sql = {0};
    for (unsigned id = 0; id <= MAX_BLOCK_ID; id++) {
        if (!rows->targets[id].holds_state)
            continue;
        const char *table = row_type_by_id(id)->table;
        const char *columns = buffer_text(&rows->targets[id].columns);
        TRY(masking_apply_to_staged(db, table));
        buffer_printf(&sql,
                      "INSERT OR REPLACE INTO %s (%s) SELECT %s FROM staged_%s "
                      "ORDER BY recording_id, sequence, rowid;",
                      raw_table_for(table), columns, columns, table);
    }
    return db_run_text(db, buffer_text(&sql));
}
