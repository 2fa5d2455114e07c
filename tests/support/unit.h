// CMocka, with what it needs included first.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" is not in: %s", part, text);                                          \
    } while (0)

// Takes a description of what went wrong, or NULL.
#define assert_no_failure(description)                                                             \
    do {                                                                                           \
        g_autofree char *failure = (description);                                                  \
        if (failure)                                                                               \
            fail_msg("%s", failure);                                                               \
    } while (0)

// Runs `test` on each element, as a test of its own that is named by the element's first member, a
// string. Returns the number of failures.
int run_table(const char *group, CMUnitTestFunction test, const void *elements, size_t count,
              size_t size);
#define RUN_TABLE(test, array) run_table(#test, test, array, G_N_ELEMENTS(array), sizeof *(array))
// Likewise for paths; the test's state points to one.
#define RUN_ON_FILES(test, paths)                                                                  \
    run_table(#test, test, (paths)->pdata, (paths)->len, sizeof(char *))
