/* A target's socket at the end of a read or a write, and the buffer that the call was given. */
#pragma once

#include <asm/unistd.h>
#include <linux/stat.h>

#include "bpf/lib/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sock_common {
    __u16 skc_dport, skc_num, skc_family;
    volatile unsigned char skc_state;
};

struct sk_buff_head {
    __u32 qlen;
};

struct sock {
    struct sock_common __sk_common;
    struct sk_buff_head sk_receive_queue;
    struct socket *sk_socket;
    struct bpf_local_storage *sk_bpf_storage;
    atomic_t sk_drops;
    __u32 sk_max_ack_backlog;
    __u16 sk_type, sk_protocol;
};

struct socket {
    struct file *file;
    struct sock *sk;
};

struct refcount_struct {
    atomic_t refs;
};

struct unix_address {
    struct refcount_struct refcnt;
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct request_sock {
    struct request_sock *dl_next;
    struct sock *sk;
};

struct request_sock_queue {
    struct request_sock *rskq_accept_head;
};

struct inet_connection_sock {
    struct request_sock_queue icsk_accept_queue;
    struct {
        __u32 lrcvtime;
    } icsk_ack;
    __u32 icsk_rto;
};

struct tcp_sock {
    __u32 rcv_nxt, copied_seq, write_seq, snd_nxt, snd_una, snd_wl1;
    __u32 snd_wnd, snd_sml, mss_cache, srtt_us, retrans_out, tlp_high_seq;
    int undo_retrans;
    __u64 delivered_mstamp;
    __u32 lsndtime, data_segs_in, data_segs_out;
    __u64 first_tx_mstamp, tcp_mstamp;
    __u8 nonagle : 4;
};

struct sk_buff {
    unsigned int len;
    unsigned char *data;
    char cb[48];
};

struct tcp_skb_cb {
    __u32 seq, end_seq;
    __u8 tcp_flags;
};

#pragma clang attribute pop

enum {
    FAMILY_UNIX = 1,
    TYPE_STREAM = 1,
    PROTOCOL_TCP = 6,
    MSG_PEEK = 2,
    TCP_FIN = 1, /* which takes up a sequence number */
};

/* What TCP has noted of a packet's header. */
#define PACKET_NOTE(packet, type, field) \
    (*(const type *)((packet)->cb + bpf_core_field_offset(struct tcp_skb_cb, field)))

/* NULL for any other kind of file. The result is only for BPF_CORE_READ(). */
static __always_inline struct sock *socket_of_file(struct file *file)
{
    struct socket *holder = BPF_CORE_READ(file, private_data);
    return S_ISSOCK(BPF_CORE_READ(file, f_inode, i_mode)) ? BPF_CORE_READ(holder, sk) : NULL;
}

/* Only a TCP socket that came from accept() has inherited a listener's backlog. */
static __always_inline bool is_accepted(const struct sock *socket)
{
    return socket->sk_max_ack_backlog != 0;
}

static __always_inline bool is_unix(const struct sock *socket)
{
    return socket->__sk_common.skc_family == FAMILY_UNIX;
}

/* One that came from accept() shares its listener's name. The socket comes as a number. */
static __always_inline bool is_accepted_unix(__u64 socket)
{
    return bpf_core_type_exists(struct unix_sock) &&
           BPF_CORE_READ((struct sock *)socket, sk_type) == TYPE_STREAM &&
           BPF_CORE_READ((struct unix_sock *)socket, addr, refcnt.refs.counter) > 1;
}

/* The first piece of what was read or written. `size` is 0 for sendfile(), io_uring and the like.
 */
struct user_bytes {
    __u64 address, size;
};

static __always_inline struct user_bytes transferred_bytes(struct task_struct *task, __u64 count)
{
    const user_registers *registers = registers_of(task);
    struct user_bytes bytes = {PT_REGS_PARM2(registers), count};
    int call = system_call_in(registers);
    if (call == __NR_read || call == __NR_write || call == __NR_recvfrom || call == __NR_sendto)
        return bytes;
    if (call == __NR_recvmsg || call == __NR_sendmsg)
        bytes.address = read_u64(0, bytes.address + 2 * sizeof(__u64)); /* msg_iov */
    else if (call != __NR_readv && call != __NR_writev)
        return (struct user_bytes){0, 0};
    bpf_probe_read_user(&bytes, sizeof bytes, (const void *)bytes.address);
    bytes.size = bytes.size < count ? bytes.size : count;
    return bytes;
}

/* The address of the iovecs, in a call that has those. */
static __always_inline __u64 transferred_pieces(struct task_struct *task)
{
    const user_registers *registers = registers_of(task);
    int call = system_call_in(registers);
    __u64 argument = PT_REGS_PARM2(registers);
    return call == __NR_readv || call == __NR_writev ? argument
                                                     : read_u64(0, argument + 2 * sizeof(__u64));
}

/* Up to 8 characters, as read_u64() gives them. */
#define WORD_OF(text) \
    (LETTER_OF(text, 0) | LETTER_OF(text, 1) | LETTER_OF(text, 2) | LETTER_OF(text, 3) | \
     LETTER_OF(text, 4) | LETTER_OF(text, 5) | LETTER_OF(text, 6) | LETTER_OF(text, 7))
#define LETTER_OF(text, at) ((__u64)(unsigned char)(text "\0\0\0\0\0\0\0")[at] << 8 * (at))
