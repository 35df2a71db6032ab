/* Table `threads`: the target's threads, with their whole Java names. */
#pragma once

#include "record/target/processes.h"

struct threads;

struct threads *threads_new(const struct processes *processes, struct output *output);
void threads_free(struct threads *threads);

/* Before a batch's other events, so that no name is sought of a thread that has gone. */
void threads_foresee_exit(struct threads *threads, const struct ring_event *event);

/* Takes an event of SOURCE_THREADS. */
void threads_handle(struct threads *threads, const struct ring_event *event);

/* The id of an event's thread, whose row is then in the current segment. */
int64_t threads_id_of(struct threads *threads, const struct ring_event *event);

/* The HotSpot Thread of a thread that lives, or 0. */
uint64_t threads_vm_thread(const struct threads *threads, pid_t tid);

/* Like threads_id_of(), for the latest thread with that tid, or 0. `name`, unless NULL, is read
 * now. */
int64_t threads_describe(struct threads *threads, pid_t tid, const char **name);

/* After each batch: lists the threads of new processes, and reads some Java names again. */
void threads_refresh(struct threads *threads, int64_t start_ts, int64_t now);

/* Ends the rows of the threads that still run. */
void threads_finish(struct threads *threads, int64_t now);
