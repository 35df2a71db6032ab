/*
 * Usage: mixed DIR EVENTS    Writes the recording of a made-up busy service, the same each time,
 * and prints its counts as JSON. The service takes 5,000 requests a second, half on a pool and
 * half on virtual threads, and a request comes to 20 events. About 1% of them meet a planted cause.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/error.h"
#include "common/units.h"
#include "schema/encoder.h"

#define START_TS (1000 * SECOND)
#define REQUEST_GAP (200 * MICROSECOND)
#define PAUSE_GAP (2 * SECOND)
#define PAUSE_DUR (8 * MILLISECOND)
#define SAMPLE_PERIOD MILLISECOND
#define FAULT_THRESHOLD (100 * MICROSECOND)

enum {
    PID = 4000,
    EVENTS_PER_REQUEST = 20,
    WORKERS = 250,
    CARRIERS = 32,
    COLLECTORS = 8, /* the first is the VM thread */
    THREADS = WORKERS + CARRIERS + COLLECTORS,
    METHODS = 20000,
    TRUNK_DEPTH = 45,
    FAULT_BUCKETS = 32,
};

/* The stacks of ordinary work, and then those of waits and planted causes. */
enum {
    WORK_STACKS = 40000,
    IDLE = WORK_STACKS,
    QUERY,
    MONITOR,
    MAPPED_FILE,
    LOOP,
    HUGE_PAGE,
    STACKS
};
static const char *const places[] = {"java.util.concurrent.LinkedBlockingQueue.take",
                                     "com.example.shop.Orders.query",
                                     "com.example.shop.Prices.refresh",
                                     "com.example.shop.Catalog.lookUp",
                                     "com.example.shop.Coupons.match",
                                     "com.example.shop.Images.scale"};

struct thread {
    int64_t id, free_ts, until_sample, weight, weight_count, brief_waits;
};

static struct encoder *encoder;
static struct thread threads[THREADS];
static uint32_t methods[METHODS];
static int64_t stack_ids[STACKS]; /* in this segment */
static struct fault_total_row fault_totals[2][FAULT_BUCKETS];
static int64_t events, requests, faults, fault_ns, samples, request_ns;

#define ADD(type, ...) (events++, ENCODE(encoder, type, __VA_ARGS__))
#define ADD_EVENT(type, thread, ...) \
    ADD(type, .pid = PID, .tid = PID + (thread)->id, .thread_id = (thread)->id, \
        .cpu = (thread)->id % CARRIERS, __VA_ARGS__)

