#include "analyze/findings/stalls/findings.h"

#include <string.h>

#include "analyze/db/scans/sums.h"
#include "analyze/findings/common/host_filter.h"
#include "analyze/findings/stalls/counter_findings.h"
#include "analyze/findings/stalls/jvm_details.h"
#include "analyze/findings/stalls/rivals.h"
#include "schema/thresholds.h"

#define SQL "analyze/findings/stalls/findings.sql"

enum {
    MAX_FINDINGS = 25,
    MAX_NAMED_THREADS = 3,
};

static struct query *query_about(struct db *db, const char *name, const struct finding *finding)
{
    return topic_bind(db_query(db, SQL, name), &finding->topic);
}

int findings_gather(struct db *db, struct findings *findings)
{
    TRY(db_run(db, SQL, "make_parts"));
    TRY(sums_store(db, db_query_around(db, SQL, "parts", "counted"),
                   (struct sum_columns){.keys = 8, .totals = 3, .maxima = 2},
                   db_query(db, SQL, "add_part")));
    struct query *name = db_query(db, SQL, "name_parts");
    query_bind_int(name, ":long_cleanup", LONG_CLEANUP);
    TRY(query_run(name));
    TRY(db_run(db, SQL, "index_parts"));
    struct query *total = db_query(db, SQL, "total");
    findings->total_ns = query_next(total) ? query_int(total, 0) : 0;
    int error = query_end(total);
    if (error || (error = query_has_row(db_query(db, SQL, "goes_by_process"))) < 0)
        return error;
    findings->by_process = error;
    error = hangs_load(db, &findings->hangs, &findings->texts);
    for (size_t i = 0; i < findings->hangs.list.count && findings->by_process; i++) {
        struct hang *hang = &findings->hangs.list.items[i];
        hang->topic.process = process_key(hang->recording, hang->pid);
    }
    return error;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; findings_at(findings, i); i++)
        free(findings_at(findings, i)->advice.items);
    hangs_free(&findings->hangs);
    intern_free(&findings->texts);
    free(findings->untimed.items);
    free(findings->list.items);
    *findings = (struct findings){0};
}

static int load_holders(struct db *db, struct finding *finding)
{
    struct query *row = query_about(db, "holders", finding);
    query_bind_text(row, ":method", finding->place.method);
    while (query_next(row))
        leaders_add(&finding->stalls.holders, MAX_NAMED_THREADS,
                    (struct leader){.number = query_int(row, 0)}, 1);
    return query_end(row);
}

static int load_delays(struct db *db, struct finding *finding, struct intern *texts)
{
    struct stall_sums *stalls = &finding->stalls;
    struct query *row =
        topic_bind(db_query_around(db, SQL, "delay_sums", "delays"), &finding->topic);
    for (int i = 0; i < MAX_PAUSE_DELAYS && query_next(row); i++) {
        struct pause_delay delay = {query_int(row, 0),         query_keep(row, 1, texts),
                                    query_keep(row, 2, texts), code_place_read(row, 3, texts),
                                    query_int(row, 6),         query_int(row, 7),
                                    query_int(row, 8)};
        if (delay.total_ns >= stalls->total_ns / LEAST_PART_OF_PAUSES)
            stalls->delays[stalls->delay_count++] = delay;
    }
    return query_end(row);
}

int finding_most_delayed(struct db *db, const struct finding *finding, int64_t *stall_id)
{
    struct query *row =
        topic_bind(db_query_around(db, SQL, "most_delayed", "delays"), &finding->topic);
    *stall_id = query_next(row) ? query_int(row, 0) : 0;
    return query_end(row);
}

static int load_peer(struct db *db, struct peer *peer, int64_t stall_id, struct intern *texts)
{
    struct query *row = db_query(db, SQL, "peer");
    if (stall_id && query_look_up(row, stall_id))
        *peer =
            (struct peer){query_keep(row, 0, texts), query_int(row, 1), query_keep(row, 2, texts),
                          query_keep(row, 3, texts), query_int(row, 4)};
    return query_end(row);
}

int finding_load_port(struct db *db, struct finding *finding, int64_t stall_id,
                      int64_t client_span_id, struct intern *texts)
{
    struct query *row = db_query(db, SQL, "port");
    query_bind_int(row, ":span", client_span_id);
    if (query_look_up(row, stall_id)) {
        finding->peer = (struct peer){"server", .port = query_int(row, 0)};
        finding->stalls.detail.text = query_keep(row, 1, texts);
    }
    return query_end(row);
}

