/* A local sandbox in the making. Its steps return false once they have told the host why. */
#ifndef GUEST_PLAN_H
#define GUEST_PLAN_H

#include "guest.h"
#include "guest/protocol.h"

/* A host folder or file that the sandbox is to see. */
struct tree {
    const char *source;
    const char *target; /* NULL for the root file system */
    bool writable;
    int detached; /* its mounts, once cloned */
};

/* What the launcher keeps of a warm parent's sandbox, to make others inside it. */
struct nest {
    uint64_t number; /* 0 for any other sandbox */
    int user;
    int pids;
    int requests; /* the guests' end of the parent's socket */
};

struct plan {
    int channel;
    const char *unisolated_folder;
    const char *workdir;
    bool as_root;
    bool network;
    uint64_t disk;
    uint64_t memory;
    const char *cgroup;
    bool cgroup_v2;
    sl_bytes filter;
    uint64_t parent_number;
    uint64_t child_of;
    struct nest *nest; /* of that parent; or, if this is to be one, to fill in */
    struct tree trees[SL__MOST_MOUNTS + 1];
    size_t tree_count;
    struct surroundings surroundings;
};

/* Who the sandbox is on the host when root launches it: "nobody". */
enum {
    UNPRIVILEGED_ID = 65534
};

/* cgroup.c: make the cgroup, and open the files of it that the guest needs. */
bool make_cgroup(struct plan *plan);

/* trees.c: clone those not yet cloned. Root does it before the namespaces are made, since it can
 * reach what the sandbox's user cannot. Anyone else can do it only inside them. */
bool clone_trees(struct plan *plan, bool map_owners);
bool attach_tree(const struct plan *plan, const struct tree *tree, const char *target);

/* root.c: look at the host once, and then build a file system and move into it. */
void survey_host(void);
bool enter_new_root(struct plan *plan);

/* isolate.c: start the guest in new namespaces. Returns its pid, or -1. */
pid_t start_isolated(struct plan *plan);

/* As both uid and gid. Safe after vfork(). */
bool take_ids(uid_t id);

/* Map one uid and one gid in the user namespace of `child`, which is 0 for the caller. */
bool map_ids(pid_t child, uid_t uid, gid_t gid, uid_t outer_uid, gid_t outer_gid);

/* nest.c. `become` is the guest, and must not return. */
bool open_nest(struct nest *nest, pid_t first);
void close_nest(struct nest *nest);
pid_t fork_nested(struct plan *plan, void (*become)(struct plan *plan));

/* parent.c: in place of serve(), for a sandbox that holds a warm parent. */
_Noreturn void tend_parent(struct surroundings given);

/* launcher.c: make sandboxes for the host on stdin, until it goes. */
_Noreturn void run_launcher(void);

#endif
