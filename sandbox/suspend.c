/* Pausing, resuming and snapshots. */
#include "runtime/error.h"
#include "sandbox/handles.h"

struct change {
    sl_sandbox *box;
    sl_deadline deadline;
};

struct picture {
    const char **out;
    sl_sandbox *box;
    const char *name;
    sl_deadline deadline;
};

struct removal {
    sl_provider *provider;
    const char *snapshot;
    sl_deadline deadline;
};

static sl_status begin_change(sl_sandbox *box, sl_error *err)
{
    sl_status rc = sl__require_box(box, err);

    if (rc == SL_OK)
        rc = sl__require_of_provider(box->provider, SL_CAN_SUSPEND, err);
    if (rc == SL_OK && box->changing)
        rc = sl_fail(err, SL_EINVAL, "another pause, resume or snapshot is under way");
    if (rc == SL_OK)
        box->changing = true;
    return rc;
}

static sl_status end_change(sl_sandbox *box, const char *what, sl_status rc, sl_error *err)
{
    box->changing = false;
    if (rc != SL_OK)
        sl__error_wrap(err, "%s sandbox %s", what, box->box->id);
    return rc;
}

static sl_status pause_once(void *context, sl_error *err)
{
    const struct change *change = context;

    return change->box->provider->driver->pause(change->box->box, change->deadline, err);
}

sl_status sl_sandbox_pause(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    sl_status rc = begin_change(box, err);

    if (rc != SL_OK)
        return rc;
    if (!box->paused)
        rc = sl__retry_patiently(box->provider, pause_once, &(struct change){box, deadline},
                                 deadline, err);
    if (rc == SL_OK) {
        box->paused = true;
        sl__vacate(box);
    }
    return end_change(box, "pause", rc, err);
}

/* It needs room as a create does. */
static sl_status resume_once(void *context, sl_error *err)
{
    const struct change *change = context;
    sl_sandbox *box = change->box;
    struct sl__limiter *limiter = &box->provider->limiter;
    struct sl__turn turn = {0};
    sl_status rc;

    while ((rc = sl__limiter_enter(limiter, &turn, change->deadline, err)) == SL_OK) {
        rc = box->provider->driver->resume(box->box, change->deadline, err);
        if (rc == SL_OK)
            return sl__occupy(box, &turn, err);
        sl__limiter_fail(limiter, &turn, err);
        if (err->fault != SL_FAULT_RATE_LIMIT)
            break;
    }
    return rc;
}

sl_status sl_sandbox_resume(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    sl_status rc = begin_change(box, err);

    if (rc != SL_OK)
        return rc;
    if (box->paused)
        rc = sl__retry(box->provider, resume_once, &(struct change){box, deadline}, deadline, err);
    box->paused = !box->has_place;
    return end_change(box, "resume", rc, err);
}

/* A second try after one that may have worked could leave a snapshot that nobody knows of. */
static sl_status snapshot_once(void *context, sl_error *err)
{
    const struct picture *picture = context;
    sl_sandbox *box = picture->box;
    sl_status rc = box->provider->driver->snapshot(picture->out, box->box, picture->name,
                                                   picture->deadline, err);

    if (rc != SL_OK && err->fault == SL_FAULT_AMBIGUOUS)
        sl__error_classify(err, SL_FAULT_PERMANENT);
    return rc;
}

sl_status sl_sandbox_snapshot(const char **out, sl_sandbox *box, const char *name,
                              sl_deadline deadline, sl_error *err)
{
    struct picture picture = {out, box, name, deadline};

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = begin_change(box, err);
    if (rc != SL_OK)
        return rc;
    rc = sl__require_capability(box, SL_CAN_SUSPEND, err);
    if (rc == SL_OK)
        rc = sl__retry_patiently(box->provider, snapshot_once, &picture, deadline, err);
    return end_change(box, "snapshot", rc, err);
}

static sl_status remove_once(void *context, sl_error *err)
{
    const struct removal *removal = context;
    const sl_provider *provider = removal->provider;

    return provider->driver->remove_snapshot(provider->state, removal->snapshot, removal->deadline,
                                             err);
}

sl_status sl_snapshot_remove(sl_provider *provider, const char *snapshot, sl_deadline deadline,
                             sl_error *err)
{
    struct removal removal = {provider, snapshot, deadline};
    sl_status rc = sl__require_provider(provider, err);

    if (rc == SL_OK)
        rc = sl__require_of_provider(provider, SL_CAN_SUSPEND, err);
    if (rc == SL_OK && (!snapshot || !*snapshot))
        rc = sl_fail(err, SL_EINVAL, "no snapshot is named");
    return rc == SL_OK ? sl__retry_patiently(provider, remove_once, &removal, deadline, err) : rc;
}
