#include "record/sources/sources.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/sort.h"
#include "common/units.h"

enum {
    MOST_STARTING_THREADS = 4
};

#define LIST_SOURCE(id, name, ...) [SOURCE_##id] = &name##_source,
const struct source *const all_sources[SOURCE_COUNT] = {SOURCES(LIST_SOURCE)};

static const struct {
    bool only_stack;
    const char *text;
} loss_reasons[LOSS_REASON_COUNT] = {
    [LOSS_RING_FULL] = {false, "the ring was full; raise --ring-size"},
    [LOSS_NO_THREAD_STATE] = {false, "the kernel had no room for the thread's state"},
    [LOSS_NO_SOCKET_STATE] = {false, "the kernel had no room for the connection's state"},
    [LOSS_UNREADABLE_QUERY] = {false, "the bytes of a query or of its reply could not be read"},
    [LOSS_OUT_OF_STEP] = {false, "the frames of a connection could not be followed"},
    [LOSS_STACK_RING_FULL] = {true, "the ring for stacks was full; raise --ring-size"},
    [LOSS_STACK_BUDGET] = {true, "the budget for stacks was spent; raise --stack-budget"},
    [LOSS_STACK_MISSED] = {true, "the thread left the CPU again before its stack could be taken"},
    [LOSS_STACK_THINNED] =
        {true, "short waits for a CPU get stacks in turns; -e default,waits keeps all"},
    [LOSS_START_MISSED] = {false, "the kernel skipped the probe at its start"},
};

struct running {
    struct source_context context;
    int error;
    char *failure;
    __u64 lost[LOSS_REASON_COUNT];
};

struct sources {
    struct running each[SOURCE_COUNT];
    int to_start[SOURCE_COUNT];
    size_t start_count;
    bool were_tried;
    atomic_size_t taken_to_start;
    int64_t tallied_ts;
};

struct sources *sources_new(const struct options *options, struct probes *probes,
                            struct output *output)
{
    struct sources *sources = xcalloc(1, sizeof *sources);
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        sources->each[id].context = (struct source_context){
            .id = (enum source_id)id,
            .options = options,
            .probes = probes,
            .output = output,
            .status = {.source = source_names[id].name, .state = STATE_ENDED}};
    return sources;
}

static void stop(struct running *running)
{
    const struct source *source = all_sources[running->context.id];
    if (running->context.state && source->release)
        source->release(&running->context);
    probe_set_close(running->context.programs);
    free(running->context.state);
    running->context.programs = running->context.state = NULL;
}

void sources_free(struct sources *sources)
{
    for (int id = FIRST_SOURCE; sources && id < SOURCE_COUNT; id++) {
        stop(&sources->each[id]);
        free(sources->each[id].failure);
    }
    free(sources);
}

static void start(struct running *running)
{
    struct source_context *context = &running->context;
    const struct source *source = all_sources[context->id];
    context->status.state = STATE_ON;
    if (source->has_no_programs)
        return;
    context->state = xcalloc(1, source->state_size);
    int err = probe_set_open(context->probes, source_names[context->id].name, &context->programs);
    if (!err)
        err = source->start ? source->start(context) : probe_set_load(context->programs);
    running->error = err;
    if (err) {
        context->status.state = STATE_UNAVAILABLE;
        context->status.reason = running->failure = xstrdup(error_message());
        stop(running);
    }
}

static void *start_some(void *context)
{
    struct sources *sources = context;
    for (size_t at; (at = sources->taken_to_start++) < sources->start_count;)
        start(&sources->each[sources->to_start[at]]);
    return NULL;
}

static int largest_first(const void *left, const void *right)
{
    return ORDER(probe_set_code_size(source_names[*(const int *)right].name),
                 probe_set_code_size(source_names[*(const int *)left].name));
}

