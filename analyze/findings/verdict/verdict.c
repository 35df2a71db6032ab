#include "analyze/findings/verdict/verdict.h"

#include <math.h>
#include <string.h>

#include "analyze/db/scans/sums.h"
#include "analyze/findings/advice/advice.h"
#include "analyze/findings/common/sources.h"
#include "analyze/findings/verdict/overflows.h"
#include "analyze/findings/verdict/queues.h"
#include "analyze/findings/verdict/running.h"
#include "analyze/findings/verdict/stack_times.h"
#include "analyze/findings/verdict/topic_times.h"
#include "common/search.h"
#include "common/sort.h"

enum {
    MAX_FINDINGS = 25
};

/* What speaks for making a topic a finding. */
struct score {
    uint32_t topic;
    const struct hang *leading_hang; /* or NULL */
    double excess;                   /* in all slow requests */
    int64_t hits, inferred_hits;     /* slow requests in which it matters */
    int64_t hardest;                 /* its largest excess as a main cause */
    bool is_hard;                    /* that was long, also beside a normal request of its route */
    int64_t typical;                 /* the median of its time in the hits */
    double samples, sampled_ns;      /* the slow requests' own */
    double samples_in_hits;
    int64_t most_samples; /* in one request */
};

static struct score score_topic(const struct topic_times *times, uint32_t at)
{
    const struct topic_time *topic = &times->topics.items[at];
    struct score found = {
        .topic = at, .leading_hang = topic->hang && hang_leads(topic->hang) ? topic->hang : NULL};
    struct durations hits = {0};
    FOR_EACH_CHARGE (charge, times, topic) {
        if (!charge->slow)
            continue;
        found.excess += (double)charge->excess;
        /* Those behind it would count the same sample again. */
        double samples = charge->behind_ns ? 0 : (double)charge->count;
        found.samples += samples;
        found.sampled_ns += charge->behind_ns ? 0 : (double)charge->weight;
        if (!charge_matters(charge))
            continue;
        found.samples_in_hits += samples;
        found.hits++;
        found.inferred_hits += charge->inferred_ns > charge->dur / 2;
        /* A long queue of ordinary requests has many samples of their ordinary work. */
        if (!charge->behind_ns || topic->normal_ns <= 0)
            found.most_samples = MAX_OF(found.most_samples, charge->count);
        durations_add(&hits, charge->dur);
        if (charge->excess < charge_beyond(charge) / MAIN_PART)
            continue;
        found.hardest = MAX_OF(found.hardest, charge->excess);
        found.is_hard |= charge->excess >= MAX_OF(HARD_HIT, charge->normal_ns);
    }
    durations_sort(&hits);
    found.typical = durations_percentile(&hits, P50);
    free(hits.items);
    return found;
}

static bool is_inferred(const struct score *score)
{
    return (double)score->inferred_hits > INFERRED_SHARE * (double)score->hits;
}

/* Its time in the slow requests, were they like the normal ones. */
static double expected_ns(const struct topic_times *times, const struct topic_time *topic)
{
    return topic->normal_ns / (double)MAX_OF(times->normal_count, 1) *
           (double)times->verdict->slow.count;
}

/* Whether slow requests have at least about `ns` of it much more often than normal ones. */
static bool is_rare_at(const struct topic_times *times, const struct topic_time *topic, int64_t ns)
{
    int least = MAX_OF(size_class(ns) - 1, 0);
    double normal = 0, slow = 0;
    for (int size = least; size < SIZE_CLASSES; size++)
        normal += topic->normal_by_size[size];
    FOR_EACH_CHARGE (charge, times, topic)
        slow += charge->slow && size_class(charge->dur) >= least;
    return slow * (double)times->normal_count >=
           LIFT_OVER_NORMAL * normal * (double)times->verdict->slow.count;
}

