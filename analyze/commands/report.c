#include "analyze/progress.h"
#include "analyze/request_options.h"
#include "reports/page/page.h"

static void advance(void *progress, double done)
{
    progress_show(progress, "writing the report", done);
}

static int run(struct invocation *call)
{
    struct request_options options;
    int error = request_options_parse(call, &options);
    if (error)
        return error;
    struct progress progress = progress_start();
    error = page_write(call->db, &options, (struct page_watcher){advance, &progress}, call->out);
    progress_end(&progress);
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
    .options = {SLOW_OPTION},
    .filters = true,
    .check = request_options_check,
    .run = run,
};
