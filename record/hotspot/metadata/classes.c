#include "record/hotspot/metadata/classes.h"

#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    MAX_SYMBOL = 2048,
    MAX_FIELD_BYTES = 16384,
    ARRAY_DATA_AT = 4
};

struct packed packed_stream(const struct layout *layout, const uint8_t *bytes, size_t size)
{
    return (struct packed){bytes, bytes + size, layout->class_field_stream != ABSENT, false};
}

uint8_t packed_byte(struct packed *stream)
{
    stream->failed |= stream->at >= stream->end;
    return stream->failed ? 0 : *stream->at++;
}

uint32_t packed_number(struct packed *stream)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint8_t byte = packed_byte(stream);
        number += (uint32_t)(byte - stream->excluded) << shift;
        if (byte < 192)
            break;
    }
    return stream->failed ? 0 : number;
}

/* Java writes a character beyond 16 bits as two surrogates of three bytes each. */
static void append_modified_utf8(struct buffer *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const uint8_t *b = bytes + i;
        if (size - i >= 6 && b[0] == 0xed && (b[1] & 0xf0) == 0xa0 && b[3] == 0xed &&
            (b[4] & 0xf0) == 0xb0) {
            text_append_utf8(out, 0x10000U + ((b[1] & 15U) << 16 | (b[2] & 63U) << 10 |
                                              (b[4] & 15U) << 6 | (b[5] & 63U)));
            i += 5;
        } else {
            buffer_append(out, b, 1);
        }
    }
}

bool symbol_append(struct vm vm, uint64_t symbol, struct buffer *out)
{
    uint8_t bytes[MAX_SYMBOL];
    size_t size = MIN_OF(memory_number(vm.memory, symbol + vm.at->symbol_length, 2), sizeof bytes);
    if (!symbol || !size || !memory_read(vm.memory, symbol + vm.at->symbol_body, bytes, size) ||
        memchr(bytes, 0, size))
        return false;
    append_modified_utf8(out, bytes, size);
    return true;
}

uint64_t pool_symbol(struct vm vm, uint64_t pool, uint64_t index)
{
    /* JDK 8 tags a Symbol in the pool with its lowest bit. */
    return index ? memory_u64(vm.memory, pool + vm.at->pool_size + 8 * index) & ~UINT64_C(1) : 0;
}

bool class_name_append(struct vm vm, uint64_t klass, struct buffer *out)
{
    size_t start = out->size;
    if (!symbol_append(vm, memory_u64(vm.memory, klass + vm.at->class_name), out))
        return false;
    char *name = buffer_text(out) + start;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    out->size = start + class_name_normalize(name);
    return true;
}

static const char *primitive_name(char letter)
{
    static const char *const names[] = {
        ['B'] = "byte", ['C'] = "char", ['D'] = "double", ['F'] = "float",
        ['I'] = "int",  ['J'] = "long", ['S'] = "short",  ['Z'] = "boolean"};
    return (uint8_t)letter < COUNT_OF(names) ? names[(uint8_t)letter] : NULL;
}

static void append_dotted(struct buffer *out, const char *symbol, size_t size, enum name_form form)
{
    size_t start = out->size;
    append_modified_utf8(out, (const uint8_t *)symbol, size);
    char *name = buffer_text(out) + start;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    if (form == NAME_STABLE)
        out->size = start + class_name_normalize(name);
    else if ((name = strstr(name, "+0x"))) /* a hidden class */
        *name = '/';
}

bool type_name_append(const char *symbol, size_t size, enum name_form form, struct buffer *out)
{
    size_t dimensions = 0;
    while (dimensions < size && symbol[dimensions] == '[')
        dimensions++;
    const char *element = symbol + dimensions;
    size -= dimensions;
    if (!size || memchr(element, 0, size))
        return false;
    if (!dimensions)
        append_dotted(out, element, size, form);
    else if (size > 2 && *element == 'L')
        append_dotted(out, element + 1, size - 1 - (element[size - 1] == ';'), form);
    else if (size == 1 && primitive_name(*element))
        buffer_append_text(out, primitive_name(*element));
    else
        return false;
    while (dimensions--)
        buffer_append_text(out, "[]");
    return true;
}

static bool is_named(struct vm vm, uint64_t pool, uint64_t index, const char *name)
{
    SCOPED(buffer) text = {0};
    return symbol_append(vm, pool_symbol(vm, pool, index), &text) &&
           strcmp(buffer_text(&text), name) == 0;
}

/* From JDK 21: name, signature, offset, access and flags, then a number for each of some flags. */
static uint32_t offset_in_stream(struct vm vm, uint64_t klass, uint64_t pool, const char *field)
{
    const uint64_t flags[] = {vm.at->field_initialized, vm.at->field_generic,
                              vm.at->field_contended, vm.at->field_flat, vm.at->field_null_marker};
    uint8_t bytes[MAX_FIELD_BYTES];
    uint64_t array = memory_u64(vm.memory, klass + vm.at->class_field_stream);
    size_t size = MIN_OF(memory_u32(vm.memory, array), sizeof bytes);
    if (!memory_read(vm.memory, array + ARRAY_DATA_AT, bytes, size))
        return 0;
    struct packed stream = packed_stream(vm.at, bytes, size);
    uint32_t count = packed_number(&stream);
    packed_number(&stream); /* the fields that the JVM injects, which come last */
    while (count-- && !stream.failed) {
        uint32_t values[5];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = packed_number(&stream);
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (flags[i] < 32 && values[4] >> flags[i] & 1)
                packed_number(&stream);
        if (is_named(vm, pool, values[0], field))
            return values[2];
    }
    return 0;
}

uint32_t class_field_offset(struct vm vm, uint64_t klass, const char *field)
{
    uint64_t pool = memory_u64(vm.memory, klass + vm.at->class_constants);
    if (vm.at->class_field_stream != ABSENT)
        return offset_in_stream(vm, klass, pool, field);

    struct {
        uint16_t access, name, signature, initial_value;
        uint32_t tagged_offset;
    } info;
    uint64_t first = memory_u64(vm.memory, klass + vm.at->class_fields) + ARRAY_DATA_AT;
    uint64_t count = memory_number(vm.memory, klass + vm.at->class_field_count, 2);
    for (uint64_t i = 0;
         i < count && memory_read(vm.memory, first + i * sizeof info, &info, sizeof info); i++)
        if (is_named(vm, pool, info.name, field))
            return info.tagged_offset >> 2;
    return 0;
}
