/* The language of --trace. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/alloc.h"
#undef fail /* cmocka has one too */
#include "common/error.h"
#include "record/trace/probe.h"
#include "record/trace/system_calls.h"

static struct spec spec;

static void probes_are_split_into_names(void **state)
{
    (void)state;
    static const struct {
        const char *text, *label, *scope, *name;
        enum trace_action action;
    } cases[] = {
        {" syscall:write ", "syscall:write", "", "write", TRACE_SHOW},
        {"usdt:hotspot:gc__begin count", "usdt:hotspot:gc__begin", "hotspot", "gc__begin",
         TRACE_COUNT_STACKS},
        {"func:/a/b.so:A::f(int, long) count arg1", "func:/a/b.so:A::f(int, long)", "/a/b.so",
         "A::f(int, long)", TRACE_COUNT_VALUES},
        {"func:stdc++:'operator new' show arg1", "func:stdc++:'operator new'", "stdc++",
         "operator new", TRACE_SHOW},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(probe_read(cases[i].text, &spec), 0);
        assert_string_equal(spec.label, cases[i].label);
        assert_string_equal(spec.scope, cases[i].scope);
        assert_string_equal(spec.name, cases[i].name);
        assert_int_equal(spec.rule.action, cases[i].action);
    }
    assert_int_equal(system_call_number("openat"), SYS_openat);
    assert_int_equal(system_call_number("mmap"), SYS_mmap);
}

/* Follows the terms, of which the Nth is true if bit N of `truths` is set. */
static bool accepts(unsigned truths)
{
    unsigned at = 0;
    while (at < MAX_TRACE_TERMS)
        at = truths >> at & 1 ? spec.rule.terms[at].if_true : spec.rule.terms[at].if_false;
    return at == TERM_ACCEPT;
}

static void conditions_bind_as_in_c(void **state)
{
    (void)state;
    for (unsigned truths = 0; truths < 16; truths++) {
        bool a = truths & 1, b = truths & 2, c = truths & 4, d = truths & 8;
        assert_int_equal(spec_parse("func:c:f if arg1>0||arg2>0&&!arg3>0 or arg4&4", &spec), 0);
        assert_int_equal(accepts(truths), a || (b && !c) || d);
        assert_int_equal(
            spec_parse("func:c:f if not (arg1>0 or str(arg2)!='x') and ((arg3&3)==1 || !!arg4<0)",
                       &spec),
            0);
        assert_int_equal(accepts(truths), !(a || !b) && (c || d));
    }
}

static void constants_have_their_values(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t number;
    } cases[] = {
        {"syscall:read if arg1 == -100", -100},
        {"syscall:read if arg1 == 0xFf", 255},
        {"syscall:read if dur > 1.5ms", 1500000},
        {"syscall:read if ret == ENOENT", -ENOENT},
        {"syscall:read if ret == -EAGAIN", -EAGAIN},
        {"syscall:read if ret > -9223372036854775808", INT64_MIN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(spec_parse(cases[i].text, &spec), 0);
        assert_int_equal(spec.rule.terms[0].number, cases[i].number);
    }
    assert_int_equal(spec_parse("syscall:read if str(arg2) == \"a\\n\\x00\\\"\"", &spec), 0);
    assert_int_equal(spec.rule.terms[0].pattern_size, 4);
    assert_memory_equal(spec.rule.terms[0].pattern, "a\n\0\"", 4);
}

static void mistakes_name_their_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "column 1: expected syscall:NAME"},
        {"kprobe:vfs_read", "column 1: expected syscall:NAME"},
        {"syscall:wirte", "column 9: there is no system call 'wirte'; did you mean write"},
        {"usdt:hotspot", "column 13: expected ':' and the name of a probe"},
        {"syscall:write when", "column 15: expected if, show or count, not 'when'"},
        {"syscall:write if arg7 == 1", "column 18: expected arg1 to arg6"},
        {"syscall:write if arg1 = 1", "column 23: expected ==, !="},
        {"syscall:write if (arg1 == 1", "column 28: expected ')'"},
        {"syscall:write if str(arg2) == \"é", "column 31: this string has no closing quote"},
        {"syscall:write if str(arg2) == \"é\" x", "column 35: expected &&"},
        {"syscall:write if dur > 5", "column 24: "},
        {"syscall:write if arg1 == 99999999999999999999", "column 26: 9"},
        {"syscall:write if ret == ENOENTT",
         "column 25: there is no errno ENOENTT; did you mean ENOENT"},
        {"syscall:write show", "column 19: expected arg1"},
        {"syscall:exit show ret", "column 19: exit does not return"},
        {"func:c:read show ret", "column 18: only a system call has ret"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(probe_read(cases[i][0], &spec), -EINVAL);
        char start[128];
        snprintf(start, sizeof start, "%.*s", (int)strlen(cases[i][1]), error_message());
        assert_string_equal(start, cases[i][1]);
    }
}

/* Each byte of a SPEC is replaced by each other one, with NUL to cut it short. */
static void damaged_specs_are_refused_or_sound(void **state)
{
    (void)state;
    static const char whole[] = "syscall:write if !(arg1&3)==1 || str(arg2,ret) contains 'a\\x41' "
                                "and dur>=1ms count int(arg1), str(arg2)";
    assert_int_equal(spec_parse(whole, &spec), 0);
    for (size_t at = 0; whole[at]; at++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[sizeof whole];
            memcpy(text, whole, sizeof text);
            text[at] = (char)byte;
            bool is_sound = spec_parse(text, &spec) == 0;
            assert_true(spec.error_at <= strlen(text));
            for (unsigned i = 0; is_sound && i < spec.rule.term_count; i++)
                assert_true(spec.rule.terms[i].if_true > i && spec.rule.terms[i].if_false > i);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_are_split_into_names),
        cmocka_unit_test(conditions_bind_as_in_c),
        cmocka_unit_test(constants_have_their_values),
        cmocka_unit_test(mistakes_name_their_column),
        cmocka_unit_test(damaged_specs_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
