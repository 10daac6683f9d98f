#include "agent/outcome.h"

#include "runtime/error.h"

#include <stdlib.h>

enum {
    FIELDS = 3,         /* of a commit */
    SHORTEST_SOUGHT = 8 /* a shorter secret would be found by chance */
};

struct search {
    const char *const *secrets;
    struct sl__buffer window;
    bool found;
};

static const sl_bytes no_input;

static void list_commits(sl_agent_result *result, const struct sl__work *work, const char *newest)
{
    struct sl__git *git = work->session->git;
    sl_bytes log =
        sl__git_bytes(git,
                      SL_WORDS("log", "-z", "--reverse", "--topo-order", "--no-show-signature",
                               "--encoding=UTF-8", "--format=%H%x00%an <%ae>%x00%s", newest,
                               "--not", work->session->base, "--"),
                      no_input);
    size_t count = 0;

    log = sl__brief_mask(work->brief, git->arena, log);
    for (sl_bytes rest = log; sl__next_item(&rest);)
        count++;
    count /= FIELDS;

    sl_commit *commits = sl__arena_alloc(git->arena, count + 1, sizeof *commits);
    const sl_commit **list = sl__arena_alloc(git->arena, count + 1, sizeof(sl_commit *));
    if (!commits || !list)
        return;
    for (size_t i = 0; i < count; i++) {
        commits[i].id = sl__next_item(&log);
        commits[i].author = sl__next_item(&log);
        commits[i].subject = sl__next_item(&log);
        list[i] = &commits[i];
    }
    result->commits = list;
}

static void read_diff(sl_agent_result *result, const struct sl__work *work)
{
    struct sl__git *git = work->session->git;
    struct sl__buffer diff = {.limit = SL_LARGEST_DIFF};

    sl__git_stream(git, SL_WORDS("diff-tree", "-p", "--binary", work->session->start, work->tip),
                   no_input, sl__collect_output, &diff);
    result->diff_too_large = diff.status == SL_ELIMIT;
    if (result->diff_too_large)
        sl__git_status(git, NULL);
    else
        result->diff = sl__brief_mask(work->brief, git->arena, sl__buffer_bytes(&diff));
    sl__buffer_free(&diff);
}

static sl_status search_on(void *context, sl_bytes bytes)
{
    struct search *search = context;
    struct sl__buffer *window = &search->window;
    size_t longest = 0;

    if (sl__buffer_append(window, bytes.data, bytes.size) != SL_OK)
        return window->status;
    for (const char *const *pair = search->secrets; *pair; pair++) {
        sl_bytes secret = sl__text(strchr(*pair, '=') + 1);

        longest = SL_MAX(longest, secret.size);
        search->found |= secret.size >= SHORTEST_SOUGHT &&
                         memmem(window->data, window->size, secret.data, secret.size);
    }
    sl__buffer_consume(window, window->size - SL_MIN(window->size, longest));
    return SL_OK;
}

/* Returns whether there is one, in any object that `tip` adds: files, names and messages. */
static bool warn_of_secret(const struct sl__work *work, const char *branch, const char *tip)
{
    struct sl__git *git = work->session->git;
    struct search search = {work->brief->secrets};

    if (!search.secrets || !*search.secrets)
        return false;

    sl_bytes ids = sl__git_bytes(git,
                                 SL_WORDS("rev-list", "--objects", "--no-object-names", tip,
                                          "--not", work->session->start, "--"),
                                 no_input);
    sl__git_stream(git, SL_WORDS("cat-file", "--batch"), ids, search_on, &search);
    sl__buffer_free(&search.window);
    if (search.found)
        sl__brief_note(work->brief, "the agent has put a secret in %s: do not push it", branch);
    return search.found;
}

static void list_other_branches(sl_agent_result *result, struct sl__work *work)
{
    const char **names =
        sl__arena_alloc(work->session->git->arena, work->others + 1, sizeof *names);

    if (!names)
        return;
    for (size_t i = 0; i < work->others; i++) {
        names[i] = sl__work_other_branch(work, i);
        warn_of_secret(work, names[i], names[i]);
    }
    result->other_branches = names;
}

bool sl__outcome_describe(sl_agent_result *result, struct sl__work *work, bool tip_is_commit)
{
    list_other_branches(result, work);
    if (!work->branch)
        return false;
    list_commits(result, work, tip_is_commit ? work->tip : work->head);
    read_diff(result, work);
    return warn_of_secret(work, work->branch, work->tip);
}

void sl_agent_result_free(sl_agent_result *result)
{
    if (!result)
        return;

    struct sl__outcome *outcome = SL_CONTAINER(result, struct sl__outcome, result);
    sl__arena_free(&outcome->arena);
    free(outcome);
}
