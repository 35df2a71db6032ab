#include "analyze/derive/matching/pairing.h"

#include <math.h>

#include "common/search.h"
#include "common/sort.h"
#include "common/units.h"

/* A server that is held up inside its last write ends its span after the client has the reply. */
#define MAX_OVERHANG (20 * MILLISECOND)
#define COARSE (10 * MILLISECOND) /* of a log's times */
#define OVERHANG_COST 1e4
#define ABOUT_AS_WELL 1.5
#define NOT_MUCH_WORSE 30.0

enum {
    MAX_GROUPS = 256,    /* of rows with one `ts`, that are looked at for a span */
    MAX_NEIGHBOURS = 48, /* rows that a span may take over from others */
    MAX_CHAIN_SPANS = 512,
};

/* The worst cost that each round accepts. */
static const double rounds[] = {2, 6, 30, 1000, INFINITY};

/* A union-find over the rows: `up` leads to the next free one, `down` to the one before, plus 1. */
struct solver {
    struct pairing p;
    const struct tolerance *tolerance;
    int32_t *up, *down;
    int32_t *group_start, *group_end; /* of each row */
    int32_t *limit;                   /* of each span: later rows start after it */
    int32_t *came_from;               /* of each row: the span that wants it, plus 1 */
};

struct choice {
    int32_t row;
    double cost;
};

/* Rounding explains a distance of up to `free`, which then only breaks ties. */
static double factor(const struct tolerance *tolerance, int64_t distance, int64_t free)
{
    distance = llabs(distance);
    double excused = free ? 0.2 * (double)MIN_OF(distance, free) / (double)free : 0;
    return 1 + excused + (double)MAX_OF(distance - free, 0) / (double)tolerance->scale;
}

/* How long after the row's own edge the span has that edge, beyond what is usual. */
static int64_t lateness(const struct tolerance *t, const struct request *span, int64_t row_ts)
{
    int64_t edge = t->by_end ? span->ts + span->dur + t->excess / 2 : span->ts - t->excess / 2;
    return edge - row_ts - t->resolution / 2;
}

/* From 1 for a perfect fit, to infinity if the span cannot be that row's. */
static double cost(const struct tolerance *t, const struct request *span, const struct request *row)
{
    int64_t excess = row->dur - span->dur;
    int64_t lead = span->ts - (t->by_end ? row->ts - row->dur : row->ts);
    int64_t rounding = t->resolution + t->dur_resolution;
    int64_t late_start = t->is_of_server ? span->dur + t->dur_resolution : 0;
    int64_t overhang = MAX_OF(lead - excess - rounding - t->slack,
                              -excess - late_start - t->dur_resolution - 100 * MICROSECOND);
    if (lead < -t->slack - late_start || overhang > MAX_OVERHANG)
        return INFINITY;
    int64_t late = lateness(t, span, row->ts), unusual = excess - t->excess;
    double near = factor(t, late, t->resolution / 2);
    if (t->resolution > COARSE)
        return overhang > 0 && !t->is_of_server
                   ? INFINITY
                   : near * (1 + (double)MAX_OF(llabs(unusual) - t->dur_resolution, 0) /
                                     (100.0 * MICROSECOND + (double)t->excess / 4));
    double fit = near * factor(t, t->by_end ? late + unusual : late - unusual, t->resolution / 2) *
                 sqrt(factor(t, unusual, t->dur_resolution));
    if (overhang <= 0 || t->is_of_server)
        return fit;
    return near < 3 ? fit * OVERHANG_COST : INFINITY;
}

static int32_t root(int32_t *links, int32_t at)
{
    while (links[at] != at)
        at = links[at] = links[links[at]];
    return at;
}

static bool is_shorter(const void *row, const void *dur)
{
    return ((const struct request *)row)->dur < *(const int64_t *)dur;
}

/* Where in the group of `row` the best fit for a span is: there, or just before. */
static int32_t best_place(const struct solver *s, const struct request *span, int32_t row)
{
    const struct tolerance *t = s->tolerance;
    int64_t late = lateness(t, span, s->p.rows[row].ts);
    int64_t early = t->by_end ? 0 : MAX_OF(late - t->resolution / 2, 0);
    int64_t dur = span->dur + t->excess + early;
    int32_t start = s->group_start[row];
    size_t count = (size_t)(s->group_end[row] - start);
    return start + (int32_t)count_leading(s->p.rows + start, count, sizeof *span, &dur, is_shorter);
}

