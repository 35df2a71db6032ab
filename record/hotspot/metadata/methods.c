#include "record/hotspot/metadata/methods.h"

#include <string.h>

#include "common/intern.h"
#include "common/units.h"
#include "record/hotspot/metadata/classes.h"

enum {
    HUGE_METHOD_LIMIT = 8000, /* bytes; fixed in a product build of HotSpot */
    BYTECODE_IFEQ = 0x99,     /* the first branch */
    BYTECODE_GOTO = 0xa7,
    MAX_METHODS = 60000,
    MAX_FRAMES = 300000,
    MAX_LINE_TABLE = 256 * 1024
};

#define IS_BETWEEN (UINT64_C(1) << 63) /* in a key of `frames`, which then has two bcis */

/* Redefining a class frees its old methods without moving the epoch. */
#define RECHECK_TIME (2 * SECOND)

struct methods {
    struct vm vm;
    struct epochs epochs;
    struct encoder *encoder;
    uint64_t loads;
    int64_t loaded_by_ts; /* that count had been reached by then */
    struct idmap by_address;
    struct idmap frames; /* by a method's id, a kind and a bci */
    uint32_t last_id;
    struct intern texts;
    struct buffer name, file; /* scratch */
};

struct methods *methods_new(struct vm vm, struct epochs epochs, struct encoder *encoder)
{
    struct methods *methods = xcalloc(1, sizeof *methods);
    *methods = (struct methods){.vm = vm, .epochs = epochs, .encoder = encoder};
    return methods;
}

static void forget_all(struct methods *methods)
{
    IDMAP_FOR_EACH (entry, &methods->by_address) {
        free(((struct method *)entry->pointer)->line_table);
        free(entry->pointer);
    }
    idmap_free(&methods->by_address);
    idmap_free(&methods->frames);
    methods->last_id = 0;
    intern_free(&methods->texts);
}

void methods_free(struct methods *methods)
{
    if (!methods)
        return;
    forget_all(methods);
    buffer_free(&methods->name);
    buffer_free(&methods->file);
    free(methods);
}

void methods_trim(struct methods *methods)
{
    if (methods->last_id > MAX_METHODS || methods->frames.count > MAX_FRAMES ||
        intern_count(&methods->texts) > (size_t)2 * MAX_METHODS)
        forget_all(methods);
}

/* A method's unchanging part, and its class's. */
struct method_parts {
    uint64_t constants_address, pool_address, klass;
    struct copy constants, pool;
};

static bool read_name(struct vm vm, uint64_t address, struct method_parts *parts,
                      struct buffer *out)
{
    const struct layout *at = vm.at;
    parts->constants_address =
        address % 8 ? 0 : memory_u64(vm.memory, address + at->method_constants);
    if (!memory_copy(vm.memory, parts->constants_address, at->const_size, &parts->constants))
        return false;
    parts->pool_address = copy_number(&parts->constants, at->const_pool, 8);
    if (!memory_copy(vm.memory, parts->pool_address, at->pool_size, &parts->pool))
        return false;
    parts->klass = copy_number(&parts->pool, at->pool_holder, 8);
    uint64_t index = copy_number(&parts->constants, at->const_name, 2);
    if (index >= copy_number(&parts->pool, at->pool_length, 4) ||
        !class_name_append(vm, parts->klass, out))
        return false;
    buffer_append(out, ".", 1);
    return symbol_append(vm, pool_symbol(vm, parts->pool_address, index), out);
}

bool method_name_append(struct vm vm, uint64_t address, struct buffer *out)
{
    struct method_parts parts;
    return read_name(vm, address, &parts, out);
}

