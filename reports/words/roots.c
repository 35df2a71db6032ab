#include "reports/words/roots.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/stalls/rivals.h"

/* What the thread at the end of a path did. Any other cause is a wait that was not followed. */
static const char *const deeds[CAUSE_COUNT] = {
    [CAUSE_STOPPED] = "was stopped",
    [CAUSE_COMPACTION] = "compacted memory",
    [CAUSE_RECLAIM] = "reclaimed memory",
    [CAUSE_MAJOR_FAULT] = "took major page faults",
    [CAUSE_THP_FAULT] = "took huge-page faults",
    [CAUSE_MINOR_FAULT] = "took minor page faults",
    [CAUSE_SAFEPOINT] = "was paused",
    [CAUSE_DEADLOCK] = "was in a deadlock",
    [CAUSE_PINNED] = "was pinned",
    [CAUSE_SQL] = "waited for the database",
    [CAUSE_DNS] = "looked up a name",
    [CAUSE_ALLOC_STALL] = "waited for the collector",
    [CAUSE_SLEEP] = "slept",
    [CAUSE_FILE_IO] = "waited for a file",
    [CAUSE_NET_WAIT] = "waited for the network",
    [CAUSE_STARVED] = "found every carrier taken",
    [CAUSE_THROTTLED] = "was held by the CPU quota",
    [CAUSE_RUN_QUEUE] = "waited for a CPU",
    [CAUSE_MEMORY_HIGH] = "was held back at memory.high",
    [CAUSE_GC_LOCKER] = "waited for the GC locker, which was held",
    [CAUSE_CLASS_LOAD] = "loaded classes",
    [CAUSE_INTERPRETED] = "ran interpreted",
    [CAUSE_ON_CPU] = "ran",
};

static void append_place(const char *before, const struct code_place *place, struct buffer *out)
{
    if (!place->method)
        return;
    buffer_append_text(out, before);
    code_place_append(place, 0, out);
}

static void append_thread(const struct via *wait, struct buffer *out)
{
    if (wait->thread)
        buffer_printf(out, "%s%s", wait->is_virtual ? "" : "thread ", wait->thread);
    else
        buffer_append_text(out, "thread");
}

/* The first wait's place is the subject of the sentence. Each wait ends in the subject of the next.
 */
static void append_wait(const struct finding *finding, size_t at, struct buffer *out)
{
    const struct via *wait = &finding->via[at];
    enum cause_id next =
        at + 1 < finding->via_count ? cause_id_of(wait[1].cause) : finding->topic.cause;
    const struct code_place *place = at ? &wait->place : &(struct code_place){0};
    if (cause_id_of(wait->cause) == CAUSE_POOL_QUEUE) {
        buffer_printf(out, " queued for pool %s, whose ", wait->pool ? wait->pool : "(no name)");
        append_thread(wait, out);
    } else if (wait->port) {
        buffer_printf(out, " called port %" PRId64, wait->port);
        append_place(" in ", place, out);
        buffer_printf(out, ", whose %sprocess %" PRId64,
                      next == CAUSE_POOL_QUEUE ? "request in " : "", wait->pid);
    } else {
        buffer_append_text(out, " waited");
        append_place(" in ", place, out);
        buffer_append_text(out, next == CAUSE_POOL_QUEUE ? " for a task"
                                : wait->thread           ? " for "
                                                         : " for another ");
        if (next != CAUSE_POOL_QUEUE)
            append_thread(wait, out);
        buffer_append_text(out, ", which");
    }
}

