/*
 * A map to 32-bit numbers from ids that usually count from 1, which are then found in an array.
 * Any other id works too, and takes no more memory. All zeroes is empty, and 0 means "absent".
 */
#pragma once

#include "common/alloc.h"
#include "common/idmap.h"

struct dense_map {
    ARRAY(uint32_t) near;
    struct idmap far;
    size_t count; /* of the times that one was set */
};

static inline uint32_t dense_map_get(const struct dense_map *map, uint64_t id)
{
    uint32_t value = id < map->near.capacity ? map->near.items[id] : 0;
    return value || !map->far.count ? value : (uint32_t)idmap_get(&map->far, id);
}

/* `value` is not 0. */
void dense_map_set(struct dense_map *map, uint64_t id, uint32_t value);

/* Leaves the map empty. */
void dense_map_free(struct dense_map *map);
