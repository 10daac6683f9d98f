#include "providers/json_reply.h"

#include "net/fault.h"

#define SOURCE "the server's reply"

const char *sl__member(const struct sl__value *object, const char *key)
{
    const struct sl__value *member = sl__value_get(object, key);

    return member && sl__value_has_text(member) ? member->text.data : "";
}

static sl_status blame_server(sl_status rc, const sl_error *failure, sl_error *err)
{
    if (rc == SL_EDATA || rc == SL_ELIMIT)
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EPROTOCOL, "%s", failure->message));
    return rc == SL_OK ? SL_OK : sl__error_copy(err, failure);
}

sl_status sl__json_reply_rows(sl_bytes json, sl__row_fn on_row, void *context, sl_error *err)
{
    struct sl__json_reader *reader;
    sl_error failure;
    sl_status rc = sl__json_reader_open(&reader, SOURCE, on_row, context, &failure);

    if (rc == SL_OK && json.size > 0)
        rc = sl__json_reader_feed(reader, json, &failure);
    if (rc == SL_OK)
        rc = sl__json_reader_feed(reader, (sl_bytes){0}, &failure);
    sl__json_reader_close(reader);
    return blame_server(rc, &failure, err);
}

sl_status sl__json_reply_parse(struct sl__json_reply *out, sl_bytes json, sl_error *err)
{
    sl_error failure;

    *out = (struct sl__json_reply){0};

    sl_status rc =
        sl__json_row_parse(&out->value, &out->arena, json, (struct sl__place){SOURCE, 1}, &failure);
    if (rc == SL_OK && !out->value)
        rc = sl_fail(&failure, SL_EDATA, SOURCE " is empty");
    return blame_server(rc, &failure, err);
}

static const char *message_of(const struct sl__value *reply)
{
    const char *message = sl__member(reply, "message");

    return *message ? message : sl__member(sl__value_get(reply, "error"), "message");
}

sl_status sl__json_reply_check(const struct sl__http_response *response, const char *secret,
                               sl_error *err)
{
    struct sl__json_reply reply = {0};
    sl_bytes words = sl__buffer_bytes(&response->body);

    if (response->status >= 300 && sl__json_reply_parse(&reply, words, NULL) == SL_OK &&
        *message_of(reply.value))
        words = sl__text(message_of(reply.value));
    if (response->status >= 300 && secret && memmem(words.data, words.size, secret, strlen(secret)))
        words = sl__text("(a message that repeats a secret)");

    sl_status rc = sl__http_check(response, words, err);
    sl__arena_free(&reply.arena);
    return rc;
}
