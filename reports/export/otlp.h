/*
 * Slow requests as OTLP/JSON traces, in one document on one line. A request is a span. Below it are
 * the waits of its path, nested, and its steps, which are the leaves and add up to its duration.
 */
#pragma once

#include <stdio.h>

#include "reports/export/service.h"

int export_otlp(struct db *db, struct service service, FILE *out);
