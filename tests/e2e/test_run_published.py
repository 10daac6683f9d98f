"""The example jobs on the real data sets, against their published results."""

import json

import pytest
from conftest import REPO
from jobs import Run, jsonl

pytestmark = pytest.mark.published


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def score(sandloop, example, tasks, samples):
    job = REPO / "examples" / example / "job.yaml"
    process = sandloop(
        "run", job, "--tasks", tasks, "--samples", samples, "--out", "out", timeout=1100
    )
    return Run(process, sandloop.folder / "out")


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
    run = score(
        sandloop, "humaneval", folder / "example_problem.jsonl", folder / "example_samples.jsonl"
    )
    assert run.column("verdict") == ["failed", "timeout", "failed", "passed", "passed", "passed"]
    assert run.summary["pass_at_k"] == {"1": 0.5}


def test_cruxeval_gives_every_published_verdict(sandloop, data):
    folder = data / "cruxeval"
    run = score(sandloop, "cruxeval", folder / "cruxeval.jsonl", folder / "output_samples.jsonl")
    published = {
        (row["id"], row["sample"]): "passed" if row["passed"] else "failed"
        for row in read_rows(folder / "output_expected.jsonl")
    }
    assert len(run.results) == 8000
    assert {(row["task"], row["sample"]): row["verdict"] for row in run.results} == published
    assert run.summary["passed"] == 2737
    assert run.summary["pass_at_k"] == pytest.approx({"1": 0.342125, "5": 0.402867}, abs=5e-7)
    # Each pass printed a nonce of its own, so duplicates really ran.
    assert len({row["stdout"] for row in run.results if row["verdict"] == "passed"}) == 2737
