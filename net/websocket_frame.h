/* The frames of a WebSocket (RFC 6455), as its client sees them. Nothing here does I/O. */
#ifndef SL_NET_WEBSOCKET_FRAME_H
#define SL_NET_WEBSOCKET_FRAME_H

#include "runtime/buffer.h"

enum sl__websocket_opcode {
    SL__WEBSOCKET_CONTINUATION = 0,
    SL__WEBSOCKET_TEXT = 1,
    SL__WEBSOCKET_BINARY = 2,
    SL__WEBSOCKET_CLOSE = 8,
    SL__WEBSOCKET_PING = 9,
    SL__WEBSOCKET_PONG = 10,
};

enum {
    SL__WEBSOCKET_LONGEST_HEADER = 10, /* a server's has no mask */
    SL__WEBSOCKET_LARGEST_CONTROL = 125,
};

/* A whole control frame, or some bytes of a message. An empty message gives no piece. */
struct sl__websocket_piece {
    enum sl__websocket_opcode opcode; /* CONTINUATION for all but a message's first piece */
    sl_bytes bytes;
};

/* A zeroed one is at the start of a stream. It keeps no message, so any size of one will do. */
struct sl__websocket_parser {
    uint8_t header[SL__WEBSOCKET_LONGEST_HEADER];
    uint8_t header_size;
    bool in_payload;
    bool in_message;                  /* more of its frames are to come */
    enum sl__websocket_opcode opcode; /* of the message's next piece */
    uint64_t left;                    /* of the payload */
    char control[SL__WEBSOCKET_LARGEST_CONTROL];
    uint8_t control_size;
};

/* Take the next piece off the front of *input. Its bytes last until the next call, and are NULL
 * once *input is used up. Returns SL_OK, or SL_EPROTOCOL, which is final. Text is not checked. */
sl_status sl__websocket_parse(struct sl__websocket_piece *out, struct sl__websocket_parser *parser,
                              sl_bytes *input);

/* Append a whole message, which is `head` and then `rest`, as one masked frame. */
sl_status sl__websocket_append(struct sl__buffer *out, enum sl__websocket_opcode opcode,
                               sl_bytes head, sl_bytes rest, const uint8_t mask[4]);

#endif
