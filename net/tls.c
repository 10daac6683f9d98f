#include "net/tls_context.h"

#include "net/fault.h"
#include "runtime/arena.h"
#include "runtime/task.h"

#include <errno.h>
#include <mbedtls/error.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#if MBEDTLS_VERSION_MAJOR >= 3
#include <psa/crypto.h>
#endif

#define GIVEN_TEXT "the PEM text"

enum {
    MAX_SESSIONS = 64,
    MAX_FILE_SIZE = 16 * SL_MIB
};

struct session {
    struct sl__link link;
    struct sl__endpoint peer;
    mbedtls_ssl_session state;
};

struct sl__tls {
    struct sl__arena arena;
    struct sl__tls_opts opts;

    bool loading;
    bool loaded;
    struct sl__waiters waiters;
    mbedtls_ssl_config config;
    mbedtls_x509_crt roots;
    mbedtls_x509_crt certificate;
    mbedtls_pk_context key;

    struct sl__list sessions; /* oldest first */
    size_t session_count;
};

static int fill_random(void *context SL_UNUSED, unsigned char *out, size_t size)
{
    return uv_random(NULL, NULL, out, size, 0, NULL) == 0 ? 0 : MBEDTLS_ERR_SSL_NO_RNG;
}

#if MBEDTLS_VERSION_MAJOR >= 3 && !defined(MBEDTLS_THREADING_C)

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;

void sl__tls_lock(void)
{
    pthread_mutex_lock(&store_lock);
}

void sl__tls_unlock(void)
{
    pthread_mutex_unlock(&store_lock);
}

#else

void sl__tls_lock(void)
{
}

void sl__tls_unlock(void)
{
}

#endif

#if MBEDTLS_VERSION_MAJOR >= 3

static int configure_version(mbedtls_ssl_config *config SL_UNUSED)
{
#ifdef MBEDTLS_SSL_TLS1_3_SIGNAL_NEW_SESSION_TICKETS_ENABLED
#if defined(MBEDTLS_SSL_PROTO_TLS1_3) && defined(MBEDTLS_SSL_SESSION_TICKETS)
    mbedtls_ssl_conf_tls13_enable_signal_new_session_tickets(
        config, MBEDTLS_SSL_TLS1_3_SIGNAL_NEW_SESSION_TICKETS_ENABLED);
#endif
#endif
    return psa_crypto_init() == PSA_SUCCESS ? 0 : MBEDTLS_ERR_SSL_INTERNAL_ERROR;
}

static int parse_key(mbedtls_pk_context *key, const char *path, const char *pem)
{
    if (pem)
        return mbedtls_pk_parse_key(key, (const uint8_t *)pem, strlen(pem) + 1, NULL, 0,
                                    fill_random, NULL);
    return mbedtls_pk_parse_keyfile(key, path, NULL, fill_random, NULL);
}

static bool is_pair(const mbedtls_x509_crt *certificate, const mbedtls_pk_context *key)
{
    sl__tls_lock();
    int code = mbedtls_pk_check_pair(&certificate->pk, key, fill_random, NULL);
    sl__tls_unlock();
    return code == 0;
}

#else

/* By default 2.28 allows TLS 1.0, and asks for its slowest curve first. */
static int configure_version(mbedtls_ssl_config *config)
{
    static const mbedtls_ecp_group_id curves[] = {
        MBEDTLS_ECP_DP_SECP256R1, MBEDTLS_ECP_DP_CURVE25519, MBEDTLS_ECP_DP_SECP384R1,
        MBEDTLS_ECP_DP_SECP521R1, MBEDTLS_ECP_DP_NONE};

    mbedtls_ssl_conf_min_version(config, MBEDTLS_SSL_MAJOR_VERSION_3, MBEDTLS_SSL_MINOR_VERSION_3);
    mbedtls_ssl_conf_curves(config, curves);
    return 0;
}

static int parse_key(mbedtls_pk_context *key, const char *path, const char *pem)
{
    if (pem)
        return mbedtls_pk_parse_key(key, (const uint8_t *)pem, strlen(pem) + 1, NULL, 0);
    return mbedtls_pk_parse_keyfile(key, path, NULL);
}

static bool is_pair(const mbedtls_x509_crt *certificate, const mbedtls_pk_context *key)
{
    return mbedtls_pk_check_pair(&certificate->pk, key) == 0;
}

#endif

sl_status sl__tls_fail(sl_error *err, sl_status status, int code)
{
    char text[200];

    mbedtls_strerror(code, text, sizeof text);
    return sl_fail(err, status, "%s", text);
}

