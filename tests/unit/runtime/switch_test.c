/* What a switch between tasks must keep. Only an optimized build leaves values in registers. */
#include "support/harness.h"

#include <stdint.h>

struct worker {
    volatile double reals[10]; /* more than any architecture has callee-saved registers for */
    volatile long wholes[12];
};

/* Each value is read once, before the switch, and so has to be held across it. */
static sl_status hold_values(void *context, sl_error *err SL_UNUSED)
{
    const struct worker *worker = context;
    const volatile double *r = worker->reals;
    const volatile long *w = worker->wholes;
    double r0 = r[0], r1 = r[1], r2 = r[2], r3 = r[3], r4 = r[4], r5 = r[5], r6 = r[6], r7 = r[7],
           r8 = r[8], r9 = r[9];
    long w0 = w[0], w1 = w[1], w2 = w[2], w3 = w[3], w4 = w[4], w5 = w[5], w6 = w[6], w7 = w[7],
         w8 = w[8], w9 = w[9], w10 = w[10], w11 = w[11];

    for (int round = 0; round < 3; round++) {
        sl_yield();
        assert_true(r0 == r[0] && r1 == r[1] && r2 == r[2] && r3 == r[3] && r4 == r[4]);
        assert_true(r5 == r[5] && r6 == r[6] && r7 == r[7] && r8 == r[8] && r9 == r[9]);
        assert_true(w0 == w[0] && w1 == w[1] && w2 == w[2] && w3 == w[3]);
        assert_true(w4 == w[4] && w5 == w[5] && w6 == w[6] && w7 == w[7]);
        assert_true(w8 == w[8] && w9 == w[9] && w10 == w[10] && w11 == w[11]);
    }
    return SL_OK;
}

static void registers_survive(void)
{
    struct worker workers[3];
    uint64_t seed = 1;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (struct worker *worker = workers; worker < workers + SL_COUNT(workers); worker++) {
        for (size_t i = 0; i < SL_COUNT(worker->reals); i++)
            worker->reals[i] = (double)random_below(&seed, UINT32_MAX) / 3;
        for (size_t i = 0; i < SL_COUNT(worker->wholes); i++)
            worker->wholes[i] = (long)random_below(&seed, INT32_MAX);
        assert_ok(sl_scope_spawn(scope, hold_values, worker, &err));
    }
    assert_ok(sl_scope_close(scope, &err));
}

/* The compiler trusts the stack to be aligned, and qemu does not fault when it is not. */
static void a_new_stack_is_aligned(void)
{
    _Alignas(16) char local[16];
    volatile uintptr_t address = (uintptr_t)local;

    assert_int_equal(address % 16, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(registers_survive),
        task_test(a_new_stack_is_aligned),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
