#include "analyze/findings/verdict/topic_times.h"

#include <string.h>

#define LATEST_TIME INT64_C(4000000000000000000)
#define LONGEST_TIME INT64_C(1000000000000000)

enum {
    /* Of more requests, only the slowest twentieth and a sample of the rest are read. */
    READ_WHOLE = 100000,
    USUAL_CHARGES = 4, /* of one of those, at most */
};

enum column {
    ID,
    TS,
    REQUEST_TIME,
    ONLY_LOGGED,
    CAUSE,
    DUR,
    STALL_ID,
    STACK_ID,
    INFERRED,
    BEHIND,
    COUNT,
    WEIGHT,
    CLOCK_ERROR,
    SERVER_TIME,
    ANSWERED,
    PROCESS,
    THREAD_ID,
    VIA_ID,
    CLIENT_SPAN_ID,
    ROUTE_ID,
    TCP_DUR,
    OUTSIDE,
};

int size_class(int64_t ns)
{
    int size = 0;
    for (ns /= MICROSECOND; ns > 0 && size < SIZE_CLASSES - 1; ns /= 2)
        size++;
    return size;
}

static uint32_t add_topic(struct topic_times *times, const char *cause, int64_t stack_id,
                          int64_t pause_id)
{
    struct topic topic = {cause_id_of(cause), intern_keep(times->texts, cause),
                          .basis = topic_basis_of(cause_find(cause))};
    query_rewind(times->place);
    query_bind_text(times->place, ":cause", cause);
    const char *place = query_look_up(times->place, stack_id)
                            ? query_keep(times->place, PLACE_SUBJECT, times->texts)
                            : NULL;
    if (place && query_int(times->place, PLACE_IS_APART)) {
        topic.helper = query_keep(times->place, PLACE_METHOD, times->texts);
        topic.caller = query_keep(times->place, PLACE_CALLER, times->texts);
    }
    const char *detail = NULL;
    if (pause_id && query_look_up(times->stall, pause_id)) {
        detail = query_keep(times->stall, STALL_DETAIL, times->texts);
        topic.basis = (enum topic_basis)query_int(times->stall, STALL_TOPIC_BY);
    } else if (topic.basis == TOPIC_BY_METHOD) {
        query_rewind(times->operation);
        query_bind_text(times->operation, ":cause", cause);
        if (query_look_up(times->operation, stack_id))
            detail = query_keep(times->operation, 0, times->texts);
        topic.basis = detail ? TOPIC_BY_OPERATION : topic.basis;
    }
    topic.subject = topic_subject(topic.basis, place, detail);
    const uintptr_t key[] = {(uintptr_t)topic.cause_name, topic.basis, (uintptr_t)topic.subject};
    uint32_t id = intern_add(&times->topic_keys, key, sizeof key);
    bool is_blameless = topic.cause == CAUSE_ON_CPU
                            ? !place
                            : topic.cause == CAUSE_QUEUED || topic.cause == CAUSE_UNEXPLAINED;
    if (id > times->topics.count)
        *ARRAY_PUSH(times->topics) = (struct topic_time){topic, is_blameless, .finding = -1};
    return id - 1;
}

uint32_t topic_times_topic(struct topic_times *times, const char *cause, int64_t stack_id,
                           int64_t stall_id)
{
    int64_t pause_id = stall_id && strcmp(cause, causes[CAUSE_SAFEPOINT].name) == 0 ? stall_id : 0;
    struct idmap *known = pause_id ? &times->topics_by_pause : &times->topics_by_stack;
    uint64_t key = pause_id ? (uint64_t)pause_id
                            : (uint64_t)stack_id << 16 ^ intern_add_text(times->texts, cause);
    uint64_t found = idmap_get(known, key);
    if (!found) {
        found = add_topic(times, cause, stack_id, pause_id) + 1;
        idmap_set(known, key, found);
    }
    return (uint32_t)found - 1;
}

uint32_t topic_times_narrow(struct topic_times *times, uint32_t topic, int64_t process,
                            int64_t thread_id)
{
    const struct topic_time *wide = &times->topics.items[topic];
    struct topic narrow = wide->of;
    narrow.process = times->verdict->findings.by_process && !wide->is_blameless ? process : 0;
    if (narrow.cause == CAUSE_POOL_QUEUE && query_look_up(times->pool, thread_id)) {
        narrow.basis = TOPIC_BY_OPERATION;
        narrow.subject = query_keep(times->pool, 0, times->texts);
    } else if (!narrow.process) {
        return topic;
    }
    const uint64_t key[] = {topic, (uint64_t)narrow.process, (uintptr_t)narrow.subject};
    uint32_t id = intern_add(&times->topic_keys, key, sizeof key);
    if (id > times->topics.count)
        *ARRAY_PUSH(times->topics) = (struct topic_time){narrow, .finding = -1};
    return id - 1;
}

