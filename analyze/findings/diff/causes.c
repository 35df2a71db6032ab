/*
 * The time of each cause, and of each cause in each method, for each request or second.
 *
 * The basis is `in_requests` if in both runs three requests of four have most of their time
 * explained, and not by inference. A row that one run nearly lacks is also judged by the occasions
 * on which the other had it: in runs of equal length, three are enough from five times the floor,
 * five from the floor, and ten from a tenth of it.
 */
#include "schema/causes.h"

#include <math.h>
#include <string.h>

#include "analyze/findings/diff/slices.h"
#include "analyze/findings/diff/watch.h"
#include "common/sort.h"

/* Past the noise, a change must be this share of the row, and of a mean request or one second. */
#define FLOOR_OF_ROW 0.2
#define FLOOR_OF_REQUEST 0.02
#define FLOOR_OF_SECOND 0.002

/* A row is gone when this share of it is left, if chance would not put so much into one run. */
#define GONE_SHARE 0.02

/* The smaller the row, the surer that must be. */
static const struct {
    double floors, chance;
} gone_limits[] = {{5, 0.14}, {1, 0.04}, {0.1, 0.001}};

struct row {
    const struct cause *cause;
    const char *method;
    const struct sliced_time *times; /* by side */
    struct change change;
};

struct tally {
    struct diff *diff;
    struct slices loaded;
    ARRAY(struct row) rows; /* at first in the order of those of `loaded` */
    double limit;           /* of the noise, in standard errors */
};

struct estimate {
    double values[DIFF_SIDES], noise;
};

static struct estimate estimate(const struct tally *tally, const struct row *row, bool per_second)
{
    struct estimate result;
    double variance = 0;
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct diff_run *run = &tally->diff->runs[side];
        double seconds = (double)MAX_OF(run->to - run->from, 1) / (double)SECOND;
        double amounts[BATCHES] = {0}, exposures[BATCHES];
        for (int i = 0; i < SLICES; i++)
            amounts[i * BATCHES / SLICES] += row->times[side].slices[i];
        for (int i = 0; i < BATCHES; i++)
            exposures[i] = per_second ? seconds / BATCHES : tally->loaded.requests[side][i];
        result.values[side] =
            row->times[side].total / (per_second ? seconds : (double)run->requests);
        variance += noise_variance(amounts, exposures) * noise_length_factor(tally->diff, side);
    }
    result.noise = tally->limit * sqrt(variance);
    return result;
}

/* The separate stretches of time, or else the batches, that hold more than a trace of the row. */
static int count_occasions(const struct row *row, enum diff_side side)
{
    int stretches = 0, batches = 0, last = -2 * SLICES;
    for (int i = 0; i < SLICES; i++) {
        if (row->times[side].slices[i] <= row->times[side].total / (2 * SLICES))
            continue;
        stretches += i > last + 1;
        batches += i * BATCHES / SLICES != last * BATCHES / SLICES;
        last = i;
    }
    return MAX_OF(stretches, batches);
}

/*
 * A few large stalls vary too much for any mean to be sure, yet that all of them fell into one
 * run can be too unlikely.
 */
static void judge_absence(const struct tally *tally, struct row *row, enum diff_side present)
{
    struct change *change = &row->change;
    double value = change->values[present];
    if (change->values[AFTER - present] > GONE_SHARE * value)
        return;
    const struct diff_run *run = &tally->diff->runs[present];
    const struct diff_run *other = &tally->diff->runs[AFTER - present];
    double ratio = (double)(other->to - other->from) / (double)MAX_OF(run->to - run->from, 1);
    int occasions = count_occasions(row, present);

    /* If the other run is the shorter, only as many count as would have fitted into it. */
    double chance = ratio < 1 ? pow(0.5, occasions * ratio) : pow(1 / (1 + ratio), occasions);
    if (row->cause == &causes[CAUSE_DEADLOCK]) /* it needs to happen only once */
        chance = 0;
    for (size_t i = 0; i < COUNT_OF(gone_limits); i++) {
        if (value > gone_limits[i].floors * tally->diff->floor && chance <= gone_limits[i].chance) {
            change->beyond_noise = true;
            change->verdict = present == BEFORE ? CHANGE_BETTER : CHANGE_WORSE;
            change->reason = NULL;
            return;
        }
    }
    if (value > tally->diff->floor)
        change->reason = diff_keep(tally->diff, "too rare to tell: seen %d time%s", occasions,
                                   occasions == 1 ? "" : "s");
}

static bool exceeds_floor(const struct tally *tally, const struct change *change, double noise)
{
    double least = FLOOR_OF_ROW * fmin(change->values[BEFORE], change->values[AFTER]);
    return fabs(change->values[AFTER] - change->values[BEFORE]) >
           fmax(noise + least, tally->diff->floor);
}

static double mean_request(const struct tally *tally, enum diff_side side)
{
    return tally->loaded.request_ns[side] / diff_exposure(tally->diff, side);
}

/*
 * Work that runs by the clock costs each request less under more load, and has not changed. But
 * clients that wait for their replies send less when a cause grows, and then requests show it.
 */
