#include "common/intern.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BLOCK_SIZE = 64 * 1024
};

static uint32_t *slot_of(const struct intern *set, const void *bytes, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct interned *held = intern_get(set, *slot);
        if (held->hash == hash && held->size == size &&
            (!size || !memcmp(held->bytes, bytes, size)))
            return slot;
    }
}

static void grow_slots(struct intern *set)
{
    free(set->slots);
    set->slot_count = set->slot_count ? set->slot_count * 2 : 64;
    set->slots = xcalloc(set->slot_count, sizeof *set->slots);
    for (uint32_t id = 1; id <= intern_count(set); id++) {
        const struct interned *held = intern_get(set, id);
        *slot_of(set, held->bytes, held->size, held->hash) = id;
    }
}

static const char *store(struct intern *set, const void *bytes, size_t size)
{
    if (size >= set->room_size) {
        set->room_size = MAX_OF(size + 1, BLOCK_SIZE);
        set->room = xrealloc(NULL, set->room_size, 1);
        *ARRAY_PUSH(set->blocks) = set->room;
    }
    char *copy = set->room;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    set->room += size + 1;
    set->room_size -= size + 1;
    set->total_size += size;
    return copy;
}

uint32_t intern_add(struct intern *set, const void *bytes, size_t size)
{
    if (intern_count(set) * 2 >= set->slot_count)
        grow_slots(set);
    uint32_t hash = (uint32_t)XXH3_64bits(bytes, size);
    uint32_t *slot = slot_of(set, bytes, size, hash);
    if (!*slot) {
        struct interned added = {store(set, bytes, size), (uint32_t)size, hash};
        *ARRAY_PUSH(set->strings) = added;
        *slot = (uint32_t)intern_count(set);
    }
    return *slot;
}

uint32_t intern_add_text(struct intern *set, const char *text)
{
    return intern_add(set, text, strlen(text));
}

uint32_t intern_find(const struct intern *set, const void *bytes, size_t size)
{
    return set->slots ? *slot_of(set, bytes, size, (uint32_t)XXH3_64bits(bytes, size)) : 0;
}

const char *intern_keep(struct intern *set, const char *text)
{
    uint32_t id = intern_add_text(set, text);
    return intern_get(set, id)->bytes;
}

void intern_free(struct intern *set)
{
    for (size_t i = 0; i < set->blocks.count; i++)
        free(set->blocks.items[i]);
    free(set->blocks.items);
    free(set->strings.items);
    free(set->slots);
    *set = (struct intern){0};
}
