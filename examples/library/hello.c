/* One sandbox, from a program's own libuv loop. */
#include <sandloop/sandloop.h>

#include <stdio.h>
#include <string.h>
#include <uv.h>

static sl_status greet(void *context, sl_error *err)
{
    const char *script = "echo hello from $(pwd)\n";
    sl_exec_opts command = SL_EXEC_OPTS_INIT;
    sl_deadline deadline = sl_after_ms(30000);
    sl_provider *provider;
    sl_sandbox *box = NULL;
    sl_exec_result *result = NULL;

    (void)context;
    command.argv = (const char *[]){"sh", "hello.sh", NULL};
    command.check = true;

    sl_status rc = sl_provider_open(&provider, "local", NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, NULL, deadline, err);
    if (rc == SL_OK)
        rc =
            sl_file_write(box, "hello.sh", (sl_bytes){script, strlen(script)}, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_exec(&result, box, &command, err);
    if (rc == SL_OK)
        fputs(result->out.data, stdout);

    sl_exec_result_free(result);
    sl_sandbox_close(box, NULL);
    sl_provider_close(provider, NULL);
    return rc;
}

static void on_done(void *runtime, const sl_error *outcome)
{
    if (outcome->status != SL_OK)
        fprintf(stderr, "%s: %s\n", sl_status_describe(outcome->status)->code, outcome->message);
    sl_runtime_close(runtime, NULL, NULL);
}

int main(void)
{
    sl_runtime *runtime;

    if (sl_runtime_open(&runtime, uv_default_loop(), NULL) != SL_OK ||
        sl_task_start(NULL, runtime, greet, on_done, runtime, NULL) != SL_OK)
        return 1;
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
