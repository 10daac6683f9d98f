/* Providers that are made from the public struct. */
#include "cli/check/trial.h"
#include "support/harness.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): the example is tested as it stands */
#include "../../../examples/providers/bubblewrap/bubblewrap.c"

struct counts {
    int opens, closes, creates, destroys;
};

static void the_example_conforms(void)
{
    const struct check *const groups[] = {output_checks, ending_checks,   command_checks,
                                          file_checks,   terminal_checks, limit_checks,
                                          library_checks};
    sl_sandbox_opts opts = SL_SANDBOX_OPTS_INIT;
    sl_provider *provider;
    size_t passed = 0;
    sl_error err;

    assert_ok(sl_provider_open_driver(&provider, &bubblewrap_driver, NULL, soon(), &err));
    for (size_t i = 0; i < SL_COUNT(groups); i++) {
        for (const struct check *check = groups[i]; check->name; check++) {
            enum check_verdict verdict = check_run(
                check, provider, &opts, sl_provider_describe(provider)->capabilities, &err);

            if (verdict == CHECK_FAILED)
                fail_msg("%s: %s", check->name, err.message);
            passed += verdict == CHECK_PASSED;
        }
    }
    assert_true(passed >= 50);
    assert_ok(sl_provider_close(provider, &err));
}

static void a_struct_that_is_wrong_is_refused(void)
{
    sl_driver drivers[] = {
        bubblewrap_driver, bubblewrap_driver, bubblewrap_driver, bubblewrap_driver, {0}};
    const sl_status refusals[] = {SL_EPROVIDER_VERSION, SL_EINVAL, SL_EINVAL, SL_EUNSUPPORTED,
                                  SL_EINVAL};
    sl_provider *provider;
    sl_error err;

    drivers[0].version++;
    drivers[1].exec = NULL;
    drivers[2].capabilities = SL_CAN_SUSPEND;
    drivers[3].settings = (sl_driver_setting[]){{"key", .flags = 1U << 20}, {0}};
    for (size_t i = 0; i < SL_COUNT(drivers); i++) {
        assert_status(sl_provider_open_driver(&provider, &drivers[i], NULL, soon(), &err),
                      refusals[i]);
        assert_null(provider);
    }
}

static sl_status count_open(sl_reply *reply, void *context, const char *const *settings,
                            sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    ((struct counts *)context)->opens++;
    assert_string_equal(settings[0], "key=hunter2");
    sl_reply_add(reply, SL_REPLY_FACT, "region=eu");
    return SL_OK;
}

static void count_close(void *context)
{
    ((struct counts *)context)->closes++;
}

static sl_status fail_create(sl_reply *reply SL_UNUSED, void *context,
                             const sl_driver_order *order SL_UNUSED, sl_deadline deadline SL_UNUSED,
                             sl_error *err)
{
    bool first = ((struct counts *)context)->creates++ == 0;

    sl_fail(err, SL_ECONNECT, "hunter2 did not work");
    err->fault = first ? SL_FAULT_REJECTED : SL_FAULT_AMBIGUOUS;
    return SL_ECONNECT;
}

static sl_status count_destroy(void *context, const char *id SL_UNUSED,
                               sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    ((struct counts *)context)->destroys++;
    return SL_OK;
}

static void settings_faults_and_secrets_are_seen_to(void)
{
    const sl_driver_setting settings[] = {{"key", .flags = SL_SETTING_SECRET | SL_SETTING_REQUIRED},
                                          {NULL}};
    sl_provider_opts opts = {sizeof opts, NULL,
                             (const char *[]){"key=hunter2", "retry_delay=1ms", NULL}};
    struct counts counts = {0};
    sl_driver driver = {SL_DRIVER_HEAD,        .name = "mine",          .settings = settings,
                        .context = &counts,    .open = count_open,      .close = count_close,
                        .create = fail_create, .exec = exec_in_sandbox, .destroy = count_destroy};
    sl_provider *provider;
    sl_sandbox *box;
    sl_error err;

    assert_status(sl_provider_open_driver(&provider, &driver, NULL, soon(), &err),
                  SL_EAUTH_MISSING);
    assert_ok(sl_provider_open_driver(&provider, &driver, &opts, soon(), &err));
    assert_string_equal(sl_provider_describe(provider)->facts[0], "region=eu");
    assert_status(sl_sandbox_open(&box, provider, NULL, soon(), &err), SL_ECONNECT);
    assert_contains(err.message, "*** did not work");
    assert_ok(sl_provider_close(provider, &err));
    assert_memory_equal(&counts, (&(struct counts){1, 1, 2, 1}), sizeof counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_struct_that_is_wrong_is_refused),
        task_test(settings_faults_and_secrets_are_seen_to),
        task_test(the_example_conforms),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
