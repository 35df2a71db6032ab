#include "reports/counters.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of the event under the line. With fewer, a ratio is noise. */
#define MIN_COUNTED 1e4

const struct ratio ratios[RATIO_COUNT] = {
    {"IPC", "instructions", "cycles", "low_ipc", 0.8, 1e8, false},
    {"L1d misses", "L1-dcache-load-misses", "L1-dcache-loads", "cache_miss", 0.05, 1e7, true},
    {"LLC misses", "LLC-load-misses", "LLC-loads", "cache_miss", 0.01, 1e6, true},
    {"dTLB misses", "dTLB-load-misses", "dTLB-loads", "tlb_miss", 0.005, 1e7, true},
};

enum column {
    EVENT,
    VALUE,
    ENABLED,
    RUNNING,
    ESTIMATED,
    SAMPLES,
    GROUP,
    NAME,
    RECORDING,
    PID,
};

void measure_add(struct measure *sum, const struct measure *part)
{
    sum->over += part->over;
    sum->under += part->under;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
    sum->estimated |= part->estimated;
    sum->over_samples += part->over_samples;
    sum->under_samples += part->under_samples;
}

static double counted_share(const struct measure *measure)
{
    return measure->enabled_ns > measure->running_ns ? measure->running_ns / measure->enabled_ns
                                                     : 1;
}

bool measure_is_known(const struct measure *measure)
{
    if (measure->over_samples || measure->under_samples)
        return MIN_OF(measure->over_samples, measure->under_samples) >= MIN_SAMPLES;
    return measure->under * counted_share(measure) >= MIN_COUNTED;
}

bool measure_crosses(const struct measure *measure, const struct ratio *ratio)
{
    if (!measure_is_known(measure) || measure->under * counted_share(measure) < ratio->enough)
        return false;
    double value = measure->over / measure->under;
    return ratio->is_miss_rate ? value > ratio->limit : value < ratio->limit;
}

void measure_append_caveats(struct buffer *out, const struct measure *measure, bool brief)
{
    double percent = 100 * counted_share(measure);
    if (measure->estimated)
        buffer_append_text(out, "estimated");
    if (percent < 99.5)
        buffer_printf(out, brief ? "%scounted %.*f%%" : "%smultiplexed: counted %.*f%% of the time",
                      measure->estimated ? ", " : "", percent < 10, percent);
}

struct short_text ratio_format(const struct ratio *ratio, double value)
{
    struct short_text result;
    if (ratio->is_miss_rate)
        snprintf(result.text, sizeof result.text, "%.*f%%", value < 0.1 ? 2 : 1, 100 * value);
    else
        snprintf(result.text, sizeof result.text, "%.2f", value);
    return result;
}

double measure_cost(const struct measure *measure, const struct ratio *ratio)
{
    return ratio->is_miss_rate ? measure->over : measure->under;
}

int64_t measure_cost_samples(const struct measure *measure, const struct ratio *ratio)
{
    return ratio->is_miss_rate ? measure->over_samples : measure->under_samples;
}

void measures_add_row(struct measure measures[RATIO_COUNT], struct query *row)
{
    const char *event = query_text(row, EVENT);
    for (int i = 0; i < RATIO_COUNT; i++) {
        struct measure part = {.estimated = query_int(row, ESTIMATED)};
        if (strcmp(event, ratios[i].over) == 0) {
            part.over = query_real(row, VALUE);
            part.over_samples = query_int(row, SAMPLES);
        } else if (strcmp(event, ratios[i].under) == 0) {
            part.under = query_real(row, VALUE);
            part.under_samples = query_int(row, SAMPLES);
            part.enabled_ns = query_real(row, ENABLED);
            part.running_ns = query_real(row, RUNNING);
        } else {
            continue;
        }
        measure_add(&measures[i], &part);
    }
}

struct query *counts_query(struct db *db, const char *name, const struct counted *pool)
{
    struct query *query = db_query(db, COUNTER_QUERIES, name);
    if (pool) {
        query_bind_text(query, ":pool", pool->name);
        query_bind_int(query, ":recording", pool->recording);
        query_bind_int(query, ":process", pool->pid);
    }
    return query;
}

static int load(struct query *query, struct counts *counts)
{
    int64_t group = 0;
    while (query_next(query)) {
        if (!counts->list.count || group != query_int(query, GROUP)) {
            struct counted counted = {.name = query_copy(query, NAME),
                                      .recording = query_int(query, RECORDING),
                                      .pid = query_int(query, PID)};
            *ARRAY_PUSH(counts->list) = counted;
            group = query_int(query, GROUP);
        }
        measures_add_row(counts->list.items[counts->list.count - 1].of, query);
        measures_add_row(counts->all.of, query);
    }
    return query_end(query);
}

static int gather(struct db *db)
{
    int error = db_run(db, COUNTER_QUERIES, "gather");
    for (int i = 0; i < RATIO_COUNT && !error; i++) {
        struct query *query = db_query(db, COUNTER_QUERIES, "pair");
        query_bind_text(query, ":over", ratios[i].over);
        query_bind_text(query, ":under", ratios[i].under);
        query_next(query);
        error = query_end(query);
    }
    return error;
}

int counts_by_pool(struct db *db, struct counts *pools)
{
    *pools = (struct counts){0};
    int error = gather(db);
    return error ? error : load(counts_query(db, "pools", NULL), pools);
}

int counts_by_method(struct db *db, const struct counted *pool, struct counts *methods)
{
    *methods = (struct counts){0};
    int error = db_run(db, COUNTER_QUERIES, "gather");
    return error ? error : load(counts_query(db, "methods", pool), methods);
}

void counts_free(struct counts *counts)
{
    for (size_t i = 0; i < counts->list.count; i++)
        free(counts->list.items[i].name);
    free(counts->list.items);
    *counts = (struct counts){0};
}

double counts_share(const struct counts *methods, const struct counted *method, int ratio)
{
    const struct measure *all = &methods->all.of[ratio], *own = &method->of[ratio];
    if (measure_cost_samples(all, &ratios[ratio]) < MIN_SAMPLES ||
        measure_cost_samples(own, &ratios[ratio]) < MIN_SHARE_SAMPLES)
        return -1;
    return measure_cost(own, &ratios[ratio]) / fmax(measure_cost(all, &ratios[ratio]), 1);
}
