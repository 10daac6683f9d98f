/* cmocka, with tests that run as tasks. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include "runtime/util.h"

#include <sandloop/sandloop.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Lists `static void body(void)` as a test that runs on a fresh loop and runtime. It fails if it
 * leaves a handle, a task or a descriptor behind. */
#define task_test(body) ((struct CMUnitTest){#body, run_task_test, NULL, NULL, (void *)(body)})
void run_task_test(void **state);

/* For a call that was given `&err`, which its message is then read from. */
#define assert_ok(call) assert_status(call, SL_OK)
#define assert_status(call, expected) check_status(call, expected, &err, __FILE__, __LINE__)
void check_status(sl_status got, sl_status expected, const sl_error *err, const char *file,
                  int line);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* A deadline that only a hang would reach. */
sl_deadline soon(void);

/* A seeded generator for property tests: a number below `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

#endif
