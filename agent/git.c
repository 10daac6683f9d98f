#include "agent/git.h"

#include "runtime/error.h"
#include "runtime/pairs.h"
#include "runtime/task.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_WORDS = 48,
    MOST_SHALLOW = 100 * 1000, /* bytes: the list must fit in a variable */
};

static const char *const precautions[] = {
    "core.hooksPath=/dev/null", "core.fsmonitor=false",    "gc.auto=0",
    "maintenance.auto=false",   "submodule.recurse=false", "core.splitIndex=false",
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* If a hook of the user's started us, git's other variables point at that hook's repository. */
static bool is_inherited(const char *pair)
{
    static const char *const harmless[] = {"GIT_CONFIG_", "GIT_AUTHOR_",    "GIT_COMMITTER_",
                                           "GIT_SSH",     "GIT_EXEC_PATH=", "GIT_CEILING_"};

    for (size_t i = 0; i < SL_COUNT(harmless); i++) {
        if (starts_with(pair, harmless[i]))
            return true;
    }
    return !starts_with(pair, "GIT_") && !starts_with(pair, "LC_ALL=");
}

/* The first item is kept for the index. */
static const char **make_environment(struct sl__arena *arena)
{
    const char *const *host = (const char *const *)environ;
    const char **env = sl__arena_alloc(arena, sl__strings_count(host) + 6, sizeof *env);
    size_t count = 1;

    if (!env)
        return NULL;
    env[count++] = "LC_ALL=C";
    env[count++] = "GIT_TERMINAL_PROMPT=0";
    env[count++] = "GIT_REFLOG_ACTION=sandloop";
    env[count++] = "GIT_REF_PARANOIA=0"; /* a branch that another agent is removing looks broken */
    for (; host && *host; host++) {
        if (is_inherited(*host))
            env[count++] = sl__arena_string(arena, *host);
    }
    return env;
}

static bool has_failed(struct sl__git *git)
{
    if (git->failure.status == SL_OK && git->arena->failed)
        sl__no_memory(&git->failure);
    return git->failure.status != SL_OK;
}

sl_status sl__git_status(struct sl__git *git, sl_error *err)
{
    sl_status rc = has_failed(git) ? sl__error_copy(err, &git->failure) : SL_OK;

    git->failure.status = SL_OK;
    return rc;
}

/* Returns whether it ran and exited with 0. */
static bool run(struct sl__git *git, const char *const *words, struct sl__program program)
{
    const char *argv[MOST_WORDS] = {"git", "-C", git->folder};
    size_t count = 3;

    if (git->index)
        git->env[0] = sl__arena_printf(git->arena, "GIT_INDEX_FILE=%s", git->index);
    if (has_failed(git))
        return false;
    for (size_t i = 0; i < SL_COUNT(precautions); i++) {
        argv[count++] = "-c";
        argv[count++] = precautions[i];
    }
    while (*words && count < MOST_WORDS - 1)
        argv[count++] = *words++;
    program.argv = argv;
    program.needs_exit_code = true;
    program.env = git->env + (git->index ? 0 : 1);

    sl_status rc = sl__program_run(&program, sl_after_ms(SL_GIT_MS), &git->failure);
    if (rc == SL_EFILE_NOT_FOUND)
        sl__error_suggest(&git->failure, "Install git on this machine.");
    snprintf(git->complaint, sizeof git->complaint, "%s", program.complaint);
    return rc == SL_OK && program.exit_code == 0;
}

static void fail_for(struct sl__git *git, const char *const *words)
{
    if (!has_failed(git))
        sl_fail(&git->failure, SL_EREPOSITORY, "git %s in %s: %s", words[0], git->folder,
                *git->complaint ? git->complaint : "it failed");
}

static char *capture(size_t *size, struct sl__git *git, const char *const *words, sl_bytes input)
{
    struct sl__buffer output = {0};
    struct sl__program program = {
        .input = input, .on_output = sl__collect_output, .context = &output};
    char *copy =
        run(git, words, program) ? sl__arena_bytes(git->arena, sl__buffer_bytes(&output)) : NULL;

    *size = output.size;
    sl__buffer_free(&output);
    return copy;
}

const char *sl__git_try(struct sl__git *git, const char *const *words)
{
    size_t size;
    char *text = capture(&size, git, words, (sl_bytes){0});

    if (text && size > 0 && text[size - 1] == '\n')
        text[size - 1] = '\0';
    return text;
}

const char *sl__git(struct sl__git *git, const char *const *words)
{
    const char *text = sl__git_try(git, words);

    if (!text)
        fail_for(git, words);
    return sl__or_empty(text);
}

sl_bytes sl__git_bytes(struct sl__git *git, const char *const *words, sl_bytes input)
{
    size_t size;
    const char *data = capture(&size, git, words, input);

    if (!data)
        fail_for(git, words);
    return data ? (sl_bytes){data, size} : sl__text("");
}

void sl__git_stream(struct sl__git *git, const char *const *words, sl_bytes input,
                    sl_output_fn on_output, void *context)
{
    struct sl__program program = {.input = input, .on_output = on_output, .context = context};

    if (!run(git, words, program))
        fail_for(git, words);
}

const char *sl__git_resolve(struct sl__git *git, const char *name, const char *suffix)
{
    return sl__git_try(git, SL_WORDS("rev-parse", "--quiet", "--verify",
                                     sl__git_printf(git, "%s%s", name, suffix)));
}

bool sl__git_is_ancestor(struct sl__git *git, const char *older, const char *newer)
{
    return sl__same(older, newer) ||
           sl__git_try(git, SL_WORDS("merge-base", "--is-ancestor", older, newer));
}

bool sl__git_same_files(struct sl__git *git, const char *one, const char *other)
{
    return sl__same(one, other) ||
           sl__git_try(
               git, SL_WORDS("diff-tree", "--quiet", "-r", "--ignore-submodules=none", one, other));
}

const char *sl__git_commit(struct sl__git *git, const char *tree, const char *parent,
                           const char *second_parent, const char *message)
{
    return sl__git(git, SL_WORDS("-c", sl__git_printf(git, "user.name=%s", git->name), "-c",
                                 sl__git_printf(git, "user.email=%s", git->email), "commit-tree",
                                 tree, "-m", message, "-p", parent, second_parent ? "-p" : NULL,
                                 second_parent));
}

const char *sl__next_item(sl_bytes *items)
{
    const char *item = items->data;
    const char *end = items->size > 0 ? memchr(item, '\0', items->size) : NULL;

    if (!end)
        return NULL;
    *items = sl__bytes_after(*items, (size_t)(end - item) + 1);
    return item;
}

static void read_shallow(void *context)
{
    struct sl__git *git = context;
    FILE *file = fopen(sl__git_printf(git, "%s/shallow", git->common), "re");
    char *text = file ? sl__arena_alloc(git->arena, MOST_SHALLOW + 1, 1) : NULL;
    size_t size = text ? fread(text, 1, MOST_SHALLOW, file) : 0;

    if (size == MOST_SHALLOW)
        sl_fail(&git->failure, SL_ELIMIT, "the history of %s is cut in too many places",
                git->folder);
    git->shallow = sl__or_empty(text);
    if (file)
        fclose(file);
}

static const char *setting_or(struct sl__git *git, const char *key, const char *usual)
{
    const char *value = sl__git_try(git, SL_WORDS("config", "--get", key));

    return value && *value ? value : usual;
}

sl_status sl__git_open(struct sl__git *git, struct sl__arena *arena, const char *folder,
                       sl_error *err)
{
    *git = (struct sl__git){arena, folder ? folder : ".", .env = make_environment(arena)};

    const char *facts =
        sl__git(git, SL_WORDS("rev-parse", "--is-bare-repository", "--show-object-format",
                              "--path-format=absolute", "--git-common-dir"));
    if (git->failure.status == SL_EREPOSITORY)
        sl__error_suggest(&git->failure, "Name a git repository with --repo.");
    git->bare = starts_with(facts, "true");
    git->hash = strstr(facts, "\nsha256\n/") ? "sha256" : "sha1";
    git->common = sl__or_empty(strchr(facts, '/'));
    git->folder = git->bare ? git->common : sl__git(git, SL_WORDS("rev-parse", "--show-toplevel"));
    git->name = setting_or(git, "user.name", SL_GIT_NAME);
    git->email = setting_or(git, "user.email", SL_GIT_EMAIL);
    if (!has_failed(git))
        sl__offload(read_shallow, git);
    return sl__git_status(git, err);
}
