#include "record/target/readings.h"

#include "common/units.h"
#include "record/target/threads.h"

/* Reading a thread takes some microseconds. This keeps that under a thousandth of a CPU. */
#define PERIOD_PER_THREAD (10 * MILLISECOND)

enum {
    RUNS_COMPILATION = 1 /* CompileBroker::CompilerActivity; only a full code cache changes it */
};

/* Without symbols, only a compiler that has stopped for good shows. -Xint turns both flags off. */
static const char *compiler_state(const struct process *process)
{
    uint64_t activity = process->readings.activity_address;
    if (activity && (uint32_t)jvm_read_word(process->jvm, activity) != RUNS_COMPILATION)
        return "full";
    if (jvm_flag_is_on_now(process->jvm, "UseCompiler"))
        return "on";
    return !activity && jvm_flag_is_on(jvm_flags(process->jvm), "UseOnStackReplacement") ? "full"
                                                                                         : "off";
}

static void add_reading(struct process *process, struct output *output, struct occupancy heap)
{
    const char *compiler = compiler_state(process);
    if (jvm_is_gone(process->jvm))
        return;
    process->readings.collections = heap.collections;
    ENCODE(output_encoder(output), jvm_reading, .ts = monotonic_ns(), .pid = process->pid,
           .collections = heap.collections, .heap_committed = heap.committed,
           .heap_kept = MAX_OF(heap.kept, 0), .metaspace_used = heap.metaspace,
           .compiler = compiler);
}

void readings_after_collection(struct process *process, struct output *output)
{
    struct occupancy heap = jvm_occupancy(process->jvm);
    if (heap.collections != process->readings.collections)
        add_reading(process, output, heap);
}

struct count {
    struct process *process;
    struct threads *threads;
    struct output *output;
    struct idmap allocated;
    int64_t now;
};

static void add_total(const struct count *count, pid_t tid, int64_t thread_id, int64_t bytes)
{
    int64_t ts = count->process->readings.counted_ts;
    if (ts && bytes > 0)
        ENCODE(output_encoder(count->output), alloc_total, .ts = ts, .dur = count->now - ts,
               .pid = count->process->pid, .tid = tid, .thread_id = thread_id, .bytes = bytes);
}

static void count_thread(void *context, uint64_t vm_thread, pid_t ns_tid)
{
    struct count *count = context;
    struct idmap *earlier = &count->process->readings.allocated;
    pid_t tid = process_tid_of(count->process, ns_tid);
    int64_t bytes = jvm_thread_allocated(count->process->jvm, vm_thread);
    if (!tid || bytes < 0)
        return;
    int64_t before = MAX_OF((int64_t)idmap_get(earlier, (uint64_t)tid), 1) - 1;
    if (bytes > before)
        add_total(count, tid, threads_describe(count->threads, tid, NULL), bytes - before);
    idmap_set(&count->allocated, (uint64_t)tid, (uint64_t)MAX_OF(bytes, before) + 1);
    idmap_remove(earlier, (uint64_t)tid);
}

static void count_allocations(struct count *count)
{
    struct process *process = count->process;
    struct readings *readings = &process->readings;
    jvm_each_thread(process->jvm, count_thread, count);
    /* Those that are left have ended, and the JVM's sum has what was told of them too. */
    IDMAP_FOR_EACH (ended, &readings->allocated)
        readings->by_ended = add_saturating(readings->by_ended, (int64_t)ended->number - 1);
    int64_t by_ended = (int64_t)(jvm_read_word(process->jvm, readings->ended_address) & INT64_MAX);
    add_total(count, 0, 0, by_ended - readings->by_ended);
    readings->by_ended = MAX_OF(readings->by_ended, by_ended);
    idmap_free(&readings->allocated);
    readings->allocated = count->allocated;
    readings->counted_ts = count->now;
    readings->due_ts = count->now + (int64_t)count->allocated.count * PERIOD_PER_THREAD;
}

void readings_tally(struct process *process, struct threads *threads, struct output *output)
{
    int64_t now = monotonic_ns();
    struct readings *readings = &process->readings;
    if (!readings->has_symbols) {
        readings->activity_address =
            process_symbol(process, "_ZN13CompileBroker24_should_compile_new_jobsE");
        readings->ended_address =
            process_symbol(process, "_ZN13ThreadService23_exited_allocated_bytesE");
        readings->has_symbols = true;
    }
    add_reading(process, output, jvm_occupancy(process->jvm));
    if (threads && now >= readings->due_ts && !jvm_is_gone(process->jvm))
        count_allocations(&(struct count){process, threads, output, .now = now});
}
