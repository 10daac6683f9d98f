/* An HTTP/1.1 client for tasks, with a pool of connections. Use one for each service.
 *
 * Any reply is SL_OK, whatever its status: sl__http_check() turns a bad one into an error. Nothing
 * is ever sent twice, and no redirect is followed. Every failure has a fault:
 *   SL_FAULT_REJECTED   no byte of the request left this machine, or a proxy turned it away
 *   SL_FAULT_AMBIGUOUS  some did, so it may have taken effect; this includes a cancelled wait
 *   SL_FAULT_PERMANENT  the input, the configuration or a certificate is bad; nothing took effect
 * Messages name the method, the path and the server: never a query, a header value or a password.
 */
#ifndef SL_NET_HTTP_H
#define SL_NET_HTTP_H

#include "net/conn.h"

struct sl__http;
struct sl__http_stream;

/* Zero means the default. */
struct sl__http_opts {
    /* "unix:///run/x.sock", or "http[s]://host[:port][/prefix]". */
    const char *base_url;
    struct sl__tls_opts tls;

    /* "KEY=VALUE" pairs, such as `environ`. It is searched for https_proxy, http_proxy and no_proxy
     * in lower and then upper case, and for SSL_CERT_FILE. NULL has none of them. */
    const char *const *env;

    /* Calls and streams queue apart, so that neither can starve the other. */
    size_t max_calls;    /* at once: 64, or an eighth of the descriptor limit if that is less */
    size_t max_streams;  /* at once: three quarters of the descriptor limit */
    uint64_t connect_ms; /* for look-up, connect, proxy and handshake together: 30 s */
    uint64_t idle_ms;    /* a connection unused for this long is not used again: 30 s */
};

struct sl__http_header {
    const char *name;  /* NULL ends a list */
    const char *value; /* NULL leaves this header out */
};

/* A list in place: `.headers = SL_HTTP_HEADERS({"Accept", "text/plain"}, {"X-Key", key})`. */
#define SL_HTTP_HEADERS(...) ((const struct sl__http_header[]){__VA_ARGS__, {NULL, NULL}})

enum sl__http_upload {
    SL_UPLOAD_NONE,    /* `body` is all of it */
    SL_UPLOAD_SIZED,   /* sl__http_write() supplies `upload_size` bytes */
    SL_UPLOAD_CHUNKED, /* sl__http_write() supplies any number */
};

/* Borrowed only during the call that it is passed to. What cannot be sent safely is SL_EINVAL. */
struct sl__http_request {
    const char *method; /* default GET */
    const char *target; /* "/path?query" under base_url, or a whole URL; escape it with net/url.h */

    /* Not Host, Connection, Upgrade, Content-Length or Transfer-Encoding, which are the client's.
     */
    const struct sl__http_header *headers;

    sl_bytes body;
    size_t max_reply; /* the most of a body to keep in memory: 8 MiB. More is SL_ELIMIT */
    bool slow;        /* a call whose reply may take long: it counts as a stream */

    enum sl__http_upload upload; /* for sl__http_start() alone */
    uint64_t upload_size;
};

struct sl__http_response {
    int status;
    struct sl__buffer headers; /* at most 64 KiB; read them with sl__http_header() */
    struct sl__buffer body;
};

/* Copies `opts`. Does no I/O and does not wait. A bad base_url is SL_EPROVIDER_CONFIG. */
sl_status sl__http_open(struct sl__http **out, const struct sl__http_opts *opts, sl_error *err);

/* Its calls, streams and upgraded connections must have ended. Does not wait. Accepts NULL. */
void sl__http_close(struct sl__http *http);

/* ---- Whole replies ---- */

/* Send a request and wait for all of its reply. Free *out afterwards; it is empty on failure. */
sl_status sl__http_call(struct sl__http_response *out, struct sl__http *http,
                        const struct sl__http_request *request, sl_deadline deadline,
                        sl_error *err);

void sl__http_response_free(struct sl__http_response *response);

/* The value of the first header of this name, in any case, or NULL. */
const char *sl__http_header(const struct sl__http_response *response, const char *name);

/* SL_OK for 2xx and 101. Otherwise an error that ends with `detail`, the server's own words, which
 * may be empty and are made safe to print. 429 and 5xx carry Retry-After in `retry_after_ms`.
 *   429  SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT     401, 403, 407  SL_EAUTH, permanent
 *   5xx  SL_EPROVIDER, SL_FAULT_AMBIGUOUS        404, 410       SL_EPROVIDER_RESOURCE, permanent
 *   408  SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS        the rest       SL_EPROVIDER, permanent */
sl_status sl__http_check(const struct sl__http_response *response, sl_bytes detail, sl_error *err);

/* ---- Streams ----
 * One task may write and finish while another awaits and reads. */

/* Wait until the request's head, and its `body` if it has one, are sent. The caller owns *out. */
sl_status sl__http_start(struct sl__http_stream **out, struct sl__http *http,
                         const struct sl__http_request *request, sl_deadline deadline,
                         sl_error *err);

/* Wait until `piece` of the upload is sent. If the server has cut the upload short with an error
 * reply, the failure is sl__http_check()'s, and the reply can be awaited and read as usual.
 * Any failure ends the upload. A wrong size is SL_EINVAL, but ambiguous, since the head has gone.
 */
sl_status sl__http_write(struct sl__http_stream *stream, sl_bytes piece, sl_deadline deadline,
                         sl_error *err);

/* End the upload. It waits and fails as sl__http_write() does. */
sl_status sl__http_finish(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err);

/* Wait for the reply's status and headers. *out belongs to the stream. */
sl_status sl__http_await(const struct sl__http_response **out, struct sl__http_stream *stream,
                         sl_deadline deadline, sl_error *err);

/* Wait for the next piece of the body, which is borrowed until the next read, and is empty at the
 * end. A body that is cut short is SL_ENETWORK. A time-out loses nothing, here or in an await.
 * After an await, it can rest (runtime/task.h). */
sl_status sl__http_read(sl_bytes *piece, struct sl__http_stream *stream, sl_deadline deadline,
                        sl_error *err);

/* Wait for the rest of the body, and put it in the `body` of the stream's response. */
sl_status sl__http_read_all(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err);

/* Break its connection, so that a task that waits on it fails. Does not wait. */
void sl__http_stream_cut(struct sl__http_stream *stream);

/* Free it. The connection is kept if both sides had ended, and is cut otherwise.
 * No task may be waiting on it. Does not wait. Accepts NULL. */
void sl__http_stream_close(struct sl__http_stream *stream);

/* ---- Upgrades ---- */

/* Ask to switch to `protocol`, and wait for the reply. After a 101, or a 200 with no length, the
 * caller owns *out, whose first bytes are those that followed the headers; it counts as a stream
 * until it is closed. After any other reply *out is NULL and *response has the body too.
 * Free *response either way. */
sl_status sl__http_upgrade(struct sl__conn **out, struct sl__http_response *response,
                           struct sl__http *http, const struct sl__http_request *request,
                           const char *protocol, sl_deadline deadline, sl_error *err);

#endif
