"""Scoring HumanEval's canonical solutions, five times each.

sandloop runs examples/humaneval/job.yaml as a user would, with its timeouts and its journal. The
peers' programs are written out before the clock starts.
"""

import gzip
import json
from pathlib import Path
from typing import Any

from measure import REPO, BenchError, Command, Comparison, Contest, Sample, Setting, Target
from tools import bwrap, sandloop_run, xargs

COPIES = 5
PYTHON = "/usr/bin/python3"


def find_problems(data: Path) -> Path:
    names = ("HumanEval.jsonl", "HumanEval.jsonl.gz")
    for path in (data, *(folder / name for folder in (data, data / "humaneval") for name in names)):
        if path.is_file():
            return path
    raise BenchError(f"{data} is not HumanEval.jsonl, and does not hold it")


def read_problems(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write_program(folder: Path, problem: dict[str, str], name: str) -> Path:
    """In a folder of its own, since Python lists that at the first import."""
    folder.mkdir(parents=True)
    text = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})\n".format_map(problem)
    path = folder / "program.py"
    path.write_text(f"{text}print({name!r})\n", encoding="utf-8")
    return path


def prepare(setting: Setting) -> Contest:
    assert setting.data
    tasks = find_problems(setting.data)
    problems = read_problems(tasks)
    attempts = {f"{p['task_id']}#{copy}": p for p in problems for copy in range(COPIES)}

    samples = setting.folder / "samples.jsonl"
    rows = (
        {"task_id": p["task_id"], "completion": p["canonical_solution"]} for p in attempts.values()
    )
    samples.write_text("".join(json.dumps(row) + "\n" for row in rows))
    folder = setting.folder / "programs"
    programs = [
        write_program(folder / str(number), problem, name)
        for number, (name, problem) in enumerate(attempts.items())
    ]

    def with_sandloop() -> Sample:
        job = REPO / "examples/humaneval/job.yaml"
        words: Command = [job, "--tasks", tasks, "--samples", samples]
        path = ["--set", "env.PATH=/usr/bin"]  # so that its python3 is PYTHON
        seconds, results = sandloop_run(setting, setting.jobs, *words, *path)
        passed = (f"{r['task']}#{r['sample']}" for r in results if r["verdict"] == "passed")
        return Sample(seconds, sorted(passed))

    def with_xargs(command: Command) -> Sample:
        seconds, printed = xargs(setting.jobs, command, programs)
        return Sample(seconds, sorted(line for line in printed.splitlines() if line in attempts))

    contenders = {
        "sandloop": with_sandloop,
        "bubblewrap": lambda: with_xargs([*bwrap(folder), PYTHON]),
        "bare": lambda: with_xargs([PYTHON]),
    }
    return Contest(contenders, expected=sorted(attempts), units=len(attempts))


HUMANEVAL = Comparison(
    "humaneval",
    "score each canonical solution of HumanEval five times",
    "samples",
    prepare,
    [Target("bubblewrap", 1), Target("bare", 1 / 1.35)],
    needs_data=True,
)
