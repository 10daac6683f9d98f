#define MBEDTLS_ALLOW_PRIVATE_ACCESS

#include "net/tls_buffers.h"

#include "runtime/util.h"

#include <mbedtls/version.h>
#include <stdlib.h>

#if (MBEDTLS_VERSION_NUMBER >> 16 == 0x021C || MBEDTLS_VERSION_NUMBER >> 16 == 0x0306) &&          \
    !defined(MBEDTLS_PLATFORM_MEMORY) && !defined(MBEDTLS_SSL_VARIABLE_BUFFER_LENGTH) &&           \
    !defined(MBEDTLS_ZLIB_SUPPORT)

#ifdef MBEDTLS_SSL_DTLS_CONNECTION_ID
#define IF_CID(pointer) pointer
#else
#define IF_CID(pointer)
#endif

enum {
    /* The sizes of mbedTLS's buffers are private, but it does not compile if they exceed this:
     * the counter and header, the most that encryption may add, and the longest connection id. */
    BUFFER_SIZE = 13 + 16384 + 2048 + 255
};

/* A buffer starts with the record counter, and the pointers lead to the parts of a header. */
struct direction {
    unsigned char **buffer;
    unsigned char **pointers[SL_TLS_BUFFER_POINTERS];
};

static struct direction incoming(mbedtls_ssl_context *ssl)
{
    return (struct direction){&ssl->in_buf,
                              {&ssl->in_ctr, &ssl->in_hdr, &ssl->in_len, &ssl->in_iv, &ssl->in_msg,
                               IF_CID(&ssl->in_cid)}};
}

static struct direction outgoing(mbedtls_ssl_context *ssl)
{
    return (struct direction){&ssl->out_buf,
                              {&ssl->out_ctr, &ssl->out_hdr, &ssl->out_len, &ssl->out_iv,
                               &ssl->out_msg, IF_CID(&ssl->out_cid)}};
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

/* in_hslen tells of a message, such as a session ticket, that is spread over several records. */
static bool is_between_records(const mbedtls_ssl_context *ssl)
{
    return ssl->state == MBEDTLS_SSL_HANDSHAKE_OVER && ssl->in_left == 0 && ssl->in_hslen == 0 &&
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

    unsigned char *in = malloc(BUFFER_SIZE);
    unsigned char *out = in ? malloc(BUFFER_SIZE) : NULL;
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