/* mbedTLS would hang on a pipe, and does not say why a file would not open. */
static sl_status check_file(const char *path, sl_error *err)
{
    struct stat info;

    if (stat(path, &info) != 0 || access(path, R_OK) != 0)
        return sl__fail_errno(err, SL_EPROVIDER_CONFIG, errno, "read %s", path);
    if (!S_ISREG(info.st_mode) || info.st_size > MAX_FILE_SIZE)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s is not a file of at most 16 MiB", path);
    return SL_OK;
}

static sl_status check_parsed(int code, const char *what, const char *path, sl_error *err)
{
    /* A positive code counts the certificates in a bundle that mbedTLS has no use for. */
    if (code >= 0)
        return SL_OK;
    sl__tls_fail(err, SL_EPROVIDER_CONFIG, code);
    sl__error_wrap(err, "read %s from %s", what, path);
    return SL_EPROVIDER_CONFIG;
}

static sl_status read_certificates(mbedtls_x509_crt *out, const char *path, const char *pem,
                                   sl_error *err)
{
    if (pem)
        return check_parsed(mbedtls_x509_crt_parse(out, (const uint8_t *)pem, strlen(pem) + 1),
                            "a certificate", GIVEN_TEXT, err);

    sl_status rc = check_file(path, err);
    if (rc == SL_OK)
        rc = check_parsed(mbedtls_x509_crt_parse_file(out, path), "a certificate", path, err);
    return rc;
}

static sl_status read_system_roots(mbedtls_x509_crt *out, sl_error *err)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",                  /* Alpine, macOS */
    };

    for (size_t i = 0; i < SL_COUNT(bundles); i++) {
        if (access(bundles[i], F_OK) == 0)
            return read_certificates(out, bundles[i], NULL, err);
    }
    sl_fail(err, SL_EPROVIDER_CONFIG, "this system has no root certificates");
    sl__error_suggest(err, "Install the ca-certificates package, or set SSL_CERT_FILE.");
    return SL_EPROVIDER_CONFIG;
}

static sl_status read_identity(struct sl__tls *tls, sl_error *err)
{
    const struct sl__tls_opts *opts = &tls->opts;
    const char *key_file = opts->key_pem ? GIVEN_TEXT : opts->key_file;
    sl_status rc = read_certificates(&tls->certificate, opts->cert_file, opts->cert_pem, err);

    if (rc == SL_OK && !opts->key_pem)
        rc = check_file(key_file, err);
    if (rc == SL_OK)
        rc = check_parsed(parse_key(&tls->key, key_file, opts->key_pem), "a private key", key_file,
                          err);
    if (rc == SL_OK && !is_pair(&tls->certificate, &tls->key))
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "%s is not the key of %s", key_file,
                     opts->cert_pem ? "the client certificate" : opts->cert_file);
    if (rc == SL_OK && mbedtls_ssl_conf_own_cert(&tls->config, &tls->certificate, &tls->key) != 0)
        rc = sl__unsent(err, SL_ENOMEM);
    return rc;
}

/* Runs off the loop. */
static sl_status read_files(void *context, sl_error *err)
{
    struct sl__tls *tls = context;
    const struct sl__tls_opts *opts = &tls->opts;
    sl_status rc = SL_OK;

    if (!opts->no_verify)
        rc = opts->ca_file || opts->ca_pem
                 ? read_certificates(&tls->roots, opts->ca_file, opts->ca_pem, err)
                 : read_system_roots(&tls->roots, err);
    if (rc == SL_OK && (opts->cert_file || opts->cert_pem))
        rc = read_identity(tls, err);
    return rc;
}

static void unload(struct sl__tls *tls)
{
    mbedtls_ssl_config_free(&tls->config);
    mbedtls_x509_crt_free(&tls->roots);
    mbedtls_x509_crt_free(&tls->certificate);
    mbedtls_pk_free(&tls->key);
}

static sl_status load(struct sl__tls *tls, sl_error *err)
{
    mbedtls_ssl_config *config = &tls->config;

    mbedtls_ssl_config_init(config);
    mbedtls_x509_crt_init(&tls->roots);
    mbedtls_x509_crt_init(&tls->certificate);
    mbedtls_pk_init(&tls->key);

    sl__tls_lock();
    int code = mbedtls_ssl_config_defaults(
        config, MBEDTLS_SSL_IS_CLIENT, MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT);
    if (code == 0)
        code = configure_version(config);
    sl__tls_unlock();
    mbedtls_ssl_conf_rng(config, fill_random, NULL);
    mbedtls_ssl_conf_ca_chain(config, &tls->roots, NULL);
    mbedtls_ssl_conf_authmode(config, tls->opts.no_verify ? MBEDTLS_SSL_VERIFY_NONE
                                                          : MBEDTLS_SSL_VERIFY_REQUIRED);

    sl_status rc =
        code ? sl__tls_fail(err, SL_ETLS, code) : sl__offload_status(read_files, tls, err);
    if (rc != SL_OK)
        unload(tls);
    return rc;
}

