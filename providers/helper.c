#include "providers/helper.h"

#include "runtime/child.h"
#include "runtime/error.h"
#include "runtime/socket.h"

#include <sandloop/runtime.h>

#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60 * 1000 /* it may ask its user to unlock a key ring */
};

struct helper {
    struct sl__child *child;
    struct sl__socket *input;
    struct sl__socket *output; /* apart, or a helper that leaves its input unread would reset it */
};

static sl_status start(struct helper *helper, struct sl__helper_call call, sl_error *err)
{
    struct sl__child_spec spec = {.argv = call.argv, .env = call.env, .stdio = {-1, -1, -1}};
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

static sl_status converse(struct sl__buffer *answer, const struct helper *helper, sl_bytes input,
                          sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__socket_write(helper->input, input, deadline, err);
    char block[4096];

    if (rc == SL_ECLOSED) /* its exit code tells */
        rc = SL_OK;
    sl__socket_shutdown(helper->input);
    for (size_t got = 1; rc == SL_OK && got > 0;) {
        rc = sl__socket_read(&got, helper->output, block, sizeof block, deadline, err);
        if (rc == SL_OK)
            rc = sl__explain(err, sl__buffer_append(answer, block, got));
    }
    return rc;
}

sl_status sl__helper_run(struct sl__buffer *answer, int *exit_code, struct sl__helper_call call,
                         sl_error *err)
{
    sl_deadline deadline = sl_after_ms(PATIENCE_MS);
    struct helper helper = {0};
    sl_status rc = start(&helper, call, err);

    if (rc == SL_OK)
        rc = converse(answer, &helper, call.input, deadline, err);
    if (rc == SL_OK)
        rc = sl__explain(err, sl__child_wait(exit_code, helper.child, deadline));
    sl__child_close(helper.child);
    sl__socket_close(helper.input);
    sl__socket_close(helper.output);
    return rc;
}