/* The request whose rows are being read. */
struct reading {
    int64_t id, dur;
    uint32_t slow, norm_at;
    int64_t normal_ns;
    bool is_normal; /* It can be slow too, from TCP's delays alone. */
    bool is_unfollowed;
    double stands_for; /* requests */
    size_t first_charge, first_stall;
    ARRAY(size_t) charge_of_topic; /* its index plus 1, or 0 */
};

static struct charge *charge_of(struct topic_times *times, struct reading *request, uint32_t topic)
{
    ARRAY_RESERVE(request->charge_of_topic, times->topics.count);
    size_t *at = &request->charge_of_topic.items[topic];
    if (!*at) {
        *ARRAY_PUSH(times->charges) = (struct charge){.topic = topic,
                                                      .slow = request->slow,
                                                      .norm_at = request->norm_at,
                                                      .request_dur = request->dur,
                                                      .normal_ns = request->normal_ns};
        *at = times->charges.count;
    }
    return &times->charges.items[*at - 1];
}

static void add_outside(struct topic_times *times, struct reading *request, struct query *row)
{
    int64_t outside = request->dur - clamped(query_int(row, SERVER_TIME), request->dur);
    if (!outside)
        return;
    struct charge *charge =
        charge_of(times, request, topic_times_topic(times, query_text(row, OUTSIDE), 0, 0));
    charge->dur = charge->weight = charge->longest = outside;
}

/* Notes a root's time at each wait on the way to it. */
static void add_followed(struct topic_times *times, struct reading *request, uint32_t root,
                         int64_t via_id, int64_t dur)
{
    struct query *wait = times->wait;
    for (int depth = 0; via_id && depth < MAX_WAY && query_look_up(wait, via_id); depth++) {
        uint32_t topic = topic_times_topic(times, query_text(wait, WAIT_CAUSE),
                                           query_int(wait, WAIT_STACK_ID), 0);
        topic = topic_times_narrow(times, topic, query_int(wait, WAIT_PROCESS),
                                   query_int(wait, WAIT_THREAD_ID));
        struct charge *charge = charge_of(times, request, topic);
        charge->followed_ns = add_saturating(charge->followed_ns, topic == root ? 0 : dur);
        via_id = query_int(wait, WAIT_OUTER_ID);
    }
}

static void add_row(struct topic_times *times, struct reading *request, struct query *row)
{
    bool has_rows = !query_is_null(row, CAUSE);
    int64_t dur = clamped(query_int(row, has_rows ? DUR : SERVER_TIME), request->dur);
    int64_t stack_id = query_int(row, STACK_ID), stall_id = query_int(row, STALL_ID);
    uint32_t topic = topic_times_topic(times, has_rows ? query_text(row, CAUSE) : "unexplained",
                                       stack_id, stall_id);
    topic = topic_times_narrow(times, topic, query_int(row, PROCESS), query_int(row, THREAD_ID));
    if (request->slow)
        add_followed(times, request, topic, query_int(row, VIA_ID), dur);
    struct charge *charge = charge_of(times, request, topic);
    bool inferred = query_int(row, INFERRED), behind = query_int(row, BEHIND);
    charge->dur = add_saturating(charge->dur, dur);
    charge->weight = add_saturating(charge->weight, MAX_OF(query_int(row, WEIGHT), 0));
    charge->count = add_saturating(charge->count, MAX_OF(query_int(row, COUNT), 0));
    charge->inferred_ns = add_saturating(charge->inferred_ns, inferred ? dur : 0);
    charge->behind_ns = add_saturating(charge->behind_ns, behind ? dur : 0);
    if (dur > charge->longest) {
        charge->longest = dur;
        charge->stack_id = stack_id;
        charge->process = query_int(row, PROCESS);
        charge->via_id = query_int(row, VIA_ID);
        charge->client_span_id = query_int(row, CLIENT_SPAN_ID);
    }
    request->is_unfollowed |= inferred && !behind && dur > request->dur / UNFOLLOWED_PART;
    if (request->slow && stall_id)
        *ARRAY_PUSH(times->stalls) = (struct blamed_stall){topic, stall_id, dur};
}

static double *route_sum(struct topic_times *times, const struct charge *charge)
{
    uint64_t key = (uint64_t)charge->norm_at << 32 | charge->topic;
    if (!idmap_get(&times->route_sums_at, key)) {
        *ARRAY_PUSH(times->route_sums) = 0;
        idmap_set(&times->route_sums_at, key, times->route_sums.count);
    }
    return &times->route_sums.items[idmap_get(&times->route_sums_at, key) - 1];
}

