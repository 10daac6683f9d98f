"""The library inside a host, through the two small programs of examples/embed."""

import re
import resource
import subprocess

import pytest
from conftest import HANG_SECONDS, REPO
from embed_support import BUILD, EXAMPLES


def run(program, stdin="", **options):
    options |= {"capture_output": True, "text": True, "timeout": HANG_SECONDS}
    return subprocess.run([EXAMPLES / program], input=stdin, **options)


def test_minimal_is_short_and_runs():
    assert len((REPO / "examples/embed/minimal.c").read_text().splitlines()) < 50
    done = run("minimal")
    assert (done.returncode, done.stdout, done.stderr) == (0, "hello from /workspace\n", "")


def test_every_shortage_of_descriptors_is_a_clear_error():
    for most in range(5, 64):  # with fewer, the program cannot be loaded

        def limit(most=most):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

        done = run("minimal", preexec_fn=limit)
        if done.returncode == 0:
            break
        assert done.returncode == 1, (most, done.stderr)
        assert "open files" in done.stderr or "descriptors" in done.stderr, (most, done.stderr)
    assert most > 5
    assert done.stdout == "hello from /workspace\n"


def test_the_poll_host_runs_every_line():
    lines = [f"sleep 0.0{n % 5}; echo {n}; exit {n}" for n in range(1, 21)]
    done = run("poll_host", "\n".join([*lines, "", r"printf '\033[2J' >&2"]))
    expected = [f"{n} stdout: {n}" for n in range(1, 21)] + ["21 stderr: ?[2J"]
    expected += [f"{n} ended: exit code {n % 21}" for n in range(1, 22)]
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(done.stdout.splitlines()) == sorted(expected)


def test_the_poll_host_answers_while_its_stdin_is_open():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([EXAMPLES / "poll_host"], text=True, **pipes) as host:
        for number in (1, 2):
            print("echo hello", file=host.stdin, flush=True)
            assert host.stdout.readline() == f"{number} stdout: hello\n"
            assert host.stdout.readline() == f"{number} ended: exit code 0\n"
    assert host.returncode == 0


def test_the_poll_host_refuses_a_long_line():
    done = run("poll_host", ":" + " " * 4095 + "\n" + "x" * 4097)
    assert (done.returncode, done.stdout) == (1, "1 ended: exit code 0\n")
    assert done.stderr == "line 2: longer than 4096 bytes\n"


@pytest.mark.release  # sanitizers add variables of their own
def test_the_library_has_no_process_wide_variables():
    table = subprocess.check_output(["objdump", "-t", BUILD / "libsandloop.a"], text=True)
    writable = re.findall(
        r" \.(t?data|t?bss)(?:\.rel|\.rel\.local)?\t\w+ (?:\.hidden )?(\w\S*)", table
    )
    assert writable == [("tbss", "current")]
