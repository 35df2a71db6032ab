#include <math.h>
#include <string.h>

#include "analyze/findings/stalls/rivals.h"
#include "reports/summary/parts.h"
#include "reports/tables/hosts.h"
#include "reports/tables/request_tables.h"
#include "reports/words/findings.h"
#include "reports/words/jvm.h"
#include "reports/words/requests.h"
#include "reports/words/roots.h"
#include "reports/words/verdict.h"

/* Frees the words, and writes null if there are none. */
static void write_words(struct json *json, const char *key, struct buffer *words)
{
    json_text(json, key, words->size ? buffer_text(words) : NULL);
    buffer_free(words);
}

static void write_said(struct json *json, const char *key, finding_words *say,
                       const struct finding *finding)
{
    struct buffer words = {0};
    say(finding, &words);
    write_words(json, key, &words);
}

static void write_method(struct json *json, const char *method, int64_t line)
{
    json_text(json, "method", method);
    json_integer_or_null(json, "line", line, line);
}

static void write_place(struct json *json, const struct code_place *place)
{
    write_method(json, place->method, place->line);
    json_open_array(json, "callers", JSON_INLINE);
    for (size_t i = 0; i < place->caller_count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        write_method(json, place->callers[i].method, place->callers[i].line);
        json_close(json);
    }
    json_close(json);
}

/* Rounded down, so that shares never add up to more than 1. */
static void write_share(struct json *json, const char *key, double share)
{
    json_decimals(json, key, floor(share * 1e6) / 1e6, 6);
}

static void write_counters(struct json *json, const struct counter_reading *counters)
{
    json_text(json, "event", counters->event);
    json_open_array(json, "methods", JSON_INLINE);
    for (size_t i = 0; i < counters->methods.count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "method", counters->methods.each[i].name);
        json_decimals(json, "share", counters->methods.each[i].value, 4);
        json_close(json);
    }
    json_close(json);
}

static void write_effect(struct json *json, const struct finding *finding)
{
    const struct request_effect *effect = &finding->effect;
    json_integer_or_null(json, "requests", effect->requests, effect->requests);
    write_share(json, "tail_share", effect->requests ? effect->tail_share : NAN);
    json_bool(json, "inferred", finding->inferred);
    if (!effect->requests)
        return;
    struct buffer evidence = {0};
    finding_append_evidence(finding, &evidence);
    json_integer(json, "each_ns", effect->each_ns);
    json_integer(json, "behind", effect->behind);
    json_text(json, "evidence", buffer_text(&evidence));
    json_open_object(json, "estimate", JSON_INLINE);
    json_integer(json, "p99_ns", effect->p99_without_ns);
    json_integer(json, "p999_ns", effect->p999_without_ns);
    json_integer(json, "p99_after_change_ns", effect->p99_after_change_ns);
    if (finding->route)
        json_integer(json, "route_p99_ns", effect->route_p99_without_ns);
    json_close(json);
    buffer_free(&evidence);
}

static void write_advice(struct json *json, const struct advice *advice, size_t count)
{
    json_open_array(json, "advice", JSON_INLINE);
    for (size_t i = 0; i < count; i++) {
        struct buffer words = {0};
        advice_append(&advice[i], &words);
        write_words(json, NULL, &words);
    }
    json_close(json);
    json_open_array(json, "advice_parts", JSON_INLINE);
    for (size_t i = 0; i < count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "rule", advice[i].rule);
        json_text(json, "change", advice[i].change);
        json_text(json, "evidence", advice[i].evidence);
        json_text(json, "price", advice[i].price);
        json_close(json);
    }
    json_close(json);
}

static void write_via(struct json *json, const struct finding *finding)
{
    json_open_array(json, "via", JSON_INLINE);
    for (const struct via *wait = finding->via; wait < finding->via + finding->via_count; wait++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "cause", wait->cause);
        write_method(json, wait->place.method, wait->place.line);
        json_text(json, "thread", wait->thread);
        if (wait->port)
            json_integer(json, "port", wait->port);
        json_close(json);
    }
    json_close(json);
}

