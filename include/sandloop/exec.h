/* Commands in a sandbox.
 *
 * A command ends when its own process does; children that it leaves in the background live on.
 * A limit, a kill or a cancellation ends all that it started, and nothing else. */
#ifndef SANDLOOP_EXEC_H
#define SANDLOOP_EXEC_H

#include <sandloop/sandbox.h>

/**
 * A command's callbacks run one at a time, in order of arrival, on a task of the command's.
 * They may wait, which slows the command but not its timeout. Any status but SL_OK kills the
 * command and becomes the result of the call.
 */
typedef sl_status (*sl_output_fn)(void *context, sl_bytes bytes);

/** `line` comes without its "\n". One of more than 1 MiB comes in pieces. */
typedef sl_status (*sl_line_fn)(void *context, sl_output output, sl_bytes line);

typedef struct sl_exec_opts {
    size_t size;
    const char *const *argv; /**< give this or `shell` */
    const char *shell;       /**< a script of any length, for /bin/sh */
    const char *const *env;  /**< "KEY=VALUE", over PATH, HOME and USER; the last of a key wins */
    const char *cwd;         /**< default: the workdir */
    const char *user;        /**< default: the sandbox's */
    sl_bytes stdin_bytes;    /**< borrowed until the command ends; end-of-file follows them */
    /** Instead of stdin_bytes; borrowed. It is ended when the command ends or fails to start. */
    sl_stream *stdin_stream;
    uint64_t timeout_ms;      /**< from its start; default 600 s */
    uint64_t idle_timeout_ms; /**< without output; default none */
    uint64_t cpu_time_ms;     /**< of all its processes together; default none */
    uint64_t capture_bytes;   /**< kept of each stream, from its head and tail; default 1 MiB */
    bool no_capture;          /**< only count the output */
    bool merge_stderr;        /**< send stderr to stdout, which keeps the order between them */
    bool check;               /**< make every ending but exit code 0 an error */
    sl_output_fn on_stdout;
    sl_output_fn on_stderr;
    sl_line_fn on_line;
    void *context;
    const char *phase; /**< ties the command's events to a phase */
    /** Give it a controlling terminal in place of pipes. All output is then stdout, stdin is typed
     * (so "\3" interrupts), and the end of stdin is typed as Ctrl-D. TERM is xterm-256color unless
     * `env` has it. Needs SL_CAN_TERMINAL. */
    bool terminal;
    uint32_t columns; /**< of the terminal; default 80 */
    uint32_t rows;    /**< default 24 */
    /** How much of capture_bytes is for the tail: by default half, and with SL_UNLIMITED all. */
    uint64_t capture_tail_bytes;
} sl_exec_opts;

#define SL_EXEC_OPTS_INIT SL_SIZED_(sl_exec_opts)

typedef enum sl_ending {
    SL_ENDED_EXITED = 1,    /**< see exit_code */
    SL_ENDED_SIGNALLED,     /**< see signal */
    SL_ENDED_TIMED_OUT,     /**< past timeout_ms */
    SL_ENDED_IDLE,          /**< past idle_timeout_ms */
    SL_ENDED_CPU_TIME,      /**< past cpu_time_ms */
    SL_ENDED_OUT_OF_MEMORY, /**< past the sandbox's memory limit */
    SL_ENDED_NOT_STARTED,   /**< see obstacle and start_errno */
    SL_ENDED_CANCELLED,     /**< by the task's cancellation, a callback or sl_process_kill() */
    SL_ENDED_CRASHED,       /**< the sandbox died under it while the provider was healthy */
    SL_ENDED_LOST,          /**< the infrastructure failed, and how it ended is not known */
} sl_ending;

/** What kept a command from starting. */
typedef enum sl_obstacle {
    SL_OBSTACLE_NONE,
    SL_OBSTACLE_PROGRAM, /**< it cannot be run, or the sandbox has no room for another process */
    SL_OBSTACLE_CWD,
    SL_OBSTACLE_USER, /**< start_errno is ENOENT if the sandbox has no such user */
    SL_OBSTACLE_TERMINAL,
} sl_obstacle;

