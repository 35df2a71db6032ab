#include "record/native/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

enum saved_kind {
    SAVED_NOWHERE,
    SAVED_UNCHANGED,
    SAVED_ON_STACK,
    SAVED_ELSEWHERE,
};

static enum saved_kind find_saved(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return SAVED_ELSEWHERE;
    if (!count)
        return ops ? SAVED_NOWHERE : SAVED_UNCHANGED;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
        return SAVED_ELSEWHERE;
    *offset = (int32_t)ops[1].number;
    return SAVED_ON_STACK;
}

static struct unwind_rule rule_of_frame(Dwarf_Frame *frame, uint64_t address)
{
    struct unwind_rule rule = {0}, unusable = {0};
    bool is_signal;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    if (is_signal)
        return (struct unwind_rule){.kind = RULE_SIGNAL};
    enum saved_kind pc = find_saved(frame, return_register, &rule.pc_at);
    if (pc == SAVED_NOWHERE)
        return (struct unwind_rule){.kind = RULE_ROOT};
    Dwarf_Op *ops;
    size_t count;
    if (pc == SAVED_ELSEWHERE || find_saved(frame, DWARF_FP, &rule.fp_at) == SAVED_ELSEWHERE ||
        dwarf_frame_cfa(frame, &ops, &count))
        return unusable;

    if (count == 1 && ops[0].atom == DW_OP_bregx &&
        (ops[0].number == DWARF_SP || ops[0].number == DWARF_FP)) {
        rule.kind = ops[0].number == DWARF_SP ? RULE_FROM_SP : RULE_FROM_FP;
        rule.frame_size = (int32_t)ops[0].number2;
        return rule;
    }
    /* The linker's expression for a PLT: a word has been pushed from a given byte of each entry. */
    if (count == 9 && ops[0].atom == DW_OP_breg7 && ops[2].atom == DW_OP_lit15 &&
        ops[5].atom == DW_OP_ge) {
        rule.kind = RULE_FROM_SP;
        rule.frame_size = (int)(address & 15) >= ops[4].atom - DW_OP_lit0 ? 16 : 8;
        return rule;
    }
    return unusable;
}

struct unwind_rule cfi_rule(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    struct unwind_rule rule = {0};
    if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0)
        rule = rule_of_frame(frame, address);
    free(frame);
    return rule;
}

bool cfi_step(struct walk *walk, struct unwind_rule rule, struct position *at)
{
    struct position caller = {.fp = at->fp, .interrupted = rule.kind == RULE_SIGNAL};
    if (rule.kind == RULE_SIGNAL) {
        if (!walk_word(walk, at->sp + SIGNAL_PC_AT, &caller.pc) ||
            !walk_word(walk, at->sp + SIGNAL_SP_AT, &caller.sp) ||
            !walk_word(walk, at->sp + SIGNAL_FP_AT, &caller.fp))
            return false;
        walk->has_gaps = true;
        *at = caller;
        return true;
    }
    if (rule.kind == RULE_FRAME_POINTER)
        rule = (struct unwind_rule){RULE_FROM_FP, .frame_size = 16, .pc_at = -8, .fp_at = -16};
    caller.sp = (rule.kind == RULE_FROM_SP ? at->sp : at->fp) + (uint64_t)rule.frame_size;
    if (!rule.pc_at && at->pc == walk->stack->pc)
        caller.pc = walk->stack->link;
    else if (!rule.pc_at || caller.sp <= at->sp ||
             !walk_word(walk, caller.sp + (uint64_t)rule.pc_at, &caller.pc))
        return false;
    /* In an epilogue, the table can still name a slot that has been popped and was not copied. */
    uint64_t fp_slot = caller.sp + (uint64_t)rule.fp_at;
    if (rule.fp_at && fp_slot >= at->sp && !walk_saved_fp(walk, fp_slot, &caller.fp))
        return false;
    if (rule.pc_at)
        walk_mark(walk, caller.sp + (uint64_t)rule.pc_at);
    caller.pc &= ADDRESS_BITS;
    *at = caller;
    return true;
}
