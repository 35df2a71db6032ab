#include "record/recorder/recorder.h"

#include <malloc.h>
#include <unistd.h>

#include "common/units.h"
#include "record/kernel/drain.h"
#include "record/kernel/kernel_symbols.h"
#include "record/looks/looks.h"
#include "record/recorder/cost.h"
#include "record/recorder/stacks.h"
#include "record/target/facts.h"
#include "record/target/threads.h"

/* Between batches. Code can be freed before its stack is unwound, but each wake-up has a price. */
#define HURRIED_PERIOD (25 * MILLISECOND)
#define CALM_PERIOD (200 * MILLISECOND)
/* A JVM's exit can break the stacks of its last batch, so that is a small part of its life. */
#define LEAST_BATCHES_IN_A_LIFE 100

/* Within a long batch, how many records pass between two looks at whether a chunk is due. */
enum {
    EVENTS_PER_FLUSH = 4096,
    STACKS_PER_FLUSH = 16
};

struct recorder {
    struct target *target;
    struct probes *probes;
    struct output *output;
    struct sources *sources;
    struct looks *looks;
    struct drain *drain;
    struct kernel_symbols *kernel_symbols;
    struct images *images;
    struct processes *processes;
    struct threads *threads;
    struct stacks *stacks;
    int64_t start_ts, end_ts, tallied_ts;
    int64_t event_count;
    int64_t batch_ts, duration;
    struct cost cost;
};

static void begin(struct recorder *recorder)
{
    int64_t now = recorder->start_ts = recorder->tallied_ts = monotonic_ns();
    probes_settings(recorder->probes)->followed_ts = (__u64)now;
    probes_settings(recorder->probes)->on = true;
    output_begin(recorder->output, now);
    sources_begin(recorder->sources, recorder->threads, now);
    facts_of_host(recorder->output);
    cost_begin(&recorder->cost, recorder->processes, now);
    if (kernel_symbols_check())
        output_source(
            recorder->output,
            &(struct source_status){0, "kernel_names", STATE_UNAVAILABLE, error_message(), 0}, now);
}

static void free_what_loading_used(struct recorder *recorder)
{
    probes_forget_types(recorder->probes);
    malloc_trim(0);
    /* Left to itself, malloc raises this, and then keeps each table that has been outgrown. */
    mallopt(M_MMAP_THRESHOLD, (int)(256 * KIB));
}

static int record_rings(void *recorder);

int recorder_start(const struct options *options, const char *path, const struct watcher *watcher,
                   struct target *target, struct recorder **result)
{
    struct recorder *recorder = *result = xcalloc(1, sizeof *recorder);
    recorder->target = target;
    recorder->duration = options->duration;
    TRY(probes_open((size_t)options->ring_size, &recorder->probes));
    TRY(output_open(path, watcher, &options->writing, &recorder->output));
    probes_settings(recorder->probes)->page_cost_ns =
        (__u64)(STACK_PAGE_SIZE * SECOND / options->stack_budget);
    recorder->sources = sources_new(options, recorder->probes, recorder->output);
    TRY(sources_start(recorder->sources));

    free_what_loading_used(recorder);
    recorder->kernel_symbols = kernel_symbols_new(recorder->probes);
    recorder->images = images_new();
    recorder->processes =
        processes_new(recorder->probes, recorder->images, recorder->output, options->command_line);
    recorder->threads = threads_new(recorder->processes, recorder->output);
    recorder->stacks = stacks_new(recorder->kernel_symbols, recorder->images, recorder->output);

    /* Notices of mappings must flow before /proc is read, so that no change falls in between. */
    TRY(drain_start(recorder->probes, &recorder->drain));
    TRY(target_follow(target, recorder->probes, recorder->processes));
    begin(recorder);
    TRY(sources_watch(recorder->sources, recorder->processes,
                      !options->cgroup && !options->container, recorder->start_ts));
    if (target->launch.pid)
        TRY(launch_release(&target->launch));

