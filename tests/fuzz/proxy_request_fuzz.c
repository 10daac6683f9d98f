/* What a sandbox says to its proxy, and the items of an allow-list. */
#include "net/allow_list.h"
#include "net/proxy_request.h"

#include <assert.h>

/* The next proxy must take the head that it is given for one request to the same server. */
static void check_head(const struct sl__proxy_request *request)
{
    struct sl__proxy_request again;
    struct sl__buffer head = {0};
    sl_bytes body;

    sl__proxy_request_head(&head, request, &(struct sl__proxy){0});
    sl__proxy_request_init(&again);

    sl_bytes rest = sl__buffer_bytes(&head);
    if (sl__proxy_request_feed(&body, &again, &rest, NULL) == SL_OK)
        assert(rest.size == 0 && sl__endpoint_equal(&again.server, &request->server));
    sl__proxy_request_free(&again);
    sl__buffer_free(&head);
}

static void check_request(sl_bytes input)
{
    struct sl__proxy_request request;
    sl_status rc = SL_OK;
    sl_bytes body;

    sl__proxy_request_init(&request);
    while (rc == SL_OK && input.size > 0)
        rc = sl__proxy_request_feed(&body, &request, &input, NULL);
    if (rc == SL_OK && request.phase != SL_REQUEST_IN_HEAD && !request.is_connect)
        check_head(&request);
    sl__proxy_request_free(&request);
}

static void check_item(sl_bytes text)
{
    struct sl__arena arena = {0};
    const char *list[] = {sl__arena_bytes(&arena, text), NULL};
    struct sl__endpoint server;

    if (sl__authority_parse(&server, text))
        assert(sl__allow_list_names(list, &server));
    sl__allow_list_check(list, NULL);
    sl__arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, size};

    check_request(text);
    check_item(text);
    return 0;
}
