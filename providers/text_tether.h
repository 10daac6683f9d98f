/* A tether over a cloud that gives a program's output as text, keeps it in a log, and does not
 * promise to leave it as it was. Bytes go as the checked lines of guest/text_line.h, and a line
 * that is wrong or missing costs only a new connection. */
#ifndef SL_PROVIDERS_TEXT_TETHER_H
#define SL_PROVIDERS_TEXT_TETHER_H

#include "net/lines.h"
#include "providers/cloud.h"

/* What the cloud does, by the rules of sl__tether_ops. */
struct sl__text_ops {
    /* Store the guest program at this path. */
    sl_status (*upload)(void *context, const char *path, sl_error *err);
    /* Run it, as root if that can be. No word of `argv` needs quoting. */
    sl_status (*start)(void *context, const char *const *argv, sl_error *err);
    /* Its next stdout and stderr, borrowed until the next call, and maybe empty. SL_ECLOSED once it
     * has ended. */
    sl_status (*read)(sl_bytes *out, void *context, sl_deadline deadline, sl_error *err);
    /* Write to its stdin. A refusal is taken to mean that it has gone. */
    sl_status (*send)(void *context, sl_bytes text, sl_error *err);
    void (*cut)(void *context);
    void (*stop)(void *context);         /* as `detach` */
    bool (*is_disk_full)(void *context); /* optional */
};

struct sl__text_tether {
    struct sl__tether tether;
    const struct sl__text_ops *ops;
    void *context;
    uint64_t heartbeat_ms;
    unsigned uploads;
    bool has_guest;
    uint64_t connections; /* that have ended */

    struct sl__text_connection {
        struct sl__json_lines lines;
        sl_bytes unread;
        struct sl__buffer payload;
        uint32_t next_line;
        uint64_t logged;
        struct sl__cloud_words last_words; /* the latest line that was not ours */
    } connection;
};

/* Make `text->tether` ready for sl__cloud_boot(). A connection is dead after three heartbeats. */
void sl__text_tether_init(struct sl__text_tether *text, const struct sl__text_ops *ops,
                          void *context, uint64_t heartbeat_ms);

#endif
