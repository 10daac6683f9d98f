#include "sweep/verdict.h"

#include "formats/utf8.h"
#include "runtime/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_QUOTE = 200,
    STARVED_PERCENT = 10, /* of its time, spent waiting for a core */
};

static sl_bytes last_line(const sl_capture *capture)
{
    size_t end = capture->size;

    while (end > 0 && (uint8_t)capture->data[end - 1] <= ' ')
        end--;

    const char *newline = memrchr(capture->data, '\n', end);
    return sl__bytes_after((sl_bytes){capture->data, end},
                           newline ? (size_t)(newline - capture->data) + 1 : 0);
}

void sl__describe_ending(char *out, size_t capacity, const sl_exec_result *command)
{
    sl_bytes quote = sl__utf8_head(last_line(&command->err), LONGEST_QUOTE);

    snprintf(out, capacity, "%s%s%.*s", command->detail, quote.size ? ": " : "", (int)quote.size,
             quote.data);
}

void sl__decide(struct sl__result *result, sl_verdict verdict, const char *reason)
{
    result->mark = (struct sl__mark){verdict == SL_VERDICT_PASSED, verdict};
    result->reason = reason;
}

void sl__fail_sample(struct sl__result *result, const char *reason, const char *format, ...)
{
    va_list args;

    sl__decide(result, SL_VERDICT_FAILED, reason);
    va_start(args, format);
    vsnprintf(result->message, sizeof result->message, format, args);
    va_end(args);
}

static void decide_error(struct sl__result *result, const char *reason, sl_status status,
                         const char *advice)
{
    sl__decide(result, SL_VERDICT_ERROR, reason);
    sl_fail(&result->error, status, "%s", result->message);
    sl__error_suggest(&result->error, "%s", advice);
}

static void judge_not_started(struct sl__result *result, const struct sl__evidence *evidence)
{
    int errnum = result->command->start_errno;
    bool exhausted = errnum == EAGAIN || errnum == ENOMEM;

    if (errnum == E2BIG)
        sl__decide(result, SL_VERDICT_FAILED, "bad_argument");
    else if (evidence->samples_program || (exhausted && evidence->touched))
        sl__decide(result, SL_VERDICT_FAILED, "not_started");
    else
        decide_error(result, "not_started", SL_EEXEC,
                     "Check that the sandbox has the program. sandbox.mounts, sandbox.rootfs or an "
                     "image can supply it.");
}

static void judge_exit(struct sl__result *result, const struct sl__evidence *evidence)
{
    if (result->command->exit_code != evidence->passing_code) {
        sl__decide(result, SL_VERDICT_FAILED,
                   evidence->phase == SL_PHASE_BUILD ? "build" : "exit_code");
    } else if (evidence->wrong_output) {
        sl__decide(result, SL_VERDICT_FAILED, "wrong_output");
        snprintf(result->message, sizeof result->message, "%s, but without the expected output",
                 result->command->detail);
    } else if (evidence->phase >= SL_PHASE_RUN) {
        sl__decide(result, SL_VERDICT_PASSED, NULL);
    }
}

bool sl__was_starved(const sl_exec_result *command)
{
    return command->ending != SL_ENDED_CPU_TIME &&
           100 * command->cpu_wait_us > STARVED_PERCENT * command->duration_us;
}

static void judge_setup(struct sl__result *result)
{
    if (result->command->exit_code == 0)
        return;
    decide_error(result, "setup", SL_ECOMMAND_FAILED,
                 "A setup must work for every sample. A step that a sample can break is a build.");
    sl__error_wrap(&result->error, "setup");
}

void sl__judge_command(struct sl__result *result, const struct sl__evidence *evidence)
{
    sl_ending ending = result->command->ending;

    sl__describe_ending(result->message, sizeof result->message, result->command);
    if (evidence->phase == SL_PHASE_SETUP) {
        judge_setup(result);
    } else if (evidence->absent) {
        snprintf(result->message, sizeof result->message, "the sandbox has no program %.200s",
                 evidence->absent);
        judge_not_started(result, evidence);
    } else if (ending == SL_ENDED_EXITED) {
        judge_exit(result, evidence);
    } else if (ending == SL_ENDED_NOT_STARTED) {
        judge_not_started(result, evidence);
    } else if (ending == SL_ENDED_TIMED_OUT || ending == SL_ENDED_IDLE ||
               ending == SL_ENDED_CPU_TIME) {
        sl__decide(result, SL_VERDICT_TIMEOUT, sl_ending_name(ending));
        result->mark.starved = sl__was_starved(result->command);
    } else if (ending == SL_ENDED_SIGNALLED || ending == SL_ENDED_OUT_OF_MEMORY ||
               ending == SL_ENDED_CRASHED) {
        sl__decide(result, SL_VERDICT_FAILED, sl_ending_name(ending));
    } else {
        decide_error(result, "lost", SL_ELOST, sl_status_describe(SL_ELOST)->suggestion);
    }
}

void sl__judge_failure(struct sl__result *result, enum sl__phase phase, bool samples_file,
                       const sl_error *failure)
{
    sl_status status = failure->status;
    bool samples_turn = phase >= SL_PHASE_BUILD && phase <= SL_PHASE_GRADE;

    snprintf(result->message, sizeof result->message, "%.*s", (int)sizeof result->message - 1,
             failure->message);
    if (samples_turn && status == SL_ECRASHED) {
        sl__decide(result, SL_VERDICT_FAILED, "crashed");
    } else if (samples_turn && status == SL_EDATA) {
        sl__decide(result, SL_VERDICT_FAILED, "bad_argument");
    } else if (status == SL_EFILE_NO_SPACE && (samples_turn || samples_file)) {
        sl__decide(result, SL_VERDICT_FAILED, "no_space");
    } else {
        sl__decide(result, SL_VERDICT_ERROR, status == SL_ELOST ? "lost" : sl__phase_name(phase));
        result->error = *failure;
        sl__error_wrap(&result->error, "%s", sl__phase_name(phase));
    }
}

void sl__judge_self_inflicted(struct sl__result *result)
{
    sl__decide(result, SL_VERDICT_FAILED, "not_started");
    result->error = (sl_error){0};
}

bool sl__dooms_the_run(const sl_error *failure, const struct sl__plan *plan, bool any_created)
{
    if (failure->fault != SL_FAULT_PERMANENT)
        return false;

    switch (failure->status) {
    case SL_ENO_NAMESPACES:
    case SL_EAUTH:
    case SL_EAUTH_KEY:
    case SL_EAUTH_EXPIRED:
    case SL_EAUTH_MISSING:
    case SL_EPROVIDER_VERSION:
        return true;
    case SL_ENOMEM:
    case SL_ETIMEDOUT:
    case SL_ESYSTEM:
    case SL_ELOST:
    case SL_EQUOTA:
        return false;
    default: /* it lies in the options, unless they have worked or are this task's own */
        return !plan->sandbox_varies && !any_created;
    }
}
