/* One sandbox, as the control plane sees it. */
#include "net/fault.h"
#include "providers/daytona/daytona.h"
#include "runtime/pairs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_SNAPSHOTS_USER "daytona"

/* A call about a sandbox, whose path goes on with request.target. */
static sl_status call(struct sl__json_reply *out, const struct sl__daytona *daytona, const char *id,
                      struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    char target[2 * sizeof(struct sl__cloud_id)];

    snprintf(target, sizeof target, "/sandbox/%s%s", id, request.target);
    request.target = target;
    return sl__api_call(out, &daytona->api, request, deadline, err);
}

sl_status sl__daytona_get(struct sl__json_reply *out, const struct sl__daytona *daytona,
                          const char *id, sl_deadline deadline, sl_error *err)
{
    return call(out, daytona, id, (struct sl__api_request){"GET", ""}, deadline, err);
}

/* A create also gets 400 when its sandbox was made but failed to start, and is still there. */
static sl_status judge_refusal(const struct sl__daytona *daytona, const struct sl__order *order,
                               sl_error *err)
{
    struct sl__json_reply reply;
    sl_error failure;

    sl_shield_enter();
    sl_status rc =
        sl__daytona_get(&reply, daytona, sl__cloud_name(order->token).text, SL_FOREVER, &failure);
    sl_shield_leave();
    sl__arena_free(&reply.arena);
    if (rc != SL_EPROVIDER_RESOURCE)
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    else if (strstr(err->message, "not found"))
        sl__error_recode(err, SL_EIMAGE_NOT_FOUND);
    return err->status;
}

static sl_status order_sandbox(struct sl__json_reply *out, const struct sl__daytona *daytona,
                               const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer body = {0};

    sl__daytona_create_body(&body, daytona, order);

    sl_status rc =
        sl__cloud_order(out, &daytona->cloud, &daytona->api, "/sandbox", &body, deadline, err);
    sl__buffer_free(&body);
    if (rc == SL_EPROVIDER && strstr(err->message, "already exists")) /* an earlier try's */
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
    if ((rc == SL_EPROVIDER || rc == SL_EPROVIDER_RESOURCE) && err->fault == SL_FAULT_PERMANENT)
        return judge_refusal(daytona, order, err);
    return rc;
}

/* New states are to be expected, so it is the ends that are listed. */
static sl_status check_state(const struct sl__value *sandbox, sl_error *err)
{
    static const char *const ends[] = {"error", "stopped", "destroying", "destroyed"};
    const char *state = sl__member(sandbox, "state");
    struct sl__cloud_words why = sl__cloud_words(sl__text(sl__member(sandbox, "errorReason")));

    if (sl__same(state, "build_failed"))
        return sl_fail(err, SL_EIMAGE_NOT_FOUND, "Daytona could not build the image: %s", why.text);
    for (size_t i = 0; i < SL_COUNT(ends); i++) {
        if (sl__same(state, ends[i]))
            return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                                  sl_fail(err, SL_EPROVIDER, "the sandbox failed to start: %s",
                                          *why.text ? why.text : state));
    }
    return SL_OK;
}

/* `reply` is the create's, and is replaced. */
static sl_status await_started(struct sl__json_reply *reply, const struct sl__daytona_box *box,
                               sl_deadline deadline, sl_error *err)
{
    struct sl__cloud_poll poll = {&box->daytona->cloud, deadline, "the sandbox did not start"};
    sl_status rc = SL_OK;

    while (rc != SL_OK || !sl__same(sl__member(reply->value, "state"), "started")) {
        if ((rc == SL_OK && check_state(reply->value, err) != SL_OK) ||
            sl__cloud_poll(&poll, rc, err) != SL_OK)
            return err->status;
        sl__arena_free(&reply->arena);
        rc = sl__daytona_get(reply, box->daytona, box->id.text, deadline, err);
    }
    return SL_OK;
}

