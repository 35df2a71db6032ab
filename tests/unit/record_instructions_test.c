/* The decoder that places uprobes. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/alloc.h"
#include "record/native/instructions.h"

#define CODE(text, address) \
    { \
        (const uint8_t *)(text), sizeof(text) - 1, address \
    }
#define CODE_AT(text, address) ((struct code)CODE(text, address))

static void x86_sizes(void **state)
{
    (void)state;
    static const struct code whole[] = {
        CODE("\xf3\x0f\x1e\xfa", 0),                     /* endbr64 */
        CODE("\x64\x48\x8b\x04\x25\x28\0\0\0", 0),       /* mov %fs:0x28, %rax */
        CODE("\x48\xb8\xe8\0\0\0\0\xff\x15\0", 0),       /* movabs, with calls in its operand */
        CODE("\x66\xc7\x45\xf0\x02\0", 0),               /* movw $2, -16(%rbp) */
        CODE("\x48\xc7\x84\x24\0\x01\0\0\x01\0\0\0", 0), /* movq $1, 256(%rsp) */
        CODE("\xf6\x07\x01", 0),                         /* testb $1, (%rdi) */
        CODE("\xf7\xd8", 0),                             /* neg %eax */
        CODE("\x0f\x85\x86\x04\0\0", 0),                 /* jne */
        CODE("\x66\x0f\x3a\x0f\xc1\x08", 0),             /* palignr */
        CODE("\xc5\xf8\x77", 0),                         /* vzeroupper */
        CODE("\xc4\xe2\x79\x00\x05\0\0\0\0", 0),         /* vpshufb 0(%rip) */
        CODE("\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0", 0),   /* a long nop */
    };
    const struct instruction_set *x86 = instruction_set_of(EM_X86_64);
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        struct instruction found = x86->decode(whole[i]);
        assert_int_equal(found.size, whole[i].size);
        assert_int_equal(found.target | found.slot, 0);
        for (struct code cut = whole[i]; --cut.size;)
            assert_int_equal(x86->decode(cut).size, 0);
    }
    assert_int_equal(x86->decode(CODE_AT("\x62\xf1\x7c\x48\x10\x07", 0)).size, 0); /* AVX-512 */
}

static void x86_calls(void **state)
{
    (void)state;
    const struct instruction_set *x86 = instruction_set_of(EM_X86_64);
    assert_int_equal(x86->decode(CODE_AT("\xe8\x92\xdb\xff\xff", 0x64f9)).target, 0x4090);
    assert_int_equal(x86->decode(CODE_AT("\xff\x15\xfc\x1a\x01\0", 0x54a6)).slot, 0x16fa8);
    assert_int_equal(x86->slot_of_stub(CODE_AT("\xff\x25\x5a\x50\x01\0", 0x4090)), 0x190f0);
    assert_int_equal(x86->slot_of_stub(CODE_AT("\xf3\x0f\x1e\xfa\xf2\xff\x25\x10\0\0\0", 0)), 27);
    assert_int_equal(x86->slot_of_stub(CODE_AT("\x55\x48\x89\xe5\x41\x57", 0)), 0);
}

static void arm64_calls(void **state)
{
    (void)state;
    const struct instruction_set *arm = instruction_set_of(EM_AARCH64);
    assert_int_equal(arm->decode(CODE_AT("\x55\xf9\xff\x97", 0x506c)).target, 0x35c0);
    assert_int_equal(arm->decode(CODE_AT("\x55\xf9\xff\x17", 0x506c)).target, 0); /* b, not bl */
    assert_int_equal(arm->decode(CODE_AT("\x55\xf9\xff\x97", 0x506e)).size, 0);
    struct code stub = CODE("\x70\x01\0\x90\x11\x62\x46\xf9\x10\x02\x33\x91", 0x35c0);
    assert_int_equal(arm->slot_of_stub(stub), 0x2fcc0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(x86_sizes), cmocka_unit_test(x86_calls),
                                       cmocka_unit_test(arm64_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
