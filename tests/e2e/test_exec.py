"""`sandloop exec`, and the handling of signals and stdio that all commands share."""

import contextlib
import json
import os
import pty
import random
import resource
import select
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from conftest import HANG_SECONDS, processes_with, wait_until
from local_support import launcher_stopped


def sh(script):
    return "--", "sh", "-c", script


@contextlib.contextmanager
def running(sandloop, *args, **options):
    with sandloop.start("exec", *args, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("provider", ["local", "host"])
def test_bytes_and_status_pass_through(each_user, provider):
    data = random.Random(1).randbytes(5_000_000)
    script = sh(r"cat; printf '\377\0\033[0m' >&2; exit 42")
    done = each_user("exec", "--provider", provider, *script, stdin=data, text=False, status=42)
    assert done.stdout == data
    assert done.stderr == b"\xff\0\x1b[0m"


@pytest.mark.parametrize(
    ("words", "status", "explained"),
    [
        (sh("exit 124"), 124, False),
        (sh("kill -TERM $$"), 143, False),
        (("--timeout", "200ms", "sleep", "600"), 124, True),
        (("--idle-timeout", "0.2", "sleep", "600"), 124, True),
        (("no-such-program",), 127, True),
        (("/dev/null",), 126, True),
        (("--set", "sandbox.memory=32M", *sh("x=x; while :; do x=$x$x; done")), 137, True),
    ],
)
def test_exit_statuses(sandloop, words, status, explained):
    done = sandloop("exec", *words, status=status)
    assert done.stderr.startswith("sandloop: ") if explained else done.stderr == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--timout", "1"), "Did you mean --timeout?"),
        (("--timeout", "0"), "more than zero"),
        (("--timeout", "soon"), "soon"),
        (("--env", "NAME"), "KEY=VALUE"),
        (("--copy", "file"), "SRC:DST"),
        (("--copy", "missing:file"), "E4001"),
        (("--provider", "nowhere"), "E8001"),
        (("--provider", "host", "--set", "sandbox.memory=1G"), "E3004"),
        (("--image", "python:3"), "E3004"),
        (("--set", "timeout=3"), "timeout"),
    ],
)
def test_its_own_failures_are_125(sandloop, flags, message):
    done = sandloop("exec", *flags, "--", "echo", "ran", status=125)
    assert done.stdout == ""
    assert message in done.stderr


def test_env_copy_and_root(each_user):
    each_user.write("a:b/run", '#!/bin/sh\necho "$A $B $(id -u)"; cat note').chmod(0o755)
    each_user.write("note.txt", "noted")
    flags = "-e", "A=1=2", "--env=B=", "--copy", "a:b:bin", "--copy", "note.txt:note"
    assert each_user("exec", *flags, "--root", "bin/run").stdout == "1=2  0\nnoted"
    assert each_user("exec", "id", "-u").stdout != "0\n"


def test_json_tells_a_timeout_from_an_exit_code(sandloop):
    done = sandloop("exec", "--json", *sh("echo out; echo err >&2; exit 124"), status=124)
    result = json.loads(done.stdout)
    assert (result["ending"], result["exit_code"]) == ("exited", 124)
    assert (result["stdout"], result["stderr"]) == ("out\n", "err\n")
    result = json.loads(
        sandloop("exec", "--json", "--timeout=0.1", "sleep", "600", status=124).stdout
    )
    assert (result["ending"], result["exit_code"]) == ("timed_out", None)


def test_streams_that_share_a_file_keep_their_order(sandloop):
    script = sh("for i in $(seq 300); do echo o$i; echo e$i >&2; done")
    done = sandloop("exec", *script, stderr=subprocess.STDOUT)
    assert done.stdout == "".join(f"o{i}\ne{i}\n" for i in range(1, 301))


