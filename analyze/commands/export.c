#include "analyze/command.h"
#include "reports/export/perf_map.h"

/* A format is a row: its name, and the function that writes it. */
#define FORMATS(F) F("perf-map", export_perf_map)

#define FORMAT_NAME(name, write) name,
#define FORMAT_WRITER(name, write) write,

static const char *const format_names[] = {FORMATS(FORMAT_NAME) NULL};
static int (*const writers[])(struct db *db, FILE *out) = {FORMATS(FORMAT_WRITER)};

static int run(struct invocation *call)
{
    return writers[option_choice(call, "format")](call->db, call->out);
}

const struct command export_command = {
    .name = "export",
    .usage = "INPUT --format FORMAT [-o FILE]",
    .summary = "a file for another tool",
    .help = "perf-map is the compiled code of one process, as it was at the end or at --to.\n"
            "\n"
            "  stallview export run --format perf-map --pid 4242 -o /tmp/perf-4242.map\n",
    .options = {{"format", "FORMAT", "what to write", format_names}},
    .filters = true,
    .run = run,
};
