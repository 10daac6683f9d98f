/* What a provider cannot enforce, or what makes no sense, is refused before anything starts. */
#include "support/fake_driver.h"

#include <math.h>

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MOUNT(...) .mounts = &(sl_mount){__VA_ARGS__}, .mount_count = 1

/* The status of an open, which must agree with the check's. */
static sl_status try_options(uint64_t capabilities, sl_sandbox_opts opts, sl_error *err)
{
    sl_provider *provider = fake_open(capabilities, NULL);
    sl_sandbox *box;

    opts.size = sizeof opts;
    sl_status rc = sl_sandbox_open(&box, provider, &opts, soon(), err);
    assert_int_equal(sl_sandbox_check(provider, &opts, NULL), rc);
    assert_int_equal(fake.calls[FAKE_CREATE], rc == SL_OK);
    sl_sandbox_close(box, NULL);
    fake_close(provider);
    return rc;
}

static void each_option_needs_its_capability(void)
{
    const struct {
        sl_sandbox_opts opts;
        uint64_t capability;
        const char *name;
    } cases[] = {
        {{.image = "a"}, SL_CAN_IMAGE, "\"image\""},
        {{.dockerfile = "a"}, SL_CAN_DOCKERFILE, "\"dockerfile\""},
        {{.rootfs = "a"}, SL_CAN_ROOTFS, "\"rootfs\""},
        {{.runtime = "a"}, SL_CAN_RUNTIME, "\"runtime\""},
        {{.workdir = "/a"}, SL_CAN_WORKDIR, "\"workdir\""},
        {{.user = "a"}, SL_CAN_USER, "\"user\""},
        {{MOUNT("a", "/a")}, SL_CAN_MOUNTS, "\"mounts\""},
        {{.memory_bytes = 1}, SL_CAN_LIMIT_MEMORY, "\"memory\""},
        {{.cpus = 0.5}, SL_CAN_LIMIT_CPUS, "\"cpus\""},
        {{.processes = 1}, SL_CAN_LIMIT_PROCESSES, "\"processes\""},
        {{.disk_bytes = 1}, SL_CAN_LIMIT_DISK, "\"disk\""},
        {{.network = SL_NETWORK_NONE}, SL_CAN_BLOCK_NETWORK, "\"block_network\""},
        {{.network = SL_NETWORK_ALLOW, .allow_hosts = STRINGS("a")},
         SL_CAN_ALLOW_HOSTS,
         "\"allow_hosts\""},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(try_options(cases[i].capability, cases[i].opts, &err));
        assert_status(try_options(~cases[i].capability, cases[i].opts, &err), SL_EUNSUPPORTED);
        assert_contains(err.message, cases[i].name);
    }
}

static void bad_values_are_refused(void)
{
    const struct {
        sl_sandbox_opts opts;
        sl_status status;
    } cases[] = {
        {{.workdir = "a"}, SL_EINVAL},
        {{.cpus = -1}, SL_EINVAL},
        {{.cpus = NAN}, SL_EINVAL},
        {{.allow_hosts = STRINGS("a")}, SL_EINVAL},
        {{.exec = "ssh"}, SL_EINVAL},
        {{.metadata = STRINGS("a")}, SL_EINVAL},
        {{MOUNT("", "/a")}, SL_EINVAL},
        {{MOUNT("a", "a")}, SL_EINVAL},
        {{MOUNT("a", "/.")}, SL_EINVAL},
        {{MOUNT("a", "/a", 2)}, SL_EUNSUPPORTED},
        {{.mount_count = 65}, SL_ELIMIT},
        {{.options = STRINGS("colour=red")}, SL_OK},
        {{.options = STRINGS("color=hush")}, SL_EPROVIDER_FEATURE},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++)
        assert_status(try_options(UINT64_MAX, cases[i].opts, &err), cases[i].status);
    assert_null(strstr(err.message, "hush"));
}

static void a_command_or_a_file_needs_its_capability_too(void)
{
    const struct {
        sl_exec_opts opts;
        sl_status status;
    } cases[] = {
        {{.shell = "a", .cpu_time_ms = 1}, SL_EUNSUPPORTED},
        {{.shell = "a", .user = "root"}, SL_EUNSUPPORTED},
        {{.shell = "a", .user = "sandbox"}, SL_OK},
        {{.shell = "a", .argv = STRINGS("a")}, SL_EINVAL},
        {{.shell = "a", .env = STRINGS("a")}, SL_EINVAL},
        {{0}, SL_EINVAL},
    };
    sl_provider *provider = fake_open(0, NULL);
    sl_file_opts as_root = {.size = sizeof as_root, .user = "root"};
    sl_sandbox *box;
    sl_error err;

    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        sl_exec_opts opts = cases[i].opts;

        opts.size = sizeof opts;
        assert_status(sl_exec(NULL, box, &opts, &err), cases[i].status);
    }
    assert_status(sl_file_remove(box, "a", &as_root, soon(), &err), SL_EUNSUPPORTED);
    fake.sandboxes[0].box.ruled_out = SL_CAN_FILES;
    assert_status(sl_file_remove(box, "a", NULL, soon(), &err), SL_EUNSUPPORTED);
    assert_string_equal(fake.log, "create start");
    assert_ok(sl_sandbox_close(box, &err));
    fake_close(provider);
}

static void bad_settings_are_refused(void)
{
    static const char *const bad[] = {"retry_delay=0", "create_timeout=soon", "retry_delay",
                                      "api_key=hush"};
    sl_provider *provider;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(bad); i++) {
        sl_provider_opts opts = {.size = sizeof opts, .settings = STRINGS(bad[i])};

        assert_status(sl_provider_open(&provider, "host", &opts, soon(), &err),
                      SL_EPROVIDER_CONFIG);
        assert_null(provider);
    }
    assert_contains(err.message, "\"api_key\"");
    assert_null(strstr(err.message, "hush"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(each_option_needs_its_capability),
        task_test(bad_values_are_refused),
        task_test(a_command_or_a_file_needs_its_capability_too),
        task_test(bad_settings_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
