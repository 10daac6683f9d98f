/* A little of everything that a host does with the library. It shares no state between threads. */
#ifndef TESTS_UNIT_EMBED_WORK_H
#define TESTS_UNIT_EMBED_WORK_H

#include "guest/remove.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

static inline void use_a_sandbox(sl_provider *provider)
{
    sl_exec_opts upper = {sizeof upper, .shell = "cat in - | tr a-z A-Z >out; ./out; exit 7",
                          .stdin_bytes = sl__text("def")};
    sl_exec_opts endless = {sizeof endless, .shell = "sleep 600", .timeout_ms = 5};
    sl_exec_result *result;
    sl_sandbox *box;
    sl_bytes contents;
    sl_error err;

    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    assert_ok(sl_file_write(box, "in", sl__text("abc"), NULL, soon(), &err));
    assert_ok(sl_exec(&result, box, &upper, &err));
    assert_int_equal(result->exit_code, 7);
    assert_contains(result->err.data, "Permission denied");
    sl_exec_result_free(result);
    assert_ok(sl_file_read(&contents, box, "out", NULL, soon(), &err));
    assert_string_equal(contents.data, "ABCDEF");
    sl_file_free(contents);
    assert_status(sl_file_read(&contents, box, "none", NULL, soon(), &err), SL_EFILE_NOT_FOUND);
    assert_ok(sl_copy_in(box, TESTS_DIR "/../examples/demo", "demo", NULL, soon(), &err));
    assert_ok(sl_exec(&result, box, &endless, &err));
    assert_int_equal(result->ending, SL_ENDED_TIMED_OUT);
    sl_exec_result_free(result);
    assert_ok(sl_sandbox_close(box, &err));
}

static inline void use_a_provider(const char *name)
{
    sl_provider *provider;
    sl_error err;

    assert_ok(sl_provider_open(&provider, name, NULL, soon(), &err));
    use_a_sandbox(provider);
    use_a_sandbox(provider);
    assert_ok(sl_provider_close(provider, &err));
}

/* Twice, so that the second run has to lock the folder, and read what the first stored. */
static inline void run_a_job(void)
{
    char folder[] = "/tmp/sandloop-embed-XXXXXX";
    sl_job_opts opts = {sizeof opts, .out = mkdtemp(folder)};
    sl_summary *summary;
    sl_error err;

    for (int run = 0; run < 2; run++) {
        assert_ok(sl_job_run(&summary, TESTS_DIR "/../examples/chat/job.yaml", &opts, &err));
        assert_true(summary->passed == 2 && summary->failed == 2);
        assert_contains(summary->json, "0.5");
        sl_summary_free(summary);
    }
    assert_int_equal(sl__remove_tree(folder), 0);
}

#endif
