#include "sandbox/keep/registry.h"

#include "formats/host_file.h"
#include "formats/utf8.h"
#include "guest/remove.h"
#include "guest/unpack.h"
#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "runtime/task.h"
#include "sandbox/arguments.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE "lock"

/* What is on its way in or out has a name that starts so. Whoever works on it shares a lock on the
 * registry's folder, so with that lock free it is a dead process's litter. */
#define IN_TRANSIT ".sandloop-"

enum {
    ID_LENGTH = 12
};

sl_kept_id sl__kept_id_of(const char *token)
{
    sl_kept_id id;

    snprintf(id.text, sizeof id.text, "%.*s", ID_LENGTH, token);
    return id;
}

struct sl__kept_path sl__kept_path(const sl_registry *registry, const char *entry, const char *file)
{
    struct sl__kept_path path;

    snprintf(path.text, sizeof path.text, "%s/%.60s%s%.60s", registry->folder, entry,
             file ? "/" : "", file ? file : "");
    return path;
}

static sl_status fail_in(const sl_registry *registry, int errnum, sl_error *err)
{
    sl__fail_errno(err, SL_EKEPT, errnum, "use the registry %s", registry->folder);
    sl__error_suggest(err, "Check its rights and free space, or set SANDLOOP_STATE to a folder.");
    return SL_EKEPT;
}

static sl_status locate(sl_registry *out, const char *folder, sl_error *err)
{
    static const char *const homes[][2] = {
        {"SANDLOOP_STATE", "/kept"},
        {"XDG_STATE_HOME", "/sandloop/kept"},
        {"HOME", "/.local/state/sandloop/kept"},
    };
    const char *suffix = "";
    char current[PATH_MAX] = "";

    for (size_t i = 0; i < SL_COUNT(homes) && !(folder && *folder); i++) {
        folder = getenv(homes[i][0]);
        suffix = homes[i][1];
    }
    if (!folder || !*folder)
        return sl_fail(err, SL_EKEPT, "there is no state folder: set SANDLOOP_STATE or HOME");
    if (*folder != '/' && !getcwd(current, sizeof current))
        return sl__fail_errno(err, SL_EKEPT, errno, "find the folder %s", folder);
    if ((size_t)snprintf(out->folder, sizeof out->folder, "%s%s%s%s", current, *current ? "/" : "",
                         folder, suffix) >= sizeof out->folder)
        return sl_fail(err, SL_ELIMIT, "the path of the registry is too long");
    if (sl__utf8_span(sl__text(out->folder)) < strlen(out->folder)) /* it goes into labels */
        return sl_fail(err, SL_EKEPT, "the path of the registry is not UTF-8: set SANDLOOP_STATE");
    return SL_OK;
}

static void clear_litter(void *context)
{
    const sl_registry *registry = context;
    DIR *folder = opendir(registry->folder);

    if (!folder)
        return;
    if (flock(dirfd(folder), LOCK_EX | LOCK_NB) == 0) {
        for (const struct dirent *child; (child = readdir(folder));) {
            if (strncmp(child->d_name, IN_TRANSIT, strlen(IN_TRANSIT)) == 0)
                sl__remove_tree(sl__kept_path(registry, child->d_name, NULL).text);
        }
        flock(dirfd(folder), LOCK_UN); /* a fork of the host may have the descriptor too */
    }
    closedir(folder);
}

sl_status sl_registry_open(sl_registry **out, const char *folder, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_registry *registry = malloc(sizeof *registry);
    sl_status rc = registry ? sl__require_task(err) : sl__no_memory(err);
    if (rc == SL_OK)
        rc = locate(registry, folder, err);
    if (rc != SL_OK) {
        free(registry);
        return rc;
    }
    sl__offload(clear_litter, registry);
    *out = registry;
    return SL_OK;
}

void sl_registry_close(sl_registry *registry)
{
    free(registry);
}

sl_status sl__registry_prepare(void *registry, sl_error *err)
{
    const char *folder = ((const sl_registry *)registry)->folder;
    int errnum = sl__make_parents(folder);

    if (!errnum && ((mkdir(folder, 0700) != 0 && errno != EEXIST) || access(folder, W_OK | X_OK)))
        errnum = errno;
    return errnum ? fail_in(registry, errnum, err) : SL_OK;
}

static bool is_id(const char *name)
{
    return strspn(name, "0123456789abcdef") == ID_LENGTH && !name[ID_LENGTH];
}

sl_status sl__registry_scan(struct sl__buffer *out, const sl_registry *registry, const char *prefix,
                            sl_error *err)
{
    DIR *folder = opendir(registry->folder);

    if (!folder)
        return errno == ENOENT ? SL_OK : fail_in(registry, errno, err);
    for (const struct dirent *child; (child = readdir(folder));) {
        sl_kept_id id = sl__kept_id_of(child->d_name);

        if (is_id(child->d_name) && strncasecmp(id.text, prefix, strlen(prefix)) == 0)
            sl__buffer_append(out, &id, sizeof id);
    }
    closedir(folder);
    return sl__explain(err, out->status);
}

