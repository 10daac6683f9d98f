/* The host's folders that a sandbox asked for. */
#include "guest/unpack.h"
#include "outbox.h"
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A user namespace in which this owner is the unprivileged user, or -1. */
static int make_mapping(uid_t uid, gid_t gid)
{
    char path[64];
    pid_t holder = fork_into(CLONE_NEWUSER);

    if (holder == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sleep(60);
        _exit(0);
    }
    if (holder < 0)
        return -1;
    snprintf(path, sizeof path, "/proc/%d/ns/user", holder);
    bool mapped = map_ids(holder, uid, gid, UNPRIVILEGED_ID, UNPRIVILEGED_ID);
    int mapping = mapped ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    return mapping;
}

/* Make the tree's owner look like the sandbox's user, as it does when that owner runs sandloop. */
static bool map_owner(const struct tree *tree)
{
    static struct {
        uid_t uid;
        gid_t gid;
        int fd;
    } last = {.fd = -1};
    struct stat status;

    if (fstat(tree->detached, &status) != 0)
        return false;
    if (last.fd < 0 || last.uid != status.st_uid || last.gid != status.st_gid) {
        close_if_open(&last.fd);
        last.uid = status.st_uid;
        last.gid = status.st_gid;
        last.fd = make_mapping(last.uid, last.gid);
    }
    return last.fd >= 0 && set_mount_attributes(tree->detached, "", ATTRIBUTE_MAP_IDS, last.fd);
}

static bool clone_tree(const struct plan *plan, struct tree *tree, bool map_owners)
{
    uint64_t attributes =
        ATTRIBUTE_NO_SETUID | ATTRIBUTE_NO_DEVICES | (tree->writable ? 0 : ATTRIBUTE_READ_ONLY);

    tree->detached = clone_mounts(tree->source);
    if (tree->detached < 0 || !set_mount_attributes(tree->detached, "", attributes, -1))
        return refuse(plan->channel, SL__REFUSED_OPTION, "mount %s", tree->source);
    /* Unmapped, a read-only tree still shows whatever anyone may read. */
    if (map_owners && !map_owner(tree) && tree->writable)
        return refuse(plan->channel, SL__REFUSED_OPTION,
                      "mount %s writable (for root, its file system must support id mapping)",
                      tree->source);
    return true;
}

bool clone_trees(struct plan *plan, bool map_owners)
{
    for (struct tree *tree = plan->trees; tree < plan->trees + plan->tree_count; tree++) {
        if (tree->detached < 0 && !clone_tree(plan, tree, map_owners))
            return false;
    }
    return true;
}

static bool make_mount_point(const struct tree *tree, const char *target)
{
    struct stat status;

    errno = sl__make_parents(target);
    if (errno || fstat(tree->detached, &status) != 0)
        return false;
    int made = S_ISDIR(status.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0);
    return made == 0 || errno == EEXIST;
}

bool attach_tree(const struct plan *plan, const struct tree *tree, const char *target)
{
    return (make_mount_point(tree, target) && attach_mounts(tree->detached, target)) ||
           refuse(plan->channel, SL__REFUSED_OPTION, "mount %s at %s", tree->source, target);
}
