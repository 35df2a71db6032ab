/*
 * A hash map from 64-bit keys to numbers or pointers. All zeroes is empty. 0 or NULL means
 * "absent": setting 0 removes a key, and NULL cannot be set. Operations take constant average time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap_entry {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct idmap {
    struct idmap_entry *entries;
    size_t count, capacity;
};

uint64_t idmap_get(const struct idmap *map, uint64_t key);
void idmap_set(struct idmap *map, uint64_t key, uint64_t number);
void *idmap_get_pointer(const struct idmap *map, uint64_t key);
void idmap_set_pointer(struct idmap *map, uint64_t key, void *pointer);
void idmap_remove(struct idmap *map, uint64_t key);

/* Leaves the map empty. What its values point to is the caller's to free. */
void idmap_free(struct idmap *map);

/* The entry after `previous`, or the first for NULL. The map must not change in between. */
struct idmap_entry *idmap_next(const struct idmap *map, struct idmap_entry *previous);

#define IDMAP_FOR_EACH(entry, map) \
    for (struct idmap_entry * (entry) = idmap_next(map, NULL); entry; \
         (entry) = idmap_next(map, entry))
