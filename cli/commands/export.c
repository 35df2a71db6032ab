#include <string.h>
#include <unistd.h>

#include "cli/options/kind_option.h"
#include "reports/export/clickhouse.h"
#include "reports/export/otlp.h"
#include "reports/export/perf_map.h"
#include "reports/export/perfetto.h"
#include "reports/export/pprof.h"

static int write_profile(const struct invocation *call, const struct profile_kind *kind)
{
    const char *name = call->output_path ? call->output_path : "the output";
    gzFile out = gzdopen(dup(fileno(call->out)), "wb");
    if (!out)
        return fail_errno("cannot write %s", name);
    int error = export_pprof(call->db, kind, out), status;
    gzerror(out, &status);
    if ((gzclose(out) != Z_OK || status != Z_OK) && !error)
        return fail_errno("cannot write %s", name);
    return error;
}

static int write_perf_map(struct invocation *call)
{
    return export_perf_map(call->db, call->out);
}

static int write_pprof(struct invocation *call)
{
    return kind_option_write(call, write_profile);
}

static int write_perfetto(struct invocation *call)
{
    return export_perfetto(call->db, call->out);
}

static struct service service_of(const struct invocation *call)
{
    return (struct service){option_value(call, "service"), option_value(call, "release")};
}

static int write_otlp(struct invocation *call)
{
    return export_otlp(call->db, service_of(call), call->out);
}

static int write_clickhouse(struct invocation *call)
{
    return option_given(call, "cluster")
               ? export_clickhouse_cluster(call->db, option_value(call, "cluster"), call->out)
               : export_clickhouse(call->db, service_of(call), call->out);
}

/* A format is a row: its name, whether it is binary, its writer, and the options that it takes. */
#define FORMATS(F) \
    F("perf-map", false, write_perf_map, "") \
    F("pprof", true, write_pprof, "kind") \
    F("perfetto", true, write_perfetto, "") \
    F("otlp", false, write_otlp, "service release") \
    F("clickhouse", false, write_clickhouse, "service release cluster")

#define FORMAT_NAME(name, ...) name,
#define FORMAT_ROW(name, ...) {__VA_ARGS__},

static const char *const own_formats[] = {FORMATS(FORMAT_NAME) NULL};
static const struct export_format {
    bool is_binary;
    int (*write)(struct invocation *call);
    const char *options;
} formats[] = {FORMATS(FORMAT_ROW)};

static int check_option(const struct invocation *call, const char *name)
{
    if (!option_given(call, name) || strstr(formats[option_choice(call, "format")].options, name))
        return 0;
    SCOPED(buffer) takers = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strstr(formats[i].options, name))
            buffer_printf(&takers, "%s%s", takers.size ? " or " : "", own_formats[i]);
    return fail(USAGE_ERROR, "--%s is only for --format %s", name, buffer_text(&takers));
}

static int check(const struct invocation *call)
{
    const char *path = call->output_path;
    bool to_stdout = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    for (const struct command_option *option = call->command->options + 1; option->name; option++)
        TRY(check_option(call, option->name));
    if (formats[option_choice(call, "format")].is_binary && to_stdout && isatty(STDOUT_FILENO))
        return fail(USAGE_ERROR, "--format %s is binary, and not for a terminal; give -o FILE",
                    option_value(call, "format"));
    return 0;
}

static int run(struct invocation *call)
{
    return formats[option_choice(call, "format")].write(call);
}

const struct command export_command = {
    .name = "export",
    .usage = "INPUT --format FORMAT [-o FILE]",
    .summary = "A file for another tool: pprof, Perfetto, perf, OpenTelemetry, ClickHouse",
    .help =
        "pprof has the stacks of a flame graph, labelled with host, thread and virtual thread.\n"
        "perfetto is a timeline of threads, pauses and requests, for Perfetto's UI.\n"
        "perf-map is the compiled code of one process, as it was at the end or at --to.\n"
        "otlp has the slow requests and their paths, as OpenTelemetry's traces in JSON.\n"
        "clickhouse is SQL that loads one host's findings, requests and stalls.\n"
        "\n"
        "Examples:\n"
        "  stallview export run --format pprof --kind stall -o stalls.pb.gz\n"
        "  stallview export run --format perfetto --from 10s --to 20s -o run.pftrace\n"
        "  stallview export run --format perf-map --pid 4242 -o /tmp/perf-4242.map\n"
        "  stallview export run --format otlp --service shop -o traces.json\n"
        "  stallview export run --format clickhouse --release 2.4 | clickhouse-client -n\n",
    .options = {{"format", "FORMAT", "what to write", own_formats},
                {"kind", "KIND", "of pprof: as for flame; by default, the first recorded", NULL},
                {"service", "NAME", "of otlp and clickhouse: what was recorded", NULL},
                {"release", "NAME", "of otlp and clickhouse: its version", NULL},
                {"cluster", "NAME", "of clickhouse: write only the schema, for each server of it",
                 NULL}},
    .filters = true,
    .check = check,
    .run = run,
};
