/*
 * A connection whose requests overlap. Its reads and writes are cut into frames, wherever their
 * bounds fall, and record/sources/requests/ makes spans of those. A frame's payload is skipped, but
 * for its first bytes and for the header blocks that an HTTP/2 client sends.
 *
 * A connection can be older than the recording, so each direction starts *out of step*. It gets in
 * step at a call that begins with a whole and plausible frame, and falls out at an implausible one.
 */
#pragma once

#include "bpf/lib/loops.h"
#include "bpf/lib/text.h"
#include "bpf/requests/open_requests.h"

enum {
    HTTP2_PREFACE_SIZE = 24,
    TEXT_PART = MAX_RING_TEXT / 2, /* a header block is sent in parts of about this size */
};

enum step {
    STEP_ON,
    STEP_SEND,
    STEP_DONE,
    STEP_LOST,
};

/* The connection goes on under a new number, so that its earlier spans can be told apart. */
static __noinline void frames_take_over(const struct probe *probe, struct connection *connection,
                                        enum overlap_reason reason)
{
    struct ring_event event = connection_event(EVENT_OVERLAP, connection->pid);
    event.overlap.connection = connection->id;
    event.overlap.next_connection = connection->id = new_connection_id(probe);
    event.overlap.port = connection->port;
    event.overlap.reason = reason;
    connection->overlaps = true;
    connection->framing = connection->tls.is_tls    ? FRAMING_NONE
                          : reason == OVERLAP_HTTP2 ? FRAMING_HTTP2
                          : connection->has_lengths ? FRAMING_LENGTH
                                                    : FRAMING_NONE;
    connection->frames[0].marks = FRAME_AFTER_GAP;
    connection->frames[0].is_in_step = connection->frames[1].is_in_step = false;
    connection->request.event.ts = 0;
    probe_send(probe, &event);
}

static __always_inline void frames_close(const struct probe *probe,
                                         const struct connection *connection)
{
    send_news(probe, connection->pid, connection->id, NEWS_CLOSED, 0);
}

static __always_inline void advance(struct frames *frames, __u32 size)
{
    frames->address += size;
    frames->sequence += size;
    frames->left -= size;
}

/* Goes on to the next buffer of writev() and the like. */
static __always_inline enum step next_piece(struct frames *frames)
{
    struct user_bytes piece;
    if (!frames->unseen)
        return STEP_DONE;
    frames->pieces += sizeof piece;
    if (bpf_probe_read_user(&piece, sizeof piece, (const void *)frames->pieces))
        return STEP_LOST;
    frames->address = piece.address;
    frames->left = piece.size < frames->unseen ? piece.size : frames->unseen;
    frames->unseen -= frames->left;
    return STEP_ON;
}

/* Global, so that the verifier walks its cases once. */
__noinline int is_plausible_http2(__u32 type, __u32 stream, __u32 size, int is_in_step)
{
    if (type == HTTP2_SETTINGS || type == HTTP2_PING || type == HTTP2_GOAWAY)
        return !stream && (type == HTTP2_SETTINGS ? size % 6 == 0 : size >= 8);
    if (type == HTTP2_WINDOW_UPDATE || type == HTTP2_RESET)
        return size == 4;
    return type > HTTP2_CONTINUATION ? is_in_step : stream && (is_in_step || stream % 2);
}

