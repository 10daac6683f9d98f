#include "providers/program.h"

#include "runtime/child.h"
#include "runtime/error.h"
#include "runtime/socket.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    GRACE_MS =
        1000 /* a child that it leaves behind, or a fork of the host, may hold a stream open */
};

struct running {
    struct sl__program *program;
    struct sl__child *child;
    struct sl__socket *streams[3];
    sl_deadline deadline;
};

static sl_status start(struct running *running, sl_error *err)
{
    struct sl__child_spec spec = {
        .argv = running->program->argv,
        .env = running->program->env,
        .stdio = {-1, -1, -1},
    };
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(spec.stdio); i++)
        rc = sl__socket_pair(&running->streams[i], &spec.stdio[i], SOCK_STREAM, err);
    if (rc == SL_OK)
        rc = sl__child_spawn(&running->child, &spec, err);
    for (size_t i = 0; i < SL_COUNT(spec.stdio); i++) {
        if (running->streams[i])
            close(spec.stdio[i]);
    }
    return rc;
}

/* If it takes less than all of its input, its exit code tells. */
static sl_status feed(void *context, sl_error *err SL_UNUSED)
{
    const struct running *running = context;
    struct sl__socket *input = running->streams[STDIN_FILENO];

    if (running->program->input.size > 0)
        sl__socket_write(input, running->program->input, running->deadline, NULL);
    sl__socket_shutdown(input);
    return SL_OK;
}

static sl_status read_some(size_t *got, const struct running *running, int stream, char *block,
                           size_t capacity, sl_error *err)
{
    struct sl__socket *socket = running->streams[stream];

    for (int exit_code;;) {
        sl_deadline look = sl_after_ms(GRACE_MS);
        sl_status rc =
            sl__socket_read(got, socket, block, capacity, SL_MIN(look, running->deadline), err);

        if (rc != SL_ETIMEDOUT || look >= running->deadline)
            return rc;
        if (stream == STDOUT_FILENO && sl__child_wait(&exit_code, running->child, 0) == SL_OK)
            shutdown(sl__socket_fd(socket), SHUT_RD);
    }
}

static sl_status drain(const struct running *running, int stream, sl_output_fn take, void *context,
                       sl_error *err)
{
    char block[16 * SL_KIB];
    sl_status rc = SL_OK;

    for (size_t got = 1; rc == SL_OK && got > 0;) {
        rc = read_some(&got, running, stream, block, sizeof block, err);
        if (rc == SL_OK && got > 0)
            rc = sl__explain(err, take(context, (sl_bytes){block, got}));
    }
    return rc;
}

static sl_status keep_complaint(void *context, sl_bytes bytes)
{
    struct sl__program *program = context;
    size_t used = strlen(program->complaint);
    size_t size = SL_MIN(bytes.size, sizeof program->complaint - 1 - used);

    memcpy(program->complaint + used, bytes.data, size);
    program->complaint[used + size] = '\0';
    return SL_OK;
}

static sl_status listen_to_stderr(void *context, sl_error *err SL_UNUSED)
{
    const struct running *running = context;

    drain(running, STDERR_FILENO, keep_complaint, running->program, NULL);
    return SL_OK;
}

sl_status sl__program_run(struct sl__program *program, sl_deadline deadline, sl_error *err)
{
    struct running running = {program, .deadline = deadline};
    sl_scope *scope = NULL;

    sl_status rc = sl_cancelled() ? sl__explain(err, SL_ECANCELED) : start(&running, err);
    if (rc == SL_OK)
        rc = sl_scope_open(&scope, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(scope, feed, &running, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(scope, listen_to_stderr, &running, err);
    if (rc == SL_OK)
        rc = drain(&running, STDOUT_FILENO, program->on_output, program->context, err);
    if (rc == SL_OK)
        rc = sl__explain(err, sl__child_wait(&program->exit_code, running.child, running.deadline));
    if (rc == SL_OK && program->exit_code < 0 && program->needs_exit_code) {
        rc = sl_fail(err, SL_ESYSTEM, "the host reaped %s before its exit status was read",
                     program->argv[0]);
        sl__error_suggest(err, "Do not ignore SIGCHLD, and wait only for your own children.");
    }
    if (rc == SL_OK)
        sl_scope_wait(scope, sl_after_ms(GRACE_MS));
    if (scope)
        sl_scope_cancel(scope);
    sl_scope_close(scope, NULL);
    sl__child_close(running.child);
    for (size_t i = 0; i < SL_COUNT(running.streams); i++)
        sl__socket_close(running.streams[i]);
    sl__flatten(program->complaint);
    return rc;
}

sl_status sl__collect_output(void *buffer, sl_bytes bytes)
{
    return sl__buffer_append(buffer, bytes.data, bytes.size);
}

void sl__flatten(char *text)
{
    char *end = text;

    for (const char *at = text; *at;) {
        size_t gap = strspn(at, " \t\r\n");

        at += gap;
        if (gap > 0 && *at && end > text)
            *end++ = ' ';
        if (*at)
            *end++ = *at++;
    }
    *end = '\0';
}
