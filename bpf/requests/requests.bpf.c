/*
 * Source `requests`: the probes on sockets. turns.h follows a connection with one request at a
 * time, frames.h one whose requests overlap, and client_spans.h one that the target opened.
 */
#include "bpf/requests/tcp_delays.h"
#include "bpf/requests/turns.h"
#include "bpf/requests/unix_arrivals.h"

SEC("tp_btf/tcp_probe")
int BPF_PROG(on_packet, struct sock *socket, struct sk_buff *packet)
{
    PROBE(probe);
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    __u32 start = PACKET_NOTE(packet, __u32, seq);
    __u32 end =
        PACKET_NOTE(packet, __u32, end_seq) - (PACKET_NOTE(packet, __u8, tcp_flags) & TCP_FIN);
    if (!tcp)
        return 0;
    bool holds_bytes = tcp->snd_nxt != tcp->write_seq;
    bool brings_bytes = start != end && is_accepted(socket) && is_after(end, tcp->rcv_nxt);
    bool has_resent = tcp->tlp_high_seq || tcp->undo_retrans > 0;
    if (!(holds_bytes || brings_bytes || has_resent) || !probe_open(&probe, SOURCE_REQUESTS))
        return 0;
    if (has_resent && reports_duplicate(address_of(packet->data)))
        send_tcp_delay(&probe, socket, TCP_NEEDLESS, 0);
    if (holds_bytes)
        note_held_bytes(&probe, socket, tcp);
    if (brings_bytes && is_served(&probe, socket))
        note_arrival(&probe, socket, tcp);
    return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(on_retransmission, struct sock *socket, struct sk_buff *packet)
{
    PROBE(probe);
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    bool matters = packet->len || socket->__sk_common.skc_state == BPF_TCP_SYN_SENT;
    if (tcp && matters && probe_open(&probe, SOURCE_REQUESTS))
        note_retransmission(&probe, socket, tcp);
    return 0;
}

/* The connection, if it is one that the target serves. */
static __always_inline struct connection *enter(struct probe *probe, struct sock *socket)
{
    if (!probe_begin(probe, SOURCE_REQUESTS) ||
        (is_unix(socket) ? !is_accepted_unix(address_of(socket)) : !bpf_skc_to_tcp_sock(socket)) ||
        (probe->settings->ports_are_chosen && !is_served(probe, socket)))
        return NULL;
    struct connection *connection = connection_of(socket);
    if (!connection) {
        probe_count_loss(probe, LOSS_NO_SOCKET_STATE);
        return NULL;
    }
    if (!connection->id) {
        serve(probe, socket);
        connection->id = new_connection_id(probe);
        connection->address = address_of(socket);
        connection->pid = probe->thread->pid;
        connection->port = socket->__sk_common.skc_num;
        connection->is_unix = is_unix(socket);
    }
    if (probe->thread->connection != connection->id) {
        probe->thread->connection = connection->id;
        probe->thread->turns++;
    }
    return connection->is_over ? NULL : connection;
}

/* Whether a connection in the clear, which is not yet known to speak HTTP/2, does so in this read.
 */
static __always_inline bool shows_http2(const struct connection *connection,
                                        const struct transfer *read)
{
    bool is_known = connection->overlaps ? connection->framing != FRAMING_NONE
                                         : connection->is_http || connection->has_lengths;
    return !is_known && !connection->tls.is_tls && read->bytes.size >= 8 &&
           starts_http2(read_u64(0, read->bytes.address), read->bytes.address,
                        read->count + read->at.received - read->at.read);
}

static __always_inline int after_read(struct sock *socket, int count)
{
    if (count <= 0 || !socket)
        return 0;
    if (!is_accepted(socket))
        return after_client_read(socket);
    PROBE(probe);
    struct connection *connection = enter(&probe, socket);
    if (!connection)
        return 0;
    connection->read += count;
    struct transfer read = {positions_of(socket, connection), transferred_bytes(probe.task, count),
                            .now = bpf_ktime_get_ns(), .count = count};
    read.arrival = connection->is_unix ? take_unix_arrival(connection, count)
                                       : arrival_of_read(connection, &read.at);
    if (probe.settings->follows_prompts)
        prompt_by_read(probe.thread, connection->id, read.now);
    if (shows_http2(connection, &read))
        frames_take_over(&probe, connection, OVERLAP_HTTP2);
    if (!connection->overlaps)
        turn_read(&probe, connection, &read);
    if (connection->overlaps)
        frames_follow(&probe, connection, &read, false);
    return 0;
}

static __always_inline int after_write(struct sock *socket, int count)
{
    if (count <= 0 || !socket)
        return 0;
    if (!is_accepted(socket))
        return after_client_write(socket);
    if (is_unix(socket))
        note_unix_arrival(address_of(socket));
    PROBE(probe);
    struct connection *connection = enter(&probe, socket);
    if (!connection)
        return 0;
    connection->written += count;
    struct transfer write = {positions_of(socket, connection), transferred_bytes(probe.task, count),
                             .now = bpf_ktime_get_ns(), .count = count};
    if (!connection->overlaps)
        turn_write(&probe, connection, &write);
    if (connection->overlaps)
        frames_follow(&probe, connection, &write, true);
    return 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_read, struct sock *socket, int count, int flags)
{
    return flags & MSG_PEEK ? 0 : after_read(socket, count);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_write, struct sock *socket, int count)
{
    return after_write(socket, count);
}

/* fexit stands in for those two before Linux 6.3. */
SEC("fexit/tcp_recvmsg")
int BPF_PROG(on_read_return, struct sock *socket, void *message, __u64 size, int flags,
             void *length, int count)
{
    return flags & MSG_PEEK ? 0 : after_read(socket, count);
}

SEC("fexit/tcp_recvmsg")
int BPF_PROG(on_older_read_return, struct sock *socket, void *message, __u64 size, int nonblock,
             int flags, void *length, int count)
{
    return flags & MSG_PEEK ? 0 : after_read(socket, count);
}

SEC("fexit/tcp_sendmsg")
int BPF_PROG(on_write_return, struct sock *socket, void *message, __u64 size, int count)
{
    return after_write(socket, count);
}

/* Linux 6.3 and 6.4 still have this function, but its caller fires sock_send_length. */
SEC("fexit/tcp_sendpage")
int BPF_PROG(on_sendfile_return, struct sock *socket, void *page, int offset, __u64 size, int flags,
             int count)
{
    return after_write(socket, count);
}

SEC("fexit/unix_stream_recvmsg")
int BPF_PROG(on_unix_read_return, struct socket *holder, void *message, __u64 size, int flags,
             int count)
{
    return flags & MSG_PEEK ? 0 : after_read(holder->sk, count);
}

SEC("fexit/unix_stream_sendmsg")
int BPF_PROG(on_unix_write_return, struct socket *holder, void *message, __u64 size, int count)
{
    return after_write(holder->sk, count);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_state, struct sock *socket, int before, int state)
{
    PROBE(probe);
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    if (!tcp || !probe_open(&probe, SOURCE_REQUESTS))
        return 0;
    if (state == BPF_TCP_LISTEN && probe_focus(&probe, bpf_get_current_task_btf()))
        serve(&probe, socket);
    if (state == BPF_TCP_SYN_SENT)
        note_connecting(&probe, socket);
    if (!is_accepted(socket) || !is_served(&probe, socket))
        return 0;
    /* tcp_probe does not see data that comes with the last packet of TCP's own handshake. */
    if (state == BPF_TCP_ESTABLISHED)
        note_arrival(&probe, socket, tcp);
    else if (state == BPF_TCP_CLOSE_WAIT || state == BPF_TCP_FIN_WAIT1 ||
             state == BPF_TCP_LAST_ACK || state == BPF_TCP_CLOSE)
        note_closing(&probe, socket, tcp->write_seq, state == BPF_TCP_CLOSE_WAIT);
    return 0;
}