/* Samples fall by chance, so a method needs clearly more than normal requests would have had. */
static bool has_enough_samples(const struct topic_times *times, const struct topic_time *topic,
                               const struct score *score)
{
    if (score->most_samples >= LEAST_SAMPLES && is_rare_at(times, topic, score->hardest))
        return true;
    double lift = score->sampled_ns / MAX_OF(expected_ns(times, topic), 1);
    double expected = topic->normal_ns > 0 ? score->samples / MAX_OF(lift, 1) : 0;
    return score->samples_in_hits >= LEAST_SAMPLES &&
           score->samples - expected >= VERDICT_SAMPLE_DEVIATIONS * sqrt(expected);
}

static bool stands_out(const struct topic_times *times, const struct score *score)
{
    const struct topic_time *topic = &times->topics.items[score->topic];
    if (is_running(topic) && !has_enough_samples(times, topic, score))
        return false;
    if (topic->of.cause == CAUSE_POOL_QUEUE &&
        queue_is_long(topic->normal_ns / (double)MAX_OF(times->normal_count, 1),
                      times->verdict->normal_ns))
        return true;
    if (score->is_hard && is_rare_at(times, topic, score->hardest))
        return true;
    return score->excess >= REAL_SHARE * (double)MAX_OF(times->verdict->tail_ns, 1);
}

/*
 * Overlap in time blames only what is rare while no request is slow. The test "a background wait
 * that happens to fill a slow request" fails without this.
 */
static bool coincides(const struct topic_times *times, const struct topic_time *topic)
{
    /* A call that no thread waited for is no stall, so it has no rate. */
    bool is_call =
        topic->of.cause == CAUSE_NET_WAIT && topic->all.inside_ns + topic->all.outside_ns <= 0;
    return is_call || cause_has(topic->of.cause, STOPS_PROCESS) ||
           topic->of.cause == CAUSE_STARVED || presence_is_unusual(topic->all, &times->delays) ||
           presence_is_unusual(topic->long_stalls, &times->delays);
}

/* A sleep that most requests have also ends late when its timer does, which is not its doing. */
static bool only_ended_late(const struct topic_times *times, const struct score *score)
{
    const struct topic_time *topic = &times->topics.items[score->topic];
    return topic->of.cause == CAUSE_SLEEP &&
           topic->normal_count > (double)times->normal_count / 2 && score->hardest < LATE_SLEEP &&
           score->excess < (double)times->verdict->tail_ns / LATE_PART_OF_TAIL;
}

static int most_excess_first(const void *left, const void *right)
{
    const struct score *a = left, *b = right;
    if (a->leading_hang != b->leading_hang)
        return !b->leading_hang || (a->leading_hang && a->leading_hang < b->leading_hang) ? -1 : 1;
    int order = (a->excess < b->excess) - (a->excess > b->excess);
    return order ? order : (a->topic > b->topic) - (a->topic < b->topic);
}

/* A symptom only says where a request waited, for another thread or for something unknown. */
static bool is_symptom(const struct topic_time *topic)
{
    return (cause_has(topic->of.cause, WAITS_FOR_THREAD) || topic->of.cause == CAUSE_OUTSIDE) &&
           !(topic->hang && topic->hang->kind == HANG_POOL);
}

static int add_finding(struct topic_times *times, const struct score *score)
{
    struct findings *findings = &times->verdict->findings;
    struct topic_time *topic = &times->topics.items[score->topic];
    topic->finding = (int)findings->list.count;
    struct finding *finding = ARRAY_PUSH(findings->list);
    *finding = (struct finding){
        .kind = FINDING_OF_REQUESTS,
        .topic = topic->of,
        .inferred = is_inferred(score),
        .is_located = is_symptom(topic),
        .effect.tail_share = MIN_OF(score->excess / (double)MAX_OF(times->verdict->tail_ns, 1), 1)};
    int error = topic_times_describe(times, topic, finding);
    topic_times_estimate(times, topic, finding);
    if (topic->hang)
        finding_set_hang(finding, topic->hang);
    return error;
}

