/* An image's name: [REGISTRY[:PORT]/]PATH[:TAG][@DIGEST]. Nothing here does I/O. */
#ifndef SL_PROVIDERS_DOCKER_REFERENCE_H
#define SL_PROVIDERS_DOCKER_REFERENCE_H

#include <sandloop/error.h>

struct sl__reference {
    char registry[256];   /* with its port; empty for the engine's default */
    char repository[256]; /* with the registry */
    char version[160];    /* the digest, else the tag, else "latest" */
    bool is_id;           /* it names an image by its content, and so cannot be pulled */
};

/* What is not a name is SL_EINVAL. */
sl_status sl__reference_parse(struct sl__reference *out, sl_bytes text, sl_error *err);

#endif
