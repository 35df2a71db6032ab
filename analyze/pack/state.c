#include "analyze/pack/state.h"

#include <string.h>

#define BIT(type, name) (1U << COLUMN_AT(type, name))

/* The columns of the unique keys in schema/tables.sql. One start is enough for a recording. */
static const struct keyed {
    const struct row_type *type;
    unsigned columns;
} keyed_types[] = {
    {&start_type, 0},
    {&fact_type, BIT(fact, pid) | BIT(fact, key)},
    {&source_type, BIT(source, pid) | BIT(source, source) | BIT(source, from_ts)},
    {&thread_type, BIT(thread, id)},
    {&jit_code_type, BIT(jit_code, pid) | BIT(jit_code, address) | BIT(jit_code, from_ts)},
};

static const struct keyed *find_keyed(const struct row_type *type)
{
    for (size_t i = 0; i < COUNT_OF(keyed_types); i++)
        if (keyed_types[i].type == type)
            return &keyed_types[i];
    return NULL;
}

bool state_holds(const struct row_type *type)
{
    return find_keyed(type) != NULL;
}

void state_add(struct state *state, const struct row *row, uint64_t sequence)
{
    const struct row_type *type = row->type;
    const struct keyed *keyed = find_keyed(type);
    if (!keyed)
        return;
    struct row copy = *row;
    int64_t key[MAX_COLUMNS + 1] = {type->id};
    size_t key_size = 1;
    for (size_t i = 0; i < type->column_count; i++) {
        bool is_text = column_is_text(&type->columns[i]);
        uint32_t text = 0;
        if (is_text && row->fields[i].text) {
            text = intern_add_text(&state->texts, row->fields[i].text);
            copy.fields[i].text = intern_get(&state->texts, text)->bytes;
        }
        if (keyed->columns >> i & 1)
            key[key_size++] = is_text ? text : row->fields[i].number;
    }
    uint32_t id = intern_add(&state->keys, key, key_size * sizeof *key);
    if (id > state->rows.count) {
        *ARRAY_PUSH(state->rows) = (struct state_row){type, 0, state->fields.count};
        state->fields.count += type->column_count;
        ARRAY_RESERVE(state->fields, state->fields.count);
    }
    struct state_row *held = &state->rows.items[id - 1];
    if (sequence < held->sequence)
        return;
    held->sequence = sequence;
    memcpy(state->fields.items + held->first_field, copy.fields,
           type->column_count * sizeof *copy.fields);
}

struct row state_get(const struct state *state, size_t at)
{
    const struct state_row *held = &state->rows.items[at];
    struct row row = {.type = held->type};
    memcpy(row.fields, state->fields.items + held->first_field,
           row.type->column_count * sizeof *row.fields);
    return row;
}

void state_free(struct state *state)
{
    intern_free(&state->keys);
    intern_free(&state->texts);
    free(state->rows.items);
    free(state->fields.items);
    *state = (struct state){0};
}
