#include "cli/options.h"

#include "feedback/sink.h"
#include "providers/preferences.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <strings.h>
#include <unistd.h>

const struct sl__flag sl__provider_flag = {"--provider", .value = "NAME",
                                           .help = "where sandboxes come from (default: local)"};
const struct sl__flag sl__image_flag = {"--image", .value = "NAME",
                                        .help = "the image, for a provider that has images"};
const struct sl__flag sl__set_flag = {"--set", .value = "KEY=VALUE", .repeats = true,
                                      .help = "set a job key: sandbox.memory=1G"};
const struct sl__flag sl__profile_flag = {"--profile", .value = "NAME",
                                          .help = "how progress is shown: human, ci or agent"};
const struct sl__flag sl__json_flag = {"--json", .help = "print results and errors as JSON"};

sl_status sl__option_profile(enum sl__profile_kind *out, const struct sl__args *args, sl_error *err)
{
    static const char *const names[] = {
        [SL_PROFILE_HUMAN] = "human", [SL_PROFILE_CI] = "ci", [SL_PROFILE_AGENT] = "agent"};
    const char *name = sl__args_value(args, &sl__profile_flag);

    *out = sl__profile_choose(STDERR_FILENO);
    if (!name)
        return SL_OK;
    for (size_t kind = 0; kind < SL_COUNT(names); kind++) {
        if (strcasecmp(name, names[kind]) == 0) {
            *out = (enum sl__profile_kind)kind;
            return SL_OK;
        }
    }
    sl_fail(err, SL_EINVAL, "there is no profile `%s`", name);
    sl__error_suggest(err, "Choose human, ci or agent.");
    return SL_EINVAL;
}

sl_status sl__option_amount(uint64_t *out, const struct sl__args *args, const struct sl__flag *flag,
                            sl_status (*parse)(uint64_t *, const char *, sl_error *), sl_error *err)
{
    const char *text = sl__args_value(args, flag);
    sl_status rc = text ? parse(out, text, err) : SL_OK;

    if (text && rc == SL_OK && *out == 0) {
        rc = sl_fail(err, SL_EINVAL, "it must be more than zero");
        sl__error_suggest(err, "Leave the flag out for its default.");
    }
    if (rc != SL_OK)
        sl__error_wrap(err, "%s", flag->name);
    return rc;
}

/* The value is quoted, so that an image called 3.10 or null is taken as a name. */
static const char * override(struct sl__arena *arena, const char *key, const char *value)
{
    struct sl__buffer text = {0};

    sl__buffer_printf(&text, "%s=", key);
    sl__json_string(&(struct sl__json_writer){.out = &text}, NULL, value);
    arena->failed |= text.status != SL_OK;

    const char *copy = sl__arena_bytes(arena, sl__buffer_bytes(&text));
    sl__buffer_free(&text);
    return copy;
}

const char *const *sl__option_overrides(struct sl__cli *cli, const char *provider)
{
    const char **overrides = sl__args_values(&cli->args, &sl__set_flag, 2, &cli->arena);
    const char *image = sl__args_value(&cli->args, &sl__image_flag);
    size_t count = sl__strings_count(overrides);

    if (!provider)
        provider = sl__args_value(&cli->args, &sl__provider_flag);
    if (overrides && image)
        overrides[count++] = override(&cli->arena, "sandbox.image", image);
    if (overrides && provider)
        overrides[count] = override(&cli->arena, "sandbox.provider", provider);
    return cli->arena.failed ? NULL : overrides;
}

sl_status sl__option_sandbox(struct sl__sandbox_choice *out, struct sl__cli *cli,
                             const char *provider, sl_error *err)
{
    const char *const *overrides = sl__option_overrides(cli, provider);

    if (!overrides)
        return sl__no_memory(err);

    sl_status rc = sl__sandbox_from_overrides(out, &cli->arena, overrides, err);
    if (rc != SL_OK || out->names_provider)
        return rc;

    struct sl__setting usual;
    rc = sl__default_provider(&usual, &cli->arena, err);
    out->provider = usual.value;
    return rc;
}

sl_status sl__cli_open_provider(sl_provider **out, struct sl__cli *cli, const char *name,
                                sl_error *err)
{
    sl_provider_opts opts = SL_PROVIDER_OPTS_INIT;

    opts.sink = sl__profile_sink(cli->console.profile);
    return sl_provider_open(out, name, &opts, sl_after_ms(SL_OPEN_PROVIDER_MS), err);
}

sl_status sl__cli_close_provider(struct sl__cli *cli, sl_provider *provider, sl_status rc,
                                 sl_error *err)
{
    struct sl__origin origin = {.sink = sl__profile_sink(cli->console.profile)};
    sl_error closing;

    if (sl_provider_close(provider, &closing) == SL_OK)
        return rc;
    if (rc == SL_OK)
        return sl__error_copy(err, &closing);
    sl__warn(&origin, "provider.close", "%s", closing.message);
    return rc;
}
