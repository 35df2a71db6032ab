/*
 * One host's recording as SQL for clickhouse-client: the schema, and then the rows.
 *
 * A row's key is made of what was recorded, so loading it again replaces it. ClickHouse does that
 * only when it merges, and so users read views that ask for the final rows.
 */
#pragma once

#include <stdio.h>

#include "reports/export/service.h"

int export_clickhouse(struct db *db, struct service service, FILE *out);

/* Only the schema, for each server of a cluster. Its tables spread the hosts over the shards. */
int export_clickhouse_cluster(struct db *db, const char *cluster, FILE *out);
