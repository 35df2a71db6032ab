#include "analyze/derive/paths/steps.h"

#include "schema/thresholds.h"

void steps_clear(struct steps *steps)
{
    steps->list.count = steps->waits.count = 0;
}

void steps_free(struct steps *steps)
{
    free(steps->list.items);
    free(steps->waits.items);
    free(steps->spans.items);
    free((void *)steps->clues.items);
}

void steps_add(struct steps *steps, struct step step)
{
    if (step.dur <= 0)
        return;
    step.weight = step.weight ? step.weight : step.dur;
    if (!step.earliest_ts) {
        step.earliest_ts = step.from_ts;
        step.latest_ts = step.to_ts;
    }
    *ARRAY_PUSH(steps->list) = step;
}

struct step step_within(const struct stretch *stretch, enum cause_id cause, int64_t dur)
{
    return (struct step){.cause = &causes[cause],
                         .actor = stretch->actor,
                         .dur = dur,
                         .from_ts = stretch->from,
                         .to_ts = stretch->to,
                         .tie = stretch->tie};
}

static void shift_step(struct step *step, int64_t shift)
{
    step->from_ts += shift;
    step->to_ts += shift;
    step->earliest_ts += shift;
    step->latest_ts += shift;
}

void steps_shift(struct steps *steps, size_t first_step, size_t first_wait, int64_t shift)
{
    for (size_t i = first_step; shift && i < steps->list.count; i++)
        shift_step(&steps->list.items[i], shift);
    for (size_t i = first_wait; shift && i < steps->waits.count; i++)
        shift_step(&steps->waits.items[i], shift);
}

static struct step step_of(const struct clue *clue, const struct stretch *stretch, int64_t dur)
{
    bool is_instant = clue->kind != CLUE_STALL;
    return (struct step){.cause = clue->cause,
                         .detail = clue->detail,
                         .actor = is_process(stretch->actor) ? clue->actor : stretch->actor,
                         .dur = dur,
                         .count = clue->count,
                         .stack_id = clue->stack_id,
                         .stall_id = clue->id,
                         .from_ts = MAX_OF(clue->ts, stretch->from),
                         .to_ts = MIN_OF(clue->end, stretch->to),
                         .earliest_ts = is_instant ? stretch->from : 0,
                         .latest_ts = stretch->to,
                         .tie = stretch->tie,
                         .topic = clue->path_topic,
                         .is_of_process = is_process(clue->actor),
                         .usual = clue->is_unmounted ? clue->usual : 0};
}

/*
 * The link from a stall to whom it waited for, or NULL. That of a thread has the stall's own start.
 * That of another process is the reply which the thread read as it woke.
 */
static const struct clue *next_link(const struct window *window, const struct clue *stall)
{
    bool may_be_call =
        stall->cause == &causes[CAUSE_NET_WAIT] || stall->cause == &causes[CAUSE_PINNED];
    bool may_lead_on = may_be_call || stall->cause->traits & WAITS_FOR_THREAD ||
                       stall->cause == &causes[CAUSE_FILE_IO];
    if (!may_lead_on || is_process(stall->actor))
        return NULL;
    struct clues later = window_of(window, stall->actor, stall->ts, INT64_MAX);
    const struct clue *wait = NULL;
    for (size_t i = 0; i < later.count; i++) {
        const struct clue *clue = &later.items[i];
        if (clue->kind == CLUE_WAIT && clue->ts == stall->ts &&
            (clue->link.other.process || clue->link.owner ||
             clue->link.traits & WAIT_WAKER_INFERRED))
            wait = clue;
        if (clue->ts > stall->ts && !(may_be_call && stall->awaits_another))
            break;
        if (clue->ts < stall->end || clue->kind == CLUE_SAMPLE ||
            (clue->kind == CLUE_STALL && clue->cause->traits & (LACKS_CPU | IS_OF_MEMORY)))
            continue;
        return clue->kind == CLUE_REPLY && clue->link.span_id && clue->link.sent_ts < stall->end
                   ? clue
                   : wait;
    }
    return wait;
}

