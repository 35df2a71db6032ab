#include "analyze/input.h"

#include "analyze/cache.h"
#include "analyze/database.h"
#include "analyze/segments.h"
#include "reports/trust.h"

int input_warn(const char *name, struct db *db)
{
    struct buffer damage = {0};
    int error = trust_describe_damage(db, &damage);
    if (!error && damage.size)
        notice("warning: %s: %s", name, buffer_text(&damage));
    buffer_free(&damage);
    return error;
}

int input_open(const char *input, struct db *db)
{
    struct stat status;
    int error;
    if (stat(input, &status) == 0 && S_ISREG(status.st_mode) && database_is_sqlite(input)) {
        error = database_open(input, db);
    } else {
        struct segments segments = {0};
        error = segments_add(&segments, input);
        if (!error)
            error = cache_open(&segments, db);
        segments_free(&segments);
    }
    if (!error && (error = input_warn(input, db)))
        error_set("cannot read %s: %s", input, error_message());
    return error;
}
