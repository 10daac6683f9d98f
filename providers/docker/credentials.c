#include "providers/docker/credentials.h"

#include "net/ascii.h"
#include "providers/docker/client_files.h"
#include "providers/docker/credential_helper.h"
#include "runtime/error.h"
#include "runtime/task.h"

#include <mbedtls/base64.h>

/* config.json, and the JSON that is being made from it. */
struct keyring {
    const struct sl__fetch *fetch;
    struct sl__json_reply config;
    const struct sl__value *auths;
    const struct sl__value *helpers;
    const char *store;
    struct sl__buffer text;
    struct sl__json_writer json;
    size_t logins; /* in `text` */
};

/* A field that does not apply is NULL or empty. */
struct login {
    const char *username;
    const char *password;
    const char *identity_token;
    const char *registry_token;
};

static sl_status read_config(void *context, sl_error *err)
{
    struct keyring *ring = context;

    return sl__client_file_parse(&ring->config, ring->fetch->config, "config.json", err);
}

static const struct sl__value *map_named(const struct sl__value *parent, const char *key)
{
    const struct sl__value *map = sl__value_get(parent, key);

    return map && map->kind == SL_VALUE_MAP && map->first ? map : NULL;
}

static sl_status open_keyring(struct keyring *ring, const struct sl__fetch *fetch, sl_error *err)
{
    *ring = (struct keyring){.fetch = fetch, .json.out = &ring->text};

    sl_status rc = sl__offload_status(read_config, ring, err);
    ring->auths = map_named(ring->config.value, "auths");
    ring->helpers = map_named(ring->config.value, "credHelpers");
    ring->store = sl__member(ring->config.value, "credsStore");
    return rc;
}

static void close_keyring(struct keyring *ring)
{
    sl__arena_free(&ring->config.arena);
    sl__buffer_free(&ring->text);
}

/* ---- Writing ---- */

static bool is_set(const char *text)
{
    return text && *text;
}

static void write_field(struct keyring *ring, const char *name, const char *text)
{
    if (is_set(text))
        sl__json_string(&ring->json, name, text);
}

static void write_login(struct keyring *ring, const char *key, struct login login)
{
    if (!is_set(login.password) && !is_set(login.identity_token) && !is_set(login.registry_token))
        return;
    sl__json_begin_object(&ring->json, ring->json.depth > 0 ? key : NULL);
    write_field(ring, "username", login.username);
    write_field(ring, "password", login.password);
    write_field(ring, "identitytoken", login.identity_token);
    write_field(ring, "registrytoken", login.registry_token);
    write_field(ring, "serveraddress", key);
    sl__json_end_object(&ring->json);
    ring->logins++;
}

/* As base64url with its padding, without which the engine silently pulls as nobody. */
static sl_status encode(struct sl__buffer *out, const struct keyring *ring, sl_error *err)
{
    if (ring->logins == 0)
        return SL_OK;

    size_t capacity = (ring->text.size + 2) / 3 * 4 + 1;
    char *text = ring->text.status == SL_OK ? sl__buffer_reserve(out, capacity) : NULL;
    size_t size;
    if (!text || mbedtls_base64_encode((unsigned char *)text, capacity, &size,
                                       (const unsigned char *)ring->text.data, ring->text.size))
        return sl__no_memory(err);
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '+')
            text[i] = '-';
        else if (text[i] == '/')
            text[i] = '_';
    }
    sl__buffer_commit(out, size);
    return SL_OK;
}

/* ---- Looking up ---- */

/* A key is a host with its port, or an address such as "https://HOST/v1/". */
static sl_bytes host_of(const char *key)
{
    sl_bytes rest = sl__text(key);

    if (!sl__ascii_skip(&rest, "https://"))
        sl__ascii_skip(&rest, "http://");
    return sl__ascii_take(&rest, "/");
}

static const struct sl__value *find_by_host(const struct sl__value *map, const char *key)
{
    const struct sl__value *exact = sl__value_get(map, key);

    SL_VALUE_EACH (member, exact ? NULL : map) {
        if (sl__bytes_equal(host_of(member->key.data), host_of(key)))
            return member;
    }
    return exact;
}

static sl_status add_from_helper(struct keyring *ring, const char *helper, const char *key,
                                 sl_error *err)
{
    struct sl__json_reply answer;
    sl_status rc = sl__credential_helper_get(&answer, helper, key, err);
    const char *username = sl__member(answer.value, "Username");
    const char *secret = sl__member(answer.value, "Secret");

    if (rc == SL_OK && sl__same(username, "<token>")) {
        write_login(ring, key, (struct login){.identity_token = secret});
    } else if (rc == SL_OK) {
        write_login(ring, key, (struct login){username, secret});
    } else if (rc != SL_ECANCELED && rc != SL_ENOMEM) {
        sl__warn(&ring->fetch->origin, "credential-helper", "going on without a login for %s: %s",
                 key, err->message);
        rc = SL_OK;
    }
    sl__arena_free(&answer.arena);
    return rc;
}

