#include "analyze/db/scans/durations.h"

#include "analyze/db/db.h"
#include "common/search.h"
#include "common/sort.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 256,               /* are sorted faster by comparing them */
    COUNTED_BELOW = 1 << 16, /* nanoseconds: nearly every minor fault */
    WORTH_COUNTING = COUNTED_BELOW / 8,
};

static int shortest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return ORDER(a, b);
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
        ARRAY_SORT(*list, shortest_first);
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

/* From 1. */
static int64_t nearest_rank(int64_t count, int64_t millionths)
{
    return MAX_OF((count * millionths + P100 - 1) / P100, 1);
}

int64_t durations_percentile(const struct durations *sorted, int64_t millionths)
{
    return sorted->count ? sorted->items[nearest_rank((int64_t)sorted->count, millionths) - 1] : 0;
}

static bool is_shorter(const void *item, const void *dur)
{
    return *(const int64_t *)item < *(const int64_t *)dur;
}

int64_t durations_count_from(const struct durations *sorted, int64_t dur)
{
    return (int64_t)(sorted->count - COUNT_LEADING(*sorted, &dur, is_shorter));
}

void packed_durations_add(struct packed_durations *packed, int64_t dur)
{
    enum {
        MAX_BYTES = 9
    };
    struct buffer *bytes = &packed->bytes;
    if (bytes->capacity - bytes->size < MAX_BYTES) {
        bytes->capacity += bytes->capacity / 4 + 4 * (size_t)MAX_BYTES;
        bytes->bytes = xrealloc(bytes->bytes, bytes->capacity, 1);
    }
    dur = MAX_OF(dur, 0);
    packed->count++;
    packed->total_ns = add_saturating(packed->total_ns, dur);
    uint8_t *at = bytes->bytes + bytes->size;
    for (; dur >= 0x80; dur >>= 7)
        *at++ = (uint8_t)(dur | 0x80);
    *at++ = (uint8_t)dur;
    bytes->size = (size_t)(at - bytes->bytes);
}

void ranking_add(struct ranking *ranking, int64_t dur)
{
    if (dur < ranking->counted_below) {
        ranking->counts[dur]++;
        ranking->counted++;
    } else {
        durations_add(&ranking->rest, dur);
    }
}

struct ranking ranking_start(struct durations first, int64_t expected)
{
    if (expected < WORTH_COUNTING)
        return (struct ranking){.rest = first};
    struct ranking ranking = {xcalloc(COUNTED_BELOW, sizeof *ranking.counts), COUNTED_BELOW,
                              .rest = first};
    ranking.rest.count = 0; /* it is refilled from itself, and so never grows */
    for (size_t i = 0; i < first.count; i++)
        ranking_add(&ranking, first.items[i]);
    return ranking;
}

int64_t ranking_percentile(const struct ranking *ranking, int64_t millionths)
{
    int64_t count = ranking->counted + (int64_t)ranking->rest.count;
    int64_t left = nearest_rank(count, millionths);
    if (left > ranking->counted)
        return count ? ranking->rest.items[left - ranking->counted - 1] : 0;
    int64_t dur = 0;
    while ((left -= ranking->counts[dur]) > 0)
        dur++;
    return dur;
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->counts);
    free(ranking->rest.items);
}
