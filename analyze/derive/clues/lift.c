#include "analyze/derive/clues/lift.h"

#include "common/search.h"
#include "common/sort.h"
#include "schema/thresholds.h"

void delays_add_request(struct delays *delays, int64_t ts, int64_t end, bool is_delayed)
{
    delays->from = delays->to ? MIN_OF(delays->from, ts) : ts;
    delays->to = MAX_OF(delays->to, end);
    if (is_delayed)
        *ARRAY_PUSH(delays->list) = (struct delay){ts, end, 0};
}

static int earliest_first(const void *left, const void *right)
{
    const struct delay *a = left, *b = right;
    return (a->ts > b->ts) - (a->ts < b->ts);
}

void delays_finish(struct delays *delays)
{
    struct delay *all = delays->list.items;
    size_t count = 0;
    sort_items(all, delays->list.count, sizeof *all, earliest_first);
    for (size_t i = 0; i < delays->list.count; i++) {
        struct delay *last = count ? &all[count - 1] : NULL;
        if (last && all[i].ts <= last->end)
            last->end = MAX_OF(last->end, all[i].end);
        else
            all[count++] = (struct delay){all[i].ts, all[i].end,
                                          last ? last->before + last->end - last->ts : 0};
    }
    delays->list.count = count;
}

static bool starts_by(const void *delay, const void *ts)
{
    return ((const struct delay *)delay)->ts <= *(const int64_t *)ts;
}

/* `count` delays start by `ts`. */
static int64_t delayed_until(const struct delays *delays, size_t count, int64_t ts)
{
    const struct delay *last = count ? &delays->list.items[count - 1] : NULL;
    return last ? last->before + MIN_OF(ts, last->end) - last->ts : 0;
}

struct presence delays_presence(const struct delays *delays)
{
    int64_t inside = delayed_until(delays, delays->list.count, delays->to);
    return (struct presence){(double)inside, (double)(delays->to - delays->from - inside)};
}

double presence_add(struct presence *sum, const struct delays *delays, int64_t ts, int64_t end,
                    int64_t amount)
{
    /* An instant, such as a sample, lasts a nanosecond. */
    double density = (double)amount / (double)(end + 1 - ts);
    int64_t from = MAX_OF(ts, delays->from), to = MAX_OF(MIN_OF(end, delays->to) + 1, from);
    size_t by_from = COUNT_LEADING(delays->list, &from, starts_by), by_to = by_from;
    if (by_to < delays->list.count && delays->list.items[by_to].ts <= to)
        by_to = COUNT_LEADING(delays->list, &to, starts_by);
    int64_t inside = delayed_until(delays, by_to, to) - delayed_until(delays, by_from, from);
    sum->inside_ns += density * (double)inside;
    sum->outside_ns += density * (double)(to - from - inside);
    return density * (double)inside;
}

bool presence_has_lift(struct presence presence, const struct delays *delays, double lift)
{
    struct presence load = delays_presence(delays);
    return presence.inside_ns > 0 &&
           presence.inside_ns * load.outside_ns >= lift * presence.outside_ns * load.inside_ns;
}

bool presence_is_unusual(struct presence presence, const struct delays *delays)
{
    /* Where some request is delayed at every moment, there is no other time to compare with. */
    return delays_presence(delays).outside_ns > 0 &&
           presence_has_lift(presence, delays,
                             presence.inside_ns >= presence.outside_ns ? LIFT_WITH_MOST_TIME
                                                                       : LIFT_ALONE);
}