int finding_load_detail(struct db *db, struct finding *finding, int64_t stall_id,
                        struct intern *texts)
{
    struct stall_detail *detail = &finding->stalls.detail;
    struct query *row = db_query(db, SQL, "detail");
    if (query_look_up(row, stall_id))
        *detail = (struct stall_detail){
            query_keep(row, 0, texts), query_keep(row, 1, texts), query_keep(row, 2, texts),
            query_keep(row, 3, texts), query_keep(row, 4, texts), query_keep(row, 5, texts),
            query_keep(row, 6, texts), query_keep(row, 7, texts), query_int(row, 8),
            query_int(row, 9),         query_int(row, 10)};
    int error = query_end(row);
    if (!error && !detail->operation)
        error = load_peer(db, &finding->peer, stall_id, texts);
    if (!error && finding->topic.cause == CAUSE_NET_WAIT && !detail->text)
        error = finding_load_port(db, finding, stall_id, 0, texts);
    if (!error && detail->operation)
        error = load_delays(db, finding, texts);
    return error || finding->topic.cause != CAUSE_STARVED ? error : load_holders(db, finding);
}

/*
 * One stall that a request would notice, or many that add up to a part of the whole. Faults are
 * measured against their `peers_ns` alone, since the waits of a busy service dwarf them.
 */
static bool matters(const struct finding *finding, int64_t peers_ns, int64_t recorded_ns)
{
    const struct cause *cause = &causes[finding->topic.cause];
    int64_t one = cause->least_ms ? cause->least_ms * MILLISECOND : NOTICEABLE_STALL;
    int64_t all = cause->least_ms ? recorded_ns / 1000 * cause->least_per_mille
                                  : MAX_OF(peers_ns / LEAST_PART_OF_PEERS,
                                           recorded_ns / LEAST_PART_OF_RECORDING);
    return finding->stalls.max_ns >= one || finding->stalls.total_ns >= MAX_OF(one, all);
}

static int describe(struct db *db, struct finding *finding, struct intern *texts)
{
    struct query *worst = query_about(db, "worst", finding);
    int64_t stall_id = 0;
    if (query_next(worst)) {
        finding->place = code_place_read(worst, 0, texts);
        finding->is_spread = !finding->place.method && query_int(worst, 3);
        finding->recording = query_int(worst, 4);
        finding->pid = query_int(worst, 5);
        stall_id = query_int(worst, 6);
    }
    int error = query_end(worst);
    if (!error && finding->topic.cause == CAUSE_RUN_QUEUE)
        error = rivals_of_all(db, finding, texts);
    return error ? error : finding_load_detail(db, finding, stall_id, texts);
}

void finding_set_hang(struct finding *finding, const struct hang *hang)
{
    struct stall_sums *stalls = &finding->stalls;
    finding->hang = hang;
    finding->recording = hang->recording;
    finding->pid = hang->pid;
    finding->inferred = hang->is_inferred;
    if (!stalls->count)
        stalls->total_ns = stalls->self_ns = stalls->max_ns = hang->dur;
    stalls->count = MAX_OF(stalls->count, 1);
    if (hang->kind != HANG_PROCESS) {
        finding->place = hang->place;
        finding->is_spread = false;
    }
}

/* The root of a hang is a finding however little time it has had, and comes first. */
static void put_hangs_first(struct findings *findings)
{
    for (size_t i = findings->hangs.list.count; i--;) {
        const struct hang *hang = &findings->hangs.list.items[i];
        size_t at = 0;
        while (at < findings->list.count &&
               !topic_equals(&findings->list.items[at].topic, &hang->topic))
            at++;
        if (at == findings->list.count)
            *ARRAY_PUSH(findings->list) = (struct finding){.topic = hang->topic};
        struct finding root = findings->list.items[at];
        finding_set_hang(&root, hang);
        memmove(findings->list.items + 1, findings->list.items, at * sizeof root);
        findings->list.items[0] = root;
    }
}

