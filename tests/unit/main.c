/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

int main(void)
{
    Suite *suite = suite_create("src");
    TCase *cases = tcase_create("all");
    add_term_tests(cases);
    add_text_tests(cases);
    add_abridge_tests(cases);
    add_framer_tests(cases);
    add_analysis_tests(cases);
    add_tracking_tests(cases);
    add_scramble_tests(cases);
    add_bytes_tests(cases);
    add_telemetry_tests(cases);
    suite_add_tcase(suite, cases);

    SRunner *runner = srunner_create(suite);
    /* A fork for each test would repeat the leak check each time. */
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
