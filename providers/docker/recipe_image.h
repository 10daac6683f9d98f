/* A recipe as a Dockerfile, and as an image on an engine. */
#ifndef SL_PROVIDERS_DOCKER_RECIPE_IMAGE_H
#define SL_PROVIDERS_DOCKER_RECIPE_IMAGE_H

#include "providers/recipe.h"
#include "sandbox/driver.h"

/* Append it. Its context holds the source of the Nth COPY as N/NAME. Does no I/O. */
sl_status sl__recipe_dockerfile(struct sl__buffer *out, const struct sl__recipe *recipe,
                                sl_error *err);

/* Build it, unless the engine has it already, and give it the order's name. Waits. */
sl_status sl__recipe_image_build(const struct sl__driver *driver,
                                 const struct sl__recipe_order *order, sl_error *err);

#endif
