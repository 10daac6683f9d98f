#include "providers/kubernetes/pod_status.h"

#include "guest/protocol.h"
#include "net/fault.h"
#include "providers/json_reply.h"

#include <stdlib.h>

enum {
    KILLED = 128 + 9
};

static enum sl__pod_stage worth_another_try(sl_error *why, enum sl__pod_stage stage)
{
    sl__error_classify(why, SL_FAULT_REJECTED);
    return stage;
}

static enum sl__pod_stage lost(sl_error *why, const char *event, const struct sl__value *cause)
{
    const char *reason = sl__member(cause, "reason");
    const char *message = sl__member(cause, "message");

    sl_fail(why, SL_ELOST, "%s%s%s%s%s", event, *reason ? ": " : "", reason, *message ? ": " : "",
            message);
    return worth_another_try(why, SL__POD_ENDED);
}

enum sl__pod_stage sl__pod_judge_gone(sl_error *why)
{
    return lost(why, "the pod was deleted", NULL);
}

static const struct sl__value *condition(const struct sl__value *status, const char *type,
                                         const char *truth)
{
    SL_VALUE_EACH (item, sl__value_get(status, "conditions")) {
        if (sl__same(sl__member(item, "type"), type) && sl__same(sl__member(item, "status"), truth))
            return item;
    }
    return NULL;
}

/* Admission may have added other containers. */
static const struct sl__value *own_container(const struct sl__value *status)
{
    SL_VALUE_EACH (item, sl__value_get(status, "containerStatuses")) {
        if (sl__same(sl__member(item, "name"), SL__POD_CONTAINER))
            return item;
    }
    return NULL;
}

static enum sl__pod_stage judge_ending(sl_error *why, const struct sl__value *terminated)
{
    long exit_code = strtol(sl__member(terminated, "exitCode"), NULL, 10);

    if (exit_code == SL__NOT_ISOLATED) {
        sl_fail(why, SL_EPROVIDER_CONFIG,
                "the cluster does not enforce its network policy: the pod could reach the API "
                "server, so nothing was run in it");
        sl__error_suggest(why, "Use a network plugin that enforces policies, or accept an open "
                               "network with --set sandbox.network=all.");
        return SL__POD_ENDED;
    }
    /* The reason alone may be left over from a command that the kernel killed earlier. */
    if (exit_code == KILLED && sl__same(sl__member(terminated, "reason"), "OOMKilled")) {
        sl_fail(why, SL_ECRASHED, "the pod ran out of memory");
        return SL__POD_ENDED;
    }
    return lost(why, "the pod's container ended", terminated);
}

/* The node's words for a pod that is past its own limit. When it is the node that is short of room,
 * it may evict any pod, and has other words. */
static bool has_filled_its_disk(const struct sl__value *status)
{
    const char *message = sl__member(status, "message");

    return sl__same(sl__member(status, "reason"), "Evicted") &&
           (strstr(message, "ephemeral local storage usage exceeds") ||
            strstr(message,
                   "Container " SL__POD_CONTAINER " exceeded its local ephemeral storage"));
}

/* A node gives one reason for every failed pull, so the registry's words must tell. */
static bool is_no_such_image(const char *reason, const char *message)
{
    static const char *const signs[] = {
        "not found",    "manifest unknown", "does not exist",       "denied",
        "unauthorized", "forbidden",        "no match for platform"};

    if (sl__same(reason, "InvalidImageName") || sl__same(reason, "ErrImageNeverPull"))
        return true;
    for (size_t i = 0; i < SL_COUNT(signs); i++) {
        if (strcasestr(message, signs[i]))
            return true;
    }
    return false;
}

static enum sl__pod_stage judge_wait(sl_error *why, const struct sl__value *waiting,
                                     const char *image)
{
    const char *reason = sl__member(waiting, "reason");
    const char *message = sl__member(waiting, "message");

    if (strstr(reason, "Image")) {
        bool is_final = is_no_such_image(reason, message);

        sl_fail(why, is_final ? SL_EIMAGE_NOT_FOUND : SL_ECREATE, "cannot pull %s: %s: %s", image,
                reason, message);
        sl__error_suggest(why, "Check the image's name, and that the nodes can reach its registry. "
                               "A private one needs sandbox.options.pull_secret.");
        return is_final ? SL__POD_ENDED : worth_another_try(why, SL__POD_STUCK);
    }
    if (strstr(reason, "Error")) {
        sl_fail(why, SL_ECREATE, "the pod cannot start: %s: %s", reason, message);
        return worth_another_try(why, SL__POD_STUCK);
    }
    sl_fail(why, SL_ETIMEDOUT, "the pod did not start in time: %s", *reason ? reason : "Pending");
    sl__error_suggest(why, "See `kubectl get events`. A large image may need a longer "
                           "SANDLOOP_CREATE_TIMEOUT.");
    return worth_another_try(why, SL__POD_STARTING);
}

enum sl__pod_stage sl__pod_judge(sl_error *why, const struct sl__value *pod)
{
    const struct sl__value *status = sl__value_get(pod, "status");
    const struct sl__value *container = own_container(status);
    const struct sl__value *state = sl__value_get(container, "state");
    const struct sl__value *unplaced = condition(status, "PodScheduled", "False");
    bool failed = sl__same(sl__member(status, "phase"), "Failed");

    if (sl__value_get(sl__value_get(pod, "metadata"), "deletionTimestamp"))
        return lost(why, "the pod was deleted", condition(status, "DisruptionTarget", "True"));
    if (failed && has_filled_its_disk(status)) {
        sl_fail(why, SL_EFILE_NO_SPACE, "the pod was evicted: %s", sl__member(status, "message"));
        return SL__POD_ENDED;
    }
    if (failed && (*sl__member(status, "reason") || !sl__value_get(state, "terminated")))
        return lost(why, "the pod was stopped", status);
    if (sl__value_get(state, "terminated"))
        return judge_ending(why, sl__value_get(state, "terminated"));
    if (sl__value_get(state, "running"))
        return SL__POD_RUNNING;
    if (!unplaced)
        return judge_wait(why, sl__value_get(state, "waiting"), sl__member(container, "image"));

    sl_fail(why, SL_EQUOTA, "no node has room for the pod: %s", sl__member(unplaced, "message"));
    sl__error_classify(why, SL_FAULT_RATE_LIMIT);
    return SL__POD_STARTING;
}
