#include "analyze/import/fast_faults.h"

#include "analyze/import/inserter.h"
#include "common/intern.h"
#include "common/units.h"
#include "reports/moments.h"

#define SQL "analyze/import/stalls.sql"

enum fault_column {
    SERIES,
    TS,
    DUR,
    FAST,
    FAULT_ID,
    DETAIL,
    WEIGHT,
    WEIGHT_COUNT,
};

struct amount {
    int64_t dur, count;
};

/* What belongs to a weighted fault. */
struct weighted {
    struct amount claimed; /* by its weight */
    struct amount summed, single;
    int64_t longest;
};

/* Faults that no weight stands for. */
struct leftover {
    struct amount summed;
    int64_t longest, last_ts, last_fault;
};

struct sums {
    struct moments weighted_faults, inner_spans;
    struct weighted *weighted; /* in the order of `weighted_faults` */
    struct intern leftover_keys;
    ARRAY(struct leftover) leftovers;
    struct inserter *singles;
};

static void add_to(struct amount *amount, int64_t dur)
{
    amount->dur = add_saturating(amount->dur, dur);
    amount->count++;
}

static void add_leftover(struct sums *sums, struct query *fault, int64_t ts, int64_t dur)
{
    int64_t key[] = {query_int(fault, SERIES), query_int(fault, DETAIL), ts / SECOND};
    uint32_t id = intern_add(&sums->leftover_keys, key, sizeof key);
    if (id > sums->leftovers.count)
        *ARRAY_PUSH(sums->leftovers) = (struct leftover){0};
    struct leftover *leftover = &sums->leftovers.items[id - 1];
    add_to(&leftover->summed, dur);
    leftover->longest = MAX_OF(leftover->longest, dur);
    if (ts >= leftover->last_ts) {
        leftover->last_ts = ts;
        leftover->last_fault = query_int(fault, FAULT_ID);
    }
}

static void add_fault(struct sums *sums, struct query *fault)
{
    int64_t series = query_int(fault, SERIES), ts = query_int(fault, TS);
    int64_t dur = query_int(fault, DUR);
    bool fast = query_int(fault, FAST);
    const struct moment *owner = fast ? moments_next(&sums->weighted_faults, series, ts) : NULL;
    const struct moment *inner = moments_next(&sums->inner_spans, series >> 2, ts);
    struct weighted *weighted =
        owner ? &sums->weighted[owner - sums->weighted_faults.list.items] : NULL;
    if (owner && owner->ts == ts && owner->value == query_int(fault, FAULT_ID))
        weighted->claimed =
            (struct amount){query_int(fault, WEIGHT), query_int(fault, WEIGHT_COUNT)};

    if (!fast || (inner && inner->ts < ts + dur)) {
        inserter_number(sums->singles, query_int(fault, FAULT_ID));
        inserter_optional(sums->singles, owner ? owner->value : 0);
        if (weighted)
            add_to(&weighted->single, dur);
    } else if (weighted) {
        add_to(&weighted->summed, dur);
        weighted->longest = MAX_OF(weighted->longest, dur);
    } else {
        add_leftover(sums, fault, ts, dur);
    }
}

static void store(struct inserter *rows, int64_t fault, int64_t stack_from, struct amount amount,
                  int64_t longest)
{
    if (!amount.dur && !amount.count)
        return;
    inserter_number(rows, fault);
    inserter_optional(rows, stack_from);
    inserter_number(rows, amount.dur);
    inserter_number(rows, amount.count);
    inserter_number(rows, MIN_OF(longest, amount.dur));
}

/*
 * A weight is more than its faults where some were lost, and then it is the truth. It is less
 * where the weighted fault before it was lost, and then the rest has no stack.
 */
static void store_weighted(struct inserter *rows, int64_t fault, const struct weighted *weighted)
{
    struct amount own = {MAX_OF(weighted->claimed.dur - weighted->single.dur, 0),
                         weighted->claimed.count
                             ? MAX_OF(weighted->claimed.count - weighted->single.count, 0)
                             : weighted->summed.count};
    struct amount rest = {MAX_OF(weighted->summed.dur - own.dur, 0),
                          MAX_OF(weighted->summed.count - own.count, 0)};
    store(rows, fault, fault, own, weighted->longest);
    store(rows, fault, 0, rest, weighted->longest);
}

static int store_sums(struct db *db, const struct sums *sums)
{
    struct inserter *rows =
        inserter_new(db, "fault_sums", "fault_id, stack_from, dur, count, longest");
    for (size_t i = 0; i < sums->weighted_faults.list.count; i++)
        store_weighted(rows, sums->weighted_faults.list.items[i].value, &sums->weighted[i]);
    for (size_t i = 0; i < sums->leftovers.count; i++) {
        const struct leftover *leftover = &sums->leftovers.items[i];
        store(rows, leftover->last_fault, 0, leftover->summed, leftover->longest);
    }
    int error = inserter_flush(rows);
    inserter_free(rows);
    return error;
}

int fast_faults_sum(struct db *db)
{
    struct sums sums = {.singles = inserter_new(db, "single_faults", "fault_id, stack_from")};
    int error = moments_load(&sums.weighted_faults, db_query(db, SQL, "weighted_faults"));
    if (!error)
        error = moments_load(&sums.inner_spans, db_query(db, SQL, "inner_spans"));
    if (error)
        goto done;
    sums.weighted = xcalloc(sums.weighted_faults.list.count + 1, sizeof *sums.weighted);
    struct query *faults = db_query(db, SQL, "faults");
    while (query_next(faults))
        add_fault(&sums, faults);
    error = query_end(faults);
    if (!error)
        error = inserter_flush(sums.singles);
    if (!error)
        error = store_sums(db, &sums);
done:
    moments_free(&sums.weighted_faults);
    moments_free(&sums.inner_spans);
    free(sums.weighted);
    intern_free(&sums.leftover_keys);
    free(sums.leftovers.items);
    inserter_free(sums.singles);
    return error;
}
