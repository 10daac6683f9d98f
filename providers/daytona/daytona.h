/* What the files of the Daytona provider share. */
#ifndef SL_PROVIDERS_DAYTONA_H
#define SL_PROVIDERS_DAYTONA_H

#include "net/websocket.h"
#include "providers/cloud.h"
#include "providers/text_tether.h"

struct sl__daytona {
    struct sl__cloud cloud;
    struct sl__api api; /* also of the toolbox, which takes the same key */
    bool is_plain;      /* the user has chosen to do without TLS */
    const char *target; /* or NULL */
    struct sl__arena strings;
};

struct sl__daytona_box {
    struct sl__box box;
    struct sl__daytona *daytona;
    struct sl__cloud_id id;
    struct sl__buffer toolbox; /* the URL of the server inside it */
    struct sl__text_tether text;

    /* The latest run of `attach`. */
    uint64_t sessions;
    struct sl__cloud_id session;
    struct sl__cloud_id command;
    struct sl__websocket *log;
};

/* toolbox.c: the context of these is a struct sl__daytona_box. */
extern const struct sl__text_ops sl__daytona_toolbox;

/* options.c */
extern const char *const sl__daytona_options[];
sl_status sl__daytona_check(void *state, const sl_sandbox_opts *opts, sl_error *err);
uint64_t sl__daytona_minutes(const struct sl__daytona *daytona, uint64_t ttl_ms);
void sl__daytona_create_body(struct sl__buffer *out, const struct sl__daytona *daytona,
                             const struct sl__order *order);
/* Whether the sandbox that Daytona describes has what was asked for. */
sl_status sl__daytona_verify(const struct sl__value *sandbox, const sl_sandbox_opts *opts,
                             sl_error *err);

/* box.c: the driver's functions for one sandbox. */
sl_status sl__daytona_create(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err);
sl_status sl__daytona_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err);
sl_status sl__daytona_remove(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__daytona_renew(void *state, const char *id, sl_deadline deadline, sl_error *err);

/* By id or name. The caller frees out->arena whatever the result. */
sl_status sl__daytona_get(struct sl__json_reply *out, const struct sl__daytona *daytona,
                          const char *id, sl_deadline deadline, sl_error *err);

#endif
