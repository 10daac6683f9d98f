/* The insides of an sl__tls, shared by tls.c and tls_link.c alone. */
#ifndef SL_NET_TLS_CONTEXT_H
#define SL_NET_TLS_CONTEXT_H

#include "net/tls.h"
#include "net/url.h"

#include <mbedtls/ssl.h>
#include <mbedtls/version.h>

/* mbedTLS 3 keeps the keys and the random generator of TLS 1.3 in a store for the whole process,
 * which it guards only if it was built with MBEDTLS_THREADING_C. Otherwise these do, and must
 * surround each call that may use the store. Nothing may wait between them. */
void sl__tls_lock(void);
void sl__tls_unlock(void);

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
