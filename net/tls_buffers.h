/* mbedTLS gives each connection two record buffers of 17 KiB for life, which is most of what a
 * quiet one costs. These take them away between records, on 2.28 and 3.6, whose insides are known.
 */
#ifndef SL_NET_TLS_BUFFERS_H
#define SL_NET_TLS_BUFFERS_H

#include <mbedtls/ssl.h>
#include <stdbool.h>
#include <stdint.h>

enum {
#ifdef MBEDTLS_SSL_DTLS_CONNECTION_ID
    SL_TLS_BUFFER_POINTERS = 6
#else
    SL_TLS_BUFFER_POINTERS = 5
#endif
};

/* What has to outlast one buffer. */
struct sl__tls_remnant {
    unsigned char counter[8];
    uint8_t offsets[SL_TLS_BUFFER_POINTERS];
};

/* A zeroed one has the buffers in place. */
struct sl__tls_buffers {
    bool away;
    struct sl__tls_remnant remnants[2];
};

/* Does nothing unless `ssl` is between records. It can be freed either way. */
void sl__tls_buffers_release(struct sl__tls_buffers *buffers, mbedtls_ssl_context *ssl);

/* Call it before any other use of `ssl`. False if there is no memory. */
bool sl__tls_buffers_restore(struct sl__tls_buffers *buffers, mbedtls_ssl_context *ssl);

#endif