static void write_pool(struct json *json, const struct busy_pool *pool)
{
    json_open_object(json, "pool", JSON_INLINE);
    json_text(json, "name", pool->name);
    json_integer(json, "size", pool->size);
    write_share(json, "load", pool->load);
    json_open_array(json, "busy_with", JSON_INLINE);
    for (size_t i = 0; i < pool->task_count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "cause", pool->tasks[i].cause);
        write_method(json, pool->tasks[i].place.method, pool->tasks[i].place.line);
        write_share(json, "share", pool->tasks[i].share);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

static void write_rivals(struct json *json, const struct rivals *rivals)
{
    json_open_array(json, "rivals", JSON_INLINE);
    for (const struct rival *rival = rivals->each; rival < rivals->each + rivals->count; rival++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "name", rival->name);
        json_text(json, "kind", rival_kind_names[rival->kind]);
        write_share(json, "share", rival->share);
        if (rival->cgroup)
            json_text(json, "cgroup", rival->cgroup);
        json_close(json);
    }
    json_close(json);
}

static void write_peer(struct json *json, const struct peer *peer)
{
    json_open_object(json, "peer", JSON_INLINE);
    json_text(json, "kind", peer->kind);
    json_integer_or_null(json, "port", peer->port, peer->port);
    json_text(json, "path", peer->path);
    json_text(json, "device", peer->device);
    json_bool(json, "io_throttled", peer->is_throttled);
    json_close(json);
}

static void write_allocators(struct json *json, const char *key, const char *name,
                             const struct leaders *leaders)
{
    json_open_array(json, key, JSON_INLINE);
    for (size_t i = 0; i < leaders->count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, name, leaders->each[i].name);
        if (leaders->each[i].number)
            json_integer(json, "line", leaders->each[i].number);
        write_share(json, "share", leaders->each[i].value);
        json_close(json);
    }
    json_close(json);
}

static void write_heap(struct json *json, const struct heap_use *heap)
{
    json_open_object(json, "heap", JSON_INLINE);
    json_text(json, "state", heap_state_names[heap->state]);
    json_integer(json, "max_bytes", heap->max);
    json_integer(json, "kept_bytes", heap->least_kept);
    json_integer_or_null(json, "allocated_bytes_per_s", heap->rate, heap->rate > 0);
    json_bool(json, "old_collected", heap->is_old_collected);
    json_integer(json, "failed_collections", heap->failures);
    write_allocators(json, "allocators", "method", &heap->methods);
    write_allocators(json, "pools", "pool", &heap->pools);
    json_close(json);
}

static void write_jvm_details(struct json *json, const struct finding *finding)
{
    if (finding->lacks_debug_points || finding->place.from_line) {
        json_open_object(json, "approximate", JSON_INLINE);
        json_integer_or_null(json, "from_line", finding->place.from_line, finding->place.from_line);
        json_integer_or_null(json, "to_line", finding->place.to_line, finding->place.to_line);
        json_close(json);
    }
    if (finding->topic.cause == CAUSE_SAFEPOINT)
        write_share(json, "reach_share", finding->stalls.reach_share);
    if (finding_is_of_heap(finding) && finding->heap.state)
        write_heap(json, &finding->heap);
    if (finding->monitor.method) {
        json_open_object(json, "monitor", JSON_INLINE);
        json_text(json, "method", finding->monitor.method);
        json_integer_or_null(json, "line", finding->monitor.line, finding->monitor.line);
        json_close(json);
    }
}

