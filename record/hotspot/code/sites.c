#include "record/hotspot/code/sites.h"

#include <string.h>

#include "common/units.h"
#include "record/hotspot/code/scopes.h"

enum {
    MAX_SITES = 80000,
    STRETCH_SIZE = 2048,
};

struct known_blob {
    struct blob blob;
    int64_t checked_ts; /* it was still there after this */
    uint32_t since;     /* the first epoch in which it is known to have been there */
    bool is_gone;
};

struct known_site {
    struct known_blob *owner;
    struct site site;
};

struct sites {
    struct code_cache *cache;
    struct methods *methods;
    struct encoder *encoder;
    bool describes_all;
    struct blob_listener listener;
    struct idmap blobs;  /* by block */
    struct idmap recent; /* the blob that was last found in each stretch of code */
    struct idmap sites;  /* by pc and whether it was interrupted */
    ARRAY(void *) allocations;
    uint64_t replacements;
    struct buffer scratch;
};

struct sites *sites_new(struct code_cache *cache, struct methods *methods, struct encoder *encoder,
                        bool describes_all, struct blob_listener listener)
{
    struct sites *sites = xcalloc(1, sizeof *sites);
    *sites = (struct sites){.cache = cache,
                            .methods = methods,
                            .encoder = encoder,
                            .describes_all = describes_all,
                            .listener = listener};
    return sites;
}

static void forget_all(struct sites *sites)
{
    while (sites->allocations.count)
        free(sites->allocations.items[--sites->allocations.count]);
    idmap_free(&sites->blobs);
    idmap_free(&sites->recent);
    idmap_free(&sites->sites);
}

void sites_free(struct sites *sites)
{
    if (!sites)
        return;
    forget_all(sites);
    free(sites->allocations.items);
    buffer_free(&sites->scratch);
    free(sites);
}

void sites_trim(struct sites *sites)
{
    if (sites->allocations.count > MAX_SITES)
        forget_all(sites);
}

uint64_t sites_replacements(const struct sites *sites)
{
    return sites->replacements;
}

static void *allocate(struct sites *sites, size_t size)
{
    void *memory = xcalloc(1, size);
    *ARRAY_PUSH(sites->allocations) = memory;
    return memory;
}

static int64_t reading_time(const struct sites *sites)
{
    return sites->cache->vm.memory->read_after_ts ?: monotonic_ns();
}

static void mark_checked(struct sites *sites, struct known_blob *known, int64_t checked_ts,
                         struct moment when)
{
    known->checked_ts = checked_ts;
    if (sites->listener.use)
        sites->listener.use(sites->listener.context, &known->blob, when.ts);
}

static bool is_still_there(struct sites *sites, struct known_blob *known, struct moment when)
{
    if (known->checked_ts >= when.ts)
        return true;
    if (known->is_gone)
        return false;
    struct code_cache *cache = sites->cache;
    struct blob current;
    int64_t now = reading_time(sites);
    bool is_still = cache->still_from_ts <= known->checked_ts && when.ts <= cache->still_to_ts;
    if (is_still || (code_cache_read_blob(cache, known->blob.block, &current) &&
                     blobs_are_same(&current, &known->blob))) {
        mark_checked(sites, known, now, when);
        return true;
    }
    /* The last events of a JVM that has exited can only go by what was seen just before. */
    if (sites->cache->vm.memory->gone)
        return !sites->replacements;
    known->is_gone = true;
    sites->replacements++;
    return false;
}

static bool was_there(struct sites *sites, struct known_blob *known, struct moment when)
{
    return known && is_still_there(sites, known, when) &&
           (!known->blob.method || !epoch_is_before(when.epoch, known->since));
}