static void mark_hangs(struct topic_times *times)
{
    const struct hangs *hangs = &times->verdict->findings.hangs;
    for (size_t i = hangs->list.count; i--;) {
        struct hang *hang = &hangs->list.items[i];
        uint32_t at =
            topic_times_topic(times, hang->topic.cause_name, hang->place.stack_id, hang->stall_id);
        at = topic_times_narrow(times, at, hang->topic.process, 0);
        times->topics.items[at].hang = hang;
        hang->topic = times->topics.items[at].of;
    }
}

static bool is_finding(const struct topic_times *times, const struct score *score)
{
    const struct topic_time *topic = &times->topics.items[score->topic];
    return topic->hang ||
           (times->verdict->findings.list.count < MAX_FINDINGS && !only_ended_late(times, score) &&
            (!is_inferred(score) || coincides(times, topic)));
}

static int rank(struct topic_times *times)
{
    ARRAY(struct score) list = {0};
    bool needs_rates = times->unfollowed;
    mark_hangs(times);
    for (uint32_t at = 0; at < times->topics.count; at++) {
        struct topic_time *topic = &times->topics.items[at];
        if (!topic->hang && (topic->is_blameless || topic->slow_ns <= 0))
            continue;
        struct score score = score_topic(times, at);
        if (!topic->hang && !stands_out(times, &score))
            continue;
        *ARRAY_PUSH(list) = score;
        topic->long_ns = score.typical / 2;
        needs_rates |= is_inferred(&score);
    }
    sort_items(list.items, list.count, sizeof *list.items, most_excess_first);
    int error = needs_rates ? topic_times_survey(times) : 0;
    for (size_t i = 0; i < list.count && !error; i++)
        if (is_finding(times, &list.items[i]))
            error = add_finding(times, &list.items[i]);
    free(list.items);
    return error;
}

/* Gives each slow request its main finding, and counts those that are explained or located. */
static void settle(const struct topic_times *times)
{
    struct verdict *verdict = times->verdict;
    struct {
        int64_t most, all, of_roots;
    } *sums = xcalloc(verdict->slow.count + 1, sizeof *sums);
    verdict->unexplained_share = 1;
    for (size_t at = 0; at < times->topics.count; at++) {
        const struct topic_time *topic = &times->topics.items[at];
        if (topic->finding < 0)
            continue;
        verdict->unexplained_share -=
            verdict->findings.list.items[topic->finding].effect.tail_share;
        bool is_root = !is_symptom(topic);
        FOR_EACH_CHARGE (charge, times, topic) {
            if (!charge->slow)
                continue;
            size_t i = charge->slow - 1;
            struct slow_request *request = &verdict->slow.items[i];
            sums[i].all = add_saturating(sums[i].all, charge->excess);
            sums[i].of_roots = add_saturating(sums[i].of_roots, is_root ? charge->excess : 0);
            int64_t half = MAX_OF(charge_beyond(charge) / EXPLAINING_PART, 1);
            request->explained = sums[i].of_roots >= half;
            request->located = sums[i].all >= half && !request->explained;
            if (charge->excess > sums[i].most && (charge_matters(charge) || sums[i].all >= half)) {
                sums[i].most = charge->excess;
                request->finding = topic->finding;
                request->inferred = charge->inferred_ns > charge->dur / 2;
            }
        }
    }
    verdict->unexplained_share = MAX_OF(verdict->unexplained_share, 0);
    for (size_t i = 0; i < verdict->slow.count; i++) {
        verdict->explained += verdict->slow.items[i].explained;
        verdict->located += verdict->slow.items[i].located;
    }
    free(sums);
}

/* Fills `running` too. */
static int gather_with_samples(struct db *db, struct findings *findings)
{
    TRY(db_run(db, VERDICT_QUERIES, "make_running"));
    struct sums *samples =
        sums_start(db_query(db->spare ? db->spare : db, VERDICT_QUERIES, "samples"),
                   (struct sum_columns){.keys = 3, .totals = 2}, db->spare);
    int error = findings_gather(db, findings);
    return sums_end(samples, error, db, db_query(db, VERDICT_QUERIES, "add_running"));
}

