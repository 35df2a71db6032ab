#include "analyze/derive/paths/follow.h"

#include "schema/thresholds.h"

enum {
    MAX_DEPTH = 32 /* of waits in waits; only a damaged recording has a cycle */
};

/* Where on a request's path the follower is. */
struct scope {
    struct follower *follower;
    const struct served *request;
    enum account account;
    struct tie tie;
    const struct step *wait;   /* that the legs explain, or NULL */
    const struct scope *outer; /* in which that wait is */
};

static void follow_request(const struct scope *scope);
static int64_t follow_legs(const struct scope *scope, size_t first);
static int64_t follow_leg(const struct scope *outer, const struct leg *leg);
static int64_t guess_at_wait(const struct scope *scope, size_t first_step, int64_t left);

void follower_free(struct follower *follower)
{
    steps_free(&follower->steps);
    free(follower->legs.list.items);
    free(follower->called_spans.items);
    free((void *)follower->guesser.clues.items);
    for (int i = 0; i < ACCOUNT_COUNT; i++)
        backlogs_free(&follower->backlogs[i]);
}

/* The scope one level deeper, in which `wait` is for `actor`. */
static struct scope inside(const struct scope *scope, struct step wait, struct actor actor,
                           enum link_kind link)
{
    struct steps *steps = &scope->follower->steps;
    struct scope inner = *scope;
    inner.tie = wait.tie;
    wait.actor = actor;
    wait.tie.link = inner.tie.link = link;
    *ARRAY_PUSH(steps->waits) = wait;
    inner.tie.via = (uint32_t)steps->waits.count;
    inner.tie.depth++;
    return inner;
}

/* Follows a call into the process that served it. Returns what is left of the wait's time. */
static int64_t follow_call(const struct scope *scope, struct step wait, const struct clue *reply)
{
    struct follower *follower = scope->follower;
    struct query *row = follower->called_request;
    if (!row || !reply->link.span_id || scope->tie.depth >= MAX_DEPTH)
        return wait.dur;
    struct served called;
    if (!query_look_up(row, reply->link.span_id) ||
        !served_find(follower->requests, query_int(row, 0), &called))
        return wait.dur;
    int64_t shift = query_int(row, 1);
    called.is_delayed = scope->request->is_delayed;
    called.ts = MAX_OF(called.ts, wait.from_ts - shift);
    called.end = MIN_OF(MIN_OF(called.end, wait.to_ts - shift), called.ts + wait.dur);
    if (called.ts >= called.end || !called.read_ts)
        return wait.dur;
    called.read_ts = MIN_OF(MAX_OF(called.read_ts, called.ts), called.end);
    wait.client_span_id = reply->id;
    struct scope inner = inside(scope, wait, called.reader, LINK_CONNECTION);
    inner.request = &called;
    inner.wait = NULL;
    inner.outer = NULL;
    size_t first_step = follower->steps.list.count, first_wait = follower->steps.waits.count;
    follow_request(&inner);
    steps_shift(&follower->steps, first_step, first_wait, shift);
    return wait.dur - (called.end - called.ts);
}

static void follow_wait(const struct scope *scope, size_t at)
{
    struct follower *follower = scope->follower;
    struct step wait = follower->steps.list.items[at];
    int64_t left;
    if (wait.next_link->kind == CLUE_REPLY) {
        left = follow_call(scope, wait, wait.next_link);
    } else {
        size_t first = follower->legs.list.count, first_step = follower->steps.list.count;
        struct scope around = *scope;
        around.wait = &wait;
        around.outer = scope;
        legs_of_wait(&follower->legs, wait.next_link, scope->request->read_ts,
                     wait.to_ts - wait.dur, wait.to_ts);
        bool is_doubtful = wait.actor.vthread;
        for (size_t i = first; i < follower->legs.list.count; i++)
            is_doubtful |= follower->legs.list.items[i].kind == LEG_LOST;
        left = follow_legs(&around, first);
        if (is_doubtful)
            left = guess_at_wait(&around, first_step, left);
    }
    follower->steps.list.items[at].dur = follower->steps.list.items[at].weight = left;
}

/* Returns the time that is left. */
static int64_t follow_stretch(const struct scope *scope, struct stretch *stretch)
{
    struct follower *follower = scope->follower;
    struct steps *steps = &follower->steps;
    size_t first = steps->list.count;
    stretch->will_follow = scope->account == ROOT_ACCOUNT && stretch->tie.depth < MAX_DEPTH;
    int64_t left = steps_split(steps, follower->legs.window, stretch);
    for (size_t i = first, end = steps->list.count; i < end; i++) {
        follower->has_roots |= steps->list.items[i].next_link != NULL;
        if (steps->list.items[i].next_link && stretch->will_follow)
            follow_wait(scope, i);
    }
    return left;
}

