#include "record/output/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>

#include "common/alloc.h"
#include "common/units.h"
#include "record/output/segments.h"
#include "record/output/thread_names.h"

/* With the wait for the next batch, an event is on disk within a second. */
#define CHUNK_TIME (790 * MILLISECOND)
#define SEGMENT_SIZE (8 * MIB)
#define LEAST_SEGMENT_SIZE (128 * KIB)

enum {
    /* --keep deletes whole segments, so each is a small part of its bound. */
    SEGMENTS_IN_SIZE = 16,
    SEGMENTS_IN_TIME = 8,
    ROW_SIZE = 16, /* more than most rows take on disk */
};

struct fact {
    pid_t pid;
    char *key, *value;
};

struct open_source {
    struct source_status status; /* owns its reason */
    int64_t from_ts;
};

struct output {
    struct segments *segments; /* NULL if nothing is written */
    struct encoder *encoder;
    struct output_options options;
    bool has_triggers;
    struct thread_names thread_names; /* only with triggers */
    int64_t segment_size, chunk_rows;
    struct trigger_row trigger; /* the longest of this chunk, if it has a cause */
    int64_t trigger_ts;         /* the earliest of this chunk, or 0 */
    uint64_t triggered_segment; /* the last, or 0 */
    uint64_t segment;
    int64_t start_ts, segment_ts, chunk_ts;
    ARRAY(struct fact) facts;
    ARRAY(struct open_source) sources;
    struct output_totals totals;
};

/* The wall clock, and the monotonic time at which it was read. */
static struct clock_row read_clocks(void)
{
    struct clock_row best = {0};
    int64_t least = INT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        struct timespec wall;
        int64_t before = monotonic_ns();
        clock_gettime(CLOCK_REALTIME, &wall);
        int64_t spread = monotonic_ns() - before;
        if (spread < least) {
            least = spread;
            best = (struct clock_row){.ts = before + spread / 2,
                                      .wall_ts = wall.tv_sec * SECOND + wall.tv_nsec};
        }
    }
    return best;
}

static void note_trigger_time(struct output *output, int64_t ts)
{
    output->trigger_ts = output->trigger_ts ? MIN_OF(output->trigger_ts, ts) : ts;
}

static void watch_row(void *context, const struct row_type *type, const void *row)
{
    struct output *output = context;
    struct trigger_row trigger;
    output->chunk_rows++;
    if (output->has_triggers && type == &thread_type)
        thread_names_add(&output->thread_names, row);
    if (!output->has_triggers || !triggers_match(&output->options.triggers, type, row, &trigger))
        return;
    note_trigger_time(output, trigger.ts);
    if (trigger.dur > output->trigger.dur)
        output->trigger = trigger;
}

void output_begin_look(struct output *output, int64_t now)
{
    triggers_begin_look(&output->options.triggers, now);
}

void output_save(struct output *output, int64_t now)
{
    ENCODE(output->encoder, trigger, .ts = now, .cause = "SIGUSR1");
    note_trigger_time(output, now);
    notice("SIGUSR1: %s", keep_is_on(&output->options.keep)
                              ? "saving the segments around this moment"
                              : "this moment is marked; without --keep, all is kept anyway");
}

/* A storm of stalls gives one row a chunk, and one line a segment. */
static void write_trigger(struct output *output)
{
    const struct trigger_row *trigger = &output->trigger;
    encoder_add(output->encoder, &trigger_type, trigger);
    struct thread_title awaited =
        thread_names_title(&output->thread_names, trigger->awaited_tid, trigger->awaited_vthread);
    if (output->triggered_segment != output->segment)
        notice("triggered by %s of %s in process %d%s%s, in segment %d", trigger->cause,
               format_duration(trigger->dur).text, (int)trigger->pid,
               *awaited.text ? ", waiting for " : "", awaited.text, (int)output->segment);
    output->trigger = (struct trigger_row){0};
}

static void size_segments(struct output *output)
{
    struct output_options *options = &output->options;
    output->segment_size = SEGMENT_SIZE;
    if (options->keep.size)
        output->segment_size =
            MIN_OF(MAX_OF(options->keep.size / SEGMENTS_IN_SIZE, LEAST_SEGMENT_SIZE), SEGMENT_SIZE);
    if (options->keep.time)
        options->segment_time =
            MIN_OF(options->segment_time, options->keep.time / SEGMENTS_IN_TIME);
}