static bool only_load_changed(const struct tally *tally, const struct row *row, double growth)
{
    if (tally->diff->basis != BASIS_PER_REQUEST)
        return false;
    double felt = (mean_request(tally, AFTER) - mean_request(tally, BEFORE)) / growth;
    if (felt > 0.5 && felt < 2)
        return false;
    struct estimate timed = estimate(tally, row, true);
    return copysign(1, growth) * (timed.values[AFTER] - timed.values[BEFORE]) <= timed.noise;
}

static void judge(const struct tally *tally, struct row *row)
{
    struct change *change = &row->change;
    double growth = change->values[AFTER] - change->values[BEFORE];
    change->beyond_noise = fabs(growth) > change->noise;
    if (change->beyond_noise && only_load_changed(tally, row, growth)) {
        change->beyond_noise = false;
        change->reason = "no change for each second";
    }
    if (change->beyond_noise && exceeds_floor(tally, change, change->noise))
        change->verdict = growth > 0 ? CHANGE_WORSE : CHANGE_BETTER;
    else
        judge_absence(tally, row, growth > 0 ? AFTER : BEFORE);
}

/* Other methods can drown a change in their noise. One that makes up most of it decides. */
static void inherit(const struct tally *tally, struct change *whole, const struct change *part)
{
    double growth = whole->values[AFTER] - whole->values[BEFORE];
    double own = part->values[AFTER] - part->values[BEFORE];
    if (whole->verdict != CHANGE_SAME || part->verdict == CHANGE_SAME ||
        !exceeds_floor(tally, whole, 0) || own / growth < 0.5)
        return;
    whole->verdict = part->verdict;
    whole->beyond_noise = true;
    whole->reason = NULL;
}

/*
 * Each JVM inlines in its own way, and the same work can then show under another method. So time on
 * a CPU has only moved, if other methods changed as much the other way, to within the noise.
 */
static void discount_moves(struct tally *tally, const struct cause *cause)
{
    double net = 0, noise = 0;
    for (size_t i = CAUSE_COUNT; i < tally->rows.count; i++) {
        const struct change *part = &tally->rows.items[i].change;
        if (part->cause == cause->name && part->beyond_noise) {
            net += part->values[AFTER] - part->values[BEFORE];
            noise = hypot(noise, part->noise);
        }
    }
    for (size_t i = CAUSE_COUNT; i < tally->rows.count; i++) {
        struct change *part = &tally->rows.items[i].change;
        double growth = part->values[AFTER] - part->values[BEFORE];
        double left = growth > 0 ? net : -net;
        if (part->cause == cause->name && change_is_real(part) && left < fabs(growth) &&
            left <= fmax(noise, tally->diff->floor)) {
            part->verdict = CHANGE_SAME;
            part->reason = "moved between methods";
        }
    }
}

static double size_of(const struct change *change)
{
    return fmax(fmax(change->values[BEFORE], change->values[AFTER]), 0);
}

static void measure_rows(struct tally *tally)
{
    bool per_second = tally->diff->basis == BASIS_PER_SECOND;
    tally->diff->floor = FLOOR_OF_SECOND * SECOND;
    if (!per_second)
        tally->diff->floor =
            FLOOR_OF_REQUEST * fmin(mean_request(tally, BEFORE), mean_request(tally, AFTER));

    /* A row under the floor in both runs can raise no alarm, and so is no comparison. */
    size_t comparisons = 0;
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct sliced_time *times = tally->rows.items[i].times;
        comparisons +=
            fmax(times[BEFORE].total / diff_exposure(tally->diff, BEFORE),
                 times[AFTER].total / diff_exposure(tally->diff, AFTER)) > tally->diff->floor;
    }
    tally->limit = noise_limit(comparisons);

    for (size_t i = 0; i < tally->rows.count; i++) {
        struct row *row = &tally->rows.items[i];
        struct estimate found = estimate(tally, row, per_second);
        row->change = (struct change){"time", row->cause->name, row->method,
                                      .values = {found.values[BEFORE], found.values[AFTER]},
                                      .noise = found.noise};
        judge(tally, row);
    }
    for (enum cause_id cause = 0; cause < CAUSE_COUNT; cause++)
        if (cause_has(cause, IS_RUNNING))
            discount_moves(tally, &causes[cause]);
}

static void make_unknown(struct change *change, const struct watch_pair *pair)
{
    if (!pair->obstacle)
        return;
    change->verdict = CHANGE_UNKNOWN;
    change->beyond_noise = false;
    change->reason = pair->obstacle;
    for (int side = 0; side < DIFF_SIDES; side++)
        if (pair->sides[side].gap)
            change->values[side] = NAN;
}

/* The source that the cause is compared by, or NULL if it is not compared. */
static const char *source_of(const struct diff *diff, const struct cause *cause)
{
    if (cause == &causes[CAUSE_OUTSIDE]) /* the percentiles have it, and no stall does */
        return NULL;
    if (!(cause->traits & IS_OF_REQUESTS))
        return cause->traits & IS_UNTIMED ? NULL : cause->source;
    if (diff->basis == BASIS_IN_REQUESTS)
        return "requests";
    return cause->traits & IS_RUNNING ? "cpu" : NULL;
}

