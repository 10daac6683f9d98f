/* An HTTP service that grades answers, on a libuv loop of its own. This file has the loop and the
 * signals, both of which belong to the host. attempt.c is the place to start reading. */
#include "server.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2
};

struct process {
    struct server server;
    uv_signal_t terminate;
    uv_signal_t interrupt;
    int exit_status;
};

/* The first signal drains the server, and a second hurries that. */
static void on_signal(uv_signal_t *watcher, int number)
{
    struct server *server = watcher->data;

    (void)number;
    if (server->draining)
        server_cancel_attempts(server);
    else
        server_drain(server);
}

static void watch(uv_signal_t *watcher, struct server *server, int number)
{
    uv_signal_init(server->loop, watcher);
    watcher->data = server;
    uv_signal_start(watcher, on_signal, number);
}

static sl_status serve(void *context, sl_error *err)
{
    struct process *process = context;

    return server_run(&process->server, err);
}

/* With all of these closed, uv_run() returns. */
static void on_served(void *context, const sl_error *outcome)
{
    struct process *process = context;

    if (outcome->status != SL_OK) {
        const sl_status_info *info = sl_status_describe(outcome->status);

        fprintf(stderr, "grader: %s: %s\n%s\n", info->code, outcome->message, outcome->suggestion);
        process->exit_status = info->exit_status;
    }
    uv_close((uv_handle_t *)&process->terminate, NULL);
    uv_close((uv_handle_t *)&process->interrupt, NULL);
    pulse_stop(&process->server.pulse);
    sl_runtime_close(process->server.runtime, NULL, NULL);
}

int main(int argc, char **argv)
{
    static struct process process;
    struct server *server = &process.server;
    sl_error err;

    if (!options_parse(&server->options, argc, argv))
        return EXIT_USAGE;
    server->loop = uv_default_loop();
    if (!server->loop) {
        fputs("grader: could not make a loop\n", stderr);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN); /* sandloop never raises it, but our own uv_write() can */
    watch(&process.terminate, server, SIGTERM);
    watch(&process.interrupt, server, SIGINT);
    pulse_start(&server->pulse, server->loop);

    if (sl_runtime_open(&server->runtime, server->loop, &err) != SL_OK ||
        sl_task_start(NULL, server->runtime, serve, on_served, &process, &err) != SL_OK)
        on_served(&process, &err);
    uv_run(server->loop, UV_RUN_DEFAULT);
    return uv_loop_close(server->loop) == 0 ? process.exit_status : EXIT_FAILURE;
}