int output_open(const char *path, const struct watcher *watcher,
                const struct output_options *options, struct output **result)
{
    struct output *output = *result = xcalloc(1, sizeof *output);
    struct clock_row clocks = read_clocks();
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_INSECURE) != sizeof id)
        id = (uint64_t)clocks.wall_ts;
    output->encoder = encoder_new(id, clocks.wall_ts - clocks.ts, clocks.ts);
    output->options = *options;
    output->has_triggers =
        memcmp(&options->triggers, &(struct triggers){0}, sizeof options->triggers) != 0;
    size_segments(output);
    output->segment = 1;
    encoder_watch(output->encoder,
                  path ? &(struct watcher){.context = output, .row = watch_row} : watcher, !path);
    return path ? segments_create(path, &options->keep, options->min_free, &output->segments) : 0;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    for (size_t i = 0; i < output->facts.count; i++) {
        free(output->facts.items[i].key);
        free(output->facts.items[i].value);
    }
    for (size_t i = 0; i < output->sources.count; i++)
        free((char *)output->sources.items[i].status.reason);
    free(output->facts.items);
    free(output->sources.items);
    thread_names_free(&output->thread_names);
    segments_free(output->segments);
    encoder_free(output->encoder);
    free(output);
}

struct encoder *output_encoder(const struct output *output)
{
    return output->encoder;
}

uint64_t output_segment(const struct output *output)
{
    return output->segment;
}

static void write_fact(struct output *output, const struct fact *fact)
{
    ENCODE(output->encoder, fact, .pid = fact->pid, .key = fact->key, .value = fact->value);
}

void output_fact(struct output *output, pid_t pid, const char *key, const char *format, ...)
{
    char value[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);

    struct fact *fact = NULL;
    for (size_t i = 0; i < output->facts.count && !fact; i++)
        if (output->facts.items[i].pid == pid && strcmp(output->facts.items[i].key, key) == 0)
            fact = &output->facts.items[i];
    if (fact && strcmp(fact->value, value) == 0)
        return;
    if (!fact)
        *(fact = ARRAY_PUSH(output->facts)) = (struct fact){pid, xstrdup(key), NULL};
    free(fact->value);
    fact->value = xstrdup(value);
    write_fact(output, fact);
}

static void write_source(struct output *output, const struct open_source *open, int64_t to_ts)
{
    static const char *const states[] = {"on", "partial", "unavailable"};
    const struct source_status *status = &open->status;
    ENCODE(output->encoder, source, .pid = status->pid, .source = status->source,
           .state = states[status->state], .reason = status->reason, .from_ts = open->from_ts,
           .to_ts = to_ts, .threshold = status->threshold);
}

static void end_source(struct output *output, size_t index, int64_t now)
{
    struct open_source *open = &output->sources.items[index];
    write_source(output, open, MAX_OF(now, open->from_ts));
    free((char *)open->status.reason);
    *open = output->sources.items[--output->sources.count];
}

static struct open_source *find_source(struct output *output, const struct source_status *status)
{
    for (size_t i = 0; i < output->sources.count; i++) {
        struct open_source *open = &output->sources.items[i];
        if (open->status.pid == status->pid && strcmp(open->status.source, status->source) == 0)
            return open;
    }
    return NULL;
}

static bool says_the_same(const struct source_status *a, const struct source_status *b)
{
    return a->state == b->state && strcmp(a->reason ?: "", b->reason ?: "") == 0;
}

void output_amend_source(struct output *output, const struct source_status *status)
{
    struct open_source *open = find_source(output, status);
    if (!open || says_the_same(&open->status, status))
        return;
    free((char *)open->status.reason);
    open->status.state = status->state;
    open->status.reason = status->reason ? xstrdup(status->reason) : NULL;
    write_source(output, open, 0);
}

void output_source(struct output *output, const struct source_status *status, int64_t now)
{
    struct open_source *old = find_source(output, status);
    if (old && says_the_same(&old->status, status))
        return;
    if (old)
        end_source(output, (size_t)(old - output->sources.items), now);
    if (status->state == STATE_ENDED)
        return;
    struct open_source *open = ARRAY_PUSH(output->sources);
    *open = (struct open_source){*status, now};
    open->status.reason = status->reason ? xstrdup(status->reason) : NULL;
    write_source(output, open, 0);
}

