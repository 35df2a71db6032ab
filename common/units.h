/* Times and sizes as people type and read them. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define KIB INT64_C(1024)
#define MIB (KIB * KIB)

/* "100us", "1.5s", "5m", "1h30m"; only 0 needs no unit. Fails with -EINVAL. */
int parse_duration(const char *text, int64_t *ns);

/* "4096", "64K", "20MB", "1GiB", all in powers of 1,024. Fails with -EINVAL. */
int parse_size(const char *text, int64_t *bytes);

/* A decimal whole number from `min` to `max`. Fails with -EINVAL. */
int parse_integer(const char *text, int64_t min, int64_t max, int64_t *value);

/* Returned by value, so `format_count(n).text` can be an argument of printf. */
struct short_text {
    char text[32];
};

struct short_text format_duration(int64_t ns); /* "5.02 ms", to three digits */
struct short_text format_size(int64_t bytes);  /* "1.50 MB" */
struct short_text format_count(int64_t count); /* "1,000,000" */

/* "1 request", "1,000 requests", for our own `noun` whose plural adds an s. */
struct counted_text {
    char text[64];
};
struct counted_text format_counted(int64_t count, const char *noun);

int64_t monotonic_ns(void);

/* Within 0 and `most`. */
static inline int64_t clamped(int64_t value, int64_t most)
{
    int64_t bounded = value < most ? value : most;
    return bounded > 0 ? bounded : 0;
}

/* Sums of untrusted numbers stop at the limits rather than wrap. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}
