#include "net/allow_list.h"

#include "net/ascii.h"
#include "net/proxy.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <arpa/inet.h>
#include <stdio.h>

/* Ranges, in the form of NO_PROXY. */
#define LOOPBACK "127.0.0.0/8 ::1/128"
#define NOT_PUBLIC                                                                                 \
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 "    \
    "192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/3 2001::/32 4000::/2 8000::/1"

struct rule {
    struct sl__endpoint server;
    bool wildcard;
};

bool sl__authority_parse(struct sl__endpoint *out, sl_bytes text)
{
    char url[sizeof "any://" + sizeof(struct sl__authority)];
    struct sl__url parsed;

    if (text.size >= sizeof(struct sl__authority) || !sl__ascii_all_word(text, "-._:[]"))
        return false;
    snprintf(url, sizeof url, "any://%.*s", (int)text.size, text.data);
    if (sl__url_parse(&parsed, sl__text(url), NULL) != SL_OK)
        return false;
    *out = parsed.endpoint;

    size_t length = strlen(out->host);
    if (length == 0 || out->host[0] == '.' || strstr(out->host, ".."))
        return false;
    if (out->host[length - 1] == '.')
        out->host[length - 1] = '\0';
    return true;
}

struct sl__endpoint sl__endpoint_at(const struct sl__ip *address, uint16_t port)
{
    struct sl__endpoint endpoint = {.port = port};

    inet_ntop(address->size == 4 ? AF_INET : AF_INET6, address->bytes, endpoint.host,
              sizeof endpoint.host);
    return endpoint;
}

static bool parse_rule(struct rule *out, const char *item)
{
    sl_bytes text = sl__text(item);
    struct sl__ip bare = sl__ip_parse(item);

    out->wildcard = sl__ascii_skip(&text, "*.");
    if (bare.size > 0)
        out->server = sl__endpoint_at(&bare, 0);
    else if (!sl__authority_parse(&out->server, text))
        return false;
    return !out->wildcard || sl__ip_parse(out->server.host).size == 0;
}

sl_status sl__allow_list_check(const char *const *list, sl_error *err)
{
    struct rule rule;

    if (sl__strings_count(list) > SL_MOST_ALLOWED_HOSTS)
        return sl_fail(err, SL_ELIMIT, "a sandbox can be allowed at most %d hosts",
                       SL_MOST_ALLOWED_HOSTS);
    for (size_t i = 0; list && list[i]; i++) {
        if (parse_rule(&rule, list[i]))
            continue;
        if (strpbrk(list[i], "@?")) /* it may hold a secret */
            sl_fail(err, SL_EINVAL, "network.allow: item %zu is not a host", i + 1);
        else
            sl_fail(err, SL_EINVAL, "network.allow: \"%.200s\" is not a host", list[i]);
        sl__error_suggest(err, "Write example.com, *.example.com or an address, with :PORT if you "
                               "like: in ASCII, and with no scheme, path or range.");
        return SL_EINVAL;
    }
    return SL_OK;
}

static bool is_under(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    size_t tail = strlen(suffix);

    return length > tail + 1 && name[length - tail - 1] == '.' &&
           sl__same(name + length - tail, suffix);
}

static bool rule_names(const struct rule *rule, const struct sl__endpoint *server)
{
    struct sl__ip listed = sl__ip_parse(rule->server.host);
    struct sl__ip asked = sl__ip_parse(server->host);

    if (rule->server.port && server->port && rule->server.port != server->port)
        return false;
    if (asked.size > 0)
        return listed.size == asked.size && memcmp(listed.bytes, asked.bytes, asked.size) == 0;
    return rule->wildcard ? is_under(server->host, rule->server.host)
                          : sl__same(server->host, rule->server.host);
}

bool sl__allow_list_names(const char *const *list, const struct sl__endpoint *server)
{
    struct rule rule;

    for (; list && *list; list++) {
        if (parse_rule(&rule, *list) && rule_names(&rule, server))
            return true;
    }
    return false;
}

/* The IPv4 address that an IPv6 one stands for, or else the same. */
static struct sl__endpoint destination_of(const struct sl__ip *address, uint16_t port)
{
    static const struct {
        const char *range;
        size_t at;
    } wrappers[] = {{"::ffff:0:0/96", 12}, {"64:ff9b::/96", 12}, {"2002::/16", 2}};
    struct sl__endpoint outer = sl__endpoint_at(address, port);
    struct sl__ip inner = {.size = 4};

    for (size_t i = 0; i < SL_COUNT(wrappers); i++) {
        if (sl__proxy_bypassed(wrappers[i].range, &outer)) {
            memcpy(inner.bytes, address->bytes + wrappers[i].at, inner.size);
            return sl__endpoint_at(&inner, port);
        }
    }
    return outer;
}

bool sl__allow_list_admits(const char *const *list, const struct sl__ip *address, uint16_t port)
{
    struct sl__endpoint written = sl__endpoint_at(address, port);
    struct sl__endpoint meant = destination_of(address, port);

    if (!sl__proxy_bypassed(NOT_PUBLIC, &meant) || sl__allow_list_names(list, &written))
        return true;
    return sl__proxy_bypassed(LOOPBACK, &written) &&
           sl__allow_list_names(list, &(struct sl__endpoint){"localhost", port});
}
