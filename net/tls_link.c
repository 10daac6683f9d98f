#include "net/tls_link.h"

#include "net/fault.h"
#include "net/tls_buffers.h"
#include "net/tls_context.h"

#include <errno.h>
#include <mbedtls/platform.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef MBEDTLS_PRIVATE /* 2.28 */
#define MBEDTLS_PRIVATE(member) member
#endif

enum {
    ALERT_CERTIFICATE_REQUIRED = 116,
    /* A peer can keep a read busy with records that hold no data. */
    MAX_EMPTY_READS = 32
};

struct sl__tls_link {
    mbedtls_ssl_context ssl;
    struct sl__tls_buffers buffers;
    struct sl__tls *tls;
    struct sl__endpoint peer;
    struct sl__buffer *outgoing;
    int fd;
    int read_errno; /* of the last read from `fd` */
    bool peer_ended;
};

static int on_send(void *context, const unsigned char *data, size_t size)
{
    struct sl__tls_link *link = context;

    if (sl__buffer_append(link->outgoing, data, size) != SL_OK)
        return MBEDTLS_ERR_SSL_ALLOC_FAILED;
    return (int)size;
}

static int on_receive(void *context, unsigned char *buffer, size_t capacity)
{
    struct sl__tls_link *link = context;
    ssize_t size = read(link->fd, buffer, capacity);

    link->read_errno = size < 0 ? errno : 0;
    if (size >= 0)
        return (int)size;
    return errno == EAGAIN || errno == EINTR ? MBEDTLS_ERR_SSL_WANT_READ : MBEDTLS_ERR_SSL_CONN_EOF;
}

/* mbedTLS 2.28 cannot match an address, and 3.6 would also accept one in a DNS name. */
static int verify_address(void *context, mbedtls_x509_crt *certificate, int depth, uint32_t *flags)
{
    const struct sl__tls_link *link = context;
    struct sl__ip ip = sl__ip_parse(sl__tls_expected_name(link->tls, &link->peer));

    if (depth > 0)
        return 0;
    for (const mbedtls_x509_sequence *name = &certificate->subject_alt_names; name;
         name = name->next) {
        if (name->buf.tag == (MBEDTLS_ASN1_CONTEXT_SPECIFIC | MBEDTLS_X509_SAN_IP_ADDRESS) &&
            name->buf.len == ip.size && memcmp(name->buf.p, ip.bytes, ip.size) == 0)
            return 0;
    }
    *flags |= MBEDTLS_X509_BADCERT_CN_MISMATCH;
    return 0;
}

static int expect_peer(struct sl__tls_link *link)
{
    struct sl__endpoint name;

    snprintf(name.host, sizeof name.host, "%s", sl__tls_expected_name(link->tls, &link->peer));

    size_t length = strlen(name.host);
    if (sl__ip_parse(name.host).size > 0) {
        mbedtls_ssl_set_verify(&link->ssl, verify_address, link);
        return mbedtls_ssl_set_hostname(&link->ssl, NULL);
    }
    if (length > 1 && name.host[length - 1] == '.') /* certificates leave out the root's dot */
        name.host[length - 1] = '\0';
    return mbedtls_ssl_set_hostname(&link->ssl, name.host);
}

sl_status sl__tls_link_open(struct sl__tls_link **out, struct sl__tls *tls,
                            const struct sl__endpoint *peer, int fd, struct sl__buffer *outgoing,
                            sl_error *err)
{
    struct sl__tls_link *link = malloc(sizeof *link);

    *out = NULL;
    if (!link)
        return sl__unsent(err, SL_ENOMEM);
    *link = (struct sl__tls_link){.tls = tls, .peer = *peer, .outgoing = outgoing, .fd = fd};
    mbedtls_ssl_init(&link->ssl);
    if (mbedtls_ssl_setup(&link->ssl, sl__tls_config(tls)) != 0 || expect_peer(link) != 0) {
        sl__tls_link_close(link);
        return sl__unsent(err, SL_ENOMEM);
    }
    mbedtls_ssl_set_bio(&link->ssl, link, on_send, on_receive, NULL);
    sl__tls_offer_session(tls, peer, &link->ssl);
    *out = link;
    return SL_OK;
}

void sl__tls_link_close(struct sl__tls_link *link)
{
    if (!link)
        return;
    sl__tls_lock();
    mbedtls_ssl_free(&link->ssl);
    sl__tls_unlock();
    free(link);
}

