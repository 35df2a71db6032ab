/*
 * HotSpot's frames on arm64, after frame_aarch64.hpp and the code that its compilers emit. A call
 * leaves its return address in the link register, and a frame saves that and fp as its top pair.
 */
#include <string.h>

#include "record/hotspot/code/processor.h"

/* The order of SPARE_REGISTERS. The sender's sp is in r13, or in newer JDKs in r19. */
enum {
    METHOD,
    R13,
    R19,
    OPERANDS,
    BYTECODE
};

enum {
    FP = 29,
    LINK = 30,
    SP = 31,
    PAIR = 16,
    FIXED_FRAME = 12 * WORD, /* below the frame pointer of a new interpreted frame, at most */
    MAX_SWITCH_STEPS = 24,
};

#define RET 0xd65f03c0
#define LINK_FRAME 0x910003fd   /* mov x29, sp */
#define PUSH_LEAF_PC 0xa9bf27ff /* stp xzr, x9, [sp, #-16]!, around C2's calls of C functions */
#define RESTORE_SP 0x927cee9f   /* and sp, x20, #-16, as the interpreter returns */

static uint32_t instruction_at(const struct site *site, int index)
{
    uint32_t word;
    memcpy(&word, site->code + CODE_BEFORE + (ptrdiff_t)index * 4, sizeof word);
    return word;
}

static uint32_t bits(uint32_t word, int from, int count)
{
    return word >> from & ((1U << count) - 1);
}

static uint64_t signed_bits(uint64_t word, int from, int count)
{
    return (uint64_t)((int64_t)(word << (64 - from - count)) >> (64 - count));
}

static bool is_call_by_register(uint32_t word)
{
    return (word & 0xfffffc1f) == 0xd63f0000;
}

static bool follows_call(const struct site *site, uint64_t pc, uint64_t *target)
{
    uint32_t word = instruction_at(site, -1);
    bool is_direct = word >> 26 == 0x25;
    *target = is_direct ? pc - 4 + 4 * signed_bits(word, 0, 26) : 0;
    return is_direct || is_call_by_register(word);
}

/* Runs the few instructions of which a compiler makes such a function. */
static uint64_t text_of_case(struct memory *memory, uint64_t function, uint32_t index)
{
    uint64_t x[32] = {index}, pc = function;
    bool is_above = false;
    for (int step = 0; step < MAX_SWITCH_STEPS; step++, pc += 4) {
        uint32_t word = memory_u32(memory, pc), is_wide = bits(word, 30, 1);
        uint64_t *to = &x[bits(word, 0, 5)], n = x[bits(word, 5, 5)], m = x[bits(word, 16, 5)];
        uint64_t distance = signed_bits(word, 5, 19) << 2 | bits(word, 29, 2);
        if (word == RET)
            return x[0];
        if ((word & 0xffc0001f) == 0x7100001f) /* cmp */
            is_above = n > bits(word, 10, 12);
        else if ((word & 0xff00001e) == 0x54000008) /* b.hi, b.ls */
            pc += is_above != (word & 1) ? 4 * signed_bits(word, 5, 19) - 4 : 0;
        else if ((word & 0x1f000000) == 0x10000000) /* adrp, adr */
            *to = word >> 31 ? (pc & ~UINT64_C(0xfff)) + (distance << 12) : pc + distance;
        else if ((word & 0xffc00000) == 0x91000000) /* add */
            *to = n + bits(word, 10, 12);
        else if ((word & 0xbfe00c00) == 0x38600800) /* ldrb, ldrh */
            *to = memory_number(memory, n + (m << is_wide), 1U << is_wide);
        else if ((word & 0xffe0c000) == 0x8b208000) /* add, with sxtb or sxth */
            *to = n + (signed_bits(m, 0, 8 << bits(word, 13, 1)) << bits(word, 10, 3));
        else if ((word & 0xfffffc1f) == 0xd61f0000) /* br */
            pc = n - 4;
        else if ((word & 0xfffff01f) != 0xd503201f) /* a hint, such as bti */
            break;
    }
    return 0;
}

/* A jump that does not come back here, a call or a trap. */
static bool ends_straight_code(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000 || word >> 25 == 0x6b || word >> 24 == 0xd4 ||
           word >> 16 == 0;
}

