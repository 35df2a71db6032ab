#include "reports/latency.h"

#include <string.h>

#include "analyze/command.h"
#include "reports/scope.h"
#include "reports/trust.h"

/* In the order of enum format. */
static const char *const format_names[] = {"table", "csv", "json", "markdown", NULL};

/* The histogram for people: each group is named once, and has bars scaled to its own peak. */
static void add_bars(const struct table *counts, struct table *drawn)
{
    static const char bar[] = "########################################";
    enum {
        KEY,
        COUNT = 3
    };
    for (size_t i = 0; i <= COUNT; i++)
        table_add_column(drawn, counts->columns.items[i].name, counts->columns.items[i].title);
    table_add_column(drawn, "share", "distribution");
    for (size_t first = 0, end, rows = table_row_count(counts); first < rows; first = end) {
        const char *key = table_cell(counts, first, KEY)->text;
        int64_t peak = 1;
        for (end = first; end < rows && strcmp(table_cell(counts, end, KEY)->text, key) == 0; end++)
            peak = MAX_OF(peak, table_cell(counts, end, COUNT)->integer);
        for (size_t row = first; row < end; row++) {
            int64_t full = (int64_t)strlen(bar);
            int64_t length = (table_cell(counts, row, COUNT)->integer * full + peak - 1) / peak;
            table_add(drawn, TEXT_CELL(row == first ? key : ""));
            for (size_t i = KEY + 1; i <= COUNT; i++)
                table_add(drawn, *table_cell(counts, row, i));
            table_add(drawn, TEXT_CELL(bar + full - length));
        }
    }
}

static void write_latency(const struct latency *latency, bool histogram, enum format format,
                          FILE *out)
{
    bool for_people = format == FORMAT_TABLE || format == FORMAT_MARKDOWN;
    struct table table = {0}, drawn = {0};
    if (!histogram || for_people) {
        latency_table(latency, SIZE_MAX, &table);
        table_write(&table, format, out);
        table_free(&table);
    }
    if (histogram) {
        latency_histogram_table(latency, SIZE_MAX, &table);
        if (format == FORMAT_TABLE)
            add_bars(&table, &drawn);
        fputs(for_people ? "\n" : "", out);
        table_write(format == FORMAT_TABLE ? &drawn : &table, format, out);
    }
    if (for_people)
        fprintf(out, "\n%s\n",
                latency->groups.count ? latency_note(latency->by) : "No stalls were seen.");
    table_free(&table);
    table_free(&drawn);
}

static int run(struct invocation *call)
{
    struct latency latency = {0};
    enum latency_by by = (enum latency_by)option_choice(call, "by");
    int error = by != LATENCY_BY_REGION ? scope_require_stalls(call->db)
                                        : trust_require_source(call->db, "faults");
    if (!error)
        error = latency_compute(call->db, by, &latency);
    if (!error)
        write_latency(&latency, option_value(call, "histogram") != NULL,
                      (enum format)option_choice(call, "format"), call->out);
    latency_free(&latency);
    return error;
}

const struct command latency_command = {
    .name = "latency",
    .usage = "INPUT [OPTION]...",
    .summary = "Exact percentiles and histograms of stalls",
    .help = "Examples:\n"
            "  stallview latency run --histogram\n"
            "  stallview latency run --by pool --from 10s --format csv\n",
    .options = {{"by", "GROUP", "what each row is about", latency_by_names},
                {"histogram", NULL, "count the stalls in buckets that double in length", NULL},
                {"format", "FORMAT", "how to write it", format_names}},
    .filters = true,
    .run = run,
};
