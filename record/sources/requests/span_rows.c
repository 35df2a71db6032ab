#include "record/sources/requests/span_rows.h"

#include "bpf/requests/flags.h"
#include "common/units.h"

static struct encoder *encoder_of(const struct span_rows *rows)
{
    return output_encoder(rows->context->output);
}

void span_rows_settle(struct span_rows *rows)
{
    for (size_t i = 0; i < rows->held.count; i++) {
        encoder_add(encoder_of(rows), &span_type, &rows->held.items[i]);
        idmap_remove(&rows->held_by_connection, (uint64_t)rows->held.items[i].connection);
    }
    rows->held.count = 0;
}

static void hold(struct span_rows *rows, const struct span_row *row)
{
    uint64_t position = idmap_get(&rows->held_by_connection, (uint64_t)row->connection);
    struct span_row *held = position ? &rows->held.items[position - 1] : NULL;
    if (!held || held->ts != row->ts || held->open || row->open) {
        *ARRAY_PUSH(rows->held) = *row;
        idmap_set(&rows->held_by_connection, (uint64_t)row->connection, rows->held.count);
    } else if (row->dur >= held->dur) {
        *held = *row;
    }
}

static const char *protocol_of(unsigned flags)
{
    if (flags & (REQUEST_UNREAD | REQUEST_READ_UNSEEN))
        return NULL;
    return flags & REQUEST_TLS ? "tls" : flags & REQUEST_HTTP ? "http" : "other";
}

static const char *openness_of(unsigned flags)
{
    if (!(flags & REQUEST_OPEN))
        return NULL;
    return flags & REQUEST_UNREAD ? "unread" : flags & REQUEST_READ_UNSEEN ? "read unseen" : "read";
}

/* Enough of a sequence number to pair the ends of a connection, and no use for forging a packet. */
static int64_t exchange_of(uint32_t sequence)
{
    return sequence ? sequence * UINT32_C(0x9e3779b1) >> 4 : 0;
}

void span_rows_add_call(struct span_rows *rows, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    struct ring_event reader = *raw;
    reader.tid = raw->client_span.reader_tid;
    reader.serial = raw->client_span.reader_serial;
    reader.ts += raw->client_span.dur;
    int64_t reader_id = threads_id_of(event->threads, &reader);
    ENCODE(encoder_of(rows), client_span, EVENT_FIELDS(event), .dur = (int64_t)raw->client_span.dur,
           .reader_tid = reader.tid, .reader_thread_id = reader_id,
           .reader_vthread = raw->client_span.reader_vthread, .port = raw->client_span.port,
           .exchange = exchange_of(raw->client_span.sequence));
}

void span_rows_add_request(struct span_rows *rows, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    const struct ring_request *request = (const struct ring_request *)raw;
    struct ring_event writer = *raw;
    writer.tid = request->writer_tid;
    writer.serial = request->writer_serial;
    writer.ts += raw->request.dur;
    bool is_new = !(raw->request.flags & (REQUEST_WAS_SENT | REQUEST_OPEN));
    hold(rows, &(struct span_row){
                   EVENT_FIELDS(event),
                   .dur = (int64_t)raw->request.dur,
                   .read_after = (int64_t)raw->request.read_after,
                   .reply_after = (int64_t)raw->request.reply_after,
                   .writer_tid = writer.tid,
                   .writer_thread_id = writer.tid ? threads_id_of(event->threads, &writer) : 0,
                   .writer_vthread = request->writer_vthread,
                   .port = raw->request.port,
                   .connection = raw->request.connection,
                   .request_bytes = (int64_t)request->request_bytes,
                   .reply_bytes = (int64_t)request->reply_bytes,
                   .handshake_dur = request->handshake_us * MICROSECOND,
                   .undivided = (raw->request.flags & REQUEST_UNDIVIDED) != 0,
                   .brief_blocked = (int64_t)request->brief_blocked,
                   .brief_runnable = (int64_t)request->brief_runnable,
                   .arrival_seen = (raw->request.flags & REQUEST_ARRIVAL_SEEN) != 0,
                   .protocol = protocol_of(raw->request.flags),
                   .open = openness_of(raw->request.flags),
                   .prompt_tid = request->prompt_tid,
                   .prompt_after = request->prompt_tid ? request->prompt_after_us * MICROSECOND : 0,
                   .exchange = raw->request.reply_after ? exchange_of(request->sequence) : 0,
                   .route = raw->request.flags & REQUEST_HTTP
                                ? route_of_line(&rows->routes, request, is_new)
                                : 0});
}

