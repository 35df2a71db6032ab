/* HotSpot's frames on x86-64, after frame_x86.hpp and the code that its compilers emit. */
#include <string.h>

#include "record/hotspot/code/processor.h"

/* The order of SPARE_REGISTERS. */
enum {
    RAX,
    RBX,
    R13
};

static bool follows_call(const struct site *site, uint64_t pc, uint64_t *target)
{
    const uint8_t *end = site->code + CODE_BEFORE;
    int32_t distance;
    memcpy(&distance, end - 4, sizeof distance);
    *target = end[-5] == 0xe8 ? pc + (uint64_t)distance : 0;
    /* Or `call` through a register, or through memory at a short or long offset from one. */
    return end[-5] == 0xe8 || (end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0) ||
           (end[-3] == 0xff && (end[-2] & 0xf8) == 0x50) ||
           (end[-6] == 0xff && (end[-5] & 0xf8) == 0x90);
}

/* What the first `lea register, [rip + distance]` within `size` bytes points to, or 0. */
static uint64_t first_address_loaded(struct memory *memory, uint64_t from, size_t size)
{
    struct copy code;
    memory_copy(memory, from, size + 7, &code);
    for (size_t i = 0; i + 7 <= code.size; i++)
        if (code.bytes[i] == 0x48 && code.bytes[i + 1] == 0x8d &&
            (code.bytes[i + 2] & 0xc7) == 0x05)
            return from + i + 7 + (uint64_t)(int32_t)copy_number(&code, i + 3, 4);
    return 0;
}

/* The function jumps through a table of offsets, each to an instruction that loads one text. */
static uint64_t text_of_case(struct memory *memory, uint64_t function, uint32_t index)
{
    uint64_t table = first_address_loaded(memory, function, 24);
    uint64_t target = table + (uint64_t)(int32_t)memory_u32(memory, table + 4 * (uint64_t)index);
    return table && target - function < MAX_SMALL_FRAME ? first_address_loaded(memory, target, 4)
                                                        : 0;
}

struct pattern {
    uint8_t start[3];
    uint8_t start_size, length;
};

static size_t match(const uint8_t *code, const struct pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memcmp(code, patterns[i].start, patterns[i].start_size) == 0)
            return patterns[i].length;
    return 0;
}

enum {
    PUSH_RBP = 0x55,
    POP_RBP = 0x5d,
    RET = 0xc3
};

/* Whether nothing but the safepoint poll stands between here and `ret`. */
static bool only_returns(const uint8_t *code)
{
    static const struct pattern polls[] = {
        {{0x49, 0x3b, 0xa7}, 3, 7},                       /* cmp rsp, [r15 + poll], from JDK 16 */
        {{0x49, 0x3b, 0x67}, 3, 4}, {{0x0f, 0x87}, 2, 6}, /* ja to the slow path */
        {{0x4d, 0x8b, 0x97}, 3, 7},                       /* mov r10, [r15 + poll page], JDK 11 */
        {{0x41, 0x85, 0x02}, 3, 3},                       /* test [r10], eax */
        {{0x85, 0x05}, 2, 6},                             /* test [poll page], eax, JDK 8 */
        {{0x49, 0xba}, 2, 10},                            /* mov r10, a far poll page */
        {{0xc5, 0xf8, 0x77}, 3, 3},                       /* vzeroupper */
    };
    size_t at = 0, length = 1;
    while (length && at < CODE_AFTER - 4 && code[at] != RET)
        at += length = match(code + at, polls, COUNT_OF(polls));
    return at < CODE_AFTER - 1 && code[at] == RET;
}

static bool links_frame(const uint8_t *code)
{
    static const struct pattern moves[] = {{{0x48, 0x8b, 0xec}, 3, 3},
                                           {{0x48, 0x89, 0xe5}, 3, 3}}; /* mov rbp, rsp */
    return match(code, moves, COUNT_OF(moves));
}

/* How much of an interrupted method's frame lies on the stack below its return address. */
static uint64_t built_size(const struct site *site, uint64_t pc)
{
    static const uint8_t stack_probe[] = {0x89, 0x84, 0x24}, subtract[] = {0x48, 0x83, 0xec},
                         subtract_long[] = {0x48, 0x81, 0xec};
    const struct blob *blob = site->blob;
    const uint8_t *code = site->code + CODE_BEFORE;
    uint64_t whole = blob->frame_size - WORD;
    if (pc <= blob->entry || only_returns(code))
        return 0;
    if (code[0] == POP_RBP && (only_returns(code + 1) || code[1] == 0xe9))
        return WORD;
    /* An on-stack replacement has a second prologue, beyond `frame_complete` or before it. */
    if (!memcmp(code, stack_probe, 3) && code[6] == 0xff)
        return 0;
    if (code[0] == PUSH_RBP && (pc < blob->frame_complete || code[1] == 0x48))
        return 0;
    if (pc >= blob->frame_complete && code[-1] != PUSH_RBP)
        return whole;
    if (links_frame(code))
        return WORD;
    uint32_t amount = code[3];
    if (!memcmp(code, subtract_long, 3))
        memcpy(&amount, code + 3, sizeof amount);
    else if (memcmp(code, subtract, 3) != 0)
        return whole;
    return amount <= whole ? whole - amount : whole;
}

