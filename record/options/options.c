#include "record/options/options.h"

#include <getopt.h>
#include <stddef.h>
#include <string.h>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "record/trace/probe.h"

#define SAVED_SIZE (256 * MIB) /* where --keep gives no size to go by */
#define MAX_KEPT_SIZE (MIB * MIB * KIB)

enum {
    MAX_PMU_EVENTS = 8
};

struct flag;
typedef int flag_parser(struct options *options, const struct flag *flag, const char *value);

struct flag {
    const char *name;
    char letter;
    flag_parser *parse;
    size_t field; /* in struct options */
    int64_t min, max;
    bool has_no_value;
    int (*take_item)(struct options *options, const char *item); /* of a list */
};

static void *field_of(struct options *options, const struct flag *flag)
{
    return (char *)options + flag->field;
}

static int take_text(struct options *options, const struct flag *flag, const char *value)
{
    *(const char **)field_of(options, flag) = value;
    return *value ? 0 : fail(-EINVAL, "the value is empty");
}

static int take_integer(struct options *options, const struct flag *flag, const char *value)
{
    return parse_integer(value, flag->min, flag->max, field_of(options, flag));
}

static int take_time(struct options *options, const struct flag *flag, const char *value)
{
    int64_t *ns = field_of(options, flag);
    TRY(parse_duration(value, ns));
    if (*ns < flag->min)
        return fail(-EINVAL, "the least is %s", format_duration(flag->min).text);
    return 0;
}

static int take_size(struct options *options, const struct flag *flag, const char *value)
{
    int64_t *bytes = field_of(options, flag);
    TRY(parse_size(value, bytes));
    if (*bytes < flag->min || *bytes > flag->max)
        return fail(-EINVAL, "it must be from %s to %s", format_size(flag->min).text,
                    format_size(flag->max).text);
    return 0;
}

static int take_switch(struct options *options, const struct flag *flag, const char *value)
{
    (void)value;
    *(bool *)field_of(options, flag) = true;
    return 0;
}

static int take_action(struct options *options, const struct flag *flag, const char *value)
{
    (void)value;
    options->action = (enum action)flag->min;
    return 0;
}

static int take_list(struct options *options, const struct flag *flag, const char *list)
{
    char *copy = xstrdup(list), *rest = copy;
    int err = 0, count = 0;
    for (char *item; !err && (item = strsep(&rest, ", \n"));) {
        if (*item) {
            err = flag->take_item(options, item);
            count++;
        }
    }
    free(copy);
    return count ? err : fail(-EINVAL, "the list is empty");
}

static int take_pid(struct options *options, const char *text)
{
    int64_t pid;
    if (parse_integer(text, 1, INT32_MAX, &pid))
        return fail(-EINVAL, "'%s' is not a process id; 'stallrec list' shows the JVMs", text);
    *ARRAY_PUSH(options->pids) = (pid_t)pid;
    return 0;
}

static int take_port(struct options *options, const char *text)
{
    int64_t port;
    if (parse_integer(text, 1, MAX_PORTS - 1, &port))
        return fail(-EINVAL, "'%s' is not a port number", text);
    *ARRAY_PUSH(options->ports) = (unsigned)port;
    return 0;
}

static int take_sql_port(struct options *options, const char *text)
{
    enum sql_protocol protocol = text_starts_with(text, "mysql:")        ? SQL_MYSQL
                                 : text_starts_with(text, "postgresql:") ? SQL_POSTGRESQL
                                                                         : SQL_UNNAMED;
    const char *number = protocol == SQL_UNNAMED ? text : strchr(text, ':') + 1;
    int64_t port;
    if (parse_integer(number, 1, MAX_PORTS - 1, &port))
        return fail(-EINVAL, "'%s' is not a port number, mysql:PORT or postgresql:PORT", text);
    *ARRAY_PUSH(options->sql_ports) = (struct sql_port){(unsigned)port, protocol};
    return 0;
}

static void take_default_sources(struct options *options)
{
    enum source_default here = options->action == ACTION_TOP ? IN_TOP : IN_RECORDING;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        if (source_names[id].runs & here && !options->sources[id])
            options->sources[id] = SOURCE_BY_DEFAULT;
}

