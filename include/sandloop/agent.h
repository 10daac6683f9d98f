/* A coding agent on a git repository. docs/agents.md tells what happens to its work.
 *
 * Both the host and the sandbox need the `git` program, and the sandbox needs /bin/sh. */
#ifndef SANDLOOP_AGENT_H
#define SANDLOOP_AGENT_H

#include <sandloop/keep.h>

typedef enum sl_strategy {
    SL_STRATEGY_DEFAULT,       /**< BRANCH if one is named, else HEAD where that is allowed */
    SL_STRATEGY_HEAD,          /**< from the checkout as it is, and back into it */
    SL_STRATEGY_MERGE_TO_HEAD, /**< from the last commit; merged if the agent succeeds */
    SL_STRATEGY_BRANCH,        /**< the work stays on a branch */
} sl_strategy;

typedef enum sl_agent_event_kind {
    SL_AGENT_ITERATION = 1, /**< one begins */
    SL_AGENT_TEXT,          /**< what the agent says, or a line of its stdout that is no event */
    SL_AGENT_TOOL,          /**< a command or a tool that it uses */
    SL_AGENT_ERROR,         /**< a failure that it reports */
    SL_AGENT_STDERR,        /**< a line */
    SL_AGENT_NOTE,          /**< sandloop's own news, such as work that it has recovered */
} sl_agent_event_kind;

typedef struct sl_agent_event {
    sl_agent_event_kind kind;
    uint64_t iteration; /**< from 1; 0 before the first */
    const char *text;   /**< with secrets masked; it may have several lines, and is not escaped */
} sl_agent_event;

/** The event is borrowed for the call. It may wait, which slows the agent. */
typedef void (*sl_agent_event_fn)(void *context, const sl_agent_event *event);

typedef struct sl_agent_opts {
    size_t size;
    const char *repo; /**< a folder in the repository; default: the current one */
    sl_strategy strategy;
    const char *branch; /**< for SL_STRATEGY_BRANCH; made from HEAD if it is new */
    bool isolated;      /**< copy the repository in, even if the provider can mount */

    const char *name;        /**< "claude-code", "codex" or "bub"; give this or `argv` */
    const char *model;       /**< for a named agent */
    const char *const *argv; /**< any other program */
    sl_bytes prompt;         /**< its stdin */
    const char *const *env;  /**< "KEY=VALUE" */
    /** "NAME=VALUE", or "NAME" for the host's variable. A named agent's API key need not be listed.
     *  They are masked in events, results and errors, but not in the sink's SL_EVENT_OUTPUT. */
    const char *const *secrets;

    uint64_t max_iterations;       /**< default 1 */
    const char *completion_signal; /**< ends the iterations; default <promise>COMPLETE</promise> */
    uint64_t timeout_ms;           /**< for all iterations together; default none */
    uint64_t idle_timeout_ms;      /**< without output; default 600 s */
    uint64_t linger_ms; /**< of silence after the signal, before it is stopped; default 60 s */

    const sl_sandbox_opts *sandbox; /**< may be NULL */
    sl_keep_policy keep;            /**< needs sandbox->registry */
    sl_agent_event_fn on_event;
    void *context;
} sl_agent_opts;

#define SL_AGENT_OPTS_INIT SL_SIZED_(sl_agent_opts)

typedef struct sl_commit {
    const char *id;
    const char *author; /**< "NAME <EMAIL>" */
    const char *subject;
} sl_commit;

/** As the agent reports them; all are zero if it does not. */
typedef struct sl_tokens {
    uint64_t input; /**< the cached ones included */
    uint64_t cached;
    uint64_t output;
} sl_tokens;

typedef struct sl_agent_result {
    sl_strategy strategy; /**< never the default */
    uint64_t iterations;
    bool completed; /**< the agent gave the signal */
    sl_tokens tokens;
    const char *base;   /**< the commit that it started from */
    const char *branch; /**< holds the work; NULL if that is in the checkout, or there is none */
    const char *const *other_branches; /**< for its other branches and stashes; ends with NULL */
    bool merged;                       /**< there was work, and it is in the checkout */
    const sl_commit *const *commits;   /**< oldest first; ends with NULL */
    sl_bytes diff;                     /**< all that it changed, for `git apply` */
    bool diff_too_large;               /**< it is past 64 MiB, so `diff` is empty */
    const char *kept;                  /**< the id of its sandbox, if that is kept */
} sl_agent_result;

/**
 * Run an agent in a sandbox of its own, and bring its work back.
 *
 * An agent that fails is SL_ECOMMAND_FAILED, and one past a time limit SL_ECOMMAND_TIMEOUT. Work
 * that cannot go where the strategy says is SL_EUNMERGED. Whatever the status, *out is a result, or
 * NULL if the agent never started. `out` may be NULL.
 * Waits, even after cancellation, until the work is saved. The caller owns *out, and ends it with
 * sl_agent_result_free().
 */
SL_API sl_status sl_agent_run(sl_agent_result **out, sl_provider *provider,
                              const sl_agent_opts *opts, sl_error *err);

/** Does not wait. Frees `result`, with all that it points to. */
SL_API void sl_agent_result_free(sl_agent_result *result);

/**
 * Put on branches the work of agents whose process was killed, as sl_agent_run() does first. Each
 * gives an SL_AGENT_NOTE. `repo` and `on_event` may be NULL.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_agent_recover(const char *repo, sl_agent_event_fn on_event, void *context,
                                  sl_error *err);

/**
 * "head", "merge-to-head" or "branch"; NULL for anything else.
 * Does not wait. The result is static.
 */
SL_API const char *sl_strategy_name(sl_strategy strategy);

#endif
