/*
 * A connection on which client and server take turns. A request is what the client sends after the
 * server has last written, and its reply is all that the server writes until the client sends
 * again. Nothing tells which write is the last, so each one sends the span as far as it has come.
 * Where requests turn out to overlap, frames.h takes over.
 */
#pragma once

#include "bpf/lib/lane.h"
#include "bpf/lib/prompts.h"
#include "bpf/requests/frames.h"

enum {
    /* Signs that can also have a harmless cause, such as a session ticket in an upload. */
    MAX_OVERLAP_SIGNS = 3,
    /* What comes later than this after a supposed session ticket is the next request. */
    MAX_NS_AFTER_TICKET = 100000000,
    /* A client that closes its side within this of its request still waits for the reply. */
    MAX_NS_TO_HALF_CLOSE = 10000000,
};

static __always_inline void suspect_overlap(const struct probe *probe,
                                            struct connection *connection)
{
    if (++connection->overlap_signs >= MAX_OVERLAP_SIGNS)
        frames_take_over(probe, connection, OVERLAP_SEEN);
}

/* Up to 71 minutes. */
static __always_inline __u32 microseconds(__u64 ns)
{
    return ns / 1000 < ~0U ? ns / 1000 : ~0U;
}

static __always_inline void begin_request(const struct probe *probe, struct connection *connection,
                                          __u64 arrived, __u64 now)
{
    struct ring_request *request = &connection->request;
    bool was_seen = arrived > request->event.ts && arrived <= now;
    __u64 ts = was_seen ? arrived : now;
    fill_event(probe, &request->event, EVENT_REQUEST, ts);
    request->event.request.read_after = now - ts;
    request->event.request.connection = connection->id;
    request->event.request.port = connection->port;
    request->event.request.flags = was_seen * REQUEST_ARRIVAL_SEEN |
                                   connection->is_http * REQUEST_HTTP |
                                   connection->tls.is_tls * REQUEST_TLS;
    request->writer_vthread = 0;
    request->writer_tid = request->writer_serial = request->prompt_tid = 0;
    request->request_bytes = request->reply_bytes = request->brief_blocked =
        request->brief_runnable = 0;
    __u64 shaken = connection->handshake_end < ts ? connection->handshake_end : ts;
    request->handshake_us = connection->handshake_ts && shaken > connection->handshake_ts
                                ? microseconds(shaken - connection->handshake_ts)
                                : 0;
    connection->handshake_ts = 0;
    connection->brief_at_read = probe->thread->wait.brief;
    connection->mount_at_read = request->event.vthread ? probe->thread->mount.from_ts : 0;
    connection->turn_at_read = probe->thread->turns;
    connection->has_read_early = connection->may_be_ticket = false;
}

static __always_inline void send_request(const struct probe *probe, struct ring_request *request)
{
    lane_send(probe, request, sizeof *request);
    request->event.request.flags |= REQUEST_WAS_SENT;
}

/* Sends the span with a reply that has come as far as `end`. */
static __always_inline void send_until(const struct probe *probe, struct ring_request *request,
                                       __u64 end)
{
    __u64 dur = end > request->event.ts + request->event.request.read_after
                    ? end - request->event.ts
                    : request->event.request.read_after + 1;
    request->event.request.dur = dur;
    request->event.request.reply_after = request->event.request.reply_after ?: dur;
    send_request(probe, request);
}

/* More of the request or of the reply shows that what was written was a session ticket. */
static __always_inline void take_back_ticket(struct connection *connection)
{
    connection->request_write_seq += connection->request.reply_bytes;
    connection->request.reply_bytes = connection->request.event.request.reply_after = 0;
    connection->may_be_ticket = false;
}

/* For source `routes`: the start of an HTTP/1 request, in which the recorder finds its trace. */
static __noinline void send_head(const struct probe *probe, const struct connection *connection,
                                 __u64 address, __u64 size)
{
    struct ring_text *text = probe_kept_text(probe);
    size = size < MAX_RING_TEXT ? size : MAX_RING_TEXT;
    barrier_var(size);
    if (!text || size > MAX_RING_TEXT ||
        bpf_probe_read_user(text->bytes, size, (const void *)address))
        return;
    text->event = probe_bare_event(probe, EVENT_HEAD, connection->request.event.ts);
    text->event.frame.connection = connection->id;
    text->event.frame.text_size = size;
    probe_send_text(probe, text);
}