/* An inferred link can lead back to a thread whose wait is being explained. */
static bool is_waiting(const struct scope *scope, struct actor actor)
{
    for (; scope; scope = scope->outer)
        if (scope->wait && actor_equals(scope->wait->actor, actor))
            return true;
    return false;
}

static bool is_unusual(const void *context, const struct clue *clue)
{
    (void)context;
    return clue->is_unusual;
}

/* Follows the likeliest actor, or else what stopped the process. Returns the time that is left. */
static int64_t follow_guess(const struct scope *scope, struct stretch stretch)
{
    struct follower *follower = scope->follower;
    const struct served *request = scope->request;
    int64_t length = stretch.to - stretch.from;
    struct question question = {.from = stretch.from,
                                .to = stretch.to,
                                .error = request->error,
                                .least = MAX_OF((length - follower->median) / LEAST_EXPLAINED_PART,
                                                follower->long_time / 4),
                                .process = request->reader.process,
                                .of_threads = request->read_ts != 0};
    struct guess guess;
    if (!request->is_delayed || length < question.least ||
        !guess_actor(&follower->guesser, follower->legs.window, &question, &guess))
        guess = (struct guess){.actor = process_of(request->reader)};
    stretch.actor = guess.actor;
    stretch.from += guess.shift;
    stretch.to += guess.shift;
    stretch.tie.inferred = true;
    stretch.tie.link = LINK_OVERLAP;
    stretch.counts = is_unusual;
    stretch.running = RUNS_WHERE_SAMPLED;
    size_t first_step = follower->steps.list.count, first_wait = follower->steps.waits.count;
    int64_t left = follow_stretch(scope, &stretch);
    steps_shift(&follower->steps, first_step, first_wait, -guess.shift);
    return left;
}

/*
 * The links left most of the scope's wait unexplained. If an unusual root fills more of it, and
 * ends with it, that takes the place of the steps from `first_step` on. Returns the time that is
 * left.
 */
static int64_t guess_at_wait(const struct scope *scope, size_t first_step, int64_t left)
{
    struct follower *follower = scope->follower;
    const struct step *wait = scope->wait;
    /* A carrier woken for other work can make a virtual thread's wait seem to end early. */
    struct question question = {.from = wait->to_ts - wait->dur,
                                .to = wait->to_ts,
                                .error = wait->actor.vthread ? CARRIER_DELAY : 0,
                                .least = MAX_OF(wait->dur - left, wait->dur / LEAST_EXPLAINED_PART),
                                .process = wait->actor.process,
                                .of_threads = true,
                                .of_roots = true,
                                .earliest_call = scope->request->read_ts};
    struct guess guess;
    if (!scope->request->is_delayed || left < MAX_OF(follower->long_time, wait->dur / 2) ||
        !guess_actor(&follower->guesser, follower->legs.window, &question, &guess) ||
        is_waiting(scope, guess.actor))
        return left;
    follower->steps.list.count = first_step;
    if (guess.reply) {
        struct leg call = {
            LEG_CALL,        guess.actor,  MAX_OF(guess.reply->link.sent_ts, question.from),
            guess.reply->ts, LINK_OVERLAP, true,
            guess.reply};
        return wait->dur - (call.to - call.from) + follow_leg(scope, &call);
    }
    struct scope inner = inside(scope, *wait, guess.actor, LINK_OVERLAP);
    inner.tie.inferred = true;
    return follow_stretch(&inner,
                          &(struct stretch){guess.actor, question.from, question.to, inner.tie,
                                            .process_is_inferred = true, .counts = is_unusual});
}

/* In a queue, a request is charged with what held up the thread, but not with its ordinary work. */
static bool held_up_thread(const void *context, const struct clue *clue)
{
    const struct scope *scope = context;
    if (clue->is_unmounted && clue->ts <= scope->request->ts &&
        clue->cause == &causes[CAUSE_NET_WAIT])
        return false; /* it waited for this very request */
    if (clue->is_unusual || clue->cause->traits & LACKS_CPU)
        return true;
    struct clues around = window_of(scope->follower->legs.window, clue->actor, clue->ts, clue->ts);
    for (size_t i = 0; i < around.count; i++)
        if (around.items[i].kind == CLUE_LONG_SERVICE && around.items[i].end >= clue->end)
            return true;
    return false;
}

