/* The envelopes of the Connect protocol's streams: flags (1 byte), a big-endian size (4) and a
 * message. Nothing here does I/O. */
#ifndef SL_PROVIDERS_E2B_ENVELOPE_H
#define SL_PROVIDERS_E2B_ENVELOPE_H

#include "runtime/buffer.h"

enum {
    SL__ENVELOPE_HEADER = 5,
    SL__LARGEST_ENVELOPE = 1024 * 1024, /* envd's hold at most 32 KiB of output */
};

struct sl__envelope {
    bool is_whole; /* if not, the input is used up */
    bool is_last;
    sl_bytes message;
};

/* Take the next envelope off the front of `input`. Its message lasts until the next call.
 * `partial` starts empty, and holds memory only for an envelope that came in pieces.
 * Returns SL_OK, SL_ENOMEM, or SL_EPROTOCOL for one that is compressed or too large. */
sl_status sl__envelope_next(struct sl__envelope *out, struct sl__buffer *partial, sl_bytes *input);

/* Start an empty buffer with room for a header, and then, once the message follows, fill that in.
 */
void sl__envelope_begin(struct sl__buffer *out);
void sl__envelope_end(struct sl__buffer *out);

#endif
