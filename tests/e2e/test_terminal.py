"""`sandloop exec -t`, from a terminal of the test's own."""

import fcntl
import os
import pty
import resource
import select
import signal
import struct
import termios

import pytest
from conftest import HANG_SECONDS, wait_until


class Terminal:
    def __init__(self, sandloop):
        self.sandloop = sandloop
        self.master, self.slave = pty.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.unread = b""
        self.process = None
        self.resize(100, 30)

    def start(self, *args):
        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        stdio = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        self.process = self.sandloop.start(
            "exec", "-t", *args, start_new_session=True, preexec_fn=take_terminal, **stdio
        )

    def resize(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Read up to `text`, and return what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], HANG_SECONDS)[0], self.unread
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before

    def is_as_it_was(self):
        return termios.tcgetattr(self.slave) == self.modes

    def finish(self):
        status = self.process.wait(HANG_SECONDS)
        assert self.is_as_it_was()
        return status


@pytest.fixture
def terminal(sandloop):
    opened = Terminal(sandloop)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.master)
    os.close(opened.slave)


def test_a_shell_has_job_control(terminal):
    job = "cat /etc/hosts -\r"
    terminal.start("-e", "PS1=ready>", "bash", "--norc")
    assert b"job control" not in terminal.expect("ready>")
    assert not terminal.is_as_it_was()
    terminal.type(job)
    terminal.expect("::1 localhost")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.expect("ready>")
    terminal.type(job)
    terminal.expect("::1 localhost")
    terminal.type("\x03")
    terminal.expect("ready>")
    terminal.type("echo status-$?; kill -9 %1; wait -f %1; exit 5\r")
    terminal.expect("status-130")
    assert terminal.finish() == 5


def test_the_size_follows_the_window(terminal):
    terminal.start(
        "sh", "-c", "trap 'stty size; exit' WINCH; stty size; while sleep 0.05; do :; done"
    )
    terminal.expect("30 100\r\n")
    terminal.resize(61, 17)
    terminal.expect("17 61\r\n")
    assert terminal.finish() == 0


def test_every_key_arrives_as_it_is(terminal):
    terminal.start("sh", "-c", "stty raw -echo; echo go; head -c 7 | od -An -tx1")
    terminal.expect("go\n")
    terminal.type("\x03\x04\r\x11\x13\x1a\x1c")
    terminal.expect(" 03 04 0d 11 13 1a 1c\n")
    assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGTERM, 130), (signal.SIGHUP, 130), (signal.SIGQUIT, -signal.SIGQUIT)],
)
def test_a_signal_restores_the_terminal(terminal, number, status):
    terminal.start("sh", "-c", "echo up; cat")
    terminal.expect("up")
    terminal.process.send_signal(number)
    assert terminal.finish() == status


def test_it_is_raw_again_after_a_stop(terminal):
    terminal.start("sh", "-c", "echo up; read line")
    terminal.expect("up")
    termios.tcsetattr(terminal.slave, termios.TCSANOW, terminal.modes)
    terminal.process.send_signal(signal.SIGCONT)
    wait_until(lambda: not terminal.is_as_it_was())
    terminal.type("\r")
    assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--timeout=0.1", "sleep", "600"], 124, "timed out after 0.1s\r\n"),
        (["no-such-program"], 127, "No such file or directory\r\n"),
    ],
)
def test_a_failure_is_told_on_a_restored_terminal(terminal, words, status, message):
    terminal.start(*words)
    terminal.expect(message)
    assert terminal.finish() == status


def test_piped_input_is_typed_and_ends(each_user):
    done = each_user("exec", "-t", "sh", "-c", "wc -l; tty", stdin=b"a\nb\n", text=False)
    assert done.stdout == b"a\r\nb\r\n2\r\n/dev/pts/0\r\n"


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_in_a_container_it_belongs_to_the_user_and_needs_the_guest(request, engine):
    on = request.getfixturevalue(engine)
    assert on.shell('[ -O "$(tty)" ] && id -u', flags=["-t"]).stdout == "1000\n"
    assert '"terminal"' in on.shell("true", "exec=engine", flags=["-t"], status=125).stderr
