/*
 * The formats of log. log.c lists them in the order in which they are tried.
 *
 * To add one, define a `struct log_format` (reader/reader.h) in this folder, declare it here and
 * list it there. A CSV format only says which column is what (reader/sheet.h).
 */
#pragma once

#include "analyze/import/logs/reader/reader.h"

extern const struct log_format JMETER_CSV, JMETER_BARE_CSV, JMETER_XML, K6_CSV, K6_JSON, K6_SUMMARY,
    VEGETA_CSV, VEGETA_JSON, VEGETA_GOB, GATLING_TEXT, GATLING_BINARY, HEY_CSV, OHA_CSV, PLAIN_CSV,
    PLAIN_BARE_CSV, PLAIN_PARTIAL_CSV, ACCESS_LOG, ACCESS_LOG_WITHOUT_PATTERN;
