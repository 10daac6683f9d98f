#include "support/boxes.h"

#include "guest/remove.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_box box_open(const char *provider, const char *setting, sl_sandbox_opts opts)
{
    sl_provider_opts provider_opts = SL_PROVIDER_OPTS_INIT;
    struct test_box box = {0};
    sl_error err;

    provider_opts.settings = (const char *[]){setting, NULL};
    opts.size = sizeof opts;
    assert_ok(sl_provider_open(&box.provider, provider, &provider_opts, soon(), &err));
    assert_ok(sl_sandbox_open(&box.box, box.provider, &opts, soon(), &err));
    return box;
}

void box_close(struct test_box *box)
{
    sl_error err;

    sl_exec_result_free(box->last);
    assert_ok(sl_sandbox_close(box->box, &err));
    assert_ok(sl_provider_close(box->provider, &err));
}

const sl_exec_result *box_exec(struct test_box *box, sl_exec_opts opts)
{
    sl_error err;

    opts.size = sizeof opts;
    if (opts.timeout_ms == 0)
        opts.timeout_ms = 60000;
    sl_exec_result_free(box->last);
    assert_ok(sl_exec(&box->last, box->box, &opts, &err));
    return box->last;
}

const sl_exec_result *box_shell(struct test_box *box, const char *script)
{
    return box_exec(box, (sl_exec_opts){.shell = script});
}

const char *box_output(struct test_box *box, const char *script)
{
    const sl_exec_result *result = box_shell(box, script);

    if (result->exit_code != 0)
        fail_msg("%s: %s: %s", script, result->detail, result->err.data);
    return result->out.data;
}

struct scratch_folder scratch_folder_make(void)
{
    struct scratch_folder folder = {"/tmp/sandloop-test-XXXXXX"};

    assert_non_null(mkdtemp(folder.path));
    return folder;
}

void scratch_folder_shell(const struct scratch_folder *folder, const char *script)
{
    const char *argv[] = {"sh", "-ec", "cd \"$0\"; eval \"$1\"", folder->path, script, NULL};
    pid_t shell;
    int status;

    assert_int_equal(posix_spawn(&shell, "/bin/sh", NULL, NULL, (char *const *)argv, environ), 0);
    assert_int_equal(waitpid(shell, &status, 0), shell);
    if (status != 0)
        fail_msg("failed on the host: %s", script);
}

void scratch_folder_remove(const struct scratch_folder *folder)
{
    assert_int_equal(sl__remove_tree(folder->path), 0);
}

const char *scratch_folder_path(const struct scratch_folder *folder, const char *name)
{
    static char path[512];

    snprintf(path, sizeof path, "%s/%s", folder->path, name);
    return path;
}
