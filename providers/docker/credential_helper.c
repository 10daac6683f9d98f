#include "providers/docker/credential_helper.h"

#include "net/ascii.h"
#include "providers/helper.h"
#include "runtime/error.h"

#include <stdio.h>

enum {
    LARGEST_ANSWER = 64 * 1024
};

static sl_status understand(struct sl__json_reply *out, sl_bytes answer, int exit_code,
                            sl_error *err)
{
    if (exit_code != 0 && strstr(answer.data, "credentials not found"))
        return SL_OK;
    if (exit_code > 0)
        return sl_fail(err, SL_EAUTH, "it exited with %d", exit_code);

    sl_status rc = sl__json_reply_parse(out, answer, NULL);
    if (rc == SL_EPROTOCOL)
        return sl_fail(err, SL_EAUTH, "its answer is not a JSON object");
    return sl__explain(err, rc);
}

sl_status sl__credential_helper_get(struct sl__json_reply *out, const char *name, const char *key,
                                    sl_error *err)
{
    struct sl__buffer answer = {.limit = LARGEST_ANSWER};
    int exit_code;
    char program[128];
    size_t size = (size_t)snprintf(program, sizeof program, "docker-credential-%s", name);

    *out = (struct sl__json_reply){0};
    if (size >= sizeof program || !sl__ascii_all_word(sl__text(name), "-_."))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "\"%s\" is not a credential helper's name", name);

    struct sl__helper_call call = {(const char *[]){program, "get", NULL}, .input = sl__text(key)};
    sl_status rc = sl__helper_run(&answer, &exit_code, call, err);
    if (rc == SL_OK)
        rc = understand(out, sl__buffer_bytes(&answer), exit_code, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "%s", program);
    sl__buffer_free(&answer);
    return rc;
}
