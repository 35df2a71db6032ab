/* The command line of stallrec. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared/maps.h"
#include "bpf/sql/sql.h"
#include "common/alloc.h"
#include "record/kernel/pmu_events.h"
#include "record/options/source_names.h"
#include "record/output/output.h"
#include "record/trace/spec.h"

enum action {
    ACTION_RECORD,
    ACTION_LIST,
    ACTION_CHECK,
    ACTION_PROBES,
    ACTION_TOP,
    ACTION_HELP,
    ACTION_VERSION,
};

/* A default source that cannot run is skipped; one that the user named is an error. */
enum source_choice {
    SOURCE_OFF,
    SOURCE_BY_DEFAULT,
    SOURCE_BY_NAME,
};

/* A database server's port, for TLS connections that are older than the recording. */
struct sql_port {
    unsigned port;
    enum sql_protocol protocol;
};

struct options {
    enum action action;
    ARRAY(pid_t) pids;
    char **command;
    const char *cgroup, *container;
    const char *pattern; /* of `probes` */
    const char *output;
    enum source_choice sources[SOURCE_COUNT];
    int64_t duration; /* 0 for no limit */
    int64_t sample_hz;
    int64_t fault_threshold, wait_threshold;
    bool agent;
    bool command_line;
    ARRAY(unsigned) ports;
    int64_t sql_threshold; /* negative for the wait threshold */
    bool sql_literals;
    ARRAY(struct sql_port) sql_ports;
    ARRAY(struct pmu_event) pmu_events;
    bool pmu_is_exact;
    bool waits_are_named; /* in -e, and not only needed by a trigger */
    ARRAY(struct spec) traces;
    const struct spec *bad_trace; /* the one that could not be read */
    int64_t trace_rate;
    int64_t ring_size; /* 0 to choose by the number of CPUs */
    int64_t stack_budget;
    struct output_options writing;
    bool trigger_sources[SOURCE_COUNT];
};

/* Every failure is wrong usage. The result points into `argv`. */
int options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
