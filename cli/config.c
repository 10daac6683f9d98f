/* sandloop config */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/picks.h"
#include "cli/table.h"
#include "feedback/colour.h"
#include "net/proxy.h"
#include "providers/preferences.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <unistd.h>

#define MASK "***"
#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-."

enum {
    WIDEST_CELL = 4096
};

static const struct sl__flag provider_flag = {"--provider", .value = "NAME", .repeats = true,
                                              .help = "show only this provider"};

/* This is looser than a URL parser, since it is a malformed address that people come to look at.
 * The user's name goes too: it may be a token. */
static const char *without_credentials(struct sl__arena *arena, const char *value)
{
    const char *after_scheme = value + strspn(value, SCHEME_CHARACTERS);
    bool has_scheme = strncmp(after_scheme, "://", 3) == 0;
    const char *start = has_scheme ? after_scheme + 3 : value;
    const char *at = strrchr(start, '@');

    if (!at || *start == '/' || !(has_scheme || memchr(start, ':', (size_t)(at - start))))
        return value;
    return sl__arena_printf(arena, "%.*s" MASK "%s", (int)(start - value), value, at);
}

static const char *shown_value(struct sl__arena *arena, const struct sl__setting *setting)
{
    if (!setting->value)
        return NULL;
    return setting->secret ? MASK : without_credentials(arena, setting->value);
}

static void put_json(struct sl__json_writer *json, struct sl__arena *arena, const char *name,
                     const struct sl__settings *settings)
{
    sl__json_begin_object(json, name);
    for (size_t i = 0; i < settings->count; i++) {
        const struct sl__setting *setting = &settings->items[i];

        sl__json_begin_object(json, setting->key);
        sl__json_string(json, "value", shown_value(arena, setting));
        sl__json_string(json, "variable", setting->variable);
        sl__json_string(json, "source", setting->source);
        sl__json_end_object(json);
    }
    sl__json_end_object(json);
}

static void put_table(struct sl__cli *cli, const char *name, const struct sl__settings *settings)
{
    static const char *const headings[] = {"SETTING", "VARIABLE", "SOURCE", "VALUE"};
    struct sl__table table = {SL_COUNT(headings), WIDEST_CELL};
    struct sl__buffer *out = &cli->console.text;

    sl__table_add(&table, headings);
    for (size_t i = 0; i < settings->count; i++) {
        const struct sl__setting *setting = &settings->items[i];
        const char *source =
            sl__same(setting->source, setting->variable) ? "variable" : setting->source;

        sl__table_add(&table, (const char *const[]){setting->key, setting->variable, source,
                                                    shown_value(&cli->arena, setting)});
    }
    sl__buffer_puts(out, out->size > 0 ? "\n" : "");
    sl__paint(out, cli->console.colour, SL_BOLD, name);
    sl__buffer_puts(out, "\n");
    sl__table_print(out, &table);
    sl__table_free(&table);
}

static void put_section(struct sl__cli *cli, struct sl__json_writer *json, const char *name,
                        const struct sl__settings *settings)
{
    if (cli->console.json)
        put_json(json, &cli->arena, name, settings);
    else
        put_table(cli, name, settings);
}

/* `in_force` is the variable that gave it, or NULL. */
static struct sl__setting proxy_setting(const char *key, const char *usual, const char *in_force)
{
    if (!in_force)
        return (struct sl__setting){key, usual, .source = "default"};
    return (struct sl__setting){key, in_force, getenv(in_force), .source = in_force};
}

static void put_proxies(struct sl__cli *cli, struct sl__json_writer *json)
{
    struct sl__proxies proxies;

    sl__proxies_read(&proxies, &cli->arena, (const char *const *)environ);
    if (cli->arena.failed)
        return;

    const char *bypass = sl__same(proxies.bypass, getenv("no_proxy")) ? "no_proxy" : "NO_PROXY";
    struct sl__setting rows[] = {
        proxy_setting("http", "HTTP_PROXY", proxies.plain.variable),
        proxy_setting("https", "HTTPS_PROXY", proxies.secure.variable),
        proxy_setting("bypass", "NO_PROXY", *proxies.bypass ? bypass : NULL),
    };
    put_section(cli, json, "proxy", &(struct sl__settings){rows, SL_COUNT(rows)});
}

/* Settings that could be worked out only in part are shown too, since they explain the error. */
static sl_status put_providers(struct sl__cli *cli, struct sl__json_writer *json,
                               const struct sl__driver *const *drivers, sl_error *err)
{
    sl_status rc = SL_OK;

    for (; *drivers; drivers++) {
        struct sl__settings settings;
        sl_error failure;

        if (sl__driver_settings(&settings, *drivers, NULL, &failure) != SL_OK && rc == SL_OK) {
            sl__error_wrap(&failure, "provider %s", (*drivers)->info.name);
            rc = sl__error_copy(err, &failure);
        }
        put_section(cli, json, (*drivers)->info.name, &settings);
        sl__settings_free(&settings);
    }
    return rc;
}

static sl_status put_defaults(struct sl__cli *cli, struct sl__json_writer *json, sl_error *err)
{
    struct sl__setting provider;
    sl_status rc = sl__default_provider(&provider, &cli->arena, err);

    put_section(cli, json, "defaults", &(struct sl__settings){&provider, 1});
    return rc;
}

static sl_status config(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);
    const struct sl__driver *const *drivers;
    sl_status rc = sl__pick_drivers(&drivers, cli, &provider_flag, err);

    if (rc != SL_OK)
        return rc;
    if (console->json)
        sl__console_begin_object(&json);

    sl_status defaults = put_defaults(cli, &json, err);
    if (console->json)
        sl__json_begin_object(&json, "providers");
    rc = put_providers(cli, &json, drivers, err);
    if (rc == SL_OK)
        rc = defaults;
    if (console->json)
        sl__json_end_object(&json);
    put_proxies(cli, &json);
    if (console->json)
        sl__json_end_object(&json);
    if (cli->arena.failed)
        return sl__no_memory(err);

    sl_status printed = sl__console_print(console, rc == SL_OK ? err : NULL);
    return rc == SL_OK ? printed : rc;
}

const struct sl__subcommand sl__config_command = {
    .name = "config",
    .operands = "",
    .summary = "Show each setting and where its value came from",
    .details = "Secrets, and credentials inside addresses, are shown as " MASK ".\n"
               "It opens no provider, so it works while an engine is down.\n",
    .flags = (const struct sl__flag *const[]){&provider_flag, &sl__json_flag, NULL},
    .run = config,
};
