#include "common/dense_map.h"

enum {
    MOST_UNUSED = 8 /* places in the array for each that is used */
};

void dense_map_set(struct dense_map *map, uint64_t id, uint32_t value)
{
    if (id >= map->near.capacity && id / MOST_UNUSED > map->count)
        idmap_set(&map->far, id, value);
    else
        ARRAY_RESERVE(map->near, (size_t)id + 1)[id] = value;
    map->count++;
}

void dense_map_free(struct dense_map *map)
{
    free(map->near.items);
    idmap_free(&map->far);
    *map = (struct dense_map){0};
}
