#include "analyze/findings/verdict/typical.h"

#include <inttypes.h>

#include "analyze/findings/verdict/topic_times.h"

enum {
    REQUESTS_PER_STRIDE = 5000, /* of which the middle fifth is read */
    MOST_READ = 2000,
};

enum column {
    CAUSE,
    PLACE,
    MEAN = PLACE + 3,
    WHOLE,
};

/* Some of the requests from `least` to `most`. */
struct choice {
    int64_t route_id, least, most, stride, count;
    struct buffer ids; /* with a comma before each */
};

struct choices {
    ARRAY(struct choice) list;
};

static struct choice choice_for(const struct requests *requests, const struct route_times *route)
{
    int64_t count = route ? (int64_t)route->times.count : requests->count - requests->unanswered;
    return (struct choice){
        route ? route->id : 0,
        route ? durations_percentile(&route->times, P40) : requests->typical_from_ns,
        route ? durations_percentile(&route->times, P60) : requests->typical_to_ns,
        .stride = count / REQUESTS_PER_STRIDE + 1};
}

static void offer(void *context, const int64_t *row)
{
    const struct choices *choices = context;
    int64_t id = row[0], time = row[1], route_id = row[2];
    for (size_t i = 0; i < choices->list.count; i++) {
        struct choice *choice = &choices->list.items[i];
        if ((!choice->route_id || choice->route_id == route_id) && time >= choice->least &&
            time <= choice->most && (id % INT32_MAX * 2654435761 >> 16) % choice->stride == 0 &&
            choice->count++ < MOST_READ)
            buffer_printf(&choice->ids, ",%" PRId64, id);
    }
}

static int load_parts(struct db *db, const char *ids, struct typical *typical, struct intern *texts)
{
    struct query *row = db_query(db, VERDICT_QUERIES, "typical");
    query_bind_text(row, ":ids", ids);
    int error = 0;
    while (!error && query_next(row)) {
        struct typical_part *part = ARRAY_PUSH(typical->parts);
        *part =
            (struct typical_part){query_keep(row, CAUSE, texts), code_place_read(row, PLACE, texts),
                                  to_ns(query_real(row, MEAN))};
        part->place.line = part->place.method ? part->place.line : 0;
        typical->ns = to_ns(query_real(row, WHOLE));
        error = code_place_find_callers(db, &part->place, texts);
    }
    return first_error(error, query_end(row));
}

int typicals_load(struct db *db, const struct requests *requests, struct typical *typicals,
                  size_t count, struct intern *texts)
{
    if (!count)
        return 0;
    struct choices choices = {0};
    int64_t least = INT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        struct choice choice = *ARRAY_PUSH(choices.list) = choice_for(requests, typicals[i].route);
        least = MIN_OF(least, choice.least);
        most = MAX_OF(most, choice.most);
    }
    struct query *rows = requests_query_in(db, &requests->options, VERDICT_QUERIES, "answered");
    query_bind_int(rows, ":least", least);
    query_bind_int(rows, ":most", most);
    int error = query_visit(rows, offer, &choices);
    for (size_t i = 0; i < count; i++) {
        struct buffer *ids = &choices.list.items[i].ids;
        if (!error && ids->size)
            error = load_parts(db, buffer_text(ids) + 1, &typicals[i], texts);
        buffer_free(ids);
    }
    free(choices.list.items);
    return error;
}