/* Takes a whole header. False if it cannot be one. */
__noinline int enter_frame(struct frames *frames, int is_http2, int is_written)
{
    if (!frames)
        return false;
    const __u8 *header = frames->header;
    __u32 word = header[0] << 24 | header[1] << 16 | header[2] << 8 | header[3], type = header[3];
    __u32 size = frames->payload_left = frames->size = is_http2 ? word >> 8 : word;
    frames->stream = (header[5] & 0x7f) << 24 | header[6] << 16 | header[7] << 8 | header[8];
    if (is_http2 ? !is_plausible_http2(type, frames->stream, size, frames->is_in_step)
                 : size < 4 || size >> 28)
        return false;
    if (!frames->is_in_step && size > frames->left + frames->unseen + frames->unread)
        return false;
    frames->is_in_step = true;
    frames->marks |= FRAME_STARTS;
    frames->keep_left = !is_http2 || type == HTTP2_DATA ? KEPT_OF_PAYLOAD : 0;
    if (is_http2 && !is_written && (type == HTTP2_HEADERS || type == HTTP2_CONTINUATION)) {
        __u32 before = type == HTTP2_HEADERS ? 0 : frames->block_size;
        bool fits = before + size <= MAX_HEADER_BLOCK;
        frames->block_size = fits ? before + size : MAX_HEADER_BLOCK + 1;
        frames->keep_left = fits ? size : 0;
        frames->marks |= fits ? 0 : FRAME_IS_CUT;
    }
    return true;
}

__noinline int take_header(struct frames *frames, int is_http2, int is_written)
{
    if (!frames)
        return STEP_LOST;
    __u64 filled = frames->filled, wanted = is_http2 ? HTTP2_HEADER_SIZE : LENGTH_HEADER_SIZE;
    __u64 size = wanted - filled < frames->left ? wanted - filled : frames->left;
    barrier_var(size);
    barrier_var(filled);
    if (filled > HTTP2_HEADER_SIZE || size > HTTP2_HEADER_SIZE ||
        bpf_probe_read_user(frames->header + filled, size, (const void *)frames->address))
        return STEP_LOST;
    if (!filled)
        frames->start = frames->sequence;
    advance(frames, size);
    frames->filled += size;
    return frames->filled < wanted || enter_frame(frames, is_http2, is_written) ? STEP_ON
                                                                                : STEP_LOST;
}

__noinline int take_payload(struct frames *frames, struct ring_text *text)
{
    if (!frames || !text)
        return STEP_LOST;
    __u64 size = frames->payload_left < frames->left ? frames->payload_left : frames->left;
    if (frames->keep_left) {
        __u64 kept = text->event.frame.text_size;
        size = size < frames->keep_left ? size : frames->keep_left;
        size = size < TEXT_PART ? size : TEXT_PART;
        barrier_var(size);
        barrier_var(kept);
        if (kept > TEXT_PART || size > TEXT_PART ||
            bpf_probe_read_user(text->bytes + kept, size, (const void *)frames->address))
            return STEP_LOST;
        frames->keep_left -= size;
        text->event.frame.text_size += size;
    }
    advance(frames, size);
    frames->payload_left -= size;
    if (frames->payload_left)
        return text->event.frame.text_size >= TEXT_PART ? STEP_SEND : STEP_ON;
    frames->filled = 0;
    frames->marks |= FRAME_ENDS;
    return STEP_SEND;
}

__noinline int take_step(struct frames *frames, struct ring_text *text)
{
    if (!frames || !text)
        return STEP_LOST;
    bool is_http2 = text->event.frame.framing == FRAMING_HTTP2;
    bool has_header = frames->filled >= (is_http2 ? HTTP2_HEADER_SIZE : LENGTH_HEADER_SIZE);
    if (!frames->left && !(has_header && !frames->payload_left))
        return next_piece(frames);
    return has_header ? take_payload(frames, text)
                      : take_header(frames, is_http2, text->event.frame.marks & FRAME_IS_WRITTEN);
}

/* Puts what is known of the frame into the event. False if nobody needs it. */
__noinline int describe_frame(const struct frames *frames, struct ring_event *event)
{
    if (!frames || !event)
        return false;
    __u8 type = event->frame.type = frames->header[3];
    event->frame.flags = frames->header[4];
    event->frame.stream = frames->stream;
    event->frame.size = frames->size;
    event->frame.sequence = frames->start;
    event->frame.marks = (event->frame.marks & FRAME_IS_WRITTEN) | frames->marks;
    return event->frame.framing != FRAMING_HTTP2 || type <= HTTP2_HEADERS || type == HTTP2_RESET ||
           type == HTTP2_CONTINUATION;
}

