/* Source `jvm`: safepoints, collections, and the threads that asked for them or held them up. */
#include <inttypes.h>
#include <string.h>

#include "bpf/jvm.h"
#include "common/text.h"
#include "common/units.h"
#include "record/sources/source.h"

static const struct function_probe functions[] = {
    {"on_safepoint_end", "_ZN20SafepointSynchronize3endEv", true},
    {"on_evaluate", "_ZN12VM_Operation8evaluateEv", true},
    {"on_synchronized", "_ZN14RuntimeService29record_safepoint_synchronizedE", false},
    {"on_collection_end", "_ZN8GCTracer13report_gc_endE", false},
    {"on_collection_failure", "_ZN11G1NewTracer24report_evacuation_failedE", false},
    {"on_collection_failure", "_ZN13YoungGCTracer23report_promotion_failedE", false},
    {"on_collection_failure", "_ZNK13YoungGCTracer23report_promotion_failedE", false},
    {"on_collection_start", "_ZN8GCTracer15report_gc_startE", false},
    /* Last, so that no safepoint is seen to begin whose rest could be missed. */
    {"on_safepoint_begin", "_ZN20SafepointSynchronize5beginEv", true},
};

/* The first is exported, so there even in a stripped libjvm. */
static const struct function_probe in_java_threads[] = {
    [AT_SYSTEM_GC] = {"on_java_thread", "JVM_GC", false},
    [AT_OPERATION] = {"on_java_thread", "_ZN8VMThread7executeEP12VM_Operation", false},
    [AT_POLL] = {"on_java_thread", "_ZN20SafepointSynchronize29handle_polling_page_exceptionE",
                 false},
    [AT_INTERPRETED_POLL] = {"on_java_thread", "_ZN18InterpreterRuntime12at_safepointE", false},
};

static const struct {
    const char *program, *provider, *probe;
} usdt_probes[] = {
    {"on_safepoint_end", "hs_private", "safepoint__end"},
    {"on_vmops_begin", "hotspot", "vmops__begin"},
    {"on_vmops_request", "hotspot", "vmops__request"},
    {"on_safepoint_begin", "hs_private", "safepoint__begin"},
};

struct jvm_source {
    struct buffer name;
    struct probe_set *with_usdt; /* all the programs again, once a libjvm without symbols is met */
    bool usdt_is_loaded;
};

static int start(struct source_context *context)
{
    probe_set_leave_out(context->programs, "on_vmops_begin");
    probe_set_leave_out(context->programs, "on_vmops_request");
    return probe_set_load(context->programs);
}

static int load_for_usdt(const struct source_context *context)
{
    struct jvm_source *source = context->state;
    if (source->usdt_is_loaded)
        return 0;
    probe_set_close(source->with_usdt);
    int err = probe_set_open(context->probes, "jvm", &source->with_usdt);
    err = err ? err : probe_set_load(source->with_usdt);
    source->usdt_is_loaded = !err;
    return err;
}

static int find_probes(const struct source_context *context, const struct process *process,
                       struct probe_points *points)
{
    (void)context;
    source_find_functions(process, in_java_threads, COUNT_OF(in_java_threads), points);
    return source_find_functions(process, functions, COUNT_OF(functions), points);
}

static int find_system_gc(const struct source_context *context, const struct process *process,
                          struct probe_points *points)
{
    (void)context;
    return source_find_functions(process, in_java_threads, 1, points);
}

enum {
    SAFEPOINT_SYNCHRONIZED = 2
};

/* SafepointSynchronize::_state: 0 outside a safepoint, and in a libjvm without symbols. */
static uint32_t safepoint_phase(const struct process *process)
{
    return (uint32_t)jvm_read_word(process->jvm,
                                   process_symbol(process, "_ZN20SafepointSynchronize6_stateE"));
}

/* The address of its vtable, or 0. */
static uint64_t current_operation(const struct process *process)
{
    uint64_t current = process_symbol(process, "_ZN8VMThread17_cur_vm_operationE");
    return jvm_read_word(process->jvm, jvm_read_word(process->jvm, current));
}

static struct safepoint_state *safepoint_of(const struct source_context *context,
                                            const struct process *process)
{
    struct settings *settings = probes_settings(context->probes);
    return &settings->jvm_states[process->kernel_config - settings->jvms].safepoint;
}

/* Stands in for the probes at the start of a safepoint that was under way before they were in. */
static void adopt_safepoint(const struct source_context *context, const struct process *process)
{
    struct safepoint_state *state = safepoint_of(context, process);
    __u64 none = 0,
          ts = MAX_OF(probes_settings(context->probes)->followed_ts, (__u64)process->found_ts);
    uint32_t phase = safepoint_phase(process);
    if (!phase || !__atomic_compare_exchange_n(&state->from_ts, &none, ts, false, __ATOMIC_SEQ_CST,
                                               __ATOMIC_SEQ_CST))
        return;
    if (phase != SAFEPOINT_SYNCHRONIZED)
        return;
    state->synchronized_ts = ts;
    state->operation = current_operation(process);
}

static int watch(struct source_context *context, struct process *process,
                 struct source_status *status)
{
    if (!process->kernel_config)
        return fail(-ENOSPC, "too many JVMs are being recorded");
    bool was_paused = process->found_ts && safepoint_phase(process);
    int err = source_attach_probes(context, process, find_probes);
    if (!err && was_paused)
        adopt_safepoint(context, process);
    struct safepoint_totals totals;
    bool has_totals = jvm_safepoint_totals(process->jvm, &totals);
    readings_tally(process, context->threads, context->output);
    if (err != -ENOENT)
        return err;

