#include "support/fake_driver.h"

#include "runtime/error.h"
#include "runtime/task.h"

#include <stdio.h>
#include <stdlib.h>

struct fake fake;

struct run {
    bool has_written;
    bool killed;
    struct sl__waiters changed;
};

static sl_status fail_as(const struct fake_step *step, const char *name, size_t number,
                         sl_error *err)
{
    sl_fail(err, step->status, "%s %zu failed", name, number);
    err->fault = step->fault;
    err->retry_after_ms = step->retry_after_ms;
    return step->status;
}

static const struct fake_step *next_step(enum fake_call call)
{
    static const struct fake_step success;

    return fake.calls[call] < FAKE_SCRIPTED ? &fake.script[call][fake.calls[call]] : &success;
}

/* Like a real call, it lets other tasks run, and fails when cancelled. */
static sl_status play(enum fake_call call, sl_deadline deadline, sl_error *err)
{
    static const char *const names[] = {"create", "destroy", "list", "remove",
                                        "start",  "next",    "kill", "file"};
    const struct fake_step *step = next_step(call);
    size_t number = ++fake.calls[call];
    size_t length = strlen(fake.log);

    if (number <= FAKE_SCRIPTED)
        fake.called_at[call][number - 1] = sl_now();
    if (call != FAKE_NEXT)
        snprintf(fake.log + length, sizeof fake.log - length, "%s%s", length ? " " : "",
                 names[call]);

    sl_status rc = step->status == SL_ETIMEDOUT ? sl_sleep_until(deadline) : sl_yield();
    if (rc == SL_OK && step->status != SL_OK)
        return fail_as(step, names[call], number, err);
    return sl__explain(err, rc);
}

static sl_status start(void **run, void *self SL_UNUSED,
                       const struct sl__command *command SL_UNUSED, sl_deadline deadline,
                       sl_error *err)
{
    sl_status rc = play(FAKE_START, deadline, err);

    *run = rc == SL_OK ? calloc(1, sizeof(struct run)) : NULL;
    return rc;
}

static sl_status next(struct sl__command_event *out, void *context, sl_deadline deadline,
                      sl_error *err)
{
    struct run *run = context;
    sl_status rc = play(FAKE_NEXT, deadline, err);

    if (rc != SL_OK)
        return rc;
    if (!run->has_written || (fake.chatters && !run->killed)) {
        run->has_written = true;
        *out = (struct sl__command_event){SL_STDOUT, sl__text("x")};
        return SL_OK;
    }
    while (rc == SL_OK && fake.runs_on && !run->killed)
        rc = sl__wait(&run->changed, deadline);
    *out = (struct sl__command_event){.ending = run->killed ? SL_ENDED_CANCELLED : SL_ENDED_EXITED};
    return sl__explain(err, rc);
}

static sl_status kill_run(void *context, sl_deadline deadline, sl_error *err)
{
    struct run *run = context;
    sl_status rc = play(FAKE_KILL, deadline, err);

    run->killed = rc == SL_OK && !fake.ignores_kill;
    sl__wake_all(&run->changed);
    return rc;
}

/* All three file operations. One that is to fail gets some way first. */
static sl_status transfer(void *self SL_UNUSED, const struct sl__file_request *request,
                          sl_deadline deadline, sl_error *err)
{
    bool will_fail = next_step(FAKE_FILE)->status != SL_OK;
    sl_status rc = SL_OK;

    sl__buffer_truncate(&fake.received, 0);
    for (sl_bytes piece = {"", 1}; request->produce && rc == SL_OK && piece.size > 0;) {
        rc = request->produce(&piece, request->context, err);
        sl__buffer_append(&fake.received, piece.data, piece.size);
        if (will_fail && fake.received.size > SL__FRAME_PAYLOAD)
            break;
    }
    size_t size = request->consume ? fake.tree.size / (will_fail ? 2 : 1) : 0;
    for (size_t at = 0; at < size && rc == SL_OK; at += 999)
        rc = request->consume(request->context,
                              (sl_bytes){fake.tree.data + at, SL_MIN(size - at, (size_t)999)}, err);

    sl_error scripted;
    sl_status played = play(FAKE_FILE, deadline, &scripted);
    return rc == SL_OK && played != SL_OK ? sl__error_copy(err, &scripted) : rc;
}

struct fake_sandbox *fake_plant(const char *token, const char *batch, const char *owner)
{
    static const struct sl__box_ops ops = {
        .start = start,
        .next = next,
        .kill = kill_run,
        .release = free,
        .put = transfer,
        .get = transfer,
        .remove = transfer,
    };

