/* SHA-256, over mbedTLS. */
#ifndef SL_FORMATS_DIGEST_H
#define SL_FORMATS_DIGEST_H

#include "runtime/util.h"

#include <sandloop/error.h>

#include <mbedtls/md.h>

/* In hexadecimal, as sha256sum prints it. */
struct sl__sha256 {
    char text[65];
};

struct sl__digest {
    mbedtls_md_context_t state;
    mbedtls_md_context_t spare;
};

/* Free it even after a failure. A zeroed one may be freed too. */
sl_status sl__digest_init(struct sl__digest *digest, sl_error *err);
void sl__digest_free(struct sl__digest *digest);

void sl__digest_restart(struct sl__digest *digest);
void sl__digest_add(struct sl__digest *digest, sl_bytes bytes);

/* Of all that was added so far. More may follow. */
struct sl__sha256 sl__digest_value(struct sl__digest *digest);

sl_status sl__sha256_of(struct sl__sha256 *out, sl_bytes bytes, sl_error *err);

#endif
