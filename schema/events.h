/*
 * Every kind of row in a recording, declared once. A declaration gives `struct NAME_row` and
 * `NAME_type`; the encoder, the decoder and the importer work from those alone. What the columns
 * mean is written in tables.sql.
 *
 * Block ids and the order of columns are the file format: add at the end, and never renumber.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum column_kind {
    COLUMN_NUMBER,
    COLUMN_DELTA,    /* a number that tends to be near that of the row before */
    COLUMN_OPTIONAL, /* a number; 0 is imported as NULL */
    COLUMN_TIME,     /* monotonic nanoseconds, imported as Unix time; 0 as NULL */
    COLUMN_TEXT,     /* the id of a text, imported as that text; 0 as NULL */
    COLUMN_LABEL,    /* likewise, but imported as NAME_id, which refers to `labels` */
    COLUMN_STACK,    /* the id of a stack; 0 as NULL */
    COLUMN_THREAD,   /* the id of a thread, which holds for the whole recording; 0 as NULL */
    COLUMN_BYTES,    /* a length, whose bytes follow the numbers; only in `text` blocks */
};

/*
 * What `stallview pack --redact` does with a text. Each text column names its rule, as in
 * C(class, TEXT(CODE)), and does not compile without one. analyze/pack/redact.c applies them.
 */
enum redaction {
    REDACT_DROP,       /* It is emptied. */
    REDACT_KEEP,       /* It stays, since the recorder, the kernel or HotSpot chose it. */
    REDACT_HOST,       /* A host's name gets a pseudonym, */
    REDACT_PATH,       /* and so does a path, */
    REDACT_NAME,       /* and the name of a process that is not recorded, */
    REDACT_FILE,       /* and a file's name, unless it is a source file's or a system library's. */
    REDACT_WORDS,      /* A sentence loses its paths, addresses, hosts and quotations. */
    REDACT_CODE,       /* It is the name of a class or a method. */
    REDACT_FRAME_NAME, /* It is that, or a file's name in brackets. */
    REDACT_PROBE,      /* It is a source or a probe of --trace, of which a part may be a path. */
    REDACT_TRACED,     /* The rule depends on the row's source. */
    REDACT_FACT_VALUE, /* The rule depends on the row's key. */
    REDACTION_COUNT,
};

/* clang-format off */

/* Definitions. Their ids count from 1 in each segment, and come before their first use. */
#define TEXT_COLUMNS(C) C(id, DELTA) C(bytes, BYTES)
#define FRAME_COLUMNS(C) \
    C(id, DELTA) C(name, TEXT(FRAME_NAME)) C(kind, NUMBER) C(file, TEXT(FILE)) \
    C(line, OPTIONAL) C(from_line, OPTIONAL) C(to_line, OPTIONAL) C(notes, NUMBER)
/* A frame below its caller, the node `id - back`. At the root `back` is 0. */
#define NODE_COLUMNS(C) C(id, DELTA) C(back, NUMBER) C(frame, NUMBER)
#define STACK_COLUMNS(C) C(id, DELTA) C(leaf, DELTA) C(state, NUMBER)

/* The recording itself. `end` is the last block of one that was stopped in good order. */
#define START_COLUMNS(C) C(ts, TIME) C(host, TEXT(HOST)) C(kernel, TEXT(KEEP))
#define END_COLUMNS(C) C(ts, TIME)
#define CLOCK_COLUMNS(C) C(ts, TIME) C(wall_ts, DELTA)

/* State. A later row with the same key (see tables.sql) replaces the earlier one. */
#define FACT_COLUMNS(C) C(pid, OPTIONAL) C(key, TEXT(KEEP)) C(value, TEXT(FACT_VALUE))
#define SOURCE_COLUMNS(C) \
    C(pid, OPTIONAL) C(source, TEXT(PROBE)) C(state, TEXT(KEEP)) C(reason, TEXT(WORDS)) \
    C(from_ts, TIME) C(to_ts, TIME) C(threshold, OPTIONAL)
