"""What a comparison is, and how its contenders are timed."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
LEAST_ROUNDS, MOST_ROUNDS, ENOUGH_SECONDS = 3, 7, 20
Command = Sequence[str | Path]


class BenchError(Exception):
    """No fair figure can be had."""


class UnavailableError(BenchError):
    """This machine lacks what one comparison needs. It is skipped, unless it was asked for."""


@dataclass(frozen=True)
class Setting:
    folder: Path  # empty, and removed after the comparison
    jobs: int
    data: Path | None
    exits: ExitStack  # unwound after the comparison
    attempts: int


@dataclass(frozen=True)
class Sample:
    """One run of one contender."""

    seconds: float
    outcome: object  # what it worked out, which must be what the comparison expects
    peak_bytes: int | None = None
    idle_bytes: int = 0  # the part of the peak that does not come of the work
    stall_seconds: float | None = None  # the longest of its event loop
    bounds: Sequence[tuple[str, float, float]] = ()  # its own: a unit in words, a value, the most


@dataclass(frozen=True)
class Contest:
    contenders: Mapping[str, Callable[[], Sample]]
    expected: object
    units: float  # of work in one run


@dataclass(frozen=True)
class Target:
    """The least speed of `subject`, as a multiple of the speed of `peer`. 0 only shows it."""

    peer: str
    speed: float = 0
    subject: str = "sandloop"
    memory: float = 0  # the most that the work may add to its memory, as a share of the peer's


@dataclass(frozen=True)
class Comparison:
    name: str
    summary: str
    unit: str
    prepare: Callable[[Setting], Contest]  # not timed
    targets: Sequence[Target]
    most_bytes: int | None = None  # of sandloop's peak memory
    most_bytes_each: int | None = None  # that a unit of work adds to that
    most_seconds_each: float | None = None  # that a unit of work takes sandloop
    needs_data: bool = False
    warms_itself: bool = False  # `prepare` has had the same effect as a first round
    once: bool = False  # too long to warm up or repeat


@dataclass(frozen=True)
class Measurement:
    units: float
    samples: Mapping[str, Sequence[Sample]]


def timed(
    command: Command,
    *,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    statuses: Collection[int] = (0,),
) -> tuple[float, str]:
    """The wall time of a command, and its stdout."""
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in statuses:
        words = shlex.join(map(str, command))
        raise BenchError(f"{words} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return seconds, done.stdout


def round_numbers(comparison: Comparison, repeats: int | None) -> Iterator[int]:
    """Round 0 warms the caches and is not counted. By default, quick comparisons get more."""
    if comparison.once:
        yield 1
        return
    if not comparison.warms_itself:
        yield 0
    start = time.monotonic()
    for number in range(1, (repeats or MOST_ROUNDS) + 1):
        yield number
        if not repeats and number >= LEAST_ROUNDS and time.monotonic() - start > ENOUGH_SECONDS:
            return


def measure(comparison: Comparison, setting: Setting, repeats: int | None) -> Measurement:
    """The contenders take turns, in a rotating order, so that drift falls on all of them alike."""
    if comparison.needs_data and not setting.data:
        raise UnavailableError(f"{comparison.name} needs --data")
    contest = comparison.prepare(setting)
    names = list(contest.contenders)
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for number in round_numbers(comparison, repeats):
        stage = f"round {number}" if number else "warming up"
        print(f"== {comparison.name}: {stage}", file=sys.stderr)
        first = number % len(names)
        for name in names[first:] + names[:first]:
            sample = contest.contenders[name]()
            if sample.outcome != contest.expected:
                raise BenchError(f"{comparison.name}: {name} did not get the expected results")
            if number > 0:
                samples[name].append(sample)
    return Measurement(contest.units, samples)
