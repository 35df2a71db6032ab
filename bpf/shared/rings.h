/*
 * The records that the kernel programs send through the rings. A source needs no record of its own:
 * EVENT_TRACE carries a duration, three numbers and a text, whose meaning is up to its source.
 */
#pragma once

#include <linux/types.h>

#include "bpf/shared/processor.h"

enum event_kind {
    EVENT_THREAD, /* first seen, renamed, or now known to the JVM */
    EVENT_THREAD_EXIT,
    EVENT_FAULT,
    EVENT_COMPACTION,
    EVENT_RECLAIM,
    EVENT_SAMPLE,
    EVENT_WAIT,
    EVENT_WAIT_TOTAL,
    EVENT_MOUNT,
    EVENT_COUNTERS,
    EVENT_SAFEPOINT,
    EVENT_LATE, /* a thread has reached a safepoint, after a while */
    EVENT_OPERATION_ASKED,
    EVENT_GC_ASKED,
    EVENT_COLLECTION,
    EVENT_LOCK,
    EVENT_REQUEST, /* a struct ring_request */
    EVENT_OVERLAP,
    EVENT_TRACE,     /* a struct ring_text, as far as its text goes */
    EVENT_OPEN_WAIT, /* a wait that goes on, as far as it has come */
    EVENT_WAKEUP,    /* a wait under the threshold that a thread ended */
    EVENT_CLIENT_SPAN,
    EVENT_FRAME,      /* a struct ring_text, with what is kept of the frame */
    EVENT_CONNECTION, /* other news of one whose requests overlap, as a `frame` */
    EVENT_HEAD,       /* of an HTTP/1 request, as a `frame` with a text */
    EVENT_TCP_DELAY,
    EVENT_LISTENER,
};

/* A group of one or two counters: all that it has counted, or the difference of two readings. */
struct pmu_reading {
    __u64 values[2], enabled, running;
};

/* The parts of one time off the CPU, in their order. */
enum wait_part {
    WAIT_BLOCKED,
    WAIT_THROTTLED,
    WAIT_RUN_QUEUE,
    WAIT_PART_COUNT,
};

enum waker_kind {
    WAKER_UNSEEN,
    WAKER_THREAD,
    WAKER_KERNEL,  /* an interrupt, or one of the kernel's own threads */
    WAKER_TIMEOUT, /* likewise, when the time that poll() or epoll_wait() was given had passed */
};

struct waker {
    __s64 vthread;
    __u32 pid, tid; /* 0 in another PID namespace */
    __u32 kind;
    __u16 is_followed;
    __u16 late_on_cpu; /* plus one, if it is a timer that came late */
};

enum owner_kind {
    OWNER_NOT_KNOWN,
    OWNER_OF_MONITOR, /* the word ObjectMonitor::_owner */
    OWNER_NS_TID,
    OWNER_VTHREAD,
};

/* The monitor that a thread is entering, or the object that it is parked for. */
struct blocker_note {
    __u64 owner;
    __u32 lock; /* a hash of its address; 0 for none */
    __u32 owner_kind;
};

#define TID_OF_HYPERVISOR (~0U)

/* A task that had a CPU for a while. */
struct cpu_slice {
    __u64 end_ts, dur;
    __u32 pid, tid; /* the tid only of the target's threads */
    char name[16];  /* of its process */
};

enum peer_kind {
    PEER_NONE,
    PEER_SERVER,
    PEER_CLIENT,
    PEER_UNIX_SOCKET,
    PEER_PIPE,
    PEER_STDIN,
    PEER_STDOUT,
    PEER_STDERR,
    PEER_FILE,
    PEER_KIND_COUNT,
};

/* Waits for I/O that are each under the threshold. */
struct brief_io {
    __u64 ns;
    __u32 count, longest_us;
};

/* What follows the event of a wait. Its flags tell how much: see ring_text_room(). */
struct wait_links {
    struct waker waker;
    union {
        struct blocker_note blocker; /* as the wait began */
        struct brief_io brief_io;    /* that a wait under the threshold stands for */
    };
    struct cpu_slice rival; /* who had the CPU that it waited for */
    __u32 device;           /* of a file, in the kernel's encoding */
    __u16 port;             /* of a server */
    __u8 peer;
    __u8 is_io_throttled;
    __u32 path_size, path_flags; /* of the names that follow, as bpf/lib/path_flags.h has them */
};

