/*
 * Source `sql`. A query is one round trip: from the first byte that the client sends until it has
 * read the last reply that is due. A socket gets state only when a write looks like one of the two
 * protocols, and nothing is sent before the reply agrees.
 */
#include "bpf/sql/stream.h"

enum {
    TLS_HEADER = 5,
    TLS_DATA_START = WORD_OF("\x17\x03\x03"),
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct sql_settings));
} sql_settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct connection);
} databases SEC(".maps");

static __always_inline struct sql_settings *settings_of_sql(void)
{
    return bpf_map_lookup_elem(&sql_settings, &(__u32){0});
}

/* Adds a query to a histogram, or with a `count` of -1 takes it out. */
__noinline int count_query(__u32 protocol, __u64 dur, __s64 count, int has_ended)
{
    struct sql_settings *settings = settings_of_sql();
    __u64 index = 1, rest = dur;
    for (int shift = 32; shift; shift /= 2) {
        __u64 step = (__u64) - (rest >> shift) >> 63; /* 1 unless 0, without a branch to verify */
        barrier_var(step);
        index += step * shift;
        rest >>= step * shift;
    }
    barrier_var(index);
    if (!settings || !dur)
        return 0;
    struct sql_bucket *buckets = has_ended ? settings->ended[protocol & SQL_PROTOCOL_MASK]
                                           : settings->latest[protocol & SQL_PROTOCOL_MASK];
    struct sql_bucket *bucket = &buckets[SQL_BUCKETS - 1];
    if (index < SQL_BUCKETS)
        bucket = &buckets[index];
    __sync_fetch_and_add(&bucket->total_ns, count * dur);
    __sync_fetch_and_add(&bucket->count, count);
    return 0;
}

__noinline int is_slow(__u64 dur)
{
    const struct sql_settings *settings = settings_of_sql();
    return settings && dur >= settings->threshold;
}

/* Sends the row of the connection's query, which has taken `dur` until its last read. */
static __always_inline void send_query(void *context, const struct probe *probe,
                                       struct connection *connection, __u64 from_ts, __u32 flags)
{
    struct ring_text *text = probe_text(probe, from_ts);
    if (!text)
        return;
    __u64 size = connection->running.size;
    barrier_var(size);
    if (size > MAX_RING_TEXT || bpf_probe_read_kernel(text->bytes, size, connection->running.text))
        size = 0;
    text->event.trace.text_size = size;
    text->event.trace.dur = connection->dur;
    text->event.trace.value = connection->statements ? connection->statements - 1 : 0;
    text->event.trace.result = connection->error;
    text->event.trace.probe =
        connection->protocol | connection->opacity | connection->running.flags | flags;
    /* The many reads of a long opaque reply only make its row longer. */
    if (connection->opacity && connection->dur < 2 * connection->stack_dur) {
        probe_send_text(probe, text);
        return;
    }
    connection->stack_dur = connection->dur;
    /* A flood of queries just over the threshold must leave stacks for the slowest. */
    probe_send_text_and_stack(context, probe, text,
                              is_slow(connection->dur / 8) ? STACK_NEEDED : STACK_FREQUENT);
}

/* Counts the query that has ended. Gives its start if it is to have a row, and else 0. */
static __always_inline __u64 end_query(struct connection *connection, __u64 now)
{
    __u64 from_ts = __sync_lock_test_and_set(&connection->from_ts, 0);
    if (!from_ts || !(connection->statements || connection->error))
        return 0;
    connection->dur = now > from_ts ? now - from_ts : 1;
    count_query(connection->protocol, connection->dur, 1, true);
    return is_slow(connection->dur) ? from_ts : 0;
}

static __always_inline void end_opaque_query(struct connection *connection)
{
    count_query(connection->protocol, connection->dur, -1, false);
    count_query(connection->protocol, connection->dur, 1, true);
    connection->dur = connection->stack_dur = connection->from_ts = 0;
}

