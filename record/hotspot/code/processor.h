/* All that the recorder knows of the code that HotSpot generates, with a file for each processor.
 */
#pragma once

#include "record/hotspot/code/frames.h"
#include "record/hotspot/code/sites.h"

enum {
    MAX_GUESSES = 6
};

/* Where the caller of an unfinished or frameless frame may be, likeliest first. */
struct guesses {
    struct position callers[MAX_GUESSES];
    size_t count;
    uint64_t search_from; /* if none holds, a return address may lie at or above this */
};

static inline void guesses_add(struct guesses *guesses, struct position caller)
{
    if (guesses->count < MAX_GUESSES)
        guesses->callers[guesses->count++] = caller;
}

struct processor {
    /* Words below the frame pointer: of an interpreted frame, and of the JVM's call of Java code.
     */
    unsigned bytecode_slot, call_wrapper_slot;

    /* The spare registers with an interrupted interpreter's bytecode, and the method it enters. */
    unsigned bytecode_register, method_register;

    /* An interpreted frame lies in the room for operands that its interpreted caller is not using.
     */
    bool frames_overlap;

    /* Bytes between the operands of an interpreted caller and a compiled callee's frame. */
    unsigned max_call_padding;

    /* Before JDK 25, a deoptimisation handler of Graal's is a call, whose end stands for it too. */
    unsigned graal_handler_size;

    /* The text that a compiled `switch` over texts returns for `index`; 0 if it has another shape.
     */
    uint64_t (*text_of_case)(struct memory *memory, uint64_t function, uint32_t index);

    /* Whether a call ends at the site. `target` is where it goes, or 0 if that is in a register. */
    bool (*follows_call)(const struct site *site, uint64_t pc, uint64_t *target);

    /* Where interrupted code would return to, if it had only just been called. */
    bool (*frameless_caller)(struct walk *walk, struct position at, struct position *caller);

    /* For compiled methods. The first guess is the one that the code itself shows. */
    struct guesses (*guess_method_callers)(struct walk *walk, const struct site *site,
                                           struct position at);

    /* For other generated code. `is_linked` says that fp is not a Java frame's further down. */
    struct guesses (*guess_stub_callers)(struct walk *walk, const struct site *site,
                                         struct position at, bool is_linked);

    /* For an interpreter that is building a frame, or has just taken one down. Else they give none.
     */
    struct guesses (*guess_entry_callers)(struct walk *walk, const struct layout *layout,
                                          struct position at);
    struct guesses (*guess_exit_callers)(struct walk *walk, const struct site *site,
                                         struct position at);
};

extern const struct processor x86_64_code, arm64_code;

static const struct processor *const processor = &PROCESSOR_CODE;
