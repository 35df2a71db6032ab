#include "analyze/derive/requests/handled.h"

#include "common/idmap.h"

#define SQL "analyze/derive/requests/routes.sql"

struct move {
    uint32_t from, to;
};

/* To join these in SQL takes nearly twice as long. */
struct handled {
    struct idmap routes;      /* of handlers, by the port's route and a stack */
    ARRAY(struct move) moves; /* by the id of a request */
};

static void add_entry(void *context, const int64_t *row)
{
    idmap_set(&((struct handled *)context)->routes, (uint64_t)(row[0] << 32 | row[1]),
              (uint64_t)row[2]);
}

static void add_request(void *context, const int64_t *row)
{
    struct handled *handled = context;
    ARRAY_RESERVE(handled->moves, (size_t)row[0] + 1);
    handled->moves.items[row[0]].from = (uint32_t)row[1];
}

static void add_stack(void *context, const int64_t *row)
{
    struct handled *handled = context;
    struct move *move = &handled->moves.items[row[0]];
    uint32_t route =
        (uint32_t)idmap_get(&handled->routes, (uint64_t)move->from << 32 | (uint32_t)row[1]);
    if (route && (!move->to || route < move->to))
        move->to = route;
}

static void give_route(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const struct handled *handled = sqlite3_user_data(call);
    sqlite3_result_int64(call, handled->moves.items[sqlite3_value_int64(values[0])].to);
}

static int move_all(struct db *db, struct handled *handled)
{
    TRY(query_visit(db_query(db, SQL, "entry_routes"), add_entry, handled));
    if (!handled->routes.count)
        return 0;
    TRY(query_visit(db_query(db, SQL, "request_routes"), add_request, handled));
    TRY(query_visit(db_query(db, SQL, "own_stacks"), add_stack, handled));
    sqlite3_create_function(db->sqlite, "handler_route", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            handled, give_route, NULL, NULL);
    return db_run(db, SQL, "set_handlers");
}

int handled_requests_move(struct db *db)
{
    struct handled handled = {0};
    int error = move_all(db, &handled);
    idmap_free(&handled.routes);
    free(handled.moves.items);
    return error;
}