    struct uprobes **uprobes = &process->watches[SOURCE_JVM].uprobes;
    err = source_attach_probes(context, process, find_system_gc);
    err = err ? err : load_for_usdt(context);
    for (size_t i = 0; i < COUNT_OF(usdt_probes) && !err; i++)
        err = uprobes_attach_usdt(
            uprobes, ((struct jvm_source *)context->state)->with_usdt, process->pid,
            (struct uprobe){.program = usdt_probes[i].program, .fd = image_fd(process->library)},
            usdt_probes[i].provider, usdt_probes[i].probe);
    if (err && !has_totals)
        return fail(-ENOENT, "libjvm has neither symbols nor USDT probes, and the JVM keeps no "
                             "counters; install its debug symbols");
    status->state = STATE_PARTIAL;
    status->reason =
        err ? "libjvm has neither symbols nor USDT probes, so there are only hsperfdata's counts "
              "and totals of safepoints; install its debug symbols"
            : "libjvm has no symbols, so safepoints come from its USDT probes, without collections "
              "or the last thread to arrive; install its debug symbols";
    return 0;
}

/* The class that a vtable belongs to, without the words around it; else the text at that address.
 */
static const char *name_at(struct buffer *name, const struct process *process, uint64_t address,
                           const char *prefix, const char *suffix)
{
    char text[96];
    name->size = 0;
    if (!address || !process || !process->jvm)
        return NULL;
    if (!image_object_name(process->library, address - process->library_bias, name) ||
        !text_starts_with(buffer_text(name), "vtable for ")) {
        name->size = 0;
        if (!jvm_read_text(process->jvm, address, text, sizeof text) || !text[0] ||
            text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")])
            return "unknown";
        buffer_append_text(name, text);
        return buffer_text(name);
    }
    name->size -= text_ends_with(buffer_text(name), suffix) ? strlen(suffix) : 0;
    const char *start = buffer_text(name) + strlen("vtable for ");
    return start + (text_starts_with(start, prefix) ? strlen(prefix) : 0);
}

static void handle_collection(struct source_context *context, const struct event *event)
{
    struct jvm_source *source = context->state;
    const struct process *process = event->process;
    const char *reason = process && process->jvm
                             ? jvm_collection_reason(process->jvm, event->raw->collection.cause)
                             : NULL;
    ENCODE(output_encoder(context->output), collection, EVENT_FIELDS(event),
           .dur = (int64_t)event->raw->collection.dur,
           .name = name_at(&source->name, process, event->raw->collection.tracer, "", "Tracer"),
           .reason = reason, .failed = event->raw->collection.has_failed);
    if (process && process->jvm)
        readings_after_collection(event->process, context->output);
}

static void handle(struct source_context *context, const struct event *event)
{
    static const char *const roles[] = {
        [EVENT_LATE] = "late", [EVENT_OPERATION_ASKED] = "asked", [EVENT_GC_ASKED] = "System.gc()"};
    struct jvm_source *source = context->state;
    const struct ring_event *raw = event->raw;
    if (raw->kind == EVENT_COLLECTION) {
        handle_collection(context, event);
        return;
    }
    const char *operation =
        name_at(&source->name, event->process, raw->safepoint.operation, "VM_", "");
    if (raw->kind == EVENT_SAFEPOINT)
        /* Up to JDK 16, a safepoint for housekeeping has no operation. */
        ENCODE(output_encoder(context->output), safepoint, EVENT_FIELDS(event),
               .dur = (int64_t)raw->safepoint.dur, .sync_dur = (int64_t)raw->safepoint.sync_dur,
               .operation = raw->safepoint.operation ? operation : "Cleanup",
               .last_tid = raw->safepoint.last_tid);
    else if (raw->kind < COUNT_OF(roles))
        ENCODE(output_encoder(context->output), safepoint_thread, EVENT_FIELDS(event),
               .role = roles[raw->kind], .operation = operation);
}

static void tally_process(struct source_context *context, struct process *process)
{
    readings_tally(process, context->threads, context->output);
    struct safepoint_totals totals;
    if (!jvm_safepoint_totals(process->jvm, &totals))
        return;
    output_fact(context->output, process->pid, "jvm.safepoints", "%" PRIu64, totals.count);
    output_fact(context->output, process->pid, "jvm.safepoint_ns", "%" PRIu64, totals.ns);
    output_fact(context->output, process->pid, "jvm.safepoint_sync_ns", "%" PRIu64, totals.sync_ns);
}

static void end_process(struct source_context *context, struct process *process)
{
    struct jvm_source *source = context->state;
    struct safepoint_state *state = safepoint_of(context, process), open = *state;
    /* Whichever of this and the probe at its end takes the start away writes the row. */
    if (!safepoint_phase(process) ||
        !(open.from_ts = __atomic_exchange_n(&state->from_ts, 0, __ATOMIC_SEQ_CST)))
        return;
    uint64_t operation = open.operation ?: current_operation(process);
    int64_t ts = (int64_t)open.from_ts, now = monotonic_ns();
    ENCODE(output_encoder(context->output), safepoint, .ts = ts, .pid = process->pid,
           .dur = now - ts, .sync_dur = ((int64_t)open.synchronized_ts ?: now) - ts,
           .operation = name_at(&source->name, process, operation, "VM_", ""));
}

static void release(struct source_context *context)
{
    struct jvm_source *source = context->state;
    buffer_free(&source->name);
    probe_set_close(source->with_usdt);
}

const struct source jvm_source = {
    .state_size = sizeof(struct jvm_source),
    .start = start,
    .find_probes = find_probes,
    .watch = watch,
    .handle = handle,
    .tally_process = tally_process,
    .end_process = end_process,
    .release = release,
};
