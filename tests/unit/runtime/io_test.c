/* Sockets, ports and child processes, with SIGPIPE at its default action. */
#include "runtime/child.h"
#include "runtime/socket.h"
#include "runtime/stdio_port.h"
#include "support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static char plenty[4 * SL_MIB]; /* more than any kernel buffer holds */

static sl_status send_plenty(void *socket, sl_error *err)
{
    sl_status rc = sl__socket_write(socket, (sl_bytes){plenty, sizeof plenty}, soon(), err);

    sl__socket_shutdown(socket);
    return rc;
}

static void a_socket_is_read_and_written_at_once(void)
{
    struct sl__socket *socket;
    struct sl__child *cat;
    size_t total = 0;
    sl_scope *scope;
    sl_error err;
    int far;

    assert_ok(sl__socket_pair(&socket, &far, SOCK_STREAM, &err));
    assert_ok(sl__child_spawn(
        &cat, &(struct sl__child_spec){.argv = WORDS("cat"), .stdio = {far, far, -1}}, &err));
    close(far);
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, send_plenty, socket, &err));
    for (size_t got = 1; got > 0; total += got) {
        char piece[5000];

        assert_ok(sl__socket_read(&got, socket, piece, sizeof piece, soon(), &err));
        assert_memory_equal(piece, plenty + total, got);
    }
    assert_int_equal(total, sizeof plenty);
    assert_true(sl__socket_hung_up(socket));
    assert_ok(sl_scope_close(scope, &err));
    sl__child_close(cat);
    sl__socket_close(socket);
}

static void a_stalled_peer_times_out_and_a_closed_one_raises_no_signal(void)
{
    struct sl__socket *socket;
    sl_scope *scope;
    sl_error err;
    size_t got;
    char byte;
    int far;

    assert_ok(sl__socket_pair(&socket, &far, SOCK_STREAM, &err));
    assert_status(sl__socket_read(&got, socket, &byte, 1, sl_after_ms(2), &err), SL_ETIMEDOUT);
    assert_status(sl__socket_write(socket, (sl_bytes){plenty, sizeof plenty}, sl_after_ms(2), &err),
                  SL_ETIMEDOUT);
    assert_false(sl__socket_hung_up(socket));

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, send_plenty, socket, &err));
    sl_yield();
    close(far);
    assert_status(sl_scope_close(scope, &err), SL_ECLOSED);
    assert_status(sl__socket_write(socket, sl__text("x"), soon(), &err), SL_ECLOSED);
    sl__socket_close(socket);
}

static void a_descriptor_travels_with_its_packet(void)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char text[8] = "";
    struct iovec part = {text, sizeof text};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct sl__socket *socket;
    int far, ends[2], received;
    sl_error err;

    assert_int_equal(pipe(ends), 0);
    assert_ok(sl__socket_pair(&socket, &far, SOCK_SEQPACKET, &err));
    assert_ok(sl__socket_send_fd(socket, sl__text("pipe"), ends[1], soon(), &err));
    assert_int_equal(recvmsg(far, &message, 0), 4);
    memcpy(&received, CMSG_DATA((struct cmsghdr *)control), sizeof received);
    assert_int_equal(write(received, "line", 4), 4);
    assert_int_equal(read(ends[0], text, 4), 4);
    assert_string_equal(text, "line");
    close(received);
    close(far);
    close(ends[0]);
    close(ends[1]);
    sl__socket_close(socket);
}

static sl_status write_plenty_to_port(void *port, sl_error *err SL_UNUSED)
{
    sl_status rc = SL_OK;

    for (size_t at = 0; rc == SL_OK && at < sizeof plenty; at += 4096)
        rc = sl__port_write(port, (sl_bytes){plenty + at, 4096}, soon());
    return rc == SL_OK ? sl__port_flush(port, soon()) : rc;
}

static void ports_carry_bytes_exactly_even_if_the_descriptor_does_not_block(void)
{
    for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
        struct sl__port *reader, *writer;
        sl_scope *scope;
        sl_bytes got;
        sl_error err;
        int ends[2];

        assert_int_equal(pipe2(ends, flags), 0);
        assert_ok(sl__port_open_reader(&reader, ends[0], &err));
        assert_ok(sl__port_open_writer(&writer, ends[1], &err));
        assert_status(sl__port_read(&got, reader, sl_after_ms(2)), SL_ETIMEDOUT);
        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, write_plenty_to_port, writer, &err));
        for (size_t total = 0; total < sizeof plenty; total += got.size) {
            assert_ok(sl__port_read(&got, reader, soon()));
            assert_memory_equal(got.data, plenty + total, got.size);
        }
        assert_ok(sl_scope_close(scope, &err));
        assert_false(sl__port_busy(writer));
        sl__port_close(writer);
        close(ends[1]);
        assert_ok(sl__port_read(&got, reader, soon()));
        assert_int_equal(got.size, 0);
        sl__port_close(reader);
        close(ends[0]);
    }
}