static int judge(struct db *db, const struct requests *requests, struct verdict *verdict)
{
    TRY(gather_with_samples(db, &verdict->findings));
    TRY(stack_times_amend_topics(db, requests));
    struct topic_times times;
    int error = topic_times_load(&times, db, requests, verdict);
    if (!error)
        error = rank(&times);
    if (!error) {
        settle(&times);
        error = topic_times_find_innocent(&times);
    }
    if (!error)
        error = topic_times_find_remainder(&times);
    int look_up_error = topic_times_free(&times);
    return error ? error : look_up_error;
}

static int choose_basis(struct db *db, const struct requests *requests, enum verdict_basis *basis)
{
    struct input_form input;
    int error = input_form_load(db, &input);
    if (!requests->count)
        *basis = BASIS_NO_REQUESTS;
    else if (input.kind == INPUT_LOGS)
        *basis = BASIS_NO_RECORDING;
    else if (requests->count < FEW_REQUESTS && !requests->unanswered &&
             requests->options.slow.kind == SLOW_BY_DEFAULT)
        *basis = BASIS_FEW_REQUESTS;
    else
        *basis = requests->slow ? BASIS_SLOW_REQUESTS : BASIS_NONE_SLOW;
    return error;
}

static int find_findings(struct db *db, const struct requests *requests, struct verdict *verdict)
{
    *verdict = (struct verdict){0};
    int64_t from, to;
    int error = db_span(db, &from, &to);
    if (error || (error = db_widen_cache(db)) ||
        (error = choose_basis(db, requests, &verdict->basis)))
        return error;
    if (verdict->basis == BASIS_SLOW_REQUESTS) {
        error = judge(db, requests, verdict);
        /* Under one a second, and nothing wrong with them, they are not the service's work. The
         * test "health checks do not hide a stall" fails without this. */
        if (error || verdict->findings.list.count || requests->unanswered ||
            requests->count >= (to - from) / SECOND ||
            requests->options.slow.kind != SLOW_BY_DEFAULT)
            return error;
        verdict_free(verdict);
        verdict->basis = BASIS_FEW_REQUESTS;
    }
    TRY(findings_gather(db, &verdict->findings));
    return findings_choose_stalls(db, &verdict->findings);
}

static void put_after_hangs(struct findings *findings, const struct finding *finding)
{
    size_t at = findings->list.count;
    *ARRAY_PUSH(findings->list) = *finding;
    for (; at && !findings->list.items[at - 1].hang; at--)
        findings->list.items[at] = findings->list.items[at - 1];
    findings->list.items[at] = *finding;
}

static double weight_of(const struct verdict *verdict, const struct finding *finding)
{
    return finding->kind == FINDING_OF_REQUESTS
               ? finding->effect.tail_share * (double)verdict->tail_ns
               : (double)finding->stalls.self_ns;
}

struct finding *verdict_insert(struct verdict *verdict, const struct finding *finding)
{
    struct findings *findings = &verdict->findings;
    size_t at = 0, count = findings->list.count;
    while (at < count &&
           (findings->list.items[at].hang ||
            weight_of(verdict, &findings->list.items[at]) > (double)finding->stalls.total_ns))
        at++;
    *ARRAY_PUSH(findings->list) = *finding;
    struct finding *place = &findings->list.items[at];
    memmove(place + 1, place, (count - at) * sizeof *place);
    *place = *finding;
    for (size_t i = 0; i < verdict->slow.count; i++)
        verdict->slow.items[i].finding += verdict->slow.items[i].finding >= (int)at;
    for (size_t i = 0; i < verdict->contributions.count; i++)
        verdict->contributions.items[i].finding +=
            verdict->contributions.items[i].finding >= (int)at;
    return place;
}

