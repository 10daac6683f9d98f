/* container_work WORKLOAD IMAGE COUNT JOBS: sandloop's side of containers.py.
 * It prints the seconds that the work took, and how many of COUNT gave the right output. */
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEPS = 20
};

struct work {
    const char *workload;
    sl_sandbox_opts opts;
    unsigned long left;
    unsigned long jobs;
    unsigned long right;
    sl_provider *provider;
};

static bool is(sl_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static sl_status run(bool *right, sl_sandbox *box, const char *program, const char *word,
                     const char *expected, sl_error *err)
{
    sl_exec_opts opts = {sizeof opts, (const char *[]){program, word, NULL}, .check = true};
    sl_exec_result *result;
    sl_status rc = sl_exec(&result, box, &opts, err);

    *right = *right && rc == SL_OK && is((sl_bytes){result->out.data, result->out.size}, expected);
    sl_exec_result_free(result);
    return rc;
}

/* Each file holds its own name. */
static sl_status attempt(bool *right, sl_sandbox *box, sl_error *err)
{
    char names[STEPS][16];
    sl_bytes contents = {0};
    sl_status rc = SL_OK;

    for (int i = 0; i < STEPS && rc == SL_OK; i++) {
        snprintf(names[i], sizeof names[i], "/tmp/file%d", i);
        rc = sl_file_write(box, names[i], (sl_bytes){names[i], strlen(names[i])}, NULL, SL_FOREVER,
                           err);
    }
    for (int i = 0; i < STEPS && rc == SL_OK; i++)
        rc = run(right, box, "cat", names[i], names[i], err);
    if (rc == SL_OK)
        rc = sl_file_read(&contents, box, names[0], NULL, SL_FOREVER, err);
    *right = *right && rc == SL_OK && is(contents, names[0]);
    sl_file_free(contents);
    return rc;
}

static sl_status take_sandboxes(void *context, sl_error *err)
{
    struct work *work = context;
    sl_status rc = SL_OK;

    while (rc == SL_OK && work->left > 0) {
        sl_sandbox *box;
        bool right = true;

        work->left--;
        rc = sl_sandbox_open(&box, work->provider, &work->opts, SL_FOREVER, err);
        if (rc == SL_OK && strcmp(work->workload, "attempt") == 0)
            rc = attempt(&right, box, err);
        work->right += sl_sandbox_close(box, NULL) == SL_OK && rc == SL_OK && right;
    }
    return rc;
}

static sl_status timed_part(struct work *work, sl_sandbox *spare, sl_error *err)
{
    sl_scope *workers;
    sl_status rc = SL_OK;

    if (strcmp(work->workload, "command") == 0) {
        for (bool right = true; rc == SL_OK && work->left > 0; work->left--) {
            rc = run(&right, spare, "echo", "ok", "ok\n", err);
            work->right += right;
        }
        return rc;
    }
    rc = sl_scope_open(&workers, err);
    for (unsigned long i = 0; rc == SL_OK && i < work->jobs; i++)
        rc = sl_scope_spawn(workers, take_sandboxes, work, err);
    return rc == SL_OK ? sl_scope_close(workers, err) : rc;
}

static sl_status measure(void *context, sl_error *err)
{
    struct work *work = context;
    sl_sandbox *spare = NULL;
    sl_status rc = sl_provider_open(&work->provider, "docker", NULL, SL_FOREVER, err);

    if (rc == SL_OK)
        rc = sl_sandbox_open(&spare, work->provider, &work->opts, SL_FOREVER, err);

    uint64_t start = uv_hrtime();
    if (rc == SL_OK)
        rc = timed_part(work, spare, err);
    print_sample(start, work->right);
    sl_sandbox_close(spare, NULL);
    sl_provider_close(work->provider, NULL);
    return rc;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;

    struct work work = {
        .workload = argv[1],
        .opts = {.size = sizeof work.opts, .image = argv[2]},
        .left = strtoul(argv[3], NULL, 10),
        .jobs = strtoul(argv[4], NULL, 10),
    };
    return run_task(measure, &work);
}
