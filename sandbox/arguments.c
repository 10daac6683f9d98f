#include "sandbox/arguments.h"

#include "sandbox/handles.h"

sl_status sl__require_bytes(sl_bytes bytes, const char *argument, sl_error *err)
{
    if (!bytes.data && bytes.size > 0)
        return sl_fail(err, SL_EINVAL, "`%s` has a size, but no data", argument);
    return SL_OK;
}

sl_status sl__require_provider(const sl_provider *provider, sl_error *err)
{
    if (!provider)
        return sl__missing(err, "provider");

    sl_status rc = sl__require_task(err);
    if (rc == SL_OK && sl__loop() != provider->loop)
        return sl_fail(err, SL_EINVAL, "the handle belongs to a runtime on another loop");
    return rc;
}

sl_status sl__require_box(const sl_sandbox *box, sl_error *err)
{
    return box ? sl__require_provider(box->provider, err) : sl__missing(err, "box");
}

sl_status sl__require_idle(const sl_sandbox *box, sl_error *err)
{
    sl_status rc = sl__require_box(box, err);

    if (rc == SL_OK && (box->uses > 0 || box->changing))
        return sl_fail(err, SL_EINVAL,
                       "the sandbox is in use: close its processes, and let its calls return");
    return rc;
}

sl_status sl__require_closable(const sl_sandbox *box, sl_error *err)
{
    if (box && box->is_lent)
        return sl_fail(err, SL_EINVAL, "the sandbox is a kept one's: use sl_kept_leave()");
    return sl__require_idle(box, err);
}
