"""run_job, and the open Job."""

import asyncio
import json

import pytest
import sandloop
from conftest import REPO
from py_support import on_asyncio, runs, sleeper, until
from sandloop import Job, run_job

pytestmark = on_asyncio

CHAT = REPO / "examples/chat/job.yaml"
TRAINER = REPO / "examples/trainer/job.yaml"
IN_SHELL = {"run": ["sh", "main.py"], **dict.fromkeys(["cases", "all_cases", "stdin", "pass"])}


async def test_a_job_runs_and_resumes(tmp_path):
    heard = []
    first = await run_job(CHAT, out=tmp_path, limit=1, on_result=heard.append)
    assert (first.attempts, {result.task for result in heard}) == (2, {1})

    summary = await run_job(CHAT, out=tmp_path)
    assert (summary.passed, summary.failed, summary.error) == (2, 2, 0)
    assert (summary.pass_at_k[1], summary.fields["resumed"]) == (0.5, 2)
    assert summary.fields == json.loads((tmp_path / "summary.json").read_text())
    stored = (tmp_path / "results.jsonl").read_text().splitlines()
    assert [result.fields for result in heard] == [json.loads(line) for line in stored[:2]]


async def test_overrides_keep_their_types_and_their_text(tmp_path):
    text = "null, 'é' 😀: #1"
    overrides = {"run": ["echo", text], "pass": {"stdout_equals": f"{text}\n"}, "timeout": 60}
    summary = await run_job(CHAT, out=tmp_path, overrides=overrides, shard=(1, 2))
    assert (summary.attempts, summary.passed) == (2, 2)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"overrides": {"timeot": 1}}, sandloop.JobError, "timeout"),
        ({"samples": "nowhere.jsonl"}, sandloop.JobError, "nowhere.jsonl"),
        ({"jobs": 0}, ValueError, "jobs"),
        ({"shard": (2, 2)}, ValueError, "shard"),
        ({"keep": "some"}, ValueError, "keep"),
        ({"settings": {"colour": "red"}}, sandloop.ProviderError, "colour"),
    ],
)
async def test_a_bad_job_is_refused(tmp_path, options, error, words):
    with pytest.raises(error, match=words):
        await run_job(CHAT, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


async def test_a_cancelled_run_cleans_up_and_can_resume(tmp_path):
    command, marker = sleeper(), tmp_path / "shared/go"
    marker.parent.mkdir()
    overrides = {
        "run": f"test -e /m/go || exec {' '.join(command)}",
        "pass": None,
        "timeout": "10m",
        "sandbox.mounts": [f"{marker.parent}:/m"],
    }
    task = asyncio.create_task(run_job(CHAT, out=tmp_path / "run", overrides=overrides))
    await until(lambda: runs(command))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not runs(command)
    marker.touch()
    assert (await run_job(CHAT, out=tmp_path / "run", overrides=overrides)).passed == 4


async def test_each_submission_gets_its_own_result():
    cases = [{"x": 1, "y": 2}, {"x": 2, "y": 4}]
    programs = ["print(2 * int(input()))", "print(2)", "("]
    async with Job(TRAINER) as job:
        samples = [{"program": program, "cases": cases, "tag": [1]} for program in programs]
        results = await asyncio.gather(*map(job.submit, samples))
        unusable = await job.submit({"cases": cases})
    assert [(r.reward, r.passed, r.tag) for r in results] == [
        (1, True, [1]),
        (0.5, False, [1]),
        (0, False, [1]),
    ]
    assert (unusable.verdict, unusable.reason, unusable.reward) == ("error", "bad_row", None)
    assert (job.summary.attempts, job.summary.error) == (4, 1)


async def test_a_batch_comes_back_in_order(monkeypatch):
    monkeypatch.setattr("sandloop._job._FEWEST_AHEAD", 16)
    async with Job(TRAINER, overrides=IN_SHELL, jobs=4) as job:
        results = await job.submit_all({"program": f"echo {number}"} for number in range(100))
    assert [int(result.stdout) for result in results] == list(range(100))


@pytest.mark.parametrize("warm", [False, True])
async def test_cancelling_a_submission_ends_only_its_attempt(warm):
    command = sleeper()
    sample = {"program": f"import os; os.execvp('sleep', {command})", "cases": [{"x": 1, "y": 2}]}
    async with Job(TRAINER, overrides={"timeout": "10m", "warm": warm}, jobs=2) as job:
        early = asyncio.create_task(job.submit(sample))
        late = asyncio.create_task(job.submit_all([sample] * 10))
        await asyncio.sleep(0.005)
        early.cancel()
        await until(lambda: runs(command))
        late.cancel()
        await asyncio.wait([early, late])
        assert (early.cancelled(), late.cancelled(), runs(command)) == (True, True, False)
        assert (await job.submit({**sample, "program": "print(2)"})).passed
    assert job.summary.attempts == 1


async def test_closing_waits_for_submissions_unless_something_failed():
    async with Job(TRAINER, overrides=IN_SHELL) as job:
        task = asyncio.create_task(job.submit({"program": "sleep 0.2"}))
        await asyncio.sleep(0)
    assert (await task).passed

    command = sleeper()
    job = Job(TRAINER, overrides=IN_SHELL | {"timeout": "10m"})
    await job.open()
    task = asyncio.create_task(job.submit({"program": " ".join(command)}))
    await until(lambda: runs(command))
    await job.__aexit__(KeyError, KeyError(), None)
    assert (runs(command), job.summary.attempts) == (False, 0)
    with pytest.raises(sandloop.ClosedError):
        await task


async def test_a_job_that_stops_tells_its_submitters_why(standin):
    overrides = {**IN_SHELL, "sandbox.provider": "e2b", "sandbox.image": "no-such-template"}
    job = Job(TRAINER, overrides=overrides)
    await job.open()
    with pytest.raises(sandloop.ImageNotFoundError):
        await job.submit_all([{"program": "true"}] * 3)
    with pytest.raises(sandloop.ImageNotFoundError) as raised:
        await job.close()
    assert raised.value.summary.attempts == 0
