#include "providers/kubernetes/watch.h"

#include "net/fault.h"
#include "net/url.h"
#include "runtime/backoff.h"
#include "runtime/map.h"

enum {
    /* The server ends each watch after this, which is how a connection that has died shows. */
    WATCH_SECONDS = 60,
    FIRST_FRACTION = 8, /* of the retry delay, for the first wait */
};

static struct sl__list *bucket_of(struct sl__watch *watch, const char *name)
{
    return &watch->pods[sl__hash(sl__text(name)) % SL_COUNT(watch->pods)];
}

static struct sl__watched_pod *pod_of(struct sl__link *link)
{
    return SL_CONTAINER(link, struct sl__watched_pod, link);
}

void sl__watch_add(struct sl__watch *watch, struct sl__watched_pod *pod)
{
    pod->stage = sl__pod_judge(&pod->why, NULL);
    pod->known_in = UINT64_MAX;
    sl__list_append(bucket_of(watch, pod->name), &pod->link);
}

void sl__watch_confirm(const struct sl__watch *watch, struct sl__watched_pod *pod)
{
    pod->known_in = watch->listing;
}

void sl__watch_remove(struct sl__watch *watch, struct sl__watched_pod *pod)
{
    sl__list_remove(bucket_of(watch, pod->name), &pod->link);
}

bool sl__watch_is_broken(const struct sl__watch *watch)
{
    return watch->failure.status != SL_OK && watch->failure.fault == SL_FAULT_PERMANENT;
}

/* The first word of its end is the one that has the cause. */
static void update(struct sl__watched_pod *pod, const struct sl__value *object, bool is_gone)
{
    enum sl__pod_stage before = pod->stage;

    if (pod->stage != SL__POD_ENDED && object)
        pod->stage = sl__pod_judge(&pod->why, object);
    if (pod->stage != SL__POD_ENDED && is_gone)
        pod->stage = sl__pod_judge_gone(&pod->why);
    if (pod->stage != before)
        pod->since = sl_now();
    pod->is_gone |= is_gone;
    sl__wake_all(&pod->changed);
}

static void take_object(struct sl__watch *watch, const struct sl__value *object, bool is_gone)
{
    const char *name = sl__member(sl__value_get(object, "metadata"), "name");

    SL_LIST_EACH (link, bucket_of(watch, name)) {
        if (sl__same(pod_of(link)->name, name)) {
            sl__watch_confirm(watch, pod_of(link));
            update(pod_of(link), object, is_gone);
        }
    }
}

static sl_status take_item(void *watch, const struct sl__value *item,
                           struct sl__arena *arena SL_UNUSED, sl_error *err SL_UNUSED)
{
    take_object(watch, item, false);
    return SL_OK;
}

/* A pod that the list lacks has gone only if it was made before the list was asked for. */
static sl_status list_again(struct sl__watch *watch, sl_error *err)
{
    watch->listing++;

    sl_status rc = sl__kube_list(&watch->version, watch->client, watch->target.data, take_item,
                                 watch, SL_FOREVER, err);
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(watch->pods); i++) {
        SL_LIST_EACH (link, &watch->pods[i]) {
            if (pod_of(link)->known_in < watch->listing)
                update(pod_of(link), NULL, true);
        }
    }
    return rc;
}

static sl_status take_event(void *context, const struct sl__value *event,
                            struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct sl__watch *watch = context;
    const struct sl__value *object = sl__value_get(event, "object");
    const char *type = sl__member(event, "type");

    sl__buffer_truncate(&watch->version, 0);
    if (sl__same(type, "ERROR"))
        return sl_fail(err, SL_EPROVIDER, "%s", sl__member(object, "message"));
    take_object(watch, object, sl__same(type, "DELETED"));
    return sl__explain(
        err, sl__buffer_puts(&watch->version,
                             sl__member(sl__value_get(object, "metadata"), "resourceVersion")));
}

static sl_status follow(struct sl__watch *watch, sl_error *err)
{
    uint64_t longest_ms = (uint64_t)1000 * WATCH_SECONDS + watch->client->cloud->request_ms;
    struct sl__http_stream *stream;
    struct sl__buffer target = {0};

    sl__buffer_printf(&target, "%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                      watch->target.data, WATCH_SECONDS);
    sl__url_add_query(&target, "resourceVersion", watch->version.data);

    struct sl__api_request request = {.target = sl__api_target(&target)};
    sl_status rc = sl__kube_stream(&stream, watch->client, request, err);
    if (rc == SL_OK) {
        watch->failure.status = SL_OK;
        rc = sl__with_fault(
            err, SL_FAULT_AMBIGUOUS,
            sl__api_read_rows(stream, take_event, watch, sl_after_ms(longest_ms), err));
    } else if (rc == SL_EPROVIDER) { /* 410, or a server that is behind our version */
        sl__buffer_truncate(&watch->version, 0);
    }
    sl__http_stream_close(stream);
    sl__buffer_free(&target);
    return rc;
}

static void note_failure(struct sl__watch *watch, const sl_error *failure)
{
    watch->failure = *failure;
    sl__error_wrap(&watch->failure, "watch the pods");
    for (size_t i = 0; sl__watch_is_broken(watch) && i < SL_COUNT(watch->pods); i++) {
        SL_LIST_EACH (link, &watch->pods[i])
            sl__wake_all(&pod_of(link)->changed);
    }
}

/* Any watch that ends soon counts towards the wait, so that no server can make this spin. */
static sl_status keep_watching(void *context, sl_error *err)
{
    struct sl__watch *watch = context;
    uint64_t delay_ms = watch->client->cloud->delay_ms;

    for (unsigned brief = 0; !sl_cancelled(); brief++) {
        sl_deadline began = sl_now();
        sl_status rc = watch->version.size > 0 ? SL_OK : list_again(watch, err);

        if (rc == SL_OK)
            rc = follow(watch, err);
        if (rc != SL_OK)
            note_failure(watch, err);
        if (sl_now() - began > delay_ms)
            brief = 0;

        uint64_t asked = rc == SL_OK ? 0 : err->retry_after_ms;
        sl_sleep_until(sl_after_ms(asked + sl__next_wait_ms(delay_ms, brief) / FIRST_FRACTION));
    }
    return SL_OK;
}

sl_status sl__watch_start(struct sl__watch *watch, const char *collection, const char *selector,
                          sl_error *err)
{
    if (watch->scope)
        return SL_OK;
    sl__buffer_puts(&watch->target, collection);

    sl_status rc = sl__explain(err, sl__url_add_query(&watch->target, "labelSelector", selector));
    if (rc == SL_OK)
        rc = sl__scope_open_detached(&watch->scope, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(watch->scope, keep_watching, watch, err);
    if (rc != SL_OK)
        sl__watch_close(watch);
    return rc;
}

void sl__watch_close(struct sl__watch *watch)
{
    if (watch->scope)
        sl_scope_cancel(watch->scope);
    sl_scope_close(watch->scope, NULL);
    watch->scope = NULL;
    sl__buffer_free(&watch->target);
    sl__buffer_free(&watch->version);
}
