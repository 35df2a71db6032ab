/* One request's time as steps, each with one cause. They never add up to more than was given. */
#pragma once

#include "analyze/derive/clues/window.h"
#include "common/sweep.h"

/* The evidence for a step, as in `request_path.link`. */
enum link_kind {
    LINK_OWN,
    LINK_HANDOFF,
    LINK_WAKER,
    LINK_OWNER,
    LINK_CONNECTION,
    LINK_OVERLAP,
};

/* How a step is tied to its request. */
struct tie {
    enum link_kind link;
    int depth;
    uint32_t via;  /* the wait that it lies in: a position in `waits`, plus one; or 0 */
    bool inferred; /* some link on the way is only overlap in time */
    bool behind;   /* it happened before the request's turn, to other work */
};

struct step {
    const struct cause *cause;
    const char *detail;
    struct actor actor;
    int64_t dur, count, stack_id;
    int64_t weight; /* what its samples stand for; else `dur` */
    int64_t stall_id, client_span_id;
    int64_t from_ts, to_ts;         /* of its clue; that of a sample is an instant */
    int64_t earliest_ts, latest_ts; /* its time lies between these, around any steps inside them */
    int64_t
        usual; /* of an unmounted wait that most requests have, how long it takes at other times */
    const struct clue *next_link; /* where the path goes on inside it, or NULL */
    struct tie tie;
    uint32_t topic; /* its clue's `path_topic`, or 0 */
    bool is_of_process;
};

/* All zeroes is empty, and it can be used again after steps_clear(). */
struct steps {
    ARRAY(struct step) list;
    ARRAY(struct step) waits; /* that were followed; the `actor` of each is whom it waited for */
    ARRAY(struct span) spans;
    ARRAY(const struct clue *) clues; /* of the spans */
};

/* What is known of a thread's time outside its stalls. */
enum running {
    RUNS_WHERE_SAMPLED,
    RUNS_NEAR_SAMPLES, /* it had work, though some brief waits may lie between them */
    RUNS_OTHERWISE,    /* all but `blocked` and `runnable` of it */
};

/* A time in which the request depended on one actor. */
struct stretch {
    struct actor actor;
    int64_t from, to;
    struct tie tie;
    bool process_is_inferred; /* so what stopped all of it is, too */
    bool will_follow;         /* so a wait that has a `next_link` gets all of its time */

    /* Which of the actor's clues may take time; NULL for all. */
    bool (*counts)(const void *context, const struct clue *clue);
    const void *context;

    enum running running;
    int64_t blocked, runnable; /* in waits under the threshold */
};

/* Adds the causes of a stretch, its process's stalls included. Returns the time that is left. */
int64_t steps_split(struct steps *steps, const struct window *window,
                    const struct stretch *stretch);

/* One without time is left out. If it has no `earliest_ts`, its bounds are those of its clue. */
void steps_add(struct steps *steps, struct step step);

/* A step that takes `dur` somewhere in the stretch. */
struct step step_within(const struct stretch *stretch, enum cause_id cause, int64_t dur);

/* Moves the steps and the waits from those positions on. */
void steps_shift(struct steps *steps, size_t first_step, size_t first_wait, int64_t shift);

void steps_clear(struct steps *steps);
void steps_free(struct steps *steps);
