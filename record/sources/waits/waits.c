/* Source `waits`: each time off the CPU. */
#include "bpf/waits/flags.h"
#include "common/units.h"
#include "record/sources/source.h"
#include "record/sources/waits/links.h"
#include "record/sources/waits/wait_sites.h"
#include "record/target/cgroup.h"

/* The programs that can take the stack of a woken thread, best first. The last sees only sleeps. */
static const char *const wake_programs[] = {"on_scheduler_exit", "on_schedule_return",
                                            "on_system_call_exit"};

enum {
    WAKE_BY_FEXIT = 1
};

static const char *const part_names[WAIT_PART_COUNT] = {"blocked", "throttled", "run_queue"};

struct waits {
    struct cause_reader causes;
    struct wait_sites *sites;
    int64_t forgotten; /* waits whose site was gone, since the last tally */
    struct link_names names;
    bool times_throttling; /* of threads that are woken */
};

static int load_with(struct source_context *context, size_t choice)
{
    for (size_t i = 0; i < COUNT_OF(wake_programs); i++)
        if (i != choice)
            probe_set_leave_out(context->programs, wake_programs[i]);
    if (choice != WAKE_BY_FEXIT || !probes_have_function(context->probes, "switch_fpu_return"))
        probe_set_leave_out(context->programs, "on_return_to_user");
    probe_set_hold_back(context->programs, "on_wakeup");
    return probe_set_load(context->programs);
}

static int start(struct source_context *context)
{
    struct settings *settings = probes_settings(context->probes);
    ((struct waits *)context->state)->sites = wait_sites_new(settings);
    settings->thins_cpu_waits = !context->options->waits_are_named;
    size_t choice = probes_have_tracepoint(context->probes, "sched_exit_tp") ? 0 : WAKE_BY_FEXIT;
    int err = load_with(context, choice);
    if (err && choice == WAKE_BY_FEXIT) {
        probe_set_close(context->programs);
        err = probe_set_open(context->probes, "waits", &context->programs);
        err = err ? err : load_with(context, ++choice);
        settings->wakes_unseen = true;
        context->status.state = STATE_PARTIAL;
        context->status.reason = "this kernel refuses fexit and lacks sched_exit_tp, so a thread "
                                 "that was preempted has no stack";
    }
    if (!err)
        settings->wait_threshold = (__u64)context->options->wait_threshold;
    context->status.threshold = context->options->wait_threshold;
    return err;
}

static void meet(struct source_context *context, struct process *process)
{
    struct buffer path = {0};
    if (cgroup_limits_of(process->pid, &path).cpus > 0)
        probes_settings(context->probes)->has_cpu_quota = true;
    buffer_free(&path);
}

/* Only a CPU quota needs a second program at each wake-up. */
static int follow(struct source_context *context, const struct processes *processes, bool is_strict)
{
    (void)processes;
    struct waits *waits = context->state;
    if (waits->times_throttling || !probes_settings(context->probes)->has_cpu_quota)
        return 0;
    waits->times_throttling = true;
    int err =
        probe_set_attach(context->programs, probe_set_program(context->programs, "on_wakeup"));
    if (!err || is_strict)
        return err;
    context->status.state = STATE_PARTIAL;
    context->status.reason =
        "the kernel refused sched_wakeup, so some throttling counts as run_queue";
    output_amend_source(context->output, &context->status);
    return 0;
}

static uint32_t site_of(const struct ring_event *raw)
{
    return raw->wait.flags & WAIT_IS_OPEN ? 0 : raw->wait.site;
}

static struct wait_reason find_reason(struct waits *waits, const struct event *event)
{
    struct wait_reason reason = cause_of_wait(&waits->causes, event->raw, event->walk,
                                              event->process && event->process->jvm);
    reason.idle |= (site_of(event->raw) & SITE_IS_IDLE) != 0;
    if (event->walk && !(site_of(event->raw) & SITE_IS_KNOWN))
        wait_sites_learn(waits->sites, event, site_of(event->raw), reason);
    return reason;
}

