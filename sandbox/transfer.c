#include "sandbox/transfer.h"

#include "runtime/error.h"

#include <inttypes.h>

static sl_status try_transfer(void *context, sl_error *err)
{
    const struct sl__transfer *transfer = context;
    const struct sl__file_request *request = &transfer->request;
    const struct sl__box *box = transfer->box->box;
    sl_deadline patience = sl_after_ms(transfer->box->provider->file_timeout_ms);
    sl_deadline deadline = SL_MIN(transfer->deadline, patience);
    sl_status rc;

    if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    if (transfer->rewind)
        transfer->rewind(request->context, &transfer->opts);
    if (request->produce)
        rc = box->ops->put(box->self, request, deadline, err);
    else if (request->consume)
        rc = box->ops->get(box->self, request, deadline, err);
    else
        rc = box->ops->remove(box->self, request, deadline, err);
    return rc == SL_OK && transfer->finish ? transfer->finish(request->context, err) : rc;
}

sl_status sl__transfer_run(struct sl__transfer *transfer, const sl_file_opts *opts, sl_error *err)
{
    const char *path = transfer->request.path;
    sl_status rc = sl__require_box(transfer->box, err);

    if (rc != SL_OK)
        return rc;
    if (!path || !*path || strlen(path) >= SL__TREE_PATH)
        return sl_fail(err, SL_EINVAL, "a path must have 1 to %d bytes", SL__TREE_PATH - 1);
    rc = sl__opts_read(&transfer->opts, sizeof transfer->opts, opts, err);
    if (rc == SL_OK && transfer->opts.mode > 0777)
        rc = sl_fail(err, SL_EINVAL, "a mode has only permission bits, such as 0755");
    if (rc == SL_OK)
        rc = sl__require_capability(transfer->box, SL_CAN_FILES, err);
    transfer->request.user = transfer->opts.user;
    if (rc == SL_OK)
        rc = sl__check_user(&transfer->request.user, transfer->box, err);
    if (rc == SL_OK)
        rc = sl__retry_in(transfer->box, try_transfer, transfer, transfer->deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "%s %s", transfer->verb, path);
    return rc;
}

sl_status sl__bad_tree(sl_error *err)
{
    return sl_fail(err, SL_EPROTOCOL, "the sandbox sent a malformed or incomplete reply");
}

sl_status sl__too_large(sl_error *err, uint64_t limit)
{
    return sl_fail(err, SL_EFILE_TOO_LARGE, "it is larger than the limit of %" PRIu64 " bytes",
                   limit);
}
