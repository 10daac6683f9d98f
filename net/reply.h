/* The parser of one HTTP response, over llhttp. It does no I/O and copies none of the body. */
#ifndef SL_NET_REPLY_H
#define SL_NET_REPLY_H

#include "net/http.h"

#include <llhttp.h>

enum {
    /* For the head with any 1xx before it, and again for what lies between pieces of the body. */
    SL_REPLY_MAX_FRAMING = 64 * SL_KIB
};

/* What was asked decides whether a body follows. */
enum sl__reply_kind {
    SL_REPLY_TO_PLAIN,
    SL_REPLY_TO_HEAD,
    SL_REPLY_TO_UPGRADE,
    SL_REPLY_TO_CONNECT,
};

enum sl__reply_phase {
    SL_REPLY_IN_HEAD,
    SL_REPLY_IN_BODY,
    SL_REPLY_ENDED,
    SL_REPLY_SWITCHED, /* what follows the head is not HTTP */
};

struct sl__reply {
    struct sl__http_response response; /* the caller frees it; its body is left empty */
    enum sl__reply_phase phase;
    bool keep_alive;

    enum sl__reply_kind kind;
    llhttp_t parser;
    size_t framing;
    sl_bytes piece;
};

void sl__reply_init(struct sl__reply *reply, enum sl__reply_kind kind);

/* Parse from the front of *input, and stop after the head, after a piece of the body, or at the
 * end. *piece lies in *input, and may be empty. An empty *input means that the connection ended.
 * Call it only in the head or the body. Any failure is final. */
sl_status sl__reply_feed(sl_bytes *piece, struct sl__reply *reply, sl_bytes *input, sl_error *err);

#endif
