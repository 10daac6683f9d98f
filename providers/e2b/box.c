/* One sandbox, as the control plane sees it. */
#include "net/fault.h"
#include "providers/e2b/e2b.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_USER "user" /* every template has it */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
#define FIRST_RAW_UPLOADS "0.5.7"

static struct sl__e2b_box *box_of(struct sl__box *box)
{
    return SL_CONTAINER(box, struct sl__e2b_box, box);
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

sl_status sl__e2b_take_id(struct sl__e2b_id *out, const struct sl__value *reply, sl_error *err)
{
    const char *id = sl__member(reply, "sandboxID");

    if (strlen(id) >= sizeof out->text || !consists_of(id, NAME_CHARACTERS))
        return sl__cloud_malformed(err, "sandboxID");
    memcpy(out->text, id, strlen(id) + 1);
    return SL_OK;
}

/* A call about a sandbox, whose path goes on with request.target. 409 means that it is busy. */
static sl_status call(struct sl__json_reply *out, const struct sl__e2b *e2b, const char *id,
                      struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    char target[sizeof(struct sl__e2b_id) + sizeof "/sandboxes//snapshots"];
    int status;

    snprintf(target, sizeof target, "/sandboxes/%s%s", id, request.target);
    request.target = target;
    request.status = &status;

    sl_status rc = sl__api_call(out, &e2b->api, request, deadline, err);
    if (status == 409)
        sl__error_classify(err, SL_FAULT_REJECTED);
    if (rc != SL_EPROVIDER_RESOURCE)
        return rc;
    sl__error_recode(err, SL_ESANDBOX_NOT_FOUND);
    return SL_ESANDBOX_NOT_FOUND;
}

/* ---- Creating and destroying ---- */

/* E2B's own domains serve every sandbox from one host, so that connections can be shared. */
static const char *envd_base(struct sl__e2b_box *box)
{
    static const char *const shared[] = {"e2b.app", "e2b.dev", "e2b.pro", "e2b-staging.dev"};

    if (box->e2b->has_sandbox_url)
        return "";
    for (size_t i = 0; i < SL_COUNT(shared); i++) {
        if (sl__same(box->domain, shared[i]))
            return sl__arena_printf(&box->strings, "https://sandbox.%s", box->domain);
    }
    return sl__arena_printf(&box->strings, "https://49983-%s.%s", box->id.text, box->domain);
}

/* From the reply to a create or a resume. */
static sl_status learn_access(struct sl__e2b_box *box, const struct sl__value *reply, sl_error *err)
{
    const char *domain = sl__member(reply, "domain");
    const char *token = sl__member(reply, "envdAccessToken");

    if (*domain && !consists_of(domain, NAME_CHARACTERS ".:"))
        return sl__cloud_malformed(err, "domain");
    if (!*token)
        return sl_fail(
            err, SL_EPROVIDER_VERSION,
            "the sandbox has no access token, so anyone could use it: rebuild its template");

    token = sl__arena_string(&box->strings, token);
    box->domain = *domain ? sl__arena_string(&box->strings, domain) : box->e2b->domain;
    const char *base = box->domain ? envd_base(box) : NULL;
    if (!token || !base)
        return sl__no_memory(err);
    box->envd.token = token;
    box->envd.base = base;
    box->envd.takes_raw_uploads =
        strverscmp(sl__member(reply, "envdVersion"), FIRST_RAW_UPLOADS) >= 0;
    return SL_OK;
}

static sl_status order_sandbox(struct sl__json_reply *out, const struct sl__e2b *e2b,
                               const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer body = {0};

    sl__e2b_create_body(&body, e2b, order);

    sl_status rc = sl__cloud_order(out, &e2b->cloud, &e2b->api, "/sandboxes", &body, deadline, err);
    sl__buffer_free(&body);
    if (rc != SL_EPROVIDER_RESOURCE)
        return rc;
    sl__error_recode(err, SL_EIMAGE_NOT_FOUND);
    return SL_EIMAGE_NOT_FOUND;
}

static struct sl__e2b_box *new_box(struct sl__e2b *e2b, const struct sl__order *order)
{
    struct sl__e2b_box *box = calloc(1, sizeof *box);

    if (!box)
        return NULL;
    box->e2b = e2b;
    box->order = order;
    box->tether = (struct sl__tether){&sl__envd_ops, box};
    box->box = sl__cloud_box(&e2b->cloud, order, DEFAULT_USER);
    box->box.id = box->id.text;
    box->box.ruled_out = sl__e2b_has_public_ports(&order->opts) ? 0 : SL_CAN_PORTS;
    return box;
}

sl_status sl__e2b_create(struct sl__box **out, void *state, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err)
{
    struct sl__e2b_box *box = new_box(state, order);
    struct sl__json_reply reply;

    *out = NULL;
    if (!box)
        return sl__no_memory(err);

    sl_status rc = order_sandbox(&reply, box->e2b, order, deadline, err);
    if (rc == SL_OK)
        rc = sl__e2b_take_id(&box->id, reply.value, err);
    if (rc == SL_OK) {
        *out = &box->box;
        rc = learn_access(box, reply.value, err);
    } else {
        free(box);
    }
    sl__arena_free(&reply.arena);
    if (rc != SL_OK)
        return rc;
    return sl__cloud_boot(&box->box, &box->tether, &box->e2b->cloud, order, deadline, err);
}

sl_status sl__e2b_remove(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    sl_status rc = call(NULL, state, id, (struct sl__api_request){"DELETE", ""}, deadline, err);

    return rc == SL_ESANDBOX_NOT_FOUND ? SL_OK : rc;
}

void sl__e2b_let_go(struct sl__box *base)
{
    struct sl__e2b_box *box = box_of(base);

    sl__cloud_unplug(base, &box->tether);
    sl__arena_free(&box->strings);
    free(box);
}

sl_status sl__e2b_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err)
{
    struct sl__e2b *e2b = box_of(base)->e2b;
    struct sl__e2b_id id = box_of(base)->id;

    sl__e2b_let_go(base);
    return sl__e2b_remove(e2b, id.text, deadline, err);
}

