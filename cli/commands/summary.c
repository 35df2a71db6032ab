#include "reports/summary/summary.h"

#include "analyze/db/database.h"
#include "cli/options/input.h"
#include "cli/options/request_options.h"

static const char *const own_formats[] = {"text", "markdown", "json", NULL};
static const enum format formats[] = {FORMAT_TABLE, FORMAT_MARKDOWN, FORMAT_JSON};

static int run(struct invocation *call)
{
    struct request_options options;
    TRY(request_options_parse(call, &options));
    struct db spare = {0};
    call->db->spare = input_open_again(call->db, &spare) ? &spare : NULL;
    int error = summary_write(call->db, &options, formats[option_choice(call, "format")],
                              option_given(call, "all"), call->out);
    call->db->spare = NULL;
    database_close(&spare);
    return error;
}

const struct command summary_command = {
    .name = "summary",
    .usage = "INPUT [OPTION]...",
    .summary = "Why requests were slow or threads stalled, and what to do about it",
    .help = "Examples:\n"
            "  stallview summary run\n"
            "  stallview summary run --thread 'http-*' --format markdown -o ticket.md\n",
    .options = {{"format", "FORMAT", "how to write it", own_formats},
                {"all", NULL, "every finding in full, and how far to trust them", NULL},
                SLOW_OPTION,
                ROUTE_OPTION,
                LABEL_OPTION,
                PORT_OPTION},
    .filters = true,
    .check = request_options_check,
    .run = run,
};