void output_forget(struct output *output, pid_t pid, int64_t now)
{
    for (size_t i = output->sources.count; i--;)
        if (output->sources.items[i].status.pid == pid)
            end_source(output, i, now);
    for (size_t i = output->facts.count; i--;) {
        struct fact *fact = &output->facts.items[i];
        if (fact->pid != pid)
            continue;
        free(fact->key);
        free(fact->value);
        *fact = output->facts.items[--output->facts.count];
    }
}

void output_loss(struct output *output, const struct loss_row *loss)
{
    if (loss->count <= 0)
        return;
    encoder_add(output->encoder, &loss_type, loss);
    *(strcmp(loss->source, "stacks") == 0 ? &output->totals.lost_stacks
                                          : &output->totals.lost_events) += loss->count;
}

static void start_segment(struct output *output, int64_t now)
{
    struct utsname host;
    struct clock_row clocks = read_clocks();
    uname(&host);
    ENCODE(output->encoder, start, .ts = output->start_ts, .host = host.nodename,
           .kernel = host.release);
    encoder_add(output->encoder, &clock_type, &clocks);
    if (keep_is_on(&output->options.keep))
        ENCODE(output->encoder, keep, .gap_follows = false);
    output->segment_ts = now;
}

void output_begin(struct output *output, int64_t now)
{
    output->start_ts = now;
    encoder_begin(output->encoder, now);
    start_segment(output, now);
}

static int write_chunk(struct output *output, int64_t now, bool ends_segment)
{
    if (!output->segments)
        return 0;
    if (output->trigger.cause)
        write_trigger(output);
    if (output->trigger_ts)
        output->triggered_segment = output->segment;
    /* What follows the last saved segment will be deleted, which readers must tell from damage. */
    if (ends_segment && keep_is_on(&output->options.keep) && output->triggered_segment &&
        output->segment == output->triggered_segment + 1)
        ENCODE(output->encoder, keep, .gap_follows = true);

    struct chunk_place place = {output->segment, now, output->trigger_ts};
    struct buffer chunk = {0};
    encoder_take_chunk(output->encoder, now, &chunk);
    output->chunk_ts = now;
    output->chunk_rows = output->trigger_ts = 0;
    return segments_append(output->segments, place, &chunk);
}

int output_flush_if_due(struct output *output, int64_t now)
{
    bool rotate = now - output->segment_ts >= output->options.segment_time ||
                  encoder_segment_is_full(output->encoder);
    if (!rotate && !output->segments)
        return 0;
    int64_t chunk_size = output->chunk_rows * ROW_SIZE;
    if (!rotate && now - output->chunk_ts < CHUNK_TIME && chunk_size < output->segment_size &&
        !encoder_chunk_is_full(output->encoder))
        return 0;
    rotate = rotate || (int64_t)segments_size_of(output->segments, output->segment) + chunk_size >=
                           output->segment_size;
    int err = write_chunk(output, now, rotate);
    if (err || !rotate)
        return err;

    encoder_next_segment(output->encoder);
    output->segment++;
    start_segment(output, now);
    for (size_t i = 0; i < output->facts.count; i++)
        write_fact(output, &output->facts.items[i]);
    for (size_t i = 0; i < output->sources.count; i++)
        write_source(output, &output->sources.items[i], 0);
    return 0;
}

int output_flush(struct output *output, int64_t now)
{
    int err = write_chunk(output, now, false);
    return err || !output->segments ? err : segments_catch_up(output->segments);
}

bool output_is_backed_up(const struct output *output)
{
    return output->segments && segments_are_backed_up(output->segments);
}

bool output_is_out_of_room(struct output *output)
{
    int64_t min_free = output->segments ? segments_limit_reached(output->segments) : 0;
    if (!min_free)
        return false;
    notice(
        "stopping early, to leave %s free on the disk; --min-free changes that, and --keep bounds "
        "a recording",
        format_size(min_free).text);
    output_fact(output, 0, "recorder.stopped_at_free_bytes", "%lld", (long long)min_free);
    return true;
}

int output_finish(struct output *output, int64_t now)
{
    for (size_t i = 0; i < output->sources.count; i++)
        write_source(output, &output->sources.items[i], now);
    struct clock_row clocks = read_clocks();
    encoder_add(output->encoder, &clock_type, &clocks);
    ENCODE(output->encoder, end, .ts = now);
    int err = write_chunk(output, now, false);
    return err || !output->segments ? err : segments_finish(output->segments);
}

struct output_totals output_totals(const struct output *output)
{
    struct output_totals totals = output->totals;
    totals.bytes = output->segments ? (int64_t)segments_total_size(output->segments) : 0;
    return totals;
}