static void write_finding(struct json *json, const struct finding *finding)
{
    bool is_timed = finding->kind != FINDING_OF_COUNTERS;
    json_open_object(json, NULL, JSON_INLINE);
    json_text(json, "cause", finding->topic.cause_name);
    write_place(json, &finding->place);
    json_text(json, "caller", finding->caller.method);
    json_integer_or_null(json, "pid", finding->pid, finding->pid);
    json_text(json, "route", finding->route ? finding->route->name : NULL);
    write_via(json, finding);
    write_said(json, "path", finding_append_path, finding);
    json_bool(json, "located", finding->is_located);
    if (finding->pool.name)
        write_pool(json, &finding->pool);
    if (finding->topic.cause == CAUSE_RUN_QUEUE)
        write_rivals(json, &finding->rivals);
    if (finding->peer.kind || finding->peer.device || finding->peer.is_throttled)
        write_peer(json, &finding->peer);
    write_jvm_details(json, finding);
    write_said(json, "detail", finding_append_detail, finding);
    write_said(json, "threads", finding_append_threads, finding);
    if (finding->hosts.count || (finding->advised_host && finding->advice.count))
        write_said(json, "hosts", finding_append_hosts, finding);
    json_integer(json, "stuck", finding->stalls.stuck);
    json_integer(json, "count", is_timed ? finding->stalls.count : finding->counters.count);
    json_integer_or_null(json, "total_ns", finding->stalls.total_ns, is_timed);
    json_integer_or_null(json, "max_ns", finding->stalls.max_ns, is_timed);
    if (!is_timed)
        write_counters(json, &finding->counters);
    write_effect(json, finding);
    write_advice(json, finding->advice.items, finding->advice.count);
    json_close(json);
}

static void write_innocent(struct json *json, const struct verdict *verdict)
{
    json_open_array(json, "innocent", JSON_LIST);
    for (size_t i = 0; i < verdict->innocent.count; i++) {
        const struct innocent *innocent = &verdict->innocent.items[i];
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "cause", innocent->topic.cause_name);
        json_text(json, "method", innocent->topic.subject);
        if (innocent->topic.helper)
            json_text(json, "helper", innocent->topic.helper);
        json_integer(json, "total_ns", innocent->total_ns);
        json_text(json, "reason", innocence_words[innocent->reason]);
        json_close(json);
    }
    json_close(json);
}

static void write_verdict(struct json *json, const struct analysis *analysis)
{
    static const char *const bases[] = {
        [BASIS_NO_REQUESTS] = "no_requests",     [BASIS_FEW_REQUESTS] = "few_requests",
        [BASIS_NONE_SLOW] = "none_slow",         [BASIS_NO_RECORDING] = "no_recording",
        [BASIS_SLOW_REQUESTS] = "slow_requests",
    };
    const struct verdict *verdict = &analysis->verdict;
    struct buffer words = {0};
    json_open_object(json, "verdict", JSON_INLINE);
    json_text(json, "basis", bases[verdict->basis]);
    if (verdict->basis == BASIS_SLOW_REQUESTS) {
        json_integer(json, "slow", (int64_t)verdict->slow.count);
        json_integer(json, "explained", verdict->explained);
        json_integer(json, "located", verdict->located);
        json_integer(json, "normal_ns", verdict->normal_ns);
        json_integer(json, "tail_ns", verdict->tail_ns);
        write_share(json, "unexplained_share", verdict->unexplained_share);
        verdict_append_hint(verdict, &analysis->requests, &words);
        write_words(json, "hint", &words);
    }
    requests_append_unseen(&analysis->unseen, analysis->requests.count, &words);
    if (words.size)
        write_words(json, "unseen", &words);
    const struct size_contrast *contrast = &verdict->remarks.contrast;
    if (contrast->large) {
        json_open_object(json, "larger", JSON_INLINE);
        json_text(json, "part", contrast->is_of_replies ? "reply" : "request");
        json_text(json, "route", contrast->route->name);
        json_integer(json, "requests", contrast->large);
        json_integer(json, "bytes", contrast->large_bytes);
        json_integer(json, "normal_bytes", contrast->normal_bytes);
        json_close(json);
    }
    const struct warm_up *warm_up = &verdict->remarks.warm_up;
    if (warm_up->cpu_ns) {
        json_open_object(json, "warm_up", JSON_INLINE);
        json_integer(json, "compiler_cpu_ns", warm_up->cpu_ns);
        json_integer(json, "dur_ns", warm_up->dur);
        json_integer_or_null(json, "from_ns", warm_up->end_offset, warm_up->end_offset);
        json_close(json);
    }
    if (verdict->remarks.poll.method)
        json_text(json, "likely_idle", verdict->remarks.poll.method);
    json_close(json);
}

