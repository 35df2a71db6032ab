#include "record/top/counters.h"

static const struct {
    const char *name;
    enum metric metric;
} wanted[] = {
    {"java.threads.started", METRIC_THREAD_STARTS},
    {"java.cls.loadedClasses", METRIC_CLASS_LOADS},
    {"java.cls.sharedLoadedClasses", METRIC_CLASS_LOADS},
};

struct reading {
    uint64_t addresses[COUNT_OF(wanted)], values[COUNT_OF(wanted)];
};

struct round {
    struct counters before, *after;
    struct second *second;
    bool has_jvm;
};

void counters_free(struct counters *counters)
{
    IDMAP_FOR_EACH (each, &counters->by_pid)
        free(each->pointer);
    idmap_free(&counters->by_pid);
}

static void read_process(void *context, struct process *process)
{
    struct round *round = context;
    if (!process->jvm)
        return;
    round->has_jvm = true;
    const struct reading *before = idmap_get_pointer(&round->before.by_pid, (uint64_t)process->pid);
    struct reading now = before ? *before : (struct reading){0};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        /* All that a JVM has counted is new if it was seen being born. */
        bool has_base = now.addresses[i] || !process->found_ts;
        if (!now.addresses[i] && !(now.addresses[i] = jvm_counter(process->jvm, wanted[i].name))) {
            if (!process->exit_ts)
                second_note(round->second, false, "class loads and thread starts",
                            "the JVM keeps no counters; start it without -XX:-UsePerfData");
            continue;
        }
        uint64_t value = MAX_OF(jvm_read_word(process->jvm, now.addresses[i]), now.values[i]);
        int64_t *metric = &round->second->metrics[wanted[i].metric];
        *metric =
            MAX_OF(*metric, 0) + (has_base ? (int64_t)MIN_OF(value - now.values[i], INT32_MAX) : 0);
        now.values[i] = value;
    }
    free(idmap_get_pointer(&round->after->by_pid, (uint64_t)process->pid));
    idmap_set_pointer(&round->after->by_pid, (uint64_t)process->pid, xmemdup(&now, sizeof now));
}

void counters_take(struct counters *counters, const struct processes *processes,
                   struct second *second)
{
    struct round round = {.before = *counters, .after = counters, .second = second};
    *counters = (struct counters){0};
    second->metrics[METRIC_CLASS_LOADS] = second->metrics[METRIC_THREAD_STARTS] = UNAVAILABLE;
    processes_each(processes, read_process, &round);
    if (!round.has_jvm)
        second_note(second, false, "class loads and thread starts",
                    round.before.by_pid.count ? "the JVM has exited" : NO_JVM);
    counters_free(&round.before);
}
