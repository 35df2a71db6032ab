/* Source `locks`: contended monitors, with the class of the object and its owner. */
#include "record/sources/source.h"

static const struct function_probe until_23 = {"on_contention", "_ZN13ObjectMonitor6EnterIE", true};

static const struct function_probe from_24[] = {
    {"on_contention", "_ZN13ObjectMonitor26enter_with_contention_markE", true},
    {"on_vthread_wait", "_ZN13ObjectMonitor12vthread_waitE", false},
    {"on_vthread_retry", "_ZN13ObjectMonitor16resume_operationE", false},
    {"on_vthread_contention", "_ZN13ObjectMonitor21vthread_monitor_enterE", false},
};

static int find_probes(const struct source_context *context, const struct process *process,
                       struct probe_points *points)
{
    (void)context;
    if (!jvm_kernel_config(process->jvm)->monitor_owner)
        return fail(-ENOTSUP, "this JVM's structure tables lack ObjectMonitor::_owner");
    return source_find_functions(process, &until_23, 1, points)
               ? source_find_functions(process, from_24, COUNT_OF(from_24), points)
               : 0;
}

static void handle(struct source_context *context, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    struct buffer *name = context->state;
    struct jvm *jvm = raw->lock.is_entry && event->process ? event->process->jvm : NULL;
    name->size = 0;
    int64_t owner = jvm ? jvm_monitor_owner(jvm, raw->lock.owner, (int64_t)raw->ts) : 0;
    ENCODE(output_encoder(context->output), lock, EVENT_FIELDS(event),
           .dur = (int64_t)raw->lock.dur,
           .class = jvm && jvm_class_name(jvm, raw->lock.tag, name) ? buffer_text(name) : NULL,
           .owner_tid = owner > 0 ? process_tid_of(event->process, (pid_t)owner) : 0);
}

static void release(struct source_context *context)
{
    buffer_free(context->state);
}

const struct source locks_source = {
    .state_size = sizeof(struct buffer),
    .find_probes = find_probes,
    .handle = handle,
    .release = release,
};
