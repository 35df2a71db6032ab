#include "record/sources/trace/stack_tallies.h"

#include <string.h>

#include "common/units.h"

/* A JVM puts other code at the same addresses, so a site holds only while stacks confirm it. */
#define CHECK_TIME SECOND
#define LIFE_TIME (3 * SECOND)
#define COUNT_MASK ((UINT64_C(1) << SITE_COUNT_BITS) - 1)

struct counted_stack {
    uint32_t *frames; /* NULL for a free slot */
    size_t frame_count;
    struct trace_row row; /* its `ts` is since when the next row counts */
    uint64_t written;
};

struct stack_tallies {
    struct output *output;
    const struct spec *specs;
    struct site_tally *shared;
    struct site_tally fresh;
    uint64_t generation;
    struct counted_stack stacks[SITE_TALLIES];
};

struct stack_tallies *stack_tallies_new(const struct source_context *context,
                                        struct site_tally *shared)
{
    struct stack_tallies *tallies = xcalloc(1, sizeof *tallies);
    tallies->output = context->output;
    tallies->specs = context->options->traces.items;
    tallies->shared = shared;
    return tallies;
}

void stack_tallies_free(struct stack_tallies *tallies)
{
    for (size_t i = 0; tallies && i < SITE_TALLIES; i++)
        free(tallies->stacks[i].frames);
    free(tallies);
}

static void write_row(struct stack_tallies *tallies, struct counted_stack *counted, uint64_t tally)
{
    struct encoder *encoder = output_encoder(tallies->output);
    counted->row.count = (int64_t)((tally & COUNT_MASK) - counted->written);
    counted->written = tally & COUNT_MASK;
    if (!counted->row.count)
        return;
    counted->row.stack_id =
        encoder_stack(encoder, counted->frames, counted->frame_count, STACK_WHOLE);
    encoder_add(encoder, &trace_type, &counted->row);
}

static void retire(struct stack_tallies *tallies, size_t slot)
{
    struct counted_stack *counted = &tallies->stacks[slot];
    write_row(tallies, counted,
              __atomic_exchange_n(&tallies->shared[slot].tally, 0, __ATOMIC_SEQ_CST));
    free(counted->frames);
    *counted = (struct counted_stack){0};
}

/* False for a stack that its words cannot tell from every other. */
static bool describe(struct site_tally *site, const struct event *event)
{
    const struct walk *walk = event->walk;
    const struct ring_stack *stack = walk->stack;
    if (walk->state != STACK_WHOLE || walk->word_count > MAX_STACK_WORDS ||
        stack->chunks.each[0].sp)
        return false;
    struct site_start start = {.sp = stack->sp,
                               .pc = stack->pc,
                               .link = stack->link,
                               .anchor_sp = stack->anchor_sp,
                               .anchor_pc = stack->anchor_pc,
                               .serial = event->raw->serial,
                               .probe = event->raw->trace.probe,
                               .epoch = stack->flags & STACK_HAS_EPOCH ? stack->epoch : 0,
                               .is_virtual = event->raw->vthread != 0};
    site->key = site_key(&start);
    site->fp = walk_holds(walk, stack->fp) ? stack->fp : 0;
    site->anchor_fp = stack->anchor_sp && walk_holds(walk, stack->anchor_fp) ? stack->anchor_fp : 0;
    site->word_count = (__u32)walk->word_count;
    for (size_t i = 0; i < walk->word_count; i++) {
        if (walk->words[i].address % sizeof *site->words)
            return false;
        site->offsets[i] = (__s32)(walk->words[i].address - stack->sp);
        site->words[i] = walk->words[i].value;
    }
    return true;
}

static bool is_same_site(const struct site_tally *a, const struct site_tally *b)
{
    return a->key == b->key && a->fp == b->fp && a->anchor_fp == b->anchor_fp &&
           a->word_count == b->word_count &&
           memcmp(a->offsets, b->offsets, a->word_count * sizeof *a->offsets) == 0 &&
           memcmp(a->words, b->words, a->word_count * sizeof *a->words) == 0;
}

static void publish(struct stack_tallies *tallies, size_t slot, const struct event *event)
{
    const struct walk *walk = event->walk;
    struct counted_stack *counted = &tallies->stacks[slot];
    *counted =
        (struct counted_stack){.frames = xmemdup(walk->frames, walk->count * sizeof *walk->frames),
                               .frame_count = walk->count,
                               .row = {EVENT_FIELDS(event), .source = "trace",
                                       .name = tallies->specs[event->raw->trace.probe].label}};
    counted->row.vthread = counted->row.vthread ? -1 : 0; /* any that this carrier runs */
    tallies->shared[slot] = tallies->fresh;
    tallies->generation = tallies->generation % (UINT64_MAX >> SITE_COUNT_BITS) + 1;
    __atomic_store_n(&tallies->shared[slot].tally, tallies->generation << SITE_COUNT_BITS,
                     __ATOMIC_SEQ_CST);
}

void stack_tallies_learn(struct stack_tallies *tallies, const struct event *event)
{
    const struct walk *walk = event->walk;
    struct site_tally *fresh = &tallies->fresh;
    if (!describe(fresh, event))
        return;
    fresh->check_ts = walk->stack->ts + CHECK_TIME;
    fresh->end_ts = walk->stack->ts + LIFE_TIME;
    size_t free_slot = SITE_TALLIES;
    for (size_t i = 0; i < SITE_TRIES; i++) {
        size_t slot = (fresh->key + i) % SITE_TALLIES;
        struct counted_stack *counted = &tallies->stacks[slot];
        struct site_tally *site = &tallies->shared[slot];
        if (counted->frames && is_same_site(site, fresh)) {
            if (counted->frame_count == walk->count &&
                memcmp(counted->frames, walk->frames, walk->count * sizeof *walk->frames) == 0) {
                site->end_ts = fresh->end_ts;
                site->check_ts = fresh->check_ts;
                return;
            }
            retire(tallies, slot);
        }
        if (!counted->frames && free_slot == SITE_TALLIES)
            free_slot = slot;
    }
    if (free_slot < SITE_TALLIES)
        publish(tallies, free_slot, event);
}

void stack_tallies_write(struct stack_tallies *tallies, int64_t now)
{
    for (size_t slot = 0; slot < SITE_TALLIES; slot++) {
        struct counted_stack *counted = &tallies->stacks[slot];
        const struct site_tally *site = &tallies->shared[slot];
        if (counted->frames && site->end_ts < (uint64_t)now)
            retire(tallies, slot);
        else if (counted->frames)
            write_row(tallies, counted, __atomic_load_n(&site->tally, __ATOMIC_SEQ_CST));
        counted->row.ts = now;
    }
}
