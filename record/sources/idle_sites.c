#include "record/sources/idle_sites.h"

#include <string.h>

struct kept_site {
    uint32_t id;
    const char *cause;
    uint32_t *frames;
    size_t frame_count;
    uint64_t segment; /* in which `stack_id` holds */
    int64_t stack_id;
};

struct idle_sites {
    struct idle_site *shared;
    uint32_t generation;
    struct kept_site kept[MAX_IDLE_SITES];
};

struct idle_sites *idle_sites_new(struct settings *settings)
{
    struct idle_sites *sites = xcalloc(1, sizeof *sites);
    sites->shared = settings->idle_sites;
    return sites;
}

void idle_sites_free(struct idle_sites *sites)
{
    for (size_t i = 0; sites && i < MAX_IDLE_SITES; i++)
        free(sites->kept[i].frames);
    free(sites);
}

void idle_sites_add(struct idle_sites *sites, const struct event *event, const char *cause)
{
    const struct walk *walk = event->walk;
    /* With more frames than marks, two places could pass for one. */
    if (walk->state != STACK_WHOLE || event->raw->vthread || !walk->mark_count ||
        walk->mark_count > MAX_IDLE_MARKS)
        return;
    uint32_t slot = idle_site_slot(event->raw->serial, walk->stack->sp);
    struct kept_site *kept = &sites->kept[slot];
    struct idle_site *site = &sites->shared[slot];
    /* Events that are on their way have the id that it has now. */
    bool is_known = kept->cause == cause && kept->frame_count == walk->count &&
                    memcmp(kept->frames, walk->frames, walk->count * sizeof *walk->frames) == 0;
    __atomic_store_n(&site->id, 0, __ATOMIC_SEQ_CST);
    site->serial = event->raw->serial;
    site->sp = walk->stack->sp;
    site->pc = walk->stack->pc;
    site->mark_count = (__u32)walk->mark_count;
    site->marks_end = 0;
    for (size_t i = 0; i < walk->mark_count; i++) {
        site->marks[i] = walk->marks[i];
        site->marks_end = MAX_OF(site->marks_end, walk->marks[i].offset + (__u32)sizeof(__u32));
    }

    if (!is_known) {
        free(kept->frames);
        sites->generation = sites->generation % (UINT32_MAX / MAX_IDLE_SITES - 1) + 1;
        *kept =
            (struct kept_site){.id = sites->generation * MAX_IDLE_SITES + slot,
                               .cause = cause,
                               .frames = xmemdup(walk->frames, walk->count * sizeof *walk->frames),
                               .frame_count = walk->count};
    }
    __atomic_store_n(&site->id, kept->id, __ATOMIC_SEQ_CST);
}

bool idle_sites_find(struct idle_sites *sites, uint32_t id, struct output *output,
                     const char **cause, int64_t *stack_id)
{
    struct kept_site *kept = &sites->kept[id % MAX_IDLE_SITES];
    if (kept->id != id)
        return false;
    if (kept->segment != output_segment(output))
        kept->stack_id =
            encoder_stack(output_encoder(output), kept->frames, kept->frame_count, STACK_WHOLE);
    kept->segment = output_segment(output);
    *cause = kept->cause;
    *stack_id = kept->stack_id;
    return true;
}
