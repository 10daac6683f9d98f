/* URLs and their escapes. Nothing here does I/O. */
#ifndef SL_NET_URL_H
#define SL_NET_URL_H

#include "runtime/buffer.h"

/* A name in lower case, or an IP address without brackets, and a port. */
struct sl__endpoint {
    char host[254];
    uint16_t port;
};

/* The slices point into the parsed text, and are still percent-encoded. */
struct sl__url {
    char scheme[16];              /* in lower case */
    struct sl__endpoint endpoint; /* an absent port is 80 for http, 443 for https, else 0 */
    sl_bytes userinfo;
    sl_bytes path;  /* empty, or from its "/" */
    sl_bytes query; /* empty, or from its "?" */
};

/* Parse "scheme://[userinfo@]host[:port][/path][?query][#fragment]". Any scheme will do, and only
 * http and https need a host. Fails with SL_EINVAL and a message that quotes none of `text`. */
sl_status sl__url_parse(struct sl__url *out, sl_bytes text, sl_error *err);

/* Whether `text` is a path and query that can be sent as it is. */
bool sl__url_is_target(sl_bytes text);

/* Each of these appends to `out` and returns its status. */

/* One segment of a path, or a query's key or value: all but A-Z a-z 0-9 - . _ ~ is escaped.
 * The segments "." and ".." cannot be escaped, so requests refuse them. */
sl_status sl__url_escape(struct sl__buffer *out, sl_bytes text);

/* The same, but slashes are kept. */
sl_status sl__url_escape_path(struct sl__buffer *out, sl_bytes text);

/* "?key=value", or "&key=value" if `out` has a query already. A NULL value adds nothing. */
sl_status sl__url_add_query(struct sl__buffer *out, const char *key, const char *value);

/* A "%" that starts no escape stands for itself. */
sl_status sl__url_unescape(struct sl__buffer *out, sl_bytes text);

struct sl__authority {
    char text[sizeof(struct sl__endpoint) + sizeof "[]:65535"];
};

/* "host:port" or "[v6]:port", without the port if it is `implied_port`. */
struct sl__authority sl__endpoint_format(const struct sl__endpoint *endpoint,
                                         uint16_t implied_port);

bool sl__endpoint_equal(const struct sl__endpoint *a, const struct sl__endpoint *b);

struct sl__ip {
    size_t size; /* 4, 16, or 0 for text that is no address */
    unsigned char bytes[16];
};

struct sl__ip sl__ip_parse(const char *text);

#endif