/** One stream's head and tail. It wrote size + dropped bytes in all. */
typedef struct sl_capture {
    const char *data; /**< never NULL, and followed by a NUL that is not counted */
    size_t size;
    size_t cut_at; /**< where in `data` the dropped bytes stood */
    uint64_t dropped;
} sl_capture;

typedef struct sl_exec_result {
    sl_ending ending;
    int exit_code;      /**< -1 unless it exited */
    int signal;         /**< 0 unless it was signalled */
    int start_errno;    /**< why it did not start: ENOENT if the obstacle was not found */
    const char *detail; /**< the ending in words, such as "exit code 1" */
    uint64_t duration_us;
    sl_capture out;
    sl_capture err;
    /** After a time limit: how long other programs kept it waiting for a core. What its own threads
     * and processes took from one another does not count. 0 if unknown. */
    uint64_t cpu_wait_us;
    sl_obstacle obstacle; /**< none unless it did not start; `detail` has its name */
} sl_exec_result;

/**
 * Run a command until it has ended and its callbacks have returned.
 *
 * Returns SL_OK however the command fared, unless `check` is set: then a time limit is
 * SL_ECOMMAND_TIMEOUT and any other failure SL_ECOMMAND_FAILED. Cancellation is SL_ECANCELED and a
 * lost sandbox SL_ELOST. Whatever the status, *out is either NULL or a result with the output so
 * far. It is never NULL after SL_OK. `out` may be NULL.
 * Waits. The caller owns *out, and ends it with sl_exec_result_free().
 */
SL_API sl_status sl_exec(sl_exec_result **out, sl_sandbox *box, const sl_exec_opts *opts,
                         sl_error *err);

/** Does not wait. Frees `result`, with all that it points to. */
SL_API void sl_exec_result_free(sl_exec_result *result);

/** A command in the background. Its limits and callbacks work whether or not anyone waits. */
typedef struct sl_process sl_process;

/**
 * Start a command. It does not end with the task that started it.
 * Waits, only to hand it over. The caller owns *out, and ends it with sl_process_close(). Borrows
 * `box` until then, and stdin and `context` until the command has ended. Copies the rest of `opts`.
 */
SL_API sl_status sl_process_start(sl_process **out, sl_sandbox *box, const sl_exec_opts *opts,
                                  sl_error *err);

/**
 * Return as sl_exec() does, once the command has ended. The result is handed out once, and a later
 * call is SL_EINVAL. SL_ETIMEDOUT and SL_ECANCELED with no result leave the command running.
 * Waits. The caller owns *out, and ends it with sl_exec_result_free().
 */
SL_API sl_status sl_process_wait(sl_exec_result **out, sl_process *process, sl_deadline deadline,
                                 sl_error *err);

/**
 * Change the size of the command's terminal, which sends SIGWINCH; 0 means the default. SL_EINVAL
 * if it has no terminal; that it has ended is no failure.
 * Does not wait. Keeps nothing.
 */
SL_API sl_status sl_process_resize(sl_process *process, uint32_t columns, uint32_t rows,
                                   sl_error *err);

/** Have the command killed, unless it has ended. Does not wait. Keeps nothing. */
SL_API void sl_process_kill(sl_process *process);

/**
 * Kill the command if it still runs. Other calls on it must have returned, and its own callbacks
 * must not make this one.
 * Waits, even after cancellation. Frees `process`.
 */
SL_API void sl_process_close(sl_process *process);

/**
 * Kill all that the sandbox's commands have started. Commands that still run end as
 * SL_ENDED_CANCELLED, or as killed by SIGKILL where there is no guest. Files stay, and the sandbox
 * takes new commands. SL_EUNSUPPORTED if it shares its processes with others and has no guest to
 * tell them apart, as in a container that sandloop did not create.
 * Waits until all is dead. Keeps nothing.
 */
SL_API sl_status sl_sandbox_kill_all(sl_sandbox *box, sl_deadline deadline, sl_error *err);

/**
 * "exited", "signalled", "timed_out", "idle", "cpu_time" and so on, or "unknown".
 * Does not wait. The result is static.
 */
SL_API const char *sl_ending_name(sl_ending ending);

#endif
