"""The example jobs on the real data sets, against their published results."""

import json
import random
import signal
import subprocess
import time

import pytest
from conftest import REPO, wait_until
from jobs import Run, journal_lines, jsonl

pytestmark = pytest.mark.published


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def command(example, tasks, samples, timeout="2m"):
    """A busy machine can outlast the examples' own timeout."""
    job = REPO / "examples" / example / "job.yaml"
    inputs = "--tasks", tasks, "--samples", samples
    return "run", job, *inputs, f"--set=timeout={timeout}", "--out", "out"


def score(sandloop, *inputs):
    return Run(sandloop(*command(*inputs), timeout=1100), sandloop.folder / "out")


@pytest.mark.parametrize(
    ("body", "passed"), [(None, 164), ("    pass\n", 0), ("    import sys; sys.exit(0)\n", 0)]
)
def test_humaneval(sandloop, data, body, passed):
    samples = [
        {"task_id": task["task_id"], "completion": body or task["canonical_solution"]}
        for task in read_rows(data / "humaneval/HumanEval.jsonl")
    ]
    path = sandloop.write("samples.jsonl", jsonl(samples))
    run = score(sandloop, "humaneval", data / "humaneval/HumanEval.jsonl.gz", path)
    assert (run.summary["passed"], run.summary["failed"]) == (passed, 164 - passed)


def test_humaneval_example_samples(sandloop, data):
    folder = data / "humaneval"
    inputs = folder / "example_problem.jsonl", folder / "example_samples.jsonl"
    run = score(sandloop, "humaneval", *inputs, "6s")  # the second sleeps for 10 s
    assert run.column("verdict") == ["failed", "timeout", "failed", "passed", "passed", "passed"]
    assert run.summary["pass_at_k"] == {"1": 0.5}


def test_cruxeval_gives_every_published_verdict_though_killed_50_times(sandloop, data):
    """Most kills come after a random number of further results, and some during the start."""
    folder = data / "cruxeval"
    inputs = folder / "cruxeval.jsonl", folder / "output_samples.jsonl"
    chance = random.Random(50)
    for _ in range(50):
        with sandloop.start(*command("cruxeval", *inputs), stderr=subprocess.DEVNULL) as process:
            run = Run(process, sandloop.folder / "out")
            goal = journal_lines(run) + max(0, chance.randrange(-20, 100))
            wait_until(lambda run=run, goal=goal: journal_lines(run) >= goal)
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
            assert process.wait() == -signal.SIGKILL
    run = score(sandloop, "cruxeval", *inputs)
    published = {
        (row["id"], row["sample"]): "passed" if row["passed"] else "failed"
        for row in read_rows(folder / "output_expected.jsonl")
    }
    assert len(run.lines) == len(run.results) == 8000
    assert run.summary["resumed"] > 1000
    assert {(row["task"], row["sample"]): row["verdict"] for row in run.results} == published
    assert run.summary["passed"] == 2737
    assert run.summary["pass_at_k"] == pytest.approx({"1": 0.342125, "5": 0.402867}, abs=5e-7)
    # Each pass printed a nonce of its own, so duplicates really ran.
    assert len({row["stdout"] for row in run.results if row["verdict"] == "passed"}) == 2737