/* Whether `row`, and all beyond it in that direction, cost more than `cost`. */
static bool is_past(const struct solver *s, const struct request *span, int32_t row, bool is_upward,
                    double cost)
{
    if (row < 0 || (size_t)row >= s->p.row_count ||
        s->p.rows[row].ts > latest_row_ts(s->tolerance, span))
        return true;
    int64_t late = lateness(s->tolerance, span, s->p.rows[row].ts);
    return (is_upward ? late < 0 : late > 0) &&
           factor(s->tolerance, late, s->tolerance->resolution / 2) >= cost;
}

/* The first from `place` on, or the last before it. */
static int32_t free_row(struct solver *s, int32_t place, bool is_upward)
{
    return is_upward ? root(s->up, place) : root(s->down, place) - 1;
}

static struct choice best_free_row(struct solver *s, int32_t index, double worst)
{
    const struct request *span = &s->p.spans[index];
    struct choice best = {-1, worst};
    for (int is_upward = 0; is_upward < 2; is_upward++) {
        int32_t row = free_row(s, s->limit[index], is_upward);
        for (int n = 0; n < MAX_GROUPS && !is_past(s, span, row, is_upward, best.cost); n++) {
            int32_t start = s->group_start[row], end = s->group_end[row];
            int32_t place = best_place(s, span, row);
            const int32_t nearest[] = {free_row(s, place, true), free_row(s, place, false)};
            for (size_t i = 0; i < COUNT_OF(nearest); i++) {
                if (nearest[i] < start || nearest[i] >= end)
                    continue;
                double fit = cost(s->tolerance, span, &s->p.rows[nearest[i]]);
                if (fit < best.cost)
                    best = (struct choice){nearest[i], fit};
            }
            row = free_row(s, is_upward ? end : start, is_upward);
        }
    }
    return best;
}

/* Rows that fit, free or not. */
static size_t neighbours(const struct solver *s, int32_t index, double worst,
                         int32_t found[MAX_NEIGHBOURS])
{
    const struct request *span = &s->p.spans[index];
    size_t count = 0;
    for (int is_upward = 0; is_upward < 2; is_upward++) {
        int32_t row = s->limit[index] - !is_upward;
        for (int n = 0; n < MAX_GROUPS && !is_past(s, span, row, is_upward, worst); n++) {
            int32_t start = s->group_start[row], place = best_place(s, span, row);
            int32_t end = MIN_OF(place + MAX_NEIGHBOURS / 8, s->group_end[row]);
            for (int32_t at = MAX_OF(place - MAX_NEIGHBOURS / 8, start); at < end; at++) {
                if (cost(s->tolerance, span, &s->p.rows[at]) < worst)
                    found[count++] = at;
                if (count == MAX_NEIGHBOURS)
                    return count;
            }
            row = is_upward ? s->group_end[row] : start - 1;
        }
    }
    return count;
}

/* Gives a free row to a span, whose own row goes to the span that wanted it, and so on. */
static void take(struct solver *s, int32_t span, int32_t row)
{
    s->up[row] = row + 1;
    s->down[row + 1] = row;
    while (row >= 0) {
        int32_t given_up = s->p.row_of[span];
        s->p.row_of[span] = row;
        s->p.span_of[row] = span;
        row = given_up;
        span = row >= 0 ? s->came_from[row] - 1 : -1;
    }
}

/* Breadth first. Rows that led nowhere stay marked, so that failures cost linear time in all. */
static void make_room(struct solver *s, int32_t first)
{
    int32_t queue[MAX_CHAIN_SPANS], marked[MAX_CHAIN_SPANS], rows[MAX_NEIGHBOURS];
    size_t count = 1;
    queue[0] = first;
    for (size_t at = 0; at < count; at++) {
        int32_t span = queue[at];
        double worst = OVERHANG_COST;
        if (at) {
            struct choice free = best_free_row(s, span, INFINITY);
            if (free.row >= 0) {
                take(s, span, free.row);
                for (size_t i = 1; i < count; i++)
                    s->came_from[marked[i]] = 0;
                return;
            }
            worst = NOT_MUCH_WORSE * cost(s->tolerance, &s->p.spans[span], &s->p.rows[marked[at]]);
        }
        size_t found = count < MAX_CHAIN_SPANS ? neighbours(s, span, worst, rows) : 0;
        for (size_t i = 0; i < found && count < MAX_CHAIN_SPANS; i++) {
            if (s->came_from[rows[i]] || s->p.span_of[rows[i]] < 0)
                continue;
            s->came_from[rows[i]] = span + 1;
            marked[count] = rows[i];
            queue[count++] = s->p.span_of[rows[i]];
        }
    }
}

