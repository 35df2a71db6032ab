#include "record/target/threads.h"

#include <stdio.h>
#include <string.h>

#include "common/idmap.h"
#include "common/text.h"
#include "common/units.h"
#include "record/base/files.h"
#include "schema/secrets.h"

/* Another thread can rename a Java thread without the kernel's hearing of it. */
#define REREAD_PERIOD (2 * SECOND)
#define MEMORY_TIME (5 * SECOND)
enum {
    MAX_REREADS = 100,
    /* After so many, a thread's name tells what it is doing, and not which thread it is. */
    MANY_RENAMES = 2,
};

struct thread {
    int64_t id;
    pid_t pid, tid, ns_tid;
    uint32_t serial;  /* 0 until it has had an event */
    uint32_t version; /* of its latest announcement */
    uint64_t vm_thread;
    char kernel_name[16];
    char *java_name;
    int renames;
    char *common_name; /* how all of its names begin, once it has had a second one */

    int64_t from_ts, to_ts, named_ts;
    uint64_t segment;       /* the last that has its row */
    struct thread *earlier; /* the one that had this tid before */
};

struct threads {
    const struct processes *processes;
    struct output *output;
    struct idmap by_tid;
    struct idmap ending; /* the serials of those whose exit is in this batch */
    struct thread *last_used;
    int64_t last_id, swept_ts, start_ts;
    int rereads; /* in this batch */
    struct buffer scratch;
};

struct threads *threads_new(const struct processes *processes, struct output *output)
{
    struct threads *threads = xcalloc(1, sizeof *threads);
    threads->processes = processes;
    threads->output = output;
    return threads;
}

static void thread_free(struct thread *thread)
{
    for (struct thread *earlier; thread; thread = earlier) {
        earlier = thread->earlier;
        free(thread->java_name);
        free(thread->common_name);
        free(thread);
    }
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    IDMAP_FOR_EACH (each, &threads->by_tid)
        thread_free(each->pointer);
    idmap_free(&threads->by_tid);
    idmap_free(&threads->ending);
    buffer_free(&threads->scratch);
    free(threads);
}

static const char *present_name(const struct thread *thread)
{
    return thread->java_name ? thread->java_name : thread->kernel_name;
}

/* With `is_cut`, the name may go on beyond what is known of it. */
static void keep_common_start(struct thread *thread, const char *name, bool is_cut)
{
    char *common = thread->common_name;
    size_t size = 0;
    while (common[size] && common[size] == name[size])
        size++;
    if (is_cut && !name[size])
        return;
    while (size && (common[size] & 0xc0) == 0x80)
        size--;
    common[size] = 0;
}

/* Call while the thread still has its old name. */
static void count_rename(struct thread *thread)
{
    if (!thread->common_name)
        thread->common_name = xstrdup(present_name(thread));
    thread->renames += thread->renames < MANY_RENAMES;
}

/* The one name of a row must be true of the whole life of its thread. */
static const char *lasting_name(struct threads *threads, const struct thread *thread)
{
    if (thread->renames < MANY_RENAMES)
        return present_name(thread);
    threads->scratch.size = 0;
    buffer_printf(&threads->scratch, "%s…", thread->common_name);
    return buffer_text(&threads->scratch);
}

static void write_thread(struct threads *threads, struct thread *thread)
{
    struct process *process =
        thread->ns_tid != thread->tid ? processes_find(threads->processes, thread->pid) : NULL;
    if (process && thread->to_ts)
        idmap_remove(&process->tids, (uint64_t)thread->ns_tid);
    else if (process)
        idmap_set(&process->tids, (uint64_t)thread->ns_tid, (uint64_t)thread->tid);
    thread->segment = output_segment(threads->output);
    SCOPED(buffer) name = {0};
    append_safe_urls(&name, lasting_name(threads, thread));
    ENCODE(output_encoder(threads->output), thread, .id = thread->id, .pid = thread->pid,
           .tid = thread->tid, .ns_tid = thread->ns_tid, .name = buffer_text(&name),
           .from_ts = thread->from_ts, .to_ts = thread->to_ts);
}

static void end_thread(struct threads *threads, struct thread *thread, int64_t ts)
{
    if (thread->to_ts)
        return;
    thread->to_ts = MAX_OF(ts, thread->from_ts);
    write_thread(threads, thread);
}

static struct thread *add(struct threads *threads, pid_t pid, pid_t tid, int64_t ts)
{
    struct thread *thread = xcalloc(1, sizeof *thread);
    *thread = (struct thread){.id = ++threads->last_id,
                              .pid = pid,
                              .tid = tid,
                              .ns_tid = tid,
                              .from_ts = ts,
                              .earlier = idmap_get_pointer(&threads->by_tid, (uint64_t)tid)};
    if (thread->earlier)
        end_thread(threads, thread->earlier, ts);
    idmap_set_pointer(&threads->by_tid, (uint64_t)tid, thread);
    return thread;
}

