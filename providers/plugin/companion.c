#include "providers/plugin/companion.h"

#include "feedback/mask.h"
#include "runtime/child.h"
#include "runtime/error.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 64 * 1024,
    QUOTED_SIZE = 400,
    BLOCK = 4096,
    MOST_QUEUED_BLOCKS = 128, /* more than a socket holds */
};

static void remember(struct sl__companion *companion, const char *block, size_t size)
{
    struct sl__buffer *tail = &companion->tail;

    if (tail->size >= 2 * (size_t)TAIL_SIZE) {
        companion->dropped += tail->size - TAIL_SIZE;
        sl__buffer_consume(tail, tail->size - TAIL_SIZE);
    }
    sl__buffer_append(tail, block, size);
}

static sl_status drain_errors(void *context, sl_error *err)
{
    struct sl__companion *companion = context;
    char block[BLOCK];
    size_t got;

    while (sl__socket_read(&got, companion->errors, block, BLOCK, SL_FOREVER, err) == SL_OK &&
           got > 0)
        remember(companion, block, got);
    return SL_OK;
}

/* Once it has ended, its id may become another's. */
void sl__companion_kill(const struct sl__companion *companion)
{
    if (companion->child && !companion->ended)
        kill(-sl__child_pid(companion->child), SIGKILL);
}

static sl_status watch_for_end(void *context, sl_error *err SL_UNUSED)
{
    struct sl__companion *companion = context;

    if (sl__child_wait(&companion->exit_code, companion->child, SL_FOREVER) != SL_OK)
        return SL_OK;
    sl__companion_kill(companion);
    companion->ended = true;
    shutdown(sl__socket_fd(companion->input), SHUT_RDWR);
    shutdown(sl__socket_fd(companion->output), SHUT_RD);
    sl__wake_all(&companion->ending);
    return SL_OK;
}

sl_status sl__companion_start(struct sl__companion *companion, const char *const *argv,
                              const char *const *env, sl_error *err)
{
    struct sl__socket **ours[] = {&companion->input, &companion->output, &companion->errors};
    struct sl__child_spec spec = {.argv = argv, .env = env, .stdio = {-1, -1, -1}};
    sl_status rc = sl__scope_open_detached(&companion->scope, err);

    for (size_t fd = 0; rc == SL_OK && fd < SL_COUNT(ours); fd++)
        rc = sl__socket_pair(ours[fd], &spec.stdio[fd], SOCK_STREAM, err);
    if (rc == SL_OK)
        rc = sl__child_spawn(&companion->child, &spec, err);
    for (size_t fd = 0; fd < SL_COUNT(ours) && spec.stdio[fd] >= 0; fd++)
        close(spec.stdio[fd]);
    if (rc == SL_OK)
        rc = sl_scope_spawn(companion->scope, drain_errors, companion, err);
    return rc == SL_OK ? sl_scope_spawn(companion->scope, watch_for_end, companion, err) : rc;
}

sl_status sl__companion_read(size_t *got, struct sl__companion *companion, char *block,
                             size_t capacity, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__socket_read(got, companion->output, block, capacity, deadline, err);

    return rc == SL_ECLOSED ? SL_OK : rc;
}

bool sl__companion_await(struct sl__companion *companion, sl_deadline deadline)
{
    if (!companion->ended)
        sl__wait(&companion->ending, deadline);
    return companion->ended;
}

/* Its last words may not have had their turn yet. */
static void catch_up(struct sl__companion *companion)
{
    char block[BLOCK];

    for (int i = 0; i < MOST_QUEUED_BLOCKS; i++) {
        ssize_t got = read(sl__socket_fd(companion->errors), block, sizeof block);

        if (got <= 0)
            return;
        remember(companion, block, (size_t)got);
    }
}

static sl_bytes last_of(sl_bytes text, size_t size)
{
    return sl__bytes_after(text, text.size - SL_MIN(text.size, size));
}

sl_bytes sl__companion_tail(struct sl__companion *companion, struct sl__arena *arena)
{
    catch_up(companion);

    sl_bytes all = sl__buffer_bytes(&companion->tail);
    sl_capture masked = {sl__arena_bytes(arena, all), all.size, 0, companion->dropped};
    if (!masked.data || !sl__mask_capture(&masked, arena, companion->secrets))
        return sl__text("");
    return last_of((sl_bytes){masked.data, masked.size}, TAIL_SIZE);
}

bool sl__companion_quote(struct sl__companion *companion, sl_error *err)
{
    struct sl__arena arena = {0};
    sl_bytes tail = sl__companion_tail(companion, &arena);
    sl_error cause = *err;
    char words[QUOTED_SIZE];

    while (tail.size > 0 && strchr("\r\n", tail.data[tail.size - 1]))
        tail.size--;

    sl_bytes shown = last_of(tail, QUOTED_SIZE);
    for (size_t i = 0; i < shown.size; i++)
        words[i] = (char)(shown.data[i] ? shown.data[i] : ' ');
    if (shown.size > 0) {
        sl_fail(err, cause.status, "%s; its stderr: %s%.*s", cause.message,
                shown.size < tail.size ? "..." : "", (int)shown.size, words);
        sl__error_classify(err, cause.fault);
    }
    sl__arena_free(&arena);
    return shown.size == tail.size;
}

void sl__companion_close(struct sl__companion *companion)
{
    sl__companion_kill(companion);
    if (companion->scope)
        sl_scope_cancel(companion->scope);
    sl_scope_close(companion->scope, NULL);
    sl__child_close(companion->child);
    sl__socket_close(companion->input);
    sl__socket_close(companion->output);
    sl__socket_close(companion->errors);
    sl__buffer_free(&companion->tail);
}