#define THREAD_COLUMNS(C) \
    C(id, THREAD) C(pid, DELTA) C(tid, DELTA) C(ns_tid, DELTA) C(name, TEXT(WORDS)) \
    C(from_ts, TIME) C(to_ts, TIME)
#define JIT_CODE_COLUMNS(C) \
    C(pid, DELTA) C(address, DELTA) C(size, NUMBER) C(name, TEXT(CODE)) C(from_ts, TIME) \
    C(to_ts, TIME)

#define LOSS_COLUMNS(C) \
    C(ts, TIME) C(dur, NUMBER) C(source, TEXT(PROBE)) C(count, NUMBER) C(reason, TEXT(WORDS))
#define FAULT_TOTAL_COLUMNS(C) \
    C(ts, TIME) C(dur, NUMBER) C(major, NUMBER) C(min_ns, NUMBER) C(max_ns, NUMBER) \
    C(count, NUMBER) C(total_ns, NUMBER)

/* Events: things that one thread did. */
#define EVENT_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(tid, DELTA) C(thread_id, THREAD) C(cpu, NUMBER) \
    C(stack_id, STACK) C(vthread, OPTIONAL)
#define FAULT_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(major, NUMBER) C(huge, NUMBER) C(address, DELTA) \
    C(region, LABEL(KEEP)) C(path, LABEL(PATH)) C(weight, OPTIONAL) C(weight_count, OPTIONAL)
#define COMPACTION_COLUMNS(C) EVENT_COLUMNS(C) C(dur, NUMBER) C(result, TEXT(KEEP))
#define RECLAIM_COLUMNS(C) EVENT_COLUMNS(C) C(dur, NUMBER) C(result, NUMBER) C(scope, TEXT(KEEP))
#define SAMPLE_COLUMNS(C) EVENT_COLUMNS(C) C(event, LABEL(KEEP)) C(period, NUMBER)
#define WAKER_COLUMNS(C) C(waker_pid, OPTIONAL) C(waker_tid, OPTIONAL) C(waker_vthread, OPTIONAL)
#define BLOCKER_COLUMNS(C) \
    C(awaits, LABEL(KEEP)) C(lock, OPTIONAL) C(owner_tid, OPTIONAL) C(owner_vthread, OPTIONAL)
#define WAIT_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(cause, LABEL(KEEP)) C(idle, NUMBER) C(pinned, LABEL(KEEP)) \
    WAKER_COLUMNS(C) C(waker_kind, LABEL(KEEP)) BLOCKER_COLUMNS(C) C(peer, LABEL(KEEP)) \
    C(port, OPTIONAL) C(path, LABEL(PATH)) C(device, LABEL(KEEP)) C(io_throttled, OPTIONAL) \
    C(rival_tid, OPTIONAL) C(rival, LABEL(NAME)) C(rival_cgroup, LABEL(PATH))
#define WAKEUP_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(tid, DELTA) C(thread_id, THREAD) C(vthread, OPTIONAL) \
    C(dur, NUMBER) C(idle, NUMBER) WAKER_COLUMNS(C) C(lock, OPTIONAL)
#define BRIEF_IO_COLUMNS(C) \
    EVENT_COLUMNS(C) C(cause, TEXT(KEEP)) C(count, NUMBER) C(total_ns, NUMBER) C(max_ns, NUMBER)
#define WAIT_TOTAL_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(tid, DELTA) C(thread_id, THREAD) C(dur, NUMBER) \
    C(state, TEXT(KEEP)) C(count, NUMBER) C(total_ns, NUMBER)
#define MOUNT_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(exact, NUMBER) C(cause, LABEL(KEEP)) C(idle, NUMBER) \
    BLOCKER_COLUMNS(C)
#define COUNTER_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(event, LABEL(KEEP)) C(value, NUMBER) C(enabled_ns, NUMBER) \
    C(running_ns, NUMBER) C(estimated, NUMBER)
