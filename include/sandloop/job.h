/* Job files, as `sandloop run` takes them: run one to its end, or open one and submit samples.
 * docs/jobs.md describes the file, and docs/runs.md the result lines and the summary. */
#ifndef SANDLOOP_JOB_H
#define SANDLOOP_JOB_H

#include <sandloop/files.h>
#include <sandloop/keep.h>

/**
 * Hears each result once it is stored, as one line of JSON with its newline. Calls come one at a
 * time, on a task of the job's. They may wait, which in time holds back new attempts, so they must
 * not wait for a submission. `err` is never NULL. Any status but SL_OK stops the job.
 */
typedef sl_status (*sl_result_fn)(void *context, sl_bytes line, sl_error *err);

/**
 * Paths start at the current folder. The strings are copied. `registry`, `sink` and `context` are
 * borrowed until sl_job_run() or sl_job_close() returns.
 */
typedef struct sl_job_opts {
    size_t size;
    const char *tasks;            /**< these two replace the job's keys */
    const char *samples;          /**< not for an open job */
    const char *const *overrides; /**< "KEY=VALUE", as --set takes it */
    const char *out; /**< the run's folder; default: runs/NAME, or none for an open job */
    size_t jobs;     /**< attempts at once; default: what suits the provider */
    uint64_t limit;  /**< only the first so many tasks; like the next three, not for an open job */
    uint64_t shard_index;
    uint64_t shard_count;
    bool recheck_timeouts;
    sl_keep_policy keep;
    sl_registry *registry;       /**< for any policy but SL_KEEP_NONE */
    const char *const *settings; /**< the provider's, as in sl_provider_opts */
    sl_sink *sink;
    sl_result_fn on_result;
    void *context;
} sl_job_opts;

#define SL_JOB_OPTS_INIT SL_SIZED_(sl_job_opts)

typedef struct sl_summary {
    uint64_t attempts; /**< the sum of the next four */
    uint64_t passed;
    uint64_t failed;
    uint64_t timeout;
    uint64_t error;
    double pass_at_1; /**< NaN if nothing was graded, or if the job has a matrix */
    const char *json; /**< all of it: the text of summary.json */
} sl_summary;

/** Does not wait. Frees `summary`. Accepts NULL. */
SL_API void sl_summary_free(sl_summary *summary);

/**
 * Run the job in the file at `path`, or resume it if its folder has results. Waits.
 *
 * Returns SL_OK once every attempt has a verdict, even if some are `error`: look at that count.
 * Whatever the status, *out is either NULL or the summary of what finished, and it is never
 * NULL after SL_OK. The caller owns *out, and ends it with sl_summary_free(). `out` and `opts` may
 * be NULL.
 */
SL_API sl_status sl_job_run(sl_summary **out, const char *path, const sl_job_opts *opts,
                            sl_error *err);

/** A job whose samples are submitted one by one. It needs no tasks. */
typedef struct sl_job sl_job;

/**
 * Check the job and open its provider. Any task of the same runtime may use it.
 * Waits. The caller owns *out, and ends it with sl_job_close().
 */
SL_API sl_status sl_job_open(sl_job **out, const char *path, const sl_job_opts *opts,
                             sl_error *err);

/**
 * Submit a sample: one JSON object. Its result has its field "tag", and one that
 * the job cannot use gets the verdict `error`. Waits while the job is busy. After a failure it was
 * not taken; if the job has stopped, the error says why. Copies `sample`.
 */
SL_API sl_status sl_job_submit(sl_job *job, sl_bytes sample, sl_deadline deadline, sl_error *err);

/**
 * Submit a sample, and get its own result line, which `on_result` hears too. Waits. Cancellation or
 * `deadline` ends its attempt, which then has no result unless it had just finished. A job with
 * `repeat` is SL_EINVAL. Copies `sample`.
 * The caller owns *out, and ends it with sl_file_free(); on failure it is empty.
 */
SL_API sl_status sl_job_grade(sl_bytes *out, sl_job *job, sl_bytes sample, sl_deadline deadline,
                              sl_error *err);

/**
 * Waits for the results of all that was submitted, and returns as sl_job_run() does. After
 * cancellation it ends those attempts instead. Other calls on it must have returned. Frees `job`.
 * The caller owns *out, and ends it with sl_summary_free(). `out` and `job` may be NULL.
 */
SL_API sl_status sl_job_close(sl_summary **out, sl_job *job, sl_error *err);

#endif
