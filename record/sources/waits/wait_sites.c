#include "record/sources/waits/wait_sites.h"

#include <string.h>

#include "common/units.h"

/* Events with the id of a site are still on their way when another takes its slot. */
#define LEAST_STAY SECOND
#define CHECK_TIME SECOND
#define LIFE_TIME (3 * SECOND)

struct kept_site {
    uint32_t id;
    enum cause_id cause;
    uint32_t *frames;
    size_t frame_count;
    uint64_t segment; /* in which `stack_id` holds */
    int64_t stack_id;
};

struct slot {
    struct kept_site site, earlier;
    int64_t added_ts;
};

struct wait_sites {
    struct settings *settings;
    uint32_t generation;
    struct slot slots[MAX_WAIT_SITES];
    struct walk recalled;
};

struct wait_sites *wait_sites_new(struct settings *settings)
{
    struct wait_sites *sites = xcalloc(1, sizeof *sites);
    sites->settings = settings;
    return sites;
}

void wait_sites_free(struct wait_sites *sites)
{
    for (size_t i = 0; sites && i < MAX_WAIT_SITES; i++) {
        free(sites->slots[i].site.frames);
        free(sites->slots[i].earlier.frames);
    }
    free(sites);
}

/* False for a stack that its marks cannot tell from every other. */
static bool describe(struct wait_site *site, const struct event *event)
{
    const struct walk *walk = event->walk;
    if (walk->has_gaps || !walk->mark_count || walk->mark_count > MAX_SITE_MARKS)
        return false;
    for (size_t i = 0; i < walk->mark_count; i++) {
        uint64_t at = walk->marks[i].offset / sizeof(__u32);
        if (walk->marks[i].offset % sizeof(__u32) || at >= UINT16_MAX)
            return false;
        site->marks[i] = (__u16)at;
        site->size = MAX_OF(site->size, (__u16)(at + 1));
        site->hash = site_mix(site->hash, walk->marks[i].value);
    }
    site->mark_count = (__u16)walk->mark_count;
    site->peer = ((const struct wait_links *)event->text)->peer;
    site->check_ts = walk->stack->ts + CHECK_TIME;
    site->end_ts = walk->stack->ts + LIFE_TIME;
    return true;
}

/* Whether the site is known. One whose marks have come to mean other frames is taken away. */
static bool confirm(struct wait_site *known, const struct kept_site *kept,
                    const struct wait_site *fresh, const struct walk *walk)
{
    if (!known->id || known->key != fresh->key || known->hash != fresh->hash)
        return false;
    if (kept->frame_count != walk->count ||
        memcmp(kept->frames, walk->frames, walk->count * sizeof *walk->frames) != 0) {
        __atomic_store_n(&known->id, 0, __ATOMIC_SEQ_CST);
        known->end_ts = 0;
        return false;
    }
    known->check_ts = fresh->check_ts;
    known->end_ts = fresh->end_ts;
    return true;
}

static void publish(struct wait_sites *sites, uint32_t at, const struct wait_site *fresh,
                    const struct walk *walk, struct wait_reason reason)
{
    struct slot *slot = &sites->slots[at];
    int64_t now = monotonic_ns();
    if (slot->site.id && now - slot->added_ts < LEAST_STAY)
        return;
    free(slot->earlier.frames);
    slot->earlier = slot->site;
    slot->added_ts = now;
    sites->generation = (sites->generation + 1) % (SITE_IS_IDLE / MAX_WAIT_SITES);
    slot->site =
        (struct kept_site){.id = SITE_IS_KNOWN | (reason.is_idle_site ? SITE_IS_IDLE : 0) |
                                 (sites->generation * MAX_WAIT_SITES + at),
                           .cause = reason.cause,
                           .frames = xmemdup(walk->frames, walk->count * sizeof *walk->frames),
                           .frame_count = walk->count};
    struct wait_site *shared = &sites->settings->wait_sites[at];
    __atomic_store_n(&shared->id, 0, __ATOMIC_SEQ_CST);
    *shared = *fresh;
    __atomic_store_n(&shared->id, slot->site.id, __ATOMIC_SEQ_CST);
}

void wait_sites_learn(struct wait_sites *sites, const struct event *event, uint32_t key,
                      struct wait_reason reason)
{
    const struct ring_event *raw = event->raw;
    const struct walk *walk = event->walk;
    if (walk->state != STACK_WHOLE || raw->vthread)
        return;
    if (reason.is_idle_site)
        add_idle_place(&sites->settings->idle_places, raw->serial, walk->stack->sp);
    struct wait_site fresh = {.key = key};
    /* One call can sleep in many ways in a file system, or for a page. */
    if (!key || reason.cause == CAUSE_FILE_IO || cause_has(reason.cause, IS_FAULT) ||
        !describe(&fresh, event))
        return;
    struct wait_site *shared = sites->settings->wait_sites;
    uint32_t first = first_slot_of_site(key), stalest = first;
    for (uint32_t at = first; at < first + SITES_PER_KEY; at++) {
        if (confirm(&shared[at], &sites->slots[at].site, &fresh, walk))
            return;
        stalest = shared[at].end_ts < shared[stalest].end_ts ? at : stalest;
    }
    publish(sites, stalest, &fresh, walk, reason);
}

bool wait_sites_recall(struct wait_sites *sites, struct event *event, struct output *output,
                       enum cause_id *cause)
{
    uint32_t id = event->raw->wait.site;
    struct slot *slot = &sites->slots[id % MAX_WAIT_SITES];
    struct kept_site *kept = slot->site.id == id ? &slot->site : &slot->earlier;
    if (kept->id != id)
        return false;
    if (kept->segment != output_segment(output))
        kept->stack_id =
            encoder_stack(output_encoder(output), kept->frames, kept->frame_count, STACK_WHOLE);
    kept->segment = output_segment(output);
    event->stack_id = kept->stack_id;
    *cause = kept->cause;
    if (id & SITE_IS_IDLE)
        return true;
    struct walk *walk = &sites->recalled;
    memcpy(walk->frames, kept->frames, kept->frame_count * sizeof *kept->frames);
    walk->count = kept->frame_count;
    walk->state = STACK_WHOLE;
    walk->encoder = output_encoder(output);
    event->walk = walk;
    return true;
}
