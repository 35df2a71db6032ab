/*
 * For source `requests`: the requests that have no reply, found in a look (record/looks/looks.h) by
 * going through the process's descriptors. Such an iterator has no helper for a socket's storage,
 * so it follows the kernel's own pointers there. One that is unread, or was read before the
 * recording, is known only from what TCP itself remembers. Where requests overlap, the recorder
 * knows which are open, and is only told that their connection still is.
 */
#pragma once

#include "bpf/lib/loops.h"
#include "bpf/requests/connections.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hlist_node {
    struct hlist_node *next;
};

struct bpf_local_storage {
    struct {
        struct hlist_node *first;
    } list;
};

struct bpf_local_storage_elem {
    struct hlist_node snode;
    struct {
        void *smap;
        __u8 data[];
    } sdata;
};

#pragma clang attribute pop

enum {
    MAX_STORAGES = 16 /* that programs of any tool keep for one socket */
};

/* Where the socket's element of `connections` is, or 0. */
__noinline __u64 find_connection(__u64 socket)
{
    struct hlist_node *node = BPF_CORE_READ((struct sock *)socket, sk_bpf_storage, list.first);
    for (int i = 0; node && i < MAX_STORAGES; i++, node = BPF_CORE_READ(node, next)) {
        struct bpf_local_storage_elem *element =
            (void *)node - bpf_core_field_offset(struct bpf_local_storage_elem, snode);
        if ((__u64)BPF_CORE_READ(element, sdata.smap) == address_of(&connections))
            return (__u64)element +
                   bpf_core_field_offset(struct bpf_local_storage_elem, sdata.data);
    }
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
    __type(value, struct connection);
} looked_at SEC(".maps");

static __noinline void send_open_request(const struct probe *probe, __u64 socket, bool is_of_unix)
{
    struct connection *connection = bpf_map_lookup_elem(&looked_at, &(__u32){0});
    if (!connection)
        return;
    /* Where there is none, it becomes all zeroes. */
    bpf_probe_read_kernel(connection, sizeof *connection, (void *)find_connection(socket));
    if (connection->overlaps)
        send_news(probe, probe->settings->look_pid, connection->id, NEWS_LOOK,
                  probe->settings->look_age);
    __u64 now = bpf_ktime_get_ns();
    struct ring_request *request = &connection->request;
    if (connection->is_over || !awaits_reply(connection)) {
        bool is_known = request->event.ts || connection->overlaps;
        __builtin_memset(request, 0, sizeof *request);
        if (is_of_unix || !describe_unseen(probe, (void *)socket, is_known, now, request))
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
    send_open_request(queue->probe, (__u64)BPF_CORE_READ(entry, sk), false);
    queue->next = BPF_CORE_READ(entry, dl_next);
    return 0;
}

static __noinline void send_listener(const struct probe *probe, __u64 address)
{
    struct sock *socket = (void *)address;
    struct ring_event event = connection_event(EVENT_LISTENER, probe->settings->look_pid);
    event.listener.inode = BPF_CORE_READ(socket, sk_socket, file, f_inode, i_ino);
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
        send_open_request(&probe, (__u64)socket, true);
    } else if (state == BPF_TCP_LISTEN) {
        struct inet_connection_sock *listener = (void *)socket;
        struct accept_queue queue = {&probe,
                                     BPF_CORE_READ(listener, icsk_accept_queue.rskq_accept_head)};
        LOOP(send_unaccepted, &queue);
    } else if (state == BPF_TCP_ESTABLISHED || state == BPF_TCP_CLOSE_WAIT) {
        send_open_request(&probe, (__u64)socket, false);
    }
    put_number(context->meta, context->fd);
    return 0;
}
