"""Choosing what runs, and reading the score: variants, shards, limits, previews and rechecks."""

import json
import os

import pytest
from jobs import jsonl, run_job, scripts, sharing, write_job

TEN = {"tasks": [{"id": n} for n in range(10)], "run": ["test", "{{id}}", "-lt", "7"]}


def test_each_variant_is_scored_apart(sandloop):
    sandloop.write("other", jsonl([{"id": "t", "script": "exit 1"}] * 3))
    job = scripts('test "$N" = 1', "printf '\\377'", env={"N": "0", "KEPT": "x"})
    job["matrix"] = {
        "plain": {},
        "a/one": {"env.N": 1},
        "on host": ["sandbox.provider=host", "env.N=1"],
        "other": {"samples": "other"},
    }
    run = run_job(sandloop, job)
    variants = run.summary["variants"]
    scores = {name: (each["attempts"], each["pass_at_k"]["1"]) for name, each in variants.items()}
    assert scores == {"plain": (2, 0.5), "a/one": (2, 1), "on host": (2, 1), "other": (3, 0)}
    assert (run.summary["attempts"], run.summary["pass_at_k"]) == (9, {})
    assert run.manifest["variants"][2]["provider"]["name"] == "host"
    assert (run.folder / "logs/a%2Fone.t.1.0.stdout").exists()
    assert "sandloop variant name=plain planned=2" in run.process.stdout

    again = run_job(sandloop, job, "--fail-under", 0.5, status=7)
    assert "variant other: pass@1 is 0.000000, which is below 0.5" in again.process.stderr
    assert again.summary["resumed"] == 9


def test_variants_share_a_pipe(sandloop):
    job = {"run": "true", "matrix": {"a": {}, "b": {}}}
    run = run_job(sandloop, job, "--samples", "/dev/stdin", stdin='{"id": "t"}')
    assert run.column("variant") == ["a", "b"]


def test_shards_divide_the_tasks_within_the_limit(sandloop):
    samples = [{"id": n % 10} for n in reversed(range(20))]
    write_job(sandloop, {**TEN, "samples": samples})

    def tasks(*flags):
        out = sandloop.folder / "_".join(flags).replace("/", "of").lstrip("-")
        sandloop("run", "job.yaml", "--out", out, *flags)
        return sorted(
            json.loads(line)["task"] for line in (out / "results.jsonl").read_text().splitlines()
        )

    assert tasks("--shard", "0/3") == [0, 0, 3, 3, 6, 6, 9, 9]
    assert tasks("--shard", "2/3", "--limit", "6") == [2, 2, 5, 5]
    assert tasks("--shard", "11/12") == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--shard", "2/2"], "count from 0"),
        (["--shard", "1"], "count from 0"),
        (["--limit", "0"], "--limit: it must be more than zero"),
        (["--fail-under", "80"], "Write 80% as 0.8."),
        (["--fail-under", "nan"], "not a fraction"),
        (["--samples", "-", "--limit", "1"], "takes no limit"),
    ],
)
def test_bad_flags(sandloop, flags, cause):
    assert cause in run_job(sandloop, TEN, *flags, status=2).process.stderr


def test_fail_under_and_the_interval(sandloop):
    job = {**TEN, "k": [2], "repeat": 2}
    run = run_job(sandloop, job, "--fail-under", "0.7", "--profile", "human")
    low, high = run.summary["pass_at_k_interval"]["2"]
    assert 0.3 < low < 0.4
    assert 0.9 < high < 0.95
    assert f"pass@2    0.700000  (95%: {low:.3f} to {high:.3f})" in run.process.stdout
    assert "E0011" in run_job(sandloop, job, "--fail-under", "0.71", status=7).process.stderr


@pytest.mark.parametrize(
    ("passes", "k", "score"), [([1, 1, 0, 0, 0], 2, 0.7), ([0, 0, 0], 10, None)]
)
def test_pass_at_k_only_where_it_is_defined(sandloop, passes, k, score):
    summary = run_job(sandloop, scripts(*(f"test {each} = 1" for each in passes), k=[k])).summary
    assert summary["pass_at_k"].get(str(k)) == pytest.approx(score)
    assert bool(summary["pass_at_k_left_out"]) == (score is None)


def test_a_dry_run_shows_the_first_attempt_and_starts_nothing(sandloop):
    job = {
        "tasks": [{"id": "a", "c": [0]}, {"id": "b", "c": [1, 2]}],
        "samples": [{"id": name, "code": f"{name}\n\t\x1b[2J made-up\0!\n"} for name in "ab"],
        "sandbox": {"provider": "e2b"},
        "files": {"main.py": "{{code}}"},
        "cases": "c",
        "run": {"run": ["python3", "main.py", "{{case}}"], "secrets": ["TOKEN"]},
    }
    flags = ["--dry-run", "--shard", "1/2"]
    run = run_job(sandloop, job, *flags, "--json", env={"TOKEN": "made-up"})
    shown = json.loads(run.process.stdout)
    assert (shown["task"], shown["planned"], shown["cases"]) == ("b", 1, 2)
    assert shown["files"] == {"main.py": "b\n\t\x1b[2J ***\0!\n"}
    assert shown["run"]["argv"] == ["python3", "main.py", "1"]

    text = run_job(sandloop, job, *flags, env={"TOKEN": "made-up"}).process.stdout
    assert "  main.py:\n    | b\n    | \t\\x1b[2J ***\\x00!\n" in text
    assert "made-up" not in text
    assert not run.folder.exists()


def test_a_timeout_under_load_is_flagged_and_rechecked(sandloop):
    """Eight spinners share one core until they time out. Rechecked, they have no need to spin."""

    def on_one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    spin = "test -e /shared/quiet || while :; do :; done"
    job = sharing(sandloop, **scripts(*[spin] * 8, "sleep 600", timeout=2))
    run = run_job(sandloop, job, "--jobs", 9, "--profile", "human", preexec_fn=on_one_core)
    assert run.column("verdict") == ["timeout"] * 9
    starved = [row["sample"] for row in run.results if row["starved"]]
    assert len(starved) == run.summary["starved"] > 4  # one that is held up may never spin
    assert "--recheck-timeouts runs them again" in run.process.stdout

    sandloop.write("shared/quiet", "")
    run = run_job(sandloop, job, "--jobs", 9, "--recheck-timeouts", preexec_fn=on_one_core)
    assert [row["sample"] for row in run.lines[9:]] == starved
    assert run.summary["passed"] == run.column("verdict").count("passed") > 0
    assert (run.summary["attempts"], run.summary["timings"]["jobs"]) == (9, 1)


def test_the_summary_counts_what_was_kept(sandloop):
    state = {"SANDLOOP_STATE": sandloop.folder / "state"}
    run = run_job(sandloop, scripts("true", "false"), "--keep", "failed", env=state)
    assert run.summary["kept"] == 1
    assert " kept=1 " in run.process.stdout