/* ---- Its life in between ---- */

static sl_status set_lifetime(struct sl__json_reply *out, const struct sl__e2b *e2b, const char *id,
                              struct sl__api_request request, uint64_t ttl_ms, sl_deadline deadline,
                              sl_error *err)
{
    struct sl__buffer body = {0};

    sl__buffer_printf(&body, "{\"timeout\":%" PRIu64 "}", sl__e2b_lifetime(e2b, ttl_ms));
    request.body = &body;

    sl_status rc = call(out, e2b, id, request, deadline, err);
    sl__buffer_free(&body);
    return rc;
}

sl_status sl__e2b_renew(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    return set_lifetime(NULL, state, id, (struct sl__api_request){"POST", "/timeout"}, 0, deadline,
                        err);
}

sl_status sl__e2b_is_paused(bool *out, const struct sl__e2b *e2b, const char *id,
                            sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply reply;
    sl_status rc = call(&reply, e2b, id, (struct sl__api_request){"GET", ""}, deadline, err);

    *out = sl__same(sl__member(reply.value, "state"), "paused");
    sl__arena_free(&reply.arena);
    return rc;
}

sl_status sl__e2b_address(struct sl__buffer *out, struct sl__box *base, uint16_t port,
                          sl_deadline deadline SL_UNUSED, sl_error *err)
{
    const struct sl__e2b_box *box = box_of(base);

    return sl__explain(err, sl__buffer_printf(out, "%u-%s.%s%s", port, box->id.text, box->domain,
                                              strchr(box->domain, ':') ? "" : ":443"));
}

sl_status sl__e2b_suspend(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__e2b *e2b = state;
    bool paused = false;
    sl_status rc = call(NULL, e2b, id, (struct sl__api_request){"POST", "/pause", .slow = true},
                        sl__cloud_slow_deadline(&e2b->cloud, deadline), err);

    if (rc != SL_OK) /* it may have worked all the same, on this try or an earlier one */
        sl__e2b_is_paused(&paused, e2b, id, deadline, NULL);
    return paused ? SL_OK : rc;
}

sl_status sl__e2b_pause(struct sl__box *base, sl_deadline deadline, sl_error *err)
{
    struct sl__e2b_box *box = box_of(base);

    sl__tether_hold(&box->tether);

    sl_status rc = sl__e2b_suspend(box->e2b, box->id.text, deadline, err);
    if (rc != SL_OK)
        sl__tether_release(&box->tether);
    return rc;
}

static sl_status wake(struct sl__e2b_box *box, sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply reply;
    sl_status rc = set_lifetime(
        &reply, box->e2b, box->id.text, (struct sl__api_request){"POST", "/connect", .slow = true},
        box->order->opts.ttl_ms, sl__cloud_slow_deadline(&box->e2b->cloud, deadline), err);

    if (rc == SL_OK)
        rc = learn_access(box, reply.value, err);
    sl__arena_free(&reply.arena);
    return rc;
}

sl_status sl__e2b_resume(struct sl__box *base, sl_deadline deadline, sl_error *err)
{
    sl_status rc = wake(box_of(base), deadline, err);

    if (rc == SL_OK)
        sl__tether_release(&box_of(base)->tether);
    return rc;
}

/* The earlier guests stay, and so does whatever their commands left running. */
sl_status sl__e2b_revive(struct sl__box **out, void *state, const struct sl__order *order,
                         const char *id, sl_deadline deadline, sl_error *err)
{
    struct sl__e2b_box *box = new_box(state, order);

    if (!box)
        return sl__no_memory(err);
    snprintf(box->id.text, sizeof box->id.text, "%s", id);
    *out = &box->box;

    sl_status rc = wake(box, deadline, err);
    if (rc != SL_OK)
        return rc;
    return sl__cloud_boot(&box->box, &box->tether, &box->e2b->cloud, order, deadline, err);
}

/* E2B pauses the sandbox while it takes one. */
sl_status sl__e2b_snapshot(const char **out, struct sl__box *base, const char *name,
                           sl_deadline deadline, sl_error *err)
{
    struct sl__e2b_box *box = box_of(base);
    struct sl__buffer body = {0};
    struct sl__json_writer json = {.out = &body};
    struct sl__json_reply reply;

    sl__json_begin_object(&json, NULL);
    if (name)
        sl__json_string(&json, "name", name);
    sl__json_end_object(&json);

    sl__tether_hold(&box->tether);
    sl_status rc = call(&reply, box->e2b, box->id.text,
                        (struct sl__api_request){"POST", "/snapshots", &body, true},
                        sl__cloud_slow_deadline(&box->e2b->cloud, deadline), err);
    sl__tether_release(&box->tether);

    const char *id = sl__member(reply.value, "snapshotID");
    if (rc == SL_OK && !*id)
        rc = sl__cloud_malformed(err, "snapshotID");
    if (rc == SL_OK && !(*out = sl__arena_string(&box->strings, id)))
        rc = sl__no_memory(err);
    sl__arena_free(&reply.arena);
    sl__buffer_free(&body);
    return rc;
}
