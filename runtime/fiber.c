#include "runtime/fiber.h"

#include "runtime/util.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(SL_UCONTEXT)
#define SL_UCONTEXT
#endif
#ifdef SL_UCONTEXT
#include <ucontext.h>
#endif

/* Sanitizers and valgrind report false errors, and miss real ones, unless they know the stacks. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define ASAN(call) call
#else
#define ASAN(call) (void)0
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define TSAN(call) call
#else
#define TSAN(call) (void)0
#endif
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(low, high) 0
#define VALGRIND_STACK_DEREGISTER(id) (void)(id)
#endif

#if defined(__linux__) && !defined(MADV_GUARD_INSTALL)
#define MADV_GUARD_INSTALL 102
#endif

#define STACK_SIZE (256 * SL_KIB)
#define GUARD_SIZE (64 * SL_KIB) /* whole pages, whatever their size */
#define POOL_SIZE 256
#define TRIM_MARGIN 512 /* for the frames of the call that trims */

struct sl__fiber {
    char *stack; /* its lowest byte, just above the guard */
#ifdef SL_UCONTEXT
    ucontext_t own, loop;
#else
    void *own, *loop;
#endif
    const void *loop_stack;
    size_t loop_stack_size;
    void *tsan_own, *tsan_loop;
    unsigned valgrind_id;
    struct sl__fiber *next_idle;
};

#ifdef SL_UCONTEXT

#define SWITCH(from, to) swapcontext(&(from), &(to))

static void aim(struct sl__fiber *fiber, void (*entry)(void))
{
    getcontext(&fiber->own);
    fiber->own.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    fiber->own.uc_link = NULL;
    makecontext(&fiber->own, entry, 0);
}

#else

void sl__switch(void **save, void *resume);
#define SWITCH(from, to) sl__switch(&(from), to)

/* Lay out what sl__switch pops, so that it "returns" into `entry` with an aligned stack. */
static void aim(struct sl__fiber *fiber, void (*entry)(void))
{
#ifdef __x86_64__
    enum {
        WORDS = 8,
        RETURN_ADDRESS = 6
    };
#else
    enum {
        WORDS = 20,
        RETURN_ADDRESS = 19
    };
#endif
    uintptr_t *frame = (uintptr_t *)(fiber->stack + STACK_SIZE) - WORDS;

    memset(frame, 0, WORDS * sizeof *frame);
    frame[RETURN_ADDRESS] = (uintptr_t)entry;
    fiber->own = frame;
}

#endif

static bool install_guard(struct sl__fiber_pool *pool SL_UNUSED, char *mapping)
{
#ifdef MADV_GUARD_INSTALL
    /* qemu-user accepts any advice, even -1, and does nothing. */
    if (!pool->advice_is_heeded)
        pool->advice_is_heeded = madvise(mapping, 0, -1) != 0;
    /* Unlike mprotect it does not split the mapping, so vm.max_map_count sets no limit. */
    if (pool->advice_is_heeded && madvise(mapping, GUARD_SIZE, MADV_GUARD_INSTALL) == 0)
        return true;
#endif
    return mprotect(mapping, GUARD_SIZE, PROT_NONE) == 0;
}

static struct sl__fiber *create(struct sl__fiber_pool *pool)
{
    char *mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;

    struct sl__fiber *fiber = install_guard(pool, mapping) ? calloc(1, sizeof *fiber) : NULL;
    if (!fiber) {
        munmap(mapping, GUARD_SIZE + STACK_SIZE);
        return NULL;
    }
    fiber->stack = mapping + GUARD_SIZE;
    fiber->valgrind_id = VALGRIND_STACK_REGISTER(fiber->stack, fiber->stack + STACK_SIZE);
    return fiber;
}

static void destroy(struct sl__fiber *fiber)
{
    VALGRIND_STACK_DEREGISTER(fiber->valgrind_id);
    munmap(fiber->stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
    free(fiber);
}

static struct sl__fiber *pop(struct sl__fiber_pool *pool)
{
    struct sl__fiber *fiber = pool->idle;

    pool->idle = fiber->next_idle;
    pool->count--;
    return fiber;
}

struct sl__fiber *sl__fiber_take(struct sl__fiber_pool *pool, void (*entry)(void))
{
    struct sl__fiber *fiber = pool->idle ? pop(pool) : create(pool);

    if (!fiber)
        return NULL;
    aim(fiber, entry);
    TSAN(fiber->tsan_own = __tsan_create_fiber(0));
    return fiber;
}

void sl__fiber_give_back(struct sl__fiber_pool *pool, struct sl__fiber *fiber)
{
    /* Its last frames never returned, so ASan still has their red zones and TSan their calls. */
    ASAN(__asan_unpoison_memory_region(fiber->stack, STACK_SIZE));
    TSAN(__tsan_destroy_fiber(fiber->tsan_own));
    if (pool->count == POOL_SIZE) {
        destroy(fiber);
        return;
    }
    fiber->next_idle = pool->idle;
    pool->idle = fiber;
    pool->count++;
}

void sl__fiber_pool_free(struct sl__fiber_pool *pool)
{
    while (pool->idle)
        destroy(pop(pool));
}

void sl__fiber_resume(struct sl__fiber *fiber)
{
    void *fake_stack SL_UNUSED = NULL;

    ASAN(__sanitizer_start_switch_fiber(&fake_stack, fiber->stack, STACK_SIZE));
    TSAN(fiber->tsan_loop = __tsan_get_current_fiber());
    TSAN(__tsan_switch_to_fiber(fiber->tsan_own, 0));
    SWITCH(fiber->loop, fiber->own);
    ASAN(__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL));
}

void sl__fiber_begin(struct sl__fiber *fiber SL_UNUSED)
{
    ASAN(__sanitizer_finish_switch_fiber(NULL, &fiber->loop_stack, &fiber->loop_stack_size));
}

void sl__fiber_trim(struct sl__fiber *fiber)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t unused = (size_t)((char *)__builtin_frame_address(0) - fiber->stack);

    if (unused > TRIM_MARGIN + page)
        madvise(fiber->stack, (unused - TRIM_MARGIN) / page * page, MADV_DONTNEED);
}

void sl__fiber_suspend(struct sl__fiber *fiber, bool for_good SL_UNUSED)
{
    void *fake_stack SL_UNUSED = NULL;

    ASAN(__sanitizer_start_switch_fiber(for_good ? NULL : &fake_stack, fiber->loop_stack,
                                        fiber->loop_stack_size));
    TSAN(__tsan_switch_to_fiber(fiber->tsan_loop, 0));
    SWITCH(fiber->own, fiber->loop);
    ASAN(__sanitizer_finish_switch_fiber(fake_stack, &fiber->loop_stack, &fiber->loop_stack_size));
}
