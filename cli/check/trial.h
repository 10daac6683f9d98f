/* The conformance suite: what every provider must do, tried through the public API alone.
 *
 * A check is a straight script of steps and expectations. The first that fails is recorded in its
 * trial, and the rest then do nothing. Commands need only POSIX sh and what busybox has. On `host`
 * the sandbox is this machine, so a check touches only its workdir and its own processes.
 * The suite is no part of the library, so its names take no prefix. */
#ifndef SL_CLI_CHECK_TRIAL_H
#define SL_CLI_CHECK_TRIAL_H

#include "runtime/arena.h"

#include <sandloop/sandloop.h>

/* One run of a check, in a fresh sandbox. */
struct trial {
    sl_provider *provider;
    sl_sandbox_opts opts;
    sl_sandbox *box;
    struct sl__arena arena;
    const char *host_folder; /* see trial_host_path() */
    uint64_t slack;          /* what a timed check multiplies its limits by */

    const sl_exec_result *result; /* of the last command; never NULL */
    sl_error call;                /* for a check's own calls to write to */
    sl_error failure;
};

struct check {
    const char *name; /* "group.name" */
    const char *promise;
    void (*run)(struct trial *t);
    uint64_t needs; /* without this capability, the first failure must be SL_EUNSUPPORTED */
    void (*tune)(struct trial *t); /* changes t->opts before they are used; may be NULL */
    bool is_timed; /* a stall can fail it, so it gets a second try with more slack */
};

/* Each ends with a check that has no name. */
extern const struct check output_checks[], ending_checks[], command_checks[], file_checks[],
    limit_checks[], terminal_checks[], library_checks[];

enum check_verdict {
    CHECK_PASSED,
    CHECK_REFUSED, /* the provider lacks the capability, and said so when asked */
    CHECK_FAILED,
};

/* `capabilities` are those of a sandbox with `opts`. `why` is set for CHECK_FAILED. Waits. */
enum check_verdict check_run(const struct check *check, sl_provider *provider,
                             const sl_sandbox_opts *opts, uint64_t capabilities, sl_error *why);

#define BYTES(literal) ((sl_bytes){literal, sizeof(literal) - 1})
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Far beyond what any step needs, so that only a hang reaches it. */
#define STEP_MS (120 * 1000)

static inline sl_deadline step_deadline(void)
{
    return sl_after_ms(STEP_MS);
}

static inline bool trial_going(const struct trial *t)
{
    return t->failure.status == SL_OK;
}

/* Each returns trial_going(). The last two are for a call that was given `&t->call`. */
bool expect(struct trial *t, bool truth, const char *complaint, ...) SL_PRINTF(3, 4);
bool expect_bytes(struct trial *t, const char *what, sl_bytes got, sl_bytes wanted);
bool expect_ok(struct trial *t, sl_status got);
bool expect_status(struct trial *t, sl_status got, sl_status wanted);

/* Run a command, which must give `wanted`. `size` is filled in, and a timeout if there is none. */
void trial_exec_giving(struct trial *t, sl_status wanted, sl_exec_opts opts);
void trial_exec(struct trial *t, sl_exec_opts opts);

/* Run a shell line that must exit with 0 and print exactly `printed`. */
void expect_shell(struct trial *t, const char *script, const char *printed);

/* Start a command, or return NULL. The caller closes it. */
sl_process *trial_start(struct trial *t, sl_exec_opts opts);

/* Make it the last command, once it has ended. */
void trial_finish(struct trial *t, sl_process *process);

/* About the last command. */
void expect_ending(struct trial *t, sl_ending ending);
void expect_exit(struct trial *t, int code);
void expect_stdout(struct trial *t, sl_bytes wanted);
void expect_stderr(struct trial *t, sl_bytes wanted);

/* Wait until the sandbox has this file, with something in it. */
void trial_await_file(struct trial *t, const char *path);

/* The processes whose ids are in these files must be dead and reaped, or about to be. */
void expect_gone(struct trial *t, const char *pid_files);

/* Bytes of every value that no short cycle repeats. They last as long as the trial. */
sl_bytes trial_noise(struct trial *t, size_t size);

/* A path in a new host folder that is removed after the trial; "" once the trial has failed. */
const char *trial_host_path(struct trial *t, const char *name);

#endif
