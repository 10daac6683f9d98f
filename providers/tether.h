/* A transport for channel.h that survives its connections, over any provider that can run a program
 * with stdin and stdout. Each connection is a run of the guest's `attach`, and guest/tape.h sees to
 * it that no byte is lost or repeated. So every call here can be tried again, and no command can
 * run twice. */
#ifndef SL_PROVIDERS_TETHER_H
#define SL_PROVIDERS_TETHER_H

#include "guest/tape.h"
#include "providers/channel.h"
#include "runtime/failure.h"
#include "runtime/task.h"

/* What the provider does: single tries, each with a deadline of its own. A permanent failure ends
 * the tether. One task sends while another does the rest. */
struct sl__tether_ops {
    /* Run the guest program as root with these arguments. */
    sl_status (*attach)(void *context, const char *const *args, sl_error *err);
    /* Its next stdout, borrowed until the next call. Its end is a failure. It may allow its task
     * to rest while the tether is `open`. To give nothing asks for a new connection, and is no
     * outage. */
    sl_status (*read)(sl_bytes *out, void *context, sl_error *err);
    /* Write to its stdin, whole or not at all. SL_ECLOSED if it has gone. */
    sl_status (*send)(void *context, sl_bytes bytes, sl_error *err);
    /* Make `read` fail. Any task may call it at any time, and it does not wait. */
    void (*cut)(void *context);
    /* Clean up after `attach`, however that went. Does not wait. */
    void (*detach)(void *context);
    /* Optional: whether a full disk is what keeps connections from working. False if in doubt. */
    bool (*is_disk_full)(void *context);
};

/* Its user sets the first five fields, and zeroes the rest. */
struct sl__tether {
    const struct sl__tether_ops *ops;
    void *context;
    const char *name;   /* of this guest, among others that a snapshot may have brought along */
    uint64_t delay_ms;  /* the provider's retry delay */
    uint64_t outage_ms; /* the longest that it goes on trying */

    struct sl__tape tape;
    sl_bytes unread;
    uint64_t attachments;
    uint64_t outages;
    bool attached;
    bool open;    /* for the writer */
    bool writing; /* so the writer will see to whatever is unsent */
    bool held;
    uint64_t holds;
    struct sl__waiters changed;
    struct sl__failure ending; /* what ended it */
};

struct sl__transport sl__tether_transport(struct sl__tether *tether);

/* While the sandbox is paused, failures are expected, and nothing is tried again. */
void sl__tether_hold(struct sl__tether *tether);
void sl__tether_release(struct sl__tether *tether);

/* Its channel must be closed. */
void sl__tether_free(struct sl__tether *tether);

#endif
