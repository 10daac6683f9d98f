/* A reply that parses both whole and in small pieces gives the same body both ways. */
#include "net/reply.h"

#include <assert.h>

static sl_status parse(struct sl__reply *reply, enum sl__reply_kind kind, sl_bytes text,
                       size_t step)
{
    sl_status rc = SL_OK;
    sl_error err;

    sl__reply_init(reply, kind);
    while (rc == SL_OK && reply->phase <= SL_REPLY_IN_BODY) {
        sl_bytes input = {text.data, SL_MIN(step, text.size)};
        sl_bytes piece;

        rc = sl__reply_feed(&piece, reply, &input, &err);
        sl__buffer_append(&reply->response.body, piece.data, piece.size);
        text = sl__bytes_after(text, (size_t)(input.data - text.data));
    }
    if (rc == SL_OK && sl__http_check(&reply->response, text, &err) != SL_OK)
        assert(!strpbrk(err.message, "\r\n\x1b"));
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__reply whole;
    struct sl__reply cut;

    if (size == 0)
        return 0;

    sl_bytes text = {(const char *)data + 1, size - 1};
    sl_status whole_rc = parse(&whole, data[0] % 4, text, size);
    sl_status cut_rc = parse(&cut, data[0] % 4, text, 1 + (size_t)data[0] / 4);
    if (whole_rc == SL_OK && cut_rc == SL_OK) {
        assert(whole.response.status == cut.response.status && whole.phase == cut.phase);
        assert(sl__bytes_equal(sl__buffer_bytes(&whole.response.body),
                               sl__buffer_bytes(&cut.response.body)));
    }
    sl__http_response_free(&whole.response);
    sl__http_response_free(&cut.response);
    return 0;
}