bool sl__registry_lacks(const sl_registry *registry, const char *id)
{
    return access(sl__kept_path(registry, id, NULL).text, F_OK) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

static bool may_have(const char *folder, const char *id)
{
    sl_registry registry;

    return locate(&registry, folder, NULL) == SL_OK && !sl__registry_lacks(&registry, id);
}

bool sl__registry_keeps(const char *folder, const char *token)
{
    sl_kept_id id = sl__kept_id_of(token);

    return is_id(id.text) && (may_have(folder, id.text) || may_have(NULL, id.text));
}

sl_status sl__registry_scratch(int *out, sl_registry *registry, sl_error *err)
{
    struct sl__kept_path path = sl__kept_path(registry, IN_TRANSIT "XXXXXX", NULL);
    sl_status rc = sl__registry_prepare(registry, err);

    *out = rc == SL_OK ? mkostemp(path.text, O_CLOEXEC) : -1;
    if (*out < 0)
        return rc == SL_OK ? fail_in(registry, errno, err) : rc;
    unlink(path.text);
    return SL_OK;
}

/* The registry's folder, with the lock that protects what is in transit; or -1. */
static int begin_transit(char name[32], const sl_registry *registry, const char *id)
{
    int folder = open(registry->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    snprintf(name, 32, IN_TRANSIT "%.*s", ID_LENGTH, id);
    while (folder >= 0 && flock(folder, LOCK_SH) != 0 && errno == EINTR)
        continue;
    return folder;
}

sl_status sl__registry_add(int *lock, sl_registry *registry, const char *id, sl__fill_fn fill,
                           void *context, sl_error *err)
{
    sl_status rc = sl__registry_prepare(registry, err);
    char draft[32];

    *lock = -1;
    if (rc != SL_OK)
        return rc;

    int folder = begin_transit(draft, registry, id);
    if (folder < 0)
        return fail_in(registry, errno, err);
    rc = mkdirat(folder, draft, 0700) == 0 ? sl__registry_hold(lock, registry, draft, err)
                                           : fail_in(registry, errno, err);
    if (rc == SL_OK)
        rc = fill(context, draft, err);
    if (rc == SL_OK && renameat(folder, draft, folder, id) != 0)
        rc = errno == ENOTEMPTY ? sl_fail(err, SL_EKEPT_EXISTS, "the id %s is taken", id)
                                : fail_in(registry, errno, err);
    if (rc == SL_OK)
        fsync(folder); /* not every file system can */
    else
        sl__remove_tree(sl__kept_path(registry, draft, NULL).text);
    sl__unlock_and_close(folder);
    return rc;
}

sl_status sl__registry_drop(const sl_registry *registry, const char *id, sl_error *err)
{
    char remains[32];
    int folder = begin_transit(remains, registry, id);
    int errnum = folder >= 0 && renameat(folder, id, folder, remains) == 0
                     ? sl__remove_tree(sl__kept_path(registry, remains, NULL).text)
                     : errno;

    sl__unlock_and_close(folder);
    return errnum ? fail_in(registry, errnum, err) : SL_OK;
}

/* Unlike flock(), this kind of lock can be asked about without being taken. */
sl_status sl__registry_hold(int *lock, const sl_registry *registry, const char *id, sl_error *err)
{
    struct sl__kept_path path = sl__kept_path(registry, id, LOCK_FILE);

    *lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* The last holder may have dropped the entry in between. */
    if (*lock >= 0 && fcntl(*lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
        access(path.text, F_OK) == 0)
        return SL_OK;

    int errnum = errno;
    sl__unlock_and_close(*lock);
    *lock = -1;
    if (errnum == ENOENT)
        return sl_fail(err, SL_EKEPT_NOT_FOUND, "kept sandbox %s has just been stopped", id);
    if (errnum != EAGAIN)
        return fail_in(registry, errnum, err);
    sl_fail(err, SL_EKEPT, "kept sandbox %s is in use", id);
    sl__error_suggest(err, "Leave it where it is entered, and try again.");
    return SL_EKEPT;
}

bool sl__registry_is_held(const sl_registry *registry, const char *id)
{
    int file = open(sl__kept_path(registry, id, LOCK_FILE).text, O_RDONLY | O_CLOEXEC);
    struct flock probe = {.l_type = F_WRLCK};
    bool held = file >= 0 && fcntl(file, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;

    if (file >= 0)
        close(file);
    return held;
}

sl_status sl__registry_put(int file, sl_bytes bytes, sl_error *err)
{
    int errnum = sl__write_fully(file, bytes);

    return errnum ? sl__fail_errno(err, SL_EKEPT, errnum, "write to the registry") : SL_OK;
}

static sl_status write_in(int folder, const sl_registry *registry, const char *name,
                          sl__write_fn write, void *context, sl_error *err)
{
    static const char draft[] = "draft";
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (file < 0)
        return fail_in(registry, errno, err);

    sl_status rc = write(context, file, err);
    if (rc == SL_OK && (fsync(file) != 0 || renameat(folder, draft, folder, name) != 0))
        rc = fail_in(registry, errno, err);
    close(file);
    if (rc == SL_OK)
        fsync(folder);
    else
        unlinkat(folder, draft, 0);
    return rc;
}

sl_status sl__registry_write(const sl_registry *registry, const char *entry, const char *name,
                             sl__write_fn write, void *context, sl_error *err)
{
    int folder =
        open(sl__kept_path(registry, entry, NULL).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return fail_in(registry, errno, err);

    sl_status rc = write_in(folder, registry, name, write, context, err);
    close(folder);
    return rc;
}
