#include "net/proxy_request.h"

#include "net/allow_list.h"
#include "net/ascii.h"
#include "runtime/error.h"

enum {
    HTTP_PORT = 80
};

/* They are about the way to us, or we write them ourselves. */
static const char *const dropped_headers[] = {
    "host", "connection", "keep-alive", "upgrade", "proxy-connection", "proxy-authorization",
};

static int on_target(llhttp_t *parser, const char *text, size_t size)
{
    struct sl__proxy_request *request = parser->data;

    return sl__buffer_append(&request->target, text, size) == SL_OK ? 0 : -1;
}

/* Trailers come here too, but pass as part of the body. */
static int on_header_text(llhttp_t *parser, const char *text, size_t size)
{
    struct sl__proxy_request *request = parser->data;

    if (request->phase != SL_REQUEST_IN_HEAD)
        return 0;
    if (memchr(text, '\r', size) || memchr(text, '\n', size))
        return -1;
    return sl__buffer_append(&request->headers, text, size) == SL_OK ? 0 : -1;
}

static int on_name_end(llhttp_t *parser)
{
    struct sl__proxy_request *request = parser->data;
    sl_bytes name = sl__bytes_after(sl__buffer_bytes(&request->headers), request->header_at);

    if (!sl__ascii_all_word(name, "!#$%&'*+-.^_`|~")) /* some versions let a space by */
        return -1;
    request->drops_header = false;
    for (size_t i = 0; i < SL_COUNT(dropped_headers); i++)
        request->drops_header |= sl__ascii_same(name.data, dropped_headers[i]);
    return on_header_text(parser, ": ", 2);
}

static int on_value_end(llhttp_t *parser)
{
    struct sl__proxy_request *request = parser->data;

    if (request->drops_header)
        sl__buffer_truncate(&request->headers, request->header_at);
    else if (request->phase == SL_REQUEST_IN_HEAD)
        sl__buffer_puts(&request->headers, "\r\n");
    request->header_at = request->headers.size;
    return request->headers.status == SL_OK ? 0 : -1;
}

static int on_head_end(llhttp_t *parser)
{
    ((struct sl__proxy_request *)parser->data)->phase = SL_REQUEST_IN_BODY;
    return HPE_PAUSED;
}

static int on_message_end(llhttp_t *parser)
{
    ((struct sl__proxy_request *)parser->data)->phase = SL_REQUEST_ENDED;
    return HPE_PAUSED;
}

void sl__proxy_request_init(struct sl__proxy_request *request)
{
    static const llhttp_settings_t settings = {
        .on_url = on_target,
        .on_header_field = on_header_text,
        .on_header_field_complete = on_name_end,
        .on_header_value = on_header_text,
        .on_header_value_complete = on_value_end,
        .on_headers_complete = on_head_end,
        .on_message_complete = on_message_end,
    };

    *request = (struct sl__proxy_request){0};
    llhttp_init(&request->parser, HTTP_REQUEST, &settings);
    request->parser.data = request;
}

void sl__proxy_request_free(struct sl__proxy_request *request)
{
    sl__buffer_free(&request->target);
    sl__buffer_free(&request->headers);
}

static bool is_visible(sl_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] <= ' ')
            return false;
    }
    return true;
}

static sl_status read_target(struct sl__proxy_request *request, sl_error *err)
{
    sl_bytes rest = sl__buffer_bytes(&request->target);
    char scheme[sizeof "http"];

    request->is_connect = request->parser.method == HTTP_CONNECT;
    if (request->is_connect) {
        if (sl__authority_parse(&request->server, rest) && request->server.port)
            return SL_OK;
        return sl_fail(err, SL_EUNSUPPORTED, "CONNECT needs HOST:PORT");
    }
    if (!is_visible(rest) ||
        !sl__ascii_copy_lower(scheme, sizeof scheme, sl__ascii_take(&rest, ":")) ||
        !sl__same(scheme, "http") || !sl__ascii_skip(&rest, "://") ||
        !sl__authority_parse(&request->server, sl__ascii_take(&rest, "/?#")))
        return sl_fail(err, SL_EUNSUPPORTED, "it is neither CONNECT nor for an http:// URL");
    if (request->server.port == 0)
        request->server.port = HTTP_PORT;
    request->path = sl__ascii_take(&rest, "#");
    return SL_OK;
}

static sl_status parse(size_t *used, struct sl__proxy_request *request, const char *data,
                       sl_error *err)
{
    llhttp_errno_t outcome = llhttp_execute(&request->parser, data, *used);

    if (request->target.status != SL_OK || request->headers.status != SL_OK)
        return sl__no_memory(err);
    if (outcome == HPE_PAUSED) {
        *used = (size_t)(llhttp_get_error_pos(&request->parser) - data);
        llhttp_resume(&request->parser);
    } else if (outcome != HPE_OK) {
        return sl_fail(err, SL_EPROTOCOL, "it is not valid HTTP: %s",
                       llhttp_get_error_reason(&request->parser));
    }
    return SL_OK;
}

static sl_status feed_head(struct sl__proxy_request *request, sl_bytes *input, sl_error *err)
{
    size_t used = SL_MIN(input->size, SL_PROXY_REQUEST_MAX_HEAD - request->head_size);
    sl_status rc = parse(&used, request, input->data, err);

    if (rc != SL_OK)
        return rc;
    *input = sl__bytes_after(*input, used);
    request->head_size += used;
    if (request->phase != SL_REQUEST_IN_HEAD)
        return read_target(request, err);
    if (request->head_size == SL_PROXY_REQUEST_MAX_HEAD)
        return sl_fail(err, SL_EPROTOCOL, "it has more than 64 KiB of headers");
    return SL_OK;
}

sl_status sl__proxy_request_feed(sl_bytes *body, struct sl__proxy_request *request, sl_bytes *input,
                                 sl_error *err)
{
    bool passes = request->phase == SL_REQUEST_IN_BODY;
    size_t used = input->size;

    *body = sl__text("");
    if (request->phase == SL_REQUEST_IN_HEAD)
        return feed_head(request, input, err);

    sl_status rc = passes && !request->is_connect ? parse(&used, request, input->data, err) : SL_OK;
    if (rc == SL_OK && passes)
        *body = (sl_bytes){input->data, used};
    *input = sl__bytes_after(*input, used);
    return rc;
}

sl_status sl__proxy_request_head(struct sl__buffer *out, const struct sl__proxy_request *request,
                                 const struct sl__proxy *next)
{
    struct sl__authority host = sl__endpoint_format(&request->server, HTTP_PORT);
    sl_bytes path = request->path;

    sl__ascii_skip(&path, "/");
    sl__buffer_printf(out, "%s %s%s/%.*s HTTP/1.%d\r\nHost: %s\r\nConnection: close\r\n",
                      llhttp_method_name((llhttp_method_t)request->parser.method),
                      next ? "http://" : "", next ? host.text : "", (int)path.size, path.data,
                      request->parser.http_minor > 0, host.text);
    if (next && next->authorization)
        sl__buffer_printf(out, "Proxy-Authorization: %s\r\n", next->authorization);
    return sl__buffer_printf(out, "%s\r\n", sl__buffer_bytes(&request->headers).data);
}
