/* One sandbox: write a file in it, run a command, and print what that wrote. */
#include <sandloop/sandloop.h>

#include <stdio.h>

static sl_status greet(void *context, sl_error *err)
{
    static const char text[] = "echo hello from $(pwd)\n";
    const sl_bytes script = {text, sizeof text - 1};
    const sl_deadline deadline = sl_after_ms(60000);
    sl_exec_opts command = SL_EXEC_OPTS_INIT;
    sl_provider *provider = NULL;
    sl_sandbox *box = NULL;
    sl_exec_result *result = NULL;

    (void)context;
    command.argv = (const char *[]){"sh", "hello.sh", NULL};
    command.check = true;

    sl_status rc = sl_provider_open(&provider, "local", NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_file_write(box, "hello.sh", script, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_exec(&result, box, &command, err);
    if (rc == SL_OK)
        fputs(result->out.data, stdout);

    /* Each of these accepts NULL, and works after a failure or a cancellation. */
    sl_exec_result_free(result);
    sl_sandbox_close(box, NULL);
    sl_provider_close(provider, NULL);
    return rc;
}

int main(void)
{
    sl_error err;

    if (sl_run(greet, NULL, &err) == SL_OK)
        return 0;
    fprintf(stderr, "%s: %s\n%s\n", sl_status_describe(err.status)->code, err.message,
            err.suggestion);
    return 1;
}
