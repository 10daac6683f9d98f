"""Scoring HumanEval's canonical solutions, five times each.

sandloop runs examples/humaneval/job.yaml, warm and cold. The official harness runs on the same
interpreter, with no sandbox. The programs for xargs are written out before the clock starts.
"""

import gzip
import json
from collections import Counter
from pathlib import Path
from typing import Any

from measure import REPO, BenchError, Comparison, Contest, Sample, Setting, Target, timed
from scoring import PYTHON, best_count, with_sandloop, with_xargs, write_programs
from tools import PLAIN_ENVIRONMENT

COPIES = 5
# Through its function, so as not to charge it for its command line's imports.
OFFICIAL = """import sys
from human_eval.evaluation import evaluate_functional_correctness as evaluate
evaluate(sys.argv[1], [1], int(sys.argv[2]), problem_file=sys.argv[3])
"""


def find_problems(data: Path) -> Path:
    names = ("HumanEval.jsonl", "HumanEval.jsonl.gz")
    for path in (data, *(folder / name for folder in (data, data / "humaneval") for name in names)):
        if path.is_file():
            return path
    raise BenchError(f"{data} is not HumanEval.jsonl, and does not hold it")


def read_rows(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write_samples(path: Path, problems: list[Any], copies: int) -> Path:
    rows = ({"task_id": p["task_id"], "completion": p["canonical_solution"]} for p in problems)
    path.write_text("".join((json.dumps(row) + "\n") * copies for row in rows))
    return path


def with_official_harness(tasks: Path, samples: Path, workers: int) -> Sample:
    python = REPO / "build/venv/bin/python"
    if python.resolve() != Path(PYTHON).resolve():
        raise BenchError(f"{python} is not made from {PYTHON}")
    seconds, _ = timed(
        [python, "-c", OFFICIAL, samples, str(workers), tasks], env=PLAIN_ENVIRONMENT
    )

    seen: Counter[str] = Counter()
    passed = []
    for result in read_rows(Path(f"{samples}_results.jsonl")):
        task = result["task_id"]
        passed += [f"{task}#{seen[task]}"] * result["passed"]
        seen[task] += 1
    return Sample(seconds, sorted(passed))


def prepare(setting: Setting) -> Contest:
    assert setting.data
    tasks = find_problems(setting.data)
    problems = read_rows(tasks)
    samples = write_samples(setting.folder / "samples.jsonl", problems, COPIES)
    text = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})"
    programs = {f"{p['task_id']}#{n}": text.format_map(p) for p in problems for n in range(COPIES)}
    paths = write_programs(setting.folder / "programs", programs)

    # The trials also bring Python and its library into the caches.
    few = write_samples(setting.folder / "few.jsonl", problems, 1)
    workers = best_count(
        "the official harness",
        [4, setting.jobs, 2 * setting.jobs, 4 * setting.jobs, 4],
        lambda count: with_official_harness(tasks, few, count).seconds,
    )
    contenders = {
        "sandloop": lambda: with_sandloop(setting, "humaneval", tasks, samples, warm=True),
        "sandloop-cold": lambda: with_sandloop(setting, "humaneval", tasks, samples, warm=False),
        "official": lambda: with_official_harness(tasks, samples, workers),
        "bare": lambda: with_xargs(setting.jobs, programs, paths),
    }
    return Contest(contenders, expected=sorted(programs), units=len(programs))


HUMANEVAL = Comparison(
    "humaneval",
    "score each canonical solution of HumanEval five times",
    "samples",
    prepare,
    [
        Target("official", 2),
        Target("bare", 1.5),
        Target("bare", 1 / 1.35, subject="sandloop-cold"),
    ],
    needs_data=True,
    warms_itself=True,
)
