#include "providers/kubernetes/kubeconfig.h"

#include "formats/base64.h"
#include "formats/input.h"
#include "formats/yaml_reader.h"
#include "net/ascii.h"
#include "providers/json_reply.h"
#include "runtime/error.h"
#include "runtime/task.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define WHITE_SPACE " \t\r\n"

enum {
    MOST_FILES = 256,
    LARGEST_WORD_FILE = 64 * 1024,
};

/* Of two that define the same thing, the earlier wins. */
struct files {
    const struct sl__value *roots[MOST_FILES];
    size_t count;
};

struct search {
    const char *path;
    bool is_missing;
};

static const char *given(const struct sl__value *map, const char *key)
{
    const char *text = sl__member(map, key);

    return *text ? text : NULL;
}

static void look_for(void *context)
{
    struct search *search = context;

    search->is_missing = access(search->path, F_OK) != 0 && errno == ENOENT;
}

sl_status sl__kubeconfig_discover(struct sl__settings *settings, sl_error *err SL_UNUSED)
{
    const char *home = getenv("HOME");

    if (sl__settings_get(settings, "kubeconfig") || !home)
        return SL_OK;

    const char *path = sl__arena_printf(&settings->arena, "%s/.kube/config", home);
    if (path && access(path, F_OK) == 0)
        sl__settings_set(settings, "kubeconfig", path, "default");
    return SL_OK;
}

static sl_status take_block(void *text, sl_bytes block, sl_error *err)
{
    return sl__explain(err, sl__buffer_append(text, block.data, block.size));
}

sl_status sl__kubeconfig_read_word(struct sl__buffer *out, const char *path, sl_error *err)
{
    struct sl__input *input;
    sl_status rc = sl__input_open(&input, path, SL_EAUTH_MISSING, err);

    out->limit = LARGEST_WORD_FILE;
    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, take_block, out, err);
    sl__input_close(input);
    if (rc == SL_OK && out->size > 0) {
        sl__buffer_consume(out, strspn(out->data, WHITE_SPACE));
        sl__buffer_truncate(out, strcspn(out->data, WHITE_SPACE));
    }
    if (rc == SL_ELIMIT || (rc == SL_OK && out->size == 0))
        return sl_fail(err, SL_EAUTH_MISSING, "%s is empty, or too large", path);
    return rc;
}

/* ---- In a pod ---- */

static sl_status load_in_pod(struct sl__kubeconfig *out, const char *folder, sl_error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    struct sl__buffer namespace = {0};

    if (!host || !*host || !port)
        return sl_fail(err, SL_EAUTH_MISSING,
                       "there is no kubeconfig: KUBECONFIG or ~/.kube/config supplies it");
    out->context = "(in the cluster)";
    out->server = strchr(host, ':') ? sl__arena_printf(&out->arena, "https://[%s]:%s", host, port)
                                    : sl__arena_printf(&out->arena, "https://%s:%s", host, port);
    out->tls.ca_file = sl__arena_printf(&out->arena, "%s/ca.crt", folder);
    out->token_file = sl__arena_printf(&out->arena, "%s/token", folder);

    const char *path = sl__arena_printf(&out->arena, "%s/namespace", folder);
    sl_status rc = path ? sl__kubeconfig_read_word(&namespace, path, err) : sl__no_memory(err);
    out->namespace = sl__arena_string(&out->arena, namespace.data);
    sl__buffer_free(&namespace);
    return rc;
}

/* ---- From files ---- */

/* As kubectl does, it passes over those that are not there. */
static sl_status read_files(struct files *files, struct sl__arena *arena, const char *list,
                            sl_error *err)
{
    sl_status rc = SL_OK;

    for (sl_bytes rest = sl__text(list); rc == SL_OK && rest.size > 0; sl__ascii_skip(&rest, ":")) {
        struct search search = {sl__arena_bytes(arena, sl__ascii_take(&rest, ":"))};
        struct sl__value *root;

        if (!search.path)
            return sl__no_memory(err);
        sl__offload(look_for, &search);
        if (search.is_missing)
            continue;
        if (files->count == MOST_FILES)
            return sl_fail(err, SL_ELIMIT, "KUBECONFIG may name at most %d files", MOST_FILES);
        rc = sl__yaml_load(&root, arena, search.path, SL_EPROVIDER_CONFIG, err);
        files->roots[files->count++] = root;
    }
    if (rc == SL_OK && files->count == 0)
        return sl_fail(err, SL_EAUTH_MISSING, "there is no kubeconfig at %s (KUBECONFIG)", list);
    return rc;
}

/* The `kind` called `name`, from the list of that kind. An entry with nothing in it is NULL. */
static sl_status find(const struct sl__value **out, const struct files *files, const char *kind,
                      const char *list, const char *name, sl_error *err)
{
    *out = NULL;
    for (size_t i = 0; i < files->count; i++) {
        SL_VALUE_EACH (entry, sl__value_get(files->roots[i], list)) {
            if (sl__same(sl__member(entry, "name"), name)) {
                *out = sl__value_get(entry, kind);
                return SL_OK;
            }
        }
    }
    return sl_fail(err, SL_EPROVIDER_CONFIG, "the kubeconfig has no %s \"%s\"", kind, name);
}

