#include "reports/durations.h"

#include "common/search.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 256, /* are sorted faster by comparing them */
};

static int shortest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void sort_by_digit(const int64_t *from, int64_t *to, size_t count, int shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
}

void durations_sort(struct durations *list)
{
    if (list->count <= FEW) {
        if (list->count)
            qsort(list->items, list->count, sizeof *list->items, shortest_first);
        return;
    }
    int64_t bits = 0, *spare = xcalloc(list->count, sizeof *spare);
    for (size_t i = 0; i < list->count; i++)
        bits |= list->items[i];
    for (int shift = 0; shift < 63 && bits >> shift; shift += DIGIT_BITS) {
        int64_t *sorted = spare;
        sort_by_digit(list->items, sorted, list->count, shift);
        spare = list->items;
        list->items = sorted;
        list->capacity = list->count;
    }
    free(spare);
}

int64_t durations_percentile(const struct durations *sorted, int64_t millionths)
{
    int64_t rank = ((int64_t)sorted->count * millionths + P100 - 1) / P100;
    return sorted->count ? sorted->items[MAX_OF(rank, 1) - 1] : 0;
}

static bool is_shorter(const void *item, const void *dur)
{
    return *(const int64_t *)item < *(const int64_t *)dur;
}

int64_t durations_count_from(const struct durations *sorted, int64_t dur)
{
    return (int64_t)(sorted->count - COUNT_LEADING(*sorted, &dur, is_shorter));
}
