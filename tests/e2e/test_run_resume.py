"""Runs that stop and go on: each attempt ends with exactly one result."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from conftest import HANG_SECONDS, REPO, wait_until
from jobs import Run, journal_lines, jsonl, run_job, running, scripts, sharing, write_job
from local_support import launcher_stopped


def noting(sandloop, count, script="true", **job):
    """Each of `count` tasks notes its id in shared/ran, and then runs `script`."""
    run = ["sh", "-c", f"echo $0 >> /shared/ran; {script}", "{{id}}"]
    return sharing(sandloop, tasks=[{"id": n} for n in range(count)], run=run, **job)


def ran(sandloop):
    """The ids noted since the last call."""
    path = sandloop.folder / "shared/ran"
    ids = sorted(map(int, path.read_text().split())) if path.exists() else []
    path.unlink(missing_ok=True)
    return ids


def test_a_killed_run_with_half_a_last_line(sandloop):
    job = noting(sandloop, 100, "test $0 -lt 40 -o -e /shared/go || sleep 600; test $0 -lt 70")
    with running(sandloop, job, "--jobs", 4) as run:
        wait_until(lambda: journal_lines(run) == 40)
        wait_until(lambda: len((sandloop.folder / "shared/ran").read_text().split()) == 44)
    journal = run.folder / "results.jsonl"
    intact = {row["task"] for row in run.lines[:-1]}
    journal.write_bytes(journal.read_bytes()[:-150])
    ran(sandloop)
    sandloop.write("shared/go", "")

    run = run_job(sandloop, job, "--jobs", 3)
    assert ran(sandloop) == sorted(set(range(100)) - intact)
    assert sorted(row["task"] for row in run.lines) == list(range(100))
    summary = run.summary
    assert (summary["attempts"], summary["passed"], summary["resumed"]) == (100, 70, 39)
    assert "resumed=39" in run.process.stderr


def test_only_an_error_runs_again(sandloop):
    setup = [["sh", "-c", "test $0 != 9 -o -e /shared/mended", "{{id}}"]]
    job = noting(sandloop, 10, "test $0 -lt 7", setup=setup)
    first = run_job(sandloop, job, status=1).summary
    assert (first["passed"], first["failed"], first["error"], first["missing"]) == (7, 2, 1, 1)
    ran(sandloop)
    sandloop.write("shared/mended", "")

    run = run_job(sandloop, job)
    assert ran(sandloop) == [9]
    assert [row["verdict"] for row in run.lines if row["task"] == 9] == ["error", "failed"]
    assert (run.summary["attempts"], run.summary["error"], run.summary["missing"]) == (10, 0, 0)

    before = run.summary["pass_at_k"], run.manifest["started"]
    run = run_job(sandloop, job)
    assert ran(sandloop) == []
    assert (run.summary["pass_at_k"], run.manifest["started"]) == before


@pytest.mark.parametrize(
    ("harm", "again"),
    [
        (lambda text: text[:-1], []),
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"), []),
        (lambda text: bytes(text.index(b"\n")) + text[text.index(b"\n") :], [0]),
        (lambda text: text.replace(b'"passed"', b'"fine"', 1), [0]),
        (lambda text: text + bytes(4096), []),
    ],
    ids=["no newline", "saved on Windows", "zeroed line", "unknown verdict", "zeroed tail"],
)
def test_a_harmed_journal_loses_only_what_is_harmed(sandloop, harm, again):
    job = noting(sandloop, 4)
    journal = run_job(sandloop, job, "--jobs", 1, "--limit", 3).folder / "results.jsonl"
    journal.write_bytes(harm(journal.read_bytes()))
    ran(sandloop)
    run = run_job(sandloop, job)
    assert ran(sandloop) == [*again, 3]
    assert ("damaged lines (1)" in run.process.stderr) == bool(again)
    assert run_job(sandloop, job).summary["resumed"] == 4


@pytest.mark.parametrize(
    ("name", "text", "flags", "cause"),
    [
        ("tasks", '{"id": 1, "x": 2}', [], "a change in the tasks"),
        ("samples", '{"id": 1}\n{"id": 1}', [], "a change in the samples"),
        ("data", "new", [], "a change in the files that it copies in"),
        ("hidden", "new", [], "a change in the files that it copies in"),
        ("other", "", ["--set", "timeout=5"], "a change in the job"),
        ("other", "", ["--shard", "0/2"], "it is another shard"),
        ("other", "", ["--samples", "-"], "a stream of samples has no resume"),
        ("out/run.json", '{"format": 2}', [], "written by a later version"),
        ("out/run.json", "{", [], "out/run.json is damaged"),
    ],
)
def test_a_change_is_refused_and_nothing_is_touched(sandloop, name, text, flags, cause):
    for each in "tasks", "samples", "data", "hidden":
        sandloop.write(each, '{"id": 1}')
    job = {"tasks": "tasks", "samples": "samples", "copy": {"d": "data"}, "run": "true"}
    job["grade"] = {"copy": {"h": "hidden"}, "run": "true"}
    out = run_job(sandloop, job).folder
    sandloop.write(name, text)
    before = {path: path.read_bytes() for path in out.glob("*.json*")}
    assert cause in run_job(sandloop, job, *flags, status=2).process.stderr
    assert {path: path.read_bytes() for path in out.glob("*.json*")} == before


def test_the_limit_may_change(sandloop):
    job = noting(sandloop, 6, repeat=2)
    assert run_job(sandloop, job, "--limit", 2).summary["tasks"] == 2
    assert ran(sandloop) == [0, 0, 1, 1]
    assert run_job(sandloop, job, "--limit", 1).summary["attempts"] == 2
    assert run_job(sandloop, job, "--limit", 99).summary["attempts"] == 12
    assert ran(sandloop) == [2, 2, 3, 3, 4, 4, 5, 5]


def test_an_error_is_tried_again_in_a_fresh_sandbox(sandloop):
    setup = ["test ! -e used && touch used; echo >> /shared/n; test $(wc -l < /shared/n) -ge 3"]
    run = run_job(sandloop, sharing(sandloop, setup=setup, run="test -e used"))
    assert (run.only["verdict"], run.only["tries"], len(run.lines)) == ("passed", 3, 1)
    assert "trying again in a fresh sandbox: setup: exit code 1" in run.process.stderr


@pytest.mark.parametrize(("keys", "tries"), [({}, 3), ({"retries": 0}, 1), ({"retries": 4}, 5)])
def test_retries_are_bounded(sandloop, keys, tries):
    job = sharing(sandloop, setup=["echo 0 >> /shared/ran; false"], run="true", **keys)
    assert run_job(sandloop, job, status=1).only["tries"] == tries
    assert len(ran(sandloop)) == tries


def test_a_failure_is_never_tried_again(sandloop):
    assert run_job(sandloop, noting(sandloop, 1, "false")).only["tries"] == 1
    assert ran(sandloop) == [0]


def test_a_run_in_which_everything_errors_stops_early(sandloop):
    setup = [["test", "{{id}}", "-ge", "30"]]
    job = noting(sandloop, 40, setup=setup, retries=0)
    run = run_job(sandloop, job, "--jobs", 1, status=1)
    assert "stopped after 20 errors in a row; the last: setup" in run.process.stderr
    assert run.summary["error"] == run.summary["attempts"] == 20

    summary = run_job(sandloop, job, "--jobs", 1, status=1).summary
    assert (summary["error"], summary["passed"]) == (30, 10)


def test_one_broken_task_does_not_stop_a_run(sandloop):
    job = noting(sandloop, 2, setup=[["test", "{{id}}", "=", "1"]], retries=0, repeat=25)
    assert run_job(sandloop, job, status=1).summary["passed"] == 25


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_leaves_at_once(sandloop, number):
    job = sharing(sandloop, run="true", teardown=["touch /shared/tearing; sleep 600"])
    with running(sandloop, job) as run:
        wait_until((sandloop.folder / "shared/tearing").exists)
        with launcher_stopped(run.process):
            wait_until(lambda: run.process.send_signal(number) or run.process.poll() is not None)
        assert run.process.returncode == 130
    assert not (run.folder / "summary.json").exists()


def test_a_full_disk_stops_the_run_and_the_journal_resumes(sandloop):
    """The disk is a small tmpfs, in a mount namespace of the test's own."""
    write_job(sandloop, scripts("head -c 9000 /dev/zero | tr '\\0' x", repeat=40))
    script = """
        mkdir disk && mount -t tmpfs -o size=200k none disk
        "$0" run job.yaml --out disk/out 2>first; echo $? >status
        cp -r disk/out full
        mount -o remount,size=2m disk && "$0" run job.yaml --out disk/out && cp -r disk/out out
    """
    as_root = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", *as_root, "--mount", "sh", "-c", script, sandloop.binary]
    subprocess.run(command, cwd=sandloop.folder, check=True, timeout=HANG_SECONDS)

    complaint = (sandloop.folder / "first").read_text()
    assert (sandloop.folder / "status").read_text() == "1\n"
    assert "write disk/out/results.jsonl: No space left on device" in complaint
    assert "Free some space on that disk. Run the same command again to resume." in complaint
    stored = len(Run(None, sandloop.folder / "full").lines)
    run = Run(None, sandloop.folder / "out")
    assert (len(run.lines), run.summary["passed"], run.summary["resumed"]) == (40, 40, stored)