/* A relative path starts at the folder of the file that it stands in. */
static const char *path_in(struct sl__arena *arena, const struct sl__value *map, const char *key)
{
    const char *path = given(map, key);
    const char *file = map ? map->place.source : "";
    const char *slash = strrchr(file, '/');

    if (!path || *path == '/' || !slash)
        return path;
    return sl__arena_printf(arena, "%.*s/%s", (int)(slash - file), file, path);
}

static sl_status read_pem(const char **out, struct sl__arena *arena, const struct sl__value *map,
                          const char *key, sl_error *err)
{
    const char *text = given(map, key);
    struct sl__buffer pem = {0};
    sl_status rc = text ? sl__base64_decode(&pem, sl__text(text)) : SL_OK;

    *out = sl__arena_string(arena, pem.data);
    sl__buffer_free(&pem);
    if (rc == SL_EINVAL)
        return sl__fail_at(err, SL_EPROVIDER_CONFIG, sl__value_get(map, key)->place, NULL,
                           "%s is not base64", key);
    return sl__explain(err, rc);
}

static sl_status take_cluster(struct sl__kubeconfig *out, const struct sl__value *cluster,
                              sl_error *err)
{
    out->cluster = cluster;
    out->server = given(cluster, "server");
    out->proxy_url = given(cluster, "proxy-url");
    out->tls.ca_file = path_in(&out->arena, cluster, "certificate-authority");
    out->tls.server_name = given(cluster, "tls-server-name");
    out->tls.no_verify = sl__ascii_same(sl__member(cluster, "insecure-skip-tls-verify"), "true");
    /* Credentials must not travel in the clear. */
    if (!out->server || strncmp(out->server, "https://", strlen("https://")) != 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "the server of context \"%s\" must start with https://", out->context);
    return read_pem(&out->tls.ca_pem, &out->arena, cluster, "certificate-authority-data", err);
}

static sl_status take_user(struct sl__kubeconfig *out, const struct sl__value *user, sl_error *err)
{
    /* To ignore one of these would be to act as someone else than kubectl does. */
    static const char *const refused[] = {"auth-provider", "username",  "as",
                                          "as-uid",        "as-groups", "as-user-extra"};

    for (size_t i = 0; i < SL_COUNT(refused); i++) {
        const struct sl__value *member = sl__value_get(user, refused[i]);

        if (member && (member->first || member->text.size > 0))
            return sl__fail_at(err, SL_EPROVIDER_CONFIG, member->place,
                               "Use a token, a client certificate or an exec plugin.",
                               "a user with `%s` is not supported", refused[i]);
    }
    out->token = given(user, "token");
    out->token_file = path_in(&out->arena, user, "tokenFile");
    out->tls.cert_file = path_in(&out->arena, user, "client-certificate");
    out->tls.key_file = path_in(&out->arena, user, "client-key");
    out->exec = sl__value_get(user, "exec");
    out->exec_command = sl__member(out->exec, "command");
    if (strchr(out->exec_command, '/'))
        out->exec_command = path_in(&out->arena, out->exec, "command");

    sl_status rc = read_pem(&out->tls.cert_pem, &out->arena, user, "client-certificate-data", err);
    return rc == SL_OK ? read_pem(&out->tls.key_pem, &out->arena, user, "client-key-data", err)
                       : rc;
}

static sl_status load_files(struct sl__kubeconfig *out, const char *list, sl_error *err)
{
    const struct sl__value *context;
    const struct sl__value *cluster;
    const struct sl__value *user = NULL;
    struct files files = {0};
    sl_status rc = read_files(&files, &out->arena, list, err);

    if (rc != SL_OK)
        return rc;
    for (size_t i = 0; i < files.count && !out->context; i++)
        out->context = given(files.roots[i], "current-context");
    if (!out->context)
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "%s has no current-context: SANDLOOP_KUBERNETES_CONTEXT can name one", list);

    rc = find(&context, &files, "context", "contexts", out->context, err);
    out->namespace = given(context, "namespace");
    if (rc == SL_OK)
        rc = find(&cluster, &files, "cluster", "clusters", sl__member(context, "cluster"), err);
    if (rc == SL_OK)
        rc = take_cluster(out, cluster, err);
    if (rc == SL_OK && given(context, "user"))
        rc = find(&user, &files, "user", "users", given(context, "user"), err);
    return rc == SL_OK ? take_user(out, user, err) : rc;
}

sl_status sl__kubeconfig_load(struct sl__kubeconfig *out, const struct sl__settings *settings,
                              sl_error *err)
{
    const char *list = sl__settings_get(settings, "kubeconfig");
    const char *namespace = sl__settings_get(settings, "namespace");
    const char *roots = sl__settings_get(settings, "tls_ca");

    *out = (struct sl__kubeconfig){.context = sl__settings_get(settings, "context")};
    if (!list && out->context)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "a context is named, but there is no kubeconfig");

    sl_status rc = list ? load_files(out, list, err)
                        : load_in_pod(out, sl__settings_get(settings, "account_folder"), err);
    if (rc != SL_OK || out->arena.failed)
        return rc != SL_OK ? rc : sl__no_memory(err);
    if (roots) {
        out->tls.ca_file = roots;
        out->tls.ca_pem = NULL;
        out->tls.no_verify = false;
    }
    if (namespace || !out->namespace)
        out->namespace = namespace ? namespace : "default";
    if (!*out->namespace || !sl__ascii_all_word(sl__text(out->namespace), "-"))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "\"%s\" is not a namespace's name",
                       out->namespace);
    return SL_OK;
}
