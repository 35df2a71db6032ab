#include "analyze/derive/requests/handled.h"

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/bulk/scan.h"
#include "common/dense_map.h"
#include "schema/causes.h"

#define SQL "analyze/derive/requests/routes.sql"

SCANNED_ROW(stored_part, request_id, cause, stack_id, dur, inferred, behind, is_own);
SCANNED_ROW(stored_request, route_id);

struct own_stack {
    int64_t request_id, stack_id;
};

/* Faults strike in any code. */
static bool tells_of_code(const struct stored_part *part, enum cause_id cause)
{
    return part->stack_id && !part->behind && !part->inferred && !cause_has(cause, STOPS_PROCESS) &&
           !cause_has(cause, IS_FAULT) && cause != CAUSE_STARVED;
}

int own_stacks_list(struct db *db, struct spool **result)
{
    struct spool *stacks = *result = spool_new(sizeof(struct own_stack), 0);
    struct scan *parts = scan_new(db, "request_part_rows", stored_part_columns);
    struct inserter *sampled = inserter_new(db, "sampled_parts", "id, stack_id, afflicted_ns");
    struct query *sample = db_query(db, SQL, "sampled_requests");
    int64_t sampled_id = 0;
    for (const struct stored_part *part; (part = scan_next(parts));) {
        while (sampled_id < part->request_id)
            sampled_id = query_next(sample) ? query_int(sample, 0) : INT64_MAX;
        bool is_sampled = sampled_id == part->request_id;
        if (!part->is_own || (!part->stack_id && !is_sampled))
            continue;
        enum cause_id cause = cause_id_of(scan_text(parts, &part->cause));
        int64_t stack_id = tells_of_code(part, cause) ? part->stack_id : 0;
        bool afflicts = cause_has(cause, IS_OF_MEMORY) || cause_has(cause, IS_SHORTAGE);
        if (stack_id)
            spool_add(stacks, &(struct own_stack){part->request_id, stack_id});
        if (is_sampled && (stack_id || afflicts))
            INSERT_ROW(sampled, number_value(sampled_id), optional_value(stack_id),
                       number_value(afflicts ? part->dur : 0));
    }
    int error = query_end(sample);
    return inserter_end(sampled, first_error(error, scan_end(parts)));
}

static uint64_t key_of(int64_t route_id, int64_t stack_id)
{
    return (uint64_t)route_id << 32 | (uint32_t)stack_id;
}

static void add_entry(void *routes, const int64_t *row)
{
    idmap_set(routes, key_of(row[0], row[1]), (uint64_t)row[2]);
}

static void give_route(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    uint64_t id = (uint64_t)sqlite3_value_int64(values[0]);
    sqlite3_result_int64(call, dense_map_get(sqlite3_user_data(call), id));
}

int handled_requests_move(struct db *db, struct spool *own_stacks)
{
    SCOPED(idmap) routes = {0};       /* of handlers, by the port's route and a stack */
    SCOPED(dense_map) moved_to = {0}; /* by the id of a request */
    TRY(query_visit(db_query(db, SQL, "entry_routes"), add_entry, &routes));
    if (!routes.count)
        return 0;
    struct scan *requests = scan_new(db, "request_rows", stored_request_columns);
    spool_rewind(own_stacks);
    for (const struct own_stack *own; (own = spool_next(own_stacks));) {
        const struct stored_request *request = scan_find(requests, own->request_id);
        uint64_t route = request ? idmap_get(&routes, key_of(request->route_id, own->stack_id)) : 0;
        uint32_t before = dense_map_get(&moved_to, (uint64_t)own->request_id);
        if (route && (!before || route < before))
            dense_map_set(&moved_to, (uint64_t)own->request_id, (uint32_t)route);
    }
    TRY(scan_end(requests));
    sqlite3_create_function(db->sqlite, "handler_route", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            &moved_to, give_route, NULL, NULL);
    return db_run(db, SQL, "set_handlers");
}
