#include "sweep/job.h"

#include "support/harness.h"

static void every_key_reaches_its_option(void **state SL_UNUSED)
{
    static const char *const overrides[] = {
        "sandbox={provider: p, image: 'i:1', dockerfile: D, rootfs: r, workdir: /w, user: 1000}",
        "sandbox.memory=1G",
        "sandbox.cpus=0.5",
        "sandbox.processes=unlimited",
        "sandbox.disk=64M",
        "sandbox.ttl=2m",
        "sandbox.network.allow=[a.test, b.test]",
        "sandbox.mounts=['a:/b:rw', '/c:/d']",
        "sandbox.metadata.team.name=evals",
        "sandbox.exec=engine",
        "sandbox.runtime=runsc",
        "sandbox.options={x: true, y: gone}",
        "sandbox.options.y=null",
        NULL,
    };
    struct sl__sandbox_choice choice;
    const sl_sandbox_opts *opts = &choice.opts;
    struct sl__arena arena = {0};
    sl_error err;

    assert_ok(sl__sandbox_from_overrides(&choice, &arena, overrides, &err));
    assert_string_equal(choice.provider, "p");
    assert_string_equal(opts->image, "i:1");
    assert_string_equal(opts->dockerfile, "D");
    assert_string_equal(opts->rootfs, "r");
    assert_string_equal(opts->workdir, "/w");
    assert_string_equal(opts->user, "1000");
    assert_int_equal(opts->memory_bytes, SL_GIB);
    assert_true(opts->cpus == 0.5);
    assert_int_equal(opts->processes, SL_UNLIMITED);
    assert_int_equal(opts->disk_bytes, 64 * SL_MIB);
    assert_int_equal(opts->ttl_ms, 120000);
    assert_int_equal(opts->network, SL_NETWORK_ALLOW);
    assert_string_equal(opts->allow_hosts[1], "b.test");
    assert_int_equal(opts->mount_count, 2);
    assert_string_equal(opts->mounts[0].source, "a");
    assert_string_equal(opts->mounts[0].target, "/b");
    assert_int_equal(opts->mounts[0].flags, SL_MOUNT_WRITABLE);
    assert_int_equal(opts->mounts[1].flags, 0);
    assert_string_equal(opts->metadata[0], "team.name=evals");
    assert_string_equal(opts->exec, "engine");
    assert_string_equal(opts->runtime, "runsc");
    assert_string_equal(opts->options[0], "x=true");
    assert_null(opts->options[1]);
    sl__arena_free(&arena);
}

static void overrides_alone_have_no_other_keys_and_no_fields(void **state SL_UNUSED)
{
    static const char *const cases[][2] = {
        {"timeout=3", "--set timeout: only the keys under sandbox"},
        {"sandbox.image={{image}}", "there is no task"},
        {"sandbox.memory=0", "--set sandbox.memory: memory must be above zero"},
    };
    struct sl__sandbox_choice choice;
    struct sl__arena arena = {0};
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        const char *overrides[] = {cases[i][0], NULL};

        assert_status(sl__sandbox_from_overrides(&choice, &arena, overrides, &err), SL_EJOB);
        assert_contains(err.message, cases[i][1]);
    }
    sl__arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_its_option),
        cmocka_unit_test(overrides_alone_have_no_other_keys_and_no_fields),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
