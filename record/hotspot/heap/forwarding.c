#include "record/hotspot/heap/forwarding.h"

#include "common/alloc.h"

enum {
    MAX_HEAP_SIZE = 1 << 20 /* of the struct ZHeap */
};

static bool are_present(const uint64_t *entries, size_t count)
{
    while (count && entries[count - 1] != ABSENT)
        count--;
    return !count;
}

#define ARE_PRESENT(...) \
    are_present((const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

/* The address of one of ZGC's global variables, which its tables list in a struct of pointers. */
static uint64_t global(struct vm vm, uint64_t instance, uint64_t field)
{
    return memory_u64(vm.memory, memory_u64(vm.memory, instance) + field);
}

static struct forwarding_config find_single(struct vm vm)
{
    const struct layout *at = vm.at;
    if (!ARE_PRESENT(at->x_globals, at->x_stale_mask, at->x_offset_mask, at->x_heap, at->x_table,
                     at->x_granules, at->x_page, at->x_page_start, at->x_shift, at->x_entries,
                     at->x_forwarding_size))
        return (struct forwarding_config){0};
    uint64_t heap = memory_u64(vm.memory, at->heap) + at->x_heap;
    uint64_t mask = memory_u64(vm.memory, global(vm, at->x_globals, at->x_offset_mask));
    return (struct forwarding_config){
        .colours = global(vm, at->x_globals, at->x_stale_mask),
        .tables = {memory_u64(vm.memory, heap + at->x_table + at->x_granules)},
        .offset_mask = mask,
        .moved_base = 4 * (mask + 1), /* of the heap's three views, the one that it copies into */
        .start_field = (uint32_t)(at->x_page + at->x_page_start),
        .shift_field = (uint32_t)at->x_shift,
        .length_field = (uint32_t)at->x_entries,
        .entries = (uint32_t)at->x_forwarding_size,
    };
}

/*
 * No table describes the generations, but they lie within the heap's struct. Each has its id, then
 * pointers to two other parts of that struct, and then its forwarding table.
 */
static void find_generations(struct vm vm, __u64 tables[2])
{
    SCOPED(cached_memory) cache = cached_memory(vm.memory);
    uint64_t heap = memory_u64(vm.memory, vm.at->heap) + vm.at->z_heap;
    for (uint64_t at = heap; at < heap + MIN_OF(vm.at->z_heap_size, MAX_HEAP_SIZE); at += 8) {
        uint64_t id = memory_number(&cache.memory, at, 1);
        if (id < 2 && memory_u64(&cache.memory, at + 8) == heap + vm.at->z_page_allocator &&
            memory_u64(&cache.memory, at + 16) == heap + vm.at->z_page_table)
            tables[id] = memory_u64(&cache.memory, at + 24 + vm.at->z_granules);
    }
}

static struct forwarding_config find_generational(struct vm vm)
{
    const struct layout *at = vm.at;
    if (!ARE_PRESENT(at->z_globals, at->z_good_mask, at->z_offset_mask, at->z_heap, at->z_heap_size,
                     at->z_page_allocator, at->z_page_table, at->z_granules, at->z_page,
                     at->z_page_start, at->z_shift, at->z_entries, at->z_forwarding_size))
        return (struct forwarding_config){0};
    struct forwarding_config config = {
        .colours = global(vm, at->z_globals, at->z_good_mask),
        .offset_mask = memory_u64(vm.memory, global(vm, at->z_globals, at->z_offset_mask)),
        .start_field = (uint32_t)(at->z_page + at->z_page_start),
        .shift_field = (uint32_t)at->z_shift,
        .length_field = (uint32_t)at->z_entries,
        .entries = (uint32_t)at->z_forwarding_size,
    };
    find_generations(vm, config.tables);
    return config.tables[0] && config.tables[1] ? config : (struct forwarding_config){0};
}

struct forwarding_config forwarding_find(struct vm vm, bool is_generational)
{
    return is_generational ? find_generational(vm) : find_single(vm);
}
