/* A host whose event loop is plain poll(). It watches its own stdin beside the library's one
 * descriptor, and runs each line as a shell script in a sandbox of its own, several at once:
 *
 *     printf 'sleep 1; echo slow\necho quick\n' | poll_host
 */
#include <sandloop/sandloop.h>

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    AT_ONCE = 8,
    LONGEST_LINE = 4096,
    PATIENCE_MS = 60 * 1000,
};

struct host {
    sl_loop *loop;
    sl_provider *provider;
    unsigned tasks;
    bool failed;

    bool reading;
    unsigned lines;
    size_t length;
    char line[LONGEST_LINE + 1];
};

struct script {
    struct host *host;
    unsigned number;
    char text[];
};

/* Tasks. They run inside sl_loop_step(), so they share the host's state without locks. */

static sl_status open_provider(void *context, sl_error *err)
{
    struct host *host = context;
    sl_status rc = sl_provider_open(&host->provider, "local", NULL, sl_after_ms(PATIENCE_MS), err);

    host->reading = rc == SL_OK;
    return rc;
}

static sl_status close_provider(void *context, sl_error *err)
{
    const struct host *host = context;

    return sl_provider_close(host->provider, err);
}

/* A sandbox's output is untrusted, so its control characters do not reach the terminal. */
static sl_status print_line(void *context, sl_output output, sl_bytes line)
{
    const struct script *script = context;

    printf("%u %s: ", script->number, output == SL_STDOUT ? "stdout" : "stderr");
    for (size_t i = 0; i < line.size; i++)
        putchar(line.data[i] >= ' ' && line.data[i] <= '~' ? line.data[i] : '?');
    putchar('\n');
    return SL_OK;
}

static sl_status run_script(void *context, sl_error *err)
{
    struct script *script = context;
    sl_exec_opts command = SL_EXEC_OPTS_INIT;
    sl_exec_result *result = NULL;
    sl_sandbox *box;

    command.shell = script->text;
    command.no_capture = true;
    command.on_line = print_line;
    command.context = script;

    sl_status rc =
        sl_sandbox_open(&box, script->host->provider, NULL, sl_after_ms(PATIENCE_MS), err);
    if (rc == SL_OK)
        rc = sl_exec(&result, box, &command, err);
    if (rc == SL_OK)
        printf("%u ended: %s\n", script->number, result->detail);
    sl_exec_result_free(result);
    sl_sandbox_close(box, NULL);
    return rc;
}

/* The host. */

static void report(struct host *host, const sl_error *err)
{
    fprintf(stderr, "%s: %s\n", sl_status_describe(err->status)->code, err->message);
    host->failed = true;
}

static void on_done(void *context, const sl_error *outcome)
{
    struct host *host = context;

    host->tasks--;
    if (outcome->status != SL_OK)
        report(host, outcome);
}

static void on_script_done(void *context, const sl_error *outcome)
{
    struct script *script = context;

    on_done(script->host, outcome);
    free(script);
}

/* `done` is called once, whatever happens. */
static void start(struct host *host, sl_task_fn fn, sl_done_fn done, void *context)
{
    sl_error err;

    host->tasks++;
    if (sl_task_start(NULL, sl_loop_runtime(host->loop), fn, done, context, &err) != SL_OK)
        done(context, &err);
}

static void give_up_reading(struct host *host, const char *reason)
{
    fprintf(stderr, "line %u: %s\n", host->lines + 1, reason);
    host->reading = false;
    host->failed = true;
}

static void start_line(struct host *host)
{
    struct script *script = calloc(1, sizeof *script + host->length + 1);

    if (!script) {
        give_up_reading(host, "out of memory");
        return;
    }
    script->host = host;
    script->number = ++host->lines;
    memcpy(script->text, host->line, host->length);
    host->length = 0;
    start(host, run_script, on_script_done, script);
}

/* A byte at a time, so that lines which there is no room for stay in the pipe. */
static void read_stdin(struct host *host)
{
    ssize_t got = read(STDIN_FILENO, &host->line[host->length], 1);

    if (got < 0) {
        give_up_reading(host, strerror(errno));
    } else if (got == 0 || host->line[host->length] == '\n') {
        host->reading = got > 0;
        if (host->length > 0)
            start_line(host);
    } else if (++host->length > LONGEST_LINE) {
        give_up_reading(host, "longer than 4096 bytes");
    }
}

static void run_until_idle(struct host *host)
{
    while (host->reading || host->tasks > 0) {
        struct pollfd watched[] = {
            {.fd = sl_loop_descriptor(host->loop), .events = POLLIN},
            {.fd = host->reading && host->tasks < AT_ONCE ? STDIN_FILENO : -1, .events = POLLIN},
        };

        /* No timeout: the library's deadlines make its descriptor readable too. */
        if (poll(watched, 2, -1) < 0)
            continue;
        if (watched[0].revents)
            sl_loop_step(host->loop, NULL);
        if (watched[1].revents)
            read_stdin(host);
        fflush(stdout);
    }
}

int main(void)
{
    struct host host = {0};
    sl_error err;

    if (sl_loop_open(&host.loop, &err) != SL_OK) {
        report(&host, &err);
        return EXIT_FAILURE;
    }
    start(&host, open_provider, on_done, &host);
    run_until_idle(&host);
    start(&host, close_provider, on_done, &host);
    run_until_idle(&host);
    sl_loop_close(host.loop, NULL);
    return host.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
