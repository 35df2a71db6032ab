/* Source `sql`: queries to MySQL, MariaDB and PostgreSQL, on the target's own sockets. */
#include <stdio.h>
#include <string.h>

#include "bpf/sql/sql.h"
#include "record/kernel/socket_probes.h"
#include "record/sources/source.h"
#include "record/sources/sql/mask.h"

enum {
    MYSQL_PORT = 3306,
    POSTGRESQL_PORT = 5432,
};

static const char *const protocol_names[SQL_PROTOCOL_COUNT] = {
    [SQL_MYSQL] = "mysql", [SQL_POSTGRESQL] = "postgresql", [SQL_UNNAMED] = "unknown"};

/* What follows the text, or stands in its place. */
static const struct {
    unsigned flag;
    const char *text;
} remarks[] = {
    {SQL_IS_CUT, "[cut]"},
    {SQL_PREPARED_UNSEEN, "[prepared before the recording]"},
    {SQL_TEXT_FORGOTTEN, "[prepared; its text is no longer kept]"},
    {SQL_HAS_ATTRIBUTES, "[sent with query attributes]"},
    {SQL_UNDER_TLS, "[under TLS]"},
    {SQL_COMPRESSED, "[compressed]"},
    {SQL_UNANSWERED, "[closed before the reply]"},
};

struct queries {
    struct sql_settings *settings;
    struct sql_bucket written[SQL_PROTOCOL_COUNT][SQL_BUCKETS];
    struct buffer text;
};

static int start(struct source_context *context)
{
    struct queries *queries = context->state;
    const struct options *options = context->options;
    TRY(socket_probes_load(context->probes, context->programs));
    struct sql_settings *settings = probe_set_map_memory(context->programs, "sql_settings");
    if (!settings)
        return -ENOMEM;
    context->status.threshold =
        options->sql_threshold < 0 ? options->wait_threshold : options->sql_threshold;
    settings->threshold = (__u64)context->status.threshold;
    for (size_t i = 0; i < options->sql_ports.count; i++)
        settings->port_protocols[options->sql_ports.items[i].port] =
            options->sql_ports.items[i].protocol;
    for (enum sql_protocol protocol = SQL_MYSQL; protocol <= SQL_POSTGRESQL; protocol++) {
        __u8 *known =
            &settings->port_protocols[protocol == SQL_MYSQL ? MYSQL_PORT : POSTGRESQL_PORT];
        if (*known == SQL_NONE || *known == SQL_UNNAMED)
            *known = protocol;
    }
    queries->settings = settings;
    return 0;
}

static const char *text_of(struct source_context *context, const struct event *event)
{
    struct buffer *text = &((struct queries *)context->state)->text;
    unsigned flags = event->raw->trace.probe;
    size_t size = event->raw->trace.text_size;
    text->size = 0;
    if (context->options->sql_literals) {
        const char *nul = memchr(event->text, 0, size);
        buffer_append(text, event->text, nul ? (size_t)(nul - event->text) : size);
        flags |= nul ? SQL_IS_CUT : 0;
    } else {
        sql_mask(text, event->text, size,
                 (flags & SQL_PROTOCOL_MASK) == SQL_MYSQL ? DIALECT_MYSQL : DIALECT_POSTGRESQL,
                 flags & SQL_IS_CUT);
    }
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (flags & remarks[i].flag)
            buffer_printf(text, "%s%s", text->size ? " " : "", remarks[i].text);
    if (event->raw->trace.value)
        buffer_append_text(text, " [and more statements]");
    return buffer_text(text);
}

static void handle(struct source_context *context, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    unsigned protocol = raw->trace.probe & SQL_PROTOCOL_MASK;
    char result[24] = "";
    if (protocol == SQL_POSTGRESQL && raw->trace.result)
        memcpy(result, &raw->trace.result, sizeof raw->trace.result);
    else
        snprintf(result, sizeof result, "%lld", raw->trace.result);
    bool has_result = raw->trace.result || !(raw->trace.probe & (SQL_IS_OPAQUE | SQL_UNANSWERED));
    ENCODE(output_encoder(context->output), trace, EVENT_FIELDS(event),
           .dur = (int64_t)raw->trace.dur, .source = "sql", .name = protocol_names[protocol],
           .text = text_of(context, event), .result = has_result ? result : NULL, .count = 1);
}

static void tally_histogram(struct source_context *context, unsigned protocol, int64_t from_ts,
                            int64_t now)
{
    struct queries *queries = context->state;
    bool is_last = !probes_settings(context->probes)->on;
    for (int bucket = 1; bucket < SQL_BUCKETS; bucket++) {
        struct sql_bucket *written = &queries->written[protocol][bucket];
        struct sql_bucket total = queries->settings->ended[protocol][bucket];
        if (is_last) {
            total.count += queries->settings->latest[protocol][bucket].count;
            total.total_ns += queries->settings->latest[protocol][bucket].total_ns;
        }
        if (total.count <= written->count)
            continue;
        ENCODE(output_encoder(context->output), trace_total, .ts = from_ts, .dur = now - from_ts,
               .source = "sql", .name = protocol_names[protocol],
               .min_ns = (INT64_C(1) << bucket) / 2,
               .max_ns = bucket == SQL_BUCKETS - 1 ? INT64_MAX : (INT64_C(1) << bucket) - 1,
               .count = (int64_t)(total.count - written->count),
               .total_ns = (int64_t)(total.total_ns - written->total_ns));
        *written = total;
    }
}

static void tally(struct source_context *context, int64_t from_ts, int64_t now)
{
    struct queries *queries = context->state;
    for (unsigned protocol = SQL_MYSQL; protocol < SQL_PROTOCOL_COUNT; protocol++)
        tally_histogram(context, protocol, from_ts, now);
    if (!queries->settings->seen_opaque || context->status.state == STATE_PARTIAL)
        return;
    context->status.state = STATE_PARTIAL;
    context->status.reason =
        queries->settings->seen_opaque & SQL_UNDER_TLS
            ? "some connections use TLS, so their queries have timing only"
            : "some connections are compressed, so their queries have timing only";
    output_amend_source(context->output, &context->status);
}

static void release(struct source_context *context)
{
    buffer_free(&((struct queries *)context->state)->text);
}

const struct source sql_source = {
    .state_size = sizeof(struct queries),
    .start = start,
    .handle = handle,
    .tally = tally,
    .release = release,
};
