#include "net/tls_buffers.h"

#include "runtime/util.h"

#include <mbedtls/version.h>
#include <stdlib.h>

#if MBEDTLS_VERSION_MAJOR == 2 && MBEDTLS_VERSION_MINOR == 28 &&                                   \
    !defined(MBEDTLS_PLATFORM_MEMORY) && !defined(MBEDTLS_SSL_VARIABLE_BUFFER_LENGTH) &&           \
    !defined(MBEDTLS_SSL_DTLS_CONNECTION_ID) && !defined(MBEDTLS_ZLIB_SUPPORT)

#include <mbedtls/ssl_internal.h>

/* A buffer starts with the record counter, and the pointers lead to the parts of a header. */
struct direction {
    unsigned char **buffer;
    unsigned char **pointers[SL_TLS_BUFFER_POINTERS];
};

static struct direction incoming(mbedtls_ssl_context *ssl)
{
    return (struct direction){
        &ssl->in_buf, {&ssl->in_ctr, &ssl->in_hdr, &ssl->in_len, &ssl->in_iv, &ssl->in_msg}};
}

static struct direction outgoing(mbedtls_ssl_context *ssl)
{
    return (struct direction){
        &ssl->out_buf, {&ssl->out_ctr, &ssl->out_hdr, &ssl->out_len, &ssl->out_iv, &ssl->out_msg}};
}

static void take_away(struct sl__tls_remnant *remnant, struct direction direction)
{
    memcpy(remnant->counter, *direction.buffer, sizeof remnant->counter);
    for (size_t i = 0; i < SL_TLS_BUFFER_POINTERS; i++) {
        remnant->offsets[i] = (uint8_t)(*direction.pointers[i] - *direction.buffer);
        *direction.pointers[i] = NULL;
    }
    free(*direction.buffer);
    *direction.buffer = NULL;
}

static void put_back(struct direction direction, const struct sl__tls_remnant *remnant,
                     unsigned char *buffer)
{
    memcpy(buffer, remnant->counter, sizeof remnant->counter);
    for (size_t i = 0; i < SL_TLS_BUFFER_POINTERS; i++)
        *direction.pointers[i] = buffer + remnant->offsets[i];
    *direction.buffer = buffer;
}

static bool is_between_records(const mbedtls_ssl_context *ssl)
{
    return ssl->state == MBEDTLS_SSL_HANDSHAKE_OVER && !ssl->handshake && ssl->in_left == 0 &&
           ssl->in_msglen == 0 && !ssl->in_offt && !ssl->keep_current_message && ssl->out_left == 0;
}

void sl__tls_buffers_release(struct sl__tls_buffers *buffers, mbedtls_ssl_context *ssl)
{
    if (buffers->away || !is_between_records(ssl))
        return;
    take_away(&buffers->remnants[0], incoming(ssl));
    take_away(&buffers->remnants[1], outgoing(ssl));
    buffers->away = true;
}

bool sl__tls_buffers_restore(struct sl__tls_buffers *buffers, mbedtls_ssl_context *ssl)
{
    if (!buffers->away)
        return true;

    unsigned char *in = malloc(MBEDTLS_SSL_IN_BUFFER_LEN);
    unsigned char *out = in ? malloc(MBEDTLS_SSL_OUT_BUFFER_LEN) : NULL;
    if (!out) {
        free(in);
        return false;
    }
    put_back(incoming(ssl), &buffers->remnants[0], in);
    put_back(outgoing(ssl), &buffers->remnants[1], out);
    buffers->away = false;
    return true;
}

#else

void sl__tls_buffers_release(struct sl__tls_buffers *buffers SL_UNUSED,
                             mbedtls_ssl_context *ssl SL_UNUSED)
{
}

bool sl__tls_buffers_restore(struct sl__tls_buffers *buffers SL_UNUSED,
                             mbedtls_ssl_context *ssl SL_UNUSED)
{
    return true;
}

#endif
