#include "agent/venue.h"

#include "runtime/error.h"
#include "runtime/pairs.h"
#include "runtime/task.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_WORKDIR "/workspace"
#define BORROWED_OBJECTS "/.sandloop-objects"

enum {
    CREATE_MS = 10 * 60 * 1000, /* which may include pulling an image */
    OWN_MOUNTS = 3,
};

struct sharing {
    struct sl__session *session;
    const char *objects; /* NULL if they cannot be borrowed */
};

enum sl__venue_kind sl__venue_kind(const sl_provider *provider, bool isolated)
{
    const sl_provider_info *info = sl_provider_describe(provider);

    if (isolated)
        return SL__VENUE_ISOLATED;
    if (info->capabilities & SL_CAN_MOUNTS)
        return SL__VENUE_MOUNTED;
    return sl__same(sl__pairs_get(info->facts, "isolation"), "none") ? SL__VENUE_OPEN
                                                                     : SL__VENUE_ISOLATED;
}

/* Objects that are themselves borrowed, or closed to other users, are copied instead. */
static sl_status prepare_mounts(void *context, sl_error *err)
{
    struct sharing *sharing = context;
    struct sl__git *git = sharing->session->git;
    const char *mount_point = sl__session_path(sharing->session, "tree/.git");
    struct stat status;

    if (stat(sharing->objects, &status) != 0 || !(status.st_mode & S_IROTH) ||
        access(sl__git_printf(git, "%s/info/alternates", sharing->objects), F_OK) == 0)
        sharing->objects = NULL;
    if (mkdir(mount_point, 0755) != 0)
        return sl__fail_errno(err, sl__file_status(errno), errno, "make %s", mount_point);
    return SL_OK;
}

/* Where mounts keep their owner, what another user wrote would not be ours to remove. */
static void choose_user(sl_sandbox_opts *opts, const sl_provider *provider, struct sl__git *git)
{
    sl_sandbox_opts as_us = *opts;

    if (opts->user || geteuid() == 0)
        return;
    as_us.user = sl__git_printf(git, "%u:%u", (unsigned)geteuid(), (unsigned)getegid());
    if (sl_sandbox_check(provider, &as_us, NULL) == SL_OK)
        *opts = as_us;
}

/* The git directory is a mount of its own, so on the host the tree is no repository. */
static sl_status add_mounts(sl_sandbox_opts *opts, struct sl__workspace *space,
                            struct sl__session *session, sl_error *err)
{
    struct sl__git *git = session->git;
    struct sharing sharing = {session, sl__git_printf(git, "%s/objects", git->common)};
    const char *workdir = opts->workdir ? opts->workdir : USUAL_WORKDIR;
    sl_mount *mounts = sl__arena_alloc(git->arena, OWN_MOUNTS + opts->mount_count, sizeof *mounts);
    size_t count = 0;

    if (!mounts)
        return sl__no_memory(err);

    sl_status rc = sl__offload_status(prepare_mounts, &sharing, err);
    space->tree = workdir;
    space->objects = sharing.objects ? BORROWED_OBJECTS : NULL;
    mounts[count++] = (sl_mount){session->tree, workdir, SL_MOUNT_WRITABLE};
    mounts[count++] =
        (sl_mount){session->gitdir, sl__git_printf(git, "%s/.git", workdir), SL_MOUNT_WRITABLE};
    if (sharing.objects)
        mounts[count++] = (sl_mount){sharing.objects, BORROWED_OBJECTS};
    for (size_t i = 0; opts->mounts && i < opts->mount_count; i++)
        mounts[count++] = opts->mounts[i];
    opts->mounts = mounts;
    opts->mount_count = count;
    return rc == SL_OK ? sl__git_status(git, err) : rc;
}

sl_status sl__venue_open(struct sl__workspace *space, enum sl__venue_kind kind,
                         sl_provider *provider, sl_sandbox_opts opts, struct sl__session *session,
                         const char *branch, sl_error *err)
{
    struct sl__git *git = session->git;
    bool alone = kind == SL__VENUE_ISOLATED && opts.mount_count == 0;
    sl_status rc = SL_OK;

    *space = (struct sl__workspace){git->arena, .phase = "setup", .base = session->base,
                                    .start = session->start};
    if (kind == SL__VENUE_MOUNTED) {
        rc = add_mounts(&opts, space, session, err);
        choose_user(&opts, provider, git);
    } else if (kind == SL__VENUE_OPEN) {
        space->tree = session->tree;
        space->gitdir = session->gitdir;
        space->objects = sl__git_printf(git, "%s/objects", git->common);
    }
    if (rc == SL_OK)
        rc = sl_sandbox_open(&space->box, provider, &opts, sl_after_ms(CREATE_MS), err);
    if (rc != SL_OK)
        return rc;
    sl__workspace_exclude_mounts(space, &opts);
    return sl__workspace_check_out(space, git, branch, alone, err);
}
