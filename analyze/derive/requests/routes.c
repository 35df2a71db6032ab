#include "analyze/derive/requests/routes.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/derive/requests/handled.h"
#include "analyze/derive/requests/stack_methods.h"
#include "common/idmap.h"
#include "schema/routes.h"

#define SQL "analyze/derive/requests/routes.sql"

enum {
    MAX_ROUTES = 2 * MAX_ROUTE_NODES /* Later ones are one, with no name of its own. */
};

/* Of the query "describe". */
enum description {
    BASIS,
    NAME,
    SAME_KEY,
};

/* What most of the logged requests with one number are called, by a running vote. */
struct vote {
    uint32_t path;
    int64_t lead;
};

struct route_table {
    struct db *db;
    struct query *describe, *label;
    struct routes paths;         /* of the labels */
    struct idmap paths_by_label; /* a number of `paths`, plus one */
    struct idmap labels_by_path; /* of those that are no paths */
    ARRAY(struct vote) votes;
    struct idmap votes_by_key, same_keys;
    struct intern names; /* A route's id is that of its name. */
    ARRAY(const char *) bases;
    struct intern texts;
    struct idmap by_key, by_path;
};

static bool is_numbered(int64_t key)
{
    return key >> 32 > 0;
}

static uint32_t count_label(struct route_table *table, uint32_t label_id)
{
    uint64_t known = idmap_get(&table->paths_by_label, label_id);
    if (known) {
        routes_count(&table->paths, (uint32_t)known - 1);
        return (uint32_t)known - 1;
    }
    const char *text = query_look_up(table->label, label_id) ? query_text(table->label, 0) : "";
    struct request_target target;
    bool is_path =
        request_target_parse(text, strlen(text), &target) && !target.path[target.path_size];
    uint32_t path = is_path ? routes_find(&table->paths, &target, 1)
                            : routes_find_opaque(&table->paths, &label_id, sizeof label_id);
    if (!is_path && path)
        idmap_set(&table->labels_by_path, path, label_id);
    idmap_set(&table->paths_by_label, label_id, (uint64_t)path + 1);
    return path;
}

/* The one key of all the numbers that are a route. */
static int64_t same_key(struct route_table *table, int64_t key)
{
    if (!idmap_get(&table->same_keys, (uint64_t)key))
        idmap_set(&table->same_keys, (uint64_t)key,
                  (uint64_t)(query_look_up(table->describe, key)
                                 ? query_int(table->describe, SAME_KEY)
                                 : key));
    return (int64_t)idmap_get(&table->same_keys, (uint64_t)key);
}

static uint32_t path_of(const struct route_table *table, const struct request *request)
{
    uint64_t known = idmap_get(&table->paths_by_label, request->label_id);
    return known > 1 ? routes_get(&table->paths, (uint32_t)known - 1).same_as : 0;
}

static void add_vote(struct route_table *table, const struct request *request)
{
    uint64_t key = (uint64_t)same_key(table, request->route_key);
    if (!idmap_get(&table->votes_by_key, key)) {
        *ARRAY_PUSH(table->votes) = (struct vote){0};
        idmap_set(&table->votes_by_key, key, table->votes.count);
    }
    struct vote *vote = &table->votes.items[idmap_get(&table->votes_by_key, key) - 1];
    vote->path = vote->lead ? vote->path : path_of(table, request);
    vote->lead += vote->path == path_of(table, request) ? 1 : -1;
}

int route_table_new(struct db *db, struct request_set *set, struct route_table **result)
{
    struct route_table *table = *result = xcalloc(1, sizeof *table);
    table->db = db;
    TRY(db_run(db, SQL, "begin"));
    table->describe = db_query(db, SQL, "describe");
    table->label = db_query(db, SQL, "label");
    struct spool *const spools[] = {set->spans, set->log_only};
    for (size_t i = 0; i < COUNT_OF(spools) && set->has_logs; i++) {
        spool_rewind(spools[i]);
        for (const struct request *row; (row = spool_next(spools[i]));)
            if (row->label_id)
                count_label(table, row->label_id);
    }
    routes_settle(&table->paths);
    spool_rewind(set->spans);
    for (const struct request *row; set->has_logs && (row = spool_next(set->spans));)
        if (row->label_id && is_numbered(row->route_key))
            add_vote(table, row);
    return 0;
}