enum {
    WAIT_HAS_WAKER = 1 << 13,
    WAIT_HAS_LINKS = 1 << 14,
    WAIT_HAS_PATH = 1 << 15,
};

struct ring_event {
    __u64 ts; /* the start of a span */
    union {
        __s64 vthread;
        __u64 born_ts; /* of EVENT_THREAD */
        __u64 group;   /* of EVENT_COUNTERS */
    };
    __u32 pid, tid;
    __u32 serial; /* tells apart threads that had the same tid */
    __u8 kind, source;
    __u16 cpu;
    union {
        struct {
            char name[16];
            __u64 vm_thread;
            __u32 ns_tid;
            __u32 version; /* those sent from two CPUs can arrive in any order */
        } thread;
        struct {
            __u64 dur, address, weight;
            __u32 weight_count, flags;
        } fault;
        struct {
            __u64 dur, result;
            __u32 in_cgroup;
        } span; /* a compaction or reclaim */
        struct {
            __u64 period;
            __u64 exact_pc; /* where the hardware says it happened; 0 for a timer */
            __u32 event;
        } sample;
        struct pmu_reading counters;
        struct {
            __u64 parts[WAIT_PART_COUNT]; /* 0 where under the threshold */
            __s16 system_call;            /* negative outside one */
            __u16 flags;
            union {
                __u32 site;       /* see wait_sites.h */
                __u32 earlier_ms; /* of an open wait: how long before `ts` it began */
            };
        } wait;
        struct {
            __u64 dur, total_ns;
            __u32 count, part;
        } wait_total;
        struct {
            __u64 dur;
            __u32 exact;
            struct blocker_note blocker;
        } mount;
        struct {
            __s64 waker_vthread;
            __u32 waker_pid, waker_tid;
            __u64 dur;
            __u32 lock;
            __s16 system_call;
            __u16 is_idle;
        } wakeup;
        struct {
            __u64 dur;
            __s64 reader_vthread;
            __u32 reader_tid, reader_serial;
            __u32 sequence;
            __u16 port;
        } client_span;
        struct {
            __u64 dur, sync_dur;
            __u64 operation; /* the address of its vtable, or of its name */
            __u32 last_tid;
        } safepoint;
        struct {
            __u64 dur, tracer; /* the address of its vtable */
            __u32 cause, has_failed;
        } collection;
        struct {
            __u64 dur, tag, owner;
            __u32 is_entry; /* the later rows of one wait bring only a longer `dur` */
        } lock;
        struct {
            __u64 dur, read_after, reply_after;
            __u32 connection;
            __u16 port, flags;
        } request;
        struct {
            __u32 connection, next_connection, port, reason;
        } overlap;
        struct {
            __u64 arrived_ts; /* of the oldest packet that was unread; or 0 */
            __u32 connection;
            __u32 sequence; /* TCP's, at its start */
            __u32 size, stream;
            __u16 port, text_size;
            __u8 type, flags; /* HTTP/2's; the type of news is an `enum connection_news` */
            __u8 framing, marks;
        } frame;
        struct {
            __u64 dur;
            __u32 connection; /* 0 for one that the target opened */
            __u16 port, cause;
        } tcp_delay;
        struct {
            __u32 inode, port, drops, backlog;
            __u32 is_baseline;
        } listener;
        struct {
            __u64 dur, value; /* its source says what `value` and `probe` mean */
            __s64 result;
            __u32 probe;
            __u32 text_size;
        } trace;
    };
};
_Static_assert(sizeof(struct ring_event) == 64, "a power of two, as the size of a lane must be");

enum {
    REQUEST_LINE_SIZE = 128
};

/* The event is that of the thread that read the request. */
struct ring_request {
    struct ring_event event;
    __s64 writer_vthread;
    __u32 writer_tid, writer_serial;
    __u64 request_bytes, reply_bytes;
    __u64 brief_blocked, brief_runnable;
    __u32 handshake_us;
    __u32 prompt_after_us, prompt_tid; /* see bpf/lib/prompts.h */
    __u32 sequence;                    /* TCP's, at the end of the request */
    char line[REQUEST_LINE_SIZE]; /* its first bytes, for its route. They reach no recording. */
};