static void add_trace(struct span_rows *rows, int64_t ts, const struct ring_event *read,
                      struct trace_ids ids)
{
    if (rows->routes.keeps_templates && (ids.high || ids.low))
        ENCODE(encoder_of(rows), request_trace, .ts = ts, .connection = read->frame.connection,
               .trace_high = (int64_t)ids.high, .trace_low = (int64_t)ids.low,
               .parent = (int64_t)ids.parent);
}

void span_rows_add_head(struct span_rows *rows, const struct event *event)
{
    add_trace(rows, (int64_t)event->raw->ts, event->raw,
              trace_ids_of_http1(event->text, MIN_OF(event->raw->frame.text_size, MAX_RING_TEXT)));
}

static void add_exchange(void *context, const struct exchange *exchange)
{
    static const char *const protocols[] = {
        [EXCHANGE_HTTP2] = "http2", [EXCHANGE_GRPC] = "grpc", [EXCHANGE_FRAMED] = "other"};
    struct span_rows *rows = context;
    const struct ring_event *read = &exchange->read, *write = &exchange->write;
    struct event reading = {read, .thread_id = threads_id_of(rows->context->threads, read)};
    bool is_unanswered = exchange->is_open && !exchange->is_streaming;
    struct span_row row = {
        EVENT_FIELDS(&reading),
        .dur = exchange->end - exchange->ts,
        .read_after = (int64_t)read->ts - exchange->ts,
        .reply_after = write->ts ? MAX_OF(exchange->reply_ts - exchange->ts, 1) : 0,
        .writer_tid = write->tid,
        .writer_thread_id = write->ts ? threads_id_of(rows->context->threads, write) : 0,
        .writer_vthread = write->vthread,
        .port = read->frame.port,
        .connection = read->frame.connection,
        .request_bytes = exchange->request_bytes,
        .reply_bytes = exchange->reply_bytes,
        .arrival_seen = exchange->arrival_seen,
        .protocol = protocols[exchange->protocol],
        .open = is_unanswered ? "read" : NULL,
        .inferred = exchange->protocol == EXCHANGE_FRAMED,
        .streaming = exchange->is_streaming};
    row.ts = exchange->ts;
    if (exchange->head)
        row.route = route_of_head(&rows->routes, read, exchange->head,
                                  exchange->protocol == EXCHANGE_GRPC, !is_unanswered);
    encoder_add(encoder_of(rows), &span_type, &row);
    if (exchange->head)
        add_trace(rows, exchange->ts, read, exchange->head->trace);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
    struct span_rows *rows = context;
    const struct ring_event *raw = transfer->event;
    ENCODE(encoder_of(rows), transfer, .ts = transfer->ts, .pid = raw->pid, .tid = raw->tid,
           .thread_id = threads_id_of(rows->context->threads, raw), .vthread = raw->vthread,
           .dur = (int64_t)raw->ts - transfer->ts, .port = raw->frame.port,
           .connection = raw->frame.connection, .bytes = transfer->bytes,
           .written = (raw->frame.marks & FRAME_IS_WRITTEN) != 0,
           .tls = (raw->frame.marks & FRAME_IN_TLS) != 0);
}

struct overlapping_sink span_rows_sink(struct span_rows *rows)
{
    return (struct overlapping_sink){rows, add_exchange, add_transfer};
}

void span_rows_free(struct span_rows *rows)
{
    route_rows_free(&rows->routes);
    free(rows->held.items);
    idmap_free(&rows->held_by_connection);
}