/* Most of the time goes to the kernel's verifier, which can check several programs at once. */
static int start_all(struct sources *sources)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        if (sources->each[id].context.options->sources[id] != SOURCE_OFF)
            sources->to_start[sources->start_count++] = id;
    sort_items(sources->to_start, sources->start_count, sizeof *sources->to_start, largest_first);
    pthread_t helpers[MOST_STARTING_THREADS - 1];
    struct probes *probes = sources->each[FIRST_SOURCE].context.probes;
    int count = 0;
    while (count < MIN_OF(probes_cpu_count(probes), MOST_STARTING_THREADS) - 1 &&
           pthread_create(&helpers[count], NULL, start_some, sources) == 0)
        count++;
    int err = probes_follow_threads(probes);
    if (!err)
        start_some(sources);
    while (count)
        pthread_join(helpers[--count], NULL);
    return err;
}

int sources_start(struct sources *sources)
{
    TRY(start_all(sources));
    sources->were_tried = true;
    int started = 0, err = 0;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        const struct running *running = &sources->each[id];
        const struct options *options = running->context.options;
        if (running->error && options->sources[id] == SOURCE_BY_NAME &&
            options->action != ACTION_CHECK)
            return fail(running->error, "source %s is unavailable: %s", source_names[id].name,
                        running->failure);
        if (running->error && !err)
            err = fail(running->error, "no source can run here: %s", running->failure);
        started += running->context.state != NULL;
    }
    return started ? 0 : err;
}

bool sources_were_tried(const struct sources *sources)
{
    return sources && sources->were_tried;
}

const struct source_status *sources_status(const struct sources *sources, enum source_id id)
{
    return &sources->each[id].context.status;
}

struct probe_set *sources_programs(const struct sources *sources, enum source_id id)
{
    return sources->each[id].context.programs;
}

static bool is_per_process(const struct source *source)
{
    return source->watch || source->find_probes;
}

void sources_begin(struct sources *sources, struct threads *threads, int64_t now)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        sources->each[id].context.threads = threads;
    sources->tallied_ts = now;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        const struct source_context *context = &sources->each[id].context;
        if (!is_per_process(all_sources[id]) || context->status.state == STATE_UNAVAILABLE)
            output_source(context->output, &context->status, now);
    }
}

int source_find_functions(const struct process *process, const struct function_probe *functions,
                          size_t count, struct probe_points *points)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t address = image_function_by_prefix(process->library, functions[i].symbol);
        if (address)
            *ARRAY_PUSH(*points) =
                (struct probe_point){functions[i].program, address + process->library_bias, i};
        else if (functions[i].is_needed)
            return fail(-ENOENT, "libjvm has no symbols; install its debug symbols");
    }
    return 0;
}

int source_attach_probes(const struct source_context *context, struct process *process,
                         probe_finder *find)
{
    struct probe_points points = {0};
    int err = find(context, process, &points);
    for (size_t i = 0; i < points.count && !err; i++)
        err =
            uprobes_attach(&process->watches[context->id].uprobes, context->programs, process->pid,
                           (struct uprobe){points.items[i].program, image_fd(process->library),
                                           points.items[i].address - process->library_origin, 0,
                                           points.items[i].cookie});
    free(points.items);
    return err;
}

struct watching {
    struct source_context *context;
    bool is_strict, again;
    int64_t now;
    int err;
};

static void watch_process(void *state, struct process *process)
{
    struct watching *watching = state;
    struct source_context *context = watching->context;
    const struct source *source = all_sources[context->id];
    struct watch *watch = &process->watches[context->id];
    if (!process->jvm || process->exit_ts || watch->has_failed ||
        (watch->has_begun && !watching->again) || watching->err)
        return;
    /* Its probes would be in no sooner, and no stack would be unwound meanwhile. */
    if (!watch->has_begun && !watching->is_strict && uprobes_are_detaching())
        return;
    uprobes_detach(&watch->uprobes);
    struct source_status status = context->status;
    status.pid = process->pid;
    int err = source->watch ? source->watch(context, process, &status)
                            : source_attach_probes(context, process, source->find_probes);
    if (err == -EAGAIN) /* the JVM is still starting */
        return;
    bool is_named = context->options->sources[context->id] == SOURCE_BY_NAME;
    watch->has_begun = true;
    watch->has_failed = err != 0;
    if (err) {
        uprobes_detach(&watch->uprobes);
        status.state = err == NOT_APPLICABLE && !is_named ? STATE_ENDED : STATE_UNAVAILABLE;
        status.reason = error_message();
    }
    /* A window starts once its probes are in, and ends before they come out. */
    output_source(context->output, &status, watch->uprobes ? monotonic_ns() : watching->now);
    if (err && is_named && watching->is_strict)
        watching->err = fail(err, "source %s is unavailable for process %d: %s",
                             source_names[context->id].name, process->pid, error_message());
    else if (err && (is_named || err == -EACCES))
        notice("source %s is unavailable for process %d: %s", source_names[context->id].name,
               process->pid, error_message());
}

