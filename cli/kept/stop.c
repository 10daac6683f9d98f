/* sandloop kept stop */
#include "cli/commands.h"
#include "cli/kept/entry.h"
#include "cli/options.h"
#include "feedback/sink.h"
#include "runtime/error.h"

enum {
    STOP_MS = 2 * 60 * 1000
};

static const struct sl__flag all_flag = {"--all", .help = "stop every kept sandbox"};
static const struct sl__flag forget_flag = {"--forget",
                                            .help = "only drop the entry, and ask no provider"};

/* A provider is opened once, even if that fails. */
struct opened {
    struct opened *next;
    const char *name;
    sl_provider *provider;
    sl_error failure;
};

struct stopping {
    struct sl__cli *cli;
    sl_registry *registry;
    struct sl__buffer ids; /* of sl_kept_id */
    struct opened *providers;
    struct sl__json_writer json;
};

static sl_status add_id(void *context, const sl_kept_info *info, sl_error *err)
{
    struct sl__buffer *ids = &((struct stopping *)context)->ids;
    sl_kept_id id = {0};

    memcpy(id.text, info->id, strnlen(info->id, sizeof id.text - 1));
    for (size_t at = 0; at < ids->size; at += sizeof id) {
        if (sl__same(ids->data + at, id.text))
            return SL_OK;
    }
    return sl__explain(err, sl__buffer_append(ids, &id, sizeof id));
}

/* All are looked up first, so that a mistyped one stops nothing. */
static sl_status choose(struct stopping *work, sl_error *err)
{
    const char *const *prefixes = work->cli->args.operands;
    sl_status rc = SL_OK;

    if (!*prefixes)
        return sl_kept_list(work->registry, add_id, work, err);
    for (; rc == SL_OK && *prefixes; prefixes++) {
        sl_kept *kept;

        rc = sl_kept_open(&kept, work->registry, *prefixes, err);
        if (rc == SL_OK)
            rc = add_id(work, sl_kept_describe(kept), err);
        sl_kept_close(kept);
    }
    return rc;
}

static sl_status find_provider(sl_provider **out, struct stopping *work, const char *name,
                               sl_error *err)
{
    struct sl__arena *arena = &work->cli->arena;
    struct opened *opened = work->providers;

    while (opened && !sl__same(opened->name, name))
        opened = opened->next;
    if (!opened) {
        opened = sl__arena_alloc(arena, 1, sizeof *opened);
        if (!opened)
            return sl__no_memory(err);
        *opened = (struct opened){work->providers, sl__arena_string(arena, name)};
        work->providers = opened;
        sl__cli_open_provider(&opened->provider, work->cli, name, &opened->failure);
    }
    *out = opened->provider;
    return *out ? SL_OK : sl__error_copy(err, &opened->failure);
}

static sl_status end_entry(struct stopping *work, sl_kept *kept, sl_error *err)
{
    const sl_kept_info *info = sl_kept_describe(kept);
    sl_provider *provider = NULL;

    if (sl__args_value(&work->cli->args, &forget_flag))
        return sl_kept_forget(kept, err);

    sl_status rc = info->sandbox_id ? find_provider(&provider, work, info->provider, err) : SL_OK;
    if (rc == SL_OK)
        return sl_kept_stop(kept, provider, sl_after_ms(STOP_MS), err);
    sl__error_wrap(err, "stop %s", info->id);
    return rc;
}

static sl_status stop_one(struct stopping *work, const char *id, sl_error *err)
{
    struct sl__console *console = &work->cli->console;
    bool forget = sl__args_value(&work->cli->args, &forget_flag) != NULL;
    sl_kept *kept;
    sl_status rc = sl_kept_open(&kept, work->registry, id, err);

    if (rc == SL_OK)
        rc = end_entry(work, kept, err);
    sl_kept_close(kept);
    if (rc == SL_EKEPT_NOT_FOUND) /* someone else has stopped it meanwhile */
        rc = SL_OK;
    if (rc == SL_OK && console->json)
        sl__json_string(&work->json, NULL, id);
    else if (rc == SL_OK)
        sl__buffer_printf(&console->text, "%s %s\n", forget ? "Forgot" : "Stopped", id);
    return rc;
}

/* One that fails does not hold up the rest, and the first failure is returned. */
static sl_status stop_each(struct stopping *work, sl_error *err)
{
    struct sl__origin origin = {.sink = sl__profile_sink(work->cli->console.profile)};
    sl_status rc = SL_OK;
    sl_error failure;

    for (size_t at = 0; at < work->ids.size && !sl_cancelled(); at += sizeof(sl_kept_id)) {
        const char *id = work->ids.data + at;

        if (stop_one(work, id, &failure) == SL_OK)
            continue;
        if (rc == SL_OK)
            rc = sl__error_copy(err, &failure);
        else
            sl__warn(&origin, id, "%s", failure.message);
    }
    for (const struct opened *opened = work->providers; opened; opened = opened->next)
        rc = sl__cli_close_provider(work->cli, opened->provider, rc, err);
    return sl_cancelled() ? sl__explain(err, SL_ECANCELED) : rc;
}

static sl_status stop_and_tell(struct stopping *work, sl_error *err)
{
    struct sl__console *console = &work->cli->console;

    if (console->json) {
        sl__console_begin_object(&work->json);
        sl__json_begin_array(&work->json, "stopped");
    } else if (work->ids.size == 0) {
        sl__buffer_puts(&console->text, "No sandboxes are kept.");
    }

    sl_status rc = stop_each(work, err);
    if (console->json) {
        sl__json_end_array(&work->json);
        sl__json_end_object(&work->json);
    }
    sl_status printed = sl__console_print(console, rc == SL_OK ? err : NULL);
    return rc == SL_OK ? printed : rc;
}

static sl_status stop(struct sl__cli *cli, sl_error *err)
{
    struct stopping work = {cli, .json = sl__console_json(&cli->console)};

    if (!*cli->args.operands == !sl__args_value(&cli->args, &all_flag)) {
        sl_fail(err, SL_EINVAL, "give either ids or --all");
        sl__error_suggest(err, "`sandloop kept list` shows the ids.");
        return SL_EINVAL;
    }

    sl_status rc = sl_registry_open(&work.registry, NULL, err);
    if (rc == SL_OK)
        rc = choose(&work, err);
    if (rc == SL_OK)
        rc = stop_and_tell(&work, err);
    sl__buffer_free(&work.ids);
    sl_registry_close(work.registry);
    return rc;
}

const struct sl__subcommand sl__kept_stop_command = {
    .name = "kept stop",
    .operands = "[ID...]",
    .summary = "Destroy kept sandboxes",
    .details = "An entry is dropped only once its sandbox is known to be gone. One that is\n"
               "entered is refused.\n",
    .flags = (const struct sl__flag *const[]){&all_flag, &forget_flag, &sl__json_flag, NULL},
    .most_operands = SIZE_MAX,
    .run = stop,
};
