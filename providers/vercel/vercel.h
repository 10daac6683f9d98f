/* What the files of the Vercel provider share. */
#ifndef SL_PROVIDERS_VERCEL_H
#define SL_PROVIDERS_VERCEL_H

#include "providers/cloud.h"
#include "providers/text_tether.h"

struct sl__vercel {
    struct sl__cloud cloud;
    struct sl__api api;
    const char *team;
    const char *project;
    const char *region; /* or NULL */
    struct sl__list boxes;
    struct sl__arena strings;
};

/* A sandbox has a name, and a session is one run of its machine. */
struct sl__vercel_box {
    struct sl__box box;
    struct sl__vercel *vercel;
    struct sl__link link;
    struct sl__cloud_id name;
    struct sl__cloud_id session;
    sl_deadline born; /* when its create was sent */
    struct sl__text_tether text;

    /* The latest run of `attach`. */
    struct sl__cloud_id command;
    struct sl__http_stream *stream;
    sl_bytes unread;
    struct sl__json_lines records;
    struct sl__json_reply record;
};

struct sl__vercel_target {
    char text[512];
};

/* vercel.c: a path and query, with the team added. Every part of it has been checked. */
struct sl__vercel_target sl__vercel_target(const struct sl__vercel *vercel, const char *format, ...)
    SL_PRINTF(2, 3);
struct sl__vercel_target sl__vercel_session_target(const struct sl__vercel_box *box,
                                                   const char *rest);

/* credentials.c: fills in `team` and `project`, and *token. Does not wait. */
sl_status sl__vercel_credentials(const char **token, struct sl__vercel *vercel,
                                 const struct sl__settings *settings, sl_error *err);

/* commands.c: the context of these is a struct sl__vercel_box. */
extern const struct sl__text_ops sl__vercel_commands;

/* options.c */
sl_status sl__vercel_check(void *state, const sl_sandbox_opts *opts, sl_error *err);
void sl__vercel_create_body(struct sl__buffer *out, const struct sl__vercel_box *box,
                            const struct sl__order *order);

/* box.c: the driver's functions for one sandbox, whose id is its name. */
sl_status sl__vercel_create(struct sl__box **out, void *state, const struct sl__order *order,
                            sl_deadline deadline, sl_error *err);
sl_status sl__vercel_destroy(struct sl__box *base, sl_deadline deadline, sl_error *err);
sl_status sl__vercel_remove(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__vercel_renew(void *state, const char *id, sl_deadline deadline, sl_error *err);

#endif
