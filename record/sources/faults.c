/* Source `faults`: page faults, direct compaction and reclaim. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bpf/faults/flags.h"
#include "common/error.h"
#include "common/text.h"
#include "record/base/files.h"
#include "record/sources/source.h"

struct faults {
    struct fault_bucket written[2][FAULT_BUCKETS];
    __u64 unseen, skipped;
    char results[16][32]; /* of compaction, by their numbers in this kernel */
};

static void name_results(struct source_context *context)
{
    struct faults *faults = context->state;
    for (size_t i = 0; i < COUNT_OF(faults->results); i++) {
        const char *name = probes_enum_name(context->probes, "compact_result", i);
        snprintf(faults->results[i], sizeof faults->results[i], "%s",
                 name && text_starts_with(name, "COMPACT_") ? name + strlen("COMPACT_")
                                                            : "unknown");
        for (char *letter = faults->results[i]; *letter; letter++)
            *letter = (char)tolower(*letter);
    }
}

static int attach(struct source_context *context, const char *program, __u64 event, __u64 fields)
{
    return probe_set_attach_perf(
        context->programs, program,
        &(struct perf_event_attr){
            .type = PERF_TYPE_SOFTWARE, .config = event, .sample_period = 1, .sample_type = fields},
        event == PERF_COUNT_SW_PAGE_FAULTS_MAJ ? FAULT_MAJOR : 0);
}

