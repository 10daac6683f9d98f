#include "agent/session.h"

#include "agent/lock.h"
#include "formats/host_file.h"
#include "guest/remove.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ID_PATTERN "YYYYMMDD-HHMMSS-xxxxxx"

struct state_file {
    struct sl__session *session;
    char text[160];
};

struct listing {
    struct sl__git *git;
    const char **ids;
};

static const char *home_of(struct sl__git *git)
{
    return sl__git_printf(git, "%s/sandloop", git->common);
}

static sl_status fail_on(sl_error *err, int errnum, const char *verb, const char *path)
{
    return sl__fail_errno(err, sl__file_status(errnum), errnum, "%s %s", verb, path);
}

const char *sl__session_path(const struct sl__session *session, const char *name)
{
    return sl__git_printf(session->git, "%s/%s", session->folder, name);
}

static sl_status make_home(void *git, sl_error *err)
{
    const char *home = home_of(git);

    return mkdir(home, 0777) == 0 || errno == EEXIST ? SL_OK : fail_on(err, errno, "make", home);
}

sl_status sl__repository_lock(int *out, struct sl__git *git, sl_error *err)
{
    return sl__lock_take(out, git->common, sl_after_ms(SL_GIT_MS), err);
}

static sl_status name(struct sl__session *session, struct sl__git *git, const char *id,
                      sl_error *err)
{
    *session = (struct sl__session){git, sl__arena_string(git->arena, id), .lock = -1};
    session->folder = sl__git_printf(git, "%s/%s", home_of(git), id);
    session->tree = sl__session_path(session, "tree");
    session->gitdir = sl__session_path(session, "git");
    if (!git->arena->failed)
        return SL_OK;
    session->folder = NULL;
    return sl__no_memory(err);
}

/* The sandbox may run as any user, and only ours can get through the outer folder. */
static sl_status make_folders(void *context, sl_error *err)
{
    struct sl__session *session = context;
    const char *inner[] = {session->tree, session->gitdir};

    if (mkdir(session->folder, 0700) != 0) {
        sl_status rc = fail_on(err, errno, "make", session->folder);

        session->folder = NULL;
        return rc;
    }
    for (size_t i = 0; i < SL_COUNT(inner); i++) {
        if (mkdir(inner[i], 0700) != 0 || chmod(inner[i], 0777) != 0)
            return fail_on(err, errno, "make", inner[i]);
    }
    return SL_OK;
}

sl_status sl__session_open(struct sl__session *session, struct sl__git *git, sl_error *err)
{
    char id[sizeof ID_PATTERN] = "";
    struct sl__token token;
    time_t now = time(NULL);
    struct tm utc;

    sl_status rc = sl__token_make(&token, err);
    if (rc == SL_OK)
        rc = sl__offload_status(make_home, git, err);
    if (rc != SL_OK)
        return rc;

    size_t size = strftime(id, sizeof id, "%Y%m%d-%H%M%S-", gmtime_r(&now, &utc));
    memcpy(id + size, token.text, sizeof id - 1 - size);
    rc = name(session, git, id, err);
    if (rc == SL_OK)
        rc = sl__offload_status(make_folders, session, err);
    return rc == SL_OK ? sl__lock_take(&session->lock, session->folder, 0, err) : rc;
}

static int is_id(const struct dirent *entry)
{
    size_t size = strspn(entry->d_name, "0123456789abcdef-");

    return size == strlen(ID_PATTERN) && !entry->d_name[size];
}

static sl_status read_ids(void *context, sl_error *err)
{
    struct listing *listing = context;
    struct sl__arena *arena = listing->git->arena;
    struct dirent **entries = NULL;
    int count = scandir(home_of(listing->git), &entries, is_id, alphasort);

    if (count < 0 && errno != ENOENT)
        return fail_on(err, errno, "list", home_of(listing->git));
    listing->ids = sl__arena_alloc(arena, (size_t)SL_MAX(count, 0) + 1, sizeof *listing->ids);
    for (int i = 0; i < count; i++) {
        if (listing->ids)
            listing->ids[i] = sl__arena_string(arena, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return arena->failed ? sl__no_memory(err) : SL_OK;
}

sl_status sl__session_list(const char *const **out, struct sl__git *git, sl_error *err)
{
    struct listing listing = {git};
    sl_status rc = sl__offload_status(read_ids, &listing, err);

    *out = listing.ids;
    return rc;
}

static sl_status read_state(void *context, sl_error *err)
{
    struct state_file *file = context;
    int fd = openat(file->session->lock, "state", O_RDONLY | O_CLOEXEC);
    int failure = fd < 0 || read(fd, file->text, sizeof file->text - 1) < 0 ? errno : 0;

    if (fd >= 0)
        close(fd);
    if (failure && failure != ENOENT)
        return fail_on(err, failure, "read the state of", file->session->folder);
    return SL_OK;
}

sl_status sl__session_adopt(enum sl__session_state *state, struct sl__session *session,
                            struct sl__git *git, const char *id, sl_error *err)
{
    struct state_file file = {session};
    char base[65];
    char start[65];

    sl_status rc = name(session, git, id, err);
    if (rc == SL_OK)
        rc = sl__lock_take(&session->lock, session->folder, 0, err);
    if (rc == SL_OK)
        rc = sl__offload_status(read_state, &file, err);

    *state = *file.text ? SL__SESSION_UNKNOWN : SL__SESSION_EMPTY;
    if (sl__same(file.text, "1 kept\n")) {
        *state = SL__SESSION_KEPT;
    } else if (sscanf(file.text, "1 %64[0-9a-f] %64[0-9a-f]", base, start) == 2) {
        *state = SL__SESSION_WORKING;
        session->base = sl__git_printf(git, "%s", base);
        session->start = sl__git_printf(git, "%s", start);
    }
    return rc;
}

static sl_status write_state(void *context, sl_error *err)
{
    const struct state_file *file = context;
    int folder = file->session->lock;
    int fd = openat(folder, "state.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int failure = fd < 0 ? errno : sl__write_fully(fd, sl__text(file->text));

    if (!failure && (fsync(fd) != 0 || renameat(folder, "state.new", folder, "state") != 0 ||
                     fsync(folder) != 0))
        failure = errno;
    if (fd >= 0)
        close(fd);
    return failure ? fail_on(err, failure, "write the state of", file->session->folder) : SL_OK;
}

sl_status sl__session_record(struct sl__session *session, enum sl__session_state state,
                             sl_error *err)
{
    struct state_file file = {session, "1 kept\n"};

    if (state == SL__SESSION_WORKING)
        snprintf(file.text, sizeof file.text, "1 %s %s\n", session->base, session->start);
    return sl__offload_status(write_state, &file, err);
}

/* The state goes first, or half a folder could be taken for the agent's work. */
static sl_status remove_folder(void *context, sl_error *err)
{
    const struct sl__session *session = context;
    int failure = 0;

    if (session->lock >= 0 && unlinkat(session->lock, "state", 0) != 0 && errno != ENOENT)
        failure = errno;
    if (!failure)
        failure = sl__remove_tree(session->folder);
    return failure ? fail_on(err, failure, "remove", session->folder) : SL_OK;
}

sl_status sl__session_discard(struct sl__session *session, sl_error *err)
{
    return session->folder ? sl__offload_status(remove_folder, session, err) : SL_OK;
}

void sl__session_close(struct sl__session *session)
{
    if (session->git)
        sl__lock_release(&session->lock);
}
