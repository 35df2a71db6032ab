/* What `stallrec top` and triggers make of a row. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/output/stall.h"

static void the_hypervisor_is_a_rival_but_no_thread(void **state)
{
    (void)state;
    struct wait_row wait = {.dur = 1, .cause = "run_queue", .rival_tid = RIVAL_IS_HYPERVISOR};
    struct stall stall;
    assert_true(stall_of_row(&wait_type, &wait, &stall));
    assert_int_equal(stall.rival_tid, 0);
    assert_string_equal(stall.rival, "hypervisor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_hypervisor_is_a_rival_but_no_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
