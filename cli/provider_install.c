/* sandloop provider install, update and remove */
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/escape.h"
#include "providers/builtin.h"
#include "providers/plugin/install.h"
#include "runtime/error.h"
#include "runtime/stdio_port.h"

#include <unistd.h>

static const struct sl__flag trust_flag = {"--trust", .help = "do not ask for a confirmation"};
static const struct sl__flag link_flag = {"--link",
                                          .help = "run it from where it is, with no digest"};
static const struct sl__flag sha256_flag = {"--sha256", .value = "DIGEST",
                                            .help = "refuse files that have another digest"};

static void put_row(struct sl__buffer *out, const char *label, const char *const *words)
{
    sl__buffer_printf(out, "  %-8s", label);
    for (; *words; words++) {
        sl__buffer_puts(out, " ");
        sl__escape(out, *words);
    }
    sl__buffer_puts(out, "\n");
}

static void describe(struct sl__buffer *out, const struct sl__installed *plugin)
{
    const struct sl__plugin_manifest *manifest = &plugin->manifest;

    put_row(out, "plugin", (const char *[]){plugin->name, manifest->version, NULL});
    put_row(out, "from", (const char *[]){plugin->source, NULL});
    put_row(out, "runs", manifest->command);
    for (const sl_driver_setting *setting = manifest->driver.settings; setting->key; setting++) {
        if (setting->flags & SL_SETTING_SECRET)
            put_row(out, "needs", setting->variables);
    }
    put_row(out, "sha256",
            (const char *[]){plugin->sha256 ? plugin->sha256 : "none: it is linked", NULL});
}

static sl_status ask(bool *yes, struct sl__console *console, const struct sl__installed *plugin,
                     sl_error *err)
{
    struct sl__buffer question = {0};
    struct sl__port *keyboard;
    sl_bytes answer = {0};
    sl_status rc = sl__port_open_reader(&keyboard, STDIN_FILENO, err);

    if (rc != SL_OK)
        return rc;
    describe(&question, plugin);
    rc = sl__buffer_puts(&question, "It will run outside any sandbox, with your rights and your "
                                    "variables. Trust it? [y/N] ");
    if (rc == SL_OK)
        rc = sl__port_write(console->err, sl__buffer_bytes(&question), SL_FOREVER);
    if (rc == SL_OK)
        rc = sl__port_read(&answer, keyboard, SL_FOREVER);
    *yes = rc == SL_OK && ((answer.size == 2 && strncasecmp(answer.data, "y\n", 2) == 0) ||
                           (answer.size == 4 && strncasecmp(answer.data, "yes\n", 4) == 0));
    sl__port_close(keyboard);
    sl__buffer_free(&question);
    return sl__explain(err, rc);
}

static sl_status confirm(struct sl__cli *cli, const struct sl__installed *plugin, sl_error *err)
{
    bool trusted = sl__args_value(&cli->args, &trust_flag) != NULL;
    sl_status rc = SL_OK;

    if (!trusted && isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        rc = ask(&trusted, &cli->console, plugin, err);
    if (rc != SL_OK || trusted)
        return rc;
    sl_fail(err, SL_EPLUGIN_UNTRUSTED, "plugin %s was not confirmed (sha256 %s)", plugin->name,
            plugin->sha256 ? plugin->sha256 : "none");
    sl__error_suggest(err, "Read its code. Then confirm on a terminal, or pass --trust.");
    return SL_EPLUGIN_UNTRUSTED;
}

static sl_status stage(struct sl__store_change *change, struct sl__cli *cli, const char *source,
                       bool link, sl_error *err)
{
    const char *wanted = sl__args_value(&cli->args, &sha256_flag);

    if (wanted && link)
        return sl_fail(err, SL_EINVAL, "a linked plugin has no digest for --sha256 to check");

    sl_status rc = sl__change_stage(change, source, link, err);
    if (rc == SL_OK && wanted && strcasecmp(wanted, change->plugin.sha256) != 0)
        return sl_fail(err, SL_EPLUGIN_DIGEST, "%s has the digest %s, not %s", source,
                       change->plugin.sha256, wanted);
    return rc;
}

static sl_status report(struct sl__cli *cli, const char *outcome,
                        const struct sl__installed *plugin, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);

    if (console->json) {
        sl__console_begin_object(&json);
        sl__json_string(&json, "name", plugin->name);
        sl__json_string(&json, "outcome", outcome);
        sl__json_string(&json, "sha256", plugin->sha256);
        sl__json_end_object(&json);
    } else {
        sl__buffer_printf(&console->text, "%s: %s", plugin->name, outcome);
        if (plugin->sha256)
            sl__buffer_printf(&console->text, ", sha256 %s", plugin->sha256);
    }
    return sl__console_print(console, err);
}

