/* Source `cpu`: where threads spend their time on a CPU. */
#include <inttypes.h>
#include <string.h>

#include "common/units.h"
#include "record/base/files.h"
#include "record/sources/source.h"

/* Of all CPUs, in ticks: the time in which they had work, and what a hypervisor took of that. */
struct host_time {
    int64_t wanted, stolen;
};

static struct host_time read_host_time(void)
{
    enum {
        IDLE = 3,
        WAITING_FOR_IO,
        STOLEN = 7
    };
    SCOPED(buffer) text = {0};
    struct host_time time = {0};
    char *at = read_file(&text, "/proc/stat") ? strchr(buffer_text(&text), ' ') : NULL;
    for (int column = 0; at && column <= STOLEN; column++) {
        time.stolen = strtoll(at, &at, 10);
        time.wanted += column == IDLE || column == WAITING_FOR_IO ? 0 : time.stolen;
    }
    return time;
}

static int start(struct source_context *context)
{
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = (__u64)(SECOND / context->options->sample_hz)};
    TRY(probe_set_load(context->programs));
    *(struct host_time *)context->state = read_host_time();
    return probe_set_attach_perf(context->programs, "on_tick", &timer, 0);
}

static void handle(struct source_context *context, const struct event *event)
{
    ENCODE(output_encoder(context->output), sample, EVENT_FIELDS(event), .event = "cpu",
           .period = (int64_t)event->raw->sample.period);
}

static void tally(struct source_context *context, int64_t from_ts, int64_t now)
{
    (void)from_ts;
    (void)now;
    output_fact(context->output, 0, "cpu.hz", "%" PRId64, context->options->sample_hz);
    output_fact(context->output, 0, "cpu.skipped_ticks", "%llu",
                PROBES_SUM(context->probes, skipped_ticks));
    const struct host_time *first = context->state, last = read_host_time();
    if (first->wanted && last.wanted > first->wanted)
        output_fact(context->output, 0, "cpu.stolen_percent", "%" PRId64,
                    100 * (last.stolen - first->stolen) / (last.wanted - first->wanted));
}

const struct source cpu_source = {
    .state_size = sizeof(struct host_time),
    .start = start,
    .handle = handle,
    .tally = tally,
};
