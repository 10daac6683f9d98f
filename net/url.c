#include "net/url.h"

#include "net/ascii.h"

#include <arpa/inet.h>
#include <stdio.h>

static const char hex_digits[] = "0123456789ABCDEF";

static int hex_value(char c)
{
    if (sl__ascii_is_digit(c))
        return c - '0';
    return sl__ascii_in(c, "abcdefABCDEF") ? sl__ascii_lower(c) - 'a' + 10 : -1;
}

/* The byte that the escape at the front of `text` stands for, or -1. */
static int escaped_byte(sl_bytes text)
{
    if (text.size < 3 || text.data[0] != '%')
        return -1;

    int high = hex_value(text.data[1]);
    int low = hex_value(text.data[2]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

struct sl__ip sl__ip_parse(const char *text)
{
    struct sl__ip ip = {0};

    if (inet_pton(AF_INET, text, ip.bytes) == 1)
        ip.size = 4;
    else if (inet_pton(AF_INET6, text, ip.bytes) == 1)
        ip.size = 16;
    return ip;
}

static bool parse_host(struct sl__endpoint *out, sl_bytes *rest)
{
    bool bracketed = sl__ascii_skip(rest, "[");
    sl_bytes host = sl__ascii_take(rest, bracketed ? "]" : ":");

    if (!sl__ascii_all_word(host, bracketed ? ":." : "-._") ||
        !sl__ascii_copy_lower(out->host, sizeof out->host, host))
        return false;
    return !bracketed || (sl__ascii_skip(rest, "]") && sl__ip_parse(out->host).size == 16);
}

/* Returns what is wrong, or NULL. */
static const char *parse_authority(struct sl__url *out, sl_bytes rest)
{
    bool plain = sl__same(out->scheme, "http");
    bool secure = sl__same(out->scheme, "https");
    size_t host_at = rest.size;
    uint32_t port = 0;

    while (host_at > 0 && rest.data[host_at - 1] != '@') /* the last, as a password may have one */
        host_at--;
    out->userinfo = (sl_bytes){rest.data, host_at > 0 ? host_at - 1 : 0};
    rest = sl__bytes_after(rest, host_at);

    if (!parse_host(&out->endpoint, &rest) || (rest.size > 0 && !sl__ascii_skip(&rest, ":")))
        return "its host is neither a name nor an address";
    if ((plain || secure) && !out->endpoint.host[0])
        return "it has no host";
    if (rest.size > 0 && (!sl__ascii_number(&port, rest, 65536) || port < 1 || port > 65535))
        return "its port is not a number from 1 to 65535";
    if (port == 0 && (plain || secure))
        port = secure ? 443 : 80;
    out->endpoint.port = (uint16_t)port;
    return NULL;
}

static bool has_control(sl_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == 0x7F)
            return true;
    }
    return false;
}

sl_status sl__url_parse(struct sl__url *out, sl_bytes text, sl_error *err)
{
    sl_bytes rest = text;
    sl_bytes scheme = sl__ascii_take(&rest, ":");
    const char *problem;

    *out = (struct sl__url){0};
    if (has_control(text))
        problem = "it has a control character";
    else if (scheme.size == 0 || !sl__ascii_all_word(scheme, "+-.") ||
             !sl__ascii_copy_lower(out->scheme, sizeof out->scheme, scheme) ||
             !sl__ascii_skip(&rest, "://"))
        problem = "it does not start with a scheme, such as https://";
    else
        problem = parse_authority(out, sl__ascii_take(&rest, "/?#"));
    if (problem)
        return sl_fail(err, SL_EINVAL, "bad URL: %s", problem);

    out->path = sl__ascii_take(&rest, "?#");
    out->query = sl__ascii_take(&rest, "#");
    return SL_OK;
}

/* Servers resolve "." and "..", escaped or not, so one in a name could reach another route. */
static bool is_dot_segment(sl_bytes segment)
{
    size_t dots = 0;

    while (sl__ascii_skip(&segment, ".") || sl__ascii_skip(&segment, "%2e") ||
           sl__ascii_skip(&segment, "%2E"))
        dots++;
    return segment.size == 0 && (dots == 1 || dots == 2);
}

bool sl__url_is_target(sl_bytes text)
{
    if (text.size == 0 || text.data[0] != '/')
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (!sl__ascii_is_word(text.data[i], "-._~!$&'()*+,;=:@/?") &&
            escaped_byte(sl__bytes_after(text, i)) < 0)
            return false;
    }
    for (sl_bytes path = sl__ascii_take(&text, "?"); sl__ascii_skip(&path, "/");) {
        if (is_dot_segment(sl__ascii_take(&path, "/")))
            return false;
    }
    return true;
}

static sl_status escape(struct sl__buffer *out, sl_bytes text, const char *kept)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        char escaped[] = {'%', hex_digits[byte >> 4], hex_digits[byte & 15]};

        if (sl__ascii_is_word(text.data[i], kept))
            sl__buffer_append(out, &byte, 1);
        else
            sl__buffer_append(out, escaped, sizeof escaped);
    }
    return out->status;
}

sl_status sl__url_escape(struct sl__buffer *out, sl_bytes text)
{
    return escape(out, text, "-._~");
}

sl_status sl__url_escape_path(struct sl__buffer *out, sl_bytes text)
{
    return escape(out, text, "-._~/");
}

sl_status sl__url_add_query(struct sl__buffer *out, const char *key, const char *value)
{
    if (!value)
        return out->status;
    sl__buffer_puts(out, strchr(sl__buffer_bytes(out).data, '?') ? "&" : "?");
    sl__url_escape(out, sl__text(key));
    sl__buffer_puts(out, "=");
    return sl__url_escape(out, sl__text(value));
}

sl_status sl__url_unescape(struct sl__buffer *out, sl_bytes text)
{
    while (text.size > 0) {
        int escaped = escaped_byte(text);
        char byte = (char)(escaped < 0 ? text.data[0] : escaped);

        sl__buffer_append(out, &byte, 1);
        text = sl__bytes_after(text, escaped < 0 ? 1 : 3);
    }
    return out->status;
}

struct sl__authority sl__endpoint_format(const struct sl__endpoint *endpoint, uint16_t implied_port)
{
    struct sl__authority out;
    bool v6 = strchr(endpoint->host, ':');
    char port[sizeof ":65535"] = "";

    if (endpoint->port != implied_port)
        snprintf(port, sizeof port, ":%d", endpoint->port);
    snprintf(out.text, sizeof out.text, "%s%s%s%s", v6 ? "[" : "", endpoint->host, v6 ? "]" : "",
             port);
    return out;
}

bool sl__endpoint_equal(const struct sl__endpoint *a, const struct sl__endpoint *b)
{
    return a->port == b->port && sl__same(a->host, b->host);
}
