/* mbedtls_md_*() is the same in 2.28 and 3.6, which mbedtls_sha256_*() is not. Of these calls,
 * only the set-up can fail. */
#include "formats/digest.h"

#include "runtime/error.h"

sl_status sl__digest_init(struct sl__digest *digest, sl_error *err)
{
    const mbedtls_md_info_t *sha256 = mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);

    mbedtls_md_init(&digest->state);
    mbedtls_md_init(&digest->spare);
    if (mbedtls_md_setup(&digest->state, sha256, 0) || mbedtls_md_setup(&digest->spare, sha256, 0))
        return sl__no_memory(err);
    sl__digest_restart(digest);
    return SL_OK;
}

void sl__digest_free(struct sl__digest *digest)
{
    mbedtls_md_free(&digest->state);
    mbedtls_md_free(&digest->spare);
}

void sl__digest_restart(struct sl__digest *digest)
{
    (void)mbedtls_md_starts(&digest->state);
}

void sl__digest_add(struct sl__digest *digest, sl_bytes bytes)
{
    (void)mbedtls_md_update(&digest->state, (const unsigned char *)bytes.data, bytes.size);
}

struct sl__sha256 sl__digest_value(struct sl__digest *digest)
{
    static const char digits[] = "0123456789abcdef";
    struct sl__sha256 value = {0};
    unsigned char raw[sizeof value.text / 2];

    (void)mbedtls_md_clone(&digest->spare, &digest->state);
    (void)mbedtls_md_finish(&digest->spare, raw);
    for (size_t i = 0; i < sizeof raw; i++) {
        value.text[2 * i] = digits[raw[i] >> 4];
        value.text[2 * i + 1] = digits[raw[i] & 0xF];
    }
    return value;
}

sl_status sl__sha256_of(struct sl__sha256 *out, sl_bytes bytes, sl_error *err)
{
    struct sl__digest digest;
    sl_status rc = sl__digest_init(&digest, err);

    if (rc == SL_OK) {
        sl__digest_add(&digest, bytes);
        *out = sl__digest_value(&digest);
    }
    sl__digest_free(&digest);
    return rc;
}
