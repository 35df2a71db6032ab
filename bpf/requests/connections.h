/* For source `requests`: which ports are served, and each connection's state and arrivals. */
#pragma once

#include "bpf/lib/vthreads.h"
#include "bpf/requests/flags.h"
#include "bpf/requests/framing.h"

/* A packet, and how far the two streams had come when it arrived. */
struct arrival {
    __u64 ts;
    __u32 read_seq, write_seq;
};

/* How far the two streams have come: TCP's sequence numbers, or a Unix socket's counts of bytes. */
struct positions {
    __u32 received, read, written;
};

/* One direction of a connection whose requests overlap; see frames.h. */
struct frames {
    __u64 address, pieces; /* of the next byte of this call, and of its iovec */
    __u32 left, unseen;    /* in that piece, and in the later ones */
    __u32 unread;          /* still in the socket */
    __u32 sequence;        /* of the next byte */
    __u32 start, size, stream, payload_left, keep_left, block_size;
    __u8 header[2 * HTTP2_HEADER_SIZE]; /* twice as long as needed, for the verifier */
    __u8 filled, marks;
    bool is_in_step;
};

struct connection {
    /* Written as packets arrive, on any CPU. The older serves a read that the newer overtook. */
    struct arrival arrival, earlier_arrival;

    __u32 request_write_seq;          /* where its reply starts */
    struct brief_waits brief_at_read; /* of its reader */
    __u64 mount_at_read;
    __u32 turn_at_read;
    __u32 id;
    __u64 address; /* of its socket */
    __u64 handshake_ts, handshake_end;
    __u64 left_ts; /* when the client closed its side, or 0 */
    __u32 left_write_seq;
    __u64 blamed_ts;        /* of the last packet that was a sign of overlap */
    __u64 answered_read_ts; /* the latest read that has set off a write; see bpf/lib/prompts.h */
    __u32 declared_size;    /* of the latest request, if its first bytes are its length */
    struct tls_stream tls;
    __u8 overlap_signs;
    bool may_be_alert;   /* a request only if it gets a reply */
    bool has_read_early; /* bytes that were sent before the reply began, and read after */
    bool may_be_ticket;  /* all of the reply so far */
    bool is_http, is_over, overlaps, has_lengths, is_unix;
    __u8 framing;
    __u16 port;
    __u32 pid;
    struct ring_request request; /* the latest; its `event.ts` is 0 before the first */

    /* Of a Unix socket. */
    __u32 read, written;

    struct frames frames[2]; /* read, and written */
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct connection);
} connections SEC(".maps");

static __always_inline __u64 *port_word(const struct probe *probe, __u16 port)
{
    return &probe->settings->served_ports[port / 64 % (MAX_PORTS / 64)];
}

static __always_inline __u64 port_bit(__u16 port)
{
    return 1ULL << port % 64;
}

static __always_inline bool is_served(const struct probe *probe, const struct sock *socket)
{
    __u16 port = socket->__sk_common.skc_num;
    return *port_word(probe, port) & port_bit(port);
}

/* For a socket that the target has just used, unless the user chose the ports. */
static __always_inline void serve(const struct probe *probe, const struct sock *socket)
{
    __u16 port = socket->__sk_common.skc_num;
    if (!is_served(probe, socket) && !probe->settings->ports_are_chosen)
        __sync_fetch_and_or(port_word(probe, port), port_bit(port));
}

static __always_inline struct connection *connection_of(struct sock *socket)
{
    return bpf_sk_storage_get(&connections, socket, 0, BPF_SK_STORAGE_GET_F_CREATE);
}

static __always_inline bool is_after(__u32 sequence, __u32 other)
{
    return (__s32)(sequence - other) > 0;
}

static __always_inline bool has_reply(const struct connection *connection)
{
    return connection->request.event.request.reply_after != 0;
}

static __always_inline bool awaits_reply(const struct connection *connection)
{
    return connection->request.event.ts && !has_reply(connection) && !connection->may_be_alert;
}

static __always_inline __u32 new_connection_id(const struct probe *probe)
{
    return __sync_fetch_and_add(&probe->settings->last_connection, 1) + 1;
}

static __always_inline struct positions positions_of(struct sock *socket,
                                                     const struct connection *connection)
{
    struct positions at = {connection->read, connection->read, connection->written};
    /* The verifier lets no instruction load from both a socket and a map. */
    barrier_var(at.read);
    barrier_var(at.received);
    barrier_var(at.written);
    const struct tcp_sock *tcp = connection->is_unix ? NULL : bpf_skc_to_tcp_sock(socket);
    return tcp ? (struct positions){tcp->rcv_nxt, tcp->copied_seq, tcp->write_seq} : at;
}

/* One copy of this serves all callers, which spares the verifier and the stack. */
static __noinline void fill_event(const struct probe *probe, struct ring_event *event,
                                  enum event_kind kind, __u64 ts)
{
    *event = probe_event_as(probe, kind, ts, true);
}

/* An event that no thread has. */
static __always_inline struct ring_event connection_event(enum event_kind kind, __u32 pid)
{
    struct ring_event event;
    __builtin_memset(&event, 0, sizeof event);
    event.ts = bpf_ktime_get_ns();
    event.pid = pid;
    event.source = SOURCE_REQUESTS;
    event.kind = kind;
    return event;
}

/* `value` is the sequence number of a packet, or the least age of a look. */
static __noinline void send_news(const struct probe *probe, __u32 pid, __u32 connection,
                                 enum connection_news news, __u64 value)
{
    struct ring_event event = connection_event(EVENT_CONNECTION, pid);
    event.frame.connection = connection;
    event.frame.type = news;
    event.frame.sequence = value;
    event.frame.arrived_ts = value;
    probe_send(probe, &event);
}

/* Whether the packet was sent before the latest request's reply began. */
static __always_inline bool is_early(const struct connection *connection,
                                     const struct arrival *arrival)
{
    return connection->request.event.ts &&
           !is_after(arrival->write_seq, connection->request_write_seq);
}

/* Keeps the time of the oldest unread packet, unless that is left of a handshake or of an answered
 * request. */
static __always_inline void note_arrival(const struct probe *probe, struct sock *socket,
                                         const struct tcp_sock *tcp)
{
    struct connection *connection = connection_of(socket);
    if (!connection)
        return;
    struct arrival *kept = &connection->arrival;
    __u32 unread = tcp->rcv_nxt - tcp->copied_seq;
    if (connection->overlaps && unread) {
        send_news(probe, connection->pid, connection->id, NEWS_ARRIVAL, tcp->rcv_nxt);
        return;
    }
    if (kept->ts && unread && !is_end_of_handshake(&connection->tls, unread) &&
        !(is_early(connection, kept) && kept->write_seq != tcp->write_seq))
        return;
    connection->earlier_arrival = *kept;
    *kept = (struct arrival){bpf_ktime_get_ns(), tcp->rcv_nxt, tcp->write_seq};
}

/* The packet that brought what has just been read, or one with a `ts` of 0. */
static __always_inline struct arrival arrival_of_read(const struct connection *connection,
                                                      const struct positions *at)
{
    struct arrival arrival = connection->arrival;
    return is_after(at->read, arrival.read_seq) ? arrival : connection->earlier_arrival;
}
