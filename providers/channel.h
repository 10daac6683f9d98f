/* The host's end of the stream to a guest, over any transport. It trusts no frame. */
#ifndef SL_PROVIDERS_CHANNEL_H
#define SL_PROVIDERS_CHANNEL_H

#include "guest/protocol.h"
#include "runtime/buffer.h"
#include "sandbox/driver.h"

struct sl__channel;

/* One task reads while another writes. The reader holds nothing, so `read` may allow it to rest. */
struct sl__transport {
    /* The bytes are borrowed until the next call, and empty at the end. SL_ECRASHED means that the
     * whole sandbox was killed for passing its memory limit, and SL_EFILE_NO_SPACE that it is
     * out of reach because it has filled its disk. */
    sl_status (*read)(sl_bytes *out, void *context, sl_error *err);
    sl_status (*write)(void *context, sl_bytes bytes, sl_error *err);
    /* The stream has ended. Is the provider healthy, so that the guest alone has died? */
    bool (*guest_died)(void *context);
    void *context;
    /* For a transport that hides its failures by trying again: how many there have been. Its delays
     * must not be charged to commands, so the guest keeps their clocks. */
    const uint64_t *outages;
};

/* The operations of a sandbox whose `self` is a channel. */
extern const struct sl__box_ops sl__channel_ops;

/* Send the guest its `setup` fields and wait until it is ready. A `ttl_ms` of 0 is a short life
 * that the channel renews. The caller closes *out whatever the result. */
sl_status sl__channel_open(struct sl__channel **out, struct sl__transport transport, sl_bytes setup,
                           uint64_t ttl_ms, sl_deadline deadline, sl_error *err);

/* Stop using the transport, which stays open. Waits. Accepts NULL. */
void sl__channel_close(struct sl__channel *channel);

/* Append one field of protocol.h. */
void sl__field(struct sl__buffer *fields, char tag, const char *text);
void sl__field_number(struct sl__buffer *fields, char tag, uint64_t number);

/* Append `payload` as one frame. */
void sl__append_frame(struct sl__buffer *out, enum sl__message type, uint32_t id, sl_bytes payload);

#endif
