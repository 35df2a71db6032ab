#include "analyze/findings/measures/request_parts.h"

#include "analyze/findings/measures/requests.h"
#include "schema/causes.h"

enum column {
    CAUSE,
    METHOD,
    LINE,
    DETAIL,
    DUR,
    COUNT,
    INFERRED,
    BEHIND,
    STALL_ID,
    STACK_ID,
    LONGEST,
    IS_OUTSIDE
};

const struct request_part *request_parts_load(struct request_parts *parts, struct db *db,
                                              int64_t request_id)
{
    struct query *row = parts->query =
        parts->query ? parts->query : db_query(db, REQUEST_QUERIES, "parts");
    struct intern *texts = &parts->texts;
    parts->list.count = 0;
    FOR_EACH_ROW (row, request_id)
        *ARRAY_PUSH(parts->list) = (struct request_part){query_keep(row, CAUSE, texts),
                                                         query_keep(row, METHOD, texts),
                                                         query_keep(row, DETAIL, texts),
                                                         query_int(row, LINE),
                                                         query_int(row, DUR),
                                                         query_int(row, COUNT),
                                                         query_int(row, STALL_ID),
                                                         query_int(row, STACK_ID),
                                                         query_int(row, INFERRED),
                                                         query_int(row, BEHIND),
                                                         query_int(row, IS_OUTSIDE)};
    int64_t running = 0;
    const struct request_part *longest = NULL;
    for (size_t i = parts->list.count; i--;) {
        if (cause_has(cause_id_of(parts->list.items[i].cause), IS_RUNNING)) {
            longest = &parts->list.items[i];
            running = add_saturating(running, longest->dur);
        }
    }
    return !parts->list.count                   ? NULL
           : running > parts->list.items[0].dur ? longest
                                                : parts->list.items;
}

int request_parts_close(struct request_parts *parts)
{
    free(parts->list.items);
    intern_free(&parts->texts);
    return parts->query ? query_end(parts->query) : 0;
}