/* SplitMix64 */
static uint64_t mix(uint64_t x)
{
    x *= UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

static int64_t below(int64_t limit)
{
    static uint64_t state;
    return (int64_t)(mix(++state) % (uint64_t)limit);
}

static void name_methods(void)
{
    static const char *const packages[] = {"org.apache.catalina.core", "com.example.shop",
                                           "java.util", "com.fasterxml.jackson.databind"};
    for (int i = 0; i < METHODS; i++) {
        char name[96], file[32];
        snprintf(name, sizeof name, "%s.Part%d.step%d", packages[i < TRUNK_DEPTH ? 0 : i / 16 % 4],
                 i / 16, i % 16 / 2);
        snprintf(file, sizeof file, "Part%d.java", i / 16);
        methods[i] =
            encoder_frame(encoder, name, i % 3 ? FRAME_JAVA : FRAME_INLINED, file, 10 + i % 400);
    }
}

/* Below a common trunk the stacks fork four times, and are 66 to 71 frames deep. */
static int64_t stack(int64_t number)
{
    if (stack_ids[number])
        return stack_ids[number];
    uint32_t frames[128], *leaf = frames + COUNT_OF(frames);
    for (int i = 0; i < TRUNK_DEPTH; i++)
        *--leaf = methods[i];
    const int64_t forks[] = {40, 400, 4000, WORK_STACKS}, lengths[] = {6, 8, 6, 1 + number % 6};
    for (size_t level = 0; level < COUNT_OF(forks); level++)
        for (int64_t i = 0; i < lengths[level]; i++)
            *--leaf = methods[mix((uint64_t)((forks[level] + number % forks[level]) * 8 + i)) %
                              (number < WORK_STACKS ? METHODS : TRUNK_DEPTH)];
    if (number >= WORK_STACKS)
        *--leaf = encoder_frame(encoder, places[number - WORK_STACKS], FRAME_JAVA, "Shop.java", 42);
    size_t depth = (size_t)(frames + COUNT_OF(frames) - leaf);
    return stack_ids[number] = encoder_stack(encoder, leaf, depth, STACK_WHOLE);
}

static int64_t work_stack(void)
{
    return stack(below(1 + below(1 + below(WORK_STACKS))));
}

/* When `dur` of work from `ts` is done, given the pause at the end of each PAUSE_GAP. */
static int64_t after(int64_t ts, int64_t dur)
{
    int64_t pause = ts - ts % PAUSE_GAP + PAUSE_GAP - PAUSE_DUR;
    return ts + dur < pause ? ts + dur : MIN_OF(ts, pause) + dur + PAUSE_DUR;
}

static void add_fault(struct thread *thread, struct fault_row row)
{
    if (row.dur >= FAULT_THRESHOLD) {
        row.weight = row.dur;
        row.weight_count = 1;
    } else if (thread->weight_count++, (thread->weight += row.dur) >= FAULT_THRESHOLD) {
        row.weight = thread->weight;
        row.weight_count = thread->weight_count;
        row.stack_id = work_stack();
        thread->weight = thread->weight_count = 0;
    }
    row.pid = PID;
    row.tid = PID + thread->id;
    row.thread_id = thread->id;
    row.cpu = thread->id % CARRIERS;
    encoder_add(encoder, &fault_type, &row);
    int bucket = 0;
    while (row.dur >> bucket)
        bucket++;
    fault_totals[row.major][bucket].count++;
    fault_totals[row.major][bucket].total_ns += row.dur;
    events++;
    faults++;
    fault_ns += row.dur;
}

/* These return when they are done. With a `place` of 0, the work is ordinary. */
static int64_t compute(struct thread *thread, int64_t vthread, int64_t ts, int64_t dur, int place)
{
    for (thread->until_sample -= dur; thread->until_sample < 0; samples++) {
        ADD_EVENT(sample, thread, .ts = after(ts, dur + thread->until_sample), .vthread = vthread,
                  .stack_id = place ? stack(place) : work_stack(), .event = "cpu",
                  .period = SAMPLE_PERIOD);
        thread->until_sample += SAMPLE_PERIOD;
    }
    return after(ts, dur);
}

static int64_t touch_pages(struct thread *thread, int64_t vthread, int64_t ts, int64_t count)
{
    bool in_heap = below(4);
    int64_t address = (in_heap ? 0x700000000 : 0x7f3000000000) + 4096 * below(1 << 20);
    for (int64_t i = 0; i < count; i++) {
        int64_t dur = 900 + below(2000) + (below(50) ? 0 : below(30000));
        add_fault(thread, (struct fault_row){.ts = ts,
                                             .dur = dur,
                                             .vthread = vthread,
                                             .address = address + 4096 * i,
                                             .region = in_heap ? "heap" : "anon"});
        ts = after(ts, dur + 500 + below(3000));
    }
    return ts;
}

static int64_t meet_trouble(struct thread *thread, int64_t vthread, int64_t ts)
{
    int64_t dur = 15 * MILLISECOND + below(40 * MILLISECOND), kind = below(7);
    struct fault_row fault = {.ts = ts, .dur = dur, .vthread = vthread};
    if (kind < 2) {
        ADD_EVENT(wait, thread, .ts = ts, .dur = dur, .vthread = vthread, .cause = "monitor",
                  .stack_id = stack(MONITOR), .pinned = vthread ? "monitor" : NULL);
    } else if (kind < 4) {
        fault.major = true;
        fault.address = 0x7f5000000000 + 4096 * below(1 << 20);
        fault.region = "file";
        fault.path = "/srv/shop/catalog.idx";
        fault.stack_id = stack(MAPPED_FILE);
        add_fault(thread, fault);
    } else if (kind < 5) {
        fault.huge = true;
        fault.address = 0x700000000 + 2 * MIB * below(2048);
        fault.region = "heap";
        fault.stack_id = stack(HUGE_PAGE);
        ADD_EVENT(compaction, thread, .ts = ts + 5000, .dur = dur - 300000, .vthread = vthread,
                  .result = "success");
        add_fault(thread, fault);
    } else {
        return compute(thread, vthread, ts, dur, LOOP);
    }
    return after(ts, dur);
}

/* Half of a request's work. Faults fill the recording up to its share of events. */
static int64_t work(struct thread *thread, int64_t vthread, int64_t ts)
{
    ts = compute(thread, vthread, ts, 300 * MICROSECOND + below(400 * MICROSECOND), 0);
    if (events < requests * EVENTS_PER_REQUEST && !below(3))
        ts = touch_pages(thread, vthread, ts, 1 + below(48));
    thread->brief_waits++;
    return below(300) ? ts : meet_trouble(thread, vthread, ts);
}

static struct thread *take_free(struct thread *pool, int64_t size, int64_t ts)
{
    int64_t at = below(size);
    for (int64_t tried = 0; tried < size && pool[at].free_ts > ts; tried++)
        at = (at + 1) % size;
    return &pool[at];
}

static int64_t query_time(void)
{
    return below(3) ? 200 * MICROSECOND + below(500 * MICROSECOND)
                    : MILLISECOND + below(MILLISECOND);
}

static void serve_on_pool(struct span_row *span)
{
    struct thread *worker = take_free(threads, WORKERS, span->ts);
    int64_t ts = after(MAX_OF(span->ts, worker->free_ts), 20000 + below(60000));
    if (ts - worker->free_ts >= MILLISECOND)
        ADD_EVENT(wait, worker, .ts = worker->free_ts, .dur = ts - worker->free_ts - 10000,
                  .cause = "park", .idle = true, .stack_id = stack(IDLE));
    span->read_after = ts - span->ts;
    ts = work(worker, 0, ts);
    int64_t waited = after(ts, query_time()) - ts;
    if (waited >= MILLISECOND)
        ADD_EVENT(wait, worker, .ts = ts, .dur = waited, .cause = "net_wait",
                  .stack_id = stack(QUERY));
    else
        span->brief_blocked = waited;
    span->brief_runnable = below(20000);
    worker->free_ts = work(worker, 0, ts + waited + span->brief_runnable);
    span->dur = worker->free_ts - span->ts;
    span->thread_id = span->writer_thread_id = worker->id;
    span->undivided = true;
}

static void serve_on_virtual_thread(struct span_row *span)
{
    int64_t ts = span->ts, vthread = span->vthread = span->writer_vthread = 1000 + requests;
    for (int half = 0; half < 2; half++) {
        struct thread *carrier = take_free(threads + WORKERS, CARRIERS, ts);
        ts = after(MAX_OF(ts, carrier->free_ts), 20000 + below(60000));
        carrier->free_ts = work(carrier, vthread, ts);
        ADD_EVENT(mount, carrier, .ts = ts, .dur = carrier->free_ts - ts, .vthread = vthread,
                  .exact = true, .cause = half ? NULL : "net_wait",
                  .stack_id = half ? 0 : stack(QUERY));
        if (!half) {
            span->read_after = ts - span->ts;
            span->thread_id = carrier->id;
        }
        span->writer_thread_id = carrier->id;
        span->dur = carrier->free_ts - span->ts;
        ts = carrier->free_ts + query_time();
    }
}

static void serve(int64_t ts)
{
    struct span_row span = {.ts = ts, .pid = PID, .arrival_seen = true};
    bool on_pool = requests++ % 2;
    (on_pool ? serve_on_pool : serve_on_virtual_thread)(&span);
    span.tid = PID + span.thread_id;
    span.writer_tid = PID + span.writer_thread_id;
    span.cpu = span.thread_id % CARRIERS;
    span.reply_after = span.dur - below(10000);
    span.port = on_pool ? 8080 : 8081;
    span.connection = 1 + requests % 1000;
    span.request_bytes = 100 + below(400);
    span.reply_bytes = 200 + below(8000);
    encoder_add(encoder, &span_type, &span);
    events++;
    request_ns += span.dur;
}

static void end_second(int64_t now)
{
    struct thread *collectors = threads + WORKERS + CARRIERS;
    if (now % PAUSE_GAP == 0) {
        int64_t ts = now - PAUSE_DUR;
        ADD_EVENT(safepoint, collectors, .ts = ts, .dur = PAUSE_DUR, .sync_dur = 150000,
                  .operation = "G1CollectForAllocation");
        ADD_EVENT(collection, collectors, .ts = ts + 200000, .dur = PAUSE_DUR - 400000,
                  .name = "G1New", .reason = "G1 Evacuation Pause");
        for (int i = 1; i < COLLECTORS; i++)
            for (int page = 0; page < 40; page++)
                add_fault(&collectors[i], (struct fault_row){.ts = ts + 300000 + page * 100000L,
                                                             .dur = 900 + below(1500),
                                                             .address = 0x780000000 + page * 4096L,
                                                             .region = "heap"});
    }
    for (struct thread *thread = threads; thread < threads + THREADS; thread++) {
        if (thread->brief_waits)
            ADD(wait_total, .ts = now - SECOND, .dur = SECOND, .pid = PID, .tid = PID + thread->id,
                .thread_id = thread->id, .state = "run_queue", .count = thread->brief_waits,
                .total_ns = thread->brief_waits * 5000);
        thread->brief_waits = 0;
    }
    for (int major = 0; major < 2; major++)
        for (int bucket = 0; bucket < FAULT_BUCKETS; bucket++)
            if (fault_totals[major][bucket].count)
                ADD(fault_total, .ts = now - SECOND, .dur = SECOND, .major = major,
                    .min_ns = (INT64_C(1) << bucket) / 2, .max_ns = (INT64_C(1) << bucket) - 1,
                    .count = fault_totals[major][bucket].count,
                    .total_ns = fault_totals[major][bucket].total_ns);
    memset(fault_totals, 0, sizeof fault_totals);
}

/* What every segment repeats. `end_ts` is 0 but at the end. */
static void describe(int64_t end_ts)
{
    static const char *const facts[][2] = {{"process.name", "java"},
                                           {"jvm.version", "21.0.5+11"},
                                           {"jvm.collector", "G1"},
                                           {"jvm.carriers", "32"}};
    static const struct source_row sources[] = {{.source = "faults", .threshold = FAULT_THRESHOLD},
                                                {.source = "waits", .threshold = MILLISECOND},
                                                {.source = "cpu"},
                                                {.source = "requests"},
                                                {.source = "java", .pid = PID},
                                                {.source = "jvm", .pid = PID},
                                                {.source = "mounts", .pid = PID}};
    ENCODE(encoder, start, .ts = START_TS, .host = "shop-1", .kernel = "6.12.0");
    ENCODE(encoder, fact, .key = "host.cpus", .value = "32");
    ENCODE(encoder, fact, .key = "cpu.hz", .value = "1000");
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        ENCODE(encoder, fact, .pid = PID, .key = facts[i][0], .value = facts[i][1]);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        ENCODE(encoder, source, .pid = sources[i].pid, .source = sources[i].source, .state = "on",
               .from_ts = START_TS, .to_ts = end_ts, .threshold = sources[i].threshold);
    for (int i = 0; i < THREADS; i++) {
        char name[48];
        snprintf(name, sizeof name, "%s%d",
                 i < WORKERS              ? "http-nio-8080-exec-"
                 : i < WORKERS + CARRIERS ? "ForkJoinPool-1-worker-"
                                          : "GC Thread#",
                 i);
        ENCODE(encoder, thread, .id = i + 1, .pid = PID, .tid = PID + i + 1, .ns_tid = PID + i + 1,
               .name = name, .from_ts = START_TS);
    }
}

/* Appends a chunk. Returns the size of its segment so far, or a negative error. */
static int64_t write_chunk(const char *folder, int segment, int64_t now)
{
    struct buffer path = {0}, chunk = {0}, frame = {0};
    struct compressor *compressor = compressor_new();
    encoder_take_chunk(encoder, now, &chunk);
    buffer_printf(&path, "%s/%06d.stall", folder, segment);
    int64_t size = compressor_append(compressor, &chunk, &frame);
    FILE *file = size ? NULL : fopen(buffer_text(&path), "ab");
    if (file && fwrite(frame.bytes, 1, frame.size, file) == frame.size)
        size = ftell(file);
    if (size >= 0 && (!file || fclose(file) != 0 || !size))
        size = fail_errno("cannot write %s", buffer_text(&path));
    compressor_free(compressor);
    buffer_free(&path);
    buffer_free(&chunk);
    buffer_free(&frame);
    return size;
}

int main(int argc, char **argv)
{
    error_set_program("mixed");
    int64_t wanted = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (wanted <= 0) {
        notice("usage: mixed DIR EVENTS");
        return 2;
    }
    encoder = encoder_new((uint64_t)wanted, 1790000000 * SECOND, START_TS);
    name_methods();
    for (int i = 0; i < THREADS; i++)
        threads[i] = (struct thread){i + 1, START_TS, .until_sample = below(SAMPLE_PERIOD)};
    describe(0);
    int segment = 1, seconds = 0;
    for (int64_t now = START_TS; requests * EVENTS_PER_REQUEST < wanted;) {
        for (int64_t end = now + SECOND; now < end; now += REQUEST_GAP)
            serve(now + below(REQUEST_GAP));
        end_second(now);
        bool is_last = requests * EVENTS_PER_REQUEST >= wanted;
        if (is_last) {
            describe(now + SECOND / 5);
            ENCODE(encoder, end, .ts = now + SECOND / 5);
        }
        int64_t size = write_chunk(argv[1], segment, is_last ? now + SECOND / 5 : now);
        if (size < 0) {
            notice("%s", error_message());
            return 1;
        }
        if (++seconds == 60 || size >= 8 * MIB || encoder_segment_is_full(encoder)) {
            encoder_next_segment(encoder);
            memset(stack_ids, 0, sizeof stack_ids);
            segment++;
            seconds = 0;
            describe(0);
        }
    }
    encoder_free(encoder);
    printf("{\"events\": %" PRId64 ", \"requests\": %" PRId64 ", \"request_ns\": %" PRId64
           ", \"faults\": %" PRId64 ", \"fault_ns\": %" PRId64 ", \"samples\": %" PRId64 "}\n",
           events, requests, request_ns, faults, fault_ns, samples);
    return 0;
}
