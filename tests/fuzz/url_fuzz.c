/* URLs, escapes, and the proxy variables. */
#include "net/proxy.h"

#include <assert.h>

static void check_url(sl_bytes text)
{
    struct sl__buffer again = {0};
    struct sl__url first;
    struct sl__url second;

    if (sl__url_parse(&first, text, NULL) != SL_OK)
        return;
    sl__buffer_printf(&again, "%s://%s", first.scheme,
                      sl__endpoint_format(&first.endpoint, 0).text);
    sl_status rc = sl__url_parse(&second, sl__buffer_bytes(&again), NULL);
    assert(rc == SL_OK && sl__endpoint_equal(&first.endpoint, &second.endpoint));
    sl__buffer_free(&again);
}

static void check_escapes(sl_bytes text)
{
    struct sl__buffer escaped = {0};
    struct sl__buffer back = {0};

    sl__url_escape(&escaped, text);
    sl__url_unescape(&back, sl__buffer_bytes(&escaped));
    assert(sl__bytes_equal(sl__buffer_bytes(&back), text));
    assert(!sl__url_is_target(text) || !memchr(text.data, '\n', text.size));
    sl__buffer_free(&escaped);
    sl__buffer_free(&back);
}

static void check_variables(sl_bytes text)
{
    struct sl__arena arena = {0};
    struct sl__proxies proxies;
    const char *value = sl__arena_bytes(&arena, text);
    const char *env[] = {sl__arena_printf(&arena, "https_proxy=%s", value), NULL};

    sl__proxies_read(&proxies, &arena, env);
    assert(!proxies.secure.authorization || !strpbrk(proxies.secure.authorization, "\r\n"));
    sl__proxy_bypassed(value, &(struct sl__endpoint){"a.test", 443});
    sl__proxy_bypassed(value, &(struct sl__endpoint){"::1", 443});
    sl__arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, size};

    check_url(text);
    check_escapes(text);
    check_variables(text);
    return 0;
}