/* By how much an instruction moves sp. False if it sets it in another way. */
static bool move_sp(uint32_t word, uint64_t fp, uint64_t *sp)
{
    uint32_t base = bits(word, 5, 5), is_vector = bits(word, 26, 1);
    if ((word & 0xbf80001f) == 0x9100001f && (base == SP || base == FP)) { /* add, sub */
        uint64_t amount = bits(word, 10, 12) << 12 * bits(word, 22, 1);
        *sp = (base == SP ? *sp : fp) + (bits(word, 30, 1) ? 0 - amount : amount);
    } else if ((word & 0x3a8003e0) == 0x288003e0) { /* a pair, with write-back */
        *sp += signed_bits(word, 15, 7) << (2 + (word >> (31 - is_vector)));
    } else if ((word & 0x3b2007e0) == 0x380007e0) { /* one register, with write-back */
        *sp += signed_bits(word, 12, 9);
    } else {
        /* Sums and `and` into sp, which unlike comparisons set no flags. */
        return (word & 0xbf80001f) != 0x9100001f && (word & 0xbfe0001f) != 0x8b20001f &&
               (word & 0xff80001f) != 0x9200001f;
    }
    return true;
}

/* What the next few instructions do with the frame's top pair. */
struct outlook {
    enum {
        UNKNOWN,
        SAVES,
        LOADS,
        RETURNS, /* without loading it, so the registers are the caller's already */
    } will;
    uint64_t end; /* of the frame */
};

/* A conditional jump leaves the frame as it is, so the code after it tells as much as any. */
static struct outlook look_ahead(const struct site *site, struct position at)
{
    uint64_t sp = at.sp;
    for (int i = 0; i < CODE_AFTER / 4; i++) {
        uint32_t word = instruction_at(site, i);
        if (word == RET)
            return (struct outlook){RETURNS, sp};
        if ((word & 0xfe007fff) == (0xa8000000 | LINK << 10 | SP << 5 | FP)) { /* stp, ldp */
            uint64_t offset = bits(word, 23, 2) == 1 ? 0 : signed_bits(word, 15, 7) * WORD;
            return (struct outlook){bits(word, 22, 1) ? LOADS : SAVES, sp + offset + PAIR};
        }
        if (ends_straight_code(word) || !move_sp(word, at.fp, &sp))
            break;
    }
    return (struct outlook){UNKNOWN, 0};
}

static void add_in_registers(struct guesses *guesses, const struct walk *walk, struct position at,
                             uint64_t sp)
{
    guesses_add(guesses, (struct position){walk->stack->link & ADDRESS_BITS, sp, at.fp, false});
}

static void add_below(struct guesses *guesses, struct walk *walk, uint64_t end)
{
    struct position caller;
    if (frame_caller_below(walk, end, &caller))
        guesses_add(guesses, caller);
}

static void add_outlook(struct guesses *guesses, struct walk *walk, struct position at,
                        struct outlook outlook)
{
    if (outlook.will == LOADS)
        add_below(guesses, walk, outlook.end);
    else if (outlook.will != UNKNOWN)
        add_in_registers(guesses, walk, at, outlook.end);
}

/* Those of a frame that a signal interrupted are not at hand. */
static bool has_registers(const struct walk *walk, struct position at)
{
    return at.interrupted && at.pc == walk->stack->pc;
}

/* Whether the frame that ends there has saved the return address that is still in its register. */
static bool has_saved_link(struct walk *walk, uint64_t end)
{
    uint64_t saved;
    return walk_holds(walk, end - WORD) && walk_word(walk, end - WORD, &saved) &&
           !((saved ^ walk->stack->link) & ADDRESS_BITS);
}

static bool frameless_caller(struct walk *walk, struct position at, struct position *caller)
{
    *caller = (struct position){walk->stack->link & ADDRESS_BITS, at.sp, at.fp, false};
    return has_registers(walk, at);
}

/* A large frame saves the pair before it takes the rest of its room. */
static void add_in_prologue(struct guesses *guesses, struct walk *walk, const struct blob *blob,
                            struct position at)
{
    if (at.pc > blob->entry && has_saved_link(walk, at.sp + blob->frame_size))
        add_below(guesses, walk, at.sp + blob->frame_size);
    else if (at.pc > blob->entry && has_saved_link(walk, at.sp + PAIR))
        add_below(guesses, walk, at.sp + PAIR);
    else
        add_in_registers(guesses, walk, at, at.sp);
}

static struct guesses guess_method_callers(struct walk *walk, const struct site *site,
                                           struct position at)
{
    const struct blob *blob = site->blob;
    uint64_t end = at.sp + blob->frame_size;
    struct guesses guesses = {.search_from = end};
    struct outlook outlook = has_registers(walk, at) ? look_ahead(site, at) : (struct outlook){0};
    bool is_prologue = has_registers(walk, at) && at.pc < blob->frame_complete;
    /* An on-stack replacement has a second prologue. Other code may save the pair for a moment. */
    is_prologue |= outlook.will == SAVES && outlook.end >= at.sp && outlook.end <= end;
    if (outlook.will != UNKNOWN && (outlook.will != SAVES || is_prologue) && outlook.end >= at.sp)
        add_outlook(&guesses, walk, at, outlook);
    else if (is_prologue)
        add_in_prologue(&guesses, walk, blob, at);
    else if (instruction_at(site, -1) == PUSH_LEAF_PC ||
             (instruction_at(site, -2) == PUSH_LEAF_PC &&
              is_call_by_register(instruction_at(site, -1))))
        add_below(&guesses, walk, end + PAIR);
    else
        add_below(&guesses, walk, end);
    /* Slow paths that run after the frame is gone: of the poll at a return, and of exceptions. */
    if (has_registers(walk, at))
        add_in_registers(&guesses, walk, at, at.sp);
    return guesses;
}