_Static_assert(sizeof(struct ring_request) % sizeof(struct ring_event) == 0,
               "whole slots of a lane");

enum {
    MAX_RING_TEXT = 2048,
    ROOM_OF_WAKER = sizeof(struct ring_event), /* these two are whole slots too */
    ROOM_OF_LINKS = 2 * sizeof(struct ring_event),
};
_Static_assert(sizeof(struct wait_links) <= ROOM_OF_LINKS, "its room");

struct ring_text {
    struct ring_event event;
    char bytes[MAX_RING_TEXT];
};

/* The room that an event's text takes, which keeps the next record aligned. */
static inline __u64 ring_text_room(const struct ring_event *event)
{
    unsigned flags = event->kind == EVENT_WAIT ? event->wait.flags : 0;
    int is_frame = event->kind == EVENT_FRAME || event->kind == EVENT_HEAD;
    __u64 size = event->kind == EVENT_TRACE ? event->trace.text_size
                 : is_frame                 ? event->frame.text_size
                 : flags & WAIT_HAS_PATH    ? MAX_RING_TEXT
                 : flags & WAIT_HAS_LINKS   ? ROOM_OF_LINKS
                 : flags & WAIT_HAS_WAKER   ? ROOM_OF_WAKER
                                            : 0;
    return size < MAX_RING_TEXT ? (size + 7) & ~7ULL : MAX_RING_TEXT;
}

/* Of a record in a ring of events. */
static inline __u64 ring_event_size(const struct ring_event *event)
{
    return event->kind == EVENT_REQUEST ? sizeof(struct ring_request)
                                        : sizeof *event + ring_text_room(event);
}

enum {
    STACK_PAGE_SIZE = 4096,
    MAX_STACK_PAGES = 80,
    MAX_KERNEL_FRAMES = 96,
    MAX_CHUNKS = 6,
    MAX_STACK_WORDS = 768, /* by which a counted stack is known again */
};

/* Memory is copied page by page, since one page that is not resident fails a whole read. */
struct ring_page {
    __u64 address;
    __u64 size; /* 0 if it could not be read */
    __u8 bytes[STACK_PAGE_SIZE];
};

enum {
    STACK_IS_CUT = 1,       /* the thread's stack, or its chunks, go on beyond the last page */
    STACK_HAS_EPOCH = 2,    /* the JVM was known, and `epoch` is set */
    STACK_AT_EXCEPTION = 4, /* the innermost kernel frame is an instruction, not a return address */
};

enum {
    MAX_CHUNK_WORDS = (1 << 19) - 1 /* far more than is copied */
};

/* In words, and in one word, since the kernel programs are short of stack. */
struct frozen_chunk {
    __u64 sp : 45, size : 19;
};

static inline __u64 chunk_sp(struct frozen_chunk chunk)
{
    return (__u64)chunk.sp * sizeof(__u64);
}

static inline __u64 chunk_bottom(struct frozen_chunk chunk)
{
    return chunk_sp(chunk) + (__u64)chunk.size * sizeof(__u64);
}

/* A virtual thread's frames that are still in the heap. A chunk whose sp is 0 ends the list. */
struct frozen_chunks {
    struct frozen_chunk each[MAX_CHUNKS];
    __u64 copied; /* only for the kernel program */
};

/* Those that HotSpot's interpreter needs to find its frame, as SPARE_REGISTERS lists them. */
struct spare_registers {
    __u64 each[5];
};

/* A record of a stack ring. Its pages hold the thread's stack, and then the chunks. */
struct ring_stack {
    struct ring_event event;
    __u64 ts; /* when it was taken */
    __u64 pc, sp, fp;
    __u64 link; /* the register for the return address, or 0 if the processor has none */
    struct spare_registers spare;
    __u64 anchor_sp, anchor_pc, anchor_fp; /* the last Java frame, if the thread has left Java */
    __u32 epoch;                           /* see `epoch_address` */
    __u32 flags;
    __u32 kernel_count, page_count;
    __u64 text_page; /* which page holds the event's text */
    struct frozen_chunks chunks;
    __u64 kernel[MAX_KERNEL_FRAMES];
    struct ring_page pages[];
};
