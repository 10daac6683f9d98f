"""A run's folder, and runs that do not reach their end."""

import hashlib
import json
import os
import resource
import signal
import time
import uuid

from conftest import HANG_SECONDS, processes_with, wait_until
from jobs import Run, journal_lines, jsonl, run_job, running, write_job

PHASES = "create copy files setup build agent run grade collect teardown destroy".split()
TEARDOWN_SECONDS = 2.99  # what it gets after Ctrl-C, less the rounding of the clock


def test_the_stored_formats(sandloop):
    tasks = sandloop.write("tasks.jsonl", jsonl([{"id": "a"}]))
    run = run_job(sandloop, "tasks: tasks.jsonl\nrun: echo o; echo e >&2; exit 3\n", "--json")
    result = run.only
    assert list(result.pop("ms")) == PHASES
    assert abs(result.pop("finished") - time.time()) < 3600
    assert result == {
        "task": "a",
        "sample": 0,
        "repeat": 0,
        "variant": None,
        "verdict": "failed",
        "reason": "exit_code",
        "phase": "run",
        "message": "exit code 3: e",
        "reward": 0,
        "starved": False,
        "exit_code": 3,
        "signal": None,
        "stdout": "o\n",
        "stderr": "e\n",
        "error": None,
        "tries": 1,
    }
    assert json.loads(run.process.stdout) == run.summary
    assert run.summary["format"] == run.manifest["format"] == 1
    assert run.manifest["job"]["timeout"] == "600s"
    assert run.manifest["sha256"]["tasks"] == hashlib.sha256(tasks.read_bytes()).hexdigest()
    assert run.manifest["provider"]["name"] == "local"
    assert run.manifest["provider"]["facts"]
    assert (
        sorted(os.listdir(run.folder))
        == "logs plan.jsonl results.jsonl run.json summary.json".split()
    )


def test_a_digest_changes_only_with_its_own_input(sandloop):
    def digests(out, *args):
        sandloop("run", "job.yaml", "--out", out, *args)
        return Run(None, sandloop.folder / out).manifest["sha256"].items()

    write_job(sandloop, {"tasks": "tasks", "copy": {"in": "data"}, "run": "true"})
    sandloop.write("tasks", jsonl([{"id": 1}]))
    sandloop.write("moved", jsonl([{"id": 1}]))
    sandloop.write("data/deep/file", "1")
    first = digests("first")
    assert digests("same", "--tasks", "moved", "--jobs", 7) == first
    assert dict(digests("job", "--set", "timeout=9") - first).keys() == {"job"}
    sandloop.write("data/deep/file", "2")
    assert dict(digests("copy") - first).keys() == {"copy"}


def test_logs_hold_what_the_journal_cannot(sandloop):
    scripts = ["printf 'a\\377\\000b'", "seq 20000", "head -c 3000000 /dev/zero", "echo short"]
    job = {"samples": [{"id": "t", "s": s} for s in scripts], "run": ["sh", "-c", "{{s}}"]}
    run = run_job(sandloop, job)
    logs = {path.name: path.read_bytes() for path in (run.folder / "logs").iterdir()}
    numbers = "".join(f"{n}\n" for n in range(1, 20001))
    half = bytes(2**19)
    assert logs == {
        "t.0.0.stdout": b"a\xff\0b",
        "t.1.0.stdout": numbers.encode(),
        "t.2.0.stdout": half + b"\n[... %d bytes cut ...]\n" % (3000000 - 2**20) + half,
    }
    marker = f"\n[... {len(numbers) - 16384} bytes cut; see logs/t.1.0.stdout ...]\n"
    assert run.column("stdout")[:2] == ["a\ufffd\0b", numbers[:8192] + marker + numbers[-8192:]]
    assert f"{3000000 - 16384} bytes cut" in run.results[2]["stdout"]


def test_any_task_id_gets_a_log_of_its_own(sandloop):
    ids = ["../../up", "a/b", "a%2Fb", "-rf", ".", "é\n\x1b[2J", "x" * 999 + "1", "x" * 999 + "2"]
    sandloop.write("tasks", jsonl({"id": each} for each in ids))
    run = run_job(sandloop, {"tasks": "tasks", "run": ["printf", "\\377%s", "{{id}}"]})
    logs = list((run.folder / "logs").iterdir())
    assert {path.read_bytes()[1:].decode() for path in logs} == set(ids)
    assert all(path.name.isascii() and path.name[0] not in ".-" for path in logs)


