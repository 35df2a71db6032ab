/*
 * Source `requests`: the span of each request on the target's listening sockets. Source `routes`
 * has no programs of its own, and only lets this one keep more.
 */
#include <time.h>

#include "bpf/requests/flags.h"
#include "common/units.h"
#include "record/base/capabilities.h"
#include "record/kernel/socket_probes.h"
#include "record/sources/requests/span_rows.h"
#include "record/sources/requests/tcp_delays.h"
#include "record/target/ports.h"

/* A word that a few early requests share may still turn out to be one of many. */
#define SPELL_AFTER (30 * SECOND)

static const char *const overlap_reasons[OVERLAP_REASON_COUNT] = {
    [OVERLAP_HTTP2] = "HTTP/2",
    [OVERLAP_PIPELINING] = "pipelining",
    [OVERLAP_UPGRADE] = "a protocol upgrade",
    [OVERLAP_SEEN] = "overlapping requests",
};

struct requests {
    struct span_rows spans;
    struct overlapping *overlapping;
    struct tcp_delays tcp_delays;
    int64_t batch_ts;
};

static void serve(struct settings *settings, unsigned port)
{
    __atomic_fetch_or(&settings->served_ports[port % MAX_PORTS / 64], 1ULL << port % 64,
                      __ATOMIC_SEQ_CST);
}

static int start(struct source_context *context)
{
    struct settings *settings = probes_settings(context->probes);
    const struct options *options = context->options;
    struct requests *requests = context->state;
    requests->spans.context = context;
    requests->spans.routes.keeps_templates = options->sources[SOURCE_ROUTES] != SOURCE_OFF;
    settings->sends_heads = requests->spans.routes.keeps_templates;
    requests->overlapping = overlapping_new(span_rows_sink(&requests->spans));
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    settings->tick_ns = (__u32)tick.tv_nsec;
    settings->ports_are_chosen = options->ports.count > 0;
    for (size_t i = 0; i < options->ports.count; i++)
        serve(settings, options->ports.items[i]);

    return socket_probes_load(context->probes, context->programs);
}

struct listening {
    struct settings *settings;
    struct buffer ports;
    bool has_served;
};

static void add_port(void *state, unsigned port)
{
    struct listening *listening = state;
    if (!listening->settings->ports_are_chosen)
        serve(listening->settings, port);
    listening->has_served |= listening->settings->served_ports[port / 64] >> port % 64 & 1;
    buffer_printf(&listening->ports, "%s%u", listening->ports.size ? ", " : "", port);
}

static void report_unknown_ports(struct source_context *context, pid_t pid)
{
    struct source_status status = context->status;
    error_set("the ports that it already listens on are missed, unless --port names them");
    capabilities_blame(-EACCES, TO_READ_FILES);
    status.pid = pid;
    status.state = STATE_PARTIAL;
    status.reason = error_message();
    output_source(context->output, &status, monotonic_ns());
}

/* The kernel program sees for itself a port that is opened later. */
static void meet(struct source_context *context, struct process *process)
{
    struct listening listening = {.settings = probes_settings(context->probes)};
    int unix_listeners =
        process->found_ts ? ports_each_listening(process->pid, add_port, &listening) : 0;
    if (unix_listeners)
        output_fact(context->output, process->pid, "process.unix_listeners", "%d", unix_listeners);
    if (process->found_ts && !listening.settings->ports_are_chosen &&
        process_check_files(process->pid))
        report_unknown_ports(context, process->pid);
    if (listening.ports.size)
        output_fact(context->output, process->pid, "process.ports", "%s",
                    buffer_text(&listening.ports));
    if (listening.ports.size && !listening.has_served)
        notice("warning: process %d listens on %s, and on no port of --port", process->pid,
               buffer_text(&listening.ports));
    buffer_free(&listening.ports);
}

static void add_overlap(struct source_context *context, const struct ring_event *raw)
{
    ENCODE(output_encoder(context->output), overlap, .ts = (int64_t)raw->ts, .pid = raw->pid,
           .port = raw->overlap.port, .connection = raw->overlap.connection,
           .reason = overlap_reasons[raw->overlap.reason % OVERLAP_REASON_COUNT],
           .next_connection = raw->overlap.next_connection);
}

static void handle(struct source_context *context, const struct event *event)
{
    struct requests *requests = context->state;
    switch (event->raw->kind) {
    case EVENT_REQUEST:
        return span_rows_add_request(&requests->spans, event);
    case EVENT_HEAD:
        return span_rows_add_head(&requests->spans, event);
    case EVENT_CLIENT_SPAN:
        return span_rows_add_call(&requests->spans, event);
    case EVENT_OVERLAP:
        return add_overlap(context, event->raw);
    case EVENT_FRAME:
    case EVENT_CONNECTION:
        return overlapping_add(requests->overlapping, event->raw, event->text);
    default:
        return tcp_delays_handle(&requests->tcp_delays, context, event);
    }
}

/* This batch has had every event from before the end of the last. */
static int follow(struct source_context *context, const struct processes *processes, bool is_strict)
{
    (void)processes, (void)is_strict;
    struct requests *requests = context->state;
    overlapping_advance(requests->overlapping, requests->batch_ts);
    requests->batch_ts = monotonic_ns();
    return 0;
}

static void settle(struct source_context *context)
{
    span_rows_settle(&((struct requests *)context->state)->spans);
}

static void tally(struct source_context *context, int64_t from_ts, int64_t now)
{
    struct requests *requests = context->state;
    struct route_rows *routes = &requests->spans.routes;
    const struct settings *settings = probes_settings(context->probes);
    if (!settings->on)
        overlapping_advance(requests->overlapping, INT64_MAX);
    route_rows_write(routes, context->output,
                     !settings->on || now - (int64_t)settings->followed_ts >= SPELL_AFTER);
    const struct loss_row losses[] = {
        {from_ts, now - from_ts, "requests",
         overlapping_take_drops(requests->overlapping, DROPPED_REQUEST),
         "too many were open at once, or some frames of their connection were missed"},
        {from_ts, now - from_ts, "routes",
         overlapping_take_drops(requests->overlapping, DROPPED_HEADERS),
         "the request's headers were too large or could not be decoded"},
        {from_ts, now - from_ts, "routes", routes->dropped, "there were too many different paths"},
    };
    routes->dropped = 0;
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        output_loss(context->output, &losses[i]);
}

static void release(struct source_context *context)
{
    struct requests *requests = context->state;
    overlapping_free(requests->overlapping);
    span_rows_free(&requests->spans);
    tcp_delays_free(&requests->tcp_delays);
}

const struct source requests_source = {
    .state_size = sizeof(struct requests),
    .start = start,
    .meet = meet,
    .handle = handle,
    .follow = follow,
    .settle = settle,
    .tally = tally,
    .release = release,
};

const struct source routes_source = {.has_no_programs = true};