static struct thread *thread_of(struct threads *threads, const struct ring_event *event)
{
    if (threads->last_used && threads->last_used->serial == event->serial)
        return threads->last_used;
    struct thread *thread = idmap_get_pointer(&threads->by_tid, event->tid);
    if (thread && !thread->serial && thread->pid == (pid_t)event->pid)
        thread->serial = event->serial;
    while (thread && thread->serial != event->serial)
        thread = thread->earlier;
    if (!thread) {
        thread = add(threads, (pid_t)event->pid, (pid_t)event->tid, (int64_t)event->ts);
        thread->serial = event->serial;
    }
    return threads->last_used = thread;
}

/* Once main has returned, its thread comes back under this name. Its events were those of main. */
static bool is_shutdown_name(const char *name)
{
    return strcmp(name, "DestroyJavaVM") == 0;
}

/* Returns whether the name has changed. */
static bool read_java_name(struct threads *threads, struct thread *thread, int64_t now)
{
    const struct process *process = processes_find(threads->processes, thread->pid);
    thread->named_ts = now;
    if (!thread->vm_thread || thread->to_ts || idmap_get(&threads->ending, thread->serial) ||
        !process || !process->jvm ||
        !jvm_thread_name(process->jvm, thread->vm_thread, thread->ns_tid, thread->kernel_name,
                         &threads->scratch) ||
        (thread->java_name && (strcmp(thread->java_name, buffer_text(&threads->scratch)) == 0 ||
                               is_shutdown_name(buffer_text(&threads->scratch)))))
        return false;
    if (thread->java_name)
        count_rename(thread);
    free(thread->java_name);
    thread->java_name = xstrdup(buffer_text(&threads->scratch));
    if (thread->common_name)
        keep_common_start(thread, thread->java_name, false);
    return true;
}

void threads_foresee_exit(struct threads *threads, const struct ring_event *event)
{
    idmap_set(&threads->ending, event->serial, 1);
}

void threads_handle(struct threads *threads, const struct ring_event *event)
{
    struct thread *thread = thread_of(threads, event);
    if (event->kind == EVENT_THREAD_EXIT) {
        end_thread(threads, thread, (int64_t)event->ts);
        return;
    }
    if ((int32_t)(event->thread.version - thread->version) < 0)
        return;
    thread->version = event->thread.version;
    /* A listing dates all its threads to the start, also one that came just after. */
    thread->from_ts = MAX_OF(thread->from_ts, (int64_t)event->born_ts);
    bool renamed =
        strncmp(thread->kernel_name, event->thread.name, sizeof thread->kernel_name - 1) != 0;
    /* A new thread has its creator's name in the kernel, until the JVM gives it its own. */
    bool had_own_name =
        thread->java_name && text_starts_with(thread->java_name, thread->kernel_name);
    memcpy(thread->kernel_name, event->thread.name, sizeof thread->kernel_name - 1);
    thread->ns_tid = (pid_t)event->thread.ns_tid;
    thread->vm_thread = event->thread.vm_thread ? event->thread.vm_thread : thread->vm_thread;
    if (renamed && thread->java_name && !is_shutdown_name(thread->kernel_name) &&
        !text_starts_with(thread->java_name, thread->kernel_name)) {
        if (had_own_name)
            count_rename(thread);
        free(thread->java_name);
        thread->java_name = NULL;
    }
    if (renamed && thread->common_name && !is_shutdown_name(thread->kernel_name))
        keep_common_start(thread, thread->kernel_name,
                          strlen(thread->kernel_name) == sizeof thread->kernel_name - 1);
    read_java_name(threads, thread, (int64_t)event->ts);
    write_thread(threads, thread);
}

int64_t threads_id_of(struct threads *threads, const struct ring_event *event)
{
    struct thread *thread = thread_of(threads, event);
    int64_t ts = (int64_t)event->ts;
    bool changed = ts < thread->from_ts;
    thread->from_ts = MIN_OF(thread->from_ts, ts);
    if (thread->vm_thread && ts - thread->named_ts > REREAD_PERIOD &&
        threads->rereads++ < MAX_REREADS)
        changed |= read_java_name(threads, thread, ts);
    if (changed || thread->segment != output_segment(threads->output))
        write_thread(threads, thread);
    return thread->id;
}

