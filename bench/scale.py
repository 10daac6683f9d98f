"""Whether a long run costs any more, for each attempt, than a short one."""

import json
import os
import shutil
from pathlib import Path

from measure import Comparison, Contest, Sample, Setting, Target
from tools import PROGRAMS, sandloop_run, self_timed

FEW, MANY = 10_000, 100_000
MILLION, TASKS, SAMPLE_BYTES = 1_000_000, 1_000, 1_000


def write_job(folder: Path, samples: int, padding: int) -> Path:
    """Each attempt writes its sample to a file, and runs `true`."""
    job = folder / f"job-{samples}.yaml"
    with (folder / f"samples-{samples}").open("w") as rows:
        for number in range(samples):
            text = f"x = {number}\n".ljust(padding, "#")
            print(json.dumps({"id": number % TASKS, "text": text}), file=rows)
    keys = {"tasks": [{"id": n} for n in range(TASKS)], "samples": f"samples-{samples}"}
    job.write_text(json.dumps({**keys, "files": {"main.py": "{{text}}"}, "run": ["true"]}))
    return job


def prepare_linear(setting: Setting) -> Contest:
    jobs = {count: write_job(setting.folder, count, 0) for count in (FEW, MANY)}

    def run(count: int) -> Sample:
        seconds, results = sandloop_run(setting, setting.jobs, jobs[count])
        passed = sum(result["verdict"] == "passed" for result in results)
        return Sample(seconds * FEW / count, passed == count)

    contenders = {"sandloop": lambda: run(MANY), "a tenth as long": lambda: run(FEW)}
    return Contest(contenders, expected=True, units=FEW)


def prepare_million(setting: Setting) -> Contest:
    job, out = write_job(setting.folder, MILLION, SAMPLE_BYTES), setting.folder / "run"

    def run() -> Sample:
        shutil.rmtree(out, ignore_errors=True)
        return self_timed([PROGRAMS / "million_work", job, out], weigh=setting)

    def resume() -> Sample:
        """After a kill in the middle of a line, with nine tenths done."""
        journal = out / "results.jsonl"
        if not journal.exists():
            run()
        os.truncate(journal, journal.stat().st_size * 9 // 10)
        return self_timed([PROGRAMS / "million_work", job, out], weigh=setting)

    return Contest({"sandloop": run, "sandloop, resumed": resume}, expected=MILLION, units=MILLION)


COMPARISONS = [
    Comparison(
        "linear",
        "run 100,000 local attempts, timed for each 10,000",
        "attempts",
        prepare_linear,
        [Target("a tenth as long", 0.9)],
        once=True,
    ),
    Comparison(
        "million",
        "schedule a million samples from a 1 GB file, in CPU time",
        "attempts",
        prepare_million,
        [],
        most_bytes=200_000_000,
        most_seconds_each=50e-6,
        once=True,
    ),
]
