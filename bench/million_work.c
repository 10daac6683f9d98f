/* million_work JOB FOLDER: run a job on a provider that does no work, so that all the time is the
 * scheduler's and the journal's. Prints the seconds of CPU, and how many attempts have passed. */
#include "program.h"
#include "sandbox/driver.h"
#include "sweep/run.h"

#include <time.h>

static sl_status start(void **run, void *self, const struct sl__command *command SL_UNUSED,
                       sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    *run = self;
    return SL_OK;
}

static sl_status next(struct sl__command_event *out, void *run SL_UNUSED,
                      sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    *out = (struct sl__command_event){.ending = SL_ENDED_EXITED};
    return SL_OK;
}

static void release(void *anything SL_UNUSED)
{
}

static sl_status put(void *self SL_UNUSED, const struct sl__file_request *request,
                     sl_deadline deadline SL_UNUSED, sl_error *err)
{
    sl_bytes piece;
    sl_status rc;

    do
        rc = request->produce(&piece, request->context, err);
    while (rc == SL_OK && piece.size > 0);
    return rc;
}

static sl_status open_idle(void **state, sl_provider_info *info,
                           const struct sl__settings *settings SL_UNUSED,
                           sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    static const struct sl__box_ops ops = {
        .start = start, .next = next, .release = release, .put = put};
    static struct sl__box box = {&ops, &box, "idle", "/workspace", "nobody"};

    info->default_jobs = 64;
    *state = &box;
    return SL_OK;
}

static sl_status check(void *state SL_UNUSED, const sl_sandbox_opts *opts SL_UNUSED,
                       sl_error *err SL_UNUSED)
{
    return SL_OK;
}

static sl_status create(struct sl__box **out, void *state, const struct sl__order *order SL_UNUSED,
                        sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    *out = state;
    return SL_OK;
}

static sl_status destroy(struct sl__box *box SL_UNUSED, sl_deadline deadline SL_UNUSED,
                         sl_error *err SL_UNUSED)
{
    return SL_OK;
}

static const struct sl__driver idle_driver = {
    .info = {.name = "idle", .capabilities = SL_CAN_SHELL | SL_CAN_FILES},
    .settings = (const struct sl__setting[]){{NULL}},
    .open = open_idle,
    .close = release,
    .check = check,
    .create = create,
    .destroy = destroy,
};

static sl_status run_job(void *context, sl_error *err)
{
    char **argv = context;
    struct sl__run_opts opts = {.folder = argv[2]};
    struct sl__summary summary = {0};
    struct sl__job *job = NULL;
    sl_status rc = sl__job_load(&job, &(struct sl__job_source){argv[1]}, err);

    if (rc == SL_OK)
        rc = sl__provider_open(&opts.provider, &idle_driver, NULL, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = sl__run(&summary, job, &opts, err);
    sl_provider_close(opts.provider, NULL);
    printf("%f %lu\n", (double)clock() / CLOCKS_PER_SEC,
           (unsigned long)summary.overall.counts.passed);
    sl__summary_free(&summary);
    sl__job_free(job);
    return rc;
}

int main(int argc, char **argv)
{
    return argc == 3 ? run_task(run_job, argv) : 2;
}
