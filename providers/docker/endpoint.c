#include "providers/docker/endpoint.h"

#include "formats/digest.h"
#include "net/url.h"
#include "providers/docker/client_files.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PLAIN_PORT = 2375,
    TLS_PORT = 2376
};

/* clang-format off */
#define SHARED_SETTINGS                                                                            \
    {"tls_ca"},                                                                                    \
    {"tls_cert"},                                                                                  \
    {"tls_key"},                                                                                   \
    {"config", "DOCKER_CONFIG"},                                                                   \
    {"pull_silence", "SANDLOOP_PULL_SILENCE", "5m"},                                               \
    {"build_silence", "SANDLOOP_BUILD_SILENCE", "30m"},                                            \
    {"image_retry", "SANDLOOP_IMAGE_RETRY", "5m"},                                                 \
    {"guest_delivery", "SANDLOOP_GUEST_DELIVERY", "auto"},                                         \
    {"cache", "SANDLOOP_CACHE"}

const struct sl__setting sl__docker_settings[] = {
    {"host", "DOCKER_HOST"},
    {"context", "DOCKER_CONTEXT"},
    {"tls", "SANDLOOP_DOCKER_TLS"},
    SHARED_SETTINGS,
    {NULL},
};

const struct sl__setting sl__podman_settings[] = {
    {"host", "CONTAINER_HOST"},
    {"tls", "SANDLOOP_PODMAN_TLS"},
    SHARED_SETTINGS,
    {NULL},
};
/* clang-format on */

static const struct {
    const char *key;
    const char *name;
} pem_files[] = {{"tls_ca", "ca.pem"}, {"tls_cert", "cert.pem"}, {"tls_key", "key.pem"}};

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static const char *source_of(const struct sl__settings *settings, const char *key)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (sl__same(settings->items[i].key, key))
            return settings->items[i].source;
    }
    return "default";
}

static bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* NULL if `folder` is, or if memory runs out, which the settings' arena records. */
static const char *join(struct sl__settings *settings, const char *folder, const char *name)
{
    return folder ? sl__arena_printf(&settings->arena, "%s/%s", folder, name) : NULL;
}

/* Give a setting a value, unless something of higher rank has. */
static void offer(struct sl__settings *settings, const char *key, const char *value,
                  const char *source)
{
    if (value && !sl__settings_get(settings, key))
        sl__settings_set(settings, key, value, source);
}

static void offer_under(struct sl__settings *settings, const char *key, const char *folder_variable,
                        const char *name)
{
    offer(settings, key, join(settings, variable(folder_variable), name), folder_variable);
}

static void find_folders(struct sl__settings *settings)
{
    offer_under(settings, "config", "HOME", ".docker");
    offer_under(settings, "cache", "XDG_CACHE_HOME", "sandloop");
    offer_under(settings, "cache", "HOME", ".cache/sandloop");
}

/* ---- Sockets ---- */

struct candidate {
    const char *path; /* or NULL */
    const char *source;
};

static void offer_socket(struct sl__settings *settings, struct candidate socket, const char *source)
{
    if (socket.path)
        offer(settings, "host", sl__arena_printf(&settings->arena, "unix://%s", socket.path),
              source);
}

/* The first that we may use, or else the first, so that a failure to connect names it. */
static void choose_socket(struct sl__settings *settings, const struct candidate sockets[2])
{
    for (size_t i = 0; i < 2 && !sl__settings_get(settings, "host"); i++) {
        if (sockets[i].path && access(sockets[i].path, W_OK) == 0)
            offer_socket(settings, sockets[i], sockets[i].source);
    }
    for (size_t i = 0; i < 2; i++)
        offer_socket(settings, sockets[i], "default");
}

/* ---- TLS ---- */

static void offer_pem_files(struct sl__settings *settings, const char *folder, const char *source)
{
    for (size_t i = 0; i < SL_COUNT(pem_files); i++) {
        const char *path = join(settings, folder, pem_files[i].name);

        if (path && access(path, F_OK) == 0)
            offer(settings, pem_files[i].key, path, source);
    }
}

/* TLS is on wherever the address or a named file implies it. */
static void settle_tls(struct sl__settings *settings)
{
    if (starts_with(sl__settings_get(settings, "host"), "https://"))
        offer(settings, "tls", "verify", source_of(settings, "host"));
    for (size_t i = 0; i < SL_COUNT(pem_files); i++) {
        if (sl__settings_get(settings, pem_files[i].key))
            offer(settings, "tls", "verify", source_of(settings, pem_files[i].key));
    }
    offer(settings, "tls", "off", "default");
}

static bool is_socket(const char *host)
{
    return starts_with(host, "unix://") || starts_with(host, "/");
}

