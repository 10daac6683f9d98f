#include "providers/kubernetes/exec_plugin.h"

#include "providers/helper.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <unistd.h>

enum {
    LARGEST_ANSWER = 256 * 1024
};

static void write_cluster(struct sl__json_writer *json, const struct sl__value *cluster)
{
    static const char *const shown[] = {"server", "tls-server-name", "insecure-skip-tls-verify",
                                        "certificate-authority-data", "proxy-url"};

    sl__json_begin_object(json, "cluster");
    for (size_t i = 0; i < SL_COUNT(shown); i++) {
        if (sl__value_get(cluster, shown[i]))
            sl__json_value(json, shown[i], sl__value_get(cluster, shown[i]));
    }
    SL_VALUE_EACH (entry, sl__value_get(cluster, "extensions")) {
        const struct sl__value *extension = sl__value_get(entry, "extension");

        if (extension && sl__same(sl__member(entry, "name"), "client.authentication.k8s.io/exec"))
            sl__json_value(json, "config", extension);
    }
    sl__json_end_object(json);
}

static const char *describe_request(struct sl__arena *arena, const struct sl__kubeconfig *config)
{
    struct sl__buffer text = {0};
    struct sl__json_writer json = {.out = &text};

    sl__buffer_puts(&text, "KUBERNETES_EXEC_INFO=");
    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "apiVersion", sl__member(config->exec, "apiVersion"));
    sl__json_string(&json, "kind", "ExecCredential");
    sl__json_begin_object(&json, "spec");
    sl__json_bool(&json, "interactive", false);
    if (sl__same(sl__member(config->exec, "provideClusterInfo"), "true"))
        write_cluster(&json, config->cluster);
    sl__json_end_object(&json);
    sl__json_end_object(&json);

    const char *variable = sl__arena_bytes(arena, sl__buffer_bytes(&text));
    arena->failed |= text.status != SL_OK;
    sl__buffer_free(&text);
    return variable;
}

static const char *const *arguments(struct sl__arena *arena, const struct sl__kubeconfig *config)
{
    const struct sl__value *args = sl__value_get(config->exec, "args");
    const char **argv = sl__arena_alloc(arena, sl__value_count(args) + 2, sizeof *argv);
    size_t count = 0;

    if (!argv)
        return NULL;
    argv[count++] = config->exec_command;
    SL_VALUE_EACH (arg, args)
        argv[count++] = sl__value_has_text(arg) ? arg->text.data : "";
    return argv;
}

/* Programs differ in which of two values they take, so the host's is left out. */
static const char *const *environment(struct sl__arena *arena, const struct sl__kubeconfig *config)
{
    const struct sl__value *added = sl__value_get(config->exec, "env");
    const char *const *host = (const char *const *)environ;
    const char **env =
        sl__arena_alloc(arena, sl__value_count(added) + sl__strings_count(host) + 2, sizeof *env);
    size_t own = 0;

    if (!env)
        return NULL;
    env[own++] = describe_request(arena, config);
    SL_VALUE_EACH (pair, added)
        env[own++] =
            sl__arena_printf(arena, "%s=%s", sl__member(pair, "name"), sl__member(pair, "value"));
    for (size_t count = own; host && *host && !arena->failed; host++) {
        size_t key_size = strcspn(*host, "=") + 1;
        size_t i = 0;

        while (i < own && strncmp(env[i], *host, key_size) != 0)
            i++;
        if (i == own)
            env[count++] = *host;
    }
    return env;
}

/* No message quotes the answer, which is a secret. */
static sl_status understand(struct sl__json_reply *out, sl_bytes answer, sl_error *err)
{
    if (sl__json_reply_parse(out, answer, NULL) == SL_ENOMEM)
        return sl__no_memory(err);
    out->value = sl__value_get(out->value, "status");
    if (!*sl__member(out->value, "token") && !*sl__member(out->value, "clientCertificateData"))
        return sl_fail(err, SL_EAUTH, "its answer has neither a token nor a certificate");
    return SL_OK;
}

sl_status sl__exec_plugin_run(struct sl__json_reply *out, const struct sl__kubeconfig *config,
                              sl_error *err)
{
    struct sl__buffer answer = {.limit = LARGEST_ANSWER};
    struct sl__arena arena = {0};
    struct sl__helper_call call = {arguments(&arena, config), environment(&arena, config),
                                   sl__text("")};
    int exit_code = 0;
    sl_status rc =
        arena.failed ? sl__no_memory(err) : sl__helper_run(&answer, &exit_code, call, err);

    *out = (struct sl__json_reply){0};
    if (rc == SL_EFILE_NOT_FOUND)
        rc = sl_fail(err, SL_EAUTH_MISSING, "it is not installed");
    else if (rc == SL_OK && exit_code > 0)
        rc = sl_fail(err, SL_EAUTH, "it exited with %d", exit_code);
    else if (rc == SL_OK)
        rc = understand(out, sl__buffer_bytes(&answer), err);
    if (rc != SL_OK)
        sl__error_wrap(err, "the kubeconfig's exec plugin \"%s\"", config->exec_command);
    if (rc == SL_EAUTH || rc == SL_EAUTH_MISSING)
        sl__error_suggest(err, "Run `kubectl get pods`, which shows its words and lets it log in.");
    sl__buffer_free(&answer);
    sl__arena_free(&arena);
    return rc;
}
