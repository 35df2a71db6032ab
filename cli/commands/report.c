#include "analyze/db/database.h"
#include "analyze/db/progress.h"
#include "cli/options/input.h"
#include "cli/options/request_options.h"
#include "reports/page/page.h"

static void advance(void *progress, double done)
{
    progress_show(progress, "writing the report", done);
}

static int run(struct invocation *call)
{
    struct request_options options;
    TRY(request_options_parse(call, &options));
    struct db others[PAGE_CONNECTIONS] = {0}, *dbs[PAGE_CONNECTIONS] = {call->db};
    for (size_t i = 1; i < PAGE_CONNECTIONS; i++)
        dbs[i] = input_open_again(call->db, &others[i]) ? &others[i] : NULL;
    struct progress progress = progress_start();
    int error = page_write(dbs, &options, (struct page_watcher){advance, &progress}, call->out);
    progress_end(&progress);
    for (size_t i = 1; i < PAGE_CONNECTIONS; i++)
        database_close(&others[i]);
    return error;
}

const struct command report_command = {
    .name = "report",
    .usage = "INPUT [-o FILE.html]",
    .summary = "One self-contained page: findings, timelines, tables and flame graphs",
    .help = "The page needs no network and no other file.\n"
            "\n"
            "  stallview report run -o run.html\n"
            "  stallview report run --from 90s --to 95s -o spike.html\n",
    .options = {SLOW_OPTION, ROUTE_OPTION},
    .filters = true,
    .check = request_options_check,
    .run = run,
};