static sl_status fail_verification(const struct sl__tls_link *link, sl_error *err)
{
    uint32_t flags = mbedtls_ssl_get_verify_result(&link->ssl);
    const char *problem = "is too weak, or is not meant for a server";

    if (flags & MBEDTLS_X509_BADCERT_NOT_TRUSTED)
        problem = "is not signed by a trusted CA";
    else if (flags & MBEDTLS_X509_BADCERT_CN_MISMATCH)
        problem = "is for another host";
    else if (flags & MBEDTLS_X509_BADCERT_EXPIRED)
        problem = "has expired";
    else if (flags & MBEDTLS_X509_BADCERT_FUTURE)
        problem = "is not valid yet";
    return sl_fail(err, SL_ETLS, "the server's certificate %s", problem);
}

/* Under TLS 1.3 the refusal of a client certificate comes only after the handshake. */
static sl_status fail_alert(const struct sl__tls_link *link, sl_fault otherwise, sl_error *err)
{
    int alert = link->ssl.MBEDTLS_PRIVATE(in_msg)[1]; /* there is no getter */

    switch (alert) {
    case MBEDTLS_SSL_ALERT_MSG_BAD_CERT:
    case MBEDTLS_SSL_ALERT_MSG_UNSUPPORTED_CERT:
    case MBEDTLS_SSL_ALERT_MSG_CERT_REVOKED:
    case MBEDTLS_SSL_ALERT_MSG_CERT_EXPIRED:
    case MBEDTLS_SSL_ALERT_MSG_CERT_UNKNOWN:
    case MBEDTLS_SSL_ALERT_MSG_UNKNOWN_CA:
    case MBEDTLS_SSL_ALERT_MSG_ACCESS_DENIED:
    case ALERT_CERTIFICATE_REQUIRED:
        return sl_fail(err, SL_ETLS, "the server wants a client certificate that it trusts");
    case MBEDTLS_SSL_ALERT_MSG_HANDSHAKE_FAILURE:
        return sl_fail(err, SL_ETLS, "the server wants a client certificate, or other ciphers");
    case MBEDTLS_SSL_ALERT_MSG_PROTOCOL_VERSION:
    case MBEDTLS_SSL_ALERT_MSG_INSUFFICIENT_SECURITY:
        return sl_fail(err, SL_ETLS, "the server wants another version of TLS, or other ciphers");
    case MBEDTLS_SSL_ALERT_MSG_UNRECOGNIZED_NAME:
        return sl_fail(err, SL_ETLS, "the server does not know this host name");
    default:
        return sl__with_fault(err, otherwise,
                              sl_fail(err, SL_ENETWORK, "the server sent TLS alert %d", alert));
    }
}

/* What can go wrong at any time. `fault` is the class of whatever may pass. */
static sl_status fail(const struct sl__tls_link *link, int code, sl_fault fault, sl_error *err)
{
    sl_status rc;

    if (code == MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE)
        return fail_alert(link, fault, err);
    if (code == MBEDTLS_ERR_SSL_ALLOC_FAILED)
        rc = sl__no_memory(err);
    else if (code == MBEDTLS_ERR_SSL_CONN_EOF && link->read_errno)
        rc = sl__fail_errno(err, SL_ECLOSED, link->read_errno, "read");
    else if (code == MBEDTLS_ERR_SSL_CONN_EOF)
        rc = sl_fail(err, SL_ECLOSED, "the server closed the connection without ending TLS");
    else
        rc = sl__tls_fail(err, SL_ENETWORK, code);
    return sl__with_fault(err, fault, rc);
}

static sl_status fail_handshake(struct sl__tls_link *link, int code, sl_error *err)
{
    sl__tls_forget_session(link->tls, &link->peer);
    switch (code) {
    case MBEDTLS_ERR_X509_CERT_VERIFY_FAILED:
        return fail_verification(link, err);
    case MBEDTLS_ERR_SSL_INVALID_RECORD:
        return sl_fail(err, SL_ETLS, "the server does not speak TLS");
    case MBEDTLS_ERR_SSL_CONN_EOF:
    case MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY:
    case MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE:
    case MBEDTLS_ERR_SSL_ALLOC_FAILED:
        return fail(link, code, SL_FAULT_REJECTED, err);
    default:
        return sl__tls_fail(err, SL_ETLS, code);
    }
}

/* It has been checked, and would otherwise be kept, and parsed anew for each copy of the session.
 */
