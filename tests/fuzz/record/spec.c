/* The language of --trace. The kernel programs trust the rule that comes out. */
#include "record/trace/probe.h"
#include "record/trace/values.h"
#include "tests/fuzz/fuzz.h"

static void check_value(struct trace_value *value, const void *unused)
{
    (void)unused;
    EXPECT(value->slot < SLOT_COUNT && value->length_slot < SLOT_COUNT);
}

static void check_rule(const struct trace_rule *rule)
{
    EXPECT(rule->term_count <= MAX_TRACE_TERMS && rule->value_count <= MAX_TRACE_VALUES);
    for (unsigned i = 0; i < rule->term_count; i++) {
        const unsigned next[] = {rule->terms[i].if_true, rule->terms[i].if_false};
        for (size_t k = 0; k < COUNT_OF(next); k++)
            EXPECT((i < next[k] && next[k] < rule->term_count) || next[k] == TERM_ACCEPT ||
                   next[k] == TERM_REJECT);
        EXPECT(rule->terms[i].pattern_size <= MAX_TRACE_PATTERN);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct spec spec;
    static FILE *nowhere;
    EXPECT(nowhere || (nowhere = fopen("/dev/null", "w")));
    char *text = fuzz_text(data, size);
    if (probe_read(text, &spec)) {
        EXPECT(spec.error_at <= strlen(text));
        probe_point_at_mistake(&spec, nowhere);
    } else {
        struct buffer shown = {0};
        check_rule(&spec.rule);
        spec_each_value(&spec, check_value, NULL);
        /* The input also stands in for the values that a hit kept. */
        EXPECT(!trace_values_text(&spec, (const char *)data, size, &shown) ||
               fuzz_is_utf8(buffer_text(&shown)));
        buffer_free(&shown);
    }
    free(text);
    return 0;
}
