"""What `sandloop run` shows, in each profile."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import termios

import pytest
from conftest import HANG_SECONDS, wait_until
from jobs import sharing

HOSTILE = "\x1b[2J\n::error::x"


def write_job(sandloop, scripts, **keys):
    tasks = [{"id": name, "script": script} for name, script in scripts.items()]
    job = {"name": "shown", "tasks": tasks, "run": ["sh", "-c", "{{script}}"], **keys}
    return sandloop.write("job.yaml", json.dumps(job))


def records(text):
    lines = [shlex.split(line) for line in text.splitlines()]
    assert all(words[0] == "sandloop" for words in lines)
    return [(words[1], dict(word.split("=", 1) for word in words[2:])) for words in lines]


@pytest.mark.parametrize(("env", "shown"), [({}, 5), ({"CI": "true"}, 7)])
def test_plain_profiles(sandloop, env, shown):
    job = write_job(sandloop, {"right": "true"} | {f"wrong {n}": "false" for n in range(7)})
    done = sandloop("run", job, env=env)
    words = [word for word, _ in records(done.stderr)]
    assert words[: shown + 2] == ["start", *["failure"] * shown, "end"]
    [(word, summary)] = records(done.stdout)
    assert (word, summary["passed"], summary["pass@1"]) == ("summary", "1", "0.125000")


def test_json_is_the_stored_summary(sandloop):
    done = sandloop("run", write_job(sandloop, {"a": "true"}), "--json", "--out", "out")
    assert done.stdout == (sandloop.folder / "out/summary.json").read_text()


@pytest.mark.parametrize("profile", ["human", "ci", "agent"])
def test_hostile_text_stays_text(sandloop, profile):
    job = write_job(sandloop, {HOSTILE: f"echo '{HOSTILE}' >&2; exit 1"})
    done = sandloop("run", job, "--profile", profile, "--out", HOSTILE)
    for text in done.stdout, done.stderr:
        assert r"\x1b[2J\n::error::x" in text
        assert not re.search(r"\x1b|^\s*::", text, re.MULTILINE)


def test_errors_fail_the_run_but_leave_a_summary(sandloop):
    job = write_job(sandloop, {"a": "true"}, setup=["false"])
    done = sandloop("run", job, status=1)
    assert records(done.stdout)[0][1]["error"] == "1"
    assert "1 of 1 attempts could not be scored" in done.stderr


def test_a_terminal_gets_a_bar_that_fits(sandloop):
    def frames():
        return re.sub(r"\x1b\[\d*[mK]", "", shown.decode(errors="ignore")).split("\r")

    bar = re.compile(r"█+░+  4/5  100.0% passed  \S+  \S+ left")
    scripts = dict.fromkeys("abcd", "true") | {"e": "until [ -e /shared/seen ]; do sleep .02; done"}
    job = write_job(sandloop, scripts, **sharing(sandloop, timeout=HANG_SECONDS))
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 70))
    shown = b""
    with sandloop.start("run", job, "-j1", stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while True:
                shown += os.read(master, 4096)
                if any(map(bar.fullmatch, frames())):
                    sandloop.write("shared/seen", "")
        assert b"5 passed" in process.stdout.read()
    os.close(master)
    assert max(map(len, frames())) < 70
    assert any(map(bar.fullmatch, frames()))
    assert frames()[-1] == ""


def test_a_stalled_stderr_does_not_delay_a_timeout(sandloop):
    job = write_job(sandloop, {f"t{n}": "sleep 600" for n in range(4)}, timeout="200ms")
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    assert json.loads(sandloop("run", job, "--json", stderr=writer).stdout)["timeout"] == 4
    os.close(reader)
    os.close(writer)


def test_an_interrupted_run_shows_what_it_had(sandloop):
    job = write_job(sandloop, {"quick": "true", "slow": "sleep 600"})
    journal = sandloop.folder / "out/results.jsonl"
    with sandloop.start("run", job, "--out", "out", "--profile", "human", text=True) as process:
        wait_until(lambda: journal.exists() and journal.read_text())
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 130
    assert "1 of 2 attempts" in out
    assert "E0003" in err