/* Where no request stands out, all may queue for a pool, which no stall shows. */
static int add_queue(struct db *db, const struct requests *requests, struct verdict *verdict)
{
    const struct typical *typical = &verdict->typical;
    for (size_t i = 0; i < typical->parts.count; i++) {
        if (cause_id_of(typical->parts.items[i].cause) != CAUSE_POOL_QUEUE ||
            !queue_is_long((double)typical->parts.items[i].ns, typical->ns))
            continue;
        struct finding queue = {.topic = {CAUSE_POOL_QUEUE, causes[CAUSE_POOL_QUEUE].name,
                                          .basis = TOPIC_BY_OPERATION}};
        int error = queue_describe(db, requests, &queue, &verdict->findings);
        if (queue.pool.name)
            put_after_hangs(&verdict->findings, &queue);
        return error;
    }
    return 0;
}

/* Likewise they may all lose their time outside the server. */
static void add_outside(const struct requests *requests, struct verdict *verdict)
{
    const struct typical_part *part = verdict->typical.parts.items;
    if (!verdict->typical.parts.count || cause_id_of(part->cause) != CAUSE_OUTSIDE ||
        part->ns < LONG_OUTSIDE || !requests->outside.count)
        return;
    struct finding outside = {
        .topic = {CAUSE_OUTSIDE, causes[CAUSE_OUTSIDE].name, .basis = TOPIC_BY_CAUSE},
        .is_located = true,
        .stalls = {.count = (int64_t)requests->outside.count,
                   .max_ns = durations_percentile(&requests->outside, P100)}};
    for (size_t i = 0; i < requests->outside.count; i++)
        outside.stalls.total_ns =
            add_saturating(outside.stalls.total_ns, MAX_OF(requests->outside.items[i], 0));
    put_after_hangs(&verdict->findings, &outside);
}

/* What makes a route slow by design has been told with that route, and is not innocent. */
static void drop_told_innocents(struct verdict *verdict)
{
    size_t kept = 0;
    for (size_t i = 0; i < verdict->innocent.count; i++) {
        bool is_told = false;
        for (size_t at = 0; at < verdict->remarks.designed_count; at++) {
            const struct typical *typical = &verdict->remarks.designed[at];
            is_told |= typical->parts.count && typical->parts.items->place.method ==
                                                   verdict->innocent.items[i].topic.subject;
        }
        if (!is_told)
            verdict->innocent.items[kept++] = verdict->innocent.items[i];
    }
    verdict->innocent.count = kept;
}

int verdict_compute(struct db *db, const struct requests *requests, struct verdict *verdict)
{
    int error = find_findings(db, requests, verdict);
    if (!error && !(error = running_describe(db, requests, verdict)))
        error = findings_finish(db, &verdict->findings);
    if (!error && verdict->basis != BASIS_NO_REQUESTS && verdict->basis != BASIS_NO_RECORDING)
        error = typicals_load(db, requests, &verdict->typical, 1, &verdict->findings.texts);
    if (!error && verdict->basis != BASIS_SLOW_REQUESTS &&
        !(error = add_queue(db, requests, verdict)))
        add_outside(requests, verdict);
    if (!error && !(error = overflows_add(db, requests, verdict)))
        error = remarks_find(db, requests, &verdict->remarks, &verdict->findings.texts);
    drop_told_innocents(verdict);
    if (!error && !(error = advice_compute(db, &verdict->findings)))
        verdict_estimate_changes(verdict, requests);
    return error;
}

void verdict_free(struct verdict *verdict)
{
    free(verdict->typical.parts.items);
    remarks_free(&verdict->remarks);
    findings_free(&verdict->findings);
    free(verdict->innocent.items);
    free(verdict->slow.items);
    free(verdict->contributions.items);
    free((void *)verdict->sources_off.items);
    *verdict = (struct verdict){0};
}

static bool comes_before(const void *request, const void *id)
{
    return ((const struct slow_request *)request)->id < *(const int64_t *)id;
}

const struct slow_request *verdict_find(const struct verdict *verdict, int64_t request_id)
{
    size_t at = COUNT_LEADING(verdict->slow, &request_id, comes_before);
    return at < verdict->slow.count && verdict->slow.items[at].id == request_id
               ? &verdict->slow.items[at]
               : NULL;
}
