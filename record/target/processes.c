#include "record/target/processes.h"

#include <stdio.h>
#include <string.h>

#include "common/idmap.h"
#include "common/units.h"
#include "record/target/facts.h"

/* How late an event can reach the recorder, and so how long the past is kept. */
#define MEMORY_TIME (5 * SECOND)
/* A library that has been mapped for this long has its tables, or never will. */
#define LOADING_TIME (2 * SECOND)
/* A young JVM may exit at any moment, so its stacks are unwound at once. */
#define YOUNG_TIME (3 * SECOND)
#define CALMING_TIME SECOND
/* Between looks for a scheduler of virtual threads. */
#define CARRIERS_PERIOD (200 * MILLISECOND)

struct processes {
    struct probes *probes;
    struct images *images;
    struct output *output;
    struct idmap by_pid;
    bool keeps_values; /* of command lines */
    bool lost_notices;
    int64_t restless_ts; /* when a process last needed the recorder to keep close behind */
};

struct processes *processes_new(struct probes *probes, struct images *images, struct output *output,
                                bool keeps_values)
{
    struct processes *processes = xcalloc(1, sizeof *processes);
    *processes = (struct processes){
        .probes = probes, .images = images, .output = output, .keeps_values = keeps_values};
    return processes;
}

void processes_free(struct processes *processes)
{
    if (!processes)
        return;
    IDMAP_FOR_EACH (each, &processes->by_pid)
        process_free(each->pointer);
    idmap_free(&processes->by_pid);
    free(processes);
}

struct images *processes_images(const struct processes *processes)
{
    return processes->images;
}

struct process *processes_find(const struct processes *processes, pid_t pid)
{
    return idmap_get_pointer(&processes->by_pid, (uint64_t)pid);
}

void processes_each(const struct processes *processes,
                    void (*visit)(void *context, struct process *), void *context)
{
    IDMAP_FOR_EACH (each, &processes->by_pid)
        visit(context, each->pointer);
}

static void announce_jvms(struct processes *processes)
{
    __atomic_fetch_add(&probes_settings(processes->probes)->jvm_generation, 1, __ATOMIC_SEQ_CST);
}

static bool configure_kernel(struct processes *processes, struct process *process)
{
    struct jvm_config *slots = probes_settings(processes->probes)->jvms;
    for (size_t i = 0; i < MAX_JVMS; i++) {
        if (slots[i].pid)
            continue;
        slots[i] = *jvm_kernel_config(process->jvm);
        probes_settings(processes->probes)->jvm_states[i] = (struct jvm_state){0};
        __atomic_store_n(&slots[i].pid, (__u32)process->pid, __ATOMIC_SEQ_CST);
        process->kernel_config = &slots[i];
        announce_jvms(processes);
        return true;
    }
    return false;
}

static void release_jvm(struct processes *processes, struct process *process)
{
    process_detach(process);
    if (process->jvm)
        jvm_mark_gone(process->jvm);
    if (process->kernel_config) {
        process->kernel_config->pid = 0;
        announce_jvms(processes);
    }
    process->kernel_config = NULL;
}

static void forget(struct processes *processes, struct process *process, int64_t ts)
{
    release_jvm(processes, process);
    output_forget(processes->output, process->pid, ts);
    idmap_remove(&processes->by_pid, (uint64_t)process->pid);
    process_free(process);
}

static struct process *add(struct processes *processes, pid_t pid, int64_t ts)
{
    struct process *old = processes_find(processes, pid), *process = process_new(pid);
    if (old)
        forget(processes, old, ts);
    idmap_set_pointer(&processes->by_pid, (uint64_t)pid, process);
    processes->restless_ts = ts;
    return process;
}

/* Says why the JVM cannot be read, if the last try left a reason. */
static void give_up_on_jvm(struct processes *processes, struct process *process, int64_t now)
{
    if (!process->jvm_trouble[0] || process->is_unreadable_jvm)
        return;
    SCOPED(buffer) reason = {0};
    process->is_unreadable_jvm = true;
    buffer_printf(&reason, "%s; Java frames need -XX:+PreserveFramePointer and a perf map",
                  process->jvm_trouble);
    output_source(
        processes->output,
        &(struct source_status){process->pid, "java", STATE_PARTIAL, buffer_text(&reason), 0}, now);
    notice("process %d: %s", process->pid, buffer_text(&reason));
}

