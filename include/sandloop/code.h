/* Running code with the sandbox's own interpreters: a snippet at a time, or in a Python context
 * that keeps its state. Without SL_CAN_CODE, or without the interpreter, a call is SL_EUNSUPPORTED.
 */
#ifndef SANDLOOP_CODE_H
#define SANDLOOP_CODE_H

#include <sandloop/exec.h>

/**
 * Run `code` as a whole program. `language` is "python", "javascript", "bash", "sh" or "perl", in
 * any case; NULL means Python. `opts` may be NULL. It has no command, stdin or terminal: the code
 * reads end-of-file.
 *
 * Code that fails is SL_ECODE_FAILED, with the last line of its stderr in the message, and a time
 * limit is SL_ECOMMAND_TIMEOUT. Otherwise it returns as sl_exec() does, and so does *out.
 * Waits. The caller owns *out, and ends it with sl_exec_result_free().
 */
SL_API sl_status sl_code_run(sl_exec_result **out, sl_sandbox *box, const char *language,
                             sl_bytes code, const sl_exec_opts *opts, sl_error *err);

/** A set of contexts in one sandbox. */
typedef struct sl_contexts sl_contexts;

/** A Python process whose variables, imports and threads last from one run to the next. */
typedef struct sl_context sl_context;

typedef struct sl_context_opts {
    size_t size;
    const char *name; /**< no other's in the set; default: a random one */
    const char *const *env;
    const char *cwd;
    const char *user;
} sl_context_opts;

#define SL_CONTEXT_OPTS_INIT SL_SIZED_(sl_context_opts)

/**
 * Make an empty set.
 * Does not wait. The caller owns *out, and ends it with sl_contexts_close(). Borrows `box` until
 * then.
 */
SL_API sl_status sl_contexts_open(sl_contexts **out, sl_sandbox *box, sl_error *err);

/**
 * Remove every context. Other calls on them and on the set must have returned.
 * Waits, even after cancellation. Frees `contexts`.
 */
SL_API void sl_contexts_close(sl_contexts *contexts);

/**
 * The contexts, oldest first: NULL once `index` is past the last.
 * Does not wait. Lends the result until the context is removed.
 */
SL_API sl_context *sl_contexts_at(const sl_contexts *contexts, size_t index);

/** NULL if none has this name. Does not wait. Lends the result until the context is removed. */
SL_API sl_context *sl_contexts_find(const sl_contexts *contexts, const char *name);

/**
 * Start a context, which belongs to the set. `opts` may be NULL.
 * Waits until it is ready. Lends *out until it is removed. Copies `opts`.
 */
SL_API sl_status sl_context_create(sl_context **out, sl_contexts *contexts,
                                   const sl_context_opts *opts, sl_deadline deadline,
                                   sl_error *err);

/** Does not wait. Lends the result until the context is removed. */
SL_API const char *sl_context_name(const sl_context *context);

/**
 * As sl_code_run(), in the context. Calls take turns, and a time limit starts with the turn. The
 * value of a last expression is printed, as at Python's prompt. `opts` has no env, cwd, user or
 * cpu_time_ms.
 *
 * An exception leaves the state as it is. But a time limit, a cancellation or a crash ends the
 * context with all that it started, and later runs are SL_ECLOSED until it is restarted.
 * Waits. The caller owns *out, and ends it with sl_exec_result_free().
 */
SL_API sl_status sl_context_run(sl_exec_result **out, sl_context *context, sl_bytes code,
                                const sl_exec_opts *opts, sl_error *err);

/** Kill it, with any run that is under way, and start it afresh. Waits. Keeps nothing. */
SL_API sl_status sl_context_restart(sl_context *context, sl_deadline deadline, sl_error *err);

/**
 * Kill it. Other calls on it must have returned.
 * Waits, even after cancellation. Frees `context`.
 */
SL_API void sl_context_remove(sl_context *context);

#endif