static void append_root(const struct finding *finding, struct buffer *out)
{
    enum cause_id cause = finding->topic.cause;
    const struct stall_detail *detail = &finding->stalls.detail;
    const struct rival *rival = rivals_leader(&finding->rivals);
    if (finding->pool.name) {
        buffer_printf(out, " queued for pool %s (", finding->pool.name);
        finding_append_pool(finding, out);
        buffer_append_text(out, ")");
        if (finding->pool.task_count) {
            buffer_printf(out, ", whose time went to %s", finding->pool.tasks[0].cause);
            append_place(" in ", &finding->pool.tasks[0].place, out);
        }
        return;
    }
    if ((cause == CAUSE_FILE_IO || cause == CAUSE_NET_WAIT) && detail->text)
        buffer_printf(out, " waited for %s",
                      *detail->text == '/' ? strrchr(detail->text, '/') + 1 : detail->text);
    else
        buffer_printf(out, " %s", deeds[cause] ? deeds[cause] : "waited");
    if (detail->operation)
        buffer_printf(out, " by %s",
                      detail->reason && strcmp(detail->reason, "System.gc()") == 0
                          ? detail->reason
                          : detail->operation);
    if (finding->via_count) {
        append_place(" in ", &finding->place, out);
        finding_append_caller(finding, out);
    }
    if (rival) {
        buffer_append_text(out, " while ");
        rival_append(rival, out);
        buffer_append_text(out, " had it");
    }
    if (finding->is_located)
        buffer_printf(out, " for %s, which could not be followed",
                      cause == CAUSE_OTHER_WAIT ? "something" : "another thread");
}

void finding_append_path(const struct finding *finding, struct buffer *out)
{
    /* A hang has words of its own. */
    bool is_dead_end =
        finding->is_located && !finding->hang && finding->topic.cause != CAUSE_OUTSIDE;
    if (!finding->via_count && !finding->pool.name && !is_dead_end)
        return;
    const struct code_place *start = finding->via_count ? &finding->via[0].place : &finding->place;
    append_place("", start, out);
    if (!finding->via_count)
        finding_append_caller(finding, out);
    buffer_append_text(out, start->method ? "" : "Requests");
    for (size_t i = 0; i < finding->via_count; i++)
        append_wait(finding, i, out);
    append_root(finding, out);
    buffer_append_text(out, ".");
}

void finding_append_process(const struct finding *finding, struct buffer *out)
{
    if (finding->topic.process)
        buffer_printf(out, "process %" PRIu32, (uint32_t)finding->topic.process);
}

void finding_append_pool(const struct finding *finding, struct buffer *out)
{
    if (finding->pool.name)
        buffer_printf(out, "%s, %.0f%% busy", format_counted(finding->pool.size, "thread").text,
                      100 * finding->pool.load);
}

void finding_append_tasks(const struct finding *finding, struct buffer *out)
{
    for (size_t i = 0; i < finding->pool.task_count; i++) {
        const struct pool_task *task = &finding->pool.tasks[i];
        buffer_printf(out, "%s%s", i ? ", " : "", task->cause);
        append_place(" in ", &task->place, out);
        buffer_printf(out, " (%.0f%%)", 100 * task->share);
    }
}

void rival_append(const struct rival *rival, struct buffer *out)
{
    static const char *const articles[] = {
        [RIVAL_PROCESS] = "process ", [RIVAL_POOL] = "pool ",        [RIVAL_COMPILER] = "the ",
        [RIVAL_COLLECTOR] = "the ",   [RIVAL_UNKNOWN] = "not known", [RIVAL_HYPERVISOR] = "the ",
    };
    buffer_printf(out, "%s%s", articles[rival->kind], rival->name ? rival->name : "");
}

void finding_append_rivals(const struct finding *finding, struct buffer *out)
{
    for (size_t i = 0; i < finding->rivals.count; i++) {
        const struct rival *rival = &finding->rivals.each[i];
        buffer_append_text(out, i ? ", " : "");
        rival_append(rival, out);
        if (rival->cgroup)
            buffer_printf(out, " in cgroup %s", rival->cgroup);
        buffer_printf(out, " (%.0f%%)", 100 * rival->share);
    }
}

void finding_append_device(const struct finding *finding, struct buffer *out)
{
    const struct peer *peer = &finding->peer;
    if (peer->device)
        buffer_printf(out, "on %s%s", peer->device, peer->is_throttled ? ", " : "");
    buffer_append_text(out, peer->is_throttled ? "throttled by a cgroup" : "");
}
