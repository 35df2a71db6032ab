/*
 * A source of events: a BPF object of the same name, and the code that turns its ring records into
 * rows. To add one, give it an id in bpf/shared.h and a row in all_sources.
 */
#pragma once

#include "record/kernel/probes.h"
#include "record/options.h"
#include "record/output.h"
#include "record/target/process.h"

/* What a source is given. It all lives as long as the source. */
struct source_context {
    const struct options *options;
    struct probes *probes;
    struct probe_set *programs;  /* its own, opened but not loaded */
    struct output *output;       /* NULL under `stallrec check`, which only starts and frees */
    void *state;                 /* the source's own, `state_size` bytes of zeroes at first */
    struct source_status status; /* `start` may set a threshold, or make it partial */
};

/* A ring record, with what all sources need already looked up. */
struct event {
    const struct ring_event *raw;
    struct process *process; /* NULL if it is not known */
    int64_t thread_id, stack_id;
};

/* The columns that all event rows share, for ENCODE(). */
#define EVENT_FIELDS(event) \
    .ts = (int64_t)(event)->raw->ts, .pid = (event)->raw->pid, .tid = (event)->raw->tid, \
    .thread_id = (event)->thread_id, .cpu = (event)->raw->cpu, .stack_id = (event)->stack_id, \
    .vthread = (event)->raw->vthread

struct source {
    const char *name, *summary;
    bool is_default;
    size_t state_size;
    int (*start)(struct source_context *context); /* its failure says why it is unavailable */
    void (*handle)(struct source_context *context, const struct event *event);

    /* Optional. Called each second and at the end, with the time since the call before. */
    void (*tally)(struct source_context *context, int64_t from_ts, int64_t now);
};

enum {
    FIRST_SOURCE = SOURCE_THREADS + 1
};

extern const struct source *const all_sources[SOURCE_COUNT];
extern const struct source faults_source, cpu_source;
