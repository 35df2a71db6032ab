#include "record/trace/values.h"

#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

/* An argument of this size is an address, and no count. */
#define LEAST_ADDRESS (INT64_C(1) << 40)

/* The bytes stay as they are, except those that a text column cannot hold. */
static void append_string(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += MAX_OF(length, 1)) {
        uint32_t code_point;
        length = bytes[at] ? text_decode_utf8(bytes + at, size - at, &code_point) : 0;
        if (length)
            buffer_append(out, bytes + at, length);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)bytes[at]);
    }
}

const char *trace_values_text(const struct spec *spec, const char *kept, size_t size,
                              struct buffer *out)
{
    struct trace_numbers numbers;
    size_t at = sizeof numbers;
    if (size < at)
        return NULL;
    memcpy(&numbers, kept, sizeof numbers);
    out->size = 0;
    for (unsigned i = 0; i < spec->rule.value_count; i++) {
        const struct trace_value *value = &spec->rule.values[i];
        int64_t number = numbers.each[i];
        buffer_append_text(out, i ? " " : "");
        if (trace_is_string(value)) {
            size_t length = MIN_OF((size_t)(number & STRING_SIZE_MASK), size - at);
            append_string(out, kept + at, length);
            at += length;
            buffer_append_text(out, number & STRING_IS_CUT          ? "…"
                                    : number & STRING_IS_NULL       ? "(null)"
                                    : number & STRING_IS_UNREADABLE ? "(unreadable)"
                                                                    : "");
        } else if (number >= LEAST_ADDRESS && value->slot != SLOT_DUR) {
            buffer_printf(out, "0x%" PRIx64, number);
        } else {
            buffer_printf(out, "%" PRId64, number);
        }
    }
    return buffer_text(out);
}
