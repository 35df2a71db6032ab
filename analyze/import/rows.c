#include "analyze/import/rows.h"

#include <string.h>

#include "analyze/import/inserter.h"
#include "common/buffer.h"
#include "common/intern.h"
#include "schema/allowances.h"

/* Columns that reports add up are kept from 0 to this, which is 52 days of nanoseconds. */
#define MAX_AMOUNT (INT64_C(1) << 52)
static const char *const amounts[] = {"dur",    "weight", "weight_count",
                                      "period", "count",  "total_ns"};

struct target {
    struct inserter *inserter;
    struct buffer columns;
    bool holds_state;
    bool is_amount[MAX_COLUMNS];
};

struct rows {
    struct db *db;
    struct target targets[MAX_BLOCK_ID + 1];
    struct intern labels;
    struct idmap label_ids; /* by the id of a text; until the next flush */
    uint64_t thread_count;
    uint64_t text_size; /* of each use, since what is derived copies labels too */
};

struct rows *rows_new(struct db *db)
{
    struct rows *rows = xcalloc(1, sizeof *rows);
    rows->db = db;
    return rows;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < COUNT_OF(rows->targets); i++) {
        inserter_free(rows->targets[i].inserter);
        buffer_free(&rows->targets[i].columns);
    }
    intern_free(&rows->labels);
    idmap_free(&rows->label_ids);
    free(rows);
}

static int open_target(struct db *db, const struct row_type *type, struct target *target)
{
    struct query *query = db_query(db, "analyze/import/import.sql", "has_key");
    query_bind_text(query, ":table", type->table);
    target->holds_state = query_next(query);
    int error = query_end(query);

    buffer_append_text(&target->columns, "recording_id");
    for (size_t i = 0; i < type->column_count; i++) {
        const struct column *column = &type->columns[i];
        buffer_printf(&target->columns, ", \"%s%s\"", column->name,
                      column->kind == COLUMN_LABEL ? "_id" : "");
        for (size_t j = 0; j < COUNT_OF(amounts); j++)
            target->is_amount[i] |= strcmp(column->name, amounts[j]) == 0;
    }

    struct buffer table = {0}, columns = {0}, sql = {0};
    buffer_printf(&table, "%s%s", target->holds_state ? "staged_" : "", type->table);
    buffer_printf(&columns, "%s%s", target->holds_state ? "sequence, " : "",
                  buffer_text(&target->columns));
    if (target->holds_state && !error) {
        buffer_printf(&sql, "CREATE TEMP TABLE %s (%s)", buffer_text(&table),
                      buffer_text(&columns));
        error = db_run_text(db, buffer_text(&sql));
    }
    if (!error)
        target->inserter = inserter_new(db, buffer_text(&table), buffer_text(&columns));
    buffer_free(&table);
    buffer_free(&columns);
    buffer_free(&sql);
    return error;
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

static const char *text_of(struct rows *rows, const struct definitions *definitions, int64_t id)
{
    const char *text = definitions_text(definitions, id);
    rows->text_size += text ? strlen(text) : 0;
    return text;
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

static void add_value(struct rows *rows, struct inserter *to, enum column_kind kind, int64_t value,
                      const struct block_origin *origin)
{
    if (kind == COLUMN_NUMBER || kind == COLUMN_DELTA)
        inserter_number(to, value);
    else if (kind == COLUMN_OPTIONAL || !value)
        inserter_optional(to, value);
    else if (kind == COLUMN_TIME)
        inserter_number(to, recording_time(origin->recording, value));
    else if (kind == COLUMN_THREAD)
        inserter_number(to, thread_id(rows, origin->recording, value));
    else if (kind == COLUMN_LABEL)
        inserter_optional(to, label_id(rows, origin->definitions, value));
    else if (kind == COLUMN_STACK)
        inserter_optional(to, stack_id(origin, value));
    else
        inserter_text(to, text_of(rows, origin->definitions, value));
}

int rows_add(struct rows *rows, const struct block *block, const struct block_origin *origin)
{
    const struct row_type *type = block->type;
    struct target *target = &rows->targets[type->id];
    int error = target->inserter ? 0 : open_target(rows->db, type, target);
    if (error)
        return error;
    for (size_t row = 0; row < block->row_count; row++) {
        if (target->holds_state)
            inserter_number(target->inserter, (int64_t)origin->sequence);
        inserter_number(target->inserter, origin->recording->id);
        for (size_t i = 0; i < type->column_count; i++) {
            int64_t value = block->columns[i][row];
            if (target->is_amount[i])
                value = MIN_OF(MAX_OF(value, 0), MAX_AMOUNT);
            add_value(rows, target->inserter, type->columns[i].kind, value, origin);
        }
        if (rows->text_size > origin->allowed_text)
            return fail(-E2BIG, "its rows have more text " PAST_ALLOWANCE);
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

static int store_labels(struct rows *rows)
{
    struct inserter *labels = inserter_new(rows->db, "labels", "id, text");
    for (uint32_t id = 1; id <= intern_count(&rows->labels); id++) {
        inserter_number(labels, id);
        inserter_text(labels, intern_get(&rows->labels, id)->bytes);
    }
    int error = inserter_flush(labels);
    inserter_free(labels);
    return error;
}

int rows_finish(struct rows *rows)
{
    struct buffer sql = {0};
    for (unsigned id = 0; id <= MAX_BLOCK_ID; id++) {
        if (!rows->targets[id].holds_state)
            continue;
        const char *table = row_type_by_id(id)->table;
        const char *columns = buffer_text(&rows->targets[id].columns);
        buffer_printf(&sql,
                      "INSERT OR REPLACE INTO %s (%s) SELECT %s FROM staged_%s "
                      "ORDER BY recording_id, sequence, rowid;",
                      table, columns, columns, table);
    }
    int error = rows_flush(rows);
    if (!error)
        error = db_run_text(rows->db, buffer_text(&sql));
    buffer_free(&sql);
    return error ? error : store_labels(rows);
}
