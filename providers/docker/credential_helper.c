#include "providers/docker/credential_helper.h"

#include "net/ascii.h"
#include "runtime/child.h"
#include "runtime/error.h"
#include "runtime/socket.h"

#include <sandloop/runtime.h>

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60 * 1000, /* it may ask its user to unlock a key ring */
    LARGEST_ANSWER = 64 * 1024,
};

struct helper {
    struct sl__child *child;
    struct sl__socket *input;
    struct sl__socket *output; /* apart, or a helper that leaves its input unread would reset it */
    struct sl__buffer answer;
    int exit_code;
};

static sl_status start(struct helper *helper, const char *program, sl_error *err)
{
    struct sl__child_spec spec = {.argv = (const char *[]){program, "get", NULL},
                                  .stdio = {-1, -1, -1}};
    sl_status rc = sl__socket_pair(&helper->input, &spec.stdio[0], SOCK_STREAM, err);

    if (rc != SL_OK)
        return rc;
    rc = sl__socket_pair(&helper->output, &spec.stdio[1], SOCK_STREAM, err);
    if (rc == SL_OK) {
        rc = sl__child_spawn(&helper->child, &spec, err);
        close(spec.stdio[1]);
    }
    close(spec.stdio[0]);
    return rc;
}

static sl_status converse(struct helper *helper, const char *key, sl_error *err)
{
    sl_deadline deadline = sl_after_ms(PATIENCE_MS);
    sl_status rc = sl__socket_write(helper->input, sl__text(key), deadline, err);
    char block[4096];

    if (rc == SL_ECLOSED) /* its exit code tells */
        rc = SL_OK;
    sl__socket_shutdown(helper->input);
    for (size_t got = 1; rc == SL_OK && got > 0;) {
        rc = sl__socket_read(&got, helper->output, block, sizeof block, deadline, err);
        if (rc == SL_OK)
            rc = sl__explain(err, sl__buffer_append(&helper->answer, block, got));
    }
    if (rc == SL_OK)
        rc = sl__explain(err, sl__child_wait(&helper->exit_code, helper->child, deadline));
    return rc;
}

static sl_status understand(struct sl__json_reply *out, const struct helper *helper, sl_error *err)
{
    sl_bytes answer = sl__buffer_bytes(&helper->answer);

    if (helper->exit_code != 0 && strstr(answer.data, "credentials not found"))
        return SL_OK;
    if (helper->exit_code > 0)
        return sl_fail(err, SL_EAUTH, "it exited with %d", helper->exit_code);

    sl_status rc = sl__json_reply_parse(out, answer, NULL);
    if (rc == SL_EPROTOCOL)
        return sl_fail(err, SL_EAUTH, "its answer is not a JSON object");
    return sl__explain(err, rc);
}

sl_status sl__credential_helper_get(struct sl__json_reply *out, const char *name, const char *key,
                                    sl_error *err)
{
    struct helper helper = {.answer.limit = LARGEST_ANSWER};
    char program[128];
    size_t size = (size_t)snprintf(program, sizeof program, "docker-credential-%s", name);

    *out = (struct sl__json_reply){0};
    if (size >= sizeof program || !sl__ascii_all_word(sl__text(name), "-_."))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "\"%s\" is not a credential helper's name", name);

    sl_status rc = start(&helper, program, err);
    if (rc == SL_OK)
        rc = converse(&helper, key, err);
    if (rc == SL_OK)
        rc = understand(out, &helper, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "%s", program);
    sl__child_close(helper.child);
    sl__socket_close(helper.input);
    sl__socket_close(helper.output);
    sl__buffer_free(&helper.answer);
    return rc;
}