static bool takes_time(const struct clue *clue, enum clue_kind kind, const struct stretch *stretch)
{
    return clue->kind == kind && clue->end > stretch->from && clue->ts <= stretch->to &&
           (!stretch->counts || stretch->counts(stretch->context, clue));
}

/* A pause does not lengthen a wait for something outside the JVM that goes on after it. */
static bool outlasts(const struct clue *wait, const struct clue *pause)
{
    return wait->kind == CLUE_STALL && wait->cause->traits & OUTLASTS_PAUSE &&
           wait->ts <= pause->ts && wait->end > pause->end + CARRIER_DELAY;
}

/* Whether a stall of the whole process held this actor up. */
static bool holds_up(const struct clue *stall, const struct stretch *stretch, struct clues own)
{
    bool starves = is_starvation(stall);
    if (starves && !stretch->actor.vthread && !is_process(stretch->actor))
        return false;
    if (starves && stretch->tie.behind)
        return true;
    for (size_t i = 0; i < own.count; i++) {
        const struct clue *clue = &own.items[i];
        bool overlaps = clue->kind <= CLUE_SAMPLE && clue->end > stall->ts && clue->ts < stall->end;
        /* A thread that ran in a starvation, or was pinned in it, had a carrier itself. */
        if (starves ? overlaps && (!clue->is_unmounted || clue->end > stall->end + CARRIER_DELAY)
                    : outlasts(clue, stall))
            return false;
    }
    return true;
}

static void add_span(struct steps *steps, const struct stretch *stretch, const struct clue *clue,
                     int rank)
{
    struct span span = {
        .ts = MAX_OF(clue->ts, stretch->from), .end = MIN_OF(clue->end, stretch->to), .rank = rank};
    size_t at = steps->spans.count;
    *ARRAY_PUSH(steps->spans) = span;
    *ARRAY_PUSH(steps->clues) = clue;
    for (struct span *spans = steps->spans.items;
         at && (spans[at - 1].ts > span.ts ||
                (spans[at - 1].ts == span.ts && spans[at - 1].end < span.end));
         at--) {
        spans[at] = spans[at - 1];
        steps->clues.items[at] = steps->clues.items[at - 1];
    }
    steps->spans.items[at] = span;
    steps->clues.items[at] = clue;
}

static int64_t split_stalls(struct steps *steps, const struct window *window,
                            const struct stretch *stretch, struct clues own, struct clues shared)
{
    steps->spans.count = steps->clues.count = 0;
    for (size_t i = 0; i < own.count; i++)
        if (takes_time(&own.items[i], CLUE_STALL, stretch))
            add_span(steps, stretch, &own.items[i],
                     stretch->will_follow && next_link(window, &own.items[i]) ? 0
                                                                              : own.items[i].rank);
    for (size_t i = 0; i < shared.count; i++) {
        const struct clue *clue = &shared.items[i];
        if (clue->end > stretch->from && holds_up(clue, stretch, own))
            add_span(steps, stretch, clue, clue->rank);
    }
    sweep(steps->spans.items, steps->spans.count);

    int64_t left = stretch->to - stretch->from;
    for (size_t i = 0; i < steps->spans.count; i++) {
        const struct clue *clue = steps->clues.items[i];
        struct step step = step_of(clue, stretch, steps->spans.items[i].self_dur);
        step.next_link = next_link(window, clue);
        /* After its read, nothing shows that a virtual thread was waiting for a carrier. */
        if (is_process(clue->actor)) {
            step.tie.behind = is_starvation(clue);
            step.tie.inferred = step.tie.behind ? !stretch->tie.behind || stretch->tie.inferred
                                                : stretch->process_is_inferred;
        }
        left -= step.dur;
        steps_add(steps, step);
    }
    return left;
}

