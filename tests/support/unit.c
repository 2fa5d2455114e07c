#include "tests/support/unit.h"

int run_table(const char *group, CMUnitTestFunction test, const void *elements, size_t count,
              size_t size) {
    g_autofree struct CMUnitTest *tests = g_new0(struct CMUnitTest, count);
    for (size_t i = 0; i < count; i++) {
        char **element = (char **)((const char *)elements + i * size);
        tests[i] =
            (struct CMUnitTest){.name = *element, .test_func = test, .initial_state = element};
    }
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}
