/*
 * What is not a finding: heavy work that is innocent, and the time that nothing explains.
 *
 * Work is innocent if it is as common in fast requests, or on threads that no request waited for.
 * The latter needs evidence. It is never said if a slow request waited for another thread or has
 * much unexplained time, nor of work that runs, faults or writes if one met a pause or a shortage.
 * Where many slow requests cannot be followed, the work must be as common when none is slow.
 * A method on the way from a request to a root, or at the end of it, is never innocent, unless it
 * is as common in fast requests and was only a small part of any that waited for it.
 */

#include "analyze/findings/verdict/topic_times.h"

enum {
    MAX_INNOCENT = 10 /* of those that run, and of those that wait */
};

enum path_role {
    OFF_PATHS,
    SMALL_ON_PATHS,
    MATTERS_ON_PATHS,
};

/* What slow requests waited for that the work of another thread can have brought about. */
struct exposure {
    bool to_any_work;  /* a lock's holder, or a future's thread, can be doing anything */
    bool to_busy_work; /* only one that runs, faults or writes delays a pause, or takes a CPU */
};

static struct exposure find_exposure(const struct topic_times *times)
{
    struct exposure found = {times->verdict->findings.hangs.list.count > 0, false};
    for (const struct topic_time *topic = times->topics.items;
         topic < times->topics.items + times->topics.count; topic++) {
        bool matters = false;
        FOR_EACH_CHARGE (charge, times, topic)
            matters |= charge_matters(charge);
        enum cause_id cause = topic->of.cause;
        found.to_any_work |= matters && (cause_has(cause, WAITS_FOR_THREAD) ||
                                         cause == CAUSE_PINNED || cause == CAUSE_UNEXPLAINED);
        found.to_busy_work |= matters && cause_has(cause, IS_SHORTAGE);
    }
    return found;
}

/* Whether a slow request was seen to spend time in that method, with whatever cause. */
static bool is_in_slow_request(const struct topic_times *times, const char *subject)
{
    for (size_t i = 0; i < times->topics.count; i++)
        if (times->topics.items[i].of.subject == subject)
            FOR_EACH_CHARGE (charge, times, &times->topics.items[i])
                if (charge->slow && charge->dur > charge->inferred_ns)
                    return true;
    return false;
}

/* NOT_INNOCENT if it has a part in slow requests, though too small a one for a finding. */
static enum innocence why_innocent(const struct topic_times *times, const struct topic_time *topic,
                                   double total_ns, struct exposure exposure)
{
    double slow_count = (double)times->verdict->slow.count;
    bool in_requests = topic->normal_ns + topic->slow_ns >= total_ns / IN_REQUESTS_PART;
    bool knows_threads = UNKNOWN_THREADS_PART * (double)times->unfollowed < slow_count;
    /* Where it fills little of the slow requests, a higher rate in them is only chance. */
    if (in_requests && topic->normal_ns >= total_ns / IN_REQUESTS_PART &&
        (topic->slow_ns * (double)times->normal_count <
             LIFT_OVER_NORMAL * topic->normal_ns * slow_count ||
         (is_running(topic) && topic->slow_ns < topic->normal_ns / BY_CHANCE_PART)))
        return AS_COMMON_IN_FAST_REQUESTS;
    if (exposure.to_any_work || (exposure.to_busy_work && !cause_has(topic->of.cause, ONLY_WAITS)))
        return NOT_INNOCENT;
    if (knows_threads)
        return in_requests || is_in_slow_request(times, topic->of.subject) ? NOT_INNOCENT
                                                                           : ON_OTHER_THREADS;
    return presence_has_lift(topic->all, &times->delays, LIFT_WITH_MOST_TIME)
               ? NOT_INNOCENT
               : AS_COMMON_AT_OTHER_TIMES;
}

static bool has_finding(const struct findings *findings, const char *method)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i].place.method == method ||
            findings->list.items[i].caller.method == method)
            return true;
    return false;
}

/* A part of the load, or more than any finding. */
static int64_t heavy_from(const struct topic_times *times)
{
    const struct findings *findings = &times->verdict->findings;
    int64_t part = (times->delays.to - times->delays.from) / HEAVY_PART, largest = 0;
    for (size_t i = 0; i < findings->list.count; i++)
        largest = MAX_OF(largest, findings->list.items[i].stalls.total_ns);
    return largest ? MIN_OF(largest, part) : part;
}

