#include "analyze/import/inserter.h"

#include "common/buffer.h"

enum {
    MAX_VALUES = 999 /* the lowest limit on parameters that an SQLite has had */
};

struct value {
    bool is_number;
    union {
        int64_t number;
        const char *text;
    };
};

struct inserter {
    struct db *db;
    sqlite3_stmt *one_row, *batch;
    int column_count, batch_size, count;
    int error;
    struct value values[MAX_VALUES];
};

static void note_failure(struct inserter *inserter)
{
    if (!inserter->error)
        inserter->error = fail(-EIO, "database error: %s", sqlite3_errmsg(inserter->db->sqlite));
}

static sqlite3_stmt *prepare(struct inserter *inserter, const char *table, const char *columns,
                             int count)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "INSERT OR FAIL INTO %s (%s) VALUES (?", table, columns);
    for (int i = 1; i < count; i++)
        buffer_append_text(&sql, i % inserter->column_count ? ",?" : "),(?");
    buffer_append_text(&sql, ")");
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(inserter->db->sqlite, buffer_text(&sql), -1, &statement, NULL))
        note_failure(inserter);
    buffer_free(&sql);
    return statement;
}

struct inserter *inserter_new(struct db *db, const char *table, const char *columns)
{
    struct inserter *inserter = xcalloc(1, sizeof *inserter);
    inserter->db = db;
    inserter->column_count = 1;
    for (const char *at = columns; *at; at++)
        inserter->column_count += *at == ',';
    inserter->batch_size = MAX_VALUES - MAX_VALUES % inserter->column_count;
    inserter->one_row = prepare(inserter, table, columns, inserter->column_count);
    inserter->batch = prepare(inserter, table, columns, inserter->batch_size);
    return inserter;
}

void inserter_free(struct inserter *inserter)
{
    if (!inserter)
        return;
    sqlite3_finalize(inserter->one_row);
    sqlite3_finalize(inserter->batch);
    free(inserter);
}

static void insert(struct inserter *inserter, sqlite3_stmt *statement, const struct value *values,
                   int count)
{
    if (inserter->error)
        return;
    for (int i = 0; i < count; i++) {
        if (values[i].is_number)
            sqlite3_bind_int64(statement, i + 1, values[i].number);
        else if (values[i].text)
            sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(statement, i + 1);
    }
    if (sqlite3_step(statement) != SQLITE_DONE)
        note_failure(inserter);
    sqlite3_reset(statement);
}

static void add(struct inserter *inserter, struct value value)
{
    inserter->values[inserter->count++] = value;
    if (inserter->count < inserter->batch_size)
        return;
    insert(inserter, inserter->batch, inserter->values, inserter->count);
    inserter->count = 0;
}

void inserter_number(struct inserter *inserter, int64_t number)
{
    add(inserter, (struct value){.is_number = true, .number = number});
}

void inserter_optional(struct inserter *inserter, int64_t number)
{
    add(inserter, number ? (struct value){.is_number = true, .number = number}
                         : (struct value){.text = NULL});
}

void inserter_text(struct inserter *inserter, const char *text)
{
    add(inserter, (struct value){.text = text});
}

int inserter_flush(struct inserter *inserter)
{
    for (int at = 0; at < inserter->count; at += inserter->column_count)
        insert(inserter, inserter->one_row, inserter->values + at, inserter->column_count);
    inserter->count = 0;
    return inserter->error;
}
