/* Commands on a provider that loses them, or will not kill them. */
#include "support/fake_driver.h"

static sl_provider *provider;
static sl_sandbox *box;
static sl_exec_result *result;

static void set_up(uint64_t cleanup_ms)
{
    sl_sandbox_opts opts = {.size = sizeof opts, .cleanup_ms = cleanup_ms};
    sl_error err;

    provider = fake_open(0, NULL);
    assert_ok(sl_sandbox_open(&box, provider, &opts, soon(), &err));
}

/* Every test also shows that its command was sent once. */
static void tear_down(void)
{
    sl_error err;

    assert_int_equal(fake.calls[FAKE_START], 1);
    sl_exec_result_free(result);
    assert_ok(sl_sandbox_close(box, &err));
    fake_close(provider);
}

static sl_status run(sl_exec_opts opts, sl_error *err)
{
    opts.size = sizeof opts;
    opts.argv = (const char *[]){"work", NULL};
    return sl_exec(&result, box, &opts, err);
}

static void a_start_that_fails_is_not_tried_again(void)
{
    static const struct fake_step failures[] = {FAKE_RESET, FAKE_REFUSED, FAKE_LIMITED};
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(failures); i++) {
        set_up(0);
        fake_script(FAKE_START, failures[i]);
        assert_status(run((sl_exec_opts){0}, &err), failures[i].status);
        assert_contains(err.message, "start work");
        assert_null(result);
        tear_down();
    }
}

static void a_start_that_fails_turns_the_writer_of_stdin_away(void)
{
    const sl_exec_opts commands[] = {{0}, {.terminal = true}, {.env = (const char *[]){"A", NULL}}};
    const sl_status failures[] = {SL_ENETWORK, SL_EUNSUPPORTED, SL_EINVAL};
    sl_error err;

    set_up(0);
    fake_script(FAKE_START, FAKE_RESET);
    for (size_t i = 0; i < SL_COUNT(commands); i++) {
        sl_exec_opts opts = commands[i];

        assert_ok(sl_stream_open(&opts.stdin_stream, 1, &err));
        assert_status(run(opts, &err), failures[i]);
        assert_int_equal(sl_stream_write(opts.stdin_stream, sl__text("unread"), soon()),
                         SL_ECLOSED);
        sl_stream_close(opts.stdin_stream);
    }
    tear_down();
}

static void a_lost_connection_keeps_the_output_and_makes_up_no_status(void)
{
    sl_error err;

    set_up(0);
    fake_script(FAKE_NEXT, {0}, FAKE_RESET);
    assert_status(run((sl_exec_opts){0}, &err), SL_ELOST);
    assert_int_equal(err.fault, SL_FAULT_AMBIGUOUS);
    assert_int_equal(result->ending, SL_ENDED_LOST);
    assert_int_equal(result->exit_code, -1);
    assert_string_equal(result->out.data, "x");
    assert_string_equal(fake.log, "create start kill");
    tear_down();
}

static void a_crash_is_a_result(void)
{
    sl_error err;

    set_up(0);
    fake_script(FAKE_NEXT, {SL_ECRASHED});
    assert_ok(run((sl_exec_opts){0}, &err));
    assert_int_equal(result->ending, SL_ENDED_CRASHED);
    tear_down();
}

static void a_kill_takes_the_name_of_its_reason(void)
{
    sl_error err;

    for (int idle = 0; idle < 2; idle++) {
        set_up(0);
        fake.runs_on = true;
        sl_exec_opts opts = {.timeout_ms = idle ? 0 : 10, .idle_timeout_ms = idle ? 10 : 0};

        opts.check = true;
        assert_status(run(opts, &err), SL_ECOMMAND_TIMEOUT);
        assert_int_equal(result->ending, idle ? SL_ENDED_IDLE : SL_ENDED_TIMED_OUT);
        assert_string_equal(result->out.data, "x");
        tear_down();
    }
}

static void a_kill_that_gets_no_answer_is_a_loss_and_no_timeout(void)
{
    static const struct fake_step kills[] = {{0}, FAKE_HANGS, FAKE_RESET};
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(kills); i++) {
        set_up(200);
        fake.runs_on = fake.ignores_kill = true;
        fake_script(FAKE_KILL, kills[i]);
        assert_status(run((sl_exec_opts){.timeout_ms = 10}, &err), SL_ELOST);
        assert_int_equal(result->ending, SL_ENDED_LOST);
        tear_down();
    }
}

static sl_status dawdle(void *context SL_UNUSED, sl_bytes bytes SL_UNUSED)
{
    fake_await(FAKE_KILL, 1);
    return sl_sleep_until(sl_after_ms(1200));
}

static void output_does_not_keep_a_killed_command_going(void)
{
    sl_exec_opts opts = {.size = sizeof opts, .shell = "work", .timeout_ms = 10};
    sl_process *process;
    sl_error err;

    set_up(200);
    fake.runs_on = fake.ignores_kill = fake.chatters = true;
    assert_ok(sl_process_start(&process, box, &opts, &err));
    assert_status(sl_process_wait(&result, process, sl_after_ms(20000), &err), SL_ELOST);
    assert_contains(err.message, "did not end when it was killed");
    sl_process_close(process);
    tear_down();
}

static void a_slow_callback_delays_no_kill_and_is_no_silence(void)
{
    sl_error err;

    set_up(1000);
    fake.runs_on = true;
    assert_ok(run((sl_exec_opts){.timeout_ms = 10, .on_stdout = dawdle}, &err));
    assert_int_equal(result->ending, SL_ENDED_TIMED_OUT);
    tear_down();
}

static sl_status turn_away(void *calls, sl_bytes bytes SL_UNUSED)
{
    ++*(int *)calls;
    return SL_EFILE_NO_SPACE;
}

static void a_callback_that_fails_kills_the_command(void)
{
    int calls = 0;
    sl_error err;

    set_up(0);
    fake.runs_on = fake.chatters = true;
    assert_status(run((sl_exec_opts){.on_stdout = turn_away, .context = &calls}, &err),
                  SL_EFILE_NO_SPACE);
    assert_int_equal(result->ending, SL_ENDED_CANCELLED);
    assert_int_equal(calls, 1);
    tear_down();
}

static void closing_a_process_kills_it(void)
{
    sl_exec_opts opts = {.size = sizeof opts, .shell = "work"};
    sl_process *process;
    sl_error err;

    set_up(0);
    fake.runs_on = true;
    assert_ok(sl_process_start(&process, box, &opts, &err));
    assert_status(sl_process_wait(&result, process, sl_after_ms(5), &err), SL_ETIMEDOUT);
    assert_string_equal(fake.log, "create start");
    sl_process_close(process);
    assert_string_equal(fake.log, "create start kill");
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_start_that_fails_is_not_tried_again),
        task_test(a_start_that_fails_turns_the_writer_of_stdin_away),
        task_test(a_lost_connection_keeps_the_output_and_makes_up_no_status),
        task_test(a_crash_is_a_result),
        task_test(a_kill_takes_the_name_of_its_reason),
        task_test(a_kill_that_gets_no_answer_is_a_loss_and_no_timeout),
        task_test(output_does_not_keep_a_killed_command_going),
        task_test(a_slow_callback_delays_no_kill_and_is_no_silence),
        task_test(a_callback_that_fails_kills_the_command),
        task_test(closing_a_process_kills_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
