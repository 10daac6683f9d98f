#include "net/http_request.h"

#include "net/ascii.h"
#include "net/fault.h"

#include <inttypes.h>

static bool is_token(const char *text)
{
    return *text && sl__ascii_all_word(sl__text(text), "!#$%&'*+-.^_`|~");
}

static bool is_header_value(const char *text)
{
    for (; *text; text++) {
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == 0x7F)
            return false;
    }
    return true;
}

static bool is_ours(const char *name)
{
    static const char *const ours[] = {"Host", "Connection", "Upgrade", "Content-Length",
                                       "Transfer-Encoding"};

    for (size_t i = 0; i < SL_COUNT(ours); i++) {
        if (sl__ascii_same(name, ours[i]))
            return true;
    }
    return false;
}

static sl_status check_request(const struct sl__http_plan *plan, sl_error *err)
{
    const struct sl__http_request *request = plan->request;

    if (!is_token(plan->method) || (plan->protocol && !is_token(plan->protocol)))
        return sl_fail(err, SL_EINVAL, "a request's method and protocol must be single words");
    if (!sl__url_is_target(sl__buffer_bytes(&plan->target)))
        return sl_fail(
            err, SL_EINVAL,
            "a request's path has a \".\" or \"..\", or a character that needs escaping");
    if (request->upload != SL_UPLOAD_NONE && request->body.size > 0)
        return sl_fail(err, SL_EINVAL, "a request cannot have both a body and an upload");

    for (const struct sl__http_header *header = request->headers; header && header->name;
         header++) {
        if (!is_token(header->name))
            return sl_fail(err, SL_EINVAL, "a header's name must be a single word");
        if (is_ours(header->name))
            return sl_fail(err, SL_EINVAL, "the header %s is the client's to set", header->name);
        if (header->value && !is_header_value(header->value))
            return sl_fail(err, SL_EINVAL,
                           "the header %s has a line break or another control character",
                           header->name);
    }
    return SL_OK;
}

static void add_header(struct sl__buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    sl__buffer_puts(out, name);
    sl__buffer_puts(out, ": ");
    sl__buffer_puts(out, value);
    sl__buffer_puts(out, "\r\n");
}

static void add_callers_headers(struct sl__buffer *out, const struct sl__http_header *header)
{
    const char *agent = "sandloop/" SL_VERSION;

    for (; header && header->name; header++) {
        add_header(out, header->name, header->value);
        if (header->value && sl__ascii_same(header->name, "User-Agent"))
            agent = NULL;
    }
    add_header(out, "User-Agent", agent);
}

static void add_framing(struct sl__buffer *out, const struct sl__http_plan *plan)
{
    const struct sl__http_request *request = plan->request;
    uint64_t size = request->upload == SL_UPLOAD_SIZED ? request->upload_size : request->body.size;
    bool expects_body = sl__same(plan->method, "POST") || sl__same(plan->method, "PUT") ||
                        sl__same(plan->method, "PATCH");

    if (request->upload == SL_UPLOAD_CHUNKED)
        add_header(out, "Transfer-Encoding", "chunked");
    else if (size > 0 || expects_body)
        sl__buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", size);
}

sl_status sl__http_format_head(struct sl__buffer *out, const struct sl__http_plan *plan,
                               sl_error *err)
{
    const struct sl__route *route = &plan->route;
    struct sl__authority host = sl__endpoint_format(&route->server, route->tls ? 443 : 80);
    sl_status rc = check_request(plan, err);

    if (rc != SL_OK)
        return rc;
    sl__buffer_printf(out, "%s %s%s%s HTTP/1.1\r\n", plan->method,
                      route->forwarded ? "http://" : "", route->forwarded ? host.text : "",
                      plan->target.data);
    add_header(out, "Host", host.text);
    add_callers_headers(out, plan->request->headers);
    if (route->forwarded)
        add_header(out, "Proxy-Authorization", route->proxy->authorization);
    if (plan->protocol) {
        add_header(out, "Connection", "Upgrade");
        add_header(out, "Upgrade", plan->protocol);
    }
    add_framing(out, plan);
    return sl__unsent(err, sl__buffer_puts(out, "\r\n"));
}