    assert_true(fake.sandbox_count < FAKE_SANDBOXES);
    struct fake_sandbox *sandbox = &fake.sandboxes[fake.sandbox_count++];
    sandbox->box = (struct sl__box){&ops, sandbox, sandbox->id, "/workspace", "sandbox"};
    snprintf(sandbox->id, sizeof sandbox->id, "box%u", (unsigned)fake.sandbox_count);
    snprintf(sandbox->token, sizeof sandbox->token, "%s", token);
    snprintf(sandbox->batch, sizeof sandbox->batch, "%s", batch);
    snprintf(sandbox->owner, sizeof sandbox->owner, "%s", owner);
    return sandbox;
}

size_t fake_alive(void)
{
    size_t alive = 0;

    for (size_t i = 0; i < fake.sandbox_count; i++)
        alive += !fake.sandboxes[i].gone;
    return alive;
}

static sl_status create(struct sl__box **out, void *state SL_UNUSED, const struct sl__order *order,
                        sl_deadline deadline, sl_error *err)
{
    const struct fake_step *step = next_step(FAKE_CREATE);
    sl_status rc = play(FAKE_CREATE, deadline, err);

    if (rc == SL_OK && fake.quota && fake_alive() >= fake.quota) {
        step = &fake.when_full;
        rc = fail_as(step, "create", fake.calls[FAKE_CREATE], err);
    }
    if (rc != SL_OK && step->effect == FAKE_MAKES_NOTHING)
        return rc;

    struct fake_sandbox *sandbox = fake_plant(order->token, order->batch, order->owner);
    sandbox->hidden = step->effect == FAKE_MAKES_IT_LATE;
    if (rc == SL_OK || step->effect == FAKE_MAKES_HALF)
        *out = &sandbox->box;
    return rc;
}

static sl_status destroy(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    sl_status rc = play(FAKE_DESTROY, deadline, err);

    SL_CONTAINER(box, struct fake_sandbox, box)->gone = rc == SL_OK;
    return rc;
}

static sl_status list(void *state SL_UNUSED, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    sl_status rc = play(FAKE_LIST, deadline, err);

    for (size_t i = 0; i < fake.sandbox_count && rc == SL_OK; i++) {
        const struct fake_sandbox *sandbox = &fake.sandboxes[i];
        struct sl__record record = {sandbox->id, sandbox->token, sandbox->owner};

        if (!sandbox->gone && !sandbox->hidden &&
            (!query->token || sl__same(query->token, sandbox->token)) &&
            (!query->batch || sl__same(query->batch, sandbox->batch)))
            rc = query->visit(query->context, &record, err);
    }
    return rc;
}

static sl_status remove_by_id(void *state SL_UNUSED, const char *id, sl_deadline deadline,
                              sl_error *err)
{
    sl_status rc = play(FAKE_REMOVE, deadline, err);

    for (size_t i = 0; i < fake.sandbox_count && rc == SL_OK; i++)
        fake.sandboxes[i].gone |= sl__same(fake.sandboxes[i].id, id);
    return rc;
}

static void count_warnings(void *context SL_UNUSED, const sl_event *event)
{
    fake.warnings += event->kind == SL_EVENT_DIAGNOSTIC;
}

static sl_sink *sink;

static sl_status open_driver(void **state SL_UNUSED, sl_provider_info *info SL_UNUSED,
                             const struct sl__settings *settings SL_UNUSED,
                             sl_deadline deadline SL_UNUSED, sl_error *err SL_UNUSED)
{
    return SL_OK;
}

static void close_driver(void *state SL_UNUSED)
{
    sl__buffer_free(&fake.received);
    sl_sink_close(sink);
}

static sl_status check(void *state SL_UNUSED, const sl_sandbox_opts *opts SL_UNUSED,
                       sl_error *err SL_UNUSED)
{
    return SL_OK;
}

sl_provider *fake_open(uint64_t more, const char *setting)
{
    static const char *const options[] = {"colour", NULL};
    static struct sl__driver driver = {
        .info.name = "fake",
        .options = options,
        .open = open_driver,
        .close = close_driver,
        .check = check,
        .create = create,
        .destroy = destroy,
        .list = list,
        .remove = remove_by_id,
    };
    const char *settings[] = {"retry_delay=1ms", setting, NULL};
    sl_provider *provider;
    sl_error err;

    memset(&fake, 0, sizeof fake);
    driver.info.capabilities = SL_CAN_SHELL | SL_CAN_FILES | more;
    assert_ok(sl_sink_open(&sink, count_warnings, NULL, &err));
    sl_provider_opts opts = {sizeof opts, sink, settings};
    assert_ok(sl__provider_open(&provider, &driver, &opts, soon(), &err));
    return provider;
}

void fake_close(sl_provider *provider)
{
    sl_error err;

    assert_ok(sl_provider_close(provider, &err));
    assert_int_equal(fake_alive(), 0);
}

void fake_await(enum fake_call call, size_t count)
{
    for (sl_deadline deadline = soon(); fake.calls[call] < count; sl_sleep_until(sl_after_ms(1)))
        assert_true(sl_now() < deadline);
}
