#include "suite.h"

#include <errno.h>

int main(void)
{
    TCase *tests = tcase_create("tests");
    tcase_set_timeout(tests, 900); /* Catches a hang; speed belongs in the benchmarks. */
    add_tests(tests);

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
