/* An agent's copy of a repository, as a sandbox sees it. Every call waits. */
#ifndef SL_AGENT_WORKSPACE_H
#define SL_AGENT_WORKSPACE_H

#include "agent/git.h"

#define SL_LARGEST_DIFF (64 * SL_MIB)

/* agent/scripts.h tells what the strings are. Those that are NULL have their usual values. */
struct sl__workspace {
    struct sl__arena *arena;
    sl_sandbox *box; /* NULL to work on the host, on what a sandbox has left */
    const char *phase;
    const struct sl__git *git; /* the host's repository; NULL for a plain folder */
    const char *tree;
    const char *gitdir;
    const char *objects;
    const char *scratch;
    const char *excluded;
    const char *base;
    const char *start;

    const char *left_out; /* why files are missing from the last bundle or patch, or NULL */
};

/* Add to `excluded` the mounts that are inside the tree, which are not the agent's work. Does not
 * wait. */
void sl__workspace_exclude_mounts(struct sl__workspace *space, const sl_sandbox_opts *opts);

/* Make the repository, on `branch` at `base`, with the files of `start`. Only their
 * history is copied. With `alone`, a tree that has files already is refused. */
sl_status sl__workspace_check_out(struct sl__workspace *space, struct sl__git *git,
                                  const char *branch, bool alone, sl_error *err);

/* Commit whatever is there, and make that the base. */
sl_status sl__workspace_baseline(struct sl__workspace *space, sl_error *err);

/* Bundle the work. *path is where the bundle is, on the workspace's side.
 * Here and below, SL_EREPOSITORY means that git would not do it. */
sl_status sl__workspace_bundle(const char **path, struct sl__workspace *space, sl_error *err);

/* All changes since the base, in the arena. */
sl_status sl__workspace_patch(sl_bytes *out, struct sl__workspace *space, sl_error *err);

/* A patch that does not fit is SL_ECOMMAND_FAILED. */
sl_status sl__workspace_apply(struct sl__workspace *space, sl_bytes patch, sl_error *err);

#endif
