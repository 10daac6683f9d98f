#include "guest/remove.h"
#include "runtime/buffer.h"
#include "support/harness.h"

#include <sandloop/job.h>

#include <stdio.h>
#include <stdlib.h>

#define CHAT TESTS_DIR "/../examples/chat/job.yaml"
#define TRAINER TESTS_DIR "/../examples/trainer/job.yaml"

static const char *const in_shell[] = {"run=[sh, main.py]", "cases=null", "all_cases=null",
                                       "stdin=null",        "pass=null",  NULL};

static sl_status note_line(void *context, sl_bytes line, sl_error *err SL_UNUSED)
{
    return sl__buffer_append(context, line.data, line.size);
}

static sl_status refuse_line(void *context SL_UNUSED, sl_bytes line SL_UNUSED, sl_error *err)
{
    return sl_fail(err, SL_ECLOSED, "the trainer has gone");
}

static void a_job_runs_and_then_resumes(void)
{
    char folder[] = "/tmp/sandloop-job-XXXXXX";
    struct sl__buffer lines = {0};
    sl_job_opts opts = {sizeof opts, .out = mkdtemp(folder), .limit = 1, .on_result = note_line,
                        &lines};
    sl_summary *summary;
    sl_error err;

    assert_ok(sl_job_run(&summary, CHAT, &opts, &err));
    assert_int_equal(summary->attempts, 2);
    sl_summary_free(summary);

    sl__buffer_free(&lines);
    opts.limit = 0;
    assert_ok(sl_job_run(&summary, CHAT, &opts, &err));
    assert_true(summary->passed == 2 && summary->failed == 2 && summary->pass_at_1 == 0.5);
    assert_contains(summary->json, "\"resumed\": 2");
    assert_contains(lines.data, "{\"task\":2,");
    assert_null(strstr(lines.data, "{\"task\":1,"));
    sl_summary_free(summary);
    sl__buffer_free(&lines);
    assert_int_equal(sl__remove_tree(folder), 0);
}

static void an_open_job_takes_submissions(void)
{
    struct sl__buffer lines = {0};
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .on_result = note_line, &lines};
    sl_summary *summary;
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    for (int i = 0; i < 20; i++)
        assert_ok(sl_job_submit(job, sl__text("{\n\"program\": \"true\"\n}\n"), soon(), &err));
    assert_ok(sl_job_submit(job, sl__text("{\"tag\": 5, \"program\": \"false\"}"), soon(), &err));
    assert_ok(sl_job_submit(job, sl__text("{\"tag\": 6}"), soon(), &err));
    assert_status(sl_job_submit(job, sl__text(" "), soon(), &err), SL_EINVAL);
    assert_ok(sl_job_close(&summary, job, &err));
    assert_true(summary->passed == 20 && summary->failed == 1 && summary->error == 1);
    assert_contains(lines.data, "{\"tag\":5,");
    sl_summary_free(summary);
    sl__buffer_free(&lines);
}

static sl_status fill_and_abandon(void *context, sl_error *err)
{
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .jobs = 1};
    sl_summary *summary;
    sl_job *job;
    sl_status rc = sl_job_open(&job, TRAINER, &opts, err);

    for (int taken = 0; rc == SL_OK; taken++) {
        assert_true(taken < 10);
        rc = sl_job_submit(job, sl__text("{\"program\": \"sleep 600\"}"), sl_after_ms(50), err);
    }
    assert_int_equal(rc, SL_ETIMEDOUT);
    sl_scope_cancel(context);
    assert_int_equal(sl_job_close(&summary, job, err), SL_ECANCELED);
    assert_int_equal(summary->attempts, 0);
    sl_summary_free(summary);
    return SL_OK;
}

static void a_busy_job_holds_submissions_back_and_can_be_cancelled(void)
{
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, fill_and_abandon, scope, &err));
    assert_ok(sl_scope_close(scope, &err));
}

static void a_listener_that_fails_stops_the_job(void)
{
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .on_result = refuse_line};
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    while (sl_job_submit(job, sl__text("{\"program\": \"true\"}"), soon(), &err) == SL_OK)
        continue;
    assert_string_equal(err.message, "the trainer has gone");
    assert_status(sl_job_close(NULL, job, &err), SL_ECLOSED);
}

static sl_status give_up(void *heard, sl_bytes line SL_UNUSED, sl_error *err)
{
    ++*(int *)heard;
    assert_non_null(err);
    return sl_fail(err, SL_ECANCELED, "its wait was cut short");
}

static void a_cancelled_listener_still_hears_what_was_stored(void)
{
    int heard = 0;
    sl_job_opts opts = {sizeof opts, .overrides = (const char *[]){"repeat=2", NULL},
                        .on_result = give_up, &heard};
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    assert_ok(sl_job_submit(job, sl__text("{}"), soon(), &err));
    assert_status(sl_job_close(NULL, job, &err), SL_ECANCELED);
    assert_int_equal(heard, 2);
}

struct grading {
    sl_job *job;
    int number;
};

