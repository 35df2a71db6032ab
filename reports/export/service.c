#include "reports/export/service.h"

#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void append_digest(struct buffer *out, const char *text)
{
    XXH128_hash_t hash = XXH3_128bits(text, strlen(text));
    buffer_printf(out, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64, (uint64_t)hash.low64);
}

void service_add_digest(struct db *db)
{
    db_add_text_function(db, "digest", append_digest);
}

struct query *service_query(struct db *db, struct service service, const char *file,
                            const char *name)
{
    struct query *query = db_query(db, file, name);
    query_bind_text(query, ":service", service.name);
    query_bind_text(query, ":version", service.version);
    return query;
}
