"""What the comparisons that score Python samples share."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from measure import REPO, BenchError, Sample, Setting, timed
from tools import PLAIN_ENVIRONMENT, sandloop_run

PYTHON = "/usr/bin/python3"


def best_count(name: str, counts: Iterable[int], trial: Callable[[int], float]) -> int:
    """The number of workers with which a peer is quickest. `trial` returns its seconds."""
    seconds = {count: trial(count) for count in counts}  # of a repeated one, the last
    best = min(seconds, key=seconds.__getitem__)
    print(f"== {name} is quickest with {best} of {list(seconds)} workers", file=sys.stderr)
    return best


def write_programs(folder: Path, programs: Mapping[str, str]) -> list[Path]:
    """Each prints its name if it passes, and has a folder of its own, which Python lists."""
    paths = []
    for number, (name, text) in enumerate(programs.items()):
        path = folder / str(number) / "program.py"
        path.parent.mkdir(parents=True)
        path.write_text(f"{text}\nprint({name!r})\n", encoding="utf-8")
        paths.append(path)
    return paths


def with_xargs(jobs: int, programs: Mapping[str, str], paths: list[Path]) -> Sample:
    some_failed = 123
    seconds, printed = timed(
        ["xargs", "-0", "-n1", f"-P{jobs}", PYTHON],
        stdin="".join(f"{path}\0" for path in paths),
        env=PLAIN_ENVIRONMENT,
        statuses=(0, some_failed),
    )
    return Sample(seconds, sorted(line for line in printed.splitlines() if line in programs))


def with_sandloop(setting: Setting, example: str, tasks: Path, samples: Path, warm: bool) -> Sample:
    """An example's job as a user would run it, with its timeouts, its journal and its preloads."""
    job = REPO / "examples" / example / "job.yaml"
    keys = ["--set", f"warm={str(warm).lower()}", "--set", "env.PATH=/usr/bin"]  # for PYTHON
    seconds, results = sandloop_run(
        setting, setting.jobs, job, "--tasks", tasks, "--samples", samples, *keys
    )
    if len(results) != len(samples.read_bytes().splitlines()):
        raise BenchError(f"sandloop did not run every sample of {samples}")
    passed = (f"{r['task']}#{r['sample']}" for r in results if r["verdict"] == "passed")
    return Sample(seconds, sorted(passed))
