/* The host's `git`, on the user's repository. It runs no hook and no file-system monitor.
 *
 * Failure is sticky: later calls do nothing and give "", so a run of them needs one look at
 * sl__git_status(). Every call waits, and what it returns lives in the arena. */
#ifndef SL_AGENT_GIT_H
#define SL_AGENT_GIT_H

#include "providers/program.h"
#include "runtime/arena.h"

/* The time that one git command has, on the host or in a sandbox. */
#define SL_GIT_MS (10 * 60 * 1000)

#define SL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Who commits, where the user has not said. */
#define SL_GIT_NAME "sandloop"
#define SL_GIT_EMAIL "sandloop@localhost"

struct sl__git {
    struct sl__arena *arena;
    const char *folder; /* the top of the checkout, if there is one */
    const char *common; /* the git directory that all worktrees share */
    bool bare;
    const char *hash;    /* "sha1" or "sha256" */
    const char *shallow; /* the commits at which history is cut, or "" */
    const char *name;    /* of the user, or a stand-in */
    const char *email;

    const char *index; /* used in place of the user's, unless it is NULL */
    const char **env;
    sl_error failure;
    char complaint[400]; /* of the last command */
};

/* Find the repository that `folder` is in. There is nothing to close. */
sl_status sl__git_open(struct sl__git *git, struct sl__arena *arena, const char *folder,
                       sl_error *err);

/* Return the failure so far, and forget it. */
sl_status sl__git_status(struct sl__git *git, sl_error *err);

/* Its stdout without the last newline. */
const char *sl__git(struct sl__git *git, const char *const *words);

/* The same, but NULL, and no failure, unless it exits with 0. */
const char *sl__git_try(struct sl__git *git, const char *const *words);

/* Its stdout as it is. */
sl_bytes sl__git_bytes(struct sl__git *git, const char *const *words, sl_bytes input);

/* Its stdout goes to `on_output`. */
void sl__git_stream(struct sl__git *git, const char *const *words, sl_bytes input,
                    sl_output_fn on_output, void *context);

/* The id of what `name` and `suffix` come to, as "HEAD" and "^{tree}" do; or NULL. */
const char *sl__git_resolve(struct sl__git *git, const char *name, const char *suffix);

bool sl__git_is_ancestor(struct sl__git *git, const char *older, const char *newer);
bool sl__git_same_files(struct sl__git *git, const char *one, const char *other);

/* A commit by the user. `second_parent` may be NULL. */
const char *sl__git_commit(struct sl__git *git, const char *tree, const char *parent,
                           const char *second_parent, const char *message);

/* As sl__arena_printf(), but a failure sticks and gives "". */
#define sl__git_printf(git, ...) sl__or_empty(sl__arena_printf((git)->arena, __VA_ARGS__))
static inline const char *sl__or_empty(const char *text)
{
    return text ? text : "";
}

/* The next item of output that has a NUL after each, or NULL. */
const char *sl__next_item(sl_bytes *items);

#endif