static sl_status grade_a_number(void *context, sl_error *err)
{
    const struct grading *grading = context;
    char sample[64], printed[64];
    sl_bytes line;

    snprintf(sample, sizeof sample, "{\"program\": \"echo %d\"}", grading->number);
    snprintf(printed, sizeof printed, "\"stdout\":\"%d\\n\"", grading->number);
    assert_int_equal(sl_job_grade(&line, grading->job, sl__text(sample), soon(), err), SL_OK);
    assert_contains(line.data, printed);
    sl_file_free(line);
    return SL_OK;
}

static void each_caller_gets_its_own_result(void)
{
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .jobs = 3};
    struct grading gradings[30];
    sl_summary *summary;
    sl_scope *scope;
    sl_bytes line;
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    assert_ok(sl_scope_open(&scope, &err));
    for (size_t i = 0; i < SL_COUNT(gradings); i++) {
        gradings[i] = (struct grading){job, (int)i};
        assert_ok(sl_scope_spawn(scope, grade_a_number, &gradings[i], &err));
    }
    assert_ok(sl_job_grade(&line, job, sl__text("{not JSON"), soon(), &err));
    assert_contains(line.data, "\"bad_row\"");
    sl_file_free(line);
    assert_ok(sl_scope_close(scope, &err));
    assert_ok(sl_job_close(&summary, job, &err));
    assert_true(summary->passed == SL_COUNT(gradings) && summary->error == 1);
    sl_summary_free(summary);
}

static sl_status grade_in_vain(void *job, sl_error *err)
{
    sl_bytes line;
    sl_status rc = sl_job_grade(&line, job, sl__text("{\"program\": \"sleep 600\"}"), soon(), err);

    assert_null(line.data);
    assert_int_not_equal(rc, SL_OK);
    return rc;
}

/* With one slot, they are withdrawn while they run, wait for that slot, and wait to be read. */
static void a_withdrawn_sample_has_no_result_and_the_job_goes_on(void)
{
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .jobs = 1};
    sl_summary *summary;
    sl_scope *scope;
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    for (uint64_t pause_ms = 0; pause_ms < 100; pause_ms = 2 * pause_ms + 1) {
        assert_ok(sl_scope_open(&scope, &err));
        for (int i = 0; i < 5; i++)
            assert_ok(sl_scope_spawn(scope, grade_in_vain, job, &err));
        sl_sleep_until(sl_after_ms(pause_ms));
        sl_scope_cancel(scope);
        assert_ok(sl_scope_close(scope, &err));
    }
    assert_ok(grade_a_number(&(struct grading){job, 7}, &err));
    assert_ok(sl_job_close(&summary, job, &err));
    assert_true(summary->attempts == 1 && summary->passed == 1);
    sl_summary_free(summary);
}

static void callers_hear_why_the_job_has_stopped(void)
{
    sl_job_opts opts = {sizeof opts, .overrides = in_shell, .jobs = 2, .on_result = refuse_line};
    sl_scope *scopes[6];
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    assert_ok(sl_job_submit(job, sl__text("{\"program\": \"true\"}"), soon(), &err));
    for (size_t i = 0; i < SL_COUNT(scopes); i++) {
        assert_ok(sl_scope_open(&scopes[i], &err));
        assert_ok(sl_scope_spawn(scopes[i], grade_in_vain, job, &err));
    }
    for (size_t i = 0; i < SL_COUNT(scopes); i++)
        assert_status(sl_scope_close(scopes[i], &err), SL_ECLOSED);
    assert_status(sl_job_close(NULL, job, &err), SL_ECLOSED);
}

static void a_job_that_repeats_has_no_single_result(void)
{
    sl_job_opts opts = {sizeof opts, .overrides = (const char *[]){"repeat=2", NULL}};
    sl_bytes line;
    sl_job *job;
    sl_error err;

    assert_ok(sl_job_open(&job, TRAINER, &opts, &err));
    assert_status(sl_job_grade(&line, job, sl__text("{}"), soon(), &err), SL_EINVAL);
    assert_ok(sl_job_close(NULL, job, &err));
}

static void a_bad_job_does_not_open(void)
{
    sl_job_opts opts = {sizeof opts, .tasks = "/nonexistent"};
    sl_summary *summary;
    sl_job *job;
    sl_error err;

    assert_status(sl_job_open(&job, TRAINER, &opts, &err), SL_EDATA);
    assert_null(job);
    assert_status(sl_job_run(&summary, TRAINER, NULL, &err), SL_EJOB);
    assert_null(summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_job_runs_and_then_resumes),
        task_test(an_open_job_takes_submissions),
        task_test(a_busy_job_holds_submissions_back_and_can_be_cancelled),
        task_test(a_listener_that_fails_stops_the_job),
        task_test(a_cancelled_listener_still_hears_what_was_stored),
        task_test(each_caller_gets_its_own_result),
        task_test(a_withdrawn_sample_has_no_result_and_the_job_goes_on),
        task_test(callers_hear_why_the_job_has_stopped),
        task_test(a_job_that_repeats_has_no_single_result),
        task_test(a_bad_job_does_not_open),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
