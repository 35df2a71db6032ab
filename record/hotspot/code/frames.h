/* HotSpot's finished frames. On each processor they end with a link to their caller. */
#pragma once

#include "record/hotspot/metadata/layout.h"
#include "record/native/walk.h"

#define WORD UINT64_C(8)

/* No stub's frame, and no method's arguments and locals, are larger than this in practice. */
enum {
    MAX_SMALL_FRAME = 4096
};

/* A frame of the interpreter, once it has been built. */
struct interpreted_frame {
    uint64_t method;
    uint64_t bytecode; /* as of its last call */
    uint64_t bytecode_slot, return_slot;
    uint64_t call_sp; /* the stack pointer with which it called a Java method; 0 if it has not */
    struct position caller;
};

bool frame_read_interpreted(struct walk *walk, const struct layout *layout, uint64_t fp,
                            struct interpreted_frame *frame);

/* Whether that frame, which is on a thread's stack and has made a call, is inside synchronized. */
bool frame_holds_monitor(struct walk *walk, const struct interpreted_frame *frame);

/* The same of a frame frozen at `sp`, where pointers are offsets. `end` is where its locals end. */
bool frame_read_frozen(struct walk *walk, const struct layout *layout, uint64_t sp,
                       struct interpreted_frame *frame, uint64_t *next_sp, uint64_t *end);

/* The caller of a frame that ends at `end`, with the return address and frame pointer just below.
 */
bool frame_caller_below(struct walk *walk, uint64_t end, struct position *caller);

/* The caller of a frame that is linked by its frame pointer. */
bool frame_caller_by_link(struct walk *walk, uint64_t fp, struct position *caller);

/* The JavaCallWrapper of the frame with which the JVM called Java code. */
bool frame_call_wrapper(struct walk *walk, uint64_t fp, uint64_t *wrapper);

/* The Java frame that an anchor names. */
bool frame_anchored(struct walk *walk, uint64_t sp, uint64_t pc, uint64_t fp,
                    struct position *frame);
