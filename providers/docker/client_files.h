/* The small files that the docker command reads. These calls block, so make them on the pool. */
#ifndef SL_PROVIDERS_DOCKER_CLIENT_FILES_H
#define SL_PROVIDERS_DOCKER_CLIENT_FILES_H

#include "providers/docker/engine.h"

#define SL_LARGEST_CLIENT_FILE SL_MIB

/* Append the file FOLDER/NAME to `out`. One that is not there is SL_EFILE_NOT_FOUND. */
sl_status sl__client_file_read(struct sl__buffer *out, const char *folder, const char *name,
                               sl_error *err);

/* The same for a JSON object. out->value is NULL if `folder` is NULL, or the file is missing or
 * blank. No error quotes the file. The caller frees out->arena whatever the result. */
sl_status sl__client_file_parse(struct sl__json_reply *out, const char *folder, const char *name,
                                sl_error *err);

#endif
