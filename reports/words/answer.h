/* The answer in three sentences, with which the summary and the page open. They are untrusted. */
#pragma once

#include "analyze/findings/analysis.h"
#include "reports/words/findings.h"

/* "Sleeps in Pricing.backOff:7", with short names. */
finding_words finding_append_name;

/* What it did, and how it reached the requests. */
finding_words finding_append_answer;

/* That of the first finding, after any reason to doubt it. Nothing if a hang's own words tell it.
 */
void answer_append(const struct analysis *analysis, struct buffer *out);

/* "p99 from 30.0 ms to about 4.10 ms.", after the first advice; nothing where there is no estimate.
 */
void answer_append_gain(const struct requests *requests, const struct finding *finding,
                        struct buffer *out);
