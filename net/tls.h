/* What TLS connections share: whom they trust, who they are, and sessions to resume.
 *
 * They speak TLS 1.2, and 1.3 where mbedTLS has it. */
#ifndef SL_NET_TLS_H
#define SL_NET_TLS_H

#include <sandloop/error.h>

struct sl__tls;

/* The files are PEM. Each `_pem` is such a file's text, and is used in its place. */
struct sl__tls_opts {
    const char *ca_file;   /* trusted instead of the system's roots */
    const char *cert_file; /* a client certificate, with key_file */
    const char *key_file;
    bool no_verify; /* accept any server */
    const char *ca_pem;
    const char *cert_pem;
    const char *key_pem;
    const char *server_name; /* what the certificate must name, if not the host that is dialled */
};

/* Copies `opts`. Reads nothing and does not wait. */
sl_status sl__tls_open(struct sl__tls **out, const struct sl__tls_opts *opts, sl_error *err);

/* Wait until the files have been read, which happens once and off the loop. The first handshake
 * does this by itself. A file that cannot be used is SL_EPROVIDER_CONFIG. */
sl_status sl__tls_load(struct sl__tls *tls, sl_deadline deadline, sl_error *err);

/* Its connections must be closed first. Accepts NULL. */
void sl__tls_close(struct sl__tls *tls);

#endif