#define SAFEPOINT_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(sync_dur, NUMBER) C(operation, TEXT(KEEP)) \
    C(last_tid, OPTIONAL)
#define SAFEPOINT_THREAD_COLUMNS(C) EVENT_COLUMNS(C) C(role, TEXT(KEEP)) C(operation, TEXT(KEEP))
#define COLLECTION_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(name, TEXT(KEEP)) C(reason, TEXT(KEEP)) C(failed, OPTIONAL)
#define JVM_READING_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(collections, DELTA) C(heap_committed, OPTIONAL) \
    C(heap_kept, OPTIONAL) C(metaspace_used, OPTIONAL) C(compiler, TEXT(KEEP))
#define ALLOC_TOTAL_COLUMNS(C) \
    C(ts, TIME) C(dur, NUMBER) C(pid, DELTA) C(tid, OPTIONAL) C(thread_id, THREAD) C(bytes, NUMBER)
#define LOCK_COLUMNS(C) EVENT_COLUMNS(C) C(dur, NUMBER) C(class, TEXT(CODE)) C(owner_tid, OPTIONAL)
#define SPAN_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(read_after, NUMBER) C(reply_after, OPTIONAL) \
    C(writer_tid, OPTIONAL) C(writer_thread_id, THREAD) C(writer_vthread, OPTIONAL) \
    C(port, NUMBER) C(connection, DELTA) C(request_bytes, NUMBER) C(reply_bytes, NUMBER) \
    C(handshake_dur, OPTIONAL) C(arrival_seen, NUMBER) C(undivided, NUMBER) \
    C(brief_blocked, NUMBER) C(brief_runnable, NUMBER) C(protocol, TEXT(KEEP)) C(open, TEXT(KEEP)) \
    C(prompt_tid, OPTIONAL) C(prompt_after, OPTIONAL) C(exchange, OPTIONAL) C(route, OPTIONAL) \
    C(inferred, OPTIONAL) C(streaming, OPTIONAL)
#define CLIENT_SPAN_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(reader_tid, NUMBER) C(reader_thread_id, THREAD) \
    C(reader_vthread, OPTIONAL) C(port, NUMBER) C(exchange, OPTIONAL)
#define OVERLAP_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(port, NUMBER) C(connection, DELTA) C(reason, TEXT(KEEP)) \
    C(next_connection, OPTIONAL)
#define TRANSFER_COLUMNS(C) \
    C(ts, TIME) C(pid, DELTA) C(tid, DELTA) C(thread_id, THREAD) C(vthread, OPTIONAL) \
    C(dur, NUMBER) C(port, NUMBER) C(connection, DELTA) C(bytes, NUMBER) C(written, NUMBER) \
    C(tls, NUMBER)
#define ROUTE_COLUMNS(C) \
    C(number, DELTA) C(same_as, NUMBER) C(opaque, NUMBER) C(template, TEXT(PATH))
#define REQUEST_TRACE_COLUMNS(C) \
    C(ts, TIME) C(connection, DELTA) C(trace_high, NUMBER) C(trace_low, NUMBER) C(parent, NUMBER)
#define TCP_DELAY_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(cause, TEXT(KEEP)) C(port, NUMBER) C(connection, OPTIONAL) \
    C(count, NUMBER) C(backlog, OPTIONAL)
#define TRACE_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, OPTIONAL) C(source, LABEL(KEEP)) C(name, LABEL(PROBE)) \
    C(text, LABEL(TRACED)) C(result, TEXT(KEEP)) C(count, NUMBER)
#define TRACE_TOTAL_COLUMNS(C) \
    C(ts, TIME) C(dur, NUMBER) C(source, TEXT(KEEP)) C(name, TEXT(PROBE)) C(min_ns, NUMBER) \
    C(max_ns, NUMBER) C(count, NUMBER) C(total_ns, NUMBER)
