#include "reports/moments.h"

#include "reports/db.h"

int moments_load(struct moments *moments, struct query *query)
{
    while (query_next(query))
        *ARRAY_PUSH(moments->list) =
            (struct moment){query_int(query, 0), query_int(query, 1), query_int(query, 2)};
    return query_end(query);
}

void moments_free(struct moments *moments)
{
    free(moments->list.items);
    *moments = (struct moments){0};
}

const struct moment *moments_next(const struct moments *moments, int64_t series, int64_t ts)
{
    const struct moment *list = moments->list.items;
    size_t low = 0, high = moments->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list[middle].series < series || (list[middle].series == series && list[middle].ts < ts))
            low = middle + 1;
        else
            high = middle;
    }
    return low < moments->list.count && list[low].series == series ? &list[low] : NULL;
}