static void drop_peer_certificate(mbedtls_ssl_context *ssl SL_UNUSED)
{
#ifdef MBEDTLS_SSL_KEEP_PEER_CERTIFICATE
    mbedtls_x509_crt **chain = &ssl->MBEDTLS_PRIVATE(session)->MBEDTLS_PRIVATE(peer_cert);

    mbedtls_x509_crt_free(*chain);
    mbedtls_free(*chain);
    *chain = NULL;
#endif
}

sl_status sl__tls_link_handshake(bool *blocked, struct sl__tls_link *link, sl_error *err)
{
    sl__tls_lock();
    int code = mbedtls_ssl_handshake(&link->ssl);
    sl__tls_unlock();

    *blocked = code == MBEDTLS_ERR_SSL_WANT_READ;
    if (code != 0)
        return *blocked ? SL_OK : fail_handshake(link, code, err);

    drop_peer_certificate(&link->ssl);
    /* TLS 1.3 sends its tickets later. */
    if (sl__same(mbedtls_ssl_get_version(&link->ssl), "TLSv1.2"))
        sl__tls_keep_session(link->tls, &link->peer, &link->ssl);
    return SL_OK;
}

static int read_data(struct sl__tls_link *link, void *buffer, size_t capacity)
{
    if (!sl__tls_buffers_restore(&link->buffers, &link->ssl))
        return MBEDTLS_ERR_SSL_ALLOC_FAILED;
    for (int tries = 0; tries < MAX_EMPTY_READS; tries++) {
        link->read_errno = 0;
        sl__tls_lock();
        int code = mbedtls_ssl_read(&link->ssl, buffer, capacity);
        sl__tls_unlock();

#ifdef MBEDTLS_ERR_SSL_RECEIVED_NEW_SESSION_TICKET
        if (code == MBEDTLS_ERR_SSL_RECEIVED_NEW_SESSION_TICKET) {
            sl__tls_keep_session(link->tls, &link->peer, &link->ssl);
            continue;
        }
#endif
        /* It also asks to read when it has only begun on a message that it holds already. */
        if (code != MBEDTLS_ERR_SSL_WANT_READ || link->read_errno)
            return code;
    }
    return MBEDTLS_ERR_SSL_UNEXPECTED_MESSAGE;
}

void sl__tls_link_shrink(struct sl__tls_link *link)
{
    sl__tls_buffers_release(&link->buffers, &link->ssl);
}

sl_status sl__tls_link_read(size_t *got, bool *blocked, struct sl__tls_link *link, void *buffer,
                            size_t capacity, sl_error *err)
{
    int code = link->peer_ended ? MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY
                                : read_data(link, buffer, SL_MIN(capacity, SL_TLS_RECORD_SIZE));

    *got = code > 0 ? (size_t)code : 0;
    *blocked = code == MBEDTLS_ERR_SSL_WANT_READ;
    link->peer_ended = code == MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY;
    if (*blocked)
        sl__tls_link_shrink(link);
    if (code > 0 || *blocked || link->peer_ended)
        return SL_OK;
    return fail(link, code == 0 ? MBEDTLS_ERR_SSL_CONN_EOF : code, SL_FAULT_AMBIGUOUS, err);
}

sl_status sl__tls_link_write(struct sl__tls_link *link, sl_bytes *bytes, sl_error *err)
{
    if (!sl__tls_buffers_restore(&link->buffers, &link->ssl))
        return fail(link, MBEDTLS_ERR_SSL_ALLOC_FAILED, SL_FAULT_AMBIGUOUS, err);

    sl__tls_lock();
    int code = mbedtls_ssl_write(&link->ssl, (const unsigned char *)bytes->data,
                                 SL_MIN(bytes->size, SL_TLS_RECORD_SIZE));
    sl__tls_unlock();

    if (code < 0)
        return fail(link, code, SL_FAULT_AMBIGUOUS, err);
    *bytes = sl__bytes_after(*bytes, (size_t)code);
    return SL_OK;
}

sl_status sl__tls_link_end(struct sl__tls_link *link, sl_error *err)
{
    if (!sl__tls_buffers_restore(&link->buffers, &link->ssl))
        return fail(link, MBEDTLS_ERR_SSL_ALLOC_FAILED, SL_FAULT_AMBIGUOUS, err);

    sl__tls_lock();
    int code = mbedtls_ssl_close_notify(&link->ssl);
    sl__tls_unlock();

    return code == 0 ? SL_OK : fail(link, code, SL_FAULT_AMBIGUOUS, err);
}