static __always_inline bool is_rest_of_body(const struct connection *connection, __u64 word)
{
    return word && connection->is_http && !starts_with_method(word);
}

/*
 * Keeps the first bytes of a request, and gives eight of them. If they cannot start one, it keeps
 * nothing. A read into the stack spares the kernel's check of heap objects, which costs as much.
 */
__noinline __u64 keep_line(struct connection *connection, __u64 address, __u64 size)
{
    __u64 words[REQUEST_LINE_SIZE / sizeof(__u64)] = {0};
    size = size < sizeof words ? size : sizeof words;
    barrier_var(size);
    if (!connection || size > sizeof words)
        return 0;
    if (size)
        bpf_probe_read_user(words, size, (const void *)address);
    __u64 word = size >= sizeof word ? words[0] : 0;
    if (is_rest_of_body(connection, word))
        return word;
    __builtin_memcpy(__builtin_assume_aligned(connection->request.line, 8), words, sizeof words);
    connection->declared_size = words[0] & 0xff ? 0 : bpf_ntohl(words[0]) + LENGTH_HEADER_SIZE;
    return word;
}

static __always_inline int turn_read(const struct probe *probe, struct connection *connection,
                                     const struct transfer *read)
{
    const struct positions *at = &read->at;
    const struct arrival arrival = read->arrival;
    const struct user_bytes bytes = read->bytes;
    const __u64 now = read->now;
    const __u32 count = read->count;
    int content = connection->is_http
                      ? HAS_DATA
                      : tls_read(&connection->tls, bytes.address, bytes.size, count);
    if (content & HAS_HANDSHAKE) {
        connection->handshake_ts = connection->handshake_ts ?: arrival.ts ?: now;
        connection->handshake_end = now;
    }
    if (content & HAS_HTTP2)
        frames_take_over(probe, connection, OVERLAP_HTTP2);
    if (connection->overlaps || !(content & (HAS_DATA | HAS_ALERT)))
        return 0;

    const struct ring_event *latest = &connection->request.event;
    if (connection->may_be_ticket && content & HAS_DATA &&
        (arrival.ts ?: now) < latest->ts + latest->request.dur + MAX_NS_AFTER_TICKET)
        take_back_ticket(connection);
    bool is_open = connection->request.event.ts && !has_reply(connection);
    if (is_open && !connection->may_be_alert && arrival.ts > connection->request.event.ts &&
        !is_early(connection, &arrival)) {
        /* Another thread wrote the reply, and was preempted before its program could run. */
        connection->request.reply_bytes = arrival.write_seq - connection->request_write_seq;
        send_until(probe, &connection->request, arrival.ts);
        is_open = false;
    }
    if (is_open && connection->has_lengths &&
        connection->request.request_bytes == connection->declared_size) {
        frames_take_over(probe, connection, OVERLAP_SEEN);
        return 0;
    }
    if (!is_open) {
        /* One read can hold the rest of an ignored body, and then the next request. */
        __u32 rest = arrival.read_seq - (at->read - count);
        rest = connection->is_http && arrival.ts && rest < (__u32)count ? rest : 0;
        __u64 visible = bytes.size > rest && !connection->tls.is_tls ? bytes.size - rest : 0;
        bool came_early = arrival.ts && is_early(connection, &arrival);
        __u64 word = came_early ? 0 : keep_line(connection, bytes.address + rest, visible);
        /* The rest of a body that the server did not wait for, or else a pipelined request. */
        if (came_early || is_rest_of_body(connection, word)) {
            connection->has_read_early |= (content & HAS_DATA) != 0;
            return 0;
        }
        if (content & STARTS_WITH_CONTROL_FRAME)
            suspect_overlap(probe, connection);
        if (connection->overlaps)
            return 0;
        begin_request(probe, connection, arrival.ts, now);
        connection->request.event.request.flags |= starts_with_common_method(word) * REQUEST_HTTP;
        if (probe->settings->sends_heads && starts_with_method(word))
            send_head(probe, connection, bytes.address + rest, visible);
        connection->request_write_seq = at->written;
        connection->may_be_alert = true;
    }
    connection->may_be_alert &= !(content & HAS_DATA);
    connection->request.request_bytes += count;
    connection->has_lengths |= connection->request.request_bytes == connection->declared_size;
    connection->request.sequence = connection->is_unix ? 0 : at->read;
    return 0;
}

