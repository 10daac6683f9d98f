/* A build context: the folder of a Dockerfile, less what .dockerignore names and less run folders.
 *
 * guest/pack.h does not serve here. A digest needs a fixed order, and what is ignored must not be
 * opened: it may be huge, or unreadable. */
#ifndef SL_PROVIDERS_DOCKER_CONTEXT_H
#define SL_PROVIDERS_DOCKER_CONTEXT_H

#include "formats/digest.h"
#include "guest/tree.h"

typedef sl_status (*sl__tree_event_fn)(void *context, const struct sl__tree_event *event,
                                       sl_error *err);

/* Read it on the pool, a block at a time, and wait. *digest covers the Dockerfile's name and every
 * path, mode, link and byte, but no time or owner. `on_event` may be NULL, and may wait. It gets
 * the entries below the root and their data, but no SL__TREE_END. */
sl_status sl__context_read(struct sl__sha256 *digest, const char *dockerfile,
                           sl__tree_event_fn on_event, void *context, sl_error *err);

/* The Dockerfile's name in its context. It points into `dockerfile`. */
const char *sl__context_dockerfile(const char *dockerfile);

#endif
