/* What the files of the E2B provider share. */
#ifndef SL_PROVIDERS_E2B_H
#define SL_PROVIDERS_E2B_H

#include "providers/cloud.h"
#include "providers/e2b/api.h"
#include "providers/labels.h"

struct sl__e2b {
    struct sl__cloud cloud;
    struct sl__api api;
    struct sl__http *envd; /* one pool serves every sandbox */
    const char *domain;
    bool has_sandbox_url;
    struct sl__buffer packed_guest; /* by gzip */
    struct sl__arena strings;
};

struct sl__e2b_id {
    char text[64];
};

/* The calls to one sandbox's envd, and the stream of the latest `attach`. */
struct sl__envd {
    const char *base; /* the start of each target */
    const char *token;
    bool takes_raw_uploads;
    bool has_guest;
    unsigned uploads;

    struct sl__http_stream *stream;
    uint64_t pid;
    sl_deadline piece_due; /* while the next piece is awaited */
    sl_bytes unread;
    struct sl__buffer partial;
    struct sl__buffer output;
    char last_words[160]; /* of its stderr */
};

struct sl__e2b_box {
    struct sl__box box;
    struct sl__e2b *e2b;
    const struct sl__order *order;
    struct sl__e2b_id id;
    const char *domain;
    struct sl__envd envd;
    struct sl__tether tether;
    struct sl__arena strings;
};

/* envd.c: the context of these is a struct sl__e2b_box. */
extern const struct sl__tether_ops sl__envd_ops;

/* options.c */
extern const char *const sl__e2b_options[];
sl_status sl__e2b_check(void *state, const sl_sandbox_opts *opts, sl_error *err);
bool sl__e2b_has_public_ports(const sl_sandbox_opts *opts);
uint64_t sl__e2b_lifetime(const struct sl__e2b *e2b, uint64_t ttl_ms); /* in seconds */
void sl__e2b_create_body(struct sl__buffer *out, const struct sl__e2b *e2b,
                         const struct sl__order *order);

/* box.c: the driver's functions for one sandbox. */
sl_status sl__e2b_create(struct sl__box **out, void *state, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err);
sl_status sl__e2b_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_remove(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_renew(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_address(struct sl__buffer *out, struct sl__box *base, uint16_t port,
                          sl_deadline deadline, sl_error *err);
sl_status sl__e2b_pause(struct sl__box *base, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_resume(struct sl__box *base, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_snapshot(const char **out, struct sl__box *base, const char *name,
                           sl_deadline deadline, sl_error *err);
void sl__e2b_let_go(struct sl__box *base);
sl_status sl__e2b_suspend(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__e2b_revive(struct sl__box **out, void *state, const struct sl__order *order,
                         const char *id, sl_deadline deadline, sl_error *err);

/* Whether E2B has it as paused. One that it does not have is SL_ESANDBOX_NOT_FOUND. */
sl_status sl__e2b_is_paused(bool *out, const struct sl__e2b *e2b, const char *id,
                            sl_deadline deadline, sl_error *err);

/* Copy a sandbox's id out of a reply. It goes into paths and host names, so it is checked. */
sl_status sl__e2b_take_id(struct sl__e2b_id *out, const struct sl__value *reply, sl_error *err);

#endif
