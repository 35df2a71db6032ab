#include "record/top/ledger.h"

#include <stdio.h>
#include <string.h>

#include "common/intern.h"
#include "common/sweep.h"
#include "common/units.h"

/* A request has its row only once it is answered, and the wait for it is held this long. */
#define ANSWER_TIME (500 * MILLISECOND)
enum {
    MAX_HELD = 50000,
    MAX_IDLE_READS = 10000,
    COUNTED_RANK = -1,
};

struct held {
    struct stall stall;
    struct place place;
    uint64_t runner;
    /* Counted in the round before, and kept so that a stall around it leaves its time out. */
    bool is_counted;
    bool is_deferred;
};

struct ledger {
    const struct options *options;
    const struct places *places;
    const struct pauses *pauses;
    struct served *served;
    ARRAY(struct held) held;
    size_t new_count;
    struct intern details;   /* of the held ones */
    struct idmap inner_ts;   /* by runner: the start of its last compaction or reclaim */
    struct idmap idle_reads; /* sites that wait for the next request */
    ARRAY(struct span) spans, running;

    int64_t stalled[CAUSE_COUNT];
    ARRAY(struct worst) groups;
    struct idmap group_by_key; /* a position in `groups`, plus one */
};

struct ledger *ledger_new(const struct options *options, const struct places *places,
                          const struct pauses *pauses, struct served *served)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    *ledger =
        (struct ledger){.options = options, .places = places, .pauses = pauses, .served = served};
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    free(ledger->held.items);
    free(ledger->spans.items);
    free(ledger->running.items);
    free(ledger->groups.items);
    intern_free(&ledger->details);
    idmap_free(&ledger->inner_ts);
    idmap_free(&ledger->idle_reads);
    idmap_free(&ledger->group_by_key);
    free(ledger);
}

static void blame(struct ledger *ledger, const struct stall *stall, struct place place,
                  int64_t total, int64_t count)
{
    uint64_t key = hash_with(hash_with(hash_with(1, stall->cause), (uintptr_t)place.method),
                             (uint64_t)place.line);
    if (!idmap_get(&ledger->group_by_key, key)) {
        *ARRAY_PUSH(ledger->groups) =
            (struct worst){.cause = stall->cause, .method = place.method, .line = place.line};
        idmap_set(&ledger->group_by_key, key, ledger->groups.count);
    }
    struct worst *group = &ledger->groups.items[idmap_get(&ledger->group_by_key, key) - 1];
    int64_t own = MIN_OF(stall->dur, total);
    group->count += count;
    group->total += total;
    if (own <= group->longest)
        return;
    group->longest = own;
    group->pid = stall->pid;
    group->tid = stall->tid;
    group->vthread = stall->vthread;
    snprintf(group->thread, sizeof group->thread, "%s",
             places_thread_name(ledger->places, stall->thread_id));
    snprintf(group->detail, sizeof group->detail, "%s", stall->detail ? stall->detail : "");
}

static int by_runner(const void *a, const void *b)
{
    const struct held *left = a, *right = b;
    return COMPARE(left->runner, right->runner) ?: COMPARE(left->stall.ts, right->stall.ts) ?: COMPARE(right->stall.dur, left->stall.dur);
}

/* The same code also waits for requests that never come, so its site is idle from then on. */
static void learn_idle_reads(struct ledger *ledger)
{
    if (ledger->idle_reads.count > MAX_IDLE_READS)
        idmap_free(&ledger->idle_reads);
    for (size_t i = 0; i < ledger->held.count; i++) {
        struct held *held = &ledger->held.items[i];
        if (held->stall.cause != CAUSE_NET_WAIT || held->is_counted ||
            !served_was_awaited(ledger->served, held->runner, held->stall.ts,
                                held->stall.ts + held->stall.dur))
            continue;
        held->stall.dur = 0;
        if (held->place.site)
            idmap_set(&ledger->idle_reads, held->place.site, 1);
    }
}

static bool is_left_out(const struct ledger *ledger, const struct held *held)
{
    const struct stall *stall = &held->stall;
    if (stall->cause == CAUSE_NET_WAIT)
        return !stall->dur || idmap_get(&ledger->idle_reads, held->place.site);
    if (stall->cause == CAUSE_SAFEPOINT)
        return stall->is_echo && pauses_are_seen(ledger->pauses, stall->pid);
    return stall->is_echo;
}