static sl_status require_free_name(struct sl__cli *cli, const char *name, sl_error *err)
{
    const char *const *names;

    if (sl__builtin_driver(name))
        return sl_fail(err, SL_EPROVIDER_CONFLICT, "%s is the name of a built-in provider", name);

    sl_status rc = sl__store_names(&names, &cli->arena, err);
    for (; rc == SL_OK && *names; names++) {
        if (sl__same(*names, name)) {
            rc = sl_fail(err, SL_EPROVIDER_CONFLICT, "a plugin named %s is installed", name);
            sl__error_suggest(err, "Run `sandloop provider update %s`, or remove it.", name);
        }
    }
    return rc;
}

static sl_status install(struct sl__cli *cli, sl_error *err)
{
    bool link = sl__args_value(&cli->args, &link_flag) != NULL;
    struct sl__store_change change;
    sl_status rc = sl__change_begin(&change, &cli->arena, err);

    if (rc == SL_OK)
        rc = stage(&change, cli, cli->args.operands[0], link, err);
    if (rc == SL_OK)
        rc = require_free_name(cli, change.plugin.name, err);
    if (rc == SL_OK)
        rc = confirm(cli, &change.plugin, err);
    if (rc == SL_OK)
        rc = sl__change_commit(&change, err);
    sl__change_end(&change);
    return rc == SL_OK ? report(cli, link ? "linked" : "installed", &change.plugin, err) : rc;
}

static sl_status find_plugin(struct sl__installed *out, struct sl__cli *cli, sl_error *err)
{
    const char *name = cli->args.operands[0];
    sl_status rc = sl__store_record(out, name, &cli->arena, err);

    if (rc == SL_EPROVIDER_NOT_FOUND && sl__builtin_driver(name))
        sl_fail(err, rc, "%s is built in, and is no plugin", name);
    return rc;
}

/* Files that are as they were confirmed are put in place too, which mends a damaged copy. */
static sl_status update(struct sl__cli *cli, sl_error *err)
{
    const char *source = cli->args.operands[1];
    struct sl__store_change change;
    const struct sl__installed *next = &change.plugin;
    struct sl__installed old = {0};
    sl_status rc = sl__change_begin(&change, &cli->arena, err);

    if (rc == SL_OK)
        rc = find_plugin(&old, cli, err);
    if (rc == SL_OK)
        rc = stage(&change, cli, source ? source : old.source, !old.sha256, err);
    if (rc == SL_OK && !sl__same(next->name, old.name))
        rc = sl_fail(err, SL_EPROVIDER_CONFLICT, "%s holds the plugin %s, not %s", next->source,
                     next->name, old.name);

    bool same =
        old.sha256 ? sl__same(next->sha256, old.sha256) : sl__same(next->source, old.source);
    if (rc == SL_OK && !same)
        rc = confirm(cli, next, err);
    if (rc == SL_OK)
        rc = sl__change_commit(&change, err);
    sl__change_end(&change);
    return rc == SL_OK ? report(cli, same ? "unchanged" : "updated", next, err) : rc;
}

static sl_status remove_plugin(struct sl__cli *cli, sl_error *err)
{
    struct sl__store_change change;
    struct sl__installed old = {0};
    sl_status rc = sl__change_begin(&change, &cli->arena, err);

    if (rc == SL_OK)
        rc = find_plugin(&old, cli, err);
    if (old.home) /* even if its record cannot be read */
        rc = sl__change_remove(&change, old.home, err);
    sl__change_end(&change);
    return rc == SL_OK ? report(cli, "removed", &(struct sl__installed){old.name}, err) : rc;
}

const struct sl__subcommand sl__provider_install_command = {
    .name = "provider install",
    .operands = "FOLDER",
    .summary = "Install a provider plugin",
    .details = "FOLDER holds " SL__PLUGIN_MANIFEST ". It is copied, and its digest is checked\n"
               "each time that it starts. A plugin runs with all your rights.\n",
    .flags = (const struct sl__flag *const[]){&trust_flag, &link_flag, &sha256_flag, &sl__json_flag,
                                              NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = install,
};

const struct sl__subcommand sl__provider_update_command = {
    .name = "provider update",
    .operands = "NAME [FOLDER]",
    .summary = "Install a plugin's files again",
    .details = "FOLDER is by default the one that it came from.\n",
    .flags = (const struct sl__flag *const[]){&trust_flag, &sha256_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 2,
    .run = update,
};

const struct sl__subcommand sl__provider_remove_command = {
    .name = "provider remove",
    .operands = "NAME",
    .summary = "Remove a plugin",
    .details = "The folder that it came from is left as it is.\n",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = remove_plugin,
};