/* A query is the last write before a read, since some commands get no reply. */
static __always_inline void on_opaque_write(struct connection *connection, __u64 word)
{
    bool had_reply = connection->read_ts > connection->write_ts;
    bool is_tls = connection->opacity == SQL_UNDER_TLS;
    __u32 start = word & 0xffffff;
    end_opaque_query(connection);
    if (connection->is_in_handshake && is_tls && !(start >> 8 & 0xff)) {
        /* The server refused TLS, and this is PostgreSQL's StartupMessage in the clear. */
        connection->opacity = 0;
        connection->is_out_of_step = true;
    } else if (connection->is_in_handshake) {
        connection->is_in_handshake = start != TLS_DATA_START;
    } else if (had_reply) {
        connection->is_logging_in = false;
    }
    if (connection->opacity && !connection->is_logging_in)
        connection->from_ts = connection->sent_ts;
}

static __always_inline __u64 on_opaque_read(struct connection *connection, __u32 count, __u64 now)
{
    struct sql_settings *settings = settings_of_sql();
    if (!settings || !connection->from_ts || count <= TLS_HEADER)
        return 0;
    if (!(settings->seen_opaque & connection->opacity))
        __sync_fetch_and_or(&settings->seen_opaque, connection->opacity);
    count_query(connection->protocol, connection->dur, -1, false);
    connection->dur = now - connection->from_ts;
    count_query(connection->protocol, connection->dur, 1, false);
    return is_slow(connection->dur) ? connection->from_ts : 0;
}

enum {
    AT_LOGIN = 1 << 16
};

/* The protocol that a write seems to speak, with its opacity and AT_LOGIN; or 0. */
__noinline int recognise(__u64 address, __u64 count, __u32 port)
{
    const struct sql_settings *settings = settings_of_sql();
    __u64 word = read_u64(0, address);
    if (!settings || count < PG_HEADER)
        return 0;
    if (count == sizeof word && word == PG_SSL_REQUEST)
        return SQL_POSTGRESQL | SQL_UNDER_TLS | AT_LOGIN;
    __u32 opacity = mysql_login_opacity(word, address, count);
    if (opacity)
        return SQL_MYSQL | opacity | AT_LOGIN;
    if (is_mysql_command(word, address, count))
        return SQL_MYSQL;
    if (is_postgresql_request(word, address, count))
        return SQL_POSTGRESQL;
    __u8 by_port = settings->port_protocols[port % MAX_PORTS];
    return by_port && (word & 0xffffff) == TLS_DATA_START ? by_port | SQL_UNDER_TLS : 0;
}

static __always_inline struct connection *adopt(const struct probe *probe, struct sock *socket,
                                                struct user_bytes bytes)
{
    struct sql_settings *settings = settings_of_sql();
    __u32 kind = recognise(bytes.address, bytes.size, bpf_ntohs(socket->__sk_common.skc_dport));
    if (!kind || !settings)
        return NULL;
    struct connection *connection =
        bpf_sk_storage_get(&databases, socket, 0, BPF_SK_STORAGE_GET_F_CREATE);
    if (!connection) {
        probe_count_loss(probe, LOSS_NO_SOCKET_STATE);
        return NULL;
    }
    connection->id = connection->id ?: __sync_add_and_fetch(&settings->last_connection, 1);
    connection->protocol = kind & SQL_PROTOCOL_MASK;
    connection->opacity = kind & SQL_IS_OPAQUE;
    connection->is_logging_in = (kind & AT_LOGIN) != 0;
    connection->is_in_handshake = connection->is_logging_in && connection->opacity == SQL_UNDER_TLS;
    connection->is_out_of_step = connection->is_confirmed = false;
    connection->requests = (struct stream){0};
    connection->from_ts = 0;
    return connection;
}

/* When the bytes left. The program runs later, and much later if the woken server took the CPU. */
static __always_inline __u64 time_sent(const struct connection *connection,
                                       const struct tcp_sock *tcp, __u64 now)
{
    __u64 sent = tcp->first_tx_mstamp * 1000 + 999;
    return tcp->snd_nxt == tcp->write_seq && sent > connection->write_ts && sent < now ? sent : now;
}