def test_input_and_output_are_live(sandloop):
    with running(sandloop, "cat", stdin=subprocess.PIPE, bufsize=0) as process:
        for word in b"one\n", b"two\n":
            process.stdin.write(word)
            assert process.stdout.readline() == word
        process.stdin.close()
        assert process.wait(HANG_SECONDS) == 0


def test_an_unread_terminal_does_not_hold_it(sandloop):
    master, terminal = pty.openpty()
    with running(sandloop, "echo", "done", stdin=terminal) as process:
        assert process.communicate(timeout=HANG_SECONDS) == (b"done\n", b"")
    os.close(master)
    os.close(terminal)


@pytest.mark.parametrize("script", ["yes", "echo y; read -r go; echo last; sleep 600"])
def test_a_reader_that_leaves_ends_it(sandloop, script):
    with running(sandloop, *sh(script), stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        process.stdin.close()
        assert process.wait(HANG_SECONDS) == 141
        assert process.stderr.read() == b""


def test_output_that_cannot_be_written_is_a_failure(sandloop):
    with open("/dev/full", "w") as full:
        assert "E4005" in sandloop("exec", "echo", "hi", stdout=full, status=125).stderr


@pytest.mark.parametrize("script", ["yes", "yes >&2"])
def test_a_stalled_reader_does_not_outlast_a_timeout(sandloop, script):
    with running(sandloop, "--timeout", "0.5", *sh(script)) as process:
        assert process.wait(HANG_SECONDS) == 124


def test_a_slow_reader_gets_all_that_was_written_in_time(sandloop):
    with running(sandloop, "--timeout", "8", "head", "-c", "400000", "/dev/zero") as process:
        select.select([process.stdout], [], [], HANG_SECONDS)
        time.sleep(10.5)
        assert len(process.communicate(timeout=HANG_SECONDS)[0]) == 400000
        assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_cleans_up(sandloop, number):
    marker = uuid.uuid4().hex
    script = sh(f"trap '' INT TERM HUP; yes {marker}")
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with running(sandloop, *script, **default) as process:
        process.stdout.readline()  # and no more, so its output is stalled too
        process.send_signal(number)
        assert process.wait(HANG_SECONDS) == 130
        assert b"E0003" in process.stderr.read()
    wait_until(lambda: not processes_with(marker))


def test_a_second_interrupt_leaves_at_once(sandloop):
    with running(sandloop, *sh("echo up; sleep 600")) as process:
        process.stdout.readline()
        with launcher_stopped(process):
            wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
        assert process.returncode == 130
        assert process.stderr.read() == b""  # the first was still cleaning up


def test_nohup_is_honoured(sandloop):
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with running(sandloop, *sh("echo up; cat"), stdin=subprocess.PIPE, **ignore) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert process.communicate(b"still here", HANG_SECONDS)[0] == b"still here"


def test_closed_stdio_is_harmless(sandloop):
    script = sh("cat; echo out; echo err >&2; exit 7")
    sandloop("exec", *script, preexec_fn=lambda: os.closerange(0, 3), status=7)


def test_the_descriptor_limit_is_raised(sandloop):
    low = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 900))}
    with running(sandloop, *sh("echo up; sleep 600"), **low) as process:
        process.stdout.readline()
        assert resource.prlimit(process.pid, resource.RLIMIT_NOFILE) == (900, 900)


@pytest.mark.release
def test_two_gigabytes_pass_in_little_memory(sandloop):
    """They go in and come out, to a reader that stalls at first."""
    size = 2_000_000_000
    source = ["head", "-c", str(size), "/dev/zero"]
    with (
        subprocess.Popen(source, stdout=subprocess.PIPE) as zeros,
        running(sandloop, *sh("cat; sleep 600"), stdin=zeros.stdout, bufsize=0) as process,
    ):
        time.sleep(0.5)
        room = bytearray(1 << 20)
        while size > 0:
            got = process.stdout.readinto(room)
            assert got > 0
            size -= got
        assert size == 0
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < 32_000_000