/* Returns the time that is left. Before the read, the own account calls any queue `queued`. */
static int64_t follow_queue(const struct scope *scope, struct stretch stretch, bool is_of_pool)
{
    struct follower *follower = scope->follower;
    follower->has_roots |= is_of_pool;
    is_of_pool &= scope->account == ROOT_ACCOUNT || stretch.from >= scope->request->read_ts;
    struct step queue = step_within(&stretch, is_of_pool ? CAUSE_POOL_QUEUE : CAUSE_QUEUED, 0);
    if (is_of_pool) {
        queue.topic = thread_pools_number(follower->legs.pools, stretch.actor);
        queue.dur = stretch.to - stretch.from;
    }
    if (is_of_pool && scope->account == ROOT_ACCOUNT)
        stretch.tie = inside(scope, queue, stretch.actor, LINK_HANDOFF).tie;
    stretch.tie.behind = true;
    stretch.counts = held_up_thread;
    stretch.context = scope;
    queue.dur = follow_stretch(scope, &stretch);
    if (scope->wait && !is_of_pool)
        return queue.dur;
    steps_add(&follower->steps, queue);
    return 0;
}

/* Time in which no thread had the request. It has the stack of the code that awaited it. */
static void add_delay(const struct scope *scope, const struct stretch *stretch,
                      const struct leg *leg)
{
    struct step step = step_within(stretch, leg->kind == LEG_CALL ? CAUSE_NET_WAIT : CAUSE_SLEEP,
                                   leg->to - leg->from);
    step.stack_id = scope->wait ? scope->wait->stack_id : 0;
    step.topic = scope->wait ? scope->wait->topic : 0;
    step.client_span_id = leg->reply ? leg->reply->id : 0;
    step.count = 1;
    scope->follower->has_roots |= leg->reply && leg->reply->link.span_id;
    if (leg->reply && scope->account == ROOT_ACCOUNT)
        step.dur = follow_call(scope, step, leg->reply);
    steps_add(&scope->follower->steps, step);
}

/* Returns the time that is left. */
static int64_t follow_leg(const struct scope *outer, const struct leg *leg)
{
    /* A timer that may as well be a periodic one says less than the wait itself. */
    bool is_vague = leg->kind == LEG_LOST || (leg->kind == LEG_TIMER && leg->inferred);
    if (outer->wait && (is_vague || is_waiting(outer, leg->actor)))
        return leg->to - leg->from;
    struct scope scope = outer->wait ? inside(outer, *outer->wait, leg->actor, leg->link) : *outer;
    if (leg->link != LINK_OWN)
        scope.tie.link = leg->link;
    scope.tie.inferred |= leg->inferred;
    struct stretch stretch = {leg->actor, leg->from, leg->to, scope.tie,
                              .process_is_inferred =
                                  outer->wait ? scope.tie.inferred : outer->tie.inferred};
    switch (leg->kind) {
    case LEG_WORK:
        stretch.running = RUNS_NEAR_SAMPLES;
        return follow_stretch(&scope, &stretch);
    case LEG_QUEUE:
    case LEG_POOL_QUEUE:
        return follow_queue(&scope, stretch, leg->kind == LEG_POOL_QUEUE);
    case LEG_LOST:
        return follow_guess(&scope, stretch);
    default:
        add_delay(&scope, &stretch, leg);
        return 0;
    }
}

/* Follows the legs from that position on, and takes them off. Returns the time that is left. */
static int64_t follow_legs(const struct scope *scope, size_t first)
{
    struct legs *legs = &scope->follower->legs;
    int64_t left = 0;
    for (size_t i = legs->list.count; i-- > first;) {
        struct leg leg = legs->list.items[i];
        left += follow_leg(scope, &leg);
    }
    legs->list.count = first;
    return left;
}

static void follow_until_read(const struct scope *scope)
{
    struct follower *follower = scope->follower;
    const struct served *request = scope->request;
    struct steps *steps = &follower->steps;
    size_t first = follower->legs.list.count;
    legs_before_read(&follower->legs, request->reader, request->ts, request->read_ts);
    follow_legs(scope, first);
    if (!request->is_delayed || scope->tie.depth)
        return;
    struct backlogs *backlogs = &follower->backlogs[scope->account];
    backlogs_note(backlogs, request, steps, follower->long_time);
    if (backlogs_charge(backlogs, request, steps, follower->median) || steps->list.count != 1 ||
        steps->list.items[0].cause != &causes[CAUSE_QUEUED] ||
        steps->list.items[0].dur < follower->long_time)
        return;
    /* Nothing that its reader did explains it. It may have waited for an acceptor or a carrier. */
    int64_t left = follow_guess(scope, (struct stretch){request->reader, request->ts,
                                                        request->read_ts, .tie.behind = true});
    steps->list.items[0].dur = steps->list.items[0].weight = left;
}

/* A thread that went idle, or served others, had handed the request on. */
static bool stayed_with_reader(const struct follower *follower, const struct served *request)
{
    if (request->reader.vthread)
        return actor_equals(request->reader, request->writer);
    struct clues clues =
        window_of(follower->legs.window, request->reader, request->read_ts, request->end);
    for (size_t i = 0; i < clues.count && request->is_undivided; i++)
        if (clues.items[i].kind == CLUE_IDLE && clues.items[i].ts >= request->read_ts &&
            clues.items[i].ts < request->end)
            return false;
    return request->is_undivided;
}