/* Gives the start of a query that has now ended and is to have a row, or 0. */
static __always_inline __u64 end_if_answered(const struct probe *probe,
                                             struct connection *connection)
{
    if (connection->is_out_of_step && connection->is_confirmed)
        probe_count_loss(probe, LOSS_UNREADABLE_QUERY);
    return connection->protocol && !connection->is_out_of_step && is_answered(connection)
               ? end_query(connection, connection->read_ts)
               : 0;
}

static __always_inline int after_write(void *context, struct sock *socket, int count)
{
    PROBE(probe);
    const struct tcp_sock *tcp =
        count > 0 && socket && !is_accepted(socket) ? bpf_skc_to_tcp_sock(socket) : NULL;
    if (!tcp || !probe_begin(&probe, SOURCE_SQL))
        return 0;
    struct user_bytes bytes = transferred_bytes(probe.task, count);
    struct connection *connection = bpf_sk_storage_get(&databases, socket, 0, 0);
    if (!connection || !connection->protocol || connection->is_out_of_step) {
        connection = adopt(&probe, socket, bytes);
        if (!connection)
            return 0;
        if (connection->is_logging_in) {
            connection->write_ts = bpf_ktime_get_ns();
            return 0;
        }
    }
    __u64 now = bpf_ktime_get_ns(), from_ts = 0;
    connection->sent_ts = time_sent(connection, tcp, now);
    if (connection->opacity) {
        on_opaque_write(connection, read_u64(0, bytes.address));
    } else {
        follow(connection, probe.task, count, false);
        from_ts = end_if_answered(&probe, connection);
    }
    connection->write_ts = now;
    if (from_ts)
        send_query(context, &probe, connection, from_ts, 0);
    return 0;
}

static __always_inline int after_read(void *context, struct sock *socket, int count)
{
    PROBE(probe);
    if (count <= 0 || !socket || is_accepted(socket))
        return 0;
    struct connection *connection = bpf_sk_storage_get(&databases, socket, 0, 0);
    if (!connection || !connection->protocol || connection->is_out_of_step ||
        !probe_begin(&probe, SOURCE_SQL))
        return 0;
    __u64 from_ts;
    connection->read_ts = bpf_ktime_get_ns();
    if (connection->opacity) {
        from_ts = on_opaque_read(connection, count, connection->read_ts);
    } else {
        follow(connection, probe.task, count, true);
        from_ts = end_if_answered(&probe, connection);
    }
    if (from_ts)
        send_query(context, &probe, connection, from_ts, 0);
    return 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_read, struct sock *socket, int count, int flags)
{
    return flags & MSG_PEEK ? 0 : after_read(ctx, socket, count);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_write, struct sock *socket, int count)
{
    return after_write(ctx, socket, count);
}

/* fexit stands in for those two before Linux 6.3. */
SEC("fexit/tcp_recvmsg")
int BPF_PROG(on_read_return, struct sock *socket, void *message, __u64 size, int flags,
             void *length, int count)
{
    return flags & MSG_PEEK ? 0 : after_read(ctx, socket, count);
}

SEC("fexit/tcp_recvmsg")
int BPF_PROG(on_older_read_return, struct sock *socket, void *message, __u64 size, int nonblock,
             int flags, void *length, int count)
{
    return flags & MSG_PEEK ? 0 : after_read(ctx, socket, count);
}

SEC("fexit/tcp_sendmsg")
int BPF_PROG(on_write_return, struct sock *socket, void *message, __u64 size, int count)
{
    return after_write(ctx, socket, count);
}

/* A client that gives up on a query closes the connection. These two states follow close(). */
SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_state, struct sock *socket, int before, int state)
{
    PROBE(probe);
    if (state != BPF_TCP_FIN_WAIT1 && state != BPF_TCP_LAST_ACK)
        return 0;
    struct connection *connection = bpf_sk_storage_get(&databases, socket, 0, 0);
    if (!connection || !connection->protocol || !probe_begin(&probe, SOURCE_SQL))
        return 0;
    if (connection->opacity) {
        end_opaque_query(connection);
    } else if (connection->is_confirmed && !connection->is_out_of_step) {
        __u64 from_ts = end_query(connection, bpf_ktime_get_ns());
        if (from_ts)
            send_query(ctx, &probe, connection, from_ts, SQL_UNANSWERED);
    }
    return 0;
}
