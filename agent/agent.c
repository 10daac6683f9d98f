/* One agent on one repository, from the start to where its strategy leaves the work. */
#include "agent/checkout.h"
#include "agent/lock.h"
#include "agent/outcome.h"
#include "agent/turns.h"
#include "agent/venue.h"
#include "feedback/mask.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/arguments.h"

#include <sandloop/files.h>

#include <stdlib.h>

struct run {
    sl_agent_result *result;
    sl_provider *provider;
    sl_sandbox_opts sandbox;
    enum sl__venue_kind venue;
    struct sl__brief brief;
    struct sl__git git;
    const char *users_branch; /* the one that was checked out at the start, or "" */
    struct sl__session session;
    struct sl__workspace space;
    struct sl__turns turns;
    struct sl__work work;
    bool folder_is_needed; /* by a kept sandbox, or for work that is nowhere else */
};

const char *sl_strategy_name(sl_strategy strategy)
{
    static const char *const names[] = {NULL, "head", "merge-to-head", "branch"};

    return (size_t)strategy < SL_COUNT(names) ? names[strategy] : NULL;
}

static sl_status choose_strategy(struct run *run, sl_error *err)
{
    const sl_agent_opts *opts = &run->brief.opts;
    bool isolated = run->venue == SL__VENUE_ISOLATED;
    sl_strategy usual = isolated ? SL_STRATEGY_MERGE_TO_HEAD : SL_STRATEGY_HEAD;
    sl_strategy strategy = opts->strategy ? opts->strategy
                           : opts->branch ? SL_STRATEGY_BRANCH
                                          : usual;

    run->result->strategy = strategy;
    if (!sl_strategy_name(strategy))
        return sl_fail(err, SL_EINVAL, "there is no such strategy");
    if (opts->branch && strategy != SL_STRATEGY_BRANCH)
        return sl_fail(err, SL_EINVAL, "a branch's name goes only with the strategy branch");
    if (strategy == SL_STRATEGY_HEAD && isolated) {
        sl_fail(err, SL_EUNSUPPORTED,
                "the strategy head needs mounts, and this sandbox is isolated");
        sl__error_suggest(err, "Choose merge-to-head or branch.");
        return SL_EUNSUPPORTED;
    }
    return SL_OK;
}

static sl_status read_options(struct run *run, const sl_agent_opts *opts, struct sl__arena *arena,
                              sl_error *err)
{
    sl_status rc = sl__brief_make(&run->brief, opts, arena, err);

    opts = &run->brief.opts;
    run->venue = sl__venue_kind(run->provider, opts->isolated);
    if (rc == SL_OK)
        rc = choose_strategy(run, err);
    if (rc == SL_OK)
        rc = sl__opts_read(&run->sandbox, sizeof run->sandbox, opts->sandbox, err);
    if (rc == SL_OK && (unsigned)opts->keep > SL_KEEP_ALL)
        rc = sl_fail(err, SL_EINVAL, "there is no such policy for keeping");
    if (rc == SL_OK)
        rc = sl__require_bytes(opts->prompt, "prompt", err);
    if (rc == SL_OK && opts->keep != SL_KEEP_NONE && !run->sandbox.registry)
        rc = sl_fail(err, SL_EINVAL, "to keep a sandbox, its options must name a registry");
    if (rc == SL_OK)
        rc = sl__brief_network(&run->sandbox, &run->brief, run->provider, arena, err);
    return rc == SL_OK ? sl_sandbox_check(run->provider, &run->sandbox, err) : rc;
}

static sl_status find_start(struct run *run, sl_error *err)
{
    struct sl__session *session = &run->session;
    struct sl__git *git = &run->git;
    const char *branch = run->brief.opts.branch;
    sl_strategy strategy = run->result->strategy;

    if (git->bare && strategy != SL_STRATEGY_BRANCH)
        return sl_fail(err, SL_EINVAL, "%s has no checkout, so the strategy must be branch",
                       git->folder);
    if (strategy == SL_STRATEGY_HEAD && sl__checkout_is_merging(git)) {
        sl_fail(err, SL_EREPOSITORY, "%s is in the middle of a merge", git->folder);
        sl__error_suggest(err,
                          "Finish it or abort it, or start from the last commit with --branch.");
        return SL_EREPOSITORY;
    }

    sl_status rc = branch ? sl__work_want(&run->work, branch, err) : SL_OK;
    if (rc != SL_OK)
        return rc;
    run->users_branch = sl__checkout_branch(git);
    session->base = branch && *run->work.wanted_at ? run->work.wanted_at
                                                   : sl__git_resolve(git, "HEAD", "^{commit}");
    session->start = session->base && strategy == SL_STRATEGY_HEAD
                         ? sl__checkout_snapshot(session, session->base)
                         : session->base;
    run->result->base = session->base;
    rc = sl__git_status(git, err);
    if (rc == SL_OK && !session->base) {
        rc = sl_fail(err, SL_EREPOSITORY, "%s has no commit yet", git->folder);
        sl__error_suggest(err, "Make one: git commit --allow-empty -m Start");
    }
    return rc;
}

