#include "analyze/findings/stalls/rivals.h"

#include "schema/thresholds.h"

#define SQL "analyze/findings/stalls/rivals.sql"

/* Less is not worth a name. */
#define LEAST_SHARE 0.01

enum column {
    KIND,
    NAME,
    CGROUP,
    TIME,
    KNOWN_TIME,
    ALL_TIME,
};

const char *const rival_kind_names[] = {
    [RIVAL_PROCESS] = "process",     [RIVAL_POOL] = "pool",       [RIVAL_COMPILER] = "compiler",
    [RIVAL_COLLECTOR] = "collector", [RIVAL_UNKNOWN] = "unknown", [RIVAL_HYPERVISOR] = "hypervisor",
};

/* A recording that names no rival at all, as an old one, gets no list. */
static int load(struct db *db, const char *waits, int64_t total_ns, struct finding *finding,
                struct intern *texts)
{
    struct rivals *rivals = &finding->rivals;
    struct query *row = topic_bind(db_query_around(db, SQL, "rivals", waits), &finding->topic);
    double unknown = 0;
    while (rivals->count < MAX_LEADERS && query_next(row)) {
        double all = MAX_OF(MAX_OF(query_real(row, ALL_TIME), (double)total_ns), 1);
        struct rival rival = {(enum rival_kind)query_int(row, KIND), query_keep(row, NAME, texts),
                              query_keep(row, CGROUP, texts), query_real(row, TIME) / all};
        if (rival.kind == RIVAL_UNKNOWN)
            continue;
        unknown = 1 - query_real(row, KNOWN_TIME) / all;
        if (rival.share >= LEAST_SHARE)
            rivals->each[rivals->count++] = rival;
    }
    if (unknown >= LEAST_SHARE)
        rivals->each[rivals->count++] = (struct rival){RIVAL_UNKNOWN, .share = unknown};
    return query_end(row);
}

int rivals_of_all(struct db *db, struct finding *finding, struct intern *texts)
{
    return load(db, "all_waits", 0, finding, texts);
}

int rivals_of_stalls(struct db *db, const struct idmap *stalls, int64_t total_ns,
                     struct finding *finding, struct intern *texts)
{
    int error = db_run(db, SQL, "make_blamed");
    if (error)
        return error;
    struct query *add = db_query(db, SQL, "add_blamed");
    IDMAP_FOR_EACH (stall, stalls) {
        query_rewind(add);
        query_bind_int(add, ":id", (int64_t)stall->key);
        query_bind_int(add, ":ns", (int64_t)stall->number);
        query_next(add);
    }
    if ((error = query_end(add)) || (error = db_run(db, SQL, "gather_nearby")))
        return error;
    return load(db, "blamed_waits", total_ns, finding, texts);
}

const struct rival *rivals_leader(const struct rivals *rivals)
{
    const struct rival *first = rivals->each;
    /* What it steals leaves a backlog, in which the service's threads then wait for each other. */
    for (const struct rival *rival = first; rival < first + rivals->count; rival++)
        if (rival->kind == RIVAL_HYPERVISOR && rival->share >= LEADING_RIVAL_SHARE)
            return rival;
    return rivals->count && first->kind != RIVAL_UNKNOWN && first->share >= LEADING_RIVAL_SHARE
               ? first
               : NULL;
}
