#include <strings.h>

#include "analyze/command.h"
#include "common/buffer.h"
#include "reports/counters.h"
#include "reports/flame/flame.h"
#include "reports/trust.h"

static const char *const formats[] = {[FLAME_SVG] = "svg", [FLAME_FOLDED] = "folded", NULL};

static bool is_counted_event(const char *name)
{
    for (int i = 0; i < RATIO_COUNT; i++)
        if (strcasecmp(name, ratios[i].over) == 0 || strcasecmp(name, ratios[i].under) == 0)
            return true;
    return false;
}

static int refuse_kind(struct db *db, const char *name, const char *known)
{
    if (!is_counted_event(name))
        return fail(USAGE_ERROR, "--kind: '%s' is not one of %s, or an event sampled with --pmu",
                    name, known);
    int error = trust_require_source(db, "pmu");
    return error ? error
                 : fail(-ENOENT, "%s was not sampled; record with stallrec --pmu %s", name, name);
}

/* Gives the event's name as it was recorded, which the caller frees even on failure. */
static int find_event(struct db *db, const char *name, char **event)
{
    struct buffer known = {0};
    for (size_t i = 0; i < flame_kind_count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", flame_kinds[i].name);
    struct query *events = flame_query_events(db);
    while (!*event && query_next(events)) {
        buffer_printf(&known, ", %s", query_text(events, 0));
        if (strcasecmp(name, query_text(events, 0)) == 0)
            *event = query_copy(events, 0);
    }
    int error = query_end(events);
    if (!error && !*event)
        error = refuse_kind(db, name, buffer_text(&known));
    buffer_free(&known);
    return error;
}

static int run(struct invocation *call)
{
    const char *name = option_value(call, "kind");
    enum flame_format format = (enum flame_format)option_choice(call, "format");
    const struct flame_kind *kind = name ? flame_kind_find(name) : NULL;
    if (kind || !name)
        return flame_write(call->db, kind, format, call->out);
    char *event = NULL;
    int error = find_event(call->db, name, &event);
    if (!error) {
        struct flame_kind of_event = flame_kind_of_event(event);
        error = flame_write(call->db, &of_event, format, call->out);
    }
    free(event);
    return error;
}

const struct command flame_command = {
    .name = "flame",
    .usage = "INPUT [-o FILE.svg]",
    .summary = "A flame graph of CPU samples, page faults, stalls, allocations or other events",
    .help =
        "In a browser, click a frame to zoom, and press / to search.\n"
        "Kinds: cpu, fault, stall, wait, alloc, trace, file, failed-open, dns, sql, lock, class.\n"
        "\n"
        "  stallview flame run --kind fault -o faults.svg\n"
        "  stallview flame run --kind LLC-load-misses -o misses.svg\n"
        "  stallview flame run --thread 'http-*' --format folded\n",
    .options =
        {
            {"kind", "KIND",
             "one of those above, or a sampled event; by default, the first recorded", NULL},
            {"format", "FORMAT", "a picture, or a line of text for each stack", formats},
        },
    .filters = true,
    .run = run,
};