#define ALLOC_COLUMNS(C) EVENT_COLUMNS(C) C(class, LABEL(CODE)) C(bytes, NUMBER) C(size, OPTIONAL)
#define CLASS_CHANGE_COLUMNS(C) EVENT_COLUMNS(C) C(class, TEXT(CODE)) C(loaded, NUMBER)
#define KEEP_COLUMNS(C) C(gap_follows, NUMBER)
#define TRIGGER_COLUMNS(C) \
    C(ts, TIME) C(dur, OPTIONAL) C(pid, OPTIONAL) C(tid, OPTIONAL) C(cause, TEXT(KEEP)) \
    C(threshold, OPTIONAL) C(awaited_tid, OPTIONAL) C(awaited_vthread, OPTIONAL)
#define LOOK_COLUMNS(C) \
    C(ts, TIME) C(dur, NUMBER) C(pid, DELTA) C(threshold, NUMBER) C(missed, TEXT(KEEP))
#define OPEN_WAIT_COLUMNS(C) \
    EVENT_COLUMNS(C) C(dur, NUMBER) C(look_ts, TIME) C(name, TEXT(WORDS)) C(cause, TEXT(KEEP)) \
    C(idle, NUMBER) C(pinned, TEXT(KEEP)) C(unmounted, NUMBER) C(awaits, TEXT(KEEP)) \
    C(lock, OPTIONAL) C(class, TEXT(CODE)) C(owner_tid, OPTIONAL) C(owner_vthread, OPTIONAL) \
    C(deadlock, OPTIONAL)

/* Block id, name, columns, and the table that takes its rows as they are, if any. */
#define ROW_TYPES(T) \
    T(1, text, TEXT_COLUMNS, NULL) \
    T(2, frame, FRAME_COLUMNS, NULL) \
    T(3, node, NODE_COLUMNS, NULL) \
    T(4, stack, STACK_COLUMNS, NULL) \
    T(5, start, START_COLUMNS, NULL) \
    T(6, clock, CLOCK_COLUMNS, "clocks") \
    T(7, fact, FACT_COLUMNS, "facts") \
    T(8, source, SOURCE_COLUMNS, "sources") \
    T(9, thread, THREAD_COLUMNS, "threads") \
    T(10, jit_code, JIT_CODE_COLUMNS, "jit_code") \
    T(11, loss, LOSS_COLUMNS, "losses") \
    T(12, end, END_COLUMNS, NULL) \
    T(13, fault_total, FAULT_TOTAL_COLUMNS, "fault_totals") \
    T(14, fault, FAULT_COLUMNS, "fault_rows") \
    T(15, compaction, COMPACTION_COLUMNS, "compactions") \
    T(16, reclaim, RECLAIM_COLUMNS, "reclaims") \
    T(17, sample, SAMPLE_COLUMNS, "sample_rows") \
    T(18, wait, WAIT_COLUMNS, "wait_rows") \
    T(19, wait_total, WAIT_TOTAL_COLUMNS, "wait_totals") \
    T(20, mount, MOUNT_COLUMNS, "mount_rows") \
    T(21, counter, COUNTER_COLUMNS, "counter_rows") \
    T(22, safepoint, SAFEPOINT_COLUMNS, "safepoints") \
    T(23, safepoint_thread, SAFEPOINT_THREAD_COLUMNS, "safepoint_threads") \
    T(24, collection, COLLECTION_COLUMNS, "collections") \
    T(25, lock, LOCK_COLUMNS, "locks") \
    T(26, span, SPAN_COLUMNS, "server_spans") \
    T(27, overlap, OVERLAP_COLUMNS, "overlaps") \
    T(28, trace, TRACE_COLUMNS, "trace_rows") \
    T(29, trace_total, TRACE_TOTAL_COLUMNS, "trace_totals") \
    T(30, alloc, ALLOC_COLUMNS, "alloc_rows") \
    T(31, class_change, CLASS_CHANGE_COLUMNS, "classes") \
    T(32, keep, KEEP_COLUMNS, NULL) \
    T(33, trigger, TRIGGER_COLUMNS, "triggers") \
    T(34, look, LOOK_COLUMNS, "looks") \
    T(35, open_wait, OPEN_WAIT_COLUMNS, "open_waits") \
    T(36, wakeup, WAKEUP_COLUMNS, "wakeups") \
    T(37, client_span, CLIENT_SPAN_COLUMNS, "client_spans") \
    T(38, transfer, TRANSFER_COLUMNS, "transfers") \
    T(39, route, ROUTE_COLUMNS, "route_numbers") \
    T(40, request_trace, REQUEST_TRACE_COLUMNS, "request_traces") \
    T(41, tcp_delay, TCP_DELAY_COLUMNS, "tcp_delays") \
    T(42, jvm_reading, JVM_READING_COLUMNS, "jvm_readings") \
    T(43, alloc_total, ALLOC_TOTAL_COLUMNS, "alloc_totals") \
    T(44, brief_io, BRIEF_IO_COLUMNS, "brief_io")