static int take_source(struct options *options, const char *name)
{
    if (strcmp(name, "default") == 0) {
        take_default_sources(options);
        return 0;
    }
    enum source_id named = source_named(name);
    if (named < SOURCE_COUNT) {
        options->sources[named] = SOURCE_BY_NAME;
        return 0;
    }
    SCOPED(buffer) known = {0};
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        buffer_printf(&known, "%s, ", source_names[id].name);
    return fail(-EINVAL, "there is no source '%s'; choose from %sdefault", name,
                buffer_text(&known));
}

static int take_pmu_event(struct options *options, const struct flag *flag, const char *value)
{
    (void)flag;
    struct pmu_event event;
    TRY(pmu_event_parse(value, &event));
    for (size_t i = 0; i < options->pmu_events.count; i++)
        if (strcmp(options->pmu_events.items[i].name, event.name) == 0)
            return fail(-EINVAL, "%s is given twice", event.name);
    if (options->pmu_events.count == MAX_PMU_EVENTS)
        return fail(-EINVAL, "at most %d events can be sampled", MAX_PMU_EVENTS);
    *ARRAY_PUSH(options->pmu_events) = event;
    return 0;
}

static int take_trace(struct options *options, const struct flag *flag, const char *value)
{
    (void)flag;
    if (options->traces.count == MAX_TRACE_PROBES)
        return fail(-EINVAL, "at most %d probes can be traced", MAX_TRACE_PROBES);
    struct spec *spec = ARRAY_PUSH(options->traces);
    int err = probe_read(value, spec);
    options->bad_trace = err ? spec : NULL;
    return err;
}

/* Units are read in either case, but here 20M is a size and 20m a time. */
static int take_keep(struct options *options, const struct flag *flag, const char *value)
{
    (void)flag;
    int64_t time, size;
    bool is_time = parse_duration(value, &time) == 0, is_size = parse_size(value, &size) == 0;
    if (is_time && !(is_size && text_ends_with(value, "M"))) {
        options->writing.keep.time = time;
        return time >= SECOND ? 0 : fail(-EINVAL, "the least is 1s, or 1M");
    }
    if (!is_size)
        return fail(-EINVAL, "'%s' is neither a time, like 20m or 8h, nor a size, like 20M or 1G",
                    value);
    options->writing.keep.size = size;
    return size >= MIB ? 0 : fail(-EINVAL, "the least is 1M, or 1s");
}

static int take_trigger(struct options *options, const char *text)
{
    const char *source;
    int err = triggers_add(&options->writing.triggers, text, &source);
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT && !err; id++)
        options->trigger_sources[id] |= strcmp(source, source_names[id].name) == 0;
    return err;
}

#define FIELD(name) .field = offsetof(struct options, name)

static const struct flag flags[] = {
    {"pid", 'p', take_list, FIELD(pids), .take_item = take_pid},
    {"cgroup", 0, take_text, FIELD(cgroup)},
    {"container", 0, take_text, FIELD(container)},
    {"output", 'o', take_text, FIELD(output)},
    {"duration", 'd', take_time, FIELD(duration), .min = MILLISECOND},
    {"sources", 'e', take_list, FIELD(sources), .take_item = take_source},
    {"frequency", 'F', take_integer, FIELD(sample_hz), .min = 1, .max = 10000},
    {"fault-threshold", 0, take_time, FIELD(fault_threshold)},
    {"wait-threshold", 0, take_time, FIELD(wait_threshold), .min = MICROSECOND},
    {"pmu", 0, take_pmu_event, FIELD(pmu_events)},
    {"trace", 0, take_trace, FIELD(traces)},
    {"trace-rate", 0, take_integer, FIELD(trace_rate), .min = 1, .max = 10000000},
    {"agent", 0, take_switch, FIELD(agent), .has_no_value = true},
    {"command-line", 0, take_switch, FIELD(command_line), .has_no_value = true},
    {"port", 0, take_list, FIELD(ports), .take_item = take_port},
    {"sql-threshold", 0, take_time, FIELD(sql_threshold)},
    {"sql-literals", 0, take_switch, FIELD(sql_literals), .has_no_value = true},
    {"sql-port", 0, take_list, FIELD(sql_ports), .take_item = take_sql_port},
    {"ring-size", 0, take_size, FIELD(ring_size), .min = 4 * KIB, .max = 1024 * MIB},
    {"stack-budget", 0, take_size, FIELD(stack_budget), .min = 4 * KIB, .max = 4096 * MIB},
    {"segment-time", 0, take_time, FIELD(writing.segment_time), .min = 100 * MILLISECOND},
    {"keep", 0, take_keep, FIELD(writing.keep)},
    {"keep-saved", 0, take_size, FIELD(writing.keep.saved_size), .min = MIB, .max = MAX_KEPT_SIZE},
    {"min-free", 0, take_size, FIELD(writing.min_free), .max = MAX_KEPT_SIZE},
    {"trigger", 0, take_list, FIELD(writing.triggers), .take_item = take_trigger},
    {"help", 'h', take_action, .min = ACTION_HELP, .has_no_value = true},
    {"version", 'V', take_action, .min = ACTION_VERSION, .has_no_value = true},
};

