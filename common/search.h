/* Binary search for a position, which bsearch() cannot give. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How many items at the start pass `leads`. No item that passes may follow one that does not. */
static inline size_t count_leading(const void *items, size_t count, size_t size, const void *key,
                                   bool (*leads)(const void *item, const void *key))
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (leads((const char *)items + middle * size, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The same for an ARRAY. */
#define COUNT_LEADING(array, key, leads) \
    count_leading((array).items, (array).count, sizeof *(array).items, key, leads)