static sl_status begin_session(struct run *run, sl_error *err)
{
    sl_error failure;
    int lock;

    sl_status rc = sl__repository_lock(&lock, &run->git, err);
    if (rc == SL_OK && sl__work_recover(&run->git, &run->brief, &failure) != SL_OK &&
        !sl_cancelled())
        sl__brief_note(&run->brief, "%s. %s", failure.message, failure.suggestion);
    if (rc == SL_OK)
        rc = sl__session_open(&run->session, &run->git, err);
    if (rc == SL_OK)
        rc = find_start(run, err);
    sl__lock_release(&lock);
    return rc;
}

static sl_status set_up(struct run *run, sl_error *err)
{
    const char *branch = run->work.wanted ? run->work.wanted : run->users_branch;

    sl_status rc = sl__venue_open(&run->space, run->venue, run->provider, run->sandbox,
                                  &run->session, *branch ? branch : "sandloop", err);
    if (rc == SL_OK && run->venue != SL__VENUE_ISOLATED)
        rc = sl__session_record(&run->session, SL__SESSION_WORKING, err);
    if (rc == SL_OK && run->sandbox.registry)
        sl_sandbox_mark(run->space.box, SL_FOREVER, NULL);
    return rc;
}

static sl_status save_so_far(void *context, sl_error *err)
{
    struct run *run = context;

    run->space.phase = "collect";
    return sl__work_save(&run->work, &run->space, err);
}

/* If git in the sandbox will not gather the work, the host's does, from the bare files. */
static sl_status save_at_last(struct run *run, sl_error *err)
{
    sl_error failure;

    if (save_so_far(run, &failure) == SL_OK)
        return SL_OK;
    if (run->venue == SL__VENUE_ISOLATED) {
        if (sl_copy_out(run->space.box, ".", run->session.tree, NULL, SL_FOREVER, NULL) != SL_OK)
            return sl__error_copy(err, &failure);
        sl__session_record(&run->session, SL__SESSION_WORKING, NULL);
    }
    sl_sandbox_close(run->space.box, NULL);
    run->space.box = NULL;

    sl_status rc = sl__work_salvage(&run->work, err);
    run->folder_is_needed = rc != SL_OK;
    return rc;
}

/* Returns NULL, or why the work is not in the checkout. A failure sticks to the git. */
static const char *put_in_checkout(struct run *run)
{
    bool is_head = run->result->strategy == SL_STRATEGY_HEAD;
    int lock;

    if (sl__repository_lock(&lock, &run->git, &run->git.failure) != SL_OK)
        return NULL;

    const char *obstacle = is_head ? sl__checkout_update(&run->work, run->users_branch)
                                   : sl__checkout_merge(&run->work, run->users_branch);
    run->result->merged = !obstacle && run->git.failure.status == SL_OK && !run->git.arena->failed;
    if (run->result->merged)
        sl__work_drop_branch(&run->work);
    sl__lock_release(&lock);
    return obstacle;
}

/* With head, the checkout gets whatever the agent had done, as it would if it had worked there. */
static sl_status deliver(struct run *run, bool succeeded, sl_error *err)
{
    sl_strategy strategy = run->result->strategy;
    struct sl__work *work = &run->work;
    const char *obstacle = NULL;

    bool holds_secret = sl__outcome_describe(run->result, work, strategy != SL_STRATEGY_HEAD);
    if (!work->branch)
        return sl__git_status(&run->git, err);
    if (work->refusal)
        obstacle =
            sl__git_printf(&run->git, "%s could not be moved: %s", work->wanted, work->refusal);
    else if (strategy == SL_STRATEGY_HEAD || (strategy == SL_STRATEGY_MERGE_TO_HEAD && succeeded))
        obstacle = holds_secret ? "it has a secret in it" : put_in_checkout(run);

    sl_status rc = sl__git_status(&run->git, err);
    if (rc != SL_OK || !obstacle)
        return rc;
    sl_fail(err, SL_EUNMERGED, "%s", obstacle);
    sl__error_suggest(err, "Read it with `git diff %.12s %s`, and merge it yourself.",
                      run->session.base, work->branch);
    return SL_EUNMERGED;
}

/* The first failure stays the result, and a later one is told as a note. */
static sl_status after(struct run *run, sl_status first, sl_status later, const sl_error *failure,
                       sl_error *err)
{
    if (first == SL_OK)
        return later == SL_OK ? SL_OK : sl__error_copy(err, failure);
    if (later != SL_OK)
        sl__brief_note(&run->brief, "%s. %s", failure->message, failure->suggestion);
    return first;
}

