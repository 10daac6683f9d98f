/* Output is exact: the same bytes, in order, while the command runs, in bounded memory. */
#include "cli/check/trial.h"
#include "runtime/buffer.h"

#include <inttypes.h>

static void any_bytes(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "printf 'a\\377\\000b'; printf '\\r\\n\\000' >&2"});
    expect_exit(t, 0);
    expect_stdout(t, BYTES("a\377\0b"));
    expect_stderr(t, BYTES("\r\n\0"));
    expect_shell(t, "printf '\\360\\237'; sleep 0.2; printf '\\231\\202'", "\xF0\x9F\x99\x82");
}

static void order(struct trial *t)
{
    const char *script = "i=0; while [ $i -lt 500 ]; do echo o$i; echo e$i >&2; i=$((i + 1)); done";
    struct sl__buffer out = {0}, err = {0}, both = {0};

    for (int i = 0; i < 500; i++) {
        sl__buffer_printf(&out, "o%d\n", i);
        sl__buffer_printf(&err, "e%d\n", i);
        sl__buffer_printf(&both, "o%d\ne%d\n", i, i);
    }
    trial_exec(t, (sl_exec_opts){.shell = script});
    expect_stdout(t, sl__buffer_bytes(&out));
    expect_stderr(t, sl__buffer_bytes(&err));

    trial_exec(t, (sl_exec_opts){.shell = script, .merge_stderr = true});
    expect_stdout(t, sl__buffer_bytes(&both));
    expect_stderr(t, BYTES(""));
    sl__buffer_free(&out);
    sl__buffer_free(&err);
    sl__buffer_free(&both);
}

struct listener {
    struct trial *t;
    struct sl__buffer heard[SL_STDERR + 1];
    bool inside;
};

/* It dawdles, to give another callback the chance to overlap. */
static sl_status hear(struct listener *listener, sl_output output, sl_bytes bytes)
{
    expect(listener->t, !listener->inside, "two callbacks of one command ran at once");
    listener->inside = true;
    sl_sleep_until(sl_after_ms(20));
    listener->inside = false;
    return sl__buffer_append(&listener->heard[output], bytes.data, bytes.size);
}

static sl_status hear_stdout(void *listener, sl_bytes bytes)
{
    return hear(listener, SL_STDOUT, bytes);
}

static sl_status hear_stderr(void *listener, sl_bytes bytes)
{
    return hear(listener, SL_STDERR, bytes);
}

static sl_status hear_line(void *listener, sl_output output, sl_bytes line)
{
    hear(listener, output, line);
    return hear(listener, output, BYTES("|"));
}

static void expect_heard(struct listener *listener, sl_bytes out, sl_bytes err)
{
    struct sl__buffer *heard = listener->heard;

    expect_bytes(listener->t, "what was heard of stdout", sl__buffer_bytes(&heard[SL_STDOUT]), out);
    expect_bytes(listener->t, "what was heard of stderr", sl__buffer_bytes(&heard[SL_STDERR]), err);
    sl__buffer_free(&heard[SL_STDOUT]);
    sl__buffer_free(&heard[SL_STDERR]);
}

static void callbacks(struct trial *t)
{
    struct listener listener = {t};

    trial_exec(t, (sl_exec_opts){
                      .shell = "for i in 1 2 3; do printf o$i; printf e$i >&2; sleep 0.01; done",
                      .on_stdout = hear_stdout,
                      .on_stderr = hear_stderr,
                      .context = &listener,
                  });
    expect_stdout(t, BYTES("o1o2o3"));
    expect_heard(&listener, BYTES("o1o2o3"), BYTES("e1e2e3"));
}

static void lines(struct trial *t)
{
    struct listener listener = {t};

    trial_exec(t, (sl_exec_opts){
                      .shell = "printf 'one\\ntw'; printf 'x\\ny' >&2; sleep 0.2;"
                               " printf 'o\\n\\na\\000b\\nlast'",
                      .on_line = hear_line,
                      .context = &listener,
                  });
    expect_heard(&listener, BYTES("one|two||a\0b|last|"), BYTES("x|y|"));
}

static sl_status answer(void *stream, sl_bytes bytes SL_UNUSED)
{
    sl_status rc = sl_stream_write(stream, BYTES("pong\n"), step_deadline());

    return rc == SL_ECLOSED ? SL_OK : rc;
}

static void live(struct trial *t)
{
    sl_stream *stream;

    if (!expect_ok(t, sl_stream_open(&stream, 0, &t->call)))
        return;
    trial_exec(t, (sl_exec_opts){
                      .shell = "printf p; read -r reply; echo $reply >&2",
                      .stdin_stream = stream,
                      .on_stdout = answer,
                      .context = stream,
                      .timeout_ms = 20 * 1000,
                  });
    expect_exit(t, 0);
    expect_stderr(t, BYTES("pong\n"));
    sl_stream_close(stream);
}

