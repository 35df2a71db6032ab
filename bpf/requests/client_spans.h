/*
 * The target as a client: from its first write on a connection that it opened, to the first read
 * after that. TCP's sequence number at the end of what it wrote is also known to the server, so the
 * two ends can be paired with no address and no common clock.
 */
#pragma once

#include "bpf/lib/lane.h"
#include "bpf/lib/prompts.h"
#include "bpf/lib/sockets.h"
#include "bpf/lib/vthreads.h"

#include <bpf/bpf_endian.h>

struct client_connection {
    struct ring_event span; /* of its writer; its `ts` is 0 while none is open */
    __u32 answered_seq;     /* how far it had written at its last read */
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct client_connection);
} client_connections SEC(".maps");

static __always_inline struct client_connection *client_of(const struct probe *probe,
                                                           struct sock *socket)
{
    struct client_connection *client =
        bpf_sk_storage_get(&client_connections, socket, 0, BPF_SK_STORAGE_GET_F_CREATE);
    if (!client)
        probe_count_loss(probe, LOSS_NO_SOCKET_STATE);
    return client;
}

static __always_inline int after_client_write(struct sock *socket)
{
    PROBE(probe);
    const struct tcp_sock *tcp =
        probe_begin(&probe, SOURCE_REQUESTS) ? bpf_skc_to_tcp_sock(socket) : NULL;
    struct client_connection *client = tcp ? client_of(&probe, socket) : NULL;
    /* Another thread may have read the reply before this program could run. */
    if (client && !client->span.ts && tcp->write_seq != client->answered_seq)
        client->span = probe_event_as(&probe, EVENT_CLIENT_SPAN, bpf_ktime_get_ns(), true);
    return 0;
}

static __always_inline int after_client_read(struct sock *socket)
{
    PROBE(probe);
    if (!probe_begin(&probe, SOURCE_REQUESTS))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (probe.settings->follows_prompts)
        prompt_by_read(probe.thread, ANY_CONNECTION, now);
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    struct client_connection *client = tcp ? client_of(&probe, socket) : NULL;
    if (!client || tcp->write_seq == client->answered_seq)
        return 0;
    struct ring_event *span = &client->span;
    struct ring_event reader = probe_event_as(&probe, EVENT_CLIENT_SPAN, now, true);
    bool is_first = !client->answered_seq;
    client->answered_seq = tcp->write_seq;
    if (!span->ts && is_first) /* a greeting, or what it wrote came before the recording */
        return 0;
    if (!span->ts)
        *span = reader;
    span->client_span.dur = now > span->ts ? now - span->ts : 0;
    span->client_span.reader_tid = reader.tid;
    span->client_span.reader_serial = reader.serial;
    span->client_span.reader_vthread = reader.vthread;
    span->client_span.sequence = tcp->write_seq;
    span->client_span.port = bpf_ntohs(socket->__sk_common.skc_dport);
    lane_send(&probe, span, sizeof *span);
    span->ts = 0;
    return 0;
}

/* So that a lost SYN is known to be this thread's. */
static __always_inline void note_connecting(struct probe *probe, struct sock *socket)
{
    struct client_connection *client =
        probe_focus(probe, bpf_get_current_task_btf()) ? client_of(probe, socket) : NULL;
    if (!client)
        return;
    client->span = probe_event_as(probe, EVENT_CLIENT_SPAN, bpf_ktime_get_ns(), true);
    client->span.ts = 0;
}