/* Shares out the time of one thread. A wait's time during a safepoint belongs to the safepoint. */
static void count_runner(struct ledger *ledger, const struct held *held, size_t count)
{
    ARRAY_RESERVE(ledger->spans, count);
    ARRAY_RESERVE(ledger->running, count);
    struct span *spans = ledger->spans.items, *running = ledger->running.items;
    for (size_t i = 0; i < count; i++) {
        const struct stall *stall = &held[i].stall;
        running[i] = spans[i] =
            (struct span){.ts = stall->ts,
                          .end = stall->ts + (held[i].is_deferred ? 0 : stall->dur),
                          .rank = held[i].is_counted ? COUNTED_RANK : (int)stall->cause};
        running[i].ts = pauses_running_time(ledger->pauses, stall->pid, spans[i].ts);
        running[i].end = pauses_running_time(ledger->pauses, stall->pid, spans[i].end);
    }
    sweep(spans, count);
    sweep(running, count);
    for (size_t i = 0; i < count; i++) {
        const struct stall *stall = &held[i].stall;
        int64_t own = (stall->cause > CAUSE_SAFEPOINT ? running : spans)[i].self_dur;
        if (held[i].is_counted || own <= 0)
            continue;
        size_t parent = spans[i].parent;
        ledger->stalled[stall->cause] += own;
        blame(ledger, stall, held[held[i].place.site || parent == NO_PARENT ? i : parent].place,
              own, 1);
    }
}

/* Counts what is held, but for network waits that ended after `deferred_after`. */
static void settle(struct ledger *ledger, int64_t deferred_after)
{
    struct held *held = ledger->held.items;
    size_t count = 0;
    learn_idle_reads(ledger);
    for (size_t i = 0; i < ledger->held.count; i++) {
        held[i].is_deferred = held[i].stall.cause == CAUSE_NET_WAIT && !held[i].is_counted &&
                              held[i].stall.ts + held[i].stall.dur > deferred_after;
        if (!is_left_out(ledger, &held[i]))
            held[count++] = held[i];
    }
    if (count)
        qsort(held, count, sizeof *held, by_runner);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && held[to].runner == held[from].runner)
            to++;
        count_runner(ledger, held + from, to - from);
    }
    ledger->held.count = ledger->new_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (held[i].is_counted)
            continue;
        held[i].is_counted = !held[i].is_deferred;
        held[i].stall.detail = NULL;
        held[ledger->held.count++] = held[i];
    }
    intern_free(&ledger->details);
    idmap_free(&ledger->inner_ts);
}

void ledger_add(struct ledger *ledger, const struct stall *stall, struct place place)
{
    struct held *held = ARRAY_PUSH(ledger->held);
    /* A safepoint stops the process, and takes no time from the thread that runs it. */
    bool is_pause = stall->cause == CAUSE_SAFEPOINT && !stall->is_echo;
    *held =
        (struct held){.stall = *stall,
                      .place = place,
                      .runner = runner_key(stall->pid, is_pause ? 0 : stall->tid, stall->vthread)};
    held->stall.detail = stall->detail ? intern_keep(&ledger->details, stall->detail) : NULL;
    if (stall->cause == CAUSE_COMPACTION || stall->cause == CAUSE_RECLAIM)
        idmap_set(&ledger->inner_ts, held->runner,
                  MAX_OF((uint64_t)stall->ts, idmap_get(&ledger->inner_ts, held->runner)));
    if (++ledger->new_count == MAX_HELD)
        settle(ledger, INT64_MAX);
}

void ledger_add_fault(struct ledger *ledger, const struct stall *stall, struct place place,
                      const struct fault_row *row)
{
    uint64_t runner = runner_key(stall->pid, stall->tid, stall->vthread);
    if (stall->dur >= MIN_OF(ledger->options->fault_threshold, ledger->options->wait_threshold) ||
        idmap_get(&ledger->inner_ts, runner) >= (uint64_t)stall->ts) {
        ledger_add(ledger, stall, place);
        return;
    }
    ledger->stalled[stall->cause] += stall->dur;
    if (row->weight)
        blame(ledger, stall, place, row->weight, row->weight_count);
}

void ledger_take(struct ledger *ledger, struct second *second, bool is_last)
{
    settle(ledger, is_last ? INT64_MAX : monotonic_ns() - ANSWER_TIME);
    memcpy(second->stalled, ledger->stalled, sizeof second->stalled);
    memset(ledger->stalled, 0, sizeof ledger->stalled);
    if (ledger->groups.count)
        qsort(ledger->groups.items, ledger->groups.count, sizeof(struct worst), worst_first);
    second->worst_count = MIN_OF(ledger->groups.count, MAX_WORST);
    for (size_t i = 0; i < second->worst_count; i++)
        second->worst[i] = ledger->groups.items[i];
    ledger->groups.count = 0;
    idmap_free(&ledger->group_by_key);
}
