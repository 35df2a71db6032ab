#include "tests/fuzz/analysis.h"

#include "analyze/database.h"
#include "analyze/import/import.h"
#include "reports/flame/flame.h"
#include "reports/page/page.h"
#include "reports/summary/summary.h"

static void ignore_progress(void *context, double done)
{
    (void)context;
    (void)done;
}

static void report(const char *path)
{
    struct db db = {0};
    struct request_options options = {0};
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    EXPECT(out && database_open(path, &db) == 0);
    summary_write(&db, &options, FORMAT_TABLE, out);
    flame_write(&db, NULL, FLAME_SVG, out);
    page_write(&db, &options, (struct page_watcher){ignore_progress, NULL}, out);
    fclose(out);
    EXPECT(strlen(text) == size && fuzz_is_utf8(text) && !strchr(text, '\x1b'));
    free(text);
    database_close(&db);
}

void fuzz_analyze(const void *data, size_t size, enum analysis how_far)
{
    char *path = (char *)fuzz_file(FUZZ_INPUT, data, size);
    const char *database = fuzz_file(FUZZ_DATABASE, NULL, 0);
    struct invocation call = {.arguments = &path, .argument_count = 1};
    struct inputs inputs = {0};
    if (!inputs_gather(&inputs, &call, 1) && !import_inputs(&inputs, database) &&
        how_far == IMPORT_AND_REPORT)
        report(database);
    inputs_free(&inputs);
}