struct frame_loop {
    const struct probe *probe;
    struct frames *frames;
    struct ring_text *text;
};

static __always_inline void send_frame(const struct frame_loop *loop)
{
    struct ring_event *event = &loop->text->event;
    __u8 marks = loop->frames->marks & FRAME_AFTER_GAP;
    __u64 room = (event->frame.text_size + 7ULL) & ~7ULL;
    barrier_var(room);
    if (describe_frame(loop->frames, event) && room <= MAX_RING_TEXT) {
        marks = probe_try_send_record(loop->probe, loop->text, sizeof *event + room, false)
                    ? 0
                    : FRAME_AFTER_GAP;
        if (marks)
            probe_count_loss(loop->probe, LOSS_RING_FULL);
    }
    loop->frames->marks = marks;
    event->frame.text_size = 0;
}

static long step_frames(LOOP_STEP(struct frame_loop *loop))
{
    struct frames *frames = loop->frames;
    int step = *index < MAX_LOOP_STEPS - 1 ? take_step(frames, loop->text) : STEP_LOST;
    if (step == STEP_LOST) {
        if (frames->is_in_step)
            probe_count_loss(loop->probe, LOSS_OUT_OF_STEP);
        frames->is_in_step = false;
        frames->marks = FRAME_AFTER_GAP;
        return 1;
    }
    if (step == STEP_SEND ||
        (step == STEP_DONE && (frames->marks & FRAME_STARTS || loop->text->event.frame.text_size)))
        send_frame(loop);
    return step == STEP_DONE;
}

/* A read or a write that has just ended. */
struct transfer {
    struct positions at;
    struct user_bytes bytes;
    struct arrival arrival; /* of a read */
    __u64 now;
    __u32 count;
};

static __always_inline void begin_call(const struct probe *probe, struct frames *frames,
                                       const struct transfer *call, __u32 end)
{
    /* Through sendfile() and the like nothing can be read, but a payload can still be skipped. */
    frames->address = call->bytes.address;
    frames->left = call->bytes.address ? call->bytes.size : call->count;
    frames->unseen = call->count - frames->left;
    frames->pieces = frames->unseen ? transferred_pieces(probe->task) : 0;
    frames->sequence = end - call->count;
    if (!frames->is_in_step)
        frames->filled = 0;
}

static __always_inline void frames_follow(const struct probe *probe, struct connection *connection,
                                          const struct transfer *call, const bool is_written)
{
    struct ring_text *text = probe_kept_text(probe);
    if (!text)
        return;
    struct frames *frames = &connection->frames[is_written];
    begin_call(probe, frames, call, is_written ? call->at.written : call->at.read);
    frames->unread = is_written ? 0 : call->at.received - call->at.read;
    struct ring_event *event = &text->event;
    fill_event(probe, event, EVENT_FRAME, call->now);
    event->frame.arrived_ts = is_written ? 0 : call->arrival.ts;
    event->frame.connection = connection->id;
    event->frame.port = connection->port;
    event->frame.framing = connection->framing;
    event->frame.marks = is_written * FRAME_IS_WRITTEN;
    if (connection->framing == FRAMING_NONE) {
        event->frame.sequence = frames->sequence;
        event->frame.size = call->count;
        event->frame.marks |= FRAME_STARTS | FRAME_ENDS | connection->tls.is_tls * FRAME_IN_TLS;
        probe_send(probe, event);
        return;
    }
    if (!is_written && !frames->is_in_step && frames->left >= HTTP2_PREFACE_SIZE &&
        read_u64(0, frames->address) == WORD_OF("PRI * HT")) {
        advance(frames, HTTP2_PREFACE_SIZE);
        frames->marks = 0;
        frames->is_in_step = true;
    }
    LOOP(step_frames, &(struct frame_loop){probe, frames, text});
}