/* Keeps the current error, since the process or the recording may end before the next try. */
static void note_trouble(struct process *process)
{
    bool is_first = !process->jvm_trouble[0];
    snprintf(process->jvm_trouble, sizeof process->jvm_trouble, "%s", error_message());
    if (!is_first)
        return;
    SCOPED(buffer) command = {0};
    process_command(process->pid, false, &command);
    process->keeps_frame_pointers = strstr(buffer_text(&command), "-XX:+PreserveFramePointer");
}

static void attach_jvm(struct processes *processes, struct process *process, int64_t now)
{
    if (!process->library_code || process->jvm || process->is_unreadable_jvm)
        return;
    int err = process_open_jvm(process, processes->images, processes->output);
    if (!err || err == -EAGAIN)
        process->jvm_trouble[0] = 0;
    else if (err != -ESRCH)
        note_trouble(process);
    if (now - process->library_ts > LOADING_TIME)
        give_up_on_jvm(processes, process, now);
    if (err)
        return;
    const char *shortcoming = configure_kernel(processes, process)
                                  ? jvm_shortcoming(process->jvm)
                                  : "more than 64 JVMs are being recorded, so this one's new "
                                    "threads lack their Java names";
    output_source(processes->output,
                  &(struct source_status){process->pid, "java",
                                          shortcoming ? STATE_PARTIAL : STATE_ON, shortcoming, 0},
                  now);
    facts_of_command(processes->output, process->pid, processes->keeps_values);
    facts_of_jvm(processes->output, process);
}

int processes_follow(struct processes *processes, pid_t pid)
{
    struct process *process = processes_find(processes, pid);
    if (process && !process->exit_ts)
        return 0;
    int64_t now = monotonic_ns();
    process = add(processes, pid, now);
    process->found_ts = now;
    /* In this order, an exit at any moment is seen by the one or the other. */
    probes_settings(processes->probes)->followed_ts = (__u64)now;
    probes_follow(processes->probes, pid, true);
    bool readable = process_read_mappings(process, now);
    if (!process->mappings_changed) {
        int err = readable || errno == ENOENT || errno == ESRCH
                      ? fail(-ESRCH, "process %d has exited, or is a kernel thread", pid)
                      : process_fail_for_mappings(pid);
        probes_follow(processes->probes, pid, false);
        forget(processes, process, now);
        return err;
    }
    process->library_ts = now - process_age(pid);
    attach_jvm(processes, process, now);
    return 0;
}

static void apply_exec(struct processes *processes, struct process *process, int64_t ts)
{
    release_jvm(processes, process);
    output_forget(processes->output, process->pid, ts);
    jvm_free(process->jvm);
    perf_map_free(process->perf_map);
    idmap_free(&process->tids);
    ranges_clear(&process->mappings, 0, UINT64_MAX, ts);
    *process = (struct process){
        .pid = process->pid, .cpu_ns = process->cpu_ns, .mappings = process->mappings};
    processes->restless_ts = ts;
}

static void apply_change(void *context, const struct change *change)
{
    struct processes *processes = context;
    struct process *process = processes_find(processes, change->pid);
    if (change->kind == CHANGE_LOST) {
        processes->lost_notices = true;
    } else if (change->kind == CHANGE_FORK) {
        struct process *parent = processes_find(processes, change->parent);
        /* A process that was found in /proc before its notice arrived is already known. */
        if (process && (process->exit_ts || !probes_is_followed(processes->probes, change->pid)))
            forget(processes, process, change->ts);
        else if (process)
            return;
        if (parent && !parent->exit_ts && probes_settings(processes->probes)->follow_children)
            ranges_copy(&add(processes, change->pid, change->ts)->mappings, &parent->mappings);
    } else if (process && change->kind == CHANGE_EXEC && change->ts > process->found_ts) {
        apply_exec(processes, process, change->ts);
    } else if (process && change->kind == CHANGE_MAPPING) {
        process_add_mapping(process, &change->mapping, change->ts);
    }
}

