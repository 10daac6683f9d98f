#include "providers/plugin/install.h"

#include "formats/host_file.h"
#include "formats/utf8.h"
#include "guest/remove.h"
#include "guest/unpack.h"
#include "providers/plugin/files.h"
#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "runtime/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static sl_status fail_on(const char *path, int errnum, sl_error *err)
{
    return sl__fail_errno(err, SL_EPLUGIN_INSTALL, errnum, "%s", path);
}

/* Under the lock, these two are ours or a dead process's. */
static void clear_litter(void *context)
{
    const struct sl__store_change *change = context;

    sl__remove_tree(change->stage);
    sl__remove_tree(change->bin);
}

static sl_status lock_store(void *context, sl_error *err)
{
    struct sl__store_change *change = context;
    int errnum = sl__make_parents(change->store);

    if (errnum || (mkdir(change->store, 0700) != 0 && errno != EEXIST))
        return fail_on(change->store, errnum ? errnum : errno, err);

    int lock = open(change->store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail_on(change->store, errno, err);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return sl_fail(err, SL_EPLUGIN_INSTALL, "another sandloop is changing %s", change->store);
    }
    change->lock = lock;
    clear_litter(change);
    return mkdir(change->stage, 0755) == 0 ? SL_OK : fail_on(change->stage, errno, err);
}

sl_status sl__change_begin(struct sl__store_change *change, struct sl__arena *arena, sl_error *err)
{
    *change = (struct sl__store_change){arena, sl__store_path(arena), .lock = -1};
    if (!change->store)
        return arena->failed ? sl__no_memory(err)
                             : sl_fail(err, SL_EPLUGIN_INSTALL,
                                       "there is no state folder: set SANDLOOP_STATE or HOME");
    change->stage = sl__arena_printf(arena, "%s/.stage", change->store);
    change->bin = sl__arena_printf(arena, "%s/.bin", change->store);
    return arena->failed ? sl__no_memory(err) : sl__offload_step(lock_store, change, err);
}

static sl_status resolve_source(void *context, sl_error *err)
{
    struct sl__store_change *change = context;
    char path[PATH_MAX];

    if (!realpath(change->plugin.source, path))
        return fail_on(change->plugin.source, errno, err);
    if (sl__utf8_span(sl__text(path)) < strlen(path))
        return sl_fail(err, SL_EPLUGIN_INSTALL, "the plugin's path is not UTF-8");

    char *slash = strrchr(path, '/');
    if (sl__same(slash, "/" SL__PLUGIN_MANIFEST))
        *slash = '\0';
    change->plugin.source = sl__arena_string(change->arena, path);
    return change->plugin.source ? SL_OK : sl__no_memory(err);
}

static sl_status copy_files(struct sl__store_change *change, sl_error *err)
{
    struct sl__installed *plugin = &change->plugin;
    struct sl__sha256 digest;

    plugin->folder = sl__arena_printf(change->arena, "%s/" SL__PLUGIN_FILES, change->stage);
    if (!plugin->folder)
        return sl__no_memory(err);

    sl_status rc = sl__plugin_files(&digest, plugin->source, plugin->folder, err);
    if (rc != SL_OK)
        return rc;
    plugin->sha256 = sl__arena_string(change->arena, digest.text);
    return sl__plugin_manifest_load(&plugin->manifest, plugin->folder, change->arena, err);
}

sl_status sl__change_stage(struct sl__store_change *change, const char *source, bool link,
                           sl_error *err)
{
    struct sl__installed *plugin = &change->plugin;

    plugin->source = source;

    /* The manifest is read in the source too, so that a folder that is no plugin is not copied. */
    sl_status rc = sl__offload_step(resolve_source, change, err);
    if (rc == SL_OK)
        rc = sl__plugin_manifest_load(&plugin->manifest, plugin->source, change->arena, err);
    plugin->folder = plugin->source;
    if (rc == SL_OK && !link)
        rc = copy_files(change, err);
    if (rc != SL_OK)
        return rc;
    plugin->name = plugin->manifest.driver.name;
    plugin->home = sl__arena_printf(change->arena, "%s/%s", change->store, plugin->name);
    return change->arena->failed ? sl__no_memory(err) : SL_OK;
}

/* Returns 0 or an errno. */
static int write_record(const char *path, const struct sl__installed *plugin)
{
    struct sl__buffer text = {0};
    struct sl__json_writer json = {.out = &text, .pretty = true};

    sl__json_begin_object(&json, NULL);
    sl__json_int(&json, "format", SL__PLUGIN_RECORD_FORMAT);
    sl__json_string(&json, "source", plugin->source);
    sl__json_bool(&json, "linked", !plugin->sha256);
    sl__json_string(&json, "sha256", plugin->sha256);
    sl__json_end_object(&json);
    sl__buffer_puts(&text, "\n");

    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    int errnum = file < 0 ? errno : sl__write_fully(file, sl__buffer_bytes(&text));
    if (file >= 0 && close(file) != 0 && !errnum)
        errnum = errno;
    if (text.status != SL_OK)
        errnum = ENOMEM;
    sl__buffer_free(&text);
    return errnum;
}

static sl_status move_to_bin(void *context, sl_error *err)
{
    const struct sl__store_change *change = context;

    if (rename(change->plugin.home, change->bin) != 0 && errno != ENOENT)
        return fail_on(change->plugin.home, errno, err);
    return SL_OK;
}

static sl_status put_in_place(void *context, sl_error *err)
{
    struct sl__store_change *change = context;
    const char *home = change->plugin.home;
    const char *record = sl__arena_printf(change->arena, "%s/" SL__PLUGIN_RECORD, change->stage);
    int errnum = record ? write_record(record, &change->plugin) : ENOMEM;
    sl_status rc = errnum ? fail_on(change->stage, errnum, err) : move_to_bin(change, err);

    if (rc == SL_OK && rename(change->stage, home) != 0) {
        rc = fail_on(home, errno, err);
        rename(change->bin, home);
    }
    return rc;
}

sl_status sl__change_commit(struct sl__store_change *change, sl_error *err)
{
    return sl__offload_step(put_in_place, change, err);
}

sl_status sl__change_remove(struct sl__store_change *change, const char *home, sl_error *err)
{
    change->plugin.home = home;
    return sl__offload_step(move_to_bin, change, err);
}

void sl__change_end(struct sl__store_change *change)
{
    if (change->lock < 0)
        return;
    sl__offload(clear_litter, change);
    sl__unlock_and_close(change->lock);
}