/* The interpreter and its adapters keep the caller's sp in a register, and move their own. */
static void add_by_sender_sp(struct guesses *guesses, const struct walk *walk, struct position at,
                             struct position caller)
{
    for (int i = R19; i >= R13; i--) {
        caller.sp = walk->stack->spare.each[i];
        if (caller.sp % PAIR == 0 && caller.sp - at.sp + MAX_SMALL_FRAME <= 2 * MAX_SMALL_FRAME)
            guesses_add(guesses, caller);
    }
}

static struct guesses guess_stub_callers(struct walk *walk, const struct site *site,
                                         struct position at, bool is_linked)
{
    struct guesses guesses = {.search_from = at.sp};
    is_linked = is_linked && at.fp - at.sp < MAX_SMALL_FRAME;
    if (has_registers(walk, at)) {
        add_outlook(&guesses, walk, at, look_ahead(site, at));
        if (instruction_at(site, 0) == LINK_FRAME)
            add_below(&guesses, walk, at.sp + PAIR);
        /* It has no frame if it has neither saved its return address nor made a call. */
        uint64_t link = walk->stack->link & ADDRESS_BITS;
        if (!(is_linked && has_saved_link(walk, at.fp + PAIR))) {
            add_in_registers(&guesses, walk, at, at.sp);
            if (site->blob->kind == BLOB_DISPATCH)
                add_by_sender_sp(&guesses, walk, at, (struct position){.pc = link, .fp = at.fp});
        }
    }
    if (is_linked) {
        add_below(&guesses, walk, at.fp + PAIR);
        /* Below the link lies room for saved registers, where return addresses are stale. */
        guesses.search_from = at.fp + WORD;
    }
    if (site->blob->frame_size)
        add_below(&guesses, walk, at.sp + site->blob->frame_size);
    /* A few push registers without making a frame. */
    for (uint64_t pushed = PAIR; has_registers(walk, at) && pushed <= 4 * PAIR; pushed *= 2)
        add_in_registers(&guesses, walk, at, at.sp + pushed);
    return guesses;
}

static struct guesses guess_entry_callers(struct walk *walk, const struct layout *layout,
                                          struct position at)
{
    struct guesses guesses = {0};
    struct position caller = {.pc = walk->stack->link & ADDRESS_BITS, .fp = at.fp};
    struct interpreted_frame frame = {0};
    bool is_whole = at.fp >= at.sp && frame_read_interpreted(walk, layout, at.fp, &frame);
    bool is_own = frame.method == walk->stack->spare.each[METHOD];
    if (is_own && at.fp - at.sp <= FIXED_FRAME && has_saved_link(walk, at.fp + PAIR))
        caller.fp = frame.caller.fp;
    else if (is_own && is_whole && !frame.call_sp)
        return guesses;
    add_by_sender_sp(&guesses, walk, at, caller);
    return guesses;
}

/* A return runs `mov x20, sender sp; mov sp, x29; ldp x29, x30, [sp], #16; and sp, x20; ret`. */
static struct guesses guess_exit_callers(struct walk *walk, const struct site *site,
                                         struct position at)
{
    struct guesses guesses = {0};
    uint64_t sender_sp = walk->stack->spare.each[OPERANDS] & ~(uint64_t)(PAIR - 1);
    if (at.sp == at.fp)
        add_below(&guesses, walk, at.fp + PAIR);
    for (int i = 0; i < 3 && !guesses.count; i++)
        if (instruction_at(site, i) == RESTORE_SP || instruction_at(site, i) == RET)
            add_in_registers(&guesses, walk, at, sender_sp);
    guesses.callers[0].sp = sender_sp;
    return guesses;
}

const struct processor arm64_code = {
    .bytecode_slot = 9,
    .call_wrapper_slot = 8,
    .bytecode_register = BYTECODE,
    .method_register = METHOD,
    .frames_overlap = true,
    .max_call_padding = 1024,
    .graal_handler_size = 4,
    .text_of_case = text_of_case,
    .follows_call = follows_call,
    .frameless_caller = frameless_caller,
    .guess_method_callers = guess_method_callers,
    .guess_stub_callers = guess_stub_callers,
    .guess_entry_callers = guess_entry_callers,
    .guess_exit_callers = guess_exit_callers,
};
