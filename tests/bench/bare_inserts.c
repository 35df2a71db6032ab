/*
 * Usage: bare_inserts FILE.db ROWS    The least that storing so many events in SQLite costs: rows
 * of 8 integers in one table without an index, 50 to a statement, with no journal and no sync.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/buffer.h"

enum {
    BATCH = 50
};

static sqlite3 *db;

static void check(int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE)
        return;
    fprintf(stderr, "bare_inserts: %s\n", sqlite3_errmsg(db));
    exit(1);
}

int main(int argc, char **argv)
{
    int64_t rows = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (rows <= 0) {
        fputs("usage: bare_inserts FILE.db ROWS\n", stderr);
        return 2;
    }
    check(sqlite3_open_v2(argv[1], &db,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    check(sqlite3_exec(db,
                       "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; "
                       "PRAGMA synchronous = OFF; BEGIN; "
                       "CREATE TABLE events (ts, pid, tid, cpu, stack_id, dur, major, address)",
                       NULL, NULL, NULL));
    struct buffer sql = {0};
    buffer_append_text(&sql, "INSERT INTO events VALUES ");
    for (int i = 0; i < BATCH; i++)
        buffer_printf(&sql, "%s(?,?,?,?,?,?,?,?)", i ? "," : "");
    sqlite3_stmt *insert = NULL;
    check(sqlite3_prepare_v2(db, buffer_text(&sql), -1, &insert, NULL));
    for (int64_t row = 0; row < rows;) {
        for (int parameter = 0, i = 0; i < BATCH; i++, row++) {
            const int64_t values[] = {INT64_C(1790000000000000000) + row * 10000,
                                      4000,
                                      4000 + row % 290,
                                      row % 32,
                                      row % 40000,
                                      900 + row % 2000,
                                      0,
                                      0x700000000 + row * 4096};
            for (size_t column = 0; column < COUNT_OF(values); column++)
                sqlite3_bind_int64(insert, ++parameter, values[column]);
        }
        check(sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    check(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL));
    check(sqlite3_close(db));
    buffer_free(&sql);
    return 0;
}
