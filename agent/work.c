#include "agent/work.h"

#include "runtime/error.h"

#include <sandloop/files.h>

enum {
    MOST_OTHERS = 100
};

static const char *ref_of(struct sl__git *git, const char *branch)
{
    return sl__git_printf(git, "refs/heads/%s", branch);
}

static bool is_checked_out(struct sl__git *git, const char *branch)
{
    sl_bytes facts =
        sl__git_bytes(git, SL_WORDS("worktree", "list", "--porcelain", "-z"), (sl_bytes){0});
    const char *sought = sl__git_printf(git, "branch refs/heads/%s", branch);

    for (const char *fact; (fact = sl__next_item(&facts));) {
        if (sl__same(fact, sought))
            return true;
    }
    return false;
}

sl_status sl__work_want(struct sl__work *work, const char *branch, sl_error *err)
{
    struct sl__git *git = work->session->git;
    bool is_name = *branch != '-' && !sl__same(branch, "HEAD") &&
                   sl__git_try(git, SL_WORDS("check-ref-format", ref_of(git, branch)));
    bool is_taken = is_name && is_checked_out(git, branch);

    work->wanted = branch;
    work->wanted_at = is_name ? sl__or_empty(sl__git_resolve(git, ref_of(git, branch), "")) : "";

    sl_status rc = sl__git_status(git, err);
    if (rc == SL_OK && !is_name)
        return sl_fail(err, SL_EINVAL, "`%s` cannot be the name of a branch", branch);
    if (rc == SL_OK && is_taken) {
        rc = sl_fail(err, SL_EINVAL, "the branch %s is checked out", branch);
        sl__error_suggest(err, "Name another, or choose the strategy merge-to-head.");
    }
    return rc;
}

/* A branch that is called "sandloop" leaves no room for a folder of that name. */
static const char *own_branch(struct sl__work *work)
{
    struct sl__git *git = work->session->git;

    if (!work->own) {
        bool is_taken = sl__git_resolve(git, "refs/heads/sandloop", "") != NULL;
        const char *own =
            sl__git_printf(git, "sandloop%c%s", is_taken ? '-' : '/', work->session->id);

        work->own = git->failure.status == SL_OK ? own : NULL;
    }
    return sl__or_empty(work->own);
}

/* After a crash, say, the user may have gone on working there. */
static bool is_taken_over(struct sl__git *git, const char *branch)
{
    const char *ref = ref_of(git, branch);

    if (!sl__git_resolve(git, ref, ""))
        return false;

    const char *last = sl__git(git, SL_WORDS("log", "--walk-reflogs", "-1", "--no-show-signature",
                                             "--format=%gs", ref, "--"));
    return !sl__same(last, "sandloop") || is_checked_out(git, branch);
}

static const char *move_own(struct sl__work *work, const char *tip)
{
    struct sl__git *git = work->session->git;

    while (is_taken_over(git, own_branch(work)))
        work->own = sl__git_printf(git, "%s-more", work->own);
    sl__git(git, SL_WORDS("update-ref", "--create-reflog", "-m", "sandloop",
                          ref_of(git, own_branch(work)), tip));
    return own_branch(work);
}

/* Returns why it cannot, or NULL. Nothing on the branch may be lost but what we put there. */
static const char *move_wanted(struct sl__work *work, const char *tip)
{
    struct sl__git *git = work->session->git;
    const char *ref = ref_of(git, work->wanted);

    if (is_checked_out(git, work->wanted))
        return "it has been checked out";
    if (!sl__git_is_ancestor(git, work->session->base, tip))
        return "the agent rewrote its history";
    if (!sl__git_try(git, SL_WORDS("update-ref", "-m", "sandloop", ref, tip, work->wanted_at)))
        return sl__git_printf(git, "%s", git->complaint);
    work->wanted_at = tip;
    return NULL;
}

static void move_branch(struct sl__work *work, const char *head, const char *files)
{
    struct sl__session *session = work->session;
    struct sl__git *git = session->git;
    bool is_untouched =
        sl__same(head, session->base) && sl__git_same_files(git, files, session->start);
    const char *tip = sl__git_same_files(git, head, files) ? head : files;

    if (is_untouched && !work->branch && !work->wanted)
        return;

    const char *refusal = work->wanted && !work->refusal ? move_wanted(work, tip) : work->refusal;
    const char *branch = work->wanted && !refusal ? work->wanted : move_own(work, tip);
    if (git->failure.status != SL_OK)
        return;
    work->refusal = refusal;
    work->branch = branch;
    work->head = head;
    work->tip = tip;
}

const char *sl__work_other_branch(struct sl__work *work, size_t index)
{
    return sl__git_printf(work->session->git, "%s-%zu", own_branch(work), index + 1);
}

static void move_others(struct sl__work *work, const char *const *others, size_t count)
{
    struct sl__git *git = work->session->git;

    for (size_t i = 0; i < SL_MAX(count, work->others); i++) {
        const char *ref = ref_of(git, sl__work_other_branch(work, i));

        if (i < count)
            sl__git(git, SL_WORDS("update-ref", "-m", "sandloop", ref, others[i]));
        else
            sl__git(git, SL_WORDS("update-ref", "-d", ref));
    }
    if (git->failure.status == SL_OK)
        work->others = count;
}

