#include "reports/summary.h"

#include "analyze/command.h"

static const char *const format_names[] = {"text", "markdown", "json", NULL};
static const enum format formats[] = {FORMAT_TABLE, FORMAT_MARKDOWN, FORMAT_JSON};

static int run(struct invocation *call)
{
    return summary_write(call->db, formats[option_choice(call, "format")], call->out);
}

const struct command summary_command = {
    .name = "summary",
    .usage = "INPUT [OPTION]...",
    .summary = "What stalled the process, worst first, and what to do about it",
    .help = "Examples:\n"
            "  stallview summary run\n"
            "  stallview summary run --thread 'http-*' --format markdown -o ticket.md\n",
    .options = {{"format", "FORMAT", "how to write it", format_names}},
    .filters = true,
    .run = run,
};