static sl_status work_and_return(struct run *run, sl_error *err)
{
    struct sl__turns *turns = &run->turns;
    sl_error failure;

    *turns = (struct sl__turns){
        &run->brief,   run->space.box, "agent", .cwd = run->space.tree, .between = save_so_far,
        .context = run};
    sl_status rc = sl__turns_take(turns, err);
    if (rc == SL_OK)
        rc = sl__turns_outcome(turns, err);
    sl_exec_result_free(turns->last);
    run->result->iterations = turns->count;
    run->result->completed = turns->completed;
    run->result->tokens = turns->tokens;

    sl_shield_enter();
    rc = after(run, rc, save_at_last(run, &failure), &failure, err);
    rc = after(run, rc, deliver(run, rc == SL_OK, &failure), &failure, err);
    sl_shield_leave();
    run->result->branch = run->work.branch;
    if (rc != SL_OK && run->work.branch)
        sl__error_wrap(err, "the work is on the branch %s%s", run->work.branch,
                       rc == SL_EUNMERGED ? ", and was not merged" : "");
    return rc;
}

static void keep_sandbox(struct run *run, const char *reason)
{
    bool owns_folder = run->venue != SL__VENUE_ISOLATED;
    sl_keep_opts opts = {
        .size = sizeof opts,
        .origin = "agent",
        .reason = reason,
        .secrets = run->brief.secrets,
        .env = run->brief.opts.env,
        .owned_paths = owns_folder ? SL_WORDS(run->session.folder) : NULL,
    };
    sl_error failure;
    sl_kept_id id;

    sl_status rc =
        owns_folder ? sl__session_record(&run->session, SL__SESSION_KEPT, &failure) : SL_OK;
    if (rc == SL_OK) {
        rc = sl_sandbox_keep(&id, run->space.box, &opts, SL_FOREVER, &failure);
        run->space.box = NULL;
    }
    if (rc != SL_OK) {
        sl__brief_note(&run->brief, "the sandbox could not be kept: %s", failure.message);
        return;
    }
    run->result->kept = sl__arena_string(run->git.arena, id.text);
    run->folder_is_needed = owns_folder;
}

static void clean_up(struct run *run, const sl_error *outcome)
{
    sl_keep_policy policy = run->brief.opts.keep;
    bool failed = outcome->status != SL_OK;
    sl_error failure;

    if (run->space.box && run->turns.count > 0 && !sl_cancelled() &&
        (policy == SL_KEEP_ALL || (policy == SL_KEEP_FAILED && failed)))
        keep_sandbox(run, failed ? outcome->message : "passed");
    sl_sandbox_close(run->space.box, NULL); /* if that fails the provider tries again */
    if (!run->folder_is_needed && sl__session_discard(&run->session, &failure) != SL_OK)
        sl__brief_note(&run->brief, "%s", failure.message);
    sl__session_close(&run->session);
}

sl_status sl_agent_run(sl_agent_result **out, sl_provider *provider, const sl_agent_opts *opts,
                       sl_error *err)
{
    static const sl_commit *const no_commits[] = {NULL};
    static const char *const no_branches[] = {NULL};
    sl_error failure = {0};

    if (out)
        *out = NULL;

    sl_status rc = sl__require_provider(provider, err);
    if (rc != SL_OK)
        return rc;

    struct sl__outcome *outcome = calloc(1, sizeof *outcome);
    if (!outcome)
        return sl__no_memory(err);
    outcome->result = (sl_agent_result){
        .other_branches = no_branches, .commits = no_commits, .diff = sl__text("")};

    struct run run = {&outcome->result, provider, .work = {&run.session, &run.brief}};
    rc = read_options(&run, opts, &outcome->arena, &failure);
    if (rc == SL_OK)
        rc = sl__git_open(&run.git, &outcome->arena, run.brief.opts.repo, &failure);
    if (rc == SL_OK)
        rc = begin_session(&run, &failure);
    if (rc == SL_OK)
        rc = set_up(&run, &failure);
    if (rc == SL_OK)
        rc = work_and_return(&run, &failure);
    failure.status = rc;
    sl__mask_error(&failure, run.brief.secrets);
    clean_up(&run, &failure);

    if (out && run.turns.count > 0)
        *out = &outcome->result;
    else
        sl_agent_result_free(&outcome->result);
    return rc == SL_OK ? SL_OK : sl__error_copy(err, &failure);
}

sl_status sl_agent_recover(const char *repo, sl_agent_event_fn on_event, void *context,
                           sl_error *err)
{
    struct sl__brief brief = {.opts = {.on_event = on_event, .context = context}};
    struct sl__arena arena = {0};
    struct sl__git git;
    int lock = -1;

    sl_status rc = sl__require_task(err);
    if (rc == SL_OK)
        rc = sl__git_open(&git, &arena, repo, err);
    if (rc == SL_OK)
        rc = sl__repository_lock(&lock, &git, err);
    if (rc == SL_OK)
        rc = sl__work_recover(&git, &brief, err);
    sl__lock_release(&lock);
    sl__arena_free(&arena);
    return rc;
}
