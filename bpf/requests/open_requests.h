/*
 * For source `requests`: the requests that have no reply, found in a look (record/looks/looks.h) by
 * going through the process's descriptors. Such an iterator may not use a socket's storage, so a
 * request is also kept in a table from its read to its reply. One that is unread, or was read
 * before the recording, is known only from what TCP itself remembers. Where requests overlap, the
 * recorder knows which are open, and is only told that their connection still is.
 */
#pragma once

#include "bpf/lib/loops.h"
#include "bpf/requests/connections.h"

enum {
    READ_REQUEST_BITS = 15,
};

struct read_request {
    __u64 socket; /* its address; 0 in a free slot */
    __u64 bytes;
    __u64 inode;             /* of a Unix socket, whose closing is not seen */
    struct ring_event event; /* Its `ts` is 0 once it is answered. */
    char line[REQUEST_LINE_SIZE];
};

/* A request keeps its slot until its reply. Another with that slot is not known to be read. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << READ_REQUEST_BITS);
    __type(key, __u32);
    __type(value, struct read_request);
} read_requests SEC(".maps");

struct socket_key {
    __u64 address, inode;
};

/* To the number of the connection. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1 << 14);
    __type(key, struct socket_key);
    __type(value, __u32);
} overlapping SEC(".maps");

static __always_inline void note_overlapping(const struct connection *connection)
{
    bpf_map_update_elem(&overlapping, &(struct socket_key){connection->address, connection->inode},
                        &connection->id, BPF_ANY);
}

static __always_inline void forget_overlapping(const struct connection *connection)
{
    bpf_map_delete_elem(&overlapping, &(struct socket_key){connection->address, connection->inode});
}

static __always_inline struct read_request *slot_of(__u64 socket)
{
    __u32 index = socket * 0x9e3779b97f4a7c15ULL >> (64 - READ_REQUEST_BITS);
    return bpf_map_lookup_elem(&read_requests, &index);
}

/* Call whenever the connection may have begun or ceased to wait for a reply. */
__noinline int update_read_request(const struct connection *connection)
{
    struct read_request *slot = connection ? slot_of(connection->address) : NULL;
    if (!slot || (slot->event.ts && slot->socket != connection->address))
        return 0;
    if (connection->is_over || !awaits_reply(connection)) {
        slot->event.ts = 0;
        if (connection->is_over)
            slot->socket = 0;
        return 0;
    }
    slot->event = connection->request.event;
    __builtin_memcpy(slot->line, connection->request.line, sizeof slot->line);
    slot->bytes = connection->request.request_bytes;
    slot->socket = connection->address;
    slot->inode = connection->inode;
    return 0;
}

#define TCP_FIELD(socket, field) BPF_CORE_READ((struct tcp_sock *)(socket), field)

/* Of the client's last data, in jiffies. */
static __always_inline __u32 last_received(struct sock *socket)
{
    return BPF_CORE_READ((struct inet_connection_sock *)socket, icsk_ack.lrcvtime);
}

/* Where the client's data ends. A FIN takes up a sequence number too. */
static __always_inline __u32 end_of_data(struct sock *socket)
{
    __u8 state = BPF_CORE_READ(socket, __sk_common.skc_state);
    return TCP_FIELD(socket, rcv_nxt) - (state == BPF_TCP_CLOSE_WAIT);
}

/*
 * Whether the client has sent data since the server last did. Within one jiffy the order shows in
 * `snd_wl1`, the start of the last packet that came: the ACK of a reply has no data.
 */
static __always_inline bool client_spoke_last(struct sock *socket)
{
    __u32 sent = TCP_FIELD(socket, lsndtime), received = last_received(socket);
    if (!TCP_FIELD(socket, data_segs_in) || !TCP_FIELD(socket, data_segs_out))
        return TCP_FIELD(socket, data_segs_in);
    return received != sent ? is_after(received, sent)
                            : TCP_FIELD(socket, snd_una) == TCP_FIELD(socket, write_seq) &&
                                  is_after(end_of_data(socket), TCP_FIELD(socket, snd_wl1));
}

/* False if it has none. An idle connection can look like one that was read unseen. */
static __always_inline bool describe_unseen(const struct probe *probe, struct sock *socket,
                                            bool is_answered, __u64 now,
                                            struct ring_request *request)
{
    __s32 unread = end_of_data(socket) - TCP_FIELD(socket, copied_seq);
    bool is_last_look = !probe->settings->look_age;
    if (unread <= 0 && (is_answered || !is_last_look || !client_spoke_last(socket)))
        return false;
    __u32 jiffies = (__u32)bpf_jiffies64() - last_received(socket);
    __u64 age = (__u64)jiffies * probe->settings->tick_ns;
    request->event.ts = age < now ? now - age : 1;
    request->event.pid = probe->settings->look_pid;
    request->event.kind = EVENT_REQUEST;
    request->event.source = SOURCE_REQUESTS;
    request->event.request.connection = new_connection_id(probe);
    request->event.request.port = BPF_CORE_READ(socket, __sk_common.skc_num);
    request->event.request.flags = unread > 0 ? REQUEST_UNREAD : REQUEST_READ_UNSEEN;
    request->event.request.read_after = unread > 0 ? now - request->event.ts : 0;
    request->request_bytes = unread > 0 ? unread : 0;
    return true;
}

