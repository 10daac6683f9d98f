/* What the benchmarks' C programs share. */
#ifndef BENCH_PROGRAM_H
#define BENCH_PROGRAM_H

#include <sandloop/sandloop.h>

#include <stdio.h>
#include <uv.h>

struct program {
    sl_task_fn fn;
    void *context;
    sl_runtime *runtime;
    int exit_status;
};

static inline sl_status program_body(void *context, sl_error *err)
{
    const struct program *program = context;

    return program->fn(program->context, err);
}

static inline void program_done(void *context, const sl_error *outcome)
{
    struct program *program = context;

    fputs(outcome->message, stderr);
    program->exit_status = outcome->status != SL_OK;
    sl_runtime_close(program->runtime, NULL, NULL);
}

/* Run `fn` as a task on a new runtime, and return an exit status. */
static inline int run_task(sl_task_fn fn, void *context)
{
    struct program program = {fn, context, .exit_status = 1};

    if (sl_runtime_open(&program.runtime, uv_default_loop(), NULL) == SL_OK &&
        sl_task_start(NULL, program.runtime, program_body, program_done, &program, NULL) == SL_OK)
        uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return program.exit_status;
}

/* What a contender prints: the seconds since `start`, and how much of the work it did. */
static inline void print_sample(uint64_t start, unsigned long done)
{
    printf("%f %lu\n", (double)(uv_hrtime() - start) / 1e9, done);
}

#endif