static bool read_method(struct methods *methods, uint64_t address, struct method *method)
{
    struct vm vm = methods->vm;
    const struct layout *at = vm.at;
    struct method_parts parts;
    methods->name.size = methods->file.size = 0;
    if (!read_name(vm, address, &parts, &methods->name))
        return false;
    uint64_t file_index = at->pool_source_file != ABSENT
                              ? copy_number(&parts.pool, at->pool_source_file, 2)
                          : at->class_source_file != ABSENT
                              ? memory_number(vm.memory, parts.klass + at->class_source_file, 2)
                              : 0;
    bool has_file =
        symbol_append(vm, pool_symbol(vm, parts.pool_address, file_index), &methods->file);
    *method = (struct method){
        .name = intern_keep(&methods->texts, buffer_text(&methods->name)),
        .file = has_file ? intern_keep(&methods->texts, buffer_text(&methods->file)) : NULL,
        .pool = parts.pool_address,
        .name_index = (uint32_t)copy_number(&parts.constants, at->const_name, 2),
        .bytecodes = parts.constants_address + at->const_size,
        .bytecode_size = (uint32_t)copy_number(&parts.constants, at->const_code_size, 2),
    };
    uint64_t table_size = 8 * copy_number(&parts.constants, at->const_words, 4) - at->const_size -
                          method->bytecode_size;
    if (copy_number(&parts.constants, at->const_flags, 2) & at->const_has_lines &&
        table_size <= MAX_LINE_TABLE)
        method->line_table_size = (uint32_t)table_size;
    return true;
}

void methods_refresh(struct methods *methods, int64_t now)
{
    uint64_t loads = memory_u64(methods->epochs.memory, methods->epochs.loads_address);
    if (loads != methods->loads)
        methods->loaded_by_ts = now;
    methods->loads = loads;
}

bool methods_epoch_holds(const struct methods *methods, struct moment when)
{
    struct memory *memory = methods->epochs.memory;
    if (memory_u32(memory, methods->epochs.address) - when.epoch <= methods->epochs.slack)
        return !memory->gone;
    /* Classes have gone, but only one that was loaded since can have taken their memory. */
    return methods->loads && methods->loaded_by_ts <= when.ts &&
           memory_u64(memory, methods->epochs.loads_address) == methods->loads;
}

/* While no class has been unloaded, a constant pool still means what it did. */
static bool is_unchanged(struct vm vm, uint64_t address, const struct method *method)
{
    struct copy constants;
    uint64_t constants_address = memory_u64(vm.memory, address + vm.at->method_constants);
    return constants_address + vm.at->const_size == method->bytecodes &&
           memory_copy(vm.memory, constants_address, vm.at->const_size, &constants) &&
           copy_number(&constants, vm.at->const_pool, 8) == method->pool &&
           copy_number(&constants, vm.at->const_name, 2) == method->name_index &&
           copy_number(&constants, vm.at->const_code_size, 2) == method->bytecode_size;
}

struct method *methods_find(struct methods *methods, uint64_t address, struct moment when)
{
    struct method *known = idmap_get_pointer(&methods->by_address, address), found;
    if (known && epoch_is_before(when.epoch + methods->epochs.slack, known->since))
        return NULL;
    bool covered = known && !epoch_is_before(known->until, when.epoch);
    if (covered && when.ts - known->checked_ts < RECHECK_TIME)
        return known;
    if (covered && is_unchanged(methods->vm, address, known)) {
        known->checked_ts = when.ts;
        return known;
    }
    if (!read_method(methods, address, &found))
        return covered && methods->vm.memory->gone ? known : NULL;

    if (!known || known->name != found.name || known->bytecodes != found.bytecodes ||
        known->bytecode_size != found.bytecode_size) {
        if (!methods_epoch_holds(methods, when))
            return NULL;
        if (known)
            free(known->line_table);
        else
            idmap_set_pointer(&methods->by_address, address, known = xcalloc(1, sizeof *known));
        *known = found;
        known->id = ++methods->last_id;
        known->since = known->until = when.epoch;
    }
    if (epoch_is_before(known->until, when.epoch))
        known->until = when.epoch;
    known->checked_ts = when.ts;
    return known;
}

