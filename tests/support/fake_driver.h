/* A provider that does what a test has scripted, and writes down what it was asked. */
#ifndef TESTS_SUPPORT_FAKE_DRIVER_H
#define TESTS_SUPPORT_FAKE_DRIVER_H

#include "runtime/buffer.h"
#include "sandbox/driver.h"
#include "support/harness.h"

enum fake_call {
    FAKE_CREATE,
    FAKE_DESTROY,
    FAKE_LIST,
    FAKE_REMOVE,
    FAKE_START,
    FAKE_NEXT,
    FAKE_KILL,
    FAKE_FILE,
    FAKE_CALLS
};

enum {
    FAKE_SCRIPTED = 16,
    FAKE_SANDBOXES = 64,
};

/* How one call goes. A zeroed one succeeds. */
struct fake_step {
    sl_status status; /* SL_ETIMEDOUT hangs until the deadline, or a cancellation */
    sl_fault fault;
    uint64_t retry_after_ms;
    enum {
        FAKE_MAKES_NOTHING,
        FAKE_MAKES_IT,      /* the create failed, and the sandbox is there all the same */
        FAKE_MAKES_IT_LATE, /* the same, with `hidden` set */
        FAKE_MAKES_HALF,    /* it failed after the create itself, and hands over what there is */
    } effect;
};

/* clang-format off */
#define FAKE_LIMITED {SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT}
#define FAKE_REFUSED {SL_ECONNECT, SL_FAULT_REJECTED}
#define FAKE_RESET {SL_ENETWORK, SL_FAULT_AMBIGUOUS}
#define FAKE_REPLY_LOST {SL_ENETWORK, SL_FAULT_AMBIGUOUS, .effect = FAKE_MAKES_IT}
#define FAKE_HANGS {SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS, .effect = FAKE_MAKES_IT}
#define FAKE_DENIED {SL_EAUTH_KEY, SL_FAULT_PERMANENT}
/* clang-format on */

struct fake_sandbox {
    struct sl__box box;
    char id[16];
    char token[64];
    char batch[64];
    char owner[288];
    bool hidden; /* from listings */
    bool gone;
};

/* There is one, and fake_open() resets it. */
extern struct fake {
    struct fake_step script[FAKE_CALLS][FAKE_SCRIPTED]; /* later calls succeed */
    size_t quota;                                       /* of live sandboxes, or 0 */
    struct fake_step when_full;
    sl_bytes tree; /* what `get` sends; a failing one sends half */
    bool runs_on;  /* a command does not end by itself */
    bool chatters; /* it writes "x" all the time, rather than once */
    bool ignores_kill;

    char log[1024]; /* the first calls but `next`: "create list remove" */
    size_t calls[FAKE_CALLS];
    sl_deadline called_at[FAKE_CALLS][FAKE_SCRIPTED];
    size_t warnings;
    struct sl__buffer received; /* by the last `put` */
    struct fake_sandbox sandboxes[FAKE_SANDBOXES];
    size_t sandbox_count;
} fake;

/* Its capabilities are shell, files and `more`. `setting` is "KEY=VALUE" or NULL, and goes over a
 * retry_delay of 1 ms. */
sl_provider *fake_open(uint64_t more, const char *setting);

/* Close it, and assert that no sandbox is left. */
void fake_close(sl_provider *provider);

#define fake_script(call, ...)                                                                     \
    memcpy(fake.script[call], (struct fake_step[FAKE_SCRIPTED]){__VA_ARGS__},                      \
           sizeof fake.script[call])

/* Put a sandbox on the far side. */
struct fake_sandbox *fake_plant(const char *token, const char *batch, const char *owner);
size_t fake_alive(void);

/* Wait until `call` has been made `count` times. */
void fake_await(enum fake_call call, size_t count);

#endif