/* The key goes there too, so it must be as well protected. */
static sl_status learn_toolbox(struct sl__daytona_box *box, const struct sl__value *sandbox,
                               sl_error *err)
{
    const char *url = sl__member(sandbox, "toolboxProxyUrl");
    size_t size = strlen(url);

    if (strncmp(url, "https://", 8) != 0 &&
        !(box->daytona->is_plain && strncmp(url, "http://", 7) == 0))
        return sl_fail(err, SL_EPROTOCOL, "Daytona's reply has no toolboxProxyUrl with https");
    return sl__explain(err, sl__buffer_printf(&box->toolbox, "%s%s%s", url,
                                              url[size - 1] == '/' ? "" : "/", box->id.text));
}

static sl_status bring_up(struct sl__daytona_box *box, struct sl__json_reply *reply,
                          const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    sl_deadline began = sl_now();
    sl_status rc = await_started(reply, box, deadline, err);

    if (rc == SL_OK)
        rc = sl__daytona_verify(reply->value, &order->opts, err);
    if (rc == SL_OK)
        rc = learn_toolbox(box, reply->value, err);
    /* The lease has been running while the image was built. */
    if (rc == SL_OK && !order->opts.ttl_ms &&
        sl_now() - began > box->daytona->cloud.terms.lease_ms / 3)
        rc = sl__daytona_renew(box->daytona, box->id.text, deadline, err);
    return rc;
}

sl_status sl__daytona_create(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err)
{
    struct sl__daytona *daytona = state;
    struct sl__daytona_box *box = calloc(1, sizeof *box);
    bool is_custom = order->opts.image || sl__pairs_get(order->opts.options, "snapshot");
    struct sl__json_reply reply;

    *out = NULL;
    if (!box)
        return sl__no_memory(err);
    box->daytona = daytona;
    box->box = sl__cloud_box(&daytona->cloud, order,
                             is_custom ? SL__CLOUD_ANY_USER : DEFAULT_SNAPSHOTS_USER);
    box->box.id = box->id.text;
    sl__text_tether_init(&box->text, &sl__daytona_toolbox, box, daytona->cloud.request_ms);

    sl_status rc = order_sandbox(&reply, daytona, order, deadline, err);
    if (rc == SL_OK)
        rc = sl__cloud_take_id(&box->id, reply.value, "id", err);
    if (rc == SL_OK) {
        *out = &box->box;
        rc = bring_up(box, &reply, order, deadline, err);
    } else {
        free(box);
    }
    sl__arena_free(&reply.arena);
    if (rc != SL_OK)
        return rc;
    return sl__cloud_boot(&box->box, &box->text.tether, &daytona->cloud, order, deadline, err);
}

/* One that is between two states cannot be deleted until it has arrived. */
sl_status sl__daytona_remove(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__daytona *daytona = state;
    struct sl__cloud_poll poll = {&daytona->cloud, deadline, "the sandbox stayed busy"};
    int status;
    sl_status rc;

    do {
        rc = call(NULL, daytona, id, (struct sl__api_request){"DELETE", "", .status = &status},
                  deadline, err);
    } while (status == 409 && (rc = sl__cloud_poll(&poll, SL_OK, err)) == SL_OK);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

sl_status sl__daytona_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err)
{
    struct sl__daytona_box *box = SL_CONTAINER(base, struct sl__daytona_box, box);

    sl__cloud_unplug(base, &box->text.tether);

    sl_status rc = sl__daytona_remove(box->daytona, box->id.text, deadline, err);
    sl__buffer_free(&box->toolbox);
    free(box);
    return rc;
}

/* The time to live starts again from now. */
sl_status sl__daytona_renew(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    char rest[32];

    snprintf(rest, sizeof rest, "/ttl/%" PRIu64, sl__daytona_minutes(state, 0));

    sl_status rc = call(NULL, state, id, (struct sl__api_request){"POST", rest}, deadline, err);
    if (rc != SL_EPROVIDER_RESOURCE)
        return rc;
    sl__error_recode(err, SL_ESANDBOX_NOT_FOUND);
    return SL_ESANDBOX_NOT_FOUND;
}
