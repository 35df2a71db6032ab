#include "cli/options/log_options.h"

#include <string.h>
#include <time.h>

#include "common/units.h"

#define MAX_OFFSET (SECOND * 86400 * 366 * 60)

const struct command_option log_option_list[] = {
    [LOG_REQUESTS] = {"requests", "FILE", "a load-test or access log; repeatable", NULL},
    [LOG_OFFSET] = {"log-offset", "TIME", "add this to a log's times: -7.3s; else it is found",
                    NULL},
    [LOG_ZONE] = {"log-zone", "+HH:MM", "the time zone of a log's times; else it is found", NULL},
    [LOG_STAMP] = {"log-stamp", "EDGE", "start or end: what its times mark; else it is found",
                   NULL},
    [LOG_DATES] = {"log-dates", "ORDER", "day-first or month-first, as in 03/04/2025", NULL},
    [LOG_UNIT] = {"log-unit", "UNIT",
                  "s, ms, us or ns: the unit of a plain CSV's durations, or of %D", NULL},
    [LOG_FORMAT] = {"log-format", "PATTERN", "of an access log of Tomcat, Jetty, nginx or Envoy",
                    NULL},
};

static const struct {
    enum log_option option;
    const char *word;
    int64_t value;
} words[] = {
    {LOG_STAMP, "start", STAMP_START},
    {LOG_STAMP, "end", STAMP_END},
    {LOG_DATES, "day-first", DATES_DAY_FIRST},
    {LOG_DATES, "month-first", DATES_MONTH_FIRST},
    {LOG_UNIT, "s", SECOND},
    {LOG_UNIT, "ms", MILLISECOND},
    {LOG_UNIT, "us", MICROSECOND},
    {LOG_UNIT, "ns", 1},
};

static bool parse_word(enum log_option option, const char *text, int64_t *value)
{
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i].option == option && strcmp(words[i].word, text) == 0) {
            *value = words[i].value;
            return true;
        }
    }
    return false;
}

static bool parse_offset(enum log_option option, const char *text, int64_t *ns)
{
    (void)option;
    if (parse_duration(text + (*text == '-' || *text == '+'), ns) || *ns > MAX_OFFSET)
        return false;
    *ns *= *text == '-' ? -1 : 1;
    return true;
}

static bool parse_zone(enum log_option option, const char *text, int64_t *seconds)
{
    (void)option;
    if (strcmp(text, "UTC") == 0 || strcmp(text, "Z") == 0)
        return true;
    struct tm zone = {0};
    size_t size = strlen(text);
    const char *format = size == strlen("+05:30")  ? "%H:%M"
                         : size == strlen("+0530") ? "%H%M"
                                                   : "%H";
    const char *end = size > 2 && strchr("+-", *text) ? strptime(text + 1, format, &zone) : NULL;
    *seconds = (*text == '-' ? -60 : 60) * (zone.tm_hour * 60 + zone.tm_min);
    return end && !*end && zone.tm_hour <= 14 && !strchr(text, ' ');
}

int log_options_parse(struct log_files *logs, const struct log_arguments *arguments)
{
    struct log_flags *flags = &logs->flags;
    const struct {
        bool (*parse)(enum log_option option, const char *text, int64_t *value);
        int64_t *value;
        const char *wanted;
    } parsers[LOG_OPTION_COUNT] = {
        [LOG_OFFSET] = {parse_offset, &flags->offset, "a time such as 250ms or -7.3s"},
        [LOG_ZONE] = {parse_zone, &flags->zone, "an offset from UTC such as +05:30 or -08:00"},
        [LOG_STAMP] = {parse_word, &flags->stamp, "start or end"},
        [LOG_DATES] = {parse_word, &flags->date_order, "day-first or month-first"},
        [LOG_UNIT] = {parse_word, &flags->duration_unit, "s, ms, us or ns"},
    };
    for (enum log_option i = LOG_OFFSET; i < LOG_FORMAT; i++) {
        const char *text = arguments->values[i];
        if (text && !parsers[i].parse(i, text, parsers[i].value))
            return fail(USAGE_ERROR, "--%s takes %s, not '%s'", log_option_list[i].name,
                        parsers[i].wanted, text);
    }
    const char *pattern = arguments->values[LOG_FORMAT];
    if (pattern && strlen(pattern) > MAX_PATTERN_SIZE)
        return fail(USAGE_ERROR, "--log-format takes at most %d bytes", MAX_PATTERN_SIZE);
    snprintf(flags->pattern, sizeof flags->pattern, "%s", pattern ? pattern : "");
    flags->has_offset = arguments->values[LOG_OFFSET] != NULL;
    flags->has_zone = arguments->values[LOG_ZONE] != NULL;
    flags->has_stamp = arguments->values[LOG_STAMP] != NULL;
    for (int i = 0; i < arguments->path_count; i++)
        TRY(log_files_add(logs, arguments->paths[i]));
    return 0;
}
