#include "record/hotspot/code/frames.h"

#include "record/hotspot/code/processor.h"

/* Words below the frame pointer of an interpreted frame. JDK 8 has no mirror above the bytecode. */
enum {
    SENDER_SP = 1,
    LAST_SP = 2,
    METHOD = 3,
    BYTECODE_JDK8 = 7,
};

#define MAX_UNUSED_OPERANDS (UINT16_MAX * WORD)

bool frame_caller_below(struct walk *walk, uint64_t end, struct position *caller)
{
    *caller = (struct position){.sp = end};
    if (!walk_word(walk, end - WORD, &caller->pc))
        return false;
    caller->pc &= ADDRESS_BITS;
    return walk_saved_fp(walk, end - 2 * WORD, &caller->fp);
}

bool frame_caller_by_link(struct walk *walk, uint64_t fp, struct position *caller)
{
    return frame_caller_below(walk, fp + 2 * WORD, caller);
}

/* Newer JDKs keep some pointers into the frame as a count of words from the frame pointer. */
static uint64_t absolute(uint64_t fp, uint64_t value)
{
    return value && value + (1 << 20) < 1 << 21 ? fp + value * WORD : value;
}

bool frame_read_interpreted(struct walk *walk, const struct layout *layout, uint64_t fp,
                            struct interpreted_frame *frame)
{
    uint64_t bytecode_slot =
        layout->code_heaps == ABSENT ? BYTECODE_JDK8 : processor->bytecode_slot;
    if (fp % WORD || !frame_caller_by_link(walk, fp, &frame->caller) ||
        !walk_word(walk, fp - SENDER_SP * WORD, &frame->caller.sp) ||
        !walk_word(walk, fp - LAST_SP * WORD, &frame->call_sp) ||
        !walk_word(walk, fp - METHOD * WORD, &frame->method))
        return false;
    frame->bytecode_slot = fp - bytecode_slot * WORD;
    frame->return_slot = fp + WORD;
    if (!walk_word(walk, frame->bytecode_slot, &frame->bytecode))
        frame->bytecode = 0;
    frame->call_sp = absolute(fp, frame->call_sp);
    frame->caller.sp = absolute(fp, frame->caller.sp);
    if (processor->frames_overlap && fp - frame->caller.sp < MAX_UNUSED_OPERANDS)
        frame->caller.sp = fp + 2 * WORD;
    return frame->caller.sp > fp;
}

/* The word under the bytecode's points to the last of its slots, each a lock and an object. */
bool frame_holds_monitor(struct walk *walk, const struct interpreted_frame *frame)
{
    uint64_t end = frame->bytecode_slot - WORD;
    uint64_t slot = absolute(frame->return_slot - WORD, walk_peek(walk, end));
    for (; slot < end && end - slot < MAX_SMALL_FRAME; slot += 2 * WORD)
        if (walk_peek(walk, slot + WORD))
            return true;
    return false;
}

bool frame_read_frozen(struct walk *walk, const struct layout *layout, uint64_t sp,
                       struct interpreted_frame *frame, uint64_t *next_sp, uint64_t *end)
{
    uint64_t fp, locals;
    if (!walk_word(walk, sp - 2 * WORD, &fp))
        return false;
    fp = absolute(sp - 2 * WORD, fp);
    if (fp < sp || !walk_word(walk, fp - (processor->bytecode_slot - 1) * WORD, &locals))
        return false;
    *next_sp = fp + 2 * WORD;
    *end = absolute(fp, locals) + WORD;
    /* The last frame of a chunk has no caller there to point to. */
    *frame = (struct interpreted_frame){0};
    frame_read_interpreted(walk, layout, fp, frame);
    return frame->method;
}

bool frame_call_wrapper(struct walk *walk, uint64_t fp, uint64_t *wrapper)
{
    return walk_word(walk, fp - processor->call_wrapper_slot * WORD, wrapper);
}

bool frame_anchored(struct walk *walk, uint64_t sp, uint64_t pc, uint64_t fp,
                    struct position *frame)
{
    *frame = (struct position){.pc = pc, .sp = sp, .fp = fp};
    return pc || walk_word(walk, sp - WORD, &frame->pc);
}