static uint32_t unzigzag(uint32_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

struct lines {
    int least, most;
};

/*
 * Those of the bytecodes from `bci` to `last`, or zeroes. The first has the line of the nearest
 * entry at or before it, as Method::line_number_from_bci() gives it.
 */
static struct lines lines_of(struct methods *methods, struct method *method, uint32_t bci,
                             uint32_t last)
{
    if (!method->line_table_size || bci >= method->bytecode_size)
        return (struct lines){0};
    if (!method->line_table) {
        method->line_table = xcalloc(method->line_table_size, 1);
        memory_read(methods->vm.memory, method->bytecodes + method->bytecode_size,
                    method->line_table, method->line_table_size);
    }
    struct packed stream =
        packed_stream(methods->vm.at, method->line_table, method->line_table_size);
    uint32_t at = 0, line = 0, best_at = 0, best_line = 0, least = UINT32_MAX, most = 0;
    for (uint8_t step; (step = packed_byte(&stream));) {
        at += step == 0xff ? unzigzag(packed_number(&stream)) : (uint32_t)step >> 3;
        line += step == 0xff ? unzigzag(packed_number(&stream)) : step & 7U;
        if (at <= bci && at >= best_at) {
            best_at = at;
            best_line = line;
        }
        if (at > bci && at <= last) {
            least = MIN_OF(least, line);
            most = MAX_OF(most, line);
        }
        if (at == bci && bci == last)
            break;
    }
    most = MAX_OF(most, best_line);
    return most <= UINT16_MAX ? (struct lines){(int)MIN_OF(least, best_line), (int)most}
                              : (struct lines){0};
}

static int line_at(struct methods *methods, struct method *method, int bci)
{
    return bci == NO_BCI
               ? 0
               : lines_of(methods, method, (uint32_t)MAX_OF(bci, 0), (uint32_t)MAX_OF(bci, 0))
                     .least;
}

/* Where the loop begins whose last bytecode is at `bci`; or else `bci`. */
static int loop_start(const struct methods *methods, const struct method *method, int bci)
{
    uint8_t code[3];
    if ((uint32_t)bci + sizeof code > method->bytecode_size ||
        !memory_read(methods->vm.memory, method->bytecodes + (uint32_t)bci, code, sizeof code))
        return bci;
    int jump = (int16_t)(code[1] << 8 | code[2]);
    return code[0] >= BYTECODE_IFEQ && code[0] <= BYTECODE_GOTO && jump < 0 ? MAX_OF(bci + jump, 0)
                                                                            : bci;
}

uint32_t methods_frame(struct methods *methods, struct method *method, int bci,
                       enum frame_kind kind, unsigned notes)
{
    if (kind == FRAME_INTERPRETED && method->bytecode_size > HUGE_METHOD_LIMIT)
        notes |= NOTE_TOO_LARGE;
    uint64_t key = (uint64_t)method->id << 32 | notes << 28 | (uint32_t)kind << 24 |
                   ((uint32_t)bci & 0xffffff);
    uint32_t frame = (uint32_t)idmap_get(&methods->frames, key);
    if (!frame) {
        frame = encoder_frame_of(methods->encoder,
                                 &(struct frame_row){.name = method->name,
                                                     .kind = kind,
                                                     .file = method->file,
                                                     .line = line_at(methods, method, bci),
                                                     .notes = notes});
        idmap_set(&methods->frames, key, frame);
    }
    return frame;
}

uint32_t methods_frame_between(struct methods *methods, struct method *method, const int bcis[2],
                               enum frame_kind kind)
{
    int one = MAX_OF(bcis[0], 0), other = MAX_OF(bcis[1], 0);
    uint64_t key = IS_BETWEEN | (uint64_t)method->id << 40 | (uint64_t)kind << 36 |
                   (uint64_t)one << 18 | (uint64_t)other;
    uint32_t frame = (uint32_t)idmap_get(&methods->frames, key);
    if (frame)
        return frame;
    int first = MIN_OF(loop_start(methods, method, one), loop_start(methods, method, other));
    struct lines lines = lines_of(methods, method, (uint32_t)first, (uint32_t)MAX_OF(one, other));
    frame = encoder_frame_of(methods->encoder, &(struct frame_row){.name = method->name,
                                                                   .kind = kind,
                                                                   .file = method->file,
                                                                   .from_line = lines.least,
                                                                   .to_line = lines.most,
                                                                   .notes = NOTE_APPROXIMATE});
    idmap_set(&methods->frames, key, frame);
    return frame;
}
