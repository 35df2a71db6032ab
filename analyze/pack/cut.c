#include "analyze/pack/cut.h"

#include <string.h>

#include "common/text.h"

/* Totals of the whole run, which would be read as those of the cut. */
static const char *const whole_run_facts[] = {"recorder.cpu_ns",        "recorder.starting_cpu_ns",
                                              "recorder.elapsed_ns",    "recorder.probe_",
                                              "recorder.target_cpu_ns", "jvm.safepoint"};

/* 0 if the row has no such column. */
static int64_t number_named(const struct row *row, const char *name)
{
    for (size_t i = 0; i < row->type->column_count; i++)
        if (strcmp(row->type->columns[i].name, name) == 0)
            return row->fields[i].number;
    return 0;
}

/* An instant takes a nanosecond. A row without a time overlaps everything. */
static struct range range_of(const struct row *row)
{
    int64_t ts = number_named(row, "ts");
    if (ts) {
        int64_t dur = MAX_OF(number_named(row, "dur"), 0);
        /* As in the reports, a loss counts from the very end of its span. */
        return (struct range){
            ts, add_saturating(add_saturating(ts, dur), !dur || row->type == &loss_type)};
    }
    int64_t from = number_named(row, "from_ts"), to = number_named(row, "to_ts");
    return (struct range){from ? from : INT64_MIN, to ? add_saturating(to, to == from) : INT64_MAX};
}

static bool overlap(struct range a, struct range b)
{
    return a.from < b.to && b.from < a.to;
}

static void extend_reach(struct cut *cut, int64_t thread, struct range range)
{
    uint64_t id = idmap_get(&cut->reach_ids, (uint64_t)thread);
    if (!id) {
        *ARRAY_PUSH(cut->reaches) = range;
        idmap_set(&cut->reach_ids, (uint64_t)thread, id = cut->reaches.count);
    }
    struct range *reach = &cut->reaches.items[id - 1];
    *reach = (struct range){MIN_OF(reach->from, range.from), MAX_OF(reach->to, range.to)};
}

void cut_survey(struct cut *cut, const struct row *row)
{
    struct range range = range_of(row);
    if (!overlap(range, cut->range))
        return;
    bool crosses =
        row->type == &span_type && (range.from < cut->range.from || range.to > cut->range.to);
    for (size_t i = 0; i < row->type->column_count; i++) {
        if (row->type->columns[i].kind != COLUMN_THREAD || !row->fields[i].number)
            continue;
        idmap_set(&cut->threads, (uint64_t)row->fields[i].number, 1);
        if (crosses)
            extend_reach(cut, row->fields[i].number, range);
    }
    if (crosses)
        extend_reach(cut, 0, range);
}

static bool serves_edge_request(const struct cut *cut, const struct row *row, struct range range)
{
    bool stops_all = row->type == &safepoint_type || row->type == &safepoint_thread_type ||
                     row->type == &collection_type;
    int64_t thread = stops_all ? 0 : number_named(row, "thread_id");
    uint64_t id = idmap_get(&cut->reach_ids, (uint64_t)thread);
    return id && (stops_all || thread) && row->type != &span_type &&
           overlap(range, cut->reaches.items[id - 1]);
}

static bool keeps_fact(const char *key)
{
    for (size_t i = 0; key && i < COUNT_OF(whole_run_facts); i++)
        if (text_starts_with(key, whole_run_facts[i]))
            return false;
    return true;
}

static void clip(struct range range, int64_t *ts)
{
    if (*ts)
        *ts = MIN_OF(MAX_OF(*ts, range.from), range.to);
}

bool cut_keeps(const struct cut *cut, struct row *row)
{
    /* A step of the clock, or a connection's overlap, also holds for the time after it. */
    if (!cut->is_set || row->type == &start_type || row->type == &clock_type ||
        row->type == &overlap_type)
        return true;
    if (row->type == &fact_type)
        return keeps_fact(FIELD_OF(row, fact, key).text);
    if (row->type == &thread_type &&
        idmap_get(&cut->threads, (uint64_t)FIELD_OF(row, thread, id).number))
        return true;
    struct range range = range_of(row);
    if (!overlap(range, cut->range))
        return serves_edge_request(cut, row, range);
    if (row->type == &source_type) {
        clip(cut->range, &FIELD_OF(row, source, from_ts).number);
        clip(cut->range, &FIELD_OF(row, source, to_ts).number);
    }
    return true;
}

void cut_free(struct cut *cut)
{
    idmap_free(&cut->threads);
    idmap_free(&cut->reach_ids);
    free(cut->reaches.items);
}