uint64_t threads_vm_thread(const struct threads *threads, pid_t tid)
{
    const struct thread *thread = idmap_get_pointer(&threads->by_tid, (uint64_t)tid);
    return thread && !thread->to_ts ? thread->vm_thread : 0;
}

int64_t threads_describe(struct threads *threads, pid_t tid, const char **name)
{
    struct thread *thread = idmap_get_pointer(&threads->by_tid, (uint64_t)tid);
    if (!thread)
        return 0;
    if ((name && read_java_name(threads, thread, monotonic_ns())) ||
        thread->segment != output_segment(threads->output))
        write_thread(threads, thread);
    if (name)
        *name = present_name(thread);
    return thread->id;
}

struct listing {
    struct threads *threads;
    struct process *process;
    struct idmap by_ns_tid;
    int64_t now;
};

static void list_task(void *context, pid_t tid)
{
    struct listing *listing = context;
    struct threads *threads = listing->threads;
    pid_t pid = listing->process->pid;
    struct thread *thread = idmap_get_pointer(&threads->by_tid, (uint64_t)tid);
    if (!thread || thread->pid != pid) {
        if (!read_file(&threads->scratch, "/proc/%d/task/%d/comm", pid, tid))
            return;
        thread =
            add(threads, pid, tid,
                listing->process->found_ts ? MAX_OF(listing->process->found_ts, threads->start_ts)
                                           : listing->now);
        threads->scratch.size -= threads->scratch.size > 0; /* the line break */
        snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s",
                 buffer_text(&threads->scratch));
        if (listing->process->is_in_namespace &&
            read_file(&threads->scratch, "/proc/%d/task/%d/status", pid, tid))
            thread->ns_tid = innermost_pid(buffer_text(&threads->scratch), tid);
    }
    idmap_set_pointer(&listing->by_ns_tid, (uint64_t)thread->ns_tid, thread);
}

static void list_java_thread(void *context, uint64_t vm_thread, pid_t ns_tid)
{
    struct listing *listing = context;
    struct thread *thread = idmap_get_pointer(&listing->by_ns_tid, (uint64_t)ns_tid);
    if (thread) {
        thread->vm_thread = vm_thread;
        read_java_name(listing->threads, thread, listing->now);
    }
}

/* Threads that were there before the recording, or before their JVM could be read. */
static void list_threads(void *context, struct process *process)
{
    struct listing listing = *(struct listing *)context;
    enum thread_listing wanted = process->jvm ? LISTED_WITH_JVM : LISTED;
    if (process->exit_ts || process->thread_listing >= wanted)
        return;
    process->thread_listing = wanted;
    listing.process = process;
    char folder[64];
    snprintf(folder, sizeof folder, "/proc/%d/task", process->pid);
    read_file(&listing.threads->scratch, "/proc/%d/status", process->pid);
    const char *ids = value_of_line(buffer_text(&listing.threads->scratch), "NSpid:");
    process->is_in_namespace = ids && ids[strcspn(ids, "\t\n")] == '\t';
    each_numbered_entry(folder, list_task, &listing);
    if (process->jvm)
        jvm_each_thread(process->jvm, list_java_thread, &listing);
    IDMAP_FOR_EACH (each, &listing.by_ns_tid)
        write_thread(listing.threads, each->pointer);
    idmap_free(&listing.by_ns_tid);
}

static void sweep(struct threads *threads, int64_t now)
{
    FREED ARRAY(uint64_t) gone = {0};
    IDMAP_FOR_EACH (each, &threads->by_tid) {
        struct thread *thread = each->pointer;
        const struct process *process = processes_find(threads->processes, thread->pid);
        if (!process || process->exit_ts)
            end_thread(threads, thread, process ? process->exit_ts : now);
        if (thread->to_ts && now - thread->to_ts > MEMORY_TIME) {
            *ARRAY_PUSH(gone) = each->key;
            thread_free(thread);
        }
    }
    for (size_t i = 0; i < gone.count; i++)
        idmap_remove(&threads->by_tid, gone.items[i]);
    threads->last_used = NULL;
    threads->swept_ts = now;
}

void threads_refresh(struct threads *threads, int64_t start_ts, int64_t now)
{
    threads->rereads = 0;
    idmap_free(&threads->ending);
    threads->start_ts = start_ts;
    processes_each(threads->processes, list_threads,
                   &(struct listing){.threads = threads, .now = now});
    if (now - threads->swept_ts > SECOND)
        sweep(threads, now);
}

void threads_finish(struct threads *threads, int64_t now)
{
    IDMAP_FOR_EACH (each, &threads->by_tid) {
        struct thread *thread = each->pointer;
        if (thread->serial)
            read_java_name(threads, thread, now);
        end_thread(threads, thread, now);
    }
}