int findings_choose_stalls(struct db *db, struct findings *findings)
{
    enum {
        TOPIC,
        BASIS,
        COUNT = 3,
        TOTAL,
        LONGEST,
        SELF,
        ALL,
        PEERS,
        PROCESS
    };
    int64_t from, to;
    int error = db_span(db, &from, &to);
    if (error)
        return error;
    struct query *row = db_query(db, SQL, "findings");
    query_bind_int(row, ":by_process", findings->by_process);
    while (query_next(row)) {
        struct finding finding = {
            .topic = topic_read(row, TOPIC, &findings->texts),
            .stalls = {.count = query_int(row, COUNT),
                       .total_ns = query_int(row, TOTAL),
                       .max_ns = query_int(row, LONGEST),
                       .self_ns = query_int(row, SELF),
                       .share = query_real(row, SELF) / MAX_OF(query_real(row, ALL), 1)}};
        finding.topic.process = query_int(row, PROCESS);
        if (findings->list.count < MAX_FINDINGS && !query_is_null(row, BASIS) &&
            matters(&finding, query_int(row, PEERS), to - from))
            *ARRAY_PUSH(findings->list) = finding;
        else
            findings->omitted_ns = add_saturating(findings->omitted_ns, finding.stalls.self_ns);
    }
    error = query_end(row);
    for (size_t i = 0; i < findings->list.count && !error; i++)
        error = describe(db, &findings->list.items[i], &findings->texts);
    put_hangs_first(findings);
    return error;
}

static int load_pools(struct db *db, struct findings *findings)
{
    int error = db_run(db, SQL, "make_threads");
    for (size_t i = 0; i < findings->list.count && !error; i++) {
        struct query *add = query_about(db, "add_found", &findings->list.items[i]);
        query_look_up(add, (int64_t)i);
        error = query_end(add);
    }
    if (error || (error = sums_store(db, db_query_around(db, SQL, "threads", "counted"),
                                     (struct sum_columns){.keys = 2, .totals = 1},
                                     db_query(db, SQL, "add_thread"))))
        return error;
    struct query *row = db_query(db, SQL, "pools");
    for (size_t i = 0; i < findings->list.count; i++)
        for (bool more = query_look_up(row, (int64_t)i); more; more = query_next(row))
            leaders_add(
                &findings->list.items[i].stalls.pools, MAX_NAMED_THREADS,
                (struct leader){query_keep(row, 0, &findings->texts), .number = query_int(row, 1)},
                query_int(row, 1));
    return query_end(row);
}

static int count_stuck(struct db *db, const struct hangs *hangs, struct finding *finding)
{
    int64_t in_hangs = 0;
    for (size_t i = 0; i < hangs->list.count; i++)
        if (topic_equals(&finding->topic, &hangs->list.items[i].topic))
            in_hangs += hangs->list.items[i].threads;
    struct query *stuck = query_about(db, "stuck", finding);
    int64_t own = query_next(stuck) ? query_int(stuck, 0) : 0;
    finding->stalls.stuck = MAX_OF(in_hangs, own);
    return query_end(stuck);
}

static int load_hosts(struct db *db, struct finding *finding, struct intern *texts)
{
    struct query *row = query_about(db, "hosts", finding), *host = db_query(db, SQL, "host");
    while (query_next(row))
        leaders_add(
            &finding->hosts, MAX_LEADERS,
            (struct leader){intern_keep(texts, query_text(row, 0)), .value = query_real(row, 1)},
            1);
    if (finding->hosts.count != 1 && query_look_up(host, finding->recording))
        finding->advised_host = intern_keep(texts, query_text(host, 0));
    int error = query_end(row);
    return first_error(error, query_end(host));
}

int findings_finish(struct db *db, struct findings *findings)
{
    int error = load_pools(db, findings);
    for (size_t i = 0; i < findings->list.count && !error; i++) {
        struct finding *finding = &findings->list.items[i];
        if (!(error = count_stuck(db, &findings->hangs, finding)) &&
            !(error = jvm_details_add(db, finding, &findings->texts)))
            error = code_place_find_callers(db, &finding->place, &findings->texts);
    }
    if (error || (error = counter_findings_compute(db, findings)))
        return error;
    int several = hosts_are_several(db);
    for (size_t i = 0; several > 0 && !error && findings_at(findings, i); i++)
        error = load_hosts(db, findings_at(findings, i), &findings->texts);
    return first_error(error, MIN_OF(several, 0));
}
