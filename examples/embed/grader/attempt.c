#include "attempt.h"

#include "connection.h"

#include <stdlib.h>

enum {
    MOST_OUTPUT = 16 * 1024 * 1024,
    SET_UP_MS = 2 * 60 * 1000, /* to open a sandbox and put the answer in it */
    FAIR_DELAY_PERCENT = 10,
};

struct attempt {
    struct server *server;
    struct connection *connection;
    sl_exec_result *result;
    uint64_t output_bytes;
    uint64_t client_wait_ms;
};

/* While this waits, the library reads no more output, and the command blocks on its pipe. */
static sl_status forward(struct attempt *attempt, const char *kind, sl_bytes bytes)
{
    sl_deadline began = sl_now();

    attempt->output_bytes += bytes.size;
    if (attempt->output_bytes > MOST_OUTPUT)
        return SL_ELIMIT; /* any failure kills the command */

    sl_status rc = connection_send(attempt->connection, kind, bytes);
    attempt->client_wait_ms += sl_now() - began;
    return rc;
}

static sl_status forward_stdout(void *attempt, sl_bytes bytes)
{
    return forward(attempt, "stdout", bytes);
}

static sl_status forward_stderr(void *attempt, sl_bytes bytes)
{
    return forward(attempt, "stderr", bytes);
}

/* The command has only its own timeout. A deadline around it could pass while its last output goes
 * to a slow client, and the answer would have turned its verdict into an error. */
static sl_status run_answer(struct attempt *attempt, sl_error *err)
{
    const struct server *server = attempt->server;
    const struct request *request = &attempt->connection->request;
    const sl_bytes answer = {request->body, request->body_size};
    const sl_deadline deadline = sl_after_ms(SET_UP_MS);
    sl_exec_opts command = SL_EXEC_OPTS_INIT;
    sl_sandbox *box;

    command.argv = server->options.command;
    command.timeout_ms = server->options.timeout_ms;
    command.no_capture = true;
    command.on_stdout = forward_stdout;
    command.on_stderr = forward_stderr;
    command.context = attempt;

    sl_status rc = sl_sandbox_open(&box, server->provider, &server->sandbox, deadline, err);
    if (rc == SL_OK)
        rc = sl_file_write(box, "answer", answer, NULL, deadline, err);
    if (rc == SL_OK) {
        connection_note(attempt->connection, "started", "");
        rc = sl_exec(&attempt->result, box, &command, err);
    }
    sl_sandbox_close(box, NULL); /* if it fails, closing the provider tries again and says so */
    return rc;
}

static sl_status take_turn(void *context, sl_error *err)
{
    struct attempt *attempt = context;
    struct server *server = attempt->server;
    sl_status rc = sl_semaphore_acquire(server->slots, SL_FOREVER);

    if (rc != SL_OK)
        return rc;
    server->tally.running++;
    rc = run_answer(attempt, err);
    server->tally.running--;
    sl_semaphore_release(server->slots);
    return rc;
}

/* An answer can bring this about, by flooding its client. So it never changes the verdict. */
static bool was_held_up(const struct attempt *attempt)
{
    uint64_t delay_ms = attempt->client_wait_ms + attempt->result->cpu_wait_us / 1000;

    return 100 * delay_ms > FAIR_DELAY_PERCENT * attempt->server->options.timeout_ms;
}

/* A verdict is about the answer. Whatever else goes wrong is `error`, which is not a grade. */
static sl_verdict judge(const char **detail, const struct attempt *attempt, const sl_error *outcome)
{
    const sl_exec_result *result = attempt->result;

    if (attempt->output_bytes > MOST_OUTPUT) {
        *detail = "more than 16 MiB of output";
        return SL_VERDICT_FAILED;
    }
    if (outcome->status != SL_OK) {
        *detail = outcome->message;
        return SL_VERDICT_ERROR;
    }
    *detail = result->detail;
    switch (result->ending) {
    case SL_ENDED_EXITED:
        return result->exit_code == 0 ? SL_VERDICT_PASSED : SL_VERDICT_FAILED;
    case SL_ENDED_SIGNALLED:
    case SL_ENDED_OUT_OF_MEMORY:
    case SL_ENDED_CRASHED:
        return SL_VERDICT_FAILED;
    case SL_ENDED_TIMED_OUT:
        if (was_held_up(attempt))
            *detail = "timed out, but was held up by a slow client or a busy machine";
        return SL_VERDICT_TIMEOUT;
    default:
        return SL_VERDICT_ERROR;
    }
}

static void on_done(void *context, const sl_error *outcome)
{
    struct attempt *attempt = context;
    struct connection *connection = attempt->connection;
    struct tally *tally = &attempt->server->tally;

    connection->attempt = NULL;
    tally->admitted--;
    if (connection->closed) {
        tally->abandoned++;
    } else {
        const char *detail;
        sl_verdict verdict = judge(&detail, attempt, outcome);

        tally->verdicts[verdict]++;
        connection_note(connection, sl_verdict_name(verdict), detail);
        connection_end(connection);
    }
    connection_release(connection);
    sl_exec_result_free(attempt->result);
    free(attempt);
}

bool attempt_start(struct connection *connection)
{
    struct server *server = connection->server;
    struct attempt *attempt = malloc(sizeof *attempt);

    if (!attempt)
        return false;
    *attempt = (struct attempt){.server = server, .connection = connection};
    if (sl_task_start(&connection->attempt, server->runtime, take_turn, on_done, attempt, NULL) !=
        SL_OK) {
        free(attempt);
        return false;
    }
    server->tally.admitted++;
    connection_hold(connection);
    connection_begin(connection);
    connection_note(connection, "queued", "");
    return true;
}
