#include "agent/brief.h"

#include "agent/git.h"
#include "feedback/mask.h"
#include "net/url.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    USUAL_IDLE_MS = 600 * 1000,
    USUAL_LINGER_MS = 60 * 1000,
    SHORTEST_PIECE = 8, /* of a secret's lines, to be masked by itself */
    SPARE_VARIABLES = 6,
};

/* Installers put programs there, where only a login shell looks. $1 is the model, or empty. */
#define START "PATH=$PATH:$HOME/.local/bin\n"

struct named_agent {
    const char *script;
    const char *keys[3]; /* the variables that may hold its API key */
    const char *url_variable;
    const char *host;
};

const char *const sl__agent_names[] = {"claude-code", "codex", "bub", NULL};

/* In the order of their names. */
static const struct named_agent named_agents[] = {
    {
        /* Without IS_SANDBOX it will not skip permissions as root. */
        START "export IS_SANDBOX=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1\n"
              "exec claude --print --verbose --output-format stream-json "
              "--dangerously-skip-permissions ${1:+--model \"$1\"}",
        {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
        "ANTHROPIC_BASE_URL",
        "api.anthropic.com",
    },
    {
        START "export CODEX_API_KEY=\"${CODEX_API_KEY:-$OPENAI_API_KEY}\"\n"
              "exec codex exec --json --dangerously-bypass-approvals-and-sandbox "
              "${1:+--model \"$1\"} -",
        {"CODEX_API_KEY", "OPENAI_API_KEY"},
        "OPENAI_BASE_URL",
        "api.openai.com",
    },
    {
        /* It reads no stdin, and prints no events. Its host depends on the model. */
        START "[ -z \"$1\" ] || export BUB_MODEL=\"$1\"\n"
              "exec bub run -- \"$(cat)\"",
        {"BUB_API_KEY"},
        "BUB_API_BASE",
    },
};

static const char *host_of_model(const char *model)
{
    static const char *const hosts[][2] = {
        {"openrouter:", "openrouter.ai"},
        {"openai:", "api.openai.com"},
        {"anthropic:", "api.anthropic.com"},
    };

    for (size_t i = 0; i < SL_COUNT(hosts); i++) {
        if (!model || strncmp(model, hosts[i][0], strlen(hosts[i][0])) == 0)
            return hosts[i][1];
    }
    return NULL;
}

static const char *from_host(struct sl__arena *arena, const char *name)
{
    const char *value = getenv(name);

    return value && *value ? sl__or_empty(sl__arena_printf(arena, "%s=%s", name, value)) : NULL;
}

static void append(const char **list, const char *item)
{
    list[sl__strings_count(list)] = item;
}

static sl_status add_key(const char **secrets, const struct named_agent *agent, const char *name,
                         struct sl__arena *arena, sl_error *err)
{
    for (size_t i = 0; i < SL_COUNT(agent->keys) && agent->keys[i]; i++) {
        if (sl__pairs_get(secrets, agent->keys[i]))
            return SL_OK;
    }
    for (size_t i = 0; i < SL_COUNT(agent->keys) && agent->keys[i]; i++) {
        const char *pair = from_host(arena, agent->keys[i]);

        if (pair) {
            append(secrets, pair);
            return SL_OK;
        }
    }
    return sl_fail(err, SL_EAUTH_MISSING, "%s needs an API key: set %s%s%s%s%s", name,
                   agent->keys[0], agent->keys[1] ? " or " : "", sl__or_empty(agent->keys[1]),
                   agent->keys[2] ? " or " : "", sl__or_empty(agent->keys[2]));
}

/* A key for a gateway must go to that gateway. */
static sl_status find_api(struct sl__brief *brief, const char **env,
                          const struct named_agent *agent, struct sl__arena *arena, sl_error *err)
{
    const char *model = brief->opts.model ? brief->opts.model : sl__pairs_get(env, "BUB_MODEL");
    struct sl__url url;

    if (!sl__pairs_get(env, agent->url_variable))
        append(env, from_host(arena, agent->url_variable));

    const char *address = sl__pairs_get(env, agent->url_variable);
    brief->api_host = agent->host ? agent->host : host_of_model(model);
    if (!address)
        return SL_OK;

    sl_status rc = sl__url_parse(&url, sl__text(address), err);
    if (rc == SL_OK)
        brief->api_host = sl__arena_string(arena, url.endpoint.host);
    else
        sl__error_wrap(err, "%s", agent->url_variable);
    return rc;
}

static sl_status choose_program(const struct named_agent **out, struct sl__brief *brief,
                                struct sl__arena *arena, sl_error *err)
{
    const sl_agent_opts *opts = &brief->opts;

    *out = NULL;
    brief->argv = opts->argv;
    if (!opts->name == !(opts->argv && *opts->argv))
        return sl_fail(err, SL_EINVAL, "give either an agent's name or a command");
    if (!opts->name)
        return opts->model ? sl_fail(err, SL_EINVAL, "a model needs a named agent") : SL_OK;
    for (size_t i = 0; i < SL_COUNT(named_agents); i++) {
        if (strcasecmp(opts->name, sl__agent_names[i]) == 0) {
            *out = &named_agents[i];
            brief->argv = sl__arena_strings(arena, SL_WORDS("/bin/sh", "-c", (*out)->script,
                                                            opts->name, sl__or_empty(opts->model)));
            return SL_OK;
        }
    }
    sl_fail(err, SL_EINVAL, "there is no agent `%s`", opts->name);
    sl__error_suggest(err, "Choose claude-code, codex or bub, or give a command.");
    return SL_EINVAL;
}

/* Output is masked a line at a time, so each line of a secret counts as one too. */
static const char *const *with_pieces(const char *const *secrets, struct sl__arena *arena)
{
    size_t most = 1;

    for (const char *const *secret = secrets; *secret; secret++)
        most += 1 + strlen(*secret) / SHORTEST_PIECE;

    const char **all = sl__arena_alloc(arena, most, sizeof *all);
    for (; all && *secrets; secrets++) {
        const char *rest = strchr(*secrets, '=') + 1;

        if (*rest)
            append(all, *secrets);
        for (bool has_lines = strpbrk(rest, "\r\n"); has_lines && *rest;) {
            size_t size = strcspn(rest, "\r\n");

            if (size >= SHORTEST_PIECE)
                append(all, sl__arena_printf(arena, "line=%.*s", (int)size, rest));
            rest += size + strspn(rest + size, "\r\n");
        }
    }
    return all;
}

static sl_status set_variables(struct sl__brief *brief, const struct named_agent *agent,
                               struct sl__arena *arena, sl_error *err)
{
    const sl_agent_opts *opts = &brief->opts;
    size_t room = sl__strings_count(opts->env) + sl__strings_count(opts->secrets) + SPARE_VARIABLES;
    const char **env = sl__arena_alloc(arena, room, sizeof *env);
    const char **secrets = sl__arena_alloc(arena, room, sizeof *secrets);

    if (!env || !secrets)
        return sl__no_memory(err);
    if (sl__pairs_malformed(opts->env))
        return sl_fail(err, SL_EINVAL, "each variable must be KEY=VALUE");
    for (const char *const *secret = opts->secrets; secret && *secret; secret++) {
        const char *pair = strchr(*secret, '=') ? *secret : from_host(arena, *secret);

        if (!pair)
            return sl_fail(err, SL_EAUTH_MISSING, "the secret %s is not set", *secret);
        append(secrets, pair);
    }
    for (size_t i = 0; agent && i < SL_COUNT(agent->keys) && agent->keys[i]; i++) {
        const char *key = sl__pairs_get(opts->env, agent->keys[i]); /* no less of a secret there */

        if (key)
            append(secrets, sl__arena_printf(arena, "%s=%s", agent->keys[i], key));
    }
    for (const char *const *pair = opts->env; pair && *pair; pair++)
        append(env, *pair);

    sl_status rc = agent ? add_key(secrets, agent, opts->name, arena, err) : SL_OK;
    for (const char **secret = secrets; *secret; secret++)
        append(env, *secret);
    if (rc == SL_OK && agent)
        rc = find_api(brief, env, agent, arena, err);
    brief->env = env;
    brief->secrets = arena->failed ? NULL : with_pieces(secrets, arena);
    return rc;
}

sl_status sl__brief_make(struct sl__brief *out, const sl_agent_opts *opts, struct sl__arena *arena,
                         sl_error *err)
{
    const struct named_agent *agent = NULL;
    sl_agent_opts *own = &out->opts;

    *out = (struct sl__brief){0};
    sl_status rc = sl__opts_read(own, sizeof *own, opts, err);
    if (rc == SL_OK)
        rc = choose_program(&agent, out, arena, err);
    if (rc == SL_OK)
        rc = set_variables(out, agent, arena, err);
    if (!own->completion_signal)
        own->completion_signal = "<promise>COMPLETE</promise>";
    if (rc == SL_OK && (!*own->completion_signal || strchr(own->completion_signal, '\n')))
        rc = sl_fail(err, SL_EINVAL, "the completion signal must be some text on one line");
    own->max_iterations = SL_MAX(own->max_iterations, 1);
    own->timeout_ms = own->timeout_ms ? own->timeout_ms : SL_UNLIMITED;
    own->idle_timeout_ms = own->idle_timeout_ms ? own->idle_timeout_ms : USUAL_IDLE_MS;
    own->linger_ms = own->linger_ms ? own->linger_ms : USUAL_LINGER_MS;
    return arena->failed ? sl__no_memory(err) : rc;
}

sl_status sl__brief_network(sl_sandbox_opts *sandbox, const struct sl__brief *brief,
                            const sl_provider *provider, struct sl__arena *arena, sl_error *err)
{
    const sl_provider_info *info = sl_provider_describe(provider);
    bool can_allow = info->capabilities & SL_CAN_ALLOW_HOSTS;

    if (!brief->opts.name || sandbox->network != SL_NETWORK_DEFAULT ||
        !(info->capabilities & (SL_CAN_BLOCK_NETWORK | SL_CAN_ALLOW_HOSTS)))
        return SL_OK;
    if (!can_allow) {
        sl_fail(err, SL_EUNSUPPORTED, "the %s provider cannot let %s reach its API alone",
                info->name, brief->opts.name);
        sl__error_suggest(err, "Open the whole network with --set sandbox.network=all.");
        return SL_EUNSUPPORTED;
    }
    if (!brief->api_host) {
        sl_fail(err, SL_EINVAL, "the host that serves this model is not known");
        sl__error_suggest(err, "Name it with --set 'sandbox.network={allow: [HOST]}'.");
        return SL_EINVAL;
    }
    sandbox->network = SL_NETWORK_ALLOW;
    sandbox->allow_hosts = sl__arena_strings(arena, SL_WORDS(brief->api_host));
    return arena->failed ? sl__no_memory(err) : SL_OK;
}

sl_bytes sl__brief_mask(const struct sl__brief *brief, struct sl__arena *arena, sl_bytes text)
{
    sl_capture capture = {text.data, text.size};

    arena->failed |= !sl__mask_capture(&capture, arena, brief->secrets);
    if (capture.data == text.data)
        capture.data = sl__arena_bytes(arena, text);
    return capture.data ? (sl_bytes){capture.data, capture.size} : sl__text("");
}

void sl__brief_tell(const struct sl__brief *brief, sl_agent_event event)
{
    struct sl__arena arena = {0};

    if (!brief->opts.on_event)
        return;
    event.text = sl__brief_mask(brief, &arena, sl__text(event.text)).data;
    brief->opts.on_event(brief->opts.context, &event);
    sl__arena_free(&arena);
}

void sl__brief_note(const struct sl__brief *brief, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sl__brief_tell(brief, (sl_agent_event){SL_AGENT_NOTE, .text = text});
}
