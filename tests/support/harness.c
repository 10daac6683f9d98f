#include "support/harness.h"

#include <dirent.h>
#include <stdlib.h>
#include <uv.h>

static sl_status run_body(void *body, sl_error *err SL_UNUSED)
{
    ((void (*)(void))body)();
    return SL_OK;
}

static size_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void run_task_test(void **state)
{
    uv_loop_t loop;
    sl_runtime *runtime;
    sl_error err;

    /* cmocka would longjmp out of a failed test, which cannot leave a coroutine's stack. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);

    /* libuv's first loop opens descriptors that it keeps for the process. */
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
    size_t descriptors = count_descriptors();

    assert_int_equal(uv_loop_init(&loop), 0);
    assert_ok(sl_runtime_open(&runtime, &loop, &err));
    assert_ok(sl_task_start(NULL, runtime, run_body, NULL, *state, &err));
    uv_run(&loop, UV_RUN_DEFAULT);
    sl_runtime_close(runtime, NULL, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(count_descriptors(), descriptors);
}

void check_status(sl_status got, sl_status expected, const sl_error *err, const char *file,
                  int line)
{
    if (got == expected)
        return;
    print_error("%s:%d: expected %s, got %s: %s\n", file, line,
                expected ? sl_status_describe(expected)->name : "SL_OK",
                got ? sl_status_describe(got)->name : "SL_OK",
                got && err->status == got ? err->message : "");
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("%s:%d: \"%s\" is not in \"%s\"\n", file, line, part, text ? text : "(null)");
    _fail(file, line);
}

sl_deadline soon(void)
{
    return sl_after_ms(60000);
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % bound;
}