static struct known_blob *find_blob(struct sites *sites, uint64_t pc, struct moment when)
{
    struct known_blob *known = idmap_get_pointer(&sites->recent, pc / STRETCH_SIZE);
    if (known && !known->is_gone && known->blob.code <= pc && pc < known->blob.code_end &&
        was_there(sites, known, when))
        return known;
    uint64_t block = code_cache_block_of(sites->cache, pc);
    known = idmap_get_pointer(&sites->blobs, block);
    if (block && (!known || !is_still_there(sites, known, when))) {
        struct blob blob;
        int64_t now = reading_time(sites);
        if (!code_cache_read_blob(sites->cache, block, &blob) ||
            (blob.method && !methods_epoch_holds(sites->methods, when)))
            return NULL;
        known = allocate(sites, sizeof *known);
        *known = (struct known_blob){.blob = blob, .since = when.epoch};
        idmap_set_pointer(&sites->blobs, block, known);
        mark_checked(sites, known, now, when);
    }
    if (!was_there(sites, known, when) || pc < known->blob.code || pc > known->blob.code_end)
        return NULL;
    idmap_set_pointer(&sites->recent, pc / STRETCH_SIZE, known);
    return known;
}

const struct blob *sites_blob(struct sites *sites, uint64_t pc, struct moment when)
{
    struct known_blob *known = find_blob(sites, pc, when);
    return known ? &known->blob : NULL;
}

static size_t read_frames(struct sites *sites, struct site *site, uint64_t pc, bool interrupted,
                          struct moment when, uint32_t *frames)
{
    const struct blob *blob = site->blob;
    if (!blob->method) {
        sites->scratch.size = 0;
        if (!blob_name_append(sites->cache->vm, blob, &sites->scratch))
            return 0;
        frames[0] = encoder_frame(sites->encoder, buffer_text(&sites->scratch), FRAME_NATIVE,
                                  "JVM stub", 0);
        return 1;
    }
    struct scope_reader reader = {sites->cache->vm, sites->methods, blob, when};
    struct debug_points points = blob->kind == BLOB_METHOD
                                     ? scopes_around(&reader, pc - !interrupted, &sites->scratch)
                                     : (struct debug_points){0};
    bool is_call = !interrupted && points.after && points.after_pc == pc;
    site->is_described = is_call || blob->kind == BLOB_NATIVE_METHOD;
    if (is_call || (points.after && sites->describes_all && pc >= blob->frame_complete))
        return scopes_frames(&reader, points.after, frames);
    size_t count = pc >= blob->frame_complete ? scopes_shared_frames(&reader, points, frames) : 0;
    if (count)
        return count;
    struct method *method = methods_find(sites->methods, blob->method, when);
    if (!method)
        return 0;
    site->enters_vthread = strcmp(method->name, "jdk.internal.vm.Continuation.enterSpecial") == 0;
    frames[0] = methods_frame(sites->methods, method, NO_BCI, FRAME_JAVA, 0);
    return 1;
}

const struct site *sites_find(struct sites *sites, uint64_t pc, bool interrupted,
                              struct moment when)
{
    if (!code_cache_holds(sites->cache, pc))
        return NULL;
    uint64_t key = pc << 1 | interrupted;
    struct known_site *known = idmap_get_pointer(&sites->sites, key);
    if (known && is_still_there(sites, known->owner, when))
        return was_there(sites, known->owner, when) ? &known->site : NULL;

    struct known_blob *owner = find_blob(sites, pc, when);
    if (!owner)
        return NULL;
    uint32_t frames[MAX_INLINING];
    struct site site = {.blob = &owner->blob};
    site.frame_count = (uint32_t)read_frames(sites, &site, pc, interrupted, when, frames);
    if (!site.frame_count ||
        !memory_read(sites->cache->vm.memory, pc - CODE_BEFORE, site.code, sizeof site.code))
        return NULL;
    known = allocate(sites, sizeof *known + site.frame_count * sizeof *frames);
    known->owner = owner;
    known->site = site;
    memcpy(known->site.frames, frames, site.frame_count * sizeof *frames);
    idmap_set_pointer(&sites->sites, key, known);
    return &known->site;
}
