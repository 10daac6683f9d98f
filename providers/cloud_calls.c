/* The calls that every cloud has in some form. */
#include "net/fault.h"
#include "net/url.h"
#include "providers/cloud.h"

#include <unistd.h>

enum {
    MOST_PAGES = 10000,
    /* Polls start a tenth of the retry delay apart, and end all of it apart. */
    POLL_STEPS = 10,
};

sl_status sl__cloud_connect(struct sl__api *api, const struct sl__cloud *cloud,
                            const struct sl__settings *settings, struct sl__arena *strings,
                            sl_error *err)
{
    struct sl__http_opts opts = {
        .base_url = sl__settings_get(settings, "api_url"),
        .tls.ca_file = sl__settings_get(settings, "tls_ca"),
        .env = (const char *const *)environ,
        .max_calls = 2 * cloud->terms.most_creating,
        .max_streams = cloud->terms.most_live + cloud->terms.most_creating,
    };

    api->credential = (struct sl__http_header){"Authorization",
                                               sl__arena_printf(strings, "Bearer %s", api->secret)};
    api->request_ms = cloud->request_ms;
    return strings->failed ? sl__no_memory(err) : sl__http_open(&api->http, &opts, err);
}

/* To hear the answer is the quickest way to know what there is to destroy. */
sl_status sl__cloud_order(struct sl__json_reply *out, const struct sl__cloud *cloud,
                          const struct sl__api *api, const char *target,
                          const struct sl__buffer *body, sl_deadline deadline, sl_error *err)
{
    sl_shield_enter();
    sl_status rc = sl__api_call(out, api, (struct sl__api_request){"POST", target, body, true},
                                sl__cloud_slow_deadline(cloud, deadline), err);
    sl_shield_leave();
    return rc;
}

sl_status sl__cloud_poll(struct sl__cloud_poll *poll, sl_status latest, sl_error *err)
{
    if (latest == SL_EPROVIDER_RESOURCE) /* it has vanished, and another may do better */
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS, latest);
    if (latest != SL_OK && err->fault == SL_FAULT_PERMANENT)
        return latest;
    poll->rounds += poll->rounds < POLL_STEPS;

    uint64_t wait_ms = poll->cloud->delay_ms * poll->rounds / POLL_STEPS;
    sl_deadline next = sl_after_ms(wait_ms + (latest == SL_OK ? 0 : err->retry_after_ms));
    if (next < poll->deadline)
        return sl__explain(err, sl_sleep_until(next));
    if (latest != SL_OK)
        return latest;
    return sl__with_fault(
        err, SL_FAULT_AMBIGUOUS,
        sl_fail(err, SL_ETIMEDOUT, "%s, and the time for it is up", poll->complaint));
}

/* `page` has the one before, if there was one, and is replaced. */
static sl_status list_page(struct sl__json_reply *page, const struct sl__cloud_pages *pages,
                           const struct sl__query *query, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer target = {0};

    sl__buffer_puts(&target, pages->target);
    sl__url_add_query(&target, "cursor", page->value ? pages->cursor(page->value) : NULL);
    sl__arena_free(&page->arena);

    sl_status rc = sl__api_call(
        page, pages->api, (struct sl__api_request){"GET", sl__api_target(&target)}, deadline, err);
    const struct sl__value *items = sl__value_get(page->value, pages->items);

    sl__buffer_free(&target);
    if (rc == SL_OK && !items) /* to take it as empty could leave a sandbox behind */
        return sl__cloud_malformed(err, pages->items);
    SL_VALUE_EACH (item, items) {
        if (rc == SL_OK)
            rc = pages->visit(query, item, err);
    }
    return rc;
}

sl_status sl__cloud_list(const struct sl__cloud_pages *pages, const struct sl__query *query,
                         sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply page = {0};
    size_t count = 0;
    sl_status rc;

    do {
        rc = count++ < MOST_PAGES ? list_page(&page, pages, query, deadline, err)
                                  : sl_fail(err, SL_EPROTOCOL, "the list of sandboxes never ends");
    } while (rc == SL_OK && *pages->cursor(page.value));
    sl__arena_free(&page.arena);
    return rc;
}
