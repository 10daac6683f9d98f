#include "net/proxy.h"

#include "net/ascii.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <mbedtls/base64.h>

/* The name of whichever of the two is set and not empty, or NULL. */
static const char *first_set(const char *const *env, const char *lower, const char *upper)
{
    const char *value = sl__pairs_get(env, lower);

    if (value && *value)
        return lower;
    value = sl__pairs_get(env, upper);
    return value && *value ? upper : NULL;
}

static const char *basic_authorization(struct sl__arena *arena, sl_bytes userinfo)
{
    struct sl__buffer plain = {0};

    sl__url_unescape(&plain, userinfo);
    if (!memchr(userinfo.data, ':', userinfo.size))
        sl__buffer_puts(&plain, ":");
    arena->failed |= plain.status != SL_OK;

    size_t size = (plain.size + 2) / 3 * 4 + 1;
    unsigned char *encoded = sl__arena_alloc(arena, size, 1);
    if (encoded)
        mbedtls_base64_encode(encoded, size, &size, (unsigned char *)plain.data, plain.size);
    sl__buffer_free(&plain);
    return encoded ? sl__arena_printf(arena, "Basic %s", (char *)encoded) : NULL;
}

static void read_proxy(struct sl__proxy *out, struct sl__arena *arena, const char *const *env,
                       const char *variable)
{
    struct sl__url url;

    *out = (struct sl__proxy){.variable = variable};
    if (!variable)
        return;

    const char *text = sl__pairs_get(env, variable);
    if (!strstr(text, "://"))
        text = sl__arena_printf(arena, "http://%s", text);

    /* With an "@" after the host, a password has a "/" in it and was taken for the host. */
    out->usable = text && sl__url_parse(&url, sl__text(text), NULL) == SL_OK &&
                  sl__same(url.scheme, "http") && !strchr(url.path.data, '@');
    if (!out->usable)
        return;
    out->endpoint = url.endpoint;
    if (url.userinfo.size > 0)
        out->authorization = basic_authorization(arena, url.userinfo);
}

void sl__proxies_read(struct sl__proxies *out, struct sl__arena *arena, const char *const *env)
{
    const char *bypass = first_set(env, "no_proxy", "NO_PROXY");

    read_proxy(&out->plain, arena, env, first_set(env, "http_proxy", "HTTP_PROXY"));
    read_proxy(&out->secure, arena, env, first_set(env, "https_proxy", "HTTPS_PROXY"));
    out->bypass = bypass ? sl__arena_string(arena, sl__pairs_get(env, bypass)) : "";
}

sl_status sl__proxies_choose(const struct sl__proxy **out, const struct sl__proxies *proxies,
                             const struct sl__endpoint *server, bool secure, sl_error *err)
{
    const struct sl__proxy *proxy = secure ? &proxies->secure : &proxies->plain;

    *out = NULL;
    if (!proxy->variable || sl__proxy_bypassed(proxies->bypass, server))
        return SL_OK;
    if (!proxy->usable) {
        sl_fail(err, SL_EPROVIDER_CONFIG,
                "%s is not of the form http://[user:password@]host[:port]", proxy->variable);
        sl__error_suggest(err, "Name an http:// proxy, and percent-encode its password.");
        return SL_EPROVIDER_CONFIG;
    }
    *out = proxy;
    return SL_OK;
}

static bool same_leading_bits(const struct sl__ip *a, const struct sl__ip *b, size_t bits)
{
    if (a->size != b->size || bits > 8 * a->size || memcmp(a->bytes, b->bytes, bits / 8) != 0)
        return false;
    return bits % 8 == 0 || (a->bytes[bits / 8] ^ b->bytes[bits / 8]) >> (8 - bits % 8) == 0;
}

static sl_bytes without_root_dot(sl_bytes name)
{
    if (name.size > 0 && name.data[name.size - 1] == '.')
        name.size--;
    return name;
}

static bool is_in_domain(sl_bytes host, sl_bytes domain)
{
    if (!sl__ascii_skip(&domain, "*."))
        sl__ascii_skip(&domain, ".");
    host = without_root_dot(host);
    domain = without_root_dot(domain);
    if (domain.size == 0 || domain.size > host.size)
        return false;

    size_t start = host.size - domain.size;
    return sl__bytes_equal(sl__bytes_after(host, start), domain) &&
           (start == 0 || host.data[start - 1] == '.');
}

static bool item_covers(sl_bytes item, const struct sl__endpoint *server)
{
    const char *colon = memchr(item.data, ':', item.size);
    bool bare_v6 = colon && memchr(colon + 1, ':', item.size - (size_t)(colon + 1 - item.data));
    bool bracketed = sl__ascii_skip(&item, "[");
    char host[sizeof server->host];
    uint32_t number;

    if (!sl__ascii_copy_lower(host, sizeof host, sl__ascii_take(&item, bare_v6 ? "]/" : "]/:")) ||
        (bracketed && !sl__ascii_skip(&item, "]")))
        return false;

    struct sl__ip listed = sl__ip_parse(host);
    struct sl__ip actual = sl__ip_parse(server->host);
    if (sl__ascii_skip(&item, "/"))
        return listed.size > 0 && sl__ascii_number(&number, item, 999) &&
               same_leading_bits(&listed, &actual, number);
    if (item.size > 0 && !(sl__ascii_skip(&item, ":") && sl__ascii_number(&number, item, 65536) &&
                           number == server->port))
        return false;
    if (sl__same(host, "*"))
        return true;
    if (actual.size > 0)
        return same_leading_bits(&listed, &actual, 8 * actual.size);
    return is_in_domain(sl__text(server->host), sl__text(host));
}

bool sl__proxy_bypassed(const char *list, const struct sl__endpoint *server)
{
    for (sl_bytes rest = sl__text(list); rest.size > 0;) {
        sl_bytes item = sl__ascii_take(&rest, ", \t\r\n");

        if (item.size == 0)
            rest = sl__bytes_after(rest, 1);
        else if (item_covers(item, server))
            return true;
    }
    return false;
}