static void add_serving_legs(struct follower *follower, const struct served *request,
                             bool has_stayed)
{
    if (has_stayed)
        *ARRAY_PUSH(follower->legs.list) = (struct leg){LEG_WORK, request->reader, request->read_ts,
                                                        request->end, .link = LINK_OWN};
    else
        legs_after_read(&follower->legs, request->reader,
                        request->is_unanswered ? (struct actor){0} : request->writer,
                        request->read_ts, request->end);
}

/*
 * While mounts are not watched, nothing shows why a virtual thread was off its carrier. A guess
 * then takes the place of its own steps, if it explains more. Returns the time that is left.
 */
static int64_t follow_vthread(const struct scope *scope, struct stretch *stretch)
{
    struct steps *steps = &scope->follower->steps;
    size_t first = steps->list.count;
    int64_t left = follow_stretch(scope, stretch);
    if (!scope->request->is_delayed ||
        left < MAX_OF(scope->follower->long_time, (stretch->to - stretch->from) / 2))
        return left;
    steps->list.count = first;
    int64_t left_by_guess = follow_guess(scope, *stretch);
    if (left_by_guess < left)
        return left_by_guess;
    steps->list.count = first;
    return follow_stretch(scope, stretch);
}

static void follow_request(const struct scope *scope)
{
    struct follower *follower = scope->follower;
    const struct served *request = scope->request;
    struct stretch stretch = {request->reader, request->read_ts, request->end, .tie = scope->tie,
                              .process_is_inferred = scope->tie.inferred};
    follow_until_read(scope);
    int64_t left;
    if (stayed_with_reader(follower, request)) {
        bool knows_waits = request->brief_blocked >= 0;
        stretch.running = knows_waits ? RUNS_OTHERWISE : RUNS_WHERE_SAMPLED;
        stretch.blocked = request->brief_blocked;
        stretch.runnable = request->brief_runnable;
        left = (request->reader.vthread ? follow_vthread : follow_stretch)(scope, &stretch);
        int64_t runnable = knows_waits ? MIN_OF(left, request->brief_runnable) : 0;
        steps_add(&follower->steps, step_within(&stretch, CAUSE_RUN_QUEUE, runnable));
        left -= runnable;
    } else {
        size_t first = follower->legs.list.count;
        add_serving_legs(follower, request, false);
        left = follow_legs(scope, first);
    }
    steps_add(&follower->steps, step_within(&stretch, CAUSE_UNEXPLAINED, left));
}

/* Notes the calls in the legs from that position on, and takes those off. Brief waits count too. */
static void find_calls(struct follower *follower, const struct served *request, size_t first,
                       int depth)
{
    struct legs *legs = &follower->legs;
    for (size_t i = legs->list.count; i-- > first && depth < MAX_DEPTH;) {
        struct leg leg = legs->list.items[i];
        if (leg.reply && leg.reply->link.span_id)
            *ARRAY_PUSH(follower->called_spans) = leg.reply->link.span_id;
        struct clues clues = window_of(legs->window, leg.actor, leg.from, leg.to);
        for (size_t at = 0; leg.kind == LEG_WORK && at < clues.count; at++) {
            const struct clue *clue = &clues.items[at];
            size_t inner = legs->list.count;
            if (clue->kind == CLUE_REPLY && clue->link.span_id && clue->link.sent_ts >= leg.from &&
                actor_equals(clue->link.other, leg.actor))
                *ARRAY_PUSH(follower->called_spans) = clue->link.span_id;
            if (clue->kind != CLUE_WAIT || clue->ts < leg.from || clue->end > leg.to ||
                !wait_is_for_task(legs, clue))
                continue;
            legs_of_wait(legs, clue, request->read_ts, clue->ts, clue->end);
            find_calls(follower, request, inner, depth + 1);
        }
    }
    legs->list.count = first;
}

void follow(struct follower *follower, const struct served *request, enum account account)
{
    struct scope scope = {follower, request, .account = account};
    steps_clear(&follower->steps);
    follower->has_roots = false;
    follower->called_spans.count = 0;
    if (request->read_ts) {
        follow_request(&scope);
    } else {
        struct stretch whole = {
            .from = request->ts, .to = request->end, .process_is_inferred = true};
        steps_add(&follower->steps,
                  step_within(&whole, CAUSE_UNEXPLAINED, follow_guess(&scope, whole)));
    }
    if (request->is_delayed)
        backlogs_charge_late_mounts(&follower->backlogs[account], request, &follower->steps,
                                    follower->long_time);
    if (follower->called_request && request->read_ts && account == OWN_ACCOUNT) {
        add_serving_legs(follower, request, stayed_with_reader(follower, request));
        find_calls(follower, request, 0, 0);
    }
}