static uint32_t add_route(struct route_table *table, const char *name, const char *basis)
{
    bool has_room =
        intern_count(&table->names) < MAX_ROUTES || intern_find(&table->names, name, strlen(name));
    uint32_t id = intern_add_text(&table->names, has_room ? name : "other routes");
    if (id > table->bases.count)
        *ARRAY_PUSH(table->bases) = intern_keep(&table->texts, has_room ? basis : "port");
    return id;
}

static uint32_t route_of_path(struct route_table *table, uint32_t path)
{
    uint32_t id = (uint32_t)idmap_get(&table->by_path, path);
    if (id)
        return id;
    SCOPED(buffer) name = {0};
    int64_t label_id = (int64_t)idmap_get(&table->labels_by_path, path);
    if (label_id && query_look_up(table->label, label_id))
        buffer_append_text(&name, query_text(table->label, 0));
    else
        routes_append_template(&table->paths, path, true, &name);
    idmap_set(&table->by_path, path, id = add_route(table, buffer_text(&name), "label"));
    return id;
}

static uint32_t route_of_key(struct route_table *table, int64_t key)
{
    uint32_t id = (uint32_t)idmap_get(&table->by_key, (uint64_t)key);
    if (id || !query_look_up(table->describe, key))
        return id;
    const char *basis = query_text(table->describe, BASIS);
    uint64_t vote = idmap_get(&table->votes_by_key, (uint64_t)query_int(table->describe, SAME_KEY));
    uint32_t path = vote ? table->votes.items[vote - 1].path : 0;
    id = path && strcmp(basis, "template") != 0
             ? route_of_path(table, path)
             : add_route(table, query_text(table->describe, NAME), basis);
    idmap_set(&table->by_key, (uint64_t)key, id);
    return id;
}

uint32_t route_table_find(struct route_table *table, const struct request *request)
{
    uint32_t path =
        request->label_id && !is_numbered(request->route_key) ? path_of(table, request) : 0;
    return path                 ? route_of_path(table, path)
           : request->route_key ? route_of_key(table, request->route_key)
                                : 0;
}

void route_table_rest(struct route_table *table)
{
    query_rewind(table->describe);
    query_rewind(table->label);
}

int route_table_end(struct route_table *table, int error)
{
    if (!table)
        return error;
    if (table->describe)
        error =
            first_error(first_error(error, query_end(table->describe)), query_end(table->label));
    struct inserter *rows = inserter_new(table->db, "routes", "id, judged_as, name, basis");
    for (uint32_t id = 1; id <= table->bases.count && !error; id++) {
        inserter_number(rows, id);
        inserter_number(rows, id);
        inserter_text(rows, intern_get(&table->names, id)->bytes);
        inserter_text(rows, table->bases.items[id - 1]);
    }
    error = inserter_end(rows, error);
    struct idmap *const maps[] = {&table->paths_by_label, &table->labels_by_path,
                                  &table->votes_by_key,   &table->same_keys,
                                  &table->by_key,         &table->by_path};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        idmap_free(maps[i]);
    routes_free(&table->paths);
    intern_free(&table->names);
    intern_free(&table->texts);
    free(table->votes.items);
    free((void *)table->bases.items);
    free(table);
    return error;
}

int routes_keep_threshold(struct db *db, int64_t slow_from)
{
    struct query *keep = db_query(db, SQL, "keep_threshold");
    query_bind_int(keep, ":slow_from", slow_from);
    return query_run(keep);
}

static int judge_and_split(struct db *db, struct spool *own_stacks)
{
    TRY(db_run(db, SQL, "find_afflicted"));
    TRY(db_run(db, SQL, "find_stacks"));
    TRY(stack_methods_store(db));
    TRY(db_run(db, SQL, "find_handlers"));
    TRY(db_run(db, SQL, "split_ports"));
    return handled_requests_move(db, own_stacks);
}

int routes_finish(struct db *db)
{
    TRY(db_run(db, SQL, "sample"));
    struct spool *own_stacks = NULL;
    int error = own_stacks_list(db, &own_stacks);
    TRY(spool_end(own_stacks, error ? error : judge_and_split(db, own_stacks)));
    return db_run(db, SQL, "name");
}
