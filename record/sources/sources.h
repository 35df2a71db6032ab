/* The sources that run in one recording. */
#pragma once

#include "record/sources/source.h"
#include "record/target/processes.h"

struct sources;

struct sources *sources_new(const struct options *options, struct probes *probes,
                            struct output *output);
void sources_free(struct sources *sources);

/* Starts the chosen ones. Fails if one that was named cannot run, or if none can. */
int sources_start(struct sources *sources);

/* False if that failed for what all sources need, so that their status says nothing. Accepts NULL.
 */
bool sources_were_tried(const struct sources *sources);

/* Whether a source runs, and if not, why. */
const struct source_status *sources_status(const struct sources *sources, enum source_id id);

/* Its loaded programs, or NULL if it does not run. */
struct probe_set *sources_programs(const struct sources *sources, enum source_id id);

/* Writes their rows in `sources`. */
void sources_begin(struct sources *sources, struct threads *threads, int64_t now);

/*
 * Puts probes into the JVMs that lack them. With `is_strict`, fails if a source that was named
 * cannot watch one.
 */
int sources_watch(struct sources *sources, const struct processes *processes, bool is_strict,
                  int64_t now);

void sources_handle(struct sources *sources, const struct event *event);

/* Before a chunk may end, and after each batch. */
void sources_settle(struct sources *sources);

/* Writes what the kernel has counted since the last call, losses included. */
void sources_tally(struct sources *sources, const struct processes *processes, int64_t now);

/* False while a source needs batches to follow each other closely. */
bool sources_are_calm(const struct sources *sources);

/* As the recording ends, while the probes are still in. */
void sources_end(struct sources *sources, const struct processes *processes);
