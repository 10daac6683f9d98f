"""`--samples -`: rows in, and a result line out for each."""

import json
import os
import select
import signal
from subprocess import PIPE

import pytest
from conftest import HANG_SECONDS, wait_until
from jobs import jsonl, run_job, running, sharing, write_job

JOB = 'run: [sh, -c, "{{script}}"]\n'


def stream(sandloop, job, rows, *flags, status=0):
    write_job(sandloop, job)
    done = sandloop("run", "job.yaml", "--samples", "-", *flags, stdin=rows, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_each_result_comes_while_the_input_is_open(sandloop):
    with running(sandloop, JOB, "--samples", "-", "--jobs", 2, stdin=PIPE) as run:
        print(json.dumps({"script": "sleep 600"}), file=run.process.stdin, flush=True)
        for tag in [7, "x", {"step": [1]}]:
            print(json.dumps({"tag": tag, "script": "echo hi"}), file=run.process.stdin, flush=True)
            result = json.loads(run.process.stdout.readline())
            assert (result["tag"], result["stdout"]) == (tag, "hi\n")
            assert result in run.lines
        run.process.send_signal(signal.SIGTERM)
        assert run.process.wait(HANG_SECONDS) == 130
        assert run.process.stdout.read() == ""
    assert run.summary["attempts"] == 3


def test_a_bad_row_gives_an_error_line_and_spoils_no_other(sandloop):
    rows = [
        '\ufeff{"tag": 0, "id": 1, "script": "true"}\r',
        "",
        '{"tag": 1, "id": 1, "scr',
        '{"tag": 2, "id": 9, "script": "true"}',
        '{"tag": 3, "id": "1"}',
        "[1]",
        '{"tag": 4, "id": "1", "script": "false"}',
    ]
    job = "tasks: [{id: 1}, {id: 2}]\n" + JOB
    results, complaint = stream(sandloop, job, "\n".join(rows), status=2)
    by_tag = {row["tag"]: row for row in results}
    assert [by_tag[tag]["verdict"] for tag in (0, 2, 3, 4)] == [
        "passed",
        "error",
        "error",
        "failed",
    ]
    assert by_tag[2]["error"]["message"] == 'the stream:4: no task has the id "9"'
    assert 'the field "script" is missing' in by_tag[3]["error"]["message"]
    assert [row["reason"] for row in results if row["tag"] is None] == ["bad_row"] * 2
    assert "attempts=6 passed=1 failed=1 timeout=0 error=4 tasks=2 missing=1" in complaint
    assert os.listdir(sandloop.folder) == ["job.yaml"]


def test_with_no_tasks_ids_still_group_the_score(sandloop):
    rows = [{"id": "a", "script": "true"}] * 3 + [{"id": "b", "script": "false"}]
    results, summary = stream(sandloop, JOB + "repeat: 2\n", jsonl(rows))
    assert len({(row["task"], row["sample"], row["repeat"]) for row in results}) == 8
    assert "pass@1=0.500000" in summary
    assert stream(sandloop, JOB, "")[0] == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('copy: {x: "{{path}}"}', "with no tasks, a field cannot name a path"),
        ("collect: [x]", "Name one with --out."),
        ("matrix: {a: {}}", "cannot be run in several variants"),
    ],
)
def test_what_a_stream_cannot_do(sandloop, keys, cause):
    assert cause in stream(sandloop, JOB + keys, "", status=2)[1]


def test_rows_are_not_read_faster_than_they_run(sandloop):
    job = sharing(sandloop, run="touch /shared/begun; sleep 600")
    row = json.dumps({"id": "t", "padding": "x" * 4000}).encode() + b"\n"
    with running(sandloop, job, "--samples", "-", stdin=PIPE) as run:
        pipe = run.process.stdin.fileno()
        os.write(pipe, row)
        wait_until((sandloop.folder / "shared/begun").exists)
        os.set_blocking(pipe, False)
        taken = 0
        while taken < 2**24 and select.select([], [pipe], [], 0.5)[1]:
            taken += os.write(pipe, row)
    assert taken < 2**21


def test_a_reader_that_leaves_ends_the_run(sandloop):
    write_job(sandloop, JOB + "repeat: 100000\n")
    with sandloop.start("run", "job.yaml", "--samples", "-", stdin=PIPE) as process:
        process.stdin.write(b'{"script": "true"}\n')
        process.stdin.flush()
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(HANG_SECONDS) == 141


def test_a_dry_run_shows_the_first_row(sandloop):
    flags = ["--samples", "-", "--dry-run", "--json"]
    run = run_job(sandloop, JOB, *flags, stdin='{"script": "ls"}\n{broken')
    assert json.loads(run.process.stdout)["run"]["argv"] == ["sh", "-c", "ls"]
