/* Pages that are written and read in bulk, against what INSERT and SELECT make of the same rows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#undef fail /* cmocka's, for that of common/error.h */
#include "analyze/db/bulk/inserter.h"
#include "analyze/db/bulk/scan.h"
#include "tests/unit/seeded.h"

#define COLUMNS "note, id, owner, amount, other_note"
#define TABLE \
    "(owner INTEGER, id INTEGER PRIMARY KEY, amount, note, kept DEFAULT 7, other_note, none)"
#define DIFFERENCES \
    "SELECT count(*) FROM (SELECT * FROM (SELECT * FROM bulk EXCEPT SELECT * FROM plain) " \
    "UNION ALL SELECT * FROM (SELECT * FROM plain EXCEPT SELECT * FROM bulk))"

enum {
    LONGEST_TEXT = 40000,
    PAGE_COUNT_AT = 28
};

SCANNED_ROW(scanned, other_note, id, amount, none, note, owner);

static char path[64];

static struct db create(int page_size)
{
    struct db db = {.filter = NO_FILTER};
    snprintf(path, sizeof path, "/var/tmp/stallrec-bulk-XXXXXX");
    assert_int_equal(close(mkstemp(path)), 0);
    assert_int_equal(sqlite3_open(path, &db.sqlite), SQLITE_OK);
    char sql[512];
    snprintf(sql, sizeof sql,
             "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
             "CREATE TABLE bulk " TABLE "; CREATE INDEX bulk_key ON bulk (owner); "
             "CREATE TEMP TABLE plain " TABLE,
             page_size);
    assert_int_equal(db_run_text(&db, sql), 0);
    return db;
}

static void destroy(struct db *db)
{
    assert_int_equal(sqlite3_close(db->sqlite), SQLITE_OK);
    unlink(path);
}

static void assert_answer(struct db *db, const char *sql, const char *expected)
{
    struct query *query = db_query_text(db, sql);
    assert_true(query_next(query));
    assert_string_equal(query_text(query, 0), expected);
    assert_int_equal(query_end(query), 0);
}

/* Next to a power of two, where the size of a number changes. */
static int64_t some_number(uint64_t *state)
{
    uint64_t number = (UINT64_C(1) << random_below(state, 64)) + random_below(state, 3) - 1;
    return (int64_t)(random_below(state, 2) ? number : 0 - number);
}

static const char *some_text(uint64_t *state)
{
    static char letters[LONGEST_TEXT + 1];
    for (size_t i = letters[0] ? LONGEST_TEXT : 0; i < LONGEST_TEXT; i++)
        letters[i] = (char)('a' + i * i % 23);
    uint64_t kind = random_below(state, 100), most = kind < 2 ? LONGEST_TEXT : kind < 20 ? 600 : 9;
    return kind % 3 ? letters + LONGEST_TEXT - random_below(state, most) : NULL;
}

static void fill(struct db *db, int count)
{
    struct pages *pages = NULL;
    assert_int_equal(db_run_text(db, "BEGIN"), 0);
    assert_int_equal(pages_open(db, &pages), 0);
    struct inserter *both[] = {inserter_new_bulk(pages, "bulk", COLUMNS),
                               inserter_new(db, "plain", COLUMNS)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        uint64_t state = (uint64_t)count;
        for (int64_t row = 0, id = 0; row < count; row++) {
            inserter_text(both[i], some_text(&state));
            inserter_number(both[i],
                            id += 1 + (int64_t)random_below(&state, 1 + (uint64_t)(row * row)));
            inserter_number(both[i], row / 3);
            inserter_optional(both[i], some_number(&state));
            inserter_text(both[i], some_text(&state));
        }
        assert_int_equal(inserter_end(both[i], 0), 0);
    }
    assert_int_equal(pages_close(pages, 0), 0);
    assert_answer(db, DIFFERENCES, "0");
}