/* Nobody takes the top of a nearly empty profile for a cause, nor what the real cause outweighs. */
static bool is_striking(const struct topic_times *times, int64_t ns)
{
    const struct finding *first = findings_at(&times->verdict->findings, 0);
    return (double)ns >= REAL_SHARE * (double)(times->delays.to - times->delays.from) &&
           (!first || ns > first->stalls.total_ns);
}

/* Adds their roles by the addresses of their names. */
static int find_methods_on_paths(struct topic_times *times, struct idmap *methods)
{
    struct query *row = db_query(times->db, VERDICT_QUERIES, "on_paths");
    query_bind_int(row, ":part", MATTERING_PART);
    while (query_next(row))
        idmap_set(methods, (uintptr_t)query_keep(row, 0, times->texts),
                  query_int(row, 1) ? MATTERS_ON_PATHS : SMALL_ON_PATHS);
    return query_end(row);
}

int topic_times_find_innocent(struct topic_times *times)
{
    struct verdict *verdict = times->verdict;
    struct idmap on_paths = {0};
    int error = find_methods_on_paths(times, &on_paths);
    struct query *heavy = db_query(times->db, VERDICT_QUERIES, "heavy");
    query_bind_int(heavy, ":least", heavy_from(times));
    query_bind_int(heavy, ":by_process", verdict->findings.by_process);
    int listed[2] = {0};
    bool is_heaviest = true, is_heaviest_running = true;
    struct exposure exposure = find_exposure(times);
    while (query_next(heavy)) {
        uint32_t at = topic_times_topic(times, query_text(heavy, 0), query_int(heavy, 1), 0);
        at = topic_times_narrow(times, at, query_int(heavy, 3), 0);
        const struct topic_time *topic = &times->topics.items[at];
        bool leads = is_running(topic) ? is_heaviest_running : is_heaviest;
        is_heaviest_running &= !is_running(topic);
        is_heaviest = false;
        struct topic named = topic->of;
        named.subject = named.caller ? named.caller : topic_method(&named);
        uint64_t role = idmap_get(&on_paths, (uintptr_t)topic->of.subject);
        if (!named.subject || topic->finding >= 0 || role == MATTERS_ON_PATHS ||
            has_finding(&verdict->findings, named.subject))
            continue;
        enum innocence reason = why_innocent(times, topic, query_real(heavy, 2), exposure);
        if (role == SMALL_ON_PATHS && reason != AS_COMMON_IN_FAST_REQUESTS)
            continue;
        if (reason && listed[is_running(topic)]++ < MAX_INNOCENT)
            *ARRAY_PUSH(verdict->innocent) =
                (struct innocent){named, query_int(heavy, 2), reason,
                                  leads && is_striking(times, query_int(heavy, 2))};
    }
    idmap_free(&on_paths);
    return first_error(error, query_end(heavy));
}

static enum remainder largest_remainder(const struct topic_times *times)
{
    double sums[REMAINDER_COUNT] = {0};
    for (size_t at = 0; at < times->topics.count; at++) {
        const struct topic_time *topic = &times->topics.items[at];
        enum remainder kind = is_running(topic)                      ? REMAINDER_RUNNING
                              : topic->of.cause == CAUSE_QUEUED      ? REMAINDER_QUEUED
                              : topic->of.cause == CAUSE_UNEXPLAINED ? REMAINDER_UNRECORDED
                                                                     : REMAINDER_SMALL_STALLS;
        FOR_EACH_CHARGE (charge, times, topic)
            sums[kind] += charge->slow && topic->finding < 0 ? (double)charge->excess : 0;
    }
    enum remainder largest = REMAINDER_RUNNING;
    for (enum remainder kind = largest; kind < REMAINDER_COUNT; kind++)
        largest = sums[kind] > sums[largest] ? kind : largest;
    return largest;
}

int topic_times_find_remainder(struct topic_times *times)
{
    struct verdict *verdict = times->verdict;
    if (verdict->unexplained_share < MUCH_UNEXPLAINED)
        return 0;
    verdict->remainder = largest_remainder(times);
    struct query *off = db_query(times->db, VERDICT_QUERIES, "sources_off");
    while (query_next(off))
        *ARRAY_PUSH(verdict->sources_off) = query_keep(off, 0, times->texts);
    return query_end(off);
}
