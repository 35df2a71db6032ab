#include "reports/flame/flame.h"
#include "analyze/command.h"
#include "common/buffer.h"

static const char *const formats[] = {[FLAME_SVG] = "svg", [FLAME_FOLDED] = "folded", NULL};

static int refuse_kind(const char *name)
{
    struct buffer known = {0};
    for (size_t i = 0; i < flame_kind_count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", flame_kinds[i].name);
    error_set("--kind: '%s' is not one of %s", name, buffer_text(&known));
    buffer_free(&known);
    return USAGE_ERROR;
}

static int run(struct invocation *call)
{
    const char *name = option_value(call, "kind");
    const struct flame_kind *kind = name ? flame_kind_find(name) : NULL;
    if (name && !kind)
        return refuse_kind(name);
    return flame_write(call->db, kind, (enum flame_format)option_choice(call, "format"), call->out);
}

const struct command flame_command = {
    .name = "flame",
    .usage = "INPUT [-o FILE.svg]",
    .summary = "a flame graph of CPU samples, page faults or all stalls",
    .help = "In a browser, click a frame to zoom, and press / to search.\n"
            "\n"
            "  stallview flame run --kind fault -o faults.svg\n"
            "  stallview flame run --thread 'http-*' --format folded\n",
    .options =
        {
            {"kind", "KIND", "cpu, fault or stall; by default, the first that was recorded", NULL},
            {"format", "FORMAT", "a picture, or a line of text for each stack", formats},
        },
    .filters = true,
    .run = run,
};