static void write_stuck_group(struct json *json, const struct stuck_group *group)
{
    json_open_object(json, NULL, JSON_INLINE);
    json_integer(json, "count", group->count);
    json_integer(json, "dur_ns", group->dur);
    json_bool(json, "in_cycle", group->deadlock);
    json_text(json, "thread", group->thread);
    json_text(json, "cause", group->cause);
    json_text(json, "pinned", group->pinned);
    json_text(json, "awaits", group->awaits);
    json_text(json, "class", group->lock_class);
    json_text(json, "owner", group->owner);
    write_place(json, &group->place);
    json_close(json);
}

static void write_hang(struct json *json, const struct hang *hang)
{
    json_open_object(json, NULL, JSON_INLINE);
    json_text(json, "kind", hang_kind_names[hang->kind]);
    json_text(json, "cause", hang->topic.cause_name);
    write_method(json, hang->place.method, hang->place.line);
    json_integer(json, "pid", hang->pid);
    json_long_integer(json, "ts", hang->ts);
    json_integer(json, "dur_ns", hang->dur);
    json_bool(json, "began_earlier", hang->began_earlier);
    json_bool(json, "inferred", hang->is_inferred);
    json_integer(json, "stuck", hang->threads);
    json_integer(json, "unanswered", hang->requests);
    json_open_array(json, "threads", (struct json_layout){6, SAME_LINE, false});
    for (size_t i = 0; i < hang->groups.count; i++)
        write_stuck_group(json, &hang->groups.items[i]);
    json_close(json);
    json_close(json);
}

static void write_typical(struct json *json, const struct typical *typical)
{
    if (!typical->parts.count) {
        json_null(json, "typical");
        return;
    }
    json_open_object(json, "typical", JSON_INLINE);
    json_integer(json, "dur_ns", typical->ns);
    json_open_array(json, "causes", JSON_LIST);
    for (size_t i = 0; i < typical->parts.count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "cause", typical->parts.items[i].cause);
        json_integer(json, "dur_ns", typical->parts.items[i].ns);
        write_place(json, &typical->parts.items[i].place);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

static void write_routes(struct json *json, const struct route_list *routes,
                         const struct remarks *remarks)
{
    json_open_array(json, "routes", JSON_LIST);
    for (size_t i = 1; i < routes->list.count; i++) {
        const struct route_times *route = &routes->list.items[i];
        if (!route->times.count)
            continue;
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "route", route->name);
        json_percentiles(json, &route->times);
        json_integer(json, "slow", route->slow);
        json_integer(json, "slow_from_ns", route_norm(routes, route->id)->slow_from_ns);
        json_bool(json, "slow_by_design", route->is_slow_by_design);
        for (size_t at = 0; at < remarks->designed_count; at++)
            if (remarks->designed[at].route == route)
                write_typical(json, &remarks->designed[at]);
        json_close(json);
    }
    json_close(json);
}

