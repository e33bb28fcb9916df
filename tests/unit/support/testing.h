/* What every unit test program shares. Each defines pp_test_add; main() is in main.c. */
#ifndef PP_TESTS_TESTING_H
#define PP_TESTS_TESTING_H

#include <check.h>

/* Add this program's tests to `tests`. */
void pp_test_add(TCase *tests);

#endif