def test_a_run_is_never_overwritten(sandloop):
    run = run_job(sandloop, {"run": "true"})
    before = (run.results, run.summary, run.manifest)
    again = run_job(sandloop, {"run": "false"}, status=2)
    assert "out already holds a run" in again.process.stderr
    assert "--out" in again.process.stderr
    assert (run.results, run.summary, run.manifest) == before


def test_a_second_writer_is_refused(sandloop):
    with running(sandloop, {"run": "sleep 600"}) as run:
        wait_until((run.folder / "run.json").exists)
        second = sandloop("run", "job.yaml", "--out", "out", status=2)
    assert "another sandloop is writing to out" in second.stderr


def interrupt(run):
    """Return its stderr, and the seconds that it took to end."""
    began = time.monotonic()
    run.process.send_signal(signal.SIGINT)
    assert run.process.wait(HANG_SECONDS) == 130
    return run.process.stderr.read(), time.monotonic() - began


def test_ctrl_c_keeps_what_finished_and_leaves_nothing(sandloop):
    marker = f"600.{uuid.uuid4().int}"
    sandloop.write("shared/.keep", "")
    job = {
        "samples": [{"id": "t", "time": each} for each in [0] * 3 + [marker] * 50],
        "sandbox": {"mounts": ["shared:/shared:rw"]},
        "run": ["sleep", "{{time}}"],
        "teardown": ["echo >> /shared/torn"],
    }
    with running(sandloop, job, "--jobs", 2) as run:
        wait_until(lambda: journal_lines(run) == 3 and len(processes_with(marker)) == 2)
        said, seconds = interrupt(run)
    assert "Run the same command again to resume." in said
    assert run.column("verdict") == ["passed"] * 3
    assert (run.summary["attempts"], run.summary["planned"]) == (3, 53)
    held_up = "teardown failed" in said and seconds >= TEARDOWN_SECONDS
    assert (sandloop.folder / "shared/torn").read_text() == "\n" * 5 or held_up
    assert processes_with(marker) == []


def test_ctrl_c_gives_a_running_teardown_a_moment_and_no_more(sandloop):
    shared = sandloop.write("shared/.keep", "").parent
    job = {
        "sandbox": {"mounts": ["shared:/shared:rw"]},
        "run": "true",
        "teardown": ["touch /shared/begun; sleep 600"],
    }
    with running(sandloop, job) as run:
        wait_until((shared / "begun").exists)
        said, seconds = interrupt(run)
    assert "teardown failed: the run ended before it did" in said
    assert seconds >= TEARDOWN_SECONDS
    assert run.only["verdict"] == "passed"


def test_ctrl_c_while_a_pipe_is_silent(sandloop):
    os.mkfifo(sandloop.folder / "pipe")
    job = {"samples": "pipe", "run": "true"}
    with running(sandloop, job) as run, open(sandloop.folder / "pipe", "w"):
        run.process.send_signal(signal.SIGINT)
        assert run.process.wait(HANG_SECONDS) == 130
    assert not run.folder.exists()


def test_a_result_is_stored_before_it_is_announced(sandloop):
    with running(sandloop, {"repeat": 5000, "run": "false"}, "--profile", "agent") as run:
        failures = (line for line in run.process.stderr if "verdict=failed" in line)
        for announced in range(1, 6):
            next(failures)
            assert journal_lines(run) >= announced


def test_a_journal_that_cannot_grow_stops_the_run_and_stays_whole(sandloop):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    job = {"repeat": 5000, "run": "head -c 16000 /dev/zero"}
    run = run_job(sandloop, job, status=1, preexec_fn=limit_files)
    assert "write out/results.jsonl: File too large" in run.process.stderr
    assert len(run.results) == run.summary["attempts"] < 5000


def test_new_folders_follow_the_umask(sandloop):
    write_job(sandloop, {"run": "true"})
    sandloop("run", "job.yaml", "--out", "shared/by/team/", umask=0o002)
    made = [sandloop.folder / path for path in ("shared", "shared/by", "shared/by/team")]
    assert [folder.stat().st_mode & 0o777 for folder in made] == [0o775] * 3
