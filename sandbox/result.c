/* How a command ended, for the caller. */
#include "runtime/error.h"
#include "sandbox/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* One allocation, so that one free() ends it. */
struct whole_result {
    sl_exec_result result;
    char detail[256];
    char captured[];
};

const char *sl_ending_name(sl_ending ending)
{
    static const char *const names[] = {
        [SL_ENDED_EXITED] = "exited",           [SL_ENDED_SIGNALLED] = "signalled",
        [SL_ENDED_TIMED_OUT] = "timed_out",     [SL_ENDED_IDLE] = "idle",
        [SL_ENDED_CPU_TIME] = "cpu_time",       [SL_ENDED_OUT_OF_MEMORY] = "out_of_memory",
        [SL_ENDED_NOT_STARTED] = "not_started", [SL_ENDED_CANCELLED] = "cancelled",
        [SL_ENDED_CRASHED] = "crashed",         [SL_ENDED_LOST] = "lost",
    };

    return ending > 0 && ending < SL_COUNT(names) ? names[ending] : "unknown";
}

static sl_obstacle obstacle_of(const sl_process *process)
{
    const struct sl__command_event *end = &process->end;

    if (end->ending != SL_ENDED_NOT_STARTED)
        return SL_OBSTACLE_NONE;
    return end->obstacle ? end->obstacle : SL_OBSTACLE_PROGRAM;
}

static void describe_obstacle(char *detail, size_t size, const sl_process *process)
{
    const struct sl__command *command = &process->command;
    const struct sl__box *box = process->box->box;
    const char *user = command->user ? command->user : box->user;
    char text[128];
    const char *cause = strerror_r(process->end.number, text, sizeof text);

    switch (obstacle_of(process)) {
    case SL_OBSTACLE_TERMINAL:
        snprintf(detail, size, "could not open a terminal: %.100s", cause);
        break;
    case SL_OBSTACLE_USER:
        snprintf(detail, size, "could not become user %.100s: %.100s", user ? user : "",
                 process->end.number == ENOENT ? "no such user" : cause);
        break;
    case SL_OBSTACLE_CWD:
        snprintf(detail, size, "could not enter %.100s: %.100s",
                 command->cwd ? command->cwd : box->workdir, cause);
        break;
    default:
        snprintf(detail, size, "could not start %.100s: %.100s", command->argv[0], cause);
    }
}

static void describe(char *detail, size_t size, const sl_process *process)
{
    const sl_exec_opts *opts = &process->opts;

    switch (process->end.ending) {
    case SL_ENDED_EXITED:
        snprintf(detail, size, "exit code %d", process->end.number);
        break;
    case SL_ENDED_SIGNALLED:
        snprintf(detail, size, "killed by signal %d", process->end.number);
        break;
    case SL_ENDED_TIMED_OUT:
        snprintf(detail, size, "timed out after %gs", (double)opts->timeout_ms / 1000);
        break;
    case SL_ENDED_IDLE:
        snprintf(detail, size, "no output for %gs", (double)opts->idle_timeout_ms / 1000);
        break;
    case SL_ENDED_CPU_TIME:
        snprintf(detail, size, "used more than %gs of CPU time", (double)opts->cpu_time_ms / 1000);
        break;
    case SL_ENDED_OUT_OF_MEMORY:
        snprintf(detail, size, "out of memory");
        break;
    case SL_ENDED_NOT_STARTED:
        describe_obstacle(detail, size, process);
        break;
    case SL_ENDED_CANCELLED:
        snprintf(detail, size, "cancelled");
        break;
    case SL_ENDED_CRASHED:
    case SL_ENDED_LOST:
        snprintf(detail, size, "%.255s", sl__failure_message(&process->failure));
        break;
    }
}

static bool is_time_limit(sl_ending ending)
{
    return ending == SL_ENDED_TIMED_OUT || ending == SL_ENDED_IDLE || ending == SL_ENDED_CPU_TIME;
}

static sl_status judge(const sl_exec_result *result, const sl_process *process, sl_error *err)
{
    sl_ending ending = result->ending;

    if (ending == SL_ENDED_LOST) {
        sl_fail(err, SL_ELOST, "lost track of %s: %s", process->command.argv[0],
                sl__failure_message(&process->failure));
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
        return SL_ELOST;
    }
    if (process->callback_status != SL_OK)
        return sl_fail(err, process->callback_status, "pass on the input or output of %s: %s",
                       process->command.argv[0],
                       sl_status_describe(process->callback_status)->meaning);
    if (!process->opts.check || result->exit_code == 0)
        return SL_OK;
    return sl_fail(err, is_time_limit(ending) ? SL_ECOMMAND_TIMEOUT : SL_ECOMMAND_FAILED, "%s: %s",
                   process->command.argv[0], result->detail);
}

sl_status sl__make_result(sl_exec_result **out, const sl_process *process, sl_error *err)
{
    const struct sl__command_event *end = &process->end;
    size_t out_size = sl__capture_size(&process->captures[0]) + 1;
    size_t err_size = sl__capture_size(&process->captures[1]) + 1;
    struct whole_result *whole = malloc(sizeof *whole + out_size + err_size);

    *out = NULL;
    if (!whole)
        return sl__no_memory(err);
    describe(whole->detail, sizeof whole->detail, process);
    whole->result = (sl_exec_result){
        .ending = end->ending,
        .exit_code = end->ending == SL_ENDED_EXITED ? end->number : -1,
        .signal = end->ending == SL_ENDED_SIGNALLED ? end->number : 0,
        .start_errno = end->ending == SL_ENDED_NOT_STARTED ? end->number : 0,
        .detail = whole->detail,
        .duration_us = end->duration_us,
        .out = sl__capture_join(&process->captures[0], whole->captured),
        .err = sl__capture_join(&process->captures[1], whole->captured + out_size),
        .cpu_wait_us = is_time_limit(end->ending) ? end->cpu_wait_us : 0,
        .obstacle = obstacle_of(process),
    };
    *out = &whole->result;
    return judge(*out, process, err);
}

void sl_exec_result_free(sl_exec_result *result)
{
    free(result);
}