/* What only the stalls and requests of a recording or a log can tell. */
static int write_beyond_samples(struct db *db, struct json *json, const struct analysis *analysis)
{
    const struct hangs *hangs = &analysis->verdict.findings.hangs;
    write_innocent(json, &analysis->verdict);
    write_verdict(json, analysis);
    json_open_array(json, "hangs", JSON_LIST);
    for (size_t i = 0; i < hangs->list.count; i++)
        write_hang(json, &hangs->list.items[i]);
    json_close(json);
    write_typical(json, &analysis->verdict.typical);
    write_routes(json, &analysis->requests.routes, &analysis->verdict.remarks);
    struct table hosts = hosts_table(analysis);
    if (table_row_count(&hosts))
        json_table(json, "hosts", &hosts, (struct json_layout){0, 2, true});
    table_free(&hosts);
    int error = requests_write_json(db, &analysis->requests, json);
    return error ? error : summary_json_events(db, json);
}

static void write_gap(struct json *json, const char *source, const char *reason)
{
    json_open_object(json, NULL, JSON_INLINE);
    json_text(json, "source", source);
    json_text(json, "reason", reason);
    json_close(json);
}

static void write_gaps(struct json *json, const struct summary *summary, bool partial)
{
    const struct data_quality *quality = &summary->analysis.quality;
    bool has_faults = partial || !quality->no_faults;
    json_open_array(json, partial ? "partial" : "unavailable", JSON_LIST);
    for (size_t i = 0; i < summary->caveats.gaps.count; i++) {
        const struct source_gap *gap = &summary->caveats.gaps.items[i];
        if (gap->partial == partial)
            write_gap(json, gap->source, gap->reason);
        has_faults |= strcmp(gap->source, "faults") == 0;
    }
    if (!has_faults)
        write_gap(json, "faults", quality->no_faults);
    json_close(json);
}

static void write_cost(struct json *json, const struct cost *cost)
{
    double of_target = cost_share(cost, cost_total(cost), COST_TARGET),
           of_one_cpu = cost_share(cost, cost_total(cost), COST_ELAPSED);
    json_open_object(json, NULL, JSON_INLINE);
    json_long_integer(json, "ts", cost->ts);
    json_text(json, "host", cost->host);
    for (int i = 0; i < COST_FIGURES; i++)
        json_integer_or_null(json, cost_keys[i], cost->figures[i], cost->figures[i] >= 0);
    json_digits(json, "share_of_target", of_target < 0 ? NAN : of_target, 6);
    json_digits(json, "share_of_one_cpu", of_one_cpu < 0 ? NAN : of_one_cpu, 6);
    json_open_array(json, "probes", JSON_INLINE);
    for (size_t i = 0; i < cost->sources.count; i++) {
        json_open_object(json, NULL, JSON_INLINE);
        json_text(json, "source", cost->sources.items[i].source);
        json_integer(json, "ns", cost->sources.items[i].ns);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

int summary_write_json(struct db *db, const struct summary *summary, FILE *out)
{
    const struct data_quality *quality = &summary->analysis.quality;
    const struct findings *findings = &summary->analysis.verdict.findings;
    bool has_only_samples = quality->input.kind == INPUT_CAPTURE;
    struct json json = {.out = out};
    json_open_object(&json, NULL, JSON_DOCUMENT);
    json_open_array(&json, "findings", JSON_LIST);
    for (size_t i = 0; findings_at(findings, i); i++)
        write_finding(&json, findings_at(findings, i));
    json_close(&json);
    int error = has_only_samples ? summary_json_methods(db, &json)
                                 : write_beyond_samples(db, &json, &summary->analysis);
    write_gaps(&json, summary, false);
    write_gaps(&json, summary, true);
    if (!has_only_samples) {
        json_open_array(&json, "cost", JSON_LIST);
        for (size_t i = 0; i < quality->costs.list.count; i++)
            write_cost(&json, &quality->costs.list.items[i]);
        json_close(&json);
    }
    json_integer_or_null(&json, "lost", quality->lost, quality->lost || !has_only_samples);
    json_bool(&json, "complete", quality->complete);
    json_open_array(&json, "warnings", JSON_INLINE);
    for (size_t i = 0; i < summary->caveats.warnings.count; i++)
        json_text(&json, NULL, summary->caveats.warnings.items[i]);
    json_close(&json);
    json_close(&json);
    return error;
}
