#include "record/native/instructions.h"

#include <elf.h>
#include <string.h>

#include "common/alloc.h"

enum {
    MAX_X86_SIZE = 15,
    X86_ROOM = 48, /* more than decode_x86() can read of any bytes */
};

/*
 * What follows each opcode, 16 to a line, as in the opcode maps of Intel's manual.
 *   .  nothing     b  a byte     w  two     z  two or four, by operand size     q  up to eight
 *   d  four        m  ModRM      B, Z  ModRM and then b or z     t, T  likewise for TEST only
 *   p  it is a prefix            r  it is REX                    ?  not decoded here
 */
/* clang-format off */
static const char one_byte_forms[] =
    "mmmmbz??mmmmbz??" "mmmmbz??mmmmbz??" "mmmmbzp?mmmmbzp?" "mmmmbzp?mmmmbzp?"
    "rrrrrrrrrrrrrrrr" "................" "???mppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZ?Bmmmmmmmmmmm?" "..........?....." "????....bz......" "bbbbbbbbqqqqqqqq"
    "BBw.??BZ?.w..b?." "mmmm???.mmmmmmmm" "bbbbbbbbdd?b...." "p.pp..tT......mm";
static const char two_byte_forms[] =
    "?????.?????.?m??" "mmmmmmmmmmmmmmmm" "????????mmmmmmmm" "?.??????????????"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.????mmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBm??...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmm?";
/* clang-format on */
_Static_assert(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257, "one for each opcode");

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Where an instruction of `size` bytes points, whose last four are a displacement. */
static uint64_t relative_to_end(struct code code, size_t size)
{
    return code.address + size + (uint64_t)(int32_t)word_at(code.bytes + size - 4);
}

/* With its SIB byte and displacement. */
static size_t modrm_size(const uint8_t *at)
{
    unsigned mode = at[0] >> 6, memory = at[0] & 7;
    bool has_sib = mode != 3 && memory == 4;
    bool lacks_base = mode == 0 && (has_sib ? at[1] & 7 : memory) == 5;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

/* Steps over an opcode with its escape bytes or its VEX prefix, and gives its form. */
static int read_opcode(const uint8_t **cursor)
{
    const uint8_t *at = *cursor;
    unsigned map = 0; /* numbered as by VEX */
    if (at[0] == 0x0f) {
        map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        at += map == 1 ? 1 : 2;
    } else if (at[0] == 0xc5 || at[0] == 0xc4) {
        map = at[0] == 0xc5 ? 1 : at[1] & 0x1f;
        at += at[0] == 0xc5 ? 2 : 3;
    }
    bool is_plain = at == *cursor;
    *cursor = at + 1;
    return is_plain   ? one_byte_forms[*at]
           : map == 1 ? two_byte_forms[*at]
           : map == 2 ? 'm'
           : map == 3 ? 'B'
                      : '?';
}

static struct instruction decode_x86(struct code code)
{
    uint8_t bytes[X86_ROOM] = {0};
    memcpy(bytes, code.bytes, MIN_OF(code.size, MAX_X86_SIZE));
    const uint8_t *at = bytes;
    bool is_short = false, is_wide = false;
    for (; one_byte_forms[*at] == 'p'; at++)
        is_short |= *at == 0x66;
    if (one_byte_forms[*at] == 'r')
        is_wide = *at++ & 8;
    const uint8_t *opcode = at;
    int form = read_opcode(&at);
    if (form == 't' || form == 'T')
        form = *at >> 3 & 6 ? 'm' : form == 't' ? 'B' : 'Z';
    size_t operand_size = is_short && !is_wide ? 2 : 4;
    if (strchr("mBZ", form))
        at += modrm_size(at);
    at += strchr("bB", form)   ? 1
          : strchr("zZ", form) ? operand_size
          : form == 'q'        ? (is_wide ? 8 : operand_size)
          : form == 'w'        ? 2
          : form == 'd'        ? 4
                               : 0;
    size_t size = (size_t)(at - bytes);
    if (strchr("?pr", form) || size > MIN_OF(code.size, MAX_X86_SIZE))
        return (struct instruction){0};
    return (struct instruction){size, opcode[0] == 0xe8 ? relative_to_end(code, size) : 0,
                                opcode[0] == 0xff && opcode[1] == 0x15 ? relative_to_end(code, size)
                                                                       : 0};
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t slot_of_x86_stub(struct code code)
{
    size_t at = code.size >= 4 && word_at(code.bytes) == 0xfa1e0ff3 ? 4 : 0;
    at += at < code.size && code.bytes[at] == 0xf2;
    bool jumps = at + 6 <= code.size && code.bytes[at] == 0xff && code.bytes[at + 1] == 0x25;
    return jumps ? relative_to_end(code, at + 6) : 0;
}

static uint64_t sign_extended(uint64_t value, int bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static struct instruction decode_arm64(struct code code)
{
    if (code.size < 4 || code.address % 4)
        return (struct instruction){0};
    uint32_t word = word_at(code.bytes);
    bool is_bl = word >> 26 == 0x25;
    return (struct instruction){4, is_bl ? code.address + 4 * sign_extended(word, 26) : 0, 0};
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t slot_of_arm64_stub(struct code code)
{
    if (code.size < 12)
        return 0;
    size_t at = word_at(code.bytes) == 0xd503245f ? 4 : 0;
    uint32_t adrp = word_at(code.bytes + at), ldr = word_at(code.bytes + at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extended((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return (((code.address + at) >> 12) + pages) * 4096 + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

const struct instruction_set *instruction_set_of(unsigned machine)
{
    static const struct instruction_set x86 = {decode_x86, slot_of_x86_stub},
                                        arm64 = {decode_arm64, slot_of_arm64_stub};
    return machine == EM_X86_64 ? &x86 : machine == EM_AARCH64 ? &arm64 : NULL;
}