/* Gives up to `most` to the sums of fast faults, or else of brief I/O. Returns what they took. */
static int64_t split_sums(struct steps *steps, const struct stretch *stretch, struct clues own,
                          bool of_faults, int64_t most)
{
    int64_t given = 0;
    for (size_t i = 0; i < own.count && given < most; i++) {
        const struct clue *clue = &own.items[i];
        if (!takes_time(clue, CLUE_SUM, stretch) || !(clue->cause->traits & IS_FAULT) == of_faults)
            continue;
        struct step step = step_of(clue, stretch, MIN_OF(clue->amount, most - given));
        given += step.dur;
        steps_add(steps, step);
    }
    return given;
}

/*
 * Shares `time` among the samples whose cause has that trait, of which `all` is the sum; without
 * `steps`, returns that sum. A thread also runs inside a fault or a compaction, whose time is
 * counted already.
 */
static int64_t share_among_samples(struct steps *steps, const struct stretch *stretch,
                                   struct clues own, enum cause_trait trait, int64_t time,
                                   int64_t all)
{
    int64_t sum = 0, given = 0, stalled_until = INT64_MIN;
    for (size_t i = 0; i < own.count; i++) {
        const struct clue *clue = &own.items[i];
        if (clue->kind == CLUE_STALL)
            stalled_until = MAX_OF(stalled_until, clue->end);
        if (!takes_time(clue, CLUE_SAMPLE, stretch) || clue->ts < stalled_until ||
            !(clue->cause->traits & trait))
            continue;
        sum += clue->amount;
        if (!steps)
            continue;
        int64_t due =
            sum == all ? time : MIN_OF((int64_t)((double)time * (double)sum / (double)all), time);
        struct step step = step_of(clue, stretch, due - given);
        if (trait == IS_RUNNING)
            step.weight = clue->amount;
        else
            step.count = 0;
        steps_add(steps, step);
        given = due;
    }
    return sum;
}

/*
 * Where it is known that the thread ran, its samples only say where. Elsewhere each accounts for no
 * more than its period, since the thread may have waited briefly between them.
 */
static int64_t split_running(struct steps *steps, const struct stretch *stretch, struct clues own,
                             int64_t left, int64_t in_fast_faults, int64_t in_io)
{
    int64_t own_code = share_among_samples(NULL, stretch, own, IS_RUNNING, 0, 0);
    int64_t faulting = share_among_samples(NULL, stretch, own, IS_FAULT, 0, 0);
    int64_t sampled = own_code + MAX_OF(faulting - in_fast_faults, 0);
    int64_t running =
        stretch->running == RUNS_OTHERWISE
            ? MAX_OF(left - (stretch->blocked - in_io) - stretch->runnable, 0)
            : MIN_OF(sampled * (stretch->running == RUNS_NEAR_SAMPLES ? PERIODS_PER_SAMPLE : 1),
                     left);
    int64_t named = MIN_OF(running, PERIODS_PER_SAMPLE * (own_code + faulting)),
            in_own_code = named;
    if (faulting) {
        double share = (double)own_code / (double)(own_code + faulting);
        in_own_code = MIN_OF(named, (int64_t)(share * (double)(named + in_fast_faults)));
        share_among_samples(steps, stretch, own, IS_FAULT, named - in_own_code, faulting);
    }
    if (in_own_code)
        share_among_samples(steps, stretch, own, IS_RUNNING, in_own_code, own_code);
    steps_add(steps, step_within(stretch, CAUSE_ON_CPU, running - named));
    return left - running;
}

int64_t steps_split(struct steps *steps, const struct window *window, const struct stretch *stretch)
{
    if (stretch->to <= stretch->from)
        return 0;
    struct clues shared = window_of(window, process_of(stretch->actor), stretch->from, stretch->to);
    struct clues own = is_process(stretch->actor)
                           ? (struct clues){NULL, 0}
                           : window_of(window, stretch->actor, stretch->from, stretch->to);
    int64_t left = split_stalls(steps, window, stretch, own, shared);
    int64_t in_faults = split_sums(steps, stretch, own, true, left);
    left -= in_faults;
    int64_t in_io =
        split_sums(steps, stretch, own, false,
                   stretch->running == RUNS_OTHERWISE ? MIN_OF(left, stretch->blocked) : left);
    return split_running(steps, stretch, own, left - in_io, in_faults, in_io);
}