static int start(struct source_context *context)
{
    struct settings *settings = probes_settings(context->probes);
    int64_t huge_size =
        read_file_number(2 << 20, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    settings->huge_order = (__u32)__builtin_ctzll((uint64_t)MAX_OF(huge_size / getpagesize(), 1));
    settings->fault_threshold = (__u64)context->options->fault_threshold;
    context->status.threshold = context->options->fault_threshold;
    name_results(context);

    /* That function came with Linux 6.3, which first fills in a sample before its program runs. */
    bool tells_size = probes_have_function(context->probes, "perf_prepare_header");
    __u64 fields = tells_size ? PERF_SAMPLE_DATA_PAGE_SIZE : 0;
    settings->told_huge_size = tells_size ? (__u64)huge_size : 0;
    if (tells_size)
        probe_set_leave_out(context->programs, "on_page_alloc");
    bool has_tracepoints = probes_have_tracepoint(context->probes, "page_fault_user");
    if (has_tracepoints)
        probe_set_leave_out(context->programs, "on_fault_entry");

    /* Before Linux 5.18 it has one more argument before the result. */
    bool is_older = probes_argument_count(context->probes, "btf_trace_mm_compaction_end") == 7;
    probe_set_leave_out(context->programs,
                        is_older ? "on_compaction_end" : "on_older_compaction_end");

    TRY(probe_set_load(context->programs));
    TRY(attach(context, "on_fault_exit", PERF_COUNT_SW_PAGE_FAULTS_MIN, fields));
    TRY(attach(context, "on_fault_exit", PERF_COUNT_SW_PAGE_FAULTS_MAJ, fields));
    return has_tracepoints ? 0 : attach(context, "on_fault_entry", PERF_COUNT_SW_PAGE_FAULTS, 0);
}

/* The page cache can hold a file in huge pages, but its faults are slow for the file's sake. */
static bool is_on_disk(const char *mapping)
{
    return mapping[0] == '/' && !text_starts_with(mapping, "/memfd:") &&
           !text_starts_with(mapping, "/dev/") && !text_starts_with(mapping, "/SYSV");
}

static void locate(struct fault_row *row, struct process *process, bool is_own_stack)
{
    const struct range *mapping =
        process_mapping(process, (uint64_t)row->address, row->ts + row->dur);
    const char *name = mapping ? mapping->content->name : "";
    const char *in_jvm = process->jvm ? jvm_region(process->jvm, (uint64_t)row->address) : NULL;
    row->huge = (row->huge && !is_on_disk(name)) || (mapping && mapping->content->hugetlb);
    if (text_starts_with(name, "/memfd:java_heap")) {
        row->region = "heap";
    } else if (name[0] == '/') {
        /* A file can be mapped into the heap, as archived objects are. */
        row->region = in_jvm && strcmp(in_jvm, "heap") == 0 ? in_jvm : "file";
        row->path = name;
    } else if (in_jvm) {
        row->region = in_jvm;
    } else if (is_own_stack || strcmp(name, "[stack]") == 0) {
        row->region = "stack";
    } else if (mapping) {
        row->region = "anon";
    }
}

static void handle_fault(struct encoder *encoder, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    struct fault_row row = {
        EVENT_FIELDS(event),
        .dur = (int64_t)raw->fault.dur,
        .address = (int64_t)raw->fault.address,
        .major = (raw->fault.flags & FAULT_MAJOR) != 0,
        .huge = (raw->fault.flags & FAULT_HUGE) != 0,
        .weight = (int64_t)raw->fault.weight,
        .weight_count = raw->fault.weight_count,
    };
    if (event->process)
        locate(&row, event->process, raw->fault.flags & FAULT_OWN_STACK);
    encoder_add(encoder, &fault_type, &row);
}

static void handle_compaction(struct source_context *context, const struct event *event)
{
    const struct faults *faults = context->state;
    ENCODE(output_encoder(context->output), compaction, EVENT_FIELDS(event),
           .dur = (int64_t)event->raw->span.dur,
           .result =
               faults->results[MIN_OF(event->raw->span.result, COUNT_OF(faults->results) - 1)]);
}

static void handle(struct source_context *context, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    if (raw->kind == EVENT_FAULT)
        handle_fault(output_encoder(context->output), event);
    else if (raw->kind == EVENT_COMPACTION)
        handle_compaction(context, event);
    else
        ENCODE(output_encoder(context->output), reclaim, EVENT_FIELDS(event),
               .dur = (int64_t)raw->span.dur, .result = (int64_t)raw->span.result,
               .scope = raw->span.in_cgroup ? "cgroup" : "host");
}

static void tally_histogram(struct source_context *context, int64_t from_ts, int64_t now)
{
    struct faults *faults = context->state;
    for (int major = 0; major < 2; major++) {
        for (int bucket = 0; bucket < FAULT_BUCKETS; bucket++) {
            struct fault_bucket *written = &faults->written[major][bucket];
            struct fault_bucket total = {
                PROBES_SUM(context->probes, faults[major][bucket].count),
                PROBES_SUM(context->probes, faults[major][bucket].total_ns)};
            if (total.count == written->count)
                continue;
            ENCODE(output_encoder(context->output), fault_total, .ts = from_ts,
                   .dur = now - from_ts, .major = major, .min_ns = (INT64_C(1) << bucket) / 2,
                   .max_ns = bucket == FAULT_BUCKETS - 1 ? INT64_MAX : (INT64_C(1) << bucket) - 1,
                   .count = (int64_t)(total.count - written->count),
                   .total_ns = (int64_t)(total.total_ns - written->total_ns));
            *written = total;
        }
    }
}

/*
 * The target's threads can count faults that no program saw. Either a system call made them, as
 * MAP_POPULATE does, or the kernel skipped the program because another BPF user was on that CPU.
 * Only the second kind moves the perf events' counts ahead of the programs'.
 */
static void tally_unseen(struct source_context *context, int64_t from_ts, int64_t now)
{
    struct faults *faults = context->state;
    __u64 unseen = PROBES_SUM(context->probes, faults_unseen);
    if (unseen == faults->unseen)
        return;
    __u64 counted = probe_set_perf_count(context->programs, "on_fault_exit");
    __u64 seen = PROBES_SUM(context->probes, fault_exits);
    __u64 skipped = MAX_OF(MIN_OF(counted > seen ? counted - seen : 0, unseen), faults->skipped);
    output_loss(context->output,
                &(struct loss_row){
                    .ts = from_ts,
                    .dur = now - from_ts,
                    .source = "faults",
                    .count = (int64_t)(skipped - faults->skipped),
                    .reason = "the kernel skipped the probe while another program was using BPF"});
    output_fact(context->output, 0, "faults.prefaulted", "%llu", unseen - skipped);
    faults->unseen = unseen;
    faults->skipped = skipped;
}

static void tally(struct source_context *context, int64_t from_ts, int64_t now)
{
    tally_histogram(context, from_ts, now);
    tally_unseen(context, from_ts, now);
}

const struct source faults_source = {
    .state_size = sizeof(struct faults),
    .start = start,
    .handle = handle,
    .tally = tally,
};
