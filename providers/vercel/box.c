/* One sandbox, from its create to its delete. */
#include "net/fault.h"
#include "providers/vercel/vercel.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_IMAGES_USER "ubuntu"
#define SHORTEST_EXTENSION_MS 1000

static sl_status get_session(struct sl__json_reply *out, const struct sl__vercel *vercel,
                             const struct sl__vercel_target *target, sl_deadline deadline,
                             sl_error *err)
{
    return sl__api_call(out, &vercel->api, (struct sl__api_request){"GET", target->text}, deadline,
                        err);
}

static const char *session_member(const struct sl__json_reply *reply, const char *key)
{
    return sl__member(sl__value_get(reply->value, "session"), key);
}

static sl_status order_sandbox(struct sl__json_reply *out, const struct sl__vercel_box *box,
                               const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    const struct sl__vercel *vercel = box->vercel;
    struct sl__vercel_target target = sl__vercel_target(vercel, "/v3/sandboxes");
    struct sl__buffer body = {0};

    sl__vercel_create_body(&body, box, order);

    sl_status rc =
        sl__cloud_order(out, &vercel->cloud, &vercel->api, target.text, &body, deadline, err);
    sl__buffer_free(&body);
    if (rc == SL_EPROVIDER && strstr(err->message, "already exists")) /* an earlier try's */
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    if (rc != SL_EPROVIDER_RESOURCE || !order->opts.image)
        return rc;
    sl__error_recode(err, SL_EIMAGE_NOT_FOUND);
    return SL_EIMAGE_NOT_FOUND;
}

/* `reply` is the create's, and is replaced. */
static sl_status await_running(struct sl__json_reply *reply, const struct sl__vercel_box *box,
                               sl_deadline deadline, sl_error *err)
{
    struct sl__vercel_target target = sl__vercel_session_target(box, "");
    struct sl__cloud_poll poll = {&box->vercel->cloud, deadline, "the sandbox did not start"};
    sl_status rc = SL_OK;

    while (rc != SL_OK || sl__same(session_member(reply, "status"), "pending")) {
        if (sl__cloud_poll(&poll, rc, err) != SL_OK)
            return err->status;
        sl__arena_free(&reply->arena);
        rc = get_session(reply, box->vercel, &target, deadline, err);
    }
    if (sl__same(session_member(reply, "status"), "running"))
        return SL_OK;
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                          sl_fail(err, SL_EPROVIDER, "the sandbox failed to start"));
}

sl_status sl__vercel_create(struct sl__box **out, void *state, const struct sl__order *order,
                            sl_deadline deadline, sl_error *err)
{
    struct sl__vercel *vercel = state;
    struct sl__vercel_box *box = calloc(1, sizeof *box);
    struct sl__json_reply reply;

    *out = NULL;
    if (!box)
        return sl__no_memory(err);
    box->vercel = vercel;
    box->name = sl__cloud_name(order->token);
    box->box = sl__cloud_box(&vercel->cloud, order,
                             order->opts.image ? SL__CLOUD_ANY_USER : DEFAULT_IMAGES_USER);
    box->box.id = box->name.text;
    sl__text_tether_init(&box->text, &sl__vercel_commands, box, vercel->cloud.request_ms);

    box->born = sl_now();
    sl_status rc = order_sandbox(&reply, box, order, deadline, err);
    if (rc != SL_OK) {
        sl__arena_free(&reply.arena);
        free(box);
        return rc;
    }
    *out = &box->box;
    sl__list_append(&vercel->boxes, &box->link);
    rc = sl__cloud_take_id(&box->session, sl__value_get(reply.value, "session"), "id", err);
    if (rc == SL_OK)
        rc = await_running(&reply, box, deadline, err);
    if (rc == SL_OK)
        rc = sl__cloud_verify("cpus", (uint64_t)order->opts.cpus, session_member(&reply, "vcpus"),
                              err);
    sl__arena_free(&reply.arena);
    if (rc != SL_OK)
        return rc;
    return sl__cloud_boot(&box->box, &box->text.tether, &vercel->cloud, order, deadline, err);
}

/* To delete a sandbox also stops it. */
sl_status sl__vercel_remove(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__vercel *vercel = state;
    struct sl__vercel_target target =
        sl__vercel_target(vercel, "/v2/sandboxes/%s?projectId=%s", id, vercel->project);
    sl_status rc = sl__api_call(NULL, &vercel->api, (struct sl__api_request){"DELETE", target.text},
                                deadline, err);

    if (rc == SL_ELOST) /* it is still stopping */
        sl__error_classify(err, SL_FAULT_REJECTED);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

sl_status sl__vercel_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err)
{
    struct sl__vercel_box *box = SL_CONTAINER(base, struct sl__vercel_box, box);

    sl__list_remove(&box->vercel->boxes, &box->link);
    sl__cloud_unplug(base, &box->text.tether);

    sl_status rc = sl__vercel_remove(box->vercel, box->name.text, deadline, err);
    free(box);
    return rc;
}

static const struct sl__vercel_box *find_box(const struct sl__vercel *vercel, const char *name)
{
    SL_LIST_EACH (link, &vercel->boxes) {
        const struct sl__vercel_box *box = SL_CONTAINER(link, struct sl__vercel_box, link);

        if (sl__same(box->name.text, name))
            return box;
    }
    return NULL;
}

/* Vercel can only add time, and a call that is repeated would add it twice. So this asks what the
 * session has, and adds what that lacks. */
sl_status sl__vercel_renew(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__vercel *vercel = state;
    const struct sl__vercel_box *box = find_box(vercel, id); /* it may go during any wait */

    if (!box)
        return sl__explain(err, SL_ESANDBOX_NOT_FOUND);

    struct sl__vercel_target session = sl__vercel_session_target(box, "");
    struct sl__vercel_target extend = sl__vercel_session_target(box, "/extend-timeout");
    uint64_t wanted_ms = sl_now() - box->born + vercel->cloud.terms.lease_ms;
    struct sl__buffer body = {0};
    struct sl__json_reply reply;
    sl_status rc = get_session(&reply, vercel, &session, deadline, err);
    uint64_t timeout_ms = strtoull(session_member(&reply, "timeout"), NULL, 10);

    if (rc == SL_OK && timeout_ms < wanted_ms) {
        sl__buffer_printf(&body, "{\"duration\":%" PRIu64 "}",
                          SL_MAX(wanted_ms - timeout_ms, (uint64_t)SHORTEST_EXTENSION_MS));
        rc = sl__api_call(NULL, &vercel->api, (struct sl__api_request){"POST", extend.text, &body},
                          deadline, err);
    }
    sl__buffer_free(&body);
    sl__arena_free(&reply.arena);
    if (rc != SL_EPROVIDER_RESOURCE && rc != SL_ELOST)
        return rc;
    sl__error_recode(err, SL_ESANDBOX_NOT_FOUND);
    return SL_ESANDBOX_NOT_FOUND;
}
