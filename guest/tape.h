/* A stream of bytes that outlives the connections which carry it. Both ends have one of these, and
 * it does no I/O.
 *
 * A record is a mark (1 byte), the payload's size (4), the offset of its first byte (8), how much
 * its sender has received (8), and the payload. A sender keeps its bytes until a record says that
 * they were received, and a receiver drops what it has had before. So any record may be sent again.
 * Nothing is sent only to acknowledge: the windows of protocol.h see to it that both ends speak. */
#ifndef SL_GUEST_TAPE_H
#define SL_GUEST_TAPE_H

#include "frame.h"

enum {
    SL__TAPE_HEADER = 21,
    SL__TAPE_MOST_KEPT = 256 * 1024 * 1024,
};

enum sl__tape_mark {
    SL__TAPE_MORE = 'm',
    SL__TAPE_END = 'e',  /* nothing follows its payload */
    SL__TAPE_LOST = 'l', /* whoever kept the other end is no more */
};

/* A zeroed one is at the start of both directions. */
struct sl__tape {
    char *kept; /* kept[first] is the byte at `acknowledged` */
    size_t first;
    size_t capacity;
    uint64_t acknowledged;
    uint64_t sent;
    uint64_t appended;

    uint64_t received;
    bool greeted; /* a header has come over this connection */
    bool ended;   /* all that will ever come has been received */

    char header[SL__TAPE_HEADER]; /* of the record that is being read */
    size_t header_size;
    uint64_t at;   /* the offset of its next byte */
    uint64_t left; /* of its payload */
};

/* False if there is no memory, or it would keep more than SL__TAPE_MOST_KEPT. */
bool sl__tape_append(struct sl__tape *tape, sl_bytes bytes);

/* The next record, with up to `most` bytes that count as sent from now on. With `closed`, nothing
 * more will be appended. The payload may be empty, and lasts until the tape is next used. */
sl_bytes sl__tape_take(char header[SL__TAPE_HEADER], struct sl__tape *tape, size_t most,
                       bool closed);

/* A record may not have arrived: whatever is unacknowledged is to be sent again. */
void sl__tape_rewind(struct sl__tape *tape);

/* The same for a new connection, which also starts at the start of a record. */
void sl__tape_reconnect(struct sl__tape *tape);

/* The other end has received this much. False if there never was so much. */
bool sl__tape_acknowledge(struct sl__tape *tape, uint64_t offset);

/* Take the next new bytes off the front of `input`; *out points into it. After SL__PARSED_BAD the
 * connection is of no more use. */
enum sl__parsed sl__tape_read(sl_bytes *out, struct sl__tape *tape, sl_bytes *input);

void sl__tape_free(struct sl__tape *tape);

#endif
