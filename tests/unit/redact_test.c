/* That --redact has an answer for every text which a recording can hold. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* common/error.h has its own */

#include "analyze/pack/redact.h"

static void every_text_column_has_a_rule(void **state)
{
    (void)state;
    for (unsigned id = 0; id <= MAX_BLOCK_ID; id++) {
        const struct row_type *type = row_type_by_id(id);
        for (size_t i = 0; type && i < type->column_count; i++) {
            bool is_unclassified = column_is_text(&type->columns[i]) && !redact_has_rule(type, i);
            if (is_unclassified)
                print_error("%s.%s needs a rule in analyze/pack/redact.c\n", type->name,
                            type->columns[i].name);
            assert_false(is_unclassified);
        }
    }
}

static void a_column_without_a_rule_is_emptied(void **state)
{
    (void)state;
    const struct column column = {"note", COLUMN_TEXT};
    const struct row_type type = {MAX_BLOCK_ID, "new", "new_rows", &column, 1};
    struct row row = {&type, {{.text = "secret"}}};
    struct redactor *redactor = redactor_new();
    assert_true(redact_row(redactor, &row));
    assert_null(row.fields[0].text);
    redactor_free(redactor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_text_column_has_a_rule),
                                       cmocka_unit_test(a_column_without_a_rule_is_emptied)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
