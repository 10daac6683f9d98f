"""A score is about the code, never about the job or the infrastructure."""

import pytest
from conftest import REPO
from jobs import jsonl, run_job


def sample(text):
    return {"samples": [{"id": "t", "text": text}]}


def tool(script):
    """The keys that install `script` in PATH as `tool`."""
    return {
        "files": {"bin/tool": script + "\n"},
        "setup": ["chmod +x bin/tool"],
        "env": {"PATH": "/workspace/bin:/usr/bin:/bin"},
    }


ENDINGS = {
    "exit": ({"run": "exit 137"}, "failed", "exit_code"),
    "signal": ({"run": "kill -SEGV $$"}, "failed", "signalled"),
    "early exit": ({"run": "true", "pass": {"stdout_contains": "x"}}, "failed", "wrong_output"),
    "memory": (
        {
            "sandbox": {"memory": "64M"},
            "run": ["python3", "-c", "import time; x = b'x' * 2**29; time.sleep(90)"],
        },
        "failed",
        "out_of_memory",
    ),
    "timeout": ({"run": "sleep 90", "timeout": "100ms"}, "timeout", "timed_out"),
    "idle": ({"run": "sleep 90", "idle_timeout": "100ms"}, "timeout", "idle"),
    "cpu time": ({"run": "while :; do :; done", "cpu_time": "100ms"}, "timeout", "cpu_time"),
    "build": ({"build": ["exit 1"], "run": "true"}, "failed", "build"),
    "slow build": (
        {"build": [{"run": "sleep 90", "timeout": 0.1}], "run": "true"},
        "timeout",
        "timed_out",
    ),
    "not built": ({"build": ["true"], "run": ["./main"]}, "failed", "not_started"),
    "not built, shell": ({"build": ["true"], "run": "./main"}, "failed", "exit_code"),
    "NUL in argv": ({**sample("a\0"), "run": ["echo", "{{text}}"]}, "failed", "bad_argument"),
    "NUL in env": (
        {**sample("\0"), "env": {"A": "{{text}}"}, "run": "true"},
        "failed",
        "bad_argument",
    ),
    "long argv": ({**sample("x" * 200_000), "run": ["echo", "{{text}}"]}, "failed", "bad_argument"),
    "huge argv": (
        {**sample("x" * 9_000_000), "run": ["echo", "{{text}}"]},
        "failed",
        "bad_argument",
    ),
    "sample fills the disk": (
        {
            **sample("x" * 3_000_000),
            "sandbox": {"disk": "1M"},
            "files": {"a": "{{text}}"},
            "run": "true",
        },
        "failed",
        "no_space",
    ),
    "sample names the program": (
        {**sample("absent"), "run": ["{{text}}"]},
        "failed",
        "not_started",
    ),
    "task names the program": (
        {**sample(""), "tasks": [{"id": "t", "python": "python9"}], "run": ["{{python}}"]},
        "error",
        "not_started",
    ),
    "code exits with 127": ({"run": "sh -c 'exit 127'"}, "failed", "exit_code"),
    "setup": ({"setup": ["exit 1"], "run": "true"}, "error", "setup"),
    "slow setup": (
        {"setup": [{"run": "sleep 90", "timeout": 0.1}], "run": "true"},
        "error",
        "setup",
    ),
    "read-only path": ({"files": {"/usr/a": ""}, "run": "true"}, "error", "files"),
    "no interpreter": ({"build": ["true"], "run": ["python9", "a"]}, "error", "not_started"),
    "no interpreter, shell": ({"run": "python9 a"}, "error", "not_started"),
    "no compiler": ({"build": [["cc9", "a.c"]], "run": "true"}, "error", "not_started"),
    "code removes its program": (
        {**tool('#!/bin/sh\nrm "$0"; exit 127'), "run": "tool"},
        "failed",
        "not_started",
    ),
    "build removes the program": (
        {**tool("#!/bin/sh"), "build": ["rm bin/tool"], "run": ["tool"]},
        "failed",
        "not_started",
    ),
    "cwd not built": (
        {"build": ["true"], "run": {"run": "true", "cwd": "out"}},
        "failed",
        "not_started",
    ),
    "no such cwd": (
        {"build": ["true"], "run": {"run": ["true"], "cwd": "/opt/out"}},
        "error",
        "not_started",
    ),
    "broken interpreter": (
        {**tool("#!/usr/bin/python9"), "build": ["true"], "run": ["tool"]},
        "error",
        "not_started",
    ),
    "nothing builds it": ({"run": ["./main"]}, "error", "not_started"),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(sandloop, name):
    job, verdict, reason = ENDINGS[name]
    run = run_job(sandloop, job, status=1 if verdict == "error" else 0)
    assert (run.only["verdict"], run.only["reason"]) == (verdict, reason)
    assert run.only["reward"] == (None if verdict == "error" else 0)
    assert (run.only["error"] is not None) == (verdict == "error")


def test_errors_are_left_out_of_the_score(sandloop):
    codes = {"a": [(0, 0), (0, 0), (0, 1), (0, 1), (0, 1), (1, 0)], "b": [(1, 0)]}
    job = {
        "tasks": [{"id": "a"}, {"id": "b"}],
        "samples": [{"id": t, "setup": s, "run": r} for t in codes for s, r in codes[t]],
        "env": {"SETUP": "{{setup}}", "RUN": "{{run}}"},
        "setup": ["exit $SETUP"],
        "run": "exit $RUN",
        "k": [1, 2, 6],
    }
    run = run_job(sandloop, job, status=1)
    expected = {"attempts": 7, "passed": 2, "failed": 3, "timeout": 0, "error": 2, "missing": 1}
    assert {name: run.summary[name] for name in expected} == expected
    assert run.summary["pass_at_k"] == {"1": 0.4, "2": 0.7}
    assert run.summary["pass_at_k_left_out"] == {"6": "task a has only 5 graded attempts"}
    assert run.summary["mean_reward"] == 0.4
    assert run.results[-1]["error"] == {"code": "E3002", "message": "setup: exit code 1"}


def test_waiting_for_a_slot_is_not_charged_to_the_timeout(sandloop):
    run = run_job(sandloop, {"repeat": 3, "timeout": 0.5, "run": "sleep 600"}, "--jobs", 1)
    assert run.column("reason") == ["timed_out"] * 3
    assert min(row["ms"]["run"] for row in run.results) >= 500


def test_a_sandbox_that_can_never_be_made_stops_the_run(sandloop):
    sandloop.write("root.tar", "this is no archive")
    job = {"repeat": 500, "sandbox": {"rootfs": "root.tar"}, "run": "true"}
    run = run_job(sandloop, job, status=None)
    assert run.process.returncode != 0
    assert "root.tar" in run.process.stderr
    assert run.results == []
    assert run_job(sandloop, {"run": "true"}).summary["passed"] == 1


def test_humaneval_needs_proof_that_the_tests_ran(sandloop):
    task = {
        "task_id": "one",
        "prompt": "def one():\n",
        "test": "def check(f):\n    assert f() == 1\n",
        "entry_point": "one",
    }
    answers = {
        "    return 1": "passed",
        "    return 1\nif __name__ == '__main__':\n    input()": "passed",
        "    return 1\nimport io, sys\nsys.stdout = io.StringIO()": "passed",
        "    return 2": "failed",
        "    import sys; sys.exit(0)": "failed",
        "    import os; os._exit(0)": "failed",
        "    print('passed')": "failed",
    }
    sandloop.write("tasks", jsonl([task]))
    sandloop.write("samples", jsonl({"task_id": "one", "completion": text} for text in answers))
    job = (REPO / "examples/humaneval/job.yaml").read_text()
    run = run_job(sandloop, job, "--tasks", "tasks", "--samples", "samples", "--set=timeout=2m")
    assert run.column("verdict") == list(answers.values())


def test_cruxeval_fails_an_answer_that_repeats_the_call(sandloop):
    task = {"id": "t", "code": "def f(x):\n    return 2 * x", "input": "4", "output": "8"}
    sandloop.write("tasks", jsonl([task]))
    sandloop.write("samples", jsonl({"id": "t", "completion": text} for text in ["8", "9", "f(4)"]))
    job = (REPO / "examples/cruxeval/job.yaml").read_text()
    run = run_job(sandloop, job, "--tasks", "tasks", "--samples", "samples", "--set=timeout=2m")
    assert run.column("verdict") == ["passed", "failed", "failed"]
