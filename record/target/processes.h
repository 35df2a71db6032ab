/* The processes that are being recorded, kept in step with the kernel. */
#pragma once

#include "record/kernel/probes.h"
#include "record/target/process.h"

struct processes;

/* With `keeps_values`, command lines are masked by spelling only. */
struct processes *processes_new(struct probes *probes, struct images *images, struct output *output,
                                bool keeps_values);
void processes_free(struct processes *processes);

struct images *processes_images(const struct processes *processes);

/* Starts to follow a running process. Following one twice does nothing. */
int processes_follow(struct processes *processes, pid_t pid);

/* NULL if it is not known. One that has exited stays known for a while, for its last events. */
struct process *processes_find(const struct processes *processes, pid_t pid);

/* Before the events of a batch: applies its notices, and attaches to JVMs that have started. */
void processes_update(struct processes *processes, const struct buffer *notices, int64_t now);

/* After them: takes snapshots of JIT code, and forgets processes that are long gone. */
void processes_tidy(struct processes *processes, bool is_last, int64_t now);

void processes_each(const struct processes *processes,
                    void (*visit)(void *context, struct process *), void *context);

/* False while a process is new, or a JVM is starting or frees its code. */
bool processes_are_calm(const struct processes *processes, int64_t now);

/* The age of the JVM that started last, or INT64_MAX if none lives. */
int64_t processes_least_age(const struct processes *processes, int64_t now);