enum {
    LONG_ONLY = 256
}; /* getopt's code for flags[i] without a letter is this plus i */

static int code_of(size_t index)
{
    return flags[index].letter ? flags[index].letter : LONG_ONLY + (int)index;
}

static int take_flag(struct options *options, int code, const char *word)
{
    if (code == ':')
        return fail(-EINVAL, "%s needs a value", word);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const struct flag *flag = &flags[i];
        if (code != code_of(i))
            continue;
        if (flag->parse(options, flag, optarg) == 0)
            return 0;
        return flag->letter ? fail(-EINVAL, "-%c: %s", flag->letter, error_message())
                            : fail(-EINVAL, "--%s: %s", flag->name, error_message());
    }
    return optopt > 0 && optopt < LONG_ONLY
               ? fail(-EINVAL, "there is no option -%c; see 'stallrec --help'", optopt)
               : fail(-EINVAL, "there is no option %s; see 'stallrec --help'", word);
}

static int take_flags(struct options *options, int argc, char **argv)
{
    struct option longs[COUNT_OF(flags) + 1] = {{0}};
    SCOPED(buffer) letters = {0};
    /* Options may follow the pattern of `probes`, but those after a command are its own. */
    buffer_append_text(&letters, options->action == ACTION_PROBES ? ":" : "+:");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        longs[i] = (struct option){flags[i].name, !flags[i].has_no_value, NULL, code_of(i)};
        if (flags[i].letter)
            buffer_printf(&letters, "%c%s", flags[i].letter, flags[i].has_no_value ? "" : ":");
    }
    int err = 0;
    for (int code;
         !err && (code = getopt_long(argc, argv, buffer_text(&letters), longs, NULL)) != -1;)
        err = take_flag(options, code, argv[optind - 1]);
    if (err || optind == argc)
        return err;
    if (options->action == ACTION_PROBES) {
        options->pattern = argv[optind];
        return optind + 1 == argc ? 0 : fail(-EINVAL, "probes takes one pattern; put it in quotes");
    }
    if (strcmp(argv[optind - 1], "--") != 0)
        return fail(-EINVAL, "unexpected '%s'; write -p PID to attach, or -- COMMAND to launch",
                    argv[optind]);
    options->command = argv + optind;
    return 0;
}

