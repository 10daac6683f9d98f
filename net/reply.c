#include "net/reply.h"

#include "net/ascii.h"
#include "runtime/error.h"

/* Headers are stored as name, NUL, value, NUL. Trailers are dropped. */
static int on_header_text(llhttp_t *parser, const char *text, size_t size)
{
    struct sl__reply *reply = parser->data;

    if (reply->phase != SL_REPLY_IN_HEAD)
        return 0;
    return sl__buffer_append(&reply->response.headers, text, size) == SL_OK ? 0 : -1;
}

static int on_header_text_end(llhttp_t *parser)
{
    struct sl__buffer *headers = &((struct sl__reply *)parser->data)->response.headers;

    while (headers->status == SL_OK && headers->size > 0 &&
           sl__ascii_in(headers->data[headers->size - 1], " \t"))
        sl__buffer_truncate(headers, headers->size - 1);
    return on_header_text(parser, "", 1);
}

static enum sl__reply_phase phase_after_head(enum sl__reply_kind kind, const llhttp_t *parser)
{
    int status = parser->status_code;
    bool sized = parser->flags & F_CONTENT_LENGTH;
    bool framed = sized || (parser->flags & F_TRANSFER_ENCODING);

    /* Docker answers 200 and takes over the connection if the Upgrade header did not reach it. */
    if (kind == SL_REPLY_TO_UPGRADE && (status == 101 || (status == 200 && !framed)))
        return SL_REPLY_SWITCHED;
    if (kind == SL_REPLY_TO_CONNECT && status / 100 == 2)
        return SL_REPLY_SWITCHED;
    if (status < 200)
        return SL_REPLY_IN_HEAD;
    if (kind == SL_REPLY_TO_HEAD || status == 204 || status == 304 ||
        (sized && parser->content_length == 0))
        return SL_REPLY_ENDED;
    return SL_REPLY_IN_BODY;
}

static int on_head_end(llhttp_t *parser)
{
    struct sl__reply *reply = parser->data;

    reply->phase = phase_after_head(reply->kind, parser);
    reply->response.status = parser->status_code;
    reply->keep_alive = llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    struct sl__reply *reply = parser->data;

    if (size > 0)
        reply->piece = (sl_bytes){data, size};
    return 0;
}

static int on_chunk_end(llhttp_t *parser)
{
    const struct sl__reply *reply = parser->data;

    return reply->piece.size > 0 ? HPE_PAUSED : 0;
}

static int on_message_end(llhttp_t *parser)
{
    struct sl__reply *reply = parser->data;

    reply->phase = SL_REPLY_ENDED;
    return HPE_PAUSED;
}

static void start_message(struct sl__reply *reply)
{
    static const llhttp_settings_t settings = {
        .on_header_field = on_header_text,
        .on_header_field_complete = on_header_text_end,
        .on_header_value = on_header_text,
        .on_header_value_complete = on_header_text_end,
        .on_headers_complete = on_head_end,
        .on_body = on_body,
        .on_chunk_complete = on_chunk_end,
        .on_message_complete = on_message_end,
    };

    llhttp_init(&reply->parser, HTTP_RESPONSE, &settings);
    reply->parser.data = reply;
    reply->response.status = 0;
    sl__buffer_truncate(&reply->response.headers, 0);
}

void sl__reply_init(struct sl__reply *reply, enum sl__reply_kind kind)
{
    *reply = (struct sl__reply){.kind = kind};
    start_message(reply);
}

static sl_status end_of_input(struct sl__reply *reply, sl_error *err)
{
    if (reply->phase == SL_REPLY_IN_HEAD && reply->framing == 0)
        return sl_fail(err, SL_ENETWORK, "the server closed the connection without a reply");
    if (reply->phase == SL_REPLY_IN_HEAD || !llhttp_message_needs_eof(&reply->parser))
        return sl_fail(err, SL_ENETWORK, "the server closed the connection during its reply");
    reply->phase = SL_REPLY_ENDED;
    return SL_OK;
}

static sl_status skip_interim_reply(struct sl__reply *reply, sl_error *err)
{
    int status = reply->response.status;

    if (status < 100 || status == 101)
        return sl_fail(err, SL_EPROTOCOL, "the reply has the unexpected status %d", status);
    start_message(reply);
    return SL_OK;
}

sl_status sl__reply_feed(sl_bytes *piece, struct sl__reply *reply, sl_bytes *input, sl_error *err)
{
    bool in_head = reply->phase == SL_REPLY_IN_HEAD;
    size_t used =
        in_head ? SL_MIN(input->size, SL_REPLY_MAX_FRAMING - reply->framing) : input->size;

    *piece = reply->piece = sl__text("");
    if (input->size == 0)
        return end_of_input(reply, err);
    if (reply->framing >= SL_REPLY_MAX_FRAMING)
        return sl_fail(err, SL_EPROTOCOL, "the reply has more than 64 KiB of headers");

    llhttp_errno_t outcome = llhttp_execute(&reply->parser, input->data, used);
    if (reply->response.headers.status != SL_OK)
        return sl__no_memory(err);
    if (outcome == HPE_PAUSED) {
        used = (size_t)(llhttp_get_error_pos(&reply->parser) - input->data);
        llhttp_resume(&reply->parser);
    } else if (outcome != HPE_OK) {
        return sl_fail(err, SL_EPROTOCOL, "the reply is not valid HTTP: %s",
                       llhttp_get_error_reason(&reply->parser));
    }
    *input = sl__bytes_after(*input, used);
    *piece = reply->piece;

    bool head_ended = in_head && reply->phase != SL_REPLY_IN_HEAD;
    reply->framing = head_ended || piece->size > 0 ? 0 : reply->framing + used;
    return outcome == HPE_PAUSED && in_head && !head_ended ? skip_interim_reply(reply, err) : SL_OK;
}
