/* Snippets. The code goes to the interpreter's stdin, so it may have any size and leaves no file.
 */
#include "sandbox/code.h"

#include "runtime/error.h"
#include "sandbox/handles.h"

#include <errno.h>
#include <strings.h>

enum {
    LONGEST_QUOTE = 200
};

/* A shell reads its script bit by bit, and a command in it would swallow the rest. */
#define WHOLE_SCRIPT "eval \"$(cat)\""

static const struct language {
    const char *names[3];
    const char *argv[4];
} languages[] = {
    {{"python", "python3", "py"}, {"python3", "-u", "-"}},
    {{"javascript", "js", "node"}, {"node", "-"}},
    {{"bash"}, {"bash", "-c", WHOLE_SCRIPT}},
    {{"sh", "shell"}, {"/bin/sh", "-c", WHOLE_SCRIPT}},
    {{"perl"}, {"perl", "-"}},
};

static const struct language *find_language(const char *name)
{
    for (const struct language *it = languages; it < languages + SL_COUNT(languages); it++) {
        for (size_t i = 0; i < SL_COUNT(it->names) && it->names[i]; i++) {
            if (strcasecmp(name, it->names[i]) == 0)
                return it;
        }
    }
    return NULL;
}

sl_status sl__code_options(sl_exec_opts *out, const sl_sandbox *box, sl_bytes code,
                           const sl_exec_opts *given, sl_error *err)
{
    sl_status rc = sl__opts_read(out, sizeof *out, given, err);

    if (rc == SL_OK)
        rc = sl__require_box(box, err);
    if (rc == SL_OK)
        rc = sl__require_bytes(code, "code", err);
    if (rc != SL_OK)
        return rc;
    if (out->argv || out->shell || out->stdin_bytes.size || out->stdin_stream || out->terminal)
        return sl_fail(err, SL_EINVAL, "code takes no argv, shell, stdin or terminal");
    out->stdin_bytes = code;
    out->check = false;
    return sl__require_capability(box, SL_CAN_CODE, err);
}

static sl_bytes last_line(const sl_capture *capture)
{
    size_t end = capture->size;

    while (end > 0 && (capture->data[end - 1] == '\n' || capture->data[end - 1] == '\r'))
        end--;

    const char *before = memrchr(capture->data, '\n', end);
    size_t start = before ? (size_t)(before - capture->data) + 1 : 0;
    return (sl_bytes){capture->data + start, SL_MIN(end - start, (size_t)LONGEST_QUOTE)};
}

sl_status sl__code_judge(const sl_exec_result *result, const char *program, sl_error *err)
{
    sl_bytes words = last_line(&result->err);

    switch (result->ending) {
    case SL_ENDED_TIMED_OUT:
    case SL_ENDED_IDLE:
    case SL_ENDED_CPU_TIME:
        return sl_fail(err, SL_ECOMMAND_TIMEOUT, "the code was stopped: %s", result->detail);
    case SL_ENDED_NOT_STARTED:
        if (result->start_errno != ENOENT || result->obstacle != SL_OBSTACLE_PROGRAM)
            return sl_fail(err, SL_EEXEC, "%s", result->detail);
        sl_fail(err, SL_EUNSUPPORTED, "the sandbox has no %s to run the code with", program);
        sl__error_suggest(err, "Use an image that has it.");
        return SL_EUNSUPPORTED;
    default:
        if (result->exit_code == 0)
            return SL_OK;
        return sl_fail(err, SL_ECODE_FAILED, "the code failed (%s)%s%.*s", result->detail,
                       words.size ? ": " : "", (int)words.size, words.data);
    }
}

void sl__code_hand_over(sl_exec_result **out, sl_exec_result *result)
{
    if (out)
        *out = result;
    else
        sl_exec_result_free(result);
}

sl_status sl_code_run(sl_exec_result **out, sl_sandbox *box, const char *language, sl_bytes code,
                      const sl_exec_opts *opts, sl_error *err)
{
    const struct language *known = find_language(language ? language : "python");
    sl_exec_result *result = NULL;
    sl_exec_opts command;

    sl__code_hand_over(out, NULL);
    if (!known) {
        sl_fail(err, SL_EUNSUPPORTED, "code in \"%.100s\" cannot be run", language);
        sl__error_suggest(err, "The languages are python, javascript, bash, sh and perl.");
        return SL_EUNSUPPORTED;
    }
    sl_status rc = sl__code_options(&command, box, code, opts, err);
    command.argv = known->argv;
    if (rc == SL_OK)
        rc = sl_exec(&result, box, &command, err);
    if (rc == SL_OK)
        rc = sl__code_judge(result, known->argv[0], err);
    sl__code_hand_over(out, result);
    return rc;
}