static int check_target(const struct options *options)
{
    int targets = (options->pids.count > 0) + (options->command != NULL) +
                  (options->cgroup != NULL) + (options->container != NULL);
    if (options->action == ACTION_LIST && targets)
        return fail(-EINVAL, "list takes no target");
    if (options->action == ACTION_CHECK &&
        (options->command || options->cgroup || options->container))
        return fail(-EINVAL, "check takes only -p PID as a target");
    if (options->action == ACTION_PROBES && (options->pids.count != 1 || targets != 1))
        return fail(-EINVAL, "probes takes one process, as -p PID; 'stallrec list' shows the JVMs");
    if (options->action == ACTION_TOP && (options->command || targets != 1))
        return fail(-EINVAL, "top takes one of -p PID, --cgroup PATH and --container ID");
    if (options->action == ACTION_TOP && options->output)
        return fail(-EINVAL, "top writes no file; leave out -o, or leave out top to record");
    if (options->action == ACTION_TOP && (options->traces.count || options->pmu_events.count))
        return fail(-EINVAL, "top cannot show --trace or --pmu; leave out top to record them");
    if (options->action == ACTION_RECORD && targets != 1)
        return fail(-EINVAL,
                    "give %s of -p PID, --cgroup PATH, --container ID and -- COMMAND; see "
                    "'stallrec --help'",
                    targets ? "only one" : "one");
    return 0;
}

static int settle_keeping(struct options *options)
{
    struct keep_bounds *keep = &options->writing.keep;
    bool has_trigger = false;
    /* A trigger that could never fire is an error, as a source that was named is. */
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++) {
        has_trigger |= options->trigger_sources[id];
        if (options->trigger_sources[id])
            options->sources[id] = SOURCE_BY_NAME;
    }
    if (options->action == ACTION_TOP && (keep_is_on(keep) || has_trigger))
        return fail(-EINVAL, "top writes no file; leave out top to use --keep or --trigger");
    if (keep->saved_size && !keep_is_on(keep))
        return fail(-EINVAL, "--keep-saved needs --keep, without which nothing is deleted");
    if (!keep->saved_size)
        keep->saved_size = keep->size ? keep->size : SAVED_SIZE;
    return 0;
}

int options_parse(struct options *options, int argc, char **argv)
{
    static const char *const subcommands[] = {[ACTION_LIST] = "list",
                                              [ACTION_CHECK] = "check",
                                              [ACTION_PROBES] = "probes",
                                              [ACTION_TOP] = "top",
                                              [ACTION_HELP] = "help"};
    *options = (struct options){.sample_hz = 99,
                                .fault_threshold = 100 * MICROSECOND,
                                .wait_threshold = MILLISECOND,
                                .sql_threshold = -1,
                                .trace_rate = 1000,
                                .stack_budget = 32 * MIB,
                                .writing.segment_time = 60 * SECOND,
                                .writing.min_free = -1};
    for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++)
        if (subcommands[i] && strcmp(argv[1], subcommands[i]) == 0)
            options->action = (enum action)i;
    int skipped = options->action != ACTION_RECORD;
    TRY(take_flags(options, argc - skipped, argv + skipped));

    bool chosen = false;
    for (int id = FIRST_SOURCE; id < SOURCE_COUNT; id++)
        chosen |= options->sources[id] != SOURCE_OFF;
    if (!chosen)
        take_default_sources(options);
    options->pmu_is_exact = options->sources[SOURCE_PMU] == SOURCE_BY_NAME;
    options->waits_are_named = options->sources[SOURCE_WAITS] == SOURCE_BY_NAME;
    if (options->pmu_events.count)
        options->sources[SOURCE_PMU] = SOURCE_BY_NAME;
    if (options->ports.count || options->sources[SOURCE_ROUTES])
        options->sources[SOURCE_REQUESTS] = SOURCE_BY_NAME;
    if (options->sql_threshold >= 0 || options->sql_literals || options->sql_ports.count)
        options->sources[SOURCE_SQL] = SOURCE_BY_NAME;
    if (options->sources[SOURCE_TRACE] && !options->traces.count)
        return fail(-EINVAL, "source trace needs --trace SPEC; see 'stallrec --help'");
    if (options->traces.count)
        options->sources[SOURCE_TRACE] = SOURCE_BY_NAME;
    if (options->agent)
        options->sources[SOURCE_MOUNTS] = SOURCE_BY_NAME;
    TRY(settle_keeping(options));
    return check_target(options);
}

void options_free(struct options *options)
{
    free(options->pids.items);
    free(options->ports.items);
    free(options->traces.items);
    free(options->sql_ports.items);
    free(options->pmu_events.items);
}
