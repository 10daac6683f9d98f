#include "agent/checkout.h"

#include "agent/review.h"

#include <sandloop/runtime.h>

#define BEFORE "refs/sandloop/before"

static const sl_bytes no_input;

const char *sl__checkout_branch(struct sl__git *git)
{
    const char *ref = sl__or_empty(sl__git_try(git, SL_WORDS("symbolic-ref", "--quiet", "HEAD")));

    return strncmp(ref, "refs/heads/", strlen("refs/heads/")) == 0 ? ref + strlen("refs/heads/")
                                                                   : "";
}

bool sl__checkout_is_merging(struct sl__git *git)
{
    return sl__git_resolve(git, "MERGE_HEAD", "") ||
           sl__git_bytes(git, SL_WORDS("ls-files", "--unmerged"), no_input).size > 0;
}

/* The session's index is left with those files. It starts as a copy of the user's, which knows what
 * has been added, and which files need not be read again. */
const char *sl__checkout_snapshot(struct sl__session *session, const char *head)
{
    struct sl__git *git = session->git;
    const char *index = sl__session_path(session, "index");

    sl_shield_enter(); /* killed, these two would leave the user's index locked */
    sl__git(git, SL_WORDS("read-tree", "-m", "-i", sl__git_printf(git, "--index-output=%s", index),
                          sl__git(git, SL_WORDS("write-tree"))));
    sl_shield_leave();
    git->index = index;
    sl__git(git, SL_WORDS("add", "--all", "--sparse"));

    const char *tree = sl__git(git, SL_WORDS("write-tree"));
    git->index = NULL;
    if (sl__git_same_files(git, head, tree))
        return head;
    return sl__git_commit(git, tree, head, NULL, "Save the checkout's uncommitted changes");
}