static sl_status read_tls_variables(struct sl__settings *settings, sl_error *err)
{
    const char *named_folder = variable("DOCKER_CERT_PATH");
    const char *folder = named_folder ? named_folder : sl__settings_get(settings, "config");
    const char *source = named_folder ? "DOCKER_CERT_PATH" : "the config folder";

    if (variable("DOCKER_TLS_VERIFY") && !sl__settings_get(settings, "tls")) {
        offer(settings, "tls", "verify", "DOCKER_TLS_VERIFY");
        /* Even if it is missing: the system's roots must not take its place unasked. */
        offer(settings, "tls_ca", join(settings, folder, "ca.pem"), source);
    }
    if (variable("DOCKER_TLS") && !sl__settings_get(settings, "tls")) {
        sl_fail(err, SL_EPROVIDER_CONFIG,
                "DOCKER_TLS without DOCKER_TLS_VERIFY would trust any server");
        sl__error_suggest(err, "Set DOCKER_TLS_VERIFY=1, or SANDLOOP_DOCKER_TLS=unverified if "
                               "that is what you want.");
        return SL_EPROVIDER_CONFIG;
    }
    settle_tls(settings);
    if (!sl__same(sl__settings_get(settings, "tls"), "off"))
        offer_pem_files(settings, folder, source);
    return SL_OK;
}

/* ---- Contexts ---- */

static sl_status find_current_context(struct sl__settings *settings, sl_error *err)
{
    const char *folder = sl__settings_get(settings, "config");
    struct sl__json_reply config;
    sl_status rc = sl__client_file_parse(&config, folder, "config.json", err);
    const char *name = sl__member(config.value, "currentContext");

    if (rc == SL_OK && *name)
        offer(settings, "context", name, join(settings, folder, "config.json"));
    sl__arena_free(&config.arena);
    return rc;
}

static const char *context_folder(struct sl__settings *settings, const char *kind,
                                  const struct sl__sha256 *id)
{
    const char *config = sl__settings_get(settings, "config");

    return config ? sl__arena_printf(&settings->arena, "%s/contexts/%s/%s", config, kind, id->text)
                  : NULL;
}

static void adopt_context(struct sl__settings *settings, const char *name,
                          const struct sl__sha256 *id, const struct sl__value *endpoint)
{
    const char *source = sl__arena_printf(&settings->arena, "context %s", name);
    const char *host = sl__member(endpoint, "Host");

    sl__settings_set(settings, "host", host, source);
    if (is_socket(host))
        return;
    if (sl__same(sl__member(endpoint, "SkipTLSVerify"), "true"))
        offer(settings, "tls", "unverified", source);
    offer_pem_files(settings, join(settings, context_folder(settings, "tls", id), "docker"),
                    source);
}

static sl_status use_context(struct sl__settings *settings, const char *name, sl_error *err)
{
    struct sl__json_reply meta = {0};
    struct sl__sha256 id;
    sl_status rc = sl__sha256_of(&id, sl__text(name), err);

    if (rc == SL_OK)
        rc = sl__client_file_parse(&meta, context_folder(settings, "meta", &id), "meta.json", err);

    const struct sl__value *endpoint =
        sl__value_get(sl__value_get(meta.value, "Endpoints"), "docker");
    if (rc == SL_OK && !*sl__member(endpoint, "Host")) {
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "the Docker context \"%s\" (from %s) %s", name,
                     source_of(settings, "context"),
                     meta.value ? "names no engine" : "does not exist");
        sl__error_suggest(err, "Choose one from `docker context ls`, or set DOCKER_HOST.");
    }
    if (rc == SL_OK)
        adopt_context(settings, name, &id, endpoint);
    sl__arena_free(&meta.arena);
    return rc;
}

/* An option outranks a variable, and at the same rank a host outranks a context. */
static bool host_outranks_context(const struct sl__settings *settings)
{
    return sl__settings_get(settings, "host") &&
           (sl__same(source_of(settings, "host"), "option") ||
            !sl__same(source_of(settings, "context"), "option"));
}

/* ---- Discovery ---- */

sl_status sl__docker_discover(struct sl__settings *settings, sl_error *err)
{
    sl_status rc = SL_OK;

    find_folders(settings);
    if (host_outranks_context(settings))
        sl__settings_set(settings, "context", "default", source_of(settings, "host"));
    if (!sl__settings_get(settings, "context"))
        rc = find_current_context(settings, err);
    if (rc != SL_OK)
        return rc;
    offer(settings, "context", "default", "default");

    const char *context = sl__settings_get(settings, "context");
    const char *host = sl__settings_get(settings, "host");
    const struct candidate sockets[] = {
        {"/var/run/docker.sock", "the system's socket"},
        {join(settings, variable("XDG_RUNTIME_DIR"), "docker.sock"), "the user's socket"},
    };

    if (context && !sl__same(context, "default"))
        rc = use_context(settings, context, err);
    else if (!host)
        choose_socket(settings, sockets);
    else if (!is_socket(host))
        rc = read_tls_variables(settings, err);
    settle_tls(settings);
    return rc;
}

