/* What the files of the Docker and Podman providers share. */
#ifndef SL_PROVIDERS_DOCKER_H
#define SL_PROVIDERS_DOCKER_H

#include "providers/channel.h"
#include "providers/docker/hijack.h"
#include "providers/docker/images.h"
#include "providers/labels.h"
#include "runtime/list.h"

/* Containers outlive releases, so their name is a stored format. */
#define SL__CONTAINER_PREFIX "sandloop-"

#define SL__GUEST_IN_CONTAINER "/.sandloop-guest"

struct sl__docker {
    const struct sl__settings *settings;
    struct sl__engine engine;
    struct sl__images *images;
    uint64_t capabilities;
    struct sl__json_reply info; /* from GET /info */

    size_t spare_streams; /* of the HTTP client's, that no container has a claim on */

    const char *guest_file; /* on this machine, to be mounted; NULL to copy the guest in */
    bool may_copy_guest;    /* should the engine turn out not to see that file */
    struct sl__arena strings;
    const char *facts[6];
};

struct sl__container {
    struct sl__box box;
    struct sl__docker *docker;
    const struct sl__order *order;
    char id[72];
    bool is_ours;
    struct sl__hijack attached; /* to its first process, which ends when this does */
    struct sl__arena strings;

    /* With `exec: guest`. */
    struct sl__channel *channel;
    char last_words[256]; /* of its stderr */

    /* With `exec: engine`. */
    struct sl__list accounts;
    sl_semaphore *mirror_turn; /* NULL unless stdout is mirrored */
    uint64_t oom_kills;
    bool wrecked; /* it had to be killed to end a command */
};

/* docker.c. `limit` is a member of the reply to GET /info. */
bool sl__engine_enforces(const struct sl__docker *docker, const char *limit);

/* options.c */
extern const char *const sl__docker_options[];
sl_status sl__docker_check(void *state, const sl_sandbox_opts *opts, sl_error *err);
bool sl__uses_engine_exec(const sl_sandbox_opts *opts);
bool sl__mirrors_logs(const sl_sandbox_opts *opts);
bool sl__takes_image_defaults(const sl_sandbox_opts *opts);

struct sl__port_pair {
    uint16_t host; /* 0 lets the engine choose */
    uint16_t container;
};

/* Take one "PORT" or "HOST:PORT" off a list. False at its end, or at something else. */
bool sl__ports_next(struct sl__port_pair *out, const char **list);

/* create_body.c */
void sl__write_create_body(struct sl__buffer *out, const struct sl__container *container,
                           const struct sl__image *image, const char *const *entrypoint);

/* container.c: the driver's functions, and the steps that both modes start a container with. */
sl_status sl__container_open(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err);
sl_status sl__container_close(struct sl__box *box, sl_deadline deadline, sl_error *err);
sl_status sl__container_address(struct sl__buffer *out, struct sl__box *box, uint16_t port,
                                sl_deadline deadline, sl_error *err);
sl_status sl__container_remove(void *state, const char *id, sl_deadline deadline, sl_error *err);
void sl__container_let_go(struct sl__box *box);
sl_status sl__container_stop(void *state, const char *id, sl_deadline deadline, sl_error *err);
sl_status sl__container_revive(struct sl__box **out, void *state, const struct sl__order *order,
                               const char *id, sl_deadline deadline, sl_error *err);

sl_status sl__container_create(struct sl__container *container, const struct sl__image *image,
                               const char *const *entrypoint, sl_deadline deadline, sl_error *err);
sl_status sl__container_start(struct sl__container *container, sl_deadline deadline, sl_error *err);

/* Copy an id out of a reply. It goes into paths, so anything but hexadecimal is refused. */
sl_status sl__take_id(char out[72], const struct sl__value *reply, sl_error *err);

/* guest_mode.c. `image` is NULL for a container that was kept. */
bool sl__mounts_guest(const struct sl__docker *docker, const sl_sandbox_opts *opts);
sl_status sl__choose_guest_delivery(struct sl__docker *docker, sl_error *err);
sl_status sl__guest_mode_boot(struct sl__container *container, const struct sl__image *image,
                              sl_deadline deadline, sl_error *err);

/* engine_mode.c. `image` is NULL for a container that was kept or is borrowed. */
sl_status sl__engine_mode_boot(struct sl__container *container, const struct sl__image *image,
                               sl_deadline deadline, sl_error *err);

#endif
