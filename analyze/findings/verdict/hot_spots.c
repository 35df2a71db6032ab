/*
 * Finds the methods that gather the CPU time below them. It goes down the call tree of the samples
 * from its roots, and stops at the first method where the slow requests' excess spreads out:
 *
 *     handle 100%               one callee holds most, and normal requests run here too
 *       query 95%               one callee holds most
 *         scanTable 90%         gathers: no callee holds most, and no leaf is hot
 *           decode 25%, compare 20%, hash 15%, copy 15%, match 15%
 *
 * It goes on past a method with hot leaves, past a dispatcher, and past one whose few callees run
 * in different requests. Time that nothing gathers stays with its leaves.
 */
#include "analyze/findings/verdict/stack_times.h"
#include "schema/thresholds.h"

enum {
    MAX_DEPTH = 256,
    MIXING_PART =
        4, /* Unrelated callees meet in one request this many times less than by chance. */
};

struct search {
    struct stack_times *times;
    double excess;                 /* of all samples */
    double normal_ns[OWNER_COUNT]; /* of all causes, by the owner of their call paths */
    double *normal_below;          /* likewise, by each method in them */
    uint8_t *marks;                /* by stack: one of enum mark */
};

enum mark {
    ELSEWHERE,
    IN_LARGEST_CALLEE,
    IN_OTHER_CALLEE,
};

/* A method in the call tree, with its stacks sorted by callee. Its own time has the key 0. */
struct node {
    const struct path_frame *frame;
    struct keyed_stack *stacks;
    size_t count;
    double excess, samples;
    double largest[3]; /* the excess of its callees */
    uint64_t largest_callee;
    double normal_in_same_work; /* in the callees that have a real part of the excess */
};

static double excess_of(const struct search *search, const struct keyed_stack *stacks, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += stack_excess(search->times, &search->times->list.items[stacks[i].at]);
    return MAX_OF(sum, 0);
}

/* Keeps `largest` in falling order. */
static void keep_largest(double largest[3], double value)
{
    for (int i = 0; i < 3; i++) {
        double less = MIN_OF(largest[i], value);
        largest[i] = MAX_OF(largest[i], value);
        value = less;
    }
}

static void measure_callees(const struct search *search, struct node *node)
{
    for (size_t i = 0, alike; i < node->count; i += alike) {
        alike = keyed_stacks_alike(node->stacks + i, node->count - i);
        double excess = excess_of(search, node->stacks + i, alike);
        if (excess > node->largest[0])
            node->largest_callee = node->stacks[i].key;
        keep_largest(node->largest, excess);
        for (size_t j = i; j < i + alike; j++) {
            const struct stack_time *stack = &search->times->list.items[node->stacks[j].at];
            node->samples += stack->slow_count;
            node->normal_in_same_work += excess >= REAL_SHARE * node->excess ? stack->normal_ns : 0;
        }
    }
}

static bool has_hot_leaves(const struct search *search, const struct node *node)
{
    struct keyed_stack *leaves = xmemdup(node->stacks, node->count * sizeof *leaves);
    for (size_t i = 0; i < node->count; i++)
        leaves[i].key =
            stack_frame(search->times, &search->times->list.items[leaves[i].at], 0)->method;
    keyed_stacks_sort(leaves, node->count);
    double largest[3] = {0};
    for (size_t i = 0, alike; i < node->count; i += alike) {
        alike = keyed_stacks_alike(leaves + i, node->count - i);
        if (leaves[i].key != node->frame->method)
            keep_largest(largest, excess_of(search, leaves + i, alike) / node->excess);
    }
    free(leaves);
    return largest[0] >= HOT_LEAF_SHARE ||
           (largest[1] >= HOT_LEAF_SHARE / 2 && largest[0] + largest[1] >= MOST_OF_CPU);
}

/* Whether requests have samples either in its largest callee or in the others, and seldom in both.
 */
static bool callees_run_apart(const struct search *search, const struct node *node)
{
    const struct stack_times *times = search->times;
    for (size_t i = 0; i < node->count; i++)
        search->marks[node->stacks[i].at] =
            node->stacks[i].key == node->largest_callee ? IN_LARGEST_CALLEE : IN_OTHER_CALLEE;
    double samples[3] = {0}, mixed = 0, paired = 0;
    for (size_t i = 0; i < times->slow.count; i++) {
        const struct slow_part *part = &times->slow.items[i];
        samples[search->marks[part->stack]] += (double)part->count;
        if (i + 1 < times->slow.count && part[1].request_id == part->request_id)
            continue;
        double both = samples[IN_LARGEST_CALLEE] + samples[IN_OTHER_CALLEE];
        if (both > 1) {
            mixed += samples[IN_LARGEST_CALLEE] * samples[IN_OTHER_CALLEE] / (both - 1);
            paired += both;
        }
        samples[IN_LARGEST_CALLEE] = samples[IN_OTHER_CALLEE] = 0;
    }
    for (size_t i = 0; i < node->count; i++)
        search->marks[node->stacks[i].at] = ELSEWHERE;
    double share = MIN_OF(node->largest[0] / node->excess, 1);
    return MIXING_PART * mixed < paired * share * (1 - share);
}

