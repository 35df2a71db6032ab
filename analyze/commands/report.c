#include "analyze/command.h"
#include "reports/page/page.h"

static int run(struct invocation *call)
{
    return page_write(call->db, call->out);
}

const struct command report_command = {
    .name = "report",
    .usage = "INPUT [-o FILE.html]",
    .summary = "one self-contained page: findings, timelines, tables and flame graphs",
    .help = "The page needs no network and no other file.\n"
            "\n"
            "  stallview report run -o run.html\n"
            "  stallview report run --from 90s --to 95s -o spike.html\n",
    .filters = true,
    .run = run,
};
