/* The table by host. */
#pragma once

#include "analyze/findings/analysis.h"
#include "reports/formats/table.h"

enum hosts_column {
    HOSTS_NAME,
    HOSTS_REQUESTS = 2,
    HOSTS_SLOW = 5,
    HOSTS_MAIN_CAUSE,
    HOSTS_METHOD,
    HOSTS_COLUMN_COUNT = 10,
};

#define HOSTS_NOTE \
    "Slow means the same on every host. The main cause is the finding that added most to a " \
    "host's slow requests or, without a verdict on requests, that stalled its threads longest."

/* Has a row for each host. What was not recorded is null. */
struct table hosts_table(const struct analysis *analysis);
