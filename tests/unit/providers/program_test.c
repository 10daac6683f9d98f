/* Programs on the host, in a host that has ways of its own. */
#include "providers/program.h"
#include "support/harness.h"

#include <signal.h>
#include <stdlib.h>

static sl_status run(struct sl__buffer *output, const char *script, sl_error *err)
{
    struct sl__program program = {
        .argv = (const char *[]){"sh", "-c", script, NULL},
        .on_output = sl__collect_output,
        .context = output,
        .needs_exit_code = true,
    };

    return sl__program_run(&program, soon(), err);
}

static void it_ends_though_another_process_holds_its_stdout(void)
{
    struct sl__buffer output = {0};
    sl_error err;

    assert_ok(run(&output, "sleep 600 2>&- & echo $!", &err));
    assert_int_equal(kill((pid_t)strtol(output.data, NULL, 10), SIGKILL), 0);
    sl__buffer_free(&output);
}

static void an_exit_code_that_the_host_has_taken_is_an_error(void)
{
    struct sl__buffer output = {0};
    sl_error err;

    signal(SIGCHLD, SIG_IGN);
    assert_status(run(&output, "read -r line; exit 1", &err), SL_ESYSTEM);
    signal(SIGCHLD, SIG_DFL);
    assert_contains(err.suggestion, "SIGCHLD");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(it_ends_though_another_process_holds_its_stdout),
        task_test(an_exit_code_that_the_host_has_taken_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