/* Too large for the stack. Only one look runs at a time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct ring_request);
} open_request SEC(".maps");

/* `inode` is 0 for TCP. */
static __noinline void send_open_request(const struct probe *probe, __u64 socket, __u64 inode)
{
    const __u32 *connection =
        bpf_map_lookup_elem(&overlapping, &(struct socket_key){socket, inode});
    if (connection)
        send_news(probe, probe->settings->look_pid, *connection, NEWS_LOOK,
                  probe->settings->look_age);
    const struct read_request *slot = slot_of(socket);
    __u64 now = bpf_ktime_get_ns();
    struct ring_request *request = bpf_map_lookup_elem(&open_request, &(__u32){0});
    if (!request)
        return;
    __builtin_memset(request, 0, sizeof *request);
    bool is_known = slot && slot->socket == socket && slot->inode == inode;
    if (is_known && slot->event.ts) {
        request->event = slot->event;
        request->request_bytes = slot->bytes;
        __builtin_memcpy(request->line, slot->line, sizeof request->line);
    } else if (inode ||
               !describe_unseen(probe, (void *)socket, is_known || connection, now, request)) {
        return;
    }
    if (now < request->event.ts + probe->settings->look_age)
        return;
    request->event.request.dur = now - request->event.ts;
    request->event.request.flags |= REQUEST_OPEN;
    if (!probe_try_send_record(probe, request, sizeof *request, false))
        probe_count_loss(probe, LOSS_RING_FULL);
}

struct accept_queue {
    const struct probe *probe;
    struct request_sock *next;
};

static long send_unaccepted(LOOP_STEP(struct accept_queue *queue))
{
    struct request_sock *entry = queue->next;
    if (!entry)
        return 1;
    send_open_request(queue->probe, (__u64)BPF_CORE_READ(entry, sk), 0);
    queue->next = BPF_CORE_READ(entry, dl_next);
    return 0;
}

static __noinline void send_listener(const struct probe *probe, __u64 address)
{
    struct sock *socket = (void *)address;
    struct ring_event event = connection_event(EVENT_LISTENER, probe->settings->look_pid);
    event.listener.inode = inode_of_socket(address);
    event.listener.port = BPF_CORE_READ(socket, __sk_common.skc_num);
    event.listener.drops = BPF_CORE_READ(socket, sk_drops.counter);
    event.listener.backlog = BPF_CORE_READ(socket, sk_max_ack_backlog);
    event.listener.is_baseline = probe->settings->look_age == BASELINE_AGE;
    probe_send(probe, &event);
}

/* Its output is the descriptors of the sockets that the process serves. */
SEC("iter/task_file")
int send_open_requests(struct bpf_iter__task_file *context)
{
    struct sock *socket = socket_of_file((void *)address_of(context->file));
    __u16 port = BPF_CORE_READ(socket, __sk_common.skc_num);
    PROBE(probe);
    bool is_of_unix = BPF_CORE_READ(socket, __sk_common.skc_family) == FAMILY_UNIX;
    if (!socket ||
        (is_of_unix ? !is_accepted_unix((__u64)socket)
                    : BPF_CORE_READ(socket, sk_protocol) != PROTOCOL_TCP) ||
        BPF_CORE_READ(socket, sk_type) != TYPE_STREAM ||
        !BPF_CORE_READ(socket, sk_max_ack_backlog) || !probe_open(&probe, SOURCE_REQUESTS) ||
        (probe.settings->ports_are_chosen && !(*port_word(&probe, port) & port_bit(port))))
        return 0;
    __u8 state = BPF_CORE_READ(socket, __sk_common.skc_state);
    if (state == BPF_TCP_LISTEN && !is_of_unix)
        send_listener(&probe, (__u64)socket);
    if (probe.settings->look_age == BASELINE_AGE)
        return 0;
    if (is_of_unix) {
        send_open_request(&probe, (__u64)socket, inode_of_socket((__u64)socket));
    } else if (state == BPF_TCP_LISTEN) {
        struct inet_connection_sock *listener = (void *)socket;
        struct accept_queue queue = {&probe,
                                     BPF_CORE_READ(listener, icsk_accept_queue.rskq_accept_head)};
        LOOP(send_unaccepted, &queue);
    } else if (state == BPF_TCP_ESTABLISHED || state == BPF_TCP_CLOSE_WAIT) {
        send_open_request(&probe, (__u64)socket, 0);
    }
    put_number(context->meta, context->fd);
    return 0;
}