sl_status sl__tls_load(struct sl__tls *tls, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && tls->loading)
        rc = sl__wait(&tls->waiters, deadline);
    if (rc != SL_OK || tls->loaded)
        return sl__unsent(err, rc);

    tls->loading = true;
    rc = load(tls, err);
    tls->loading = false;
    tls->loaded = rc == SL_OK;
    sl__wake_all(&tls->waiters);
    return rc;
}

const mbedtls_ssl_config *sl__tls_config(const struct sl__tls *tls)
{
    return &tls->config;
}

const char *sl__tls_expected_name(const struct sl__tls *tls, const struct sl__endpoint *peer)
{
    return tls->opts.server_name ? tls->opts.server_name : peer->host;
}

static struct session *find_session(struct sl__tls *tls, const struct sl__endpoint *peer)
{
    SL_LIST_EACH (link, &tls->sessions) {
        struct session *session = SL_CONTAINER(link, struct session, link);

        if (sl__endpoint_equal(&session->peer, peer))
            return session;
    }
    return NULL;
}

static void drop_session(struct sl__tls *tls, struct session *session)
{
    sl__list_remove(&tls->sessions, &session->link);
    tls->session_count--;
    mbedtls_ssl_session_free(&session->state);
    free(session);
}

void sl__tls_forget_session(struct sl__tls *tls, const struct sl__endpoint *peer)
{
    struct session *session = find_session(tls, peer);

    if (session)
        drop_session(tls, session);
}

/* A failure to offer or to keep a session costs only a full handshake. */
void sl__tls_offer_session(struct sl__tls *tls, const struct sl__endpoint *peer,
                           mbedtls_ssl_context *ssl)
{
    struct session *session = find_session(tls, peer);

    if (session && mbedtls_ssl_set_session(ssl, &session->state) != 0)
        drop_session(tls, session);
}

void sl__tls_keep_session(struct sl__tls *tls, const struct sl__endpoint *peer,
                          const mbedtls_ssl_context *ssl)
{
    struct session *session = calloc(1, sizeof *session);

    if (!session)
        return;
    mbedtls_ssl_session_init(&session->state);
    if (mbedtls_ssl_get_session(ssl, &session->state) != 0) {
        /* A copy that failed half-way may still point into the original, so it is not freed. */
        free(session);
        return;
    }
    sl__tls_forget_session(tls, peer);
    if (tls->session_count == MAX_SESSIONS)
        drop_session(tls, SL_CONTAINER(tls->sessions.first, struct session, link));
    session->peer = *peer;
    sl__list_append(&tls->sessions, &session->link);
    tls->session_count++;
}

sl_status sl__tls_open(struct sl__tls **out, const struct sl__tls_opts *opts, sl_error *err)
{
    *out = NULL;
    if ((opts->cert_file || opts->cert_pem) != (opts->key_file || opts->key_pem))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "a client certificate and its key go together");

    struct sl__tls *tls = calloc(1, sizeof *tls);
    if (!tls)
        return sl__no_memory(err);
    tls->opts = (struct sl__tls_opts){
        .ca_file = sl__arena_string(&tls->arena, opts->ca_file),
        .cert_file = sl__arena_string(&tls->arena, opts->cert_file),
        .key_file = sl__arena_string(&tls->arena, opts->key_file),
        .no_verify = opts->no_verify,
        .ca_pem = sl__arena_string(&tls->arena, opts->ca_pem),
        .cert_pem = sl__arena_string(&tls->arena, opts->cert_pem),
        .key_pem = sl__arena_string(&tls->arena, opts->key_pem),
        .server_name = sl__arena_string(&tls->arena, opts->server_name),
    };
    if (tls->arena.failed) {
        sl__tls_close(tls);
        return sl__no_memory(err);
    }
    *out = tls;
    return SL_OK;
}

void sl__tls_close(struct sl__tls *tls)
{
    if (!tls)
        return;
    SL_LIST_EACH (link, &tls->sessions)
        drop_session(tls, SL_CONTAINER(link, struct session, link));
    if (tls->loaded)
        unload(tls);
    sl__arena_free(&tls->arena);
    free(tls);
}
