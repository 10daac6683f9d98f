/* Frames on their way to the host. Sending never blocks, so a host that has stalled cannot stop
 * the guest from enforcing its limits. */
#ifndef GUEST_OUTBOX_H
#define GUEST_OUTBOX_H

#include "guest/frame.h"
#include "guest/protocol.h"

/* Room for a payload of up to SL__FRAME_PAYLOAD bytes, which outbox_commit() then sends. */
char *outbox_reserve(size_t size);
void outbox_commit(enum sl__message type, uint32_t id, size_t size);

void outbox_send(enum sl__message type, uint32_t id, const void *payload, size_t size);

/* Write what `fd` will take. Returns false once the host has gone. */
bool outbox_flush(int fd);
bool outbox_is_empty(void);

/* Tell the host, at once, why there is no sandbox. The cause is errno. Returns false. */
bool refuse(int fd, enum sl__refusal why, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