/* What a normal request of its route has of its topic, on average. */
static double usual_ns(struct topic_times *times, const struct charge *charge)
{
    if (!charge->norm_at)
        return times->topics.items[charge->topic].normal_ns /
               (double)MAX_OF(times->normal_count, 1);
    return *route_sum(times, charge) /
           (double)times->requests->routes.list.items[charge->norm_at].norm.count;
}

static void end_request(struct topic_times *times, struct reading *request, bool keep)
{
    times->unfollowed += request->slow && request->is_unfollowed;
    size_t kept = request->first_charge;
    for (size_t i = kept; i < times->charges.count; i++) {
        struct charge charge = times->charges.items[i];
        struct topic_time *topic = &times->topics.items[charge.topic];
        double ns =
            (double)(is_running(topic) && !topic->is_blameless ? charge.weight : charge.dur);
        request->charge_of_topic.items[charge.topic] = 0;
        topic->slow_ns += request->slow ? ns : 0;
        if (request->is_normal && !cause_has(topic->of.cause, IS_OF_TCP)) {
            if (charge.norm_at)
                *route_sum(times, &charge) += request->stands_for * ns;
            topic->normal_count += request->stands_for;
            topic->normal_ns += request->stands_for * ns;
            topic->normal_by_size[size_class(charge.dur)] += request->stands_for;
        }
        charge.first_stall = request->first_stall;
        charge.stall_count = (uint32_t)(times->stalls.count - request->first_stall);
        if (request->slow || (keep && !topic->is_blameless))
            times->charges.items[kept++] = charge;
    }
    request->first_charge = times->charges.count = kept;
    request->first_stall = times->stalls.count;
}

static void begin_request(struct topic_times *times, struct reading *request, struct query *row)
{
    struct verdict *verdict = times->verdict;
    request->id = query_int(row, ID);
    request->dur = MAX_OF(query_int(row, REQUEST_TIME), 0);
    request->is_unfollowed = query_int(row, ONLY_LOGGED);
    request->slow = 0;
    int64_t ts = clamped(query_int(row, TS), LATEST_TIME);
    int64_t end = ts + MIN_OF(request->dur, LONGEST_TIME);
    const struct route_list *routes = &times->requests->routes;
    const struct norm *norm = route_norm(routes, query_int(row, ROUTE_ID));
    request->norm_at = (uint32_t)route_list_find(routes, query_int(row, ROUTE_ID))->norm_at;
    request->normal_ns = norm->mean_ns;
    request->is_normal =
        query_int(row, ANSWERED) &&
        request->dur - clamped(query_int(row, TCP_DUR), request->dur) < norm->slow_from_ns;
    bool is_slow = request->dur >= norm->slow_from_ns || !query_int(row, ANSWERED);
    int64_t error = is_slow ? clamped(query_int(row, CLOCK_ERROR), 5 * SECOND) : 0;
    delays_add_request(&times->delays, ts - error, end + error, is_slow);
    if (!is_slow)
        return;
    int64_t beyond = MAX_OF(request->dur - request->normal_ns, 0);
    *ARRAY_PUSH(verdict->slow) = (struct slow_request){request->id, request->dur, beyond,
                                                       query_int(row, ROUTE_ID), .finding = -1};
    request->slow = (uint32_t)verdict->slow.count;
    verdict->tail_ns = add_saturating(verdict->tail_ns, beyond);
}

static int read_rows(struct topic_times *times)
{
    const struct requests *requests = times->requests;
    int64_t whole = MAX_OF(READ_WHOLE, requests->count / 20), whole_from = 0;
    if (requests->count > whole)
        whole_from = MIN_OF(requests->durations[SIDE_EITHER].items[requests->count - whole],
                            requests->slow_from_ns);
    int64_t stride = requests->count / READ_WHOLE + 1;
    struct query *rows = requests_query_judged(times->db, requests, VERDICT_QUERIES, "rows");
    query_bind_int(rows, ":whole_from", whole_from);
    query_bind_int(rows, ":stride", stride);
    /* Pages that are never touched cost nothing, while each growth leaves a hole as large. */
    times->charges.capacity = (size_t)MIN_OF(whole, requests->count) * USUAL_CHARGES;
    times->charges.items = xcalloc(times->charges.capacity, sizeof *times->charges.items);
    struct reading request = {0};
    ARRAY_RESERVE(request.charge_of_topic, 1);
    for (bool first = true; query_next(rows); first = false) {
        if (first || query_int(rows, ID) != request.id) {
            end_request(times, &request, request.dur >= whole_from);
            begin_request(times, &request, rows);
            request.stands_for = request.dur >= whole_from || request.slow ? 1 : (double)stride;
            add_outside(times, &request, rows);
        }
        add_row(times, &request, rows);
    }
    end_request(times, &request, request.dur >= whole_from);
    free(request.charge_of_topic.items);
    return query_end(rows);
}