static void add_brief_io(struct source_context *context, const struct event *event,
                         struct wait_reason reason)
{
    if (reason.idle || (reason.cause != CAUSE_FILE_IO && reason.cause != CAUSE_NET_WAIT))
        return;
    const struct brief_io *sum = &((const struct wait_links *)event->text)->brief_io;
    ENCODE(output_encoder(context->output), brief_io, EVENT_FIELDS(event),
           .cause = causes[reason.cause].name, .count = sum->count, .total_ns = (int64_t)sum->ns,
           .max_ns = sum->longest_us * MICROSECOND);
}

static void handle_wait(struct source_context *context, struct event event)
{
    const struct ring_event *raw = event.raw;
    struct waits *waits = context->state;
    struct wait_reason at_site = {.idle = true};
    bool is_known = site_of(raw) & SITE_IS_KNOWN;
    bool is_recalled =
        is_known && wait_sites_recall(waits->sites, &event, context->output, &at_site.cause);
    waits->forgotten += is_known && !is_recalled;
    struct wait_row common = {EVENT_FIELDS(&event)};
    for (int part = 0; part < WAIT_PART_COUNT; part++) {
        common.ts += common.dur;
        common.dur = (int64_t)raw->wait.parts[part];
        if (!common.dur)
            continue;
        struct wait_row row = common;
        row.cause = part_names[part];
        if (part == WAIT_BLOCKED) {
            struct wait_reason reason =
                is_recalled && !event.walk ? at_site : find_reason(waits, &event);
            if (row.dur < context->options->wait_threshold) {
                add_brief_io(context, &event, reason);
                continue;
            }
            row.cause = blocked_cause_name(reason.cause);
            row.idle = reason.idle;
            row.pinned = reason.pinned;
            links_of_blocked(&waits->names, &event, reason, &row);
        } else if (part == WAIT_RUN_QUEUE) {
            links_of_run_queue(&waits->names, &event, &row);
        }
        encoder_add(output_encoder(context->output), &wait_type, &row);
    }
}

static void handle(struct source_context *context, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    struct encoder *encoder = output_encoder(context->output);
    if (raw->kind == EVENT_WAIT)
        handle_wait(context, *event);
    else if (raw->kind == EVENT_WAKEUP)
        ENCODE(encoder, wakeup, .ts = (int64_t)raw->ts, .pid = raw->pid, .tid = raw->tid,
               .thread_id = event->thread_id, .vthread = raw->vthread,
               .dur = (int64_t)raw->wakeup.dur,
               .idle = raw->wakeup.is_idle || system_call_waits_for_work(raw->wakeup.system_call),
               .waker_pid = raw->wakeup.waker_pid, .waker_tid = raw->wakeup.waker_tid,
               .waker_vthread = raw->wakeup.waker_vthread, .lock = raw->wakeup.lock);
    else if (raw->kind == EVENT_WAIT_TOTAL)
        ENCODE(encoder, wait_total, .ts = (int64_t)raw->ts, .pid = raw->pid, .tid = raw->tid,
               .thread_id = event->thread_id, .dur = (int64_t)raw->wait_total.dur,
               .state = part_names[raw->wait_total.part % WAIT_PART_COUNT],
               .count = raw->wait_total.count, .total_ns = (int64_t)raw->wait_total.total_ns);
}

static void tally(struct source_context *context, int64_t from_ts, int64_t now)
{
    struct waits *waits = context->state;
    output_loss(
        context->output,
        &(struct loss_row){.ts = from_ts,
                           .dur = now - from_ts,
                           .count = waits->forgotten,
                           .source = "stacks",
                           .reason = "the recorder was seconds behind, and had forgotten them"});
    waits->forgotten = 0;
}

static void release(struct source_context *context)
{
    struct waits *waits = context->state;
    cause_reader_free(&waits->causes);
    link_names_free(&waits->names);
    wait_sites_free(waits->sites);
}

const struct source waits_source = {
    .state_size = sizeof(struct waits),
    .start = start,
    .meet = meet,
    .follow = follow,
    .handle = handle,
    .tally = tally,
    .release = release,
};