/* Whether the writer has served no other connection, and has not unmounted, since it read. */
static __always_inline bool is_undivided(const struct probe *probe,
                                         const struct connection *connection, __s64 vthread)
{
    const struct ring_event *read = &connection->request.event;
    const struct thread_state *thread = probe->thread;
    __u64 read_ts = read->ts + read->request.read_after;
    if (thread->serial != read->serial || vthread != read->vthread ||
        thread->turns != connection->turn_at_read)
        return false;
    return !vthread || (mounts_are_watched(probe) && thread->mount.id == vthread &&
                        thread->mount.from_ts == connection->mount_at_read &&
                        thread->mount.frozen_ts <= read_ts);
}

/* For the first write of a reply: notes its prompt, if that came after the read and is another. */
static __always_inline void note_prompt(const struct prompt *prompt, struct connection *connection)
{
    struct ring_request *request = &connection->request;
    __u64 read_ts = request->event.ts + request->event.request.read_after;
    bool by_read = prompt->read_ts >= read_ts;
    if (by_read ? prompt->connection == connection->id || prompt->connection == ANY_CONNECTION
                : prompt->woken_ts <= read_ts)
        return;
    request->prompt_tid = by_read ? prompt->read_tid : prompt->woken_tid;
    request->prompt_after_us =
        microseconds((by_read ? prompt->read_ts : prompt->woken_ts) - request->event.ts);
}

static __noinline void extend_reply(const struct probe *probe, struct connection *connection,
                                    __u64 end)
{
    struct ring_request *request = &connection->request;
    struct ring_event writer = probe_event(probe, EVENT_REQUEST, end);
    bool undivided = is_undivided(probe, connection, writer.vthread);
    const struct brief_waits *brief = &probe->thread->wait.brief;
    request->event.request.flags =
        (request->event.request.flags & ~REQUEST_UNDIVIDED) | (undivided ? REQUEST_UNDIVIDED : 0);
    if (!has_reply(connection) && !connection->is_http) {
        if (!probe->settings->follows_prompts)
            probe->settings->follows_prompts = true;
        if (!undivided && !writer.vthread)
            note_prompt(&probe->thread->prompt, connection);
    }
    request->event.request.flags |= connection->is_http * REQUEST_HTTP;
    request->brief_blocked = undivided ? brief->blocked - connection->brief_at_read.blocked : 0;
    request->brief_runnable = undivided ? brief->runnable - connection->brief_at_read.runnable : 0;
    request->writer_tid = writer.tid;
    request->writer_serial = writer.serial;
    request->writer_vthread = writer.vthread;
    send_until(probe, request, end);
}

/*
 * Whether the client had left before this write, which is then the server's farewell or its
 * complaint. A late answer in HTTP is still the reply, however.
 */
static __always_inline bool is_farewell(const struct connection *connection, __u32 start_seq)
{
    const struct ring_event *read = &connection->request.event;
    if (!connection->left_ts || is_after(connection->left_write_seq, start_seq))
        return false;
    if (has_reply(connection))
        return connection->left_ts > read->ts + read->request.reply_after;
    return !(read->request.flags & REQUEST_HTTP) &&
           connection->left_ts > read->ts + read->request.read_after + MAX_NS_TO_HALF_CLOSE;
}

/*
 * Whether this write was set off by an older read of the connection than an earlier write was. That
 * is how a slow stream shows under TLS, where its request had only looked like part of another. A
 * carrier's last read says nothing of the virtual thread that it runs now.
 */
static __always_inline bool is_out_of_order(const struct thread_state *thread,
                                            struct connection *connection)
{
    const struct prompt *prompt = &thread->prompt;
    if (prompt->connection != connection->id || thread->carrier.has_carried)
        return false;
    if (prompt->read_ts < connection->answered_read_ts)
        return has_reply(connection);
    connection->answered_read_ts = prompt->read_ts;
    return false;
}

