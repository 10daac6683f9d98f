/* The images of one provider: each is found, pulled or built once, however many attempts ask. */
#ifndef SL_PROVIDERS_DOCKER_IMAGES_H
#define SL_PROVIDERS_DOCKER_IMAGES_H

#include "providers/docker/engine.h"
#include "sandbox/driver.h"

struct sl__images;

struct sl__image {
    const char *id;      /* "sha256:...", so that a tag that moves cannot change a run */
    const char *name;    /* as the user gave it, or the tag of a build */
    const char *user;    /* its USER, or "" */
    const char *workdir; /* its WORKDIR, or "" */
};

/* Borrows `engine` and `settings`. Does not wait. */
sl_status sl__images_open(struct sl__images **out, const struct sl__engine *engine,
                          const struct sl__settings *settings, sl_error *err);

/* Cancels pulls and builds, and waits for that. Accepts NULL. */
void sl__images_close(struct sl__images *images);

/* A driver's `prepare`: wait until the order's image or dockerfile is on the engine. */
sl_status sl__images_prepare(struct sl__images *images, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err);

/* What a prepare that succeeded found, or NULL. It lasts until the images are closed. */
const struct sl__image *sl__images_find(const struct sl__images *images,
                                        const sl_sandbox_opts *opts);

/* The engine no longer has it, so the next prepare must look again. */
void sl__images_forget(struct sl__images *images, const sl_sandbox_opts *opts);

#endif
