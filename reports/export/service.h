/* What exports share that leave for a system with many services. */
#pragma once

#include "analyze/db/db.h"

/* What was recorded, in the user's words. Either may be NULL. */
struct service {
    const char *name, *version;
};

/* Gives queries digest(TEXT): 32 hexadecimal digits that are the same on any machine. */
void service_add_digest(struct db *db);

/* db_query(), with :service and :version. */
NEVER_NULL struct query *service_query(struct db *db, struct service service, const char *file,
                                       const char *name);