    recorder->looks = looks_new(&(struct look_tools){options, recorder->probes, recorder->sources,
                                                     recorder->processes, recorder->threads,
                                                     recorder->output, record_rings, recorder});
    return output_flush(recorder->output, monotonic_ns());
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    drain_free(recorder->drain);
    looks_free(recorder->looks);
    stacks_free(recorder->stacks);
    threads_free(recorder->threads);
    processes_free(recorder->processes);
    sources_free(recorder->sources);
    images_free(recorder->images);
    kernel_symbols_free(recorder->kernel_symbols);
    output_free(recorder->output);
    probes_close(recorder->probes);
    uprobes_wait();
    free(recorder);
}

static void record_event(struct recorder *recorder, const struct ring_event *raw,
                         const struct ring_stack *stack)
{
    struct event event = {raw,
                          recorder->threads,
                          processes_find(recorder->processes, (pid_t)raw->pid),
                          raw->tid ? threads_id_of(recorder->threads, raw) : 0,
                          0,
                          NULL,
                          stack ? stack_record_text(stack) : (const char *)(raw + 1)};
    /* The notice of a fork can be dropped, while the kernel programs still follow the child. */
    if (!event.process && probes_is_followed(recorder->probes, (pid_t)raw->pid) &&
        processes_follow(recorder->processes, (pid_t)raw->pid) == 0)
        event.process = processes_find(recorder->processes, (pid_t)raw->pid);
    if (stack) {
        const struct walk *walk = event.walk =
            stacks_unwind(recorder->stacks, event.process, stack);
        if (raw->kind != EVENT_OPEN_WAIT)
            event.stack_id = encoder_stack(walk->encoder, walk->frames, walk->count, walk->state);
    }
    looks_handle(recorder->looks, &event);
    sources_handle(recorder->sources, &event);
    recorder->event_count += raw->kind != EVENT_OPEN_WAIT;
}

static int flush_if_due(struct recorder *recorder)
{
    sources_settle(recorder->sources);
    return output_flush_if_due(recorder->output, monotonic_ns());
}

/* The event after `previous`, or the first for NULL. NULL at the end. */
static const struct ring_event *next_event(const struct batch *batch,
                                           const struct ring_event *previous)
{
    const char *start = (const char *)batch->events.bytes;
    size_t at = previous ? (size_t)((const char *)previous - start) + ring_event_size(previous) : 0;
    return at < batch->events.size ? (const void *)(start + at) : NULL;
}

/* First what needs the target alive: thread names, then stacks. */
static int record_batch(struct recorder *recorder, const struct batch *batch)
{
    const struct ring_event *event = NULL;
    int err = 0;
    processes_update(recorder->processes, &batch->notices, monotonic_ns());
    while ((event = next_event(batch, event)))
        if (event->kind == EVENT_THREAD_EXIT)
            threads_foresee_exit(recorder->threads, event);
    while ((event = next_event(batch, event)))
        if (event->kind == EVENT_THREAD)
            threads_handle(recorder->threads, event);

    const struct ring_stack *stack;
    for (size_t i = 1; !err && (stack = drain_next_stack(recorder->drain)); i++) {
        record_event(recorder, &stack->event, stack);
        if (i % STACKS_PER_FLUSH == 0)
            err = flush_if_due(recorder);
    }
    for (size_t i = 1; !err && (event = next_event(batch, event)); i++) {
        if (event->kind == EVENT_THREAD_EXIT)
            threads_handle(recorder->threads, event);
        else if (event->kind != EVENT_THREAD)
            record_event(recorder, event, NULL);
        if (i % EVENTS_PER_FLUSH == 0)
            err = flush_if_due(recorder);
    }
    sources_settle(recorder->sources);
    threads_refresh(recorder->threads, recorder->start_ts, monotonic_ns());
    return err;
}