/* A bundle may have been made by the agent, so only ids are taken from it, and only those of
 * commits that have all of their history and files. */
static const char *checked_commit(struct sl__work *work, const char *line)
{
    struct sl__git *git = work->session->git;
    const char *id =
        sl__git_printf(git, "%.*s^{commit}", (int)strspn(line, "0123456789abcdef"), line);

    id = sl__git(git, SL_WORDS("rev-parse", "--verify", id));
    sl__git(git, SL_WORDS("rev-list", "--objects", "--quiet", id, "--not", work->session->base));
    return id;
}

static sl_status take_bundle(struct sl__work *work, const char *path, sl_error *err)
{
    struct sl__git *git = work->session->git;
    const char *others[MOST_OTHERS];
    const char *files = "";
    size_t count = 0;

    for (const char *line = sl__git(git, SL_WORDS("bundle", "unbundle", path)); *line;) {
        size_t size = strcspn(line, "\n");
        size_t id_size = strcspn(line, " \n");

        if (sl__bytes_equal((sl_bytes){line + id_size, size - id_size}, sl__text(" refs/work")))
            files = *files ? files : checked_commit(work, line);
        else if (count < MOST_OTHERS)
            others[count++] = checked_commit(work, line);
        line += size + (line[size] ? 1 : 0);
    }
    move_branch(work,
                sl__git(git, SL_WORDS("rev-parse", "--verify", sl__git_printf(git, "%s^", files))),
                files);
    move_others(work, others, count);
    return sl__git_status(git, err);
}

sl_status sl__work_save(struct sl__work *work, struct sl__workspace *space, sl_error *err)
{
    const char *path;

    sl_status rc = sl__workspace_bundle(&path, space, err);
    if (rc == SL_OK && space->box) {
        const char *copy = sl__session_path(work->session, "bundle");

        rc = sl_copy_out(space->box, path, copy, NULL, SL_FOREVER, err);
        path = copy;
    }
    if (rc == SL_OK && space->left_out)
        sl__brief_note(work->brief, "git could not take every file: %s", space->left_out);
    return rc == SL_OK ? take_bundle(work, path, err) : rc;
}

sl_status sl__work_salvage(struct sl__work *work, sl_error *err)
{
    struct sl__session *session = work->session;
    struct sl__workspace space = {
        .arena = session->git->arena,
        .git = session->git,
        .tree = session->tree,
        .gitdir = session->gitdir,
        .objects = sl__git_printf(session->git, "%s/objects", session->git->common),
        .scratch = sl__session_path(session, "scratch"),
        .base = session->base,
        .start = session->start,
    };
    sl_status rc = sl__work_save(work, &space, err);

    if (rc != SL_OK)
        sl__error_suggest(err,
                          "Its files are in %s. Copy what you need, but do not run git there, "
                          "since the agent may have configured it.",
                          session->tree);
    return rc;
}

void sl__work_drop_branch(struct sl__work *work)
{
    struct sl__git *git = work->session->git;

    if (sl__git_try(git, SL_WORDS("update-ref", "-d", ref_of(git, work->branch), work->tip)))
        work->branch = NULL;
    sl__git_status(git, NULL); /* a branch too many is no failure */
}

static sl_status recover_one(struct sl__git *git, const char *id, const struct sl__brief *brief,
                             sl_error *err)
{
    struct sl__session session;
    struct sl__work work = {&session, brief};
    enum sl__session_state state;

    sl_status rc = sl__session_adopt(&state, &session, git, id, err);
    if (rc == SL_ETIMEDOUT || rc == SL_EFILE_NOT_FOUND || rc == SL_EFILE_DENIED)
        return SL_OK; /* it is in use, has just ended, or is another user's */
    if (rc == SL_OK && state == SL__SESSION_WORKING)
        rc = sl__work_salvage(&work, err);
    for (size_t i = work.branch ? 0 : 1; i <= work.others; i++)
        sl__brief_note(brief, "the work of an agent that was cut off is on the branch %s",
                       i == 0 ? work.branch : sl__work_other_branch(&work, i - 1));
    if (rc == SL_OK && state == SL__SESSION_UNKNOWN)
        sl__brief_note(brief, "%s was written by a later version of sandloop, and is left as it is",
                       session.folder);
    if (rc == SL_OK && (state == SL__SESSION_WORKING || state == SL__SESSION_EMPTY))
        rc = sl__session_discard(&session, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "recover %s", id);
    sl__session_close(&session);
    return rc;
}

sl_status sl__work_recover(struct sl__git *git, const struct sl__brief *brief, sl_error *err)
{
    const char *const *ids;
    sl_status first = sl__session_list(&ids, git, err);

    for (ids = first == SL_OK ? ids : NULL; ids && *ids; ids++) {
        sl_error failure;

        if (recover_one(git, *ids, brief, &failure) != SL_OK && first == SL_OK)
            first = sl__error_copy(err, &failure);
    }
    return first;
}
