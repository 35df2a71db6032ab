#include "common/idmap.h"

#include <assert.h>

#include "common/alloc.h"

static size_t home_of(const struct idmap *map, uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    return (size_t)(key ^ key >> 29) & (map->capacity - 1);
}

/* The entry of `key`, or the empty one where it belongs. */
static inline struct idmap_entry *slot_of(const struct idmap *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].number && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static struct idmap_entry *claim(struct idmap *map, uint64_t key)
{
    if (map->count * 3 >= map->capacity * 2) {
        struct idmap old = *map;
        map->capacity = old.capacity ? old.capacity * 2 : 16;
        map->entries = xcalloc(map->capacity, sizeof *map->entries);
        IDMAP_FOR_EACH (entry, &old)
            *slot_of(map, entry->key) = *entry;
        free(old.entries);
    }
    struct idmap_entry *entry = slot_of(map, key);
    map->count += !entry->number;
    entry->key = key;
    return entry;
}

uint64_t idmap_get(const struct idmap *map, uint64_t key)
{
    return map->count ? slot_of(map, key)->number : 0;
}

void idmap_set(struct idmap *map, uint64_t key, uint64_t number)
{
    if (number)
        claim(map, key)->number = number;
    else
        idmap_remove(map, key);
}

void *idmap_get_pointer(const struct idmap *map, uint64_t key)
{
    return map->count ? slot_of(map, key)->pointer : NULL;
}

void idmap_set_pointer(struct idmap *map, uint64_t key, void *pointer)
{
    assert(pointer);
    claim(map, key)->pointer = pointer;
}

void idmap_remove(struct idmap *map, uint64_t key)
{
    if (!idmap_get(map, key))
        return;
    /* Later entries of the same run move back into the hole, so no tombstone is needed. */
    size_t mask = map->capacity - 1, hole = (size_t)(slot_of(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].number; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].number = 0;
    map->count--;
}

void idmap_free(struct idmap *map)
{
    free(map->entries);
    *map = (struct idmap){0};
}

struct idmap_entry *idmap_next(const struct idmap *map, struct idmap_entry *previous)
{
    for (size_t at = previous ? (size_t)(previous - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].number)
            return &map->entries[at];
    return NULL;
}