/* Merge two commits without touching any file. Returns NULL, or else what stands in the way. */
static const char *merge_trees(const char **tree, struct sl__git *git, const char *ours,
                               const char *theirs)
{
    struct sl__buffer output = {0};

    sl__git_stream(
        git,
        SL_WORDS("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs),
        no_input, sl__collect_output, &output);

    sl_bytes items = sl__buffer_bytes(&output);
    *tree = sl__git_printf(git, "%s", sl__or_empty(sl__next_item(&items)));

    const char *path = sl__next_item(&items);
    const char *obstacle = NULL;
    if (git->failure.status == SL_EREPOSITORY) {
        sl__git_status(git, NULL);
        obstacle = path && *path
                       ? sl__git_printf(git, "it conflicts with other changes to %s", path)
                   : **tree ? "it conflicts with other changes"
                            : sl__git_printf(git, "%s", git->complaint);
    }
    sl__buffer_free(&output);
    return obstacle;
}

/* *merged is the commit that HEAD, which is at `now`, is to move to. */
static const char *merge_commits(const char **merged, const struct sl__work *work, const char *now,
                                 const char *theirs)
{
    struct sl__git *git = work->session->git;
    const char *tree;

    *merged = now;
    if (sl__same(theirs, work->session->base))
        return NULL;
    if (!sl__git_is_ancestor(git, work->session->base, theirs))
        return "the agent rewrote the history that it started from";
    if (!sl__git_is_ancestor(git, work->session->base, now))
        return "the history that the agent started from has been rewritten";
    *merged = theirs;
    if (sl__git_is_ancestor(git, now, theirs))
        return NULL;

    const char *obstacle = merge_trees(&tree, git, now, theirs);
    if (!obstacle)
        *merged = sl__git_commit(git, tree, now, theirs,
                                 sl__git_printf(git, "Merge branch '%s'", work->branch));
    return obstacle;
}

static const char *find_obstacle(const struct sl__work *work, const char *branch)
{
    struct sl__git *git = work->session->git;

    if (!sl__same(branch, sl__checkout_branch(git)))
        return "the checkout has moved to another branch";
    return sl__checkout_is_merging(git) ? "the checkout is in the middle of a merge" : NULL;
}

/* Git makes sure that this overwrites none of the user's changes, before it writes anything. */
static const char *fast_forward(struct sl__git *git, const char *commit)
{
    if (sl__git_try(git, SL_WORDS("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash",
                                  "--no-overwrite-ignore", commit)))
        return NULL;
    return sl__git_printf(git, "%s", git->complaint);
}

const char *sl__checkout_merge(struct sl__work *work, const char *branch)
{
    struct sl__git *git = work->session->git;
    const char *now = sl__git(git, SL_WORDS("rev-parse", "--verify", "HEAD"));
    const char *obstacle = find_obstacle(work, branch);
    const char *merged = now;

    if (!obstacle)
        obstacle = merge_commits(&merged, work, now, work->tip);
    if (!obstacle)
        obstacle = sl__review(git, now, merged);
    return obstacle ? obstacle : fast_forward(git, merged);
}

/* Merge the files of two commits as if both had come straight from those of `start`. */
static const char *merge_files(const char **tree, struct sl__git *git, const char *start,
                               const char *ours, const char *theirs)
{
    ours = sl__git_commit(git, sl__git_printf(git, "%s^{tree}", ours), start, NULL, "Ours");
    theirs = sl__git_commit(git, sl__git_printf(git, "%s^{tree}", theirs), start, NULL, "Theirs");
    return merge_trees(tree, git, ours, theirs);
}

/* Git has no other copy of the uncommitted `files`, so they get a ref unless `tree` has every one
 * of their changes. */
static void back_up(const struct sl__work *work, const char *now, const char *files,
                    const char *tree)
{
    struct sl__git *git = work->session->git;
    const char *both;

    if (sl__same(files, now) ||
        (!merge_files(&both, git, now, files, tree) && sl__same(both, tree)))
        return;
    sl__git(git, SL_WORDS("update-ref", "--create-reflog", "-m", "sandloop", BEFORE, files));
    if (git->failure.status == SL_OK)
        sl__brief_note(work->brief, "the agent has changed what you had not committed. To undo "
                                    "that: git restore --source " BEFORE " FILE");
}

/* The user's index follows HEAD where that changes, and keeps what is staged elsewhere. */
static void move_head(struct sl__git *git, const char *now, const char *merged)
{
    sl_bytes paths =
        sl__git_bytes(git, SL_WORDS("diff-tree", "-r", "-z", "--name-only", now, merged), no_input);

    if (paths.size > 0)
        sl__git_bytes(git,
                      SL_WORDS("--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-",
                               "--pathspec-file-nul", merged),
                      paths);
    if (!sl__same(now, merged))
        sl__git(git, SL_WORDS("update-ref", "-m", "sandloop", "HEAD", merged, now));
}

const char *sl__checkout_update(struct sl__work *work, const char *branch)
{
    struct sl__session *session = work->session;
    struct sl__git *git = session->git;

    if (sl__same(session->start, session->base) && sl__same(work->head, work->tip))
        return sl__checkout_merge(work, branch);

    const char *now = sl__git(git, SL_WORDS("rev-parse", "--verify", "HEAD"));
    const char *obstacle = find_obstacle(work, branch);
    const char *files = obstacle ? now : sl__checkout_snapshot(session, now);
    const char *merged = now;
    const char *tree = "";

    if (!obstacle)
        obstacle = merge_commits(&merged, work, now, work->head);
    if (!obstacle)
        obstacle = merge_files(&tree, git, session->start, files, work->tip);
    if (!obstacle)
        obstacle = sl__review(git, files, tree);
    if (!obstacle) /* what is only in HEAD now is in the files after the next stash or restore */
        obstacle = sl__review(git, now, merged);
    if (obstacle || git->failure.status != SL_OK)
        return obstacle;

    back_up(work, now, files, tree);
    /* Uncommitted work that a sparse checkout left out would be nowhere. */
    git->index = sl__session_path(session, "index");
    bool updated = sl__git_try(git, SL_WORDS("-c", "index.sparse=false", "read-tree", "-m", "-u",
                                             "--no-sparse-checkout", files, tree)) != NULL;
    git->index = NULL;
    if (!updated)
        return sl__git_printf(git, "%s", git->complaint);
    move_head(git, now, merged);
    return NULL;
}