static __always_inline int turn_write(const struct probe *probe, struct connection *connection,
                                      const struct transfer *write)
{
    const struct positions *at = &write->at;
    const struct user_bytes bytes = write->bytes;
    const __u64 now = write->now;
    const __u32 count = write->count;
    int kind = kind_of_write(bytes.address, bytes.size, count, connection->tls.is_tls,
                             connection->tls.ticket_is_due);
    connection->tls.ticket_is_due = false;
    struct ring_request *request = &connection->request;
    if (connection->tls.hidden_records) /* the ticket that follows a client's certificate */
        connection->tls.in_handshake = false;

    /* fexit misses a read that began before the recording. */
    if (!request->event.ts && !connection->tls.is_tls && kind <= WRITE_STATUS) {
        struct arrival arrival = arrival_of_read(connection, at);
        if (arrival.ts && is_after(at->read, arrival.read_seq) &&
            arrival.write_seq + count == at->written) {
            begin_request(probe, connection, arrival.ts, arrival.ts);
            connection->request_write_seq = arrival.write_seq;
            request->request_bytes = at->read - arrival.read_seq;
            request->sequence = at->read;
        }
    }
    if (!request->event.ts || at->written == connection->request_write_seq ||
        is_farewell(connection, at->written - count))
        return 0;
    if (connection->may_be_ticket && kind != WRITE_ALERT)
        take_back_ticket(connection);
    bool is_first = !has_reply(connection);
    if (kind == WRITE_CONTINUE && is_first)
        kind = WRITE_INTERIM;
    connection->may_be_ticket = kind == WRITE_TICKET && is_first;
    if (kind == WRITE_UPGRADE || (kind == WRITE_STATUS && !is_first)) {
        frames_take_over(probe, connection,
                         kind == WRITE_UPGRADE ? OVERLAP_UPGRADE : OVERLAP_PIPELINING);
        return 0;
    }
    if (kind == WRITE_INTERIM && is_first)
        connection->request_write_seq = at->written;
    if (kind == WRITE_INTERIM || (kind == WRITE_ALERT && (!is_first || connection->may_be_alert)))
        return 0;
    connection->is_http |= kind == WRITE_STATUS;
    if (!connection->is_http && !connection->tls.cannot_be_http2 &&
        is_out_of_order(probe->thread, connection)) {
        frames_take_over(probe, connection, OVERLAP_SEEN);
        return 0;
    }

    /* The client may have had the whole reply, and sent again, before this program could run. */
    struct arrival next = connection->arrival;
    bool has_next = next.ts > request->event.ts && !is_early(connection, &next);
    bool reply_was_whole = has_next && next.write_seq == at->written;
    if (!connection->is_http &&
        (connection->has_read_early ||
         (has_next && !reply_was_whole && next.ts != connection->blamed_ts))) {
        connection->has_read_early = false;
        connection->blamed_ts = next.ts;
        suspect_overlap(probe, connection);
    }
    if (connection->overlaps)
        return 0;
    request->reply_bytes += count;
    extend_reply(probe, connection, reply_was_whole && next.ts < now ? next.ts : now);
    return 0;
}

/* A request without a reply lasted for as long as its client waited. */
static __always_inline void note_closing(const struct probe *probe, struct sock *socket,
                                         __u32 write_seq, bool by_client)
{
    struct connection *connection = bpf_sk_storage_get(&connections, socket, 0, 0);
    if (!connection || connection->is_over)
        return;
    if (connection->overlaps) {
        connection->is_over = !by_client;
        if (!by_client)
            frames_close(probe, connection);
        return;
    }
    struct ring_request *request = &connection->request;
    __u64 now = bpf_ktime_get_ns(), read_ts = request->event.ts + request->event.request.read_after;
    if (by_client) {
        connection->left_ts = now;
        connection->left_write_seq = write_seq;
        return;
    }
    connection->is_over = true;
    if (awaits_reply(connection)) {
        bool has_left = connection->left_ts > read_ts + MAX_NS_TO_HALF_CLOSE;
        request->event.request.dur = (has_left ? connection->left_ts : now) - request->event.ts;
        send_request(probe, request);
    }
}
