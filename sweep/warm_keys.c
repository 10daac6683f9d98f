#include "sweep/warm_keys.h"

#include "guest/warm_rules.h"

#include <ctype.h>
#include <sandloop/warm.h>

/* The job's `run` as it is written, fields and all. */
struct written {
    const char **argv;
    const char **env;
    const char **fixed_env; /* those of `env` that are the same for every attempt */
};

static bool has_field(const char *text)
{
    return strstr(text, "{{") != NULL;
}

static const char *text_of(const struct sl__value *value)
{
    return value->text.data ? value->text.data : "";
}

static bool is_module_name(const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (!isalnum(*at) && *at != '_' && *at != '.' && *at < 0x80)
            return false;
    }
    return true;
}

static const char *const *read_preload(struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(keys, value);
    const char **modules = sl__arena_alloc(keys->arena, sl__value_count(list) + 1, sizeof *modules);
    size_t count = 0;

    SL_VALUE_EACH (item, modules ? list : NULL) {
        const char *name = sl__key_fixed(keys, item, "Modules are imported once for all tasks.");

        if (name && !is_module_name(name))
            sl__key_fail(keys, item, "Write a list, such as [numpy, scipy.stats].",
                         "\"%.80s\" is not the name of a module", name);
        modules[count++] = name;
    }
    return modules;
}

static bool read_run(struct written *out, struct sl__arena *arena, const struct sl__value *job)
{
    const struct sl__value *run = sl__value_get(job, "run");
    const struct sl__value *layers[] = {sl__value_get(job, "env"), sl__value_get(run, "env")};
    const struct sl__value *words =
        run && run->kind == SL_VALUE_MAP ? sl__value_get(run, "run") : run;
    size_t variables = sl__value_count(layers[0]) + sl__value_count(layers[1]);
    const char **argv = out->argv =
        sl__arena_alloc(arena, sl__value_count(words) + 1, sizeof *argv);
    const char **env = out->env = sl__arena_alloc(arena, variables + 1, sizeof *env);
    const char **fixed = out->fixed_env = sl__arena_alloc(arena, variables + 1, sizeof *fixed);

    if (!argv || !env || !fixed)
        return false;
    SL_VALUE_EACH (word, words)
        *argv++ = text_of(word);
    for (size_t layer = 0; layer < SL_COUNT(layers); layer++) {
        SL_VALUE_EACH (variable, layers[layer]) {
            *env = sl__arena_printf(arena, "%s=%s", variable->key.data, text_of(variable));
            if (*env && !has_field(*env))
                *fixed++ = *env;
            env += *env != NULL;
        }
    }
    return true;
}

static const char *find_obstacle(struct sl__arena *arena, const struct written *run)
{
    size_t count;
    const char *obstacle = sl__warm_split(&count, run->argv);
    const char *pair = sl__warm_env_obstacle(run->fixed_env, run->env);

    if (!run->argv[0])
        return "it is not a list, such as [python3, main.py]";
    for (size_t i = 0; i < count; i++) {
        if (has_field(run->argv[i]))
            return "its interpreter or an option of that has a field";
    }
    if (obstacle || !pair)
        return obstacle;
    return sl__arena_printf(arena, "Python must start with its %.*s, which has a field",
                            (int)strcspn(pair, "="), pair);
}

const char *sl__key_warm(sl_sandbox_opts *opts, struct sl__keys *keys, const struct sl__value *job)
{
    static const char *const choices[] = {
        [SL_WARM_OFF] = "false", [SL_WARM_AUTO] = "auto", [SL_WARM_REQUIRED] = "true", NULL};
    const struct sl__value *warm = sl__value_get(job, "warm");
    const struct sl__value *preload = sl__value_get(job, "preload");
    sl_warmth warmth = (sl_warmth)sl__key_choice(keys, warm, choices);
    const char *const *modules = read_preload(keys, preload);
    struct written run;

    if (preload && !warm)
        sl__key_fail(keys, preload, "Add warm: auto.", "preload is only for a warm interpreter");
    if (warmth == SL_WARM_OFF || sl__keys_status(keys) != SL_OK ||
        !read_run(&run, keys->arena, job))
        return NULL;

    const char *obstacle = find_obstacle(keys->arena, &run);
    if (obstacle && warmth == SL_WARM_REQUIRED)
        sl__key_fail(keys, warm, "With warm: auto it runs cold instead.",
                     "the command of run cannot run warm: %s", obstacle);
    if (!obstacle) {
        opts->warm = warmth;
        opts->warm_argv = run.argv;
        opts->warm_env = run.fixed_env;
        opts->preload = modules;
    }
    return obstacle;
}

void sl__warm_announce(const struct sl__origin *origin, const sl_provider *provider,
                       const sl_sandbox_opts *opts, const char *obstacle)
{
    sl_error why;

    if (obstacle)
        sl__warn(origin, "warm", "running cold: the command of run cannot run warm: %s", obstacle);
    else if (opts->warm == SL_WARM_AUTO &&
             sl_warm_check(provider, opts, opts->warm_argv, opts->warm_env, &why) != SL_OK)
        sl__warn(origin, "warm", "running cold: %s", why.message);
}