static void assert_row(struct scan *scan, const struct scanned *row, struct query *selected)
{
    assert_non_null(row);
    assert_int_equal(row->id, query_int(selected, 0));
    assert_int_equal(row->owner, query_int(selected, 1));
    assert_int_equal(row->amount, query_int(selected, 2));
    assert_int_equal(ROW_HAS(row, amount), !query_is_null(selected, 2));
    assert_int_equal(ROW_HAS(row, note), !query_is_null(selected, 3));
    assert_string_equal(scan_text(scan, &row->note), query_text(selected, 3));
    assert_string_equal(scan_text(scan, &row->other_note), query_text(selected, 4));
    assert_true(ROW_HAS(row, id) && !ROW_HAS(row, none));
}

static void assert_scans_equal_select(struct db *db)
{
    struct scan *scan = scan_new(db, "bulk", scanned_columns);
    struct query *rows = db_query_text(db, "SELECT id, owner, amount, note, other_note FROM bulk");
    while (query_next(rows))
        assert_row(scan, scan_next(scan), rows);
    assert_int_equal(query_end(rows), 0);
    assert_null(scan_next(scan));
    rows = db_query_text(db, "SELECT id, owner, amount, note, other_note, id + 1 IN (SELECT id "
                             "FROM bulk) FROM bulk ORDER BY id % 97, id DESC LIMIT 3000");
    while (query_next(rows)) {
        assert_row(scan, scan_find(scan, query_int(rows, 0)), rows);
        assert_int_equal(scan_find(scan, query_int(rows, 0) + 1) != NULL, query_int(rows, 5));
    }
    assert_int_equal(query_end(rows), 0);
    assert_int_equal(scan_end(scan), 0);
}

static void a_scan_gives_what_select_does(void **unused)
{
    (void)unused;
    for (int count = 0; count < 30000; count += 1 + count) {
        struct db db = create(count % 7 ? 512 : 16384);
        fill(&db, count);
        assert_scans_equal_select(&db);
        /* Keys in the upper pages go stale, and sums overflow into real numbers. */
        assert_int_equal(db_run_text(&db,
                                     "DELETE FROM bulk WHERE id % 3 = 0 OR owner % 100 > 80; "
                                     "UPDATE bulk SET amount = amount * 3 WHERE id % 2; "
                                     "INSERT INTO bulk (id, amount) VALUES (-7, -2.5), (0, 1)"),
                         0);
        assert_scans_equal_select(&db);
        destroy(&db);
    }
}

/* The smallest pages give deep trees, and each count ends one at another point. */
static void every_count_of_rows_makes_a_sound_tree(void **unused)
{
    (void)unused;
    for (int count = 0; count < 90000; count += count < 150 ? 1 : count) {
        struct db db = create(count % 7 ? 512 : 16384);
        fill(&db, count);
        assert_answer(&db, "PRAGMA integrity_check", "ok");
        assert_int_equal(db_run_text(&db, "DELETE FROM bulk WHERE id % 3 = 0; "
                                          "INSERT INTO bulk (id, owner) VALUES (0, 5); COMMIT"),
                         0);
        assert_answer(&db, "PRAGMA integrity_check", "ok");
        destroy(&db);
    }
}

/* The file is made to look nearly a gigabyte long, with a hole. */
static void the_page_of_the_locks_is_left_out(void **unused)
{
    (void)unused;
    struct db db = create(16384);
    uint8_t count[4];
    put_big_endian(count, 65530, sizeof count);
    int fd = open(path, O_WRONLY);
    assert_int_equal(pwrite(fd, count, sizeof count, PAGE_COUNT_AT), sizeof count);
    assert_int_equal(ftruncate(fd, (off_t)65530 * 16384), 0);
    close(fd);
    fill(&db, 3000);
    assert_answer(&db, "SELECT page_count > 65540 FROM pragma_page_count", "1");
    destroy(&db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_count_of_rows_makes_a_sound_tree),
                                       cmocka_unit_test(a_scan_gives_what_select_does),
                                       cmocka_unit_test(the_page_of_the_locks_is_left_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