static int record_rings(void *recorder)
{
    return record_batch(recorder, drain_next(((struct recorder *)recorder)->drain, 0));
}

static void tally_footprint(void *output, struct process *process)
{
    if (process->jvm && !process->exit_ts)
        footprint_tally(process, output, monotonic_ns());
}

static void tally(struct recorder *recorder, int64_t now)
{
    processes_each(recorder->processes, tally_footprint, recorder->output);
    sources_tally(recorder->sources, recorder->processes, now);
    cost_tally(&recorder->cost, recorder->probes, recorder->processes, recorder->output, now);
    recorder->tallied_ts = now;
}

static int64_t batch_period(const struct recorder *recorder)
{
    if (!processes_are_calm(recorder->processes, recorder->batch_ts) ||
        !sources_are_calm(recorder->sources))
        return HURRIED_PERIOD;
    int64_t age = processes_least_age(recorder->processes, recorder->batch_ts);
    int64_t period = CALM_PERIOD;
    while (period > HURRIED_PERIOD && period > age / LEAST_BATCHES_IN_A_LIFE)
        period /= 2;
    return period;
}

/* On a grid from the start, so that whole seconds are met. */
static int64_t next_batch_ts(const struct recorder *recorder)
{
    int64_t period = batch_period(recorder);
    int64_t elapsed = (MAX_OF(recorder->batch_ts - recorder->start_ts, 0) / period + 1) * period;
    return recorder->start_ts +
           (recorder->duration ? MIN_OF(elapsed, recorder->duration) : elapsed);
}

int recorder_step(struct recorder *recorder)
{
    /* While the disk is behind, the rings overflow instead, where every drop is counted. */
    if (output_is_backed_up(recorder->output)) {
        usleep(10000);
        return 1;
    }
    int err = record_batch(recorder, drain_next(recorder->drain, next_batch_ts(recorder)));
    if (!err)
        err = looks_take_if_due(recorder->looks, monotonic_ns());
    int64_t now = recorder->batch_ts = monotonic_ns();
    sources_watch(recorder->sources, recorder->processes, false, now);
    processes_tidy(recorder->processes, false, now);
    if ((now - recorder->start_ts) / SECOND > (recorder->tallied_ts - recorder->start_ts) / SECOND)
        tally(recorder, now);
    if (err || (err = output_flush_if_due(recorder->output, now)))
        return err;
    if (output_is_out_of_room(recorder->output))
        return 0;
    return target_poll(recorder->target, recorder->processes, now);
}

int recorder_finish(struct recorder *recorder)
{
    looks_prepare_last(recorder->looks);
    drain_stop(recorder->drain);
    int err = looks_take_last(recorder->looks);
    sources_end(recorder->sources, recorder->processes);
    probes_settings(recorder->probes)->on = false;
    usleep(1000); /* for programs that had just begun to run */
    int64_t now = recorder->end_ts = monotonic_ns();
    for (bool more = true; more && !err;) {
        const struct batch *batch = drain_next(recorder->drain, 0);
        err = record_batch(recorder, batch);
        more = batch->events.size || batch->stacks.size;
    }
    threads_finish(recorder->threads, now);
    processes_tidy(recorder->processes, true, now);
    tally(recorder, now);
    return err ? err : output_finish(recorder->output, now);
}

void recorder_save(struct recorder *recorder)
{
    output_save(recorder->output, monotonic_ns());
}

const struct sources *recorder_sources(const struct recorder *recorder)
{
    return recorder->sources;
}

const struct processes *recorder_processes(const struct recorder *recorder)
{
    return recorder->processes;
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
    int64_t now = recorder->end_ts ? recorder->end_ts : monotonic_ns();
    return (struct recorder_totals){now - recorder->start_ts, recorder->event_count,
                                    recorder->tallied_ts - recorder->start_ts,
                                    output_totals(recorder->output)};
}