static void describe(struct processes *processes, struct process *process, int64_t now)
{
    process->is_described = true;
    facts_of_command(processes->output, process->pid, processes->keeps_values);
    facts_of_process(processes->output, process->pid);
    if (!process_check_files(process->pid))
        return;
    notice("process %d: %s", process->pid, error_message());
    output_source(processes->output,
                  &(struct source_status){process->pid, "process_files", STATE_UNAVAILABLE,
                                          error_message(), 0},
                  now);
}

static void update_process(struct processes *processes, struct process *process, int64_t now)
{
    if (!probes_is_followed(processes->probes, process->pid)) {
        process->exit_ts = now;
        release_jvm(processes, process);
        return;
    }
    if (processes->lost_notices)
        process_read_mappings(process, now);
    if (!process->is_described)
        describe(processes, process, now);
    attach_jvm(processes, process, now);
    if (process->jvm) {
        enum haste haste = jvm_refresh(process->jvm, process->mappings_changed, now) ? HASTE_ALWAYS
                           : now - process->library_ts < YOUNG_TIME ? HASTE_IN_TURNS
                                                                    : HASTE_NONE;
        if (process->kernel_config && process->kernel_config->haste != haste)
            process->kernel_config->haste = haste;
        processes->restless_ts = haste ? now : processes->restless_ts;
    } else if (process->library_code && !process->is_unreadable_jvm) {
        processes->restless_ts = now;
    }
    process->mappings_changed = false;
}

static void describe_carriers(struct processes *processes, struct process *process, bool is_last,
                              int64_t now)
{
    if (process->knows_carriers || (!is_last && now - process->carriers_ts < CARRIERS_PERIOD))
        return;
    process->carriers_ts = now;
    int count = jvm_carrier_count(process->jvm);
    if (count)
        output_fact(processes->output, process->pid, "jvm.carriers", "%d", count);
    process->knows_carriers = count > 0;
    if (count && process->kernel_config)
        process->kernel_config->has_scheduler = true;
}

void processes_update(struct processes *processes, const struct buffer *notices, int64_t now)
{
    sideband_replay(notices, apply_change, processes);
    IDMAP_FOR_EACH (each, &processes->by_pid) {
        struct process *process = each->pointer;
        if (!process->exit_ts)
            update_process(processes, process, now);
        if (process->perf_map)
            perf_map_refresh(process->perf_map, now);
    }
    processes->lost_notices = false;
}

bool processes_are_calm(const struct processes *processes, int64_t now)
{
    return now - processes->restless_ts > CALMING_TIME;
}

int64_t processes_least_age(const struct processes *processes, int64_t now)
{
    int64_t least = INT64_MAX;
    IDMAP_FOR_EACH (each, &processes->by_pid) {
        const struct process *process = each->pointer;
        if (process->jvm && !process->exit_ts)
            least = MIN_OF(least, now - process->library_ts);
    }
    return least;
}

void processes_tidy(struct processes *processes, bool is_last, int64_t now)
{
    FREED ARRAY(struct process *) gone = {0};
    IDMAP_FOR_EACH (each, &processes->by_pid) {
        struct process *process = each->pointer;
        ranges_forget_before(&process->mappings, now - MEMORY_TIME);
        if (process->jvm && !process->exit_ts) {
            describe_carriers(processes, process, is_last, now);
            jvm_snapshot(process->jvm, is_last, now);
        }
        if (process->exit_ts || is_last)
            give_up_on_jvm(processes, process, process->exit_ts ? process->exit_ts : now);
        if (process->exit_ts && (is_last || now - process->exit_ts > MEMORY_TIME))
            *ARRAY_PUSH(gone) = process;
    }
    for (size_t i = 0; i < gone.count; i++)
        forget(processes, gone.items[i], gone.items[i]->exit_ts);
}