/* Where only durations decide, a true pair can cost as much as nearly all of those found do. */
static double plausible_cost(const struct solver *s)
{
    if (s->tolerance->resolution <= COARSE)
        return 0;
    size_t within[COUNT_OF(rounds)] = {0};
    for (size_t i = 0; i < s->p.span_count; i++) {
        int32_t row = s->p.row_of[i];
        for (size_t round = 0; row >= 0 && round < COUNT_OF(rounds); round++)
            within[round] += cost(s->tolerance, &s->p.spans[i], &s->p.rows[row]) <= rounds[round];
    }
    size_t round = 0, all = within[COUNT_OF(rounds) - 1];
    while (rounds[round] < NOT_MUCH_WORSE && within[round] < all - all / 20)
        round++;
    return rounds[round];
}

static bool is_ambiguous(const struct solver *s, int32_t span, double plausible)
{
    const struct request *own = &s->p.rows[s->p.row_of[span]];
    int32_t rows[MAX_NEIGHBOURS];
    size_t count = neighbours(
        s, span, fmax(ABOUT_AS_WELL * cost(s->tolerance, &s->p.spans[span], own), plausible), rows);
    for (size_t i = 0; i < count; i++)
        if (s->p.rows[rows[i]].label_id != own->label_id)
            return true;
    return false;
}

static bool is_until(const void *row, const void *ts)
{
    return ((const struct request *)row)->ts <= *(const int64_t *)ts;
}

static void prepare(struct solver *s)
{
    const struct tolerance *t = s->tolerance;
    const struct request *rows = s->p.rows;
    int32_t count = (int32_t)s->p.row_count;
    for (int32_t i = 0; i <= count; i++)
        s->up[i] = s->down[i] = i;
    for (int32_t i = 0, j = count - 1; i < count; i++, j--) {
        s->p.span_of[i] = -1;
        s->group_start[i] = i && rows[i - 1].ts == rows[i].ts ? s->group_start[i - 1] : i;
        s->group_end[j] = i && rows[j + 1].ts == rows[j].ts ? s->group_end[j + 1] : j + 1;
    }
    for (size_t i = 0; i < s->p.span_count; i++) {
        const struct request *span = &s->p.spans[i];
        s->p.row_of[i] = -1;
        int64_t latest = span->ts + t->slack + (t->by_end ? span->dur + t->resolution : 0);
        s->limit[i] = (int32_t)count_leading(rows, s->p.row_count, sizeof *rows, &latest, is_until);
    }
}

struct turn {
    int64_t dur;
    int32_t span;
};

static int longest_first(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->dur != b->dur ? (a->dur > b->dur ? -1 : 1) : a->span - b->span;
}

void pairing_solve(const struct pairing *pairing, const struct tolerance *tolerance)
{
    struct solver s = {.p = *pairing, .tolerance = tolerance};
    int32_t **const arrays[] = {&s.up,        &s.down,  &s.group_start,
                                &s.group_end, &s.limit, &s.came_from};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = xcalloc(MAX_OF(s.p.row_count, s.p.span_count) + 1, sizeof(int32_t));
    prepare(&s);

    FREED struct turn *turns = xcalloc(s.p.span_count + 1, sizeof *turns);
    size_t waiting = 0;
    for (size_t i = 0; i < s.p.span_count; i++)
        if (!s.p.spans[i].log_id)
            turns[waiting++] = (struct turn){s.p.spans[i].dur, (int32_t)i};
    sort_items(turns, waiting, sizeof *turns, longest_first);
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        size_t left = 0;
        for (size_t i = 0; i < waiting; i++) {
            struct choice best = best_free_row(&s, turns[i].span, rounds[round]);
            if (best.row >= 0)
                take(&s, turns[i].span, best.row);
            else
                turns[left++] = turns[i];
        }
        waiting = left;
    }
    for (size_t i = 0; i < waiting; i++)
        make_room(&s, turns[i].span);
    double plausible = plausible_cost(&s);
    for (size_t i = 0; i < s.p.span_count; i++)
        if (s.p.row_of[i] >= 0)
            s.p.spans[i].ambiguous = is_ambiguous(&s, (int32_t)i, plausible);

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(*arrays[i]);
}