sl_status sl__podman_discover(struct sl__settings *settings, sl_error *err SL_UNUSED)
{
    const struct candidate sockets[] = {
        {join(settings, variable("XDG_RUNTIME_DIR"), "podman/podman.sock"), "the user's socket"},
        {"/run/podman/podman.sock", "the system's socket"},
    };

    find_folders(settings);
    choose_socket(settings, sockets);
    settle_tls(settings);
    return SL_OK;
}

/* ---- From settings to a client ---- */

static sl_status read_tls(struct sl__tls_opts *out, bool *secure,
                          const struct sl__settings *settings, struct sl__arena *arena,
                          sl_error *err)
{
    const char *mode = sl__settings_get(settings, "tls");
    bool unverified = sl__same(mode, "unverified");

    *secure = unverified || sl__same(mode, "verify");
    if (!*secure && mode && !sl__same(mode, "off"))
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "tls (from %s) is \"%s\", not off, verify or unverified",
                       source_of(settings, "tls"), mode);
    if (!*secure)
        return SL_OK;
    *out = (struct sl__tls_opts){
        .ca_file = sl__arena_string(arena, sl__settings_get(settings, "tls_ca")),
        .cert_file = sl__arena_string(arena, sl__settings_get(settings, "tls_cert")),
        .key_file = sl__arena_string(arena, sl__settings_get(settings, "tls_key")),
        .no_verify = unverified,
    };
    if (!arena->failed && !out->cert_file != !out->key_file)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s is there without %s",
                       out->cert_file ? out->cert_file : out->key_file,
                       out->cert_file ? "its key (tls_key)" : "its certificate (tls_cert)");
    return SL_OK;
}

/* No message quotes the address, which may hold a password. */
static sl_status parse_address(struct sl__url *out, const char *address, bool secure, sl_error *err)
{
    sl_error failure;

    if (starts_with(address, "ssh://")) {
        sl_fail(err, SL_EPROVIDER_CONFIG, "ssh:// is not supported");
        sl__error_suggest(err, "Forward the engine's socket with `ssh -N -L "
                               "$HOME/engine.sock:REMOTE_SOCKET HOST`, and use "
                               "unix://$HOME/engine.sock as the address.");
        return SL_EPROVIDER_CONFIG;
    }
    if (sl__url_parse(out, sl__text(address), &failure) != SL_OK)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s", failure.message);
    if (!sl__same(out->scheme, "tcp") && !sl__same(out->scheme, secure ? "https" : "http"))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "use unix:// or tcp://, not %s:// with tls %s",
                       out->scheme, secure ? "on" : "off");
    if (!out->endpoint.host[0] || out->userinfo.size > 0 || out->query.size > 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "it must have the form tcp://HOST[:PORT][/PATH]");
    return SL_OK;
}

static sl_status network_url(const char **out, const char *host, bool secure,
                             struct sl__arena *arena, sl_error *err)
{
    const char *address = strstr(host, "://") ? host : sl__arena_printf(arena, "tcp://%s", host);
    struct sl__url url;

    if (!address)
        return sl__no_memory(err);

    sl_status rc = parse_address(&url, address, secure, err);
    if (rc != SL_OK)
        return rc;
    if (url.endpoint.port == 0)
        url.endpoint.port = secure ? TLS_PORT : PLAIN_PORT;
    *out = sl__arena_printf(arena, "%s://%s%.*s", secure ? "https" : "http",
                            sl__endpoint_format(&url.endpoint, 0).text, (int)url.path.size,
                            url.path.size ? url.path.data : "");
    return SL_OK;
}

sl_status sl__endpoint_options(struct sl__http_opts *opts, const struct sl__settings *settings,
                               struct sl__arena *arena, sl_error *err)
{
    const char *host = sl__settings_get(settings, "host");
    bool secure;
    sl_status rc = read_tls(&opts->tls, &secure, settings, arena, err);

    if (rc != SL_OK)
        return rc;
    if (!host || !*host || sl__same(host, "unix://"))
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "it is empty");
    else if (is_socket(host))
        opts->base_url = sl__arena_printf(arena, "%s%s", *host == '/' ? "unix://" : "", host);
    else
        rc = network_url(&opts->base_url, host, secure, arena, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "the engine's address (from %s)", source_of(settings, "host"));
    return arena->failed ? sl__no_memory(err) : rc;
}
