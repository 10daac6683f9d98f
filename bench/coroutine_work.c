/* coroutine_work WORKLOAD COUNT: the contenders of coroutines.py. */
#include "program.h"
#include "runtime/fiber.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static unsigned long count;
static unsigned long done; /* a turn is two switches: there and back */

static struct sl__fiber *fiber;

static void bounce_fiber(void)
{
    for (sl__fiber_begin(fiber);; sl__fiber_suspend(fiber, false))
        done += 2;
}

static int switch_fibers(void)
{
    struct sl__fiber_pool pool = {0};
    uint64_t start = uv_hrtime();

    fiber = sl__fiber_take(&pool, bounce_fiber);
    while (fiber && done < count)
        sl__fiber_resume(fiber);
    print_sample(start, done);
    return 0;
}

static ucontext_t outer, inner;

static void bounce_context(void)
{
    for (;; swapcontext(&inner, &outer))
        done += 2;
}

static int swap_contexts(void)
{
    static char stack[64 * 1024];
    uint64_t start = uv_hrtime();

    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&inner, bounce_context, 0);
    while (done < count)
        swapcontext(&outer, &inner);
    print_sample(start, done);
    return 0;
}

/* Each has been asleep, and all at once, by the time that it is cancelled. */
static sl_status sleep_long(void *context, sl_error *err)
{
    unsigned long *asleep = context;

    ++*asleep;
    if (sl_sleep_until(sl_after_ms(3600000)) != SL_ECANCELED)
        return sl_fail(err, SL_EGENERAL, "a sleeper woke");
    done += *asleep == count;
    return SL_OK;
}

static sl_status hold_sleepers(void *context, sl_error *err)
{
    uint64_t start = uv_hrtime();
    const unsigned long *asleep = context;
    sl_scope *sleepers;
    sl_status rc = sl_scope_open(&sleepers, err);

    for (unsigned long i = 0; rc == SL_OK && i < count; i++)
        rc = sl_scope_spawn(sleepers, sleep_long, context, err);
    while (rc == SL_OK && *asleep < count)
        rc = sl_yield();
    if (rc != SL_OK)
        return rc;
    sl_scope_cancel(sleepers);
    rc = sl_scope_close(sleepers, err);
    print_sample(start, done);
    return rc;
}

int main(int argc, char **argv)
{
    unsigned long asleep = 0;

    if (argc != 3)
        return 2;
    count = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "sleep") == 0)
        return run_task(hold_sleepers, &asleep);
    return strcmp(argv[1], "swapcontext") == 0 ? swap_contexts() : switch_fibers();
}
