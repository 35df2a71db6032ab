/*
 * The one place that chooses by processor, for the kernel programs and the recorder alike. What
 * HotSpot generates for each is behind record/hotspot/code/processor.h.
 */
#pragma once

/* clang-format off */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)

#define PROCESSOR_CODE arm64_code
#define PROCESSOR_JDK_FOLDER "aarch64"
#define ADDRESS_BITS ((1ULL << 48) - 1) /* above them, pointer authentication */
#define STORES_KEEP_ORDER 0
#define Z_ADDRESS_SHIFT(remap_bit) 16

#define THREAD_LOCAL_BASE uw.tp_value
#define BASE_IS_PTHREAD 0

/* DWARF's numbers, and places in a signal's frame. */
enum { DWARF_FP = 29, DWARF_SP = 31, SIGNAL_FP_AT = 544, SIGNAL_SP_AT = 560, SIGNAL_PC_AT = 568 };

typedef struct user_pt_regs user_registers;
#define CALL_ARGUMENTS(r) (r)->regs[0], (r)->regs[1], (r)->regs[2], (r)->regs[3], (r)->regs[4], (r)->regs[5]
#define FUNCTION_ARGUMENTS CALL_ARGUMENTS
#define IS_32_BIT(r) ((r)->pstate & 0x10)
/* In the kernel's pt_regs, orig_x0 and then syscallno follow the user's registers. */
#define SYSTEM_CALL_NUMBER(r) ({ \
    int number_ = -1; \
    bpf_probe_read_kernel(&number_, sizeof number_, (const __u64 *)((r) + 1) + 1); \
    number_; })
#define LINK_REGISTER(r) (r)->regs[30]
#define SPARE_REGISTERS(r) (r)->regs[12], (r)->regs[13], (r)->regs[19], (r)->regs[20], (r)->regs[22]

#else

#define PROCESSOR_CODE x86_64_code
#define PROCESSOR_JDK_FOLDER "amd64"
#define ADDRESS_BITS (~0ULL)
#define STORES_KEEP_ORDER 1
#define Z_ADDRESS_SHIFT(remap_bit) ((remap_bit) + 1)

#define THREAD_LOCAL_BASE fsbase
#define BASE_IS_PTHREAD 1

enum { DWARF_FP = 6, DWARF_SP = 7, SIGNAL_FP_AT = 120, SIGNAL_SP_AT = 160, SIGNAL_PC_AT = 168 };

typedef struct pt_regs user_registers;
#define CALL_ARGUMENTS(r) (r)->rdi, (r)->rsi, (r)->rdx, (r)->r10, (r)->r8, (r)->r9
#define FUNCTION_ARGUMENTS(r) (r)->rdi, (r)->rsi, (r)->rdx, (r)->rcx, (r)->r8, (r)->r9
#define IS_32_BIT(r) ((__u16)(r)->cs == 0x23)
#define SYSTEM_CALL_NUMBER(r) (int)(r)->orig_rax
#define LINK_REGISTER(r) 0
#define SPARE_REGISTERS(r) (r)->rax, (r)->rbx, (r)->r13

#endif
/* clang-format on */