static sl_status decode_auth(struct login *login, struct keyring *ring, const char *auth,
                             const char *key, sl_error *err)
{
    size_t size = strlen(auth);
    char *pair = sl__arena_alloc(&ring->config.arena, size + 1, 1);
    size_t decoded;

    if (!pair)
        return sl__no_memory(err);
    if (mbedtls_base64_decode((unsigned char *)pair, size, &decoded, (const unsigned char *)auth,
                              size) != 0 ||
        !strchr(pair, ':')) {
        sl_fail(err, SL_EAUTH_MISSING,
                "%s/config.json: the auth of %s is not base64 of USER:PASSWORD",
                ring->fetch->config, key);
        sl__error_suggest(err, "Log in again with `docker login`.");
        return SL_EAUTH_MISSING;
    }
    login->username = strsep(&pair, ":");
    login->password = pair;
    return SL_OK;
}

static sl_status add_from_file(struct keyring *ring, const char *key, sl_error *err)
{
    const struct sl__value *entry = find_by_host(ring->auths, key);
    const char *auth = sl__member(entry, "auth");
    struct login login = {sl__member(entry, "username"), sl__member(entry, "password"),
                          sl__member(entry, "identitytoken"), sl__member(entry, "registrytoken")};
    sl_status rc = *auth ? decode_auth(&login, ring, auth, key, err) : SL_OK;

    if (rc == SL_OK)
        write_login(ring, key, login);
    return rc;
}

static sl_status add_login(struct keyring *ring, const char *key, sl_error *err)
{
    const struct sl__value *own = find_by_host(ring->helpers, key);
    /* An empty name sends one registry to the file although there is a store. */
    const char *helper = own ? sl__member(ring->helpers, own->key.data) : ring->store;

    return *helper ? add_from_helper(ring, helper, key, err) : add_from_file(ring, key, err);
}

/* The default registry's login is kept under an address, https://index.HOST/..., that the engine
 * gives. An image's name may have either form of that host, or none. */
static const char *key_of(const char *registry, const char *default_key)
{
    sl_bytes host = host_of(default_key);
    bool is_default =
        !*registry || sl__bytes_equal(host, sl__text(registry)) ||
        (sl__ascii_skip(&host, "index.") && sl__bytes_equal(host, sl__text(registry)));

    return is_default ? default_key : registry;
}

static sl_status add_login_of_registry(struct keyring *ring, const char *registry, sl_error *err)
{
    struct sl__engine_request request = {.target = sl__engine_path("/info")};
    struct sl__json_reply info;
    sl_status rc =
        sl__engine_call(&info, ring->fetch->engine, request, sl_after_ms(SL_ENGINE_QUERY_MS), err);
    const char *key = key_of(registry, sl__member(info.value, "IndexServerAddress"));

    if (rc == SL_OK && *key)
        rc = add_login(ring, key, err);
    sl__arena_free(&info.arena);
    return rc;
}

sl_status sl__credentials_for(struct sl__buffer *out, const struct sl__fetch *fetch,
                              const char *registry, sl_error *err)
{
    struct keyring ring;
    sl_status rc = open_keyring(&ring, fetch, err);

    if (rc == SL_OK && (ring.auths || ring.helpers || *ring.store))
        rc = add_login_of_registry(&ring, registry, err);
    if (rc == SL_OK)
        rc = encode(out, &ring, err);
    close_keyring(&ring);
    return rc;
}

sl_status sl__credentials_all(struct sl__buffer *out, const struct sl__fetch *fetch, sl_error *err)
{
    struct keyring ring;
    sl_status rc = open_keyring(&ring, fetch, err);

    sl__json_begin_object(&ring.json, NULL);
    /* A login that went to the store has left an empty entry here. */
    SL_VALUE_EACH (entry, ring.auths) {
        if (rc == SL_OK)
            rc = add_login(&ring, entry->key.data, err);
    }
    SL_VALUE_EACH (entry, ring.helpers) {
        if (rc == SL_OK && !sl__value_find(ring.auths, entry->key))
            rc = add_login(&ring, entry->key.data, err);
    }
    sl__json_end_object(&ring.json);
    if (rc == SL_OK)
        rc = encode(out, &ring, err);
    close_keyring(&ring);
    return rc;
}