/* A return address `size` bytes above sp, with the caller's frame pointer below it or still in rbp.
 */
static void add_at_depth(struct guesses *guesses, struct walk *walk, struct position at,
                         uint64_t size)
{
    struct position caller = {.sp = at.sp + size + WORD, .fp = at.fp};
    if (size ? frame_caller_below(walk, caller.sp, &caller) : walk_word(walk, at.sp, &caller.pc))
        guesses_add(guesses, caller);
}

/* The interpreter and its adapters keep the caller's sp in r13, and hold the return address in rax.
 */
static void add_by_sender_sp(struct guesses *guesses, struct walk *walk, struct position at)
{
    const __u64 *spare = walk->stack->spare.each;
    struct position caller = {.sp = spare[R13], .fp = at.fp};
    if (caller.sp - at.sp > MAX_SMALL_FRAME)
        return;
    if (walk_word(walk, at.sp, &caller.pc))
        guesses_add(guesses, caller);
    caller.pc = spare[RAX];
    guesses_add(guesses, caller);
    if (walk_word(walk, at.sp + WORD, &caller.pc))
        guesses_add(guesses, caller);
}

static bool frameless_caller(struct walk *walk, struct position at, struct position *caller)
{
    *caller = (struct position){.pc = walk_peek(walk, at.sp), .sp = at.sp + WORD, .fp = at.fp};
    return caller->pc;
}

static struct guesses guess_method_callers(struct walk *walk, const struct site *site,
                                           struct position at)
{
    struct guesses guesses = {.search_from = at.sp + site->blob->frame_size};
    uint64_t size = at.interrupted ? built_size(site, at.pc) : site->blob->frame_size - WORD;
    add_at_depth(&guesses, walk, at, size);
    /* C2 can make room first and save rbp after, so that the slot is not yet written. */
    if (guesses.count && at.interrupted && at.pc < site->blob->frame_complete &&
        site->code[CODE_BEFORE + 1] == 0x89)
        guesses.callers[0].fp = at.fp;
    /* Slow paths that run after the frame is gone: of the poll at a return, and of exceptions. */
    if (size && at.interrupted)
        add_at_depth(&guesses, walk, at, 0);
    return guesses;
}

static struct guesses guess_stub_callers(struct walk *walk, const struct site *site,
                                         struct position at, bool is_linked)
{
    struct guesses guesses = {.search_from = at.sp};
    const uint8_t *code = site->code + CODE_BEFORE;
    struct position caller;
    if (site->blob->kind == BLOB_DISPATCH && at.interrupted) {
        add_at_depth(&guesses, walk, at, 0);
        add_by_sender_sp(&guesses, walk, at);
    } else if (at.interrupted && (code[0] == PUSH_RBP || code[0] == RET)) {
        add_at_depth(&guesses, walk, at, 0);
    } else if (at.interrupted && links_frame(code)) {
        add_at_depth(&guesses, walk, at, WORD);
    }
    if (is_linked && at.fp - at.sp < MAX_SMALL_FRAME &&
        frame_caller_by_link(walk, at.fp, &caller)) {
        guesses_add(&guesses, caller);
        /* Below the link lies room for saved registers, where return addresses are stale. */
        guesses.search_from = at.fp + WORD;
    }
    if (site->blob->frame_size)
        add_at_depth(&guesses, walk, at, site->blob->frame_size - WORD);
    return guesses;
}

static struct guesses guess_entry_callers(struct walk *walk, const struct layout *layout,
                                          struct position at)
{
    (void)layout;
    struct guesses guesses = {0};
    uint64_t sender_sp = walk->stack->spare.each[R13];
    struct position caller;
    if (sender_sp - at.sp > MAX_SMALL_FRAME)
        return guesses;
    if (at.sp <= at.fp && at.fp < sender_sp && frame_caller_by_link(walk, at.fp, &caller)) {
        caller.sp = sender_sp;
        guesses_add(&guesses, caller);
    }
    add_by_sender_sp(&guesses, walk, at);
    return guesses;
}

/* A return runs `mov rbx, sender sp; leave; pop r13; mov rsp, rbx; jmp r13`. */
static struct guesses guess_exit_callers(struct walk *walk, const struct site *site,
                                         struct position at)
{
    (void)site;
    struct guesses guesses = {0};
    const __u64 *spare = walk->stack->spare.each;
    struct position caller = {.pc = spare[R13], .sp = spare[RBX], .fp = at.fp};
    if (caller.sp - at.sp > MAX_SMALL_FRAME)
        return guesses;
    guesses_add(&guesses, caller);
    if (walk_word(walk, at.sp, &caller.pc))
        guesses_add(&guesses, caller);
    return guesses;
}

const struct processor x86_64_code = {
    .bytecode_slot = 8,
    .call_wrapper_slot = 6,
    .bytecode_register = R13,
    .method_register = RBX,
    .max_call_padding = 320,
    .graal_handler_size = 5,
    .text_of_case = text_of_case,
    .follows_call = follows_call,
    .frameless_caller = frameless_caller,
    .guess_method_callers = guess_method_callers,
    .guess_stub_callers = guess_stub_callers,
    .guess_entry_callers = guess_entry_callers,
    .guess_exit_callers = guess_exit_callers,
};