static bool spreads_out(const struct search *search, const struct node *node, bool may_dispatch)
{
    double most = MOST_OF_CPU * node->excess;
    if ((node->largest_callee && node->largest[0] >= most) || has_hot_leaves(search, node))
        return false;
    bool has_few_callees = node->largest[0] + node->largest[1] + node->largest[2] >= most;
    return !(has_few_callees || may_dispatch) || !callees_run_apart(search, node);
}

/* A method gets the samples of all its callers, so one of them does not decide alone. */
static bool spreads_out_for_all(const struct search *search, const struct path_frame *frame)
{
    const struct stack_times *times = search->times;
    FREED struct keyed_stack *stacks = xcalloc(times->list.count + 1, sizeof *stacks);
    struct node node = {.frame = frame, .stacks = stacks};
    for (size_t i = 0; i < times->list.count; i++) {
        const struct stack_time *stack = &times->list.items[i];
        bool counts = stack->cause == CAUSE_ON_CPU && stack_excess(times, stack) > 0;
        size_t above = counts ? stack->depth : 0;
        while (above && stack_frame(times, stack, above - 1)->method != frame->method)
            above--;
        if (above)
            stacks[node.count++] = (struct keyed_stack){
                above > 1 ? stack_frame(times, stack, above - 2)->method : 0, i};
    }
    node.excess = excess_of(search, stacks, node.count);
    keyed_stacks_sort(stacks, node.count);
    measure_callees(search, &node);
    return spreads_out(search, &node, false);
}

static bool gathers(const struct search *search, const struct node *node)
{
    double normal = search->normal_below[node->frame->method],
           all = MAX_OF(search->normal_ns[node->frame->owner], 1);
    return node->samples >= LEAST_GATHERED_SAMPLES && normal < DISPATCHER_SHARE * all &&
           normal - node->normal_in_same_work < DISPATCHER_OTHER_SHARE * all &&
           spreads_out(search, node, normal >= DISPATCHER_OTHER_SHARE * all) &&
           spreads_out_for_all(search, node->frame);
}

/* The stacks have the same first `depth` methods, from their roots. */
static void descend(struct search *search, struct keyed_stack *stacks, size_t count, size_t depth)
{
    struct stack_times *times = search->times;
    struct node node = {
        .stacks = stacks, .count = count, .excess = excess_of(search, stacks, count)};
    if (node.excess <= REAL_SHARE * search->excess || depth > MAX_DEPTH)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct stack_time *stack = &times->list.items[stacks[i].at];
        node.frame = depth ? stack_frame(times, stack, stack->depth - depth) : NULL;
        stacks[i].key =
            depth < stack->depth ? stack_frame(times, stack, stack->depth - depth - 1)->method : 0;
    }
    keyed_stacks_sort(stacks, count);
    measure_callees(search, &node);
    if (node.frame && gathers(search, &node)) {
        /* A leaf has nothing below it to gather. */
        if (stacks[count - 1].key)
            idmap_set(&times->gatherers, node.frame->method, 1);
        for (size_t i = 0; i < count; i++)
            times->list.items[stacks[i].at].level = times->list.items[stacks[i].at].depth - depth;
        return;
    }
    for (size_t i = 0, alike; i < count; i += alike) {
        alike = keyed_stacks_alike(stacks + i, count - i);
        if (stacks[i].key)
            descend(search, stacks + i, alike, depth + 1);
    }
}

static void sum_normal_time(struct search *search)
{
    const struct stack_times *times = search->times;
    size_t *last_stack = xcalloc(intern_count(&times->paths.methods) + 1, sizeof *last_stack);
    for (size_t i = 0; i < times->list.count; i++) {
        const struct stack_time *stack = &times->list.items[i];
        search->normal_ns[stack_frame(times, stack, 0)->owner] += stack->normal_ns;
        for (size_t level = 0; level < stack->depth; level++) {
            /* A method that recurses counts once. */
            uint32_t method = stack_frame(times, stack, level)->method;
            search->normal_below[method] += last_stack[method] == i + 1 ? 0 : stack->normal_ns;
            last_stack[method] = i + 1;
        }
    }
    free(last_stack);
}

void hot_spots_gather(struct stack_times *times)
{
    struct search search = {
        times, .normal_below = xcalloc(intern_count(&times->paths.methods) + 1, sizeof(double)),
        .marks = xcalloc(times->list.count + 1, 1)};
    sum_normal_time(&search);
    /* The callers in the JDK and in native code are those of every thread. */
    ARRAY(struct keyed_stack) stacks = {0};
    for (size_t i = 0; i < times->list.count; i++)
        if (times->list.items[i].cause == CAUSE_ON_CPU &&
            stack_frame(times, &times->list.items[i], 0)->owner >= OWNER_LIBRARY)
            *ARRAY_PUSH(stacks) = (struct keyed_stack){.at = i};
    search.excess = excess_of(&search, stacks.items, stacks.count);
    descend(&search, stacks.items, stacks.count, 0);
    free(stacks.items);
    free(search.normal_below);
    free(search.marks);
}
