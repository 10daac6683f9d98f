/* output_work sandbox|pipe COMMAND...: count a command's output in a callback, for output.py.
 * The clock runs from the first byte, so starting the command is not counted. */
#include "program.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t start;
static unsigned long total;

static sl_status on_output(void *context, sl_bytes bytes)
{
    (void)context;
    if (total == 0)
        start = uv_hrtime();
    total += bytes.size;
    return SL_OK;
}

static sl_status through_sandbox(void *argv, sl_error *err)
{
    sl_exec_opts opts = {sizeof opts, argv, .on_stdout = on_output, .check = true};
    sl_provider *provider;
    sl_sandbox *box = NULL;
    sl_status rc = sl_provider_open(&provider, "local", NULL, SL_FOREVER, err);

    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, NULL, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = sl_exec(NULL, box, &opts, err);
    print_sample(start, total);
    sl_sandbox_close(box, NULL);
    sl_provider_close(provider, NULL);
    return rc;
}

static int through_pipe(char **argv)
{
    static char buffer[64 * 1024]; /* all that a pipe holds */
    posix_spawn_file_actions_t actions;
    int ends[2];
    int status;
    pid_t child;

    if (pipe(ends) || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
        posix_spawnp(&child, argv[0], &actions, NULL, argv, environ))
        return 1;
    close(ends[1]);
    for (ssize_t size; (size = read(ends[0], buffer, sizeof buffer)) > 0;)
        on_output(NULL, (sl_bytes){buffer, (size_t)size});
    print_sample(start, total);
    return waitpid(child, &status, 0) != child || status != 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    return strcmp(argv[1], "pipe") == 0 ? through_pipe(argv + 2)
                                        : run_task(through_sandbox, argv + 2);
}