def test_a_folder_of_format_1_resumes_whole(sandloop):
    """tests/data/run-format-1 was written by the first release, and must never be changed."""
    shutil.copytree(REPO / "tests/data/run-format-1", sandloop.folder, dirs_exist_ok=True)
    summary = json.loads(sandloop("run", "job.yaml", "--out", "out", "--json").stdout)
    assert (summary["resumed"], summary["attempts"], summary["passed"]) == (8, 12, 4)
    assert summary["variants"]["strict"]["mean_reward"] == pytest.approx(2 / 3)


def test_a_variants_own_samples_are_an_input_too(sandloop):
    for name in "a", "b":
        sandloop.write(name, jsonl([{"id": "t"}]))
    job = {"run": "true", "matrix": {name: {"samples": name} for name in "ab"}}
    run_job(sandloop, job)
    sandloop.write("b", jsonl([{"id": "t", "x": 1}]))
    assert "a change in the samples" in run_job(sandloop, job, status=2).process.stderr


@pytest.mark.parametrize("keys", [{"copy": {"repo": "input"}}, {"tasks": "input"}])
def test_a_run_cannot_write_into_its_own_input(sandloop, keys):
    sandloop.write("input/a/file", "")
    (sandloop.folder / "link").symlink_to("input")
    write_job(sandloop, {"run": "true", **keys})
    complaint = sandloop("run", "job.yaml", "--out", "link/runs/new", status=2).stderr
    assert "the run's folder link/runs/new lies within" in complaint
    assert not (sandloop.folder / "input/runs").exists()
    sandloop("run", "job.yaml", "--out", "input-runs")
