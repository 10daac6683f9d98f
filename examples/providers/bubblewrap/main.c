/* Run one command on a provider of our own. */
#include "bubblewrap.h"

#include <sandloop/sandloop.h>

#include <stdio.h>
#include <uv.h>

static sl_status greet(void *context, sl_error *err)
{
    sl_exec_opts command = {sizeof command, .shell = "echo hello from $(pwd)", .check = true};
    sl_deadline deadline = sl_after_ms(30000);
    sl_provider *provider;
    sl_sandbox *box = NULL;
    sl_exec_result *result = NULL;

    sl_status rc = sl_provider_open_driver(&provider, &bubblewrap_driver, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_exec(&result, box, &command, err);
    puts(rc == SL_OK ? result->out.data : err->message);

    sl_exec_result_free(result);
    sl_sandbox_close(box, NULL);
    sl_provider_close(provider, NULL);
    sl_runtime_close(context, NULL, NULL);
    return rc;
}

int main(void)
{
    sl_runtime *runtime;

    if (sl_runtime_open(&runtime, uv_default_loop(), NULL) != SL_OK ||
        sl_task_start(NULL, runtime, greet, NULL, runtime, NULL) != SL_OK)
        return 1;
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