/* These are recorded only on request, or only of a JVM with virtual threads. */
static bool is_unasked(const struct cause *cause, const struct watch_pair *pair)
{
    return (cause->traits & IS_CALL || cause == &causes[CAUSE_STARVED]) &&
           pair->sides[BEFORE].untried && pair->sides[AFTER].untried;
}

/* A query or a lookup that one run names is a plain wait in a run without that source. */
static int check_calls(struct diff *diff, const struct cause *cause, struct watch_pair *pair)
{
    int error = 0;
    for (enum cause_id call = 0; call < CAUSE_COUNT && !error && !pair->obstacle; call++) {
        struct watch_pair calls = {0};
        if (cause_has(call, IS_CALL) && cause == &causes[CAUSE_NET_WAIT])
            error = watch_load_pair(diff, causes[call].source, &calls);
        else if (call == CAUSE_FILE_IO && cause == &causes[call])
            error = watch_load_pair(diff, "files", &calls);
        if (calls.unequal)
            pair->obstacle = calls.obstacle;
    }
    return error;
}

/* Marks the cause and its methods unknown where they are. One that is not compared gets no metric.
 */
static int check_cause(struct tally *tally, const struct cause *cause, const char *unequal)
{
    struct diff *diff = tally->diff;
    const char *source = source_of(diff, cause);
    struct watch_pair pair = {0}, stacks = {0};
    int error = source ? watch_load_pair(diff, source, &pair) : 0;
    if (!error)
        error = check_calls(diff, cause, &pair);
    if (!error && cause->traits & IS_RUNNING)
        error = watch_load_pair(diff, "cpu", &stacks);
    if (!error && !stacks.obstacle)
        error = watch_load_pair(diff, "stacks", &stacks);
    /* What a request spends outside stalls is what is left of it, and so depends on every source.
     */
    if (!pair.obstacle && cause->traits & IS_OF_REQUESTS && diff->basis == BASIS_IN_REQUESTS)
        pair.obstacle = unequal;

    struct change *whole = &tally->rows.items[cause - causes].change;
    make_unknown(whole, &pair);
    if (!source || is_unasked(cause, &pair))
        whole->metric = NULL;
    for (size_t i = CAUSE_COUNT; i < tally->rows.count; i++) {
        struct change *part = &tally->rows.items[i].change;
        if (part->cause != cause->name)
            continue;
        make_unknown(part, pair.obstacle ? &pair : &stacks);
        if (part->verdict != CHANGE_UNKNOWN)
            inherit(tally, whole, part);
    }
    return error;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (size_of(&a->change) != size_of(&b->change))
        return size_of(&a->change) > size_of(&b->change) ? -1 : 1;
    return a->cause != b->cause ? (a->cause < b->cause ? -1 : 1) : strcmp(a->method, b->method);
}

/* Largest first. A method that is under the floor in both runs, and did not change, is left out. */
static void list_rows(struct tally *tally)
{
    struct row *rows = tally->rows.items;
    sort_items(rows, CAUSE_COUNT, sizeof *rows, compare_rows);
    sort_items(rows + CAUSE_COUNT, tally->rows.count - CAUSE_COUNT, sizeof *rows, compare_rows);
    for (size_t whole = 0; whole < CAUSE_COUNT; whole++) {
        if (!rows[whole].change.metric)
            continue;
        *ARRAY_PUSH(tally->diff->changes) = rows[whole].change;
        for (size_t i = CAUSE_COUNT; i < tally->rows.count; i++)
            if (rows[i].cause == rows[whole].cause &&
                (size_of(&rows[i].change) >= tally->diff->floor || change_is_real(&rows[i].change)))
                *ARRAY_PUSH(tally->diff->changes) = rows[i].change;
    }
}

int diff_add_causes(struct diff *diff)
{
    struct tally tally = {.diff = diff};
    const char *unequal;
    int error = watch_find_unequal(diff, &unequal);
    if (!error)
        error = slices_load(diff, &tally.loaded);
    for (size_t i = 0; i < tally.loaded.rows.count; i++) {
        const struct sliced_row *row = &tally.loaded.rows.items[i];
        *ARRAY_PUSH(tally.rows) = (struct row){row->cause, row->method, .times = row->sides};
    }
    if (!error)
        measure_rows(&tally);
    for (size_t i = 0; i < CAUSE_COUNT && !error; i++)
        error = check_cause(&tally, &causes[i], unequal);
    if (!error)
        list_rows(&tally);
    if (tally.loaded.overflowed)
        *ARRAY_PUSH(diff->notes) =
            diff_keep(diff, "Only the first %s methods are compared; causes count them all.",
                      format_count(MAX_METHOD_ROWS).text);
    free(tally.rows.items);
    free(tally.loaded.rows.items);
    return error;
}
