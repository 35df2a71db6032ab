#include "reports/slow.h"

#include <math.h>
#include <string.h>

#include "common/units.h"
#include "reports/db.h"

int slow_rule_parse(const char *text, struct slow_rule *rule)
{
    if (*text == 'p' && text[1] && !text[1 + strspn(text + 1, "0123456789.")]) {
        char *end;
        double percent = fmin(strtod(text + 1, &end), 100);
        *rule = (struct slow_rule){SLOW_PAST_PERCENTILE, llround(percent * P100 / 100)};
        if (!*end && rule->value < P100)
            return 0;
    } else if (parse_duration(text, &rule->value) == 0) {
        rule->kind = SLOW_FROM_TIME;
        return 0;
    }
    return fail(-EINVAL, "'%s' is neither a time like 50ms nor a percentile like p99 or p99.9",
                text);
}

/* The shortest of those past a percentile, of which there is at least one. Its equals count too. */
static int64_t first_past(const struct durations *sorted, int64_t millionths)
{
    return sorted->items[(int64_t)sorted->count * millionths / P100];
}

int64_t slow_default_from(int64_t median, int64_t first_past_p99)
{
    int64_t far_over = median < INT64_MAX / 10 ? 10 * median + 1 : INT64_MAX;
    return MAX_OF(add_saturating(median, median), MIN_OF(first_past_p99, far_over));
}

int64_t slow_threshold_by_default(int64_t median, int64_t top_percent_from)
{
    /* A log in whole milliseconds writes 0 for what took about half of one. */
    median = median ? median : MILLISECOND / 2;
    int64_t far_over = median < INT64_MAX / 10 ? 10 * median + 1 : INT64_MAX;
    return MAX_OF(add_saturating(median, median), MIN_OF(top_percent_from, far_over));
}

int64_t slow_threshold(struct slow_rule rule, const struct durations *sorted)
{
    if (rule.kind == SLOW_FROM_TIME)
        return rule.value;
    if (!sorted->count)
        return INT64_MAX;
    if (rule.kind == SLOW_PAST_PERCENTILE)
        return first_past(sorted, rule.value);
    return slow_threshold_by_default(durations_percentile(sorted, P50), first_past(sorted, P99));
}
