#include "analyze/derive/requests/stack_methods.h"

#include <string.h>

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/scans/call_paths.h"
#include "analyze/db/scans/frame_ids.h"

#define SQL "analyze/derive/requests/routes.sql"

struct method {
    uint32_t name; /* in the `methods` of the call paths */
    int64_t depth; /* of its outermost frame */
    bool is_entry;
};

struct reading {
    struct call_paths paths;
    ARRAY(struct method) methods; /* of one stack */
};

static const char *name_of(const struct reading *reading, uint32_t method)
{
    return intern_get(&reading->paths.methods, method)->bytes;
}

static struct method *method_named(struct reading *reading, uint32_t name)
{
    for (size_t i = 0; i < reading->methods.count; i++)
        if (reading->methods.items[i].name == name)
            return &reading->methods.items[i];
    struct method *added = ARRAY_PUSH(reading->methods);
    *added = (struct method){.name = name};
    return added;
}

/* Returns the depth of the outermost frame outside the JDK. A lambda's class only passes on calls.
 */
static int64_t find_methods(struct reading *reading, const char *frame_ids)
{
    int64_t outermost = 0, depth = 0;
    struct method *callee = NULL;
    reading->methods.count = 0;
    for (uint64_t id; frame_ids_next(&frame_ids, &id); depth++) {
        uint32_t found = dense_map_get(&reading->paths.by_id, id);
        const struct path_frame *frame = found ? &reading->paths.frames.items[found - 1] : NULL;
        if (!frame || frame->owner < OWNER_LIBRARY ||
            strstr(name_of(reading, frame->method), "$$Lambda"))
            continue;
        outermost = depth;
        if (callee)
            callee->is_entry |= frame->owner == OWNER_LIBRARY;
        callee = frame->owner == OWNER_APPLICATION ? method_named(reading, frame->method) : NULL;
        if (callee)
            callee->depth = depth;
    }
    return outermost;
}

int stack_methods_store(struct db *db)
{
    struct reading reading = {0};
    int error = call_paths_load(&reading.paths, db);
    struct inserter *rows = inserter_new(db, "stack_methods", "stack_id, name, height, is_entry");
    struct query *stacks = db_query(db, SQL, "stacks");
    while (!error && query_next(stacks)) {
        int64_t outermost = find_methods(&reading, query_text(stacks, 1));
        for (size_t i = 0; i < reading.methods.count; i++) {
            const struct method *method = &reading.methods.items[i];
            inserter_number(rows, query_int(stacks, 0));
            inserter_text(rows, name_of(&reading, method->name));
            inserter_number(rows, method->depth - outermost);
            inserter_number(rows, method->is_entry);
        }
    }
    error = inserter_end(rows, first_error(error, query_end(stacks)));
    call_paths_free(&reading.paths);
    free(reading.methods.items);
    return error;
}
