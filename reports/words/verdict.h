/* The verdict in words. What is appended is untrusted, and not yet printable. */
#pragma once

#include "analyze/findings/verdict/verdict.h"
#include "reports/formats/table.h"

/* An estimate under this share of a percentile is a gain. */
#define REAL_GAIN 0.9

/* Fills an empty table with a row for each of the first `count` findings. */
void verdict_table(const struct verdict *verdict, size_t count, struct table *table);

/* " at the client" if the verdict's percentiles go by a log; else "". */
const char *verdict_side(const struct requests *requests);

/* "35.0 ms more in each of 31 slow requests; 52% of all the slow requests' extra time." */
void verdict_append_effect(const struct finding *finding, struct buffer *out);

/* "p99 from 30.0 ms to 4.10 ms, p99.9 stays 64.0 ms (an estimate)." */
void verdict_append_estimate(const struct requests *requests, const struct finding *finding,
                             struct buffer *out);

/* Appends "63 slow requests: 55 explained, 5 located, 3 not.", or why the findings are those of
 * stalls. */
void verdict_append_outcome(const struct verdict *verdict, struct buffer *out);

/* Appends what is known of requests that have no reply where no hang accounts for them, if any. */
void verdict_append_unanswered(const struct verdict *verdict, const struct requests *requests,
                               struct buffer *out);

/* Appends where the time went that no finding explains, and what to try, if it is much. */
void verdict_append_hint(const struct verdict *verdict, const struct requests *requests,
                         struct buffer *out);

/* Appends "A typical request takes 41.0 ms: net_wait 40.3 ms in Settings.read:12.", or nothing. */
void typical_append(const struct typical *typical, const struct requests *requests,
                    struct buffer *out);

/* By `enum innocence`. */
extern const char *const innocence_words[];

#define VERDICT_LOCATED \
    "Located: it is known where they waited, but not what the other thread, or the network, was " \
    "doing."

/* Appends the remark at that position, as whole sentences. False past the last. */
bool verdict_append_remark(const struct verdict *verdict, size_t at, struct buffer *out);