static void meet_process(void *state, struct process *process)
{
    struct sources *sources = state;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT && !process->is_met; id++)
        if (sources->each[id].context.state && all_sources[id]->meet)
            all_sources[id]->meet(&sources->each[id].context, process);
    process->is_met = true;
}

int sources_watch(struct sources *sources, const struct processes *processes, bool is_strict,
                  int64_t now)
{
    processes_each(processes, meet_process, sources);
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        const struct source *source = all_sources[id];
        struct watching watching = {&sources->each[id].context, is_strict, false, now, 0};
        TRY(watching.context->state && source->follow
                ? source->follow(watching.context, processes, is_strict)
                : 0);
        if (!watching.context->state || !is_per_process(source))
            continue;
        watching.again = source->step && source->step(watching.context, now);
        processes_each(processes, watch_process, &watching);
        if (watching.err)
            return watching.err;
    }
    return 0;
}

bool sources_are_calm(const struct sources *sources)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        if (sources->each[id].context.is_in_a_hurry)
            return false;
    return true;
}

void sources_handle(struct sources *sources, const struct event *event)
{
    unsigned id = event->raw->source;
    if (id < SOURCE_COUNT && sources->each[id].context.state)
        all_sources[id]->handle(&sources->each[id].context, event);
}

void sources_settle(struct sources *sources)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        if (sources->each[id].context.state && all_sources[id]->settle)
            all_sources[id]->settle(&sources->each[id].context);
}

static void tally_losses(struct running *running, enum source_id id, int64_t from_ts, int64_t now)
{
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        __u64 lost = PROBES_SUM(running->context.probes, lost[id][reason]);
        output_loss(running->context.output,
                    &(struct loss_row){.ts = from_ts,
                                       .dur = now - from_ts,
                                       .count = (int64_t)(lost - running->lost[reason]),
                                       .reason = loss_reasons[reason].text,
                                       .source = loss_reasons[reason].only_stack
                                                     ? "stacks"
                                                     : source_names[id].name});
        running->lost[reason] = lost;
    }
}

static void tally_process(void *state, struct process *process)
{
    struct source_context *context = state;
    const struct watch *watch = &process->watches[context->id];
    if (watch->has_begun && !watch->has_failed)
        all_sources[context->id]->tally_process(context, process);
}

void sources_tally(struct sources *sources, const struct processes *processes, int64_t now)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        struct running *running = &sources->each[id];
        if (!running->context.state)
            continue;
        tally_losses(running, (enum source_id)id, sources->tallied_ts, now);
        if (all_sources[id]->tally_process)
            processes_each(processes, tally_process, &running->context);
        if (all_sources[id]->tally)
            all_sources[id]->tally(&running->context, sources->tallied_ts, now);
    }
    sources->tallied_ts = now;
}

static void end_process(void *state, struct process *process)
{
    struct source_context *context = state;
    if (process->watches[context->id].uprobes && process->kernel_config)
        all_sources[context->id]->end_process(context, process);
}

void sources_end(struct sources *sources, const struct processes *processes)
{
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        if (sources->each[id].context.state && all_sources[id]->end_process)
            processes_each(processes, end_process, &sources->each[id].context);
}