/* Expects the charges in the order of their requests. */
static void take_excess(struct topic_times *times)
{
    struct charge *charges = times->charges.items;
    for (size_t first = 0, end; first < times->charges.count; first = end) {
        double blamed = 0, beyond = (double)charge_beyond(&charges[first]);
        end = first;
        do {
            const struct topic_time *topic = &times->topics.items[charges[end].topic];
            charges[end].excess = to_ns((double)charges[end].dur - usual_ns(times, &charges[end]));
            blamed += topic->is_blameless ? 0 : (double)charges[end].excess;
            end++;
        } while (end < times->charges.count && charges[first].slow &&
                 charges[end].slow == charges[first].slow);
        for (size_t i = first; i < end && blamed > beyond; i++)
            charges[i].excess = to_ns((double)charges[i].excess * beyond / blamed);
    }
}

/* In place, since the charges are most of the memory of a large verdict. */
static void group_by_topic(struct topic_times *times)
{
    struct charge *charges = times->charges.items;
    FREED size_t *places = xcalloc(times->charges.count, sizeof *places);
    struct topic_time *topics = times->topics.items;
    for (size_t i = 0; i < times->charges.count; i++)
        topics[charges[i].topic].charge_count++;
    for (size_t i = 0, first = 0; i < times->topics.count; i++) {
        topics[i].first_charge = first;
        first += topics[i].charge_count;
        topics[i].charge_count = 0;
    }
    for (size_t i = 0; i < times->charges.count; i++) {
        struct topic_time *topic = &topics[charges[i].topic];
        places[i] = topic->first_charge + topic->charge_count++;
    }
    for (size_t i = 0; i < times->charges.count; i++) {
        for (size_t to; (to = places[i]) != i;) {
            struct charge displaced = charges[to];
            charges[to] = charges[i];
            charges[i] = displaced;
            places[i] = places[to];
            places[to] = to;
        }
    }
}

int topic_times_load(struct topic_times *times, struct db *db, const struct requests *requests,
                     struct verdict *verdict)
{
    *times = (struct topic_times){.db = db,
                                  .requests = requests,
                                  .verdict = verdict,
                                  .normal_count = requests->routes.normal,
                                  .texts = &verdict->findings.texts,
                                  .place = db_query(db, VERDICT_QUERIES, "place"),
                                  .stall = db_query(db, VERDICT_QUERIES, "stall"),
                                  .operation = db_query(db, VERDICT_QUERIES, "operation"),
                                  .pool = db_query(db, VERDICT_QUERIES, "pool"),
                                  .wait = db_query(db, ROOT_QUERIES, "wait")};
    verdict->normal_ns = requests->routes.normal_ns;
    int error = read_rows(times);
    delays_finish(&times->delays);
    topic_times_drop_left_overs(times);
    take_excess(times);
    group_by_topic(times);
    return error;
}

int topic_times_free(struct topic_times *times)
{
    struct query *const look_ups[] = {times->place, times->stall, times->operation, times->pool,
                                      times->wait};
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(look_ups); i++)
        error = first_error(error, query_end(look_ups[i]));
    free(times->topics.items);
    free(times->charges.items);
    free(times->stalls.items);
    free(times->delays.list.items);
    free(times->route_sums.items);
    idmap_free(&times->route_sums_at);
    intern_free(&times->topic_keys);
    idmap_free(&times->topics_by_stack);
    idmap_free(&times->topics_by_pause);
    return error;
}

int topic_times_survey(struct topic_times *times)
{
    struct query *rows = db_query(times->db, VERDICT_QUERIES, "survey");
    query_bind_int(rows, ":first", MAX_OF(times->delays.from, 0));
    query_bind_int(rows, ":last", times->delays.to);
    while (query_next(rows)) {
        uint32_t at = topic_times_topic(times, query_text(rows, 0), query_int(rows, 1), 0);
        at = topic_times_narrow(times, at, query_int(rows, 5), 0);
        struct topic_time *topic = &times->topics.items[at];
        int64_t ts = query_int(rows, 2), end = ts + query_int(rows, 3), amount = query_int(rows, 4);
        presence_add(&topic->all, &times->delays, ts, end, amount);
        if (topic->long_ns && !is_running(topic) && amount >= topic->long_ns)
            presence_add(&topic->long_stalls, &times->delays, ts, end, amount);
    }
    return query_end(rows);
}
