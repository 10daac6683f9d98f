"""`sandloop compare`."""

import json
import statistics

import pytest
from jobs import run_job
from stored_runs import line, store, tallied

STUDENT_9 = 2.262157  # the 97.5th percentile, with nine degrees of freedom


def compare(sandloop, *args):
    return json.loads(sandloop("compare", "--json", *args).stdout)["comparisons"]


def test_the_interval_is_paired_over_the_tasks_that_both_graded(sandloop):
    before = dict(enumerate([0, 1, 2, 3, 4, 0, 1, 2, 3, 4]))
    after = dict(enumerate([2, 2, 3, 4, 3, 3, 3, 2, 4, 4]))
    store(sandloop, "a", [*tallied(before, 4), line("gone"), line("lost")], k=[1, 2, 5])
    reordered = {str(task): after[task] for task in reversed(after)}
    store(sandloop, "b", [line("new"), line("lost", "error"), *tallied(reordered, 4)])

    (result,) = compare(sandloop, "a", "b")
    gains = [(after[task] - before[task]) / 4 for task in before]
    mean, margin = statistics.mean(gains), STUDENT_9 * statistics.stdev(gains) / 10**0.5
    expected = {"a": 0.5, "b": 0.75, "difference": mean}
    assert result["pass_at_k"]["1"].pop("interval") == pytest.approx(
        [mean - margin, mean + margin], abs=1e-4
    )
    assert result["pass_at_k"]["1"] == pytest.approx(expected)
    assert list(result["pass_at_k"]) == ["1", "2"]
    assert [result[name] for name in ("paired", "only_a", "only_b", "better", "worse")] == [
        10,
        2,
        1,
        7,
        1,
    ]
    assert [change["task"] for change in result["changed"]] == [4, 1, 2, 3, 8, 0, 6, 5]

    shown = sandloop("compare", "a", "b")
    assert "B is better\n" in shown.stdout
    assert ["worse", "4", "4/4", "3/4"] in [text.split() for text in shown.stdout.splitlines()]
    assert "ended in error are left out: 1" in shown.stderr


def test_real_runs_and_their_variants(sandloop):
    job = {"tasks": [{"id": 1}, {"id": 2}], "run": ["test", "{{id}}", "=", "1"]}
    run_job(sandloop, job).folder.rename(sandloop.folder / "plain")
    run_job(sandloop, {**job, "matrix": {"none": {"run": "false"}, "all": {"run": "true"}}})

    def gains(*args):
        return [
            (each["variant_a"], each["variant_b"], each["pass_at_k"]["1"]["difference"])
            for each in compare(sandloop, *args)
        ]

    assert gains("plain", "out") == [(None, "none", -0.5), (None, "all", 0.5)]
    assert gains("plain", "out", "--variant", "all") == [(None, "all", 0.5)]
    assert gains("out", "out") == [("none", "none", 0), ("all", "all", 0)]
    assert gains("out") == [("none", "all", 1)]
    assert gains("out", "--variant", "all", "--variant", "none") == [("all", "none", -1)]
    assert (
        "one of: none, all" in sandloop("compare", "out", "out", "--variant", "x", status=2).stderr
    )
    assert "no variants" in sandloop("compare", "plain", status=2).stderr


def test_a_change_of_reward_alone_and_one_task(sandloop):
    store(sandloop, "a", [line("t", "failed", reward=0.25)])
    store(sandloop, "b", [line("t", "failed", reward=0.75)])
    (result,) = compare(sandloop, "a", "b")
    assert result["mean_reward"] == {"a": 0.25, "b": 0.75, "difference": 0.5, "interval": None}
    assert "reward 0.75" in sandloop("compare", "a", "b").stdout


def test_runs_with_nothing_in_common_are_refused(sandloop):
    store(sandloop, "a", [line("x")])
    store(sandloop, "b", [line("y")], sha256={"tasks": "other"})
    refusal = sandloop("compare", "a", "b", status=2).stderr
    assert "tasks differ" in refusal
    assert "no task was graded in both" in refusal


def test_a_long_list_is_cut_and_ids_stay_text(sandloop):
    ids = [f"::error::\x1b[2J\n##[error]{n}" for n in range(25)]
    store(sandloop, "a", [line(task, variant=ids[0]) for task in ids])
    store(sandloop, "b", [line(task, "failed") for task in ids])
    assert "and 5 more" in sandloop("compare", "a", "b").stdout
    shown = sandloop("compare", "a", "b", "--all", "--profile", "ci").stdout
    assert shown.count("\nworse ") == 25
    assert not [part for part in ("\x1b", "\n::", "##[") if part in shown]