/* clang-format on */

enum {
    OWNER_HAS_ENDED = -1,     /* in `owner_tid` of an open wait */
    RIVAL_IS_HYPERVISOR = -1, /* in `rival_tid` of a wait */
};

/* A thread that has waited so long is stuck. It is under a second, so that `-d 1s` can tell. */
#define STUCK_TIME 900000000

enum frame_kind {
    FRAME_JAVA, /* compiled */
    FRAME_INLINED,
    FRAME_INTERPRETED,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_KIND_COUNT,
};

/* The bits of a frame's `notes`, which tables.sql explains. */
enum frame_note {
    NOTE_APPROXIMATE = 1,
    NOTE_HOLDS_MONITOR = 2,
    NOTE_TOO_LARGE = 4,
};

enum stack_state {
    STACK_WHOLE,  /* it reaches the root of its thread */
    STACK_CUT,    /* it was deeper than what is copied or kept */
    STACK_BROKEN, /* a frame could not be unwound or named */
    STACK_STATE_COUNT,
};

extern const char *const frame_kind_names[FRAME_KIND_COUNT];
extern const char *const stack_state_names[STACK_STATE_COUNT];

enum {
    MAX_COLUMNS = 48, /* Neither is a limit of the file format. */
    MAX_BLOCK_ID = 63
};

struct column {
    const char *name;
    enum column_kind kind;
    enum redaction redaction; /* of a text */
};

/* A row's struct is laid out as one of these for each column. */
union field {
    int64_t number;
    const char *text;
};

struct row_type {
    unsigned id;
    const char *name, *table;
    const struct column *columns;
    size_t column_count;
};

/* NULL for a block id that this version does not know. */
const struct row_type *row_type_by_id(uint64_t id);

/* The position of a column in its block: COLUMN_AT(fault, dur). */
#define COLUMN_AT(type, name) offsetof(struct type##_positions, name)

/* In a row's struct, texts are C strings (or NULL), and all else is a number. */
#define FIELD_NUMBER int64_t
#define FIELD_DELTA int64_t
#define FIELD_OPTIONAL int64_t
#define FIELD_TIME int64_t
#define FIELD_STACK int64_t
#define FIELD_THREAD int64_t
#define FIELD_TEXT(redaction) const char *
#define FIELD_LABEL(redaction) const char *
#define FIELD_BYTES const char *
#define DECLARE_FIELD(name, kind) FIELD_##kind name;
#define DECLARE_POSITION(name, kind) char name;
#define DECLARE_TYPE(id, name, columns, table) \
    struct name##_row { \
        columns(DECLARE_FIELD) \
    }; \
    struct name##_positions { \
        columns(DECLARE_POSITION) \
    }; \
    extern const struct row_type name##_type;
ROW_TYPES(DECLARE_TYPE)
