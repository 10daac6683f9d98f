/* Makes one thing go wrong in a run of the command, and notes what the run leaves behind.
 *
 *   TORTURE_ALLOCATION=N  the Nth allocation by our own code fails, be it of heap or of a stack
 *   TORTURE_WAIT=N        the command is cancelled as the Nth wait of any task begins
 *   TORTURE_REPORT=FILE   gets each token, the stack of the call that was hit, and a last line of
 * JSON
 */
#include "runtime/fiber.h"
#include "runtime/random.h"
#include "runtime/util.h"

#include <sandloop/runtime.h>

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

/* Declares the hook of `name`, and the function that it stands in for. */
#define HOOK(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) hook_##name __asm__("__wrap_" #name)

int main(int argc, char **argv);

HOOK(main);
HOOK(malloc);
HOOK(calloc);
HOOK(realloc);
HOOK(strdup);
HOOK(sl__fiber_take);
HOOK(sl__fiber_suspend);
HOOK(sl__token_make);
HOOK(sl_task_start);

struct points {
    atomic_ulong passed; /* other threads allocate too */
    unsigned long chosen;
};

static struct points allocations;
static struct points waits;
static int report;

static sl_task *_Atomic command; /* while it runs */
static sl_done_fn command_done;

static bool is_hit(struct points *points)
{
    void *frames[32];

    if (!command || ++points->passed != points->chosen)
        return false;
    backtrace_symbols_fd(frames, backtrace(frames, SL_COUNT(frames)), report);
    return true;
}

static bool is_refused(void)
{
    if (!is_hit(&allocations))
        return false;
    errno = ENOMEM;
    return true;
}

void *hook_malloc(size_t size)
{
    return is_refused() ? NULL : real_malloc(size);
}

void *hook_calloc(size_t count, size_t size)
{
    return is_refused() ? NULL : real_calloc(count, size);
}

void *hook_realloc(void *old, size_t size)
{
    return is_refused() ? NULL : real_realloc(old, size);
}

char *hook_strdup(const char *text)
{
    return is_refused() ? NULL : real_strdup(text);
}

struct sl__fiber *hook_sl__fiber_take(struct sl__fiber_pool *pool, void (*entry)(void))
{
    return is_refused() ? NULL : real_sl__fiber_take(pool, entry);
}

/* Every wait, rest and yield comes through here, and so does the end of each task. */
void hook_sl__fiber_suspend(struct sl__fiber *fiber, bool for_good)
{
    if (is_hit(&waits))
        sl_task_cancel(command);
    real_sl__fiber_suspend(fiber, for_good);
}

/* Whatever is made outside the process is named by a token. */
sl_status hook_sl__token_make(struct sl__token *out, sl_error *err)
{
    sl_status rc = real_sl__token_make(out, err);

    if (rc == SL_OK)
        dprintf(report, "token %s\n", out->text);
    return rc;
}

static void on_command_done(void *context, const sl_error *outcome)
{
    command = NULL;
    command_done(context, outcome);
}

sl_status hook_sl_task_start(sl_task **out, sl_runtime *runtime, sl_task_fn fn, sl_done_fn done,
                             void *context, sl_error *err)
{
    sl_status rc = real_sl_task_start(out, runtime, fn, on_command_done, context, err);

    command = *out;
    command_done = done;
    return rc;
}

static unsigned long number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text ? strtoul(text, NULL, 10) : 0;
}

static long count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    long count = 0;

    if (!folder)
        abort();
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int hook_main(int argc, char **argv)
{
    const char *path = getenv("TORTURE_REPORT");
    uv_loop_t first;

    allocations.chosen = number_in("TORTURE_ALLOCATION");
    waits.chosen = number_in("TORTURE_WAIT");
    report = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : STDERR_FILENO;
    /* Orphans become our children. libuv's first loop opens descriptors that it keeps. */
    if (report < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) || uv_loop_init(&first) ||
        uv_loop_close(&first))
        abort();

    long descriptors = count_descriptors();
    int exit_status = real_main(argc, argv);

    dprintf(report,
            "{\"ALLOCATION\": %lu, \"WAIT\": %lu, \"descriptors\": %ld, \"children\": %d}\n",
            allocations.passed, waits.passed, count_descriptors() - descriptors,
            waitpid(-1, NULL, WNOHANG) >= 0);
    return exit_status;
}
