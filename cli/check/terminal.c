/* Commands with a terminal. */
#include "cli/check/trial.h"

/* Start a command whose stdin is `*keys`, which the caller closes after it. */
static sl_process *start_typed(struct trial *t, sl_stream **keys, const char *script)
{
    expect_ok(t, sl_stream_open(keys, 0, &t->call));
    return trial_start(t, (sl_exec_opts){.shell = script, .terminal = true, .stdin_stream = *keys});
}

static void type(struct trial *t, sl_stream *keys, const char *text)
{
    if (trial_going(t))
        expect_ok(t, sl_stream_write(keys, sl__text(text), step_deadline()));
}

static void has_terminal(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){
                      .shell = "[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && stty size;"
                               " echo $TERM >&2; exec <&- >&- 2>&-; echo back >/dev/tty; exit 3",
                      .terminal = true,
                      .columns = 132,
                      .rows = 50,
                  });
    expect_exit(t, 3);
    expect_stdout(t, BYTES("50 132\r\nxterm-256color\r\nback\r\n"));
    expect_stderr(t, BYTES(""));

    trial_exec(t, (sl_exec_opts){
                      .shell = "stty size; echo $TERM",
                      .env = WORDS("TERM=vt100"),
                      .terminal = true,
                  });
    expect_stdout(t, BYTES("24 80\r\nvt100\r\n"));
}

static void whole_output(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "head -c 900000 /dev/zero", .terminal = true});
    expect_exit(t, 0);
    expect(t, t->result->out.size == 900000, "%zu of 900000 bytes arrived", t->result->out.size);
}

static void end_of_input(struct trial *t)
{
    static const char *const inputs[] = {"", "a line\n", "half a line"};

    for (size_t i = 0; i < SL_COUNT(inputs); i++) {
        trial_exec(t, (sl_exec_opts){
                          .shell = "cat >typed",
                          .terminal = true,
                          .stdin_bytes = sl__text(inputs[i]),
                      });
        expect_exit(t, 0);
        expect_shell(t, "cat typed", inputs[i]);
    }
}

static void resize(struct trial *t)
{
    sl_stream *keys = NULL;
    sl_process *process = start_typed(
        t, &keys, "trap 'stty size; exit' WINCH; echo >ready; while :; do sleep 0.05; done");

    trial_await_file(t, "ready");
    if (trial_going(t))
        expect_ok(t, sl_process_resize(process, 100, 30, &t->call));
    trial_finish(t, process);
    expect_stdout(t, BYTES("30 100\r\n"));
    if (trial_going(t))
        expect_ok(t, sl_process_resize(process, 10, 10, &t->call));
    sl_process_close(process);
    sl_stream_close(keys);
}

static void interrupt(struct trial *t)
{
    sl_stream *keys = NULL;
    sl_process *process =
        start_typed(t, &keys, "trap 'exit 7' INT; echo >ready; while :; do sleep 0.05; done");

    trial_await_file(t, "ready");
    type(t, keys, "\3");
    trial_finish(t, process);
    expect_exit(t, 7);
    sl_process_close(process);
    sl_stream_close(keys);
}

static void streams(struct trial *t)
{
    has_terminal(t);
    whole_output(t);
    end_of_input(t);
}

static void signals(struct trial *t)
{
    resize(t);
    expect_shell(t, "rm ready", "");
    interrupt(t);
}

const struct check terminal_checks[] = {
    {"terminal.streams", "it has a size and TERM, takes input and loses no output", streams,
     SL_CAN_TERMINAL},
    {"terminal.signals", "a new size is signalled, and Ctrl-C interrupts", signals,
     SL_CAN_TERMINAL},
    {0},
};
