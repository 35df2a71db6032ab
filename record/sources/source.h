/*
 * A source of events: a BPF object of the same name, and the code that turns its ring records into
 * rows. bpf/shared/sources.h lists them.
 */
#pragma once

#include "record/kernel/probe_set.h"
#include "record/options/options.h"
#include "record/output/output.h"
#include "record/target/threads.h"

/* What a source is given. It all lives as long as the source. */
struct source_context {
    enum source_id id;
    const struct options *options;
    struct probes *probes;
    struct probe_set *programs;  /* its own, opened but not loaded */
    struct output *output;       /* NULL under `stallrec check`, which only starts and frees */
    struct threads *threads;     /* NULL until the recording begins */
    void *state;                 /* the source's own, `state_size` bytes of zeroes at first */
    struct source_status status; /* `start` may set a threshold, or make it partial */
    bool is_in_a_hurry;          /* for its next `step` */
};

/* A ring record, with what all sources need already looked up. */
struct event {
    const struct ring_event *raw;
    struct threads *threads;
    struct process *process; /* NULL if it is not known */
    int64_t thread_id, stack_id;
    const struct walk *walk; /* its frames; NULL if it has no stack */
    const char *text;        /* what follows the event: see ring_text_room() */
};

/* The columns that all event rows share, for ENCODE(). */
#define EVENT_FIELDS(event) \
    .ts = (int64_t)(event)->raw->ts, .pid = (event)->raw->pid, .tid = (event)->raw->tid, \
    .thread_id = (event)->thread_id, .cpu = (event)->raw->cpu, .stack_id = (event)->stack_id, \
    .vthread = (event)->raw->vthread

/* A function of libjvm, and the program that is to run at its entry. */
struct probe_point {
    const char *program;
    uint64_t address;
    uint64_t cookie; /* the place of its function in the list that it was found from */
};

struct probe_points {
    struct probe_point *items;
    size_t count, capacity;
};

/* The failure of a source that has nothing to see in a JVM. Unless it was named, nobody is told. */
#define NOT_APPLICABLE (-ENODEV)

typedef int probe_finder(const struct source_context *context, const struct process *process,
                         struct probe_points *points);

struct function_probe {
    const char *program;
    const char *symbol; /* or its start, since the parameters differ between JDKs */
    bool is_needed;
};

/* Adds the points of those that libjvm has. Fails with -ENOENT if one that is needed is not there.
 */
int source_find_functions(const struct process *process, const struct function_probe *functions,
                          size_t count, struct probe_points *points);

/* Attaches what `find` finds, as the source's probes in that process. */
int source_attach_probes(const struct source_context *context, struct process *process,
                         probe_finder *find);

struct source {
    size_t state_size;
    bool has_no_programs; /* It is only a choice that another source goes by. */

    /*
     * Its failure says why the source is unavailable. The default loads the programs. Other sources
     * start at the same time, on other threads.
     */
    int (*start)(struct source_context *context);
    void (*handle)(struct source_context *context, const struct event *event);

    /* Optional. Called once for each process, JVM or not. */
    void (*meet)(struct source_context *context, struct process *process);

    /* Optional. Called for each batch. It may fail only before the recording (`is_strict`). */
    int (*follow)(struct source_context *context, const struct processes *processes,
                  bool is_strict);

    /* Optional. Encodes the rows that it has held back, since a chunk may end now. */
    void (*settle)(struct source_context *context);

    /* Optional. Called each second and at the end, with the time since the call before. */
    void (*tally)(struct source_context *context, int64_t from_ts, int64_t now);

    /* Optional. Frees what its state points to. */
    void (*release)(struct source_context *context);

    /*
     * For a source with probes in each JVM, whose rows in `sources` are then per process. `watch`
     * puts them in, and may change `status`. If `step`, called for each batch, returns true, they
     * are taken out and `watch` is called again. `find_probes` lists them for `stallrec check`,
     * and the default `watch` attaches just those.
     */
    int (*watch)(struct source_context *context, struct process *process,
                 struct source_status *status);
    bool (*step)(struct source_context *context, int64_t now);
    probe_finder *find_probes;
    int (*list_probes)(const struct process *process, struct buffer *text); /* if not in libjvm */
    void (*tally_process)(struct source_context *context, struct process *process); /* optional */

    /* Optional. Writes what is under way in a JVM that it watches, as the recording ends. */
    void (*end_process)(struct source_context *context, struct process *process);
};

#define DECLARE_SOURCE(id, name, ...) extern const struct source name##_source;
SOURCES(DECLARE_SOURCE)

extern const struct source *const all_sources[SOURCE_COUNT];