static void a_stalled_port_holds_little_and_keeps_deadlines(void)
{
    struct sl__port *port;
    size_t taken = 0;
    sl_scope *scope;
    sl_error err;
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_ok(sl__port_open_writer(&port, ends[1], &err));
    assert_true(sl__port_has_room(port));
    while (sl__port_write(port, (sl_bytes){plenty, 4096}, sl_after_ms(100)) == SL_OK)
        taken += 4096;
    assert_in_range(taken, 256 * SL_KIB, SL_MIB);
    assert_true(sl__port_busy(port));
    for (sl_deadline hang = soon(); sl__port_has_room(port) && sl_now() < hang;)
        sl_sleep_until(sl_after_ms(2));
    assert_false(sl__port_has_room(port));
    assert_status(sl__port_flush(port, sl_after_ms(2)), SL_ETIMEDOUT);

    assert_ok(sl_scope_open(&scope, &err));
    for (int i = 0; i < 3; i++)
        assert_ok(sl_scope_spawn(scope, write_plenty_to_port, port, &err));
    sl_yield();
    sl_scope_cancel(scope);
    assert_ok(sl_scope_close(scope, &err));

    close(ends[0]);
    assert_status(sl__port_flush(port, soon()), SL_ECLOSED);
    assert_status(sl__port_write(port, sl__text("x"), soon()), SL_ECLOSED);
    sl__port_close(port);
    close(ends[1]);
}

static void closing_a_stuck_port_does_not_wait(void)
{
    struct sl__port *port;
    sl_error err;
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_ok(sl__port_open_writer(&port, ends[1], &err));
    assert_ok(sl__port_write(port, (sl_bytes){plenty, sizeof plenty}, soon()));
    assert_int_equal(read(ends[0], &err, 1), 1); /* so the thread is inside write() */
    sl__port_close(port);
    close(ends[1]);
    close(ends[0]);
}

static void a_full_disk_is_named(void)
{
    int full = open("/dev/full", O_WRONLY);
    struct sl__port *port;
    sl_error err;

    assert_ok(sl__port_open_writer(&port, full, &err));
    assert_ok(sl__port_write(port, sl__text("x"), soon()));
    assert_status(sl__port_flush(port, soon()), SL_EFILE_NO_SPACE);
    sl__port_close(port);
    close(full);
}

static int run_shell(const char *script, struct sl__child_spec spec)
{
    struct sl__child *child;
    int exit_code;
    sl_error err;

    spec.argv = WORDS("sh", "-c", script);
    assert_ok(sl__child_spawn(&child, &spec, &err));
    assert_ok(sl__child_wait(&exit_code, child, soon()));
    sl__child_close(child);
    return exit_code;
}

static const struct sl__child_spec quiet = {.stdio = {-1, -1, -1}};

static void a_childs_ending_is_reported(void)
{
    struct sl__child_spec spec = quiet;
    struct sl__child *child;
    sl_error err;

    assert_int_equal(run_shell("exit 7", spec), 7);
    assert_int_equal(run_shell("kill -9 $$", spec), 128 + SIGKILL);
    spec.env = WORDS("ONLY=9");
    assert_int_equal(run_shell("exit $ONLY$HOME", spec), 9);

    spec.argv = WORDS("no-such-program-anywhere");
#ifdef UNDER_QEMU /* its vfork shares no memory, so posix_spawn learns of no failed exec */
    int exit_code;

    assert_ok(sl__child_spawn(&child, &spec, &err));
    assert_ok(sl__child_wait(&exit_code, child, soon()));
    assert_int_equal(exit_code, 127);
    sl__child_close(child);
#else
    assert_status(sl__child_spawn(&child, &spec, &err), SL_EFILE_NOT_FOUND);
    assert_contains(err.message, "no-such-program-anywhere");
    assert_null(child);
#endif
}

static void a_child_gets_default_signals_and_the_host_no_handler(void)
{
    signal(SIGTERM, SIG_IGN);
    assert_int_equal(run_shell("kill $$", quiet), 128 + SIGTERM);
    signal(SIGTERM, SIG_DFL);

    assert_true(signal(SIGCHLD, SIG_IGN) == SIG_DFL);
    assert_int_equal(run_shell("exit 3", quiet), -1); /* the host reaps first */
    signal(SIGCHLD, SIG_DFL);
}

static void closing_a_child_kills_and_reaps_it(void)
{
    struct sl__child_spec spec = quiet;
    struct sl__child *child;
    int exit_code;
    sl_error err;

    spec.argv = WORDS("sleep", "600");
    assert_ok(sl__child_spawn(&child, &spec, &err));
    assert_status(sl__child_wait(&exit_code, child, sl_after_ms(5)), SL_ETIMEDOUT);
    sl__child_close(child);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

/* A host that has closed its stdin gets descriptor 0 for the next thing that it opens. */
static void a_childs_stdio_may_come_from_low_descriptors(void)
{
    int saved = dup(STDIN_FILENO);
    char text[8] = "";
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDIN_FILENO);
    close(ends[1]);
    run_shell("printf out; printf err >&2", (struct sl__child_spec){.stdio = {-1, 0, 0}});
    dup2(saved, STDIN_FILENO);
    close(saved);
    assert_int_equal(read(ends[0], text, sizeof text), 6);
    assert_string_equal(text, "outerr");
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_socket_is_read_and_written_at_once),
        task_test(a_stalled_peer_times_out_and_a_closed_one_raises_no_signal),
        task_test(a_descriptor_travels_with_its_packet),
        task_test(ports_carry_bytes_exactly_even_if_the_descriptor_does_not_block),
        task_test(a_stalled_port_holds_little_and_keeps_deadlines),
        task_test(closing_a_stuck_port_does_not_wait),
        task_test(a_full_disk_is_named),
        task_test(a_childs_ending_is_reported),
        task_test(a_child_gets_default_signals_and_the_host_no_handler),
        task_test(closing_a_child_kills_and_reaps_it),
        task_test(a_childs_stdio_may_come_from_low_descriptors),
    };
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof plenty; i++)
        plenty[i] = (char)random_below(&seed, 256);
    signal(SIGPIPE, SIG_DFL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
