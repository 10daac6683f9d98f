/* The insides of an sl__tls, shared by tls.c and tls_link.c alone. */
#ifndef SL_NET_TLS_CONTEXT_H
#define SL_NET_TLS_CONTEXT_H

#include "net/tls.h"
#include "net/url.h"

#include <mbedtls/ssl.h>
#include <mbedtls/version.h>

/* `tls` must have been loaded. */
const mbedtls_ssl_config *sl__tls_config(const struct sl__tls *tls);

/* The host that `peer` must prove to be. */
const char *sl__tls_expected_name(const struct sl__tls *tls, const struct sl__endpoint *peer);

/* Resuming skips the check of the certificate, so a session is offered only to the same peer. */
void sl__tls_offer_session(struct sl__tls *tls, const struct sl__endpoint *peer,
                           mbedtls_ssl_context *ssl);
void sl__tls_keep_session(struct sl__tls *tls, const struct sl__endpoint *peer,
                          const mbedtls_ssl_context *ssl);
void sl__tls_forget_session(struct sl__tls *tls, const struct sl__endpoint *peer);

/* Fail with mbedTLS's words for `code`. */
sl_status sl__tls_fail(sl_error *err, sl_status status, int code);

#endif
