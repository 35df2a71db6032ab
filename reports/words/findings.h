/* The parts of a finding in words, alike in every format. What is appended is untrusted. */
#pragma once

#include "analyze/findings/stalls/finding.h"
#include "common/buffer.h"
#include "common/class_names.h"

/* "Shop.checkout:42", without the line if that is 0. */
void method_append(const char *method, int64_t line, struct buffer *out);

/* ":~12" or ":~12-15" after a method that has no exact line; else nothing. */
void place_append_range(const struct code_place *place, struct buffer *out);

/* "Pool.call:35 (from Shop.load:12, Shop.handle:40)", with the first `most` callers. */
void code_place_append(const struct code_place *place, size_t most, struct buffer *out);

/* At most `most` bytes of it, in whole characters, and then an ellipsis if there is more. */
void text_append_start(const char *text, size_t most, struct buffer *out);

/* Each of these appends nothing where the finding has nothing to say. */
typedef void finding_words(const struct finding *finding, struct buffer *out);

finding_words finding_append_caller; /* " from Shop.fetchPrices:30 and 2 more", or nothing */
finding_words finding_append_place;  /* "Shop.checkout:42", "many methods" or "(no stack)" */
finding_words finding_append_delays; /* "slow to reach: a long loop in ...; slow to collect: ..." */
finding_words finding_append_detail; /* a path or an operation and its delays, or a ratio */
finding_words finding_append_threads;  /* "http-nio-exec (12 threads), main" */
finding_words finding_append_hosts;    /* "web-2 (90%), web-1 (10%)" */
finding_words finding_append_subject;  /* "segments.dat" */
finding_words finding_append_evidence; /* "segments.dat, 128 faults each" */

/* "CHANGE Evidence: EVIDENCE Price: PRICE" */
void advice_append(const struct advice *advice, struct buffer *out);