static void capture(struct trial *t)
{
    const char *script = "printf 0123456789abcdefghij; printf 01234567 >&2";

    trial_exec(t, (sl_exec_opts){.shell = script, .capture_bytes = 8});
    expect_stdout(t, BYTES("0123ghij"));
    expect_stderr(t, BYTES("01234567"));
    expect(t, t->result->out.cut_at == 4 && t->result->out.dropped == 12 && !t->result->err.dropped,
           "expected 12 bytes dropped at byte 4, got %" PRIu64 " at %zu", t->result->out.dropped,
           t->result->out.cut_at);

    trial_exec(t, (sl_exec_opts){.shell = script, .no_capture = true});
    expect_stdout(t, BYTES(""));
    expect(t, t->result->out.dropped == 20, "output that is not captured must still be counted");
}

static void flood(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "head -c 200000000 /dev/zero; exit 3"});
    expect_exit(t, 3);

    const sl_capture *out = &t->result->out;
    expect(t, out->size == SL_MIB && out->size + out->dropped == 200000000,
           "expected 1 MiB kept of 200000000 bytes, got %zu of %" PRIu64, out->size,
           out->size + out->dropped);
}

/* The reader takes nothing until the gate is given a permit. */
static sl_status wait_at_gate(void *gate, sl_bytes bytes SL_UNUSED)
{
    sl_status rc = sl_semaphore_acquire(gate, step_deadline());

    if (rc == SL_OK)
        sl_semaphore_release(gate);
    return rc;
}

/* Run `script` with a stalled reader, do `meanwhile`, and then let the reader go on. */
static void with_stalled_reader(struct trial *t, const char *script, uint64_t timeout_ms,
                                void (*meanwhile)(struct trial *t))
{
    sl_semaphore *gate;

    if (!expect_ok(t, sl_semaphore_open(&gate, 0, &t->call)))
        return;
    sl_process *process = trial_start(t, (sl_exec_opts){.shell = script,
                                                        .timeout_ms = timeout_ms,
                                                        .on_stdout = wait_at_gate,
                                                        .context = gate});
    trial_await_file(t, "pid");
    meanwhile(t);
    sl_semaphore_release(gate);
    trial_finish(t, process);
    sl_process_close(process);
    sl_semaphore_close(gate);
}

static void run_others(struct trial *t)
{
    for (int i = 0; i < 50; i++)
        expect_shell(t, "echo ok", "ok\n");
    expect_shell(t, "sleep 0.5; [ ! -e done ] || echo 64 MB were taken with no reader", "");
}

static void backpressure(struct trial *t)
{
    with_stalled_reader(t, "echo $$ >pid; head -c 64000000 /dev/zero; touch done", 0, run_others);
    expect_exit(t, 0);
    expect(t, t->result->out.size + t->result->out.dropped == 64000000, "output was lost");
}

static void see_it_die(struct trial *t)
{
    sl_sleep_until(sl_after_ms(1000 * t->slack));
    expect_gone(t, "pid");
}

static void stalled_timeout(struct trial *t)
{
    with_stalled_reader(t, "echo $$ >pid; exec cat /dev/zero", 1000 * t->slack, see_it_die);
    expect_ending(t, SL_ENDED_TIMED_OUT);
}

static sl_status object(void *context SL_UNUSED, sl_bytes bytes SL_UNUSED)
{
    return SL_ELIMIT;
}

static void failing_callback(struct trial *t)
{
    trial_exec_giving(
        t, SL_ELIMIT,
        (sl_exec_opts){.shell = "echo $$ >pid; echo hi; sleep 600", .on_stdout = object});
    expect_ending(t, SL_ENDED_CANCELLED);
    expect_gone(t, "pid");
}

const struct check output_checks[] = {
    {"output.bytes", "any bytes arrive intact, however they are split", any_bytes},
    {"output.order", "each stream keeps its order, and so do merged streams", order},
    {"output.callbacks", "callbacks run one at a time, and end before exec", callbacks},
    {"output.lines", "lines are whole, and the last needs no newline", lines},
    {"output.live", "output arrives while the command runs", live},
    {"output.capture", "capture keeps a head and a tail, and counts the rest", capture},
    {"output.flood", "200 MB are counted exactly and change no exit code", flood},
    {"output.backpressure", "a stalled reader holds its command, and no other", backpressure},
    {"output.stalled-timeout", "a stalled reader does not delay a timeout", stalled_timeout,
     .is_timed = true},
    {"output.failing-callback", "a callback's failure kills the command", failing_callback},
    {0},
};
