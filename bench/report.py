"""From timings to medians, spreads and ratios, and the file that keeps them."""

import json
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from measure import BenchError, Comparison, Measurement, Sample, Target

FORMAT = 2


@dataclass(frozen=True)
class Figures:
    seconds: list[float]
    spread: float  # from the fastest run to the slowest, as a share of the median
    per_second: float  # in the median run
    peak_bytes: int | None
    bytes_each: float | None  # that a unit of work adds to the peak
    stall_seconds: float | None


@dataclass(frozen=True)
class Ratio:
    """How many times as fast, or as small, `subject` is as `peer`."""

    subject: str
    peer: str
    quality: str  # "fast" or "small"
    value: float
    rounds: list[float]  # the same within each round
    target: float  # 0 only shows it

    def met(self) -> bool:
        return self.value >= self.target


@dataclass(frozen=True)
class Bound:
    """A size or a time of sandloop's that must stay under `most`."""

    what: str
    value: float
    most: float

    def met(self) -> bool:
        return self.value < self.most


@dataclass(frozen=True)
class Report:
    name: str
    summary: str
    unit: str
    machine: Mapping[str, object]
    contenders: Mapping[str, Figures]
    ratios: Sequence[Ratio]
    bounds: Sequence[Bound]

    def met(self) -> bool:
        return all(r.met() for r in self.ratios) and all(b.met() for b in self.bounds)


def figures_of(samples: Sequence[Sample], units: float) -> Figures:
    seconds = [round(sample.seconds, 6) for sample in samples]
    median = statistics.median(seconds)
    peak = max((sample.peak_bytes for sample in samples if sample.peak_bytes), default=None)
    idle = samples[0].idle_bytes
    each = (peak - idle) / units if peak and idle else None
    stall = max((run.stall_seconds for run in samples if run.stall_seconds), default=None)
    return Figures(
        seconds, (max(seconds) - min(seconds)) / median, units / median, peak, each, stall
    )


def ratios_of(target: Target, contenders: Mapping[str, Figures]) -> Iterator[Ratio]:
    names = target.subject, target.peer
    own, theirs = (contenders[name] for name in names)
    rounds = [peer / subject for subject, peer in zip(own.seconds, theirs.seconds, strict=True)]
    yield Ratio(*names, "fast", own.per_second / theirs.per_second, rounds, target.speed)
    if target.memory and own.bytes_each and theirs.bytes_each:
        yield Ratio(*names, "small", theirs.bytes_each / own.bytes_each, [], 1 / target.memory)


def bounds_of(comparison: Comparison, contenders: Mapping[str, Figures]) -> Iterator[Bound]:
    """They hold for sandloop, and for any contender named "sandloop, ..." too."""
    own = [figures for name, figures in contenders.items() if name.split(",")[0] == "sandloop"]
    if comparison.most_bytes:
        yield Bound("peak", max(each.peak_bytes or 0 for each in own), comparison.most_bytes)
    if comparison.most_bytes_each:
        yield Bound("each", max(each.bytes_each or 0 for each in own), comparison.most_bytes_each)
    if comparison.most_seconds_each:
        yield Bound("time", max(1 / each.per_second for each in own), comparison.most_seconds_each)


def report_on(
    comparison: Comparison, measurement: Measurement, machine: Mapping[str, object]
) -> Report:
    contenders = {n: figures_of(runs, measurement.units) for n, runs in measurement.samples.items()}
    ratios = [ratio for target in comparison.targets for ratio in ratios_of(target, contenders)]
    bounds = list(bounds_of(comparison, contenders))
    bounds += [Bound(*own) for run in measurement.samples.get("sandloop", ()) for own in run.bounds]
    about = comparison.name, comparison.summary, comparison.unit
    return Report(*about, machine, contenders, ratios, bounds)


def as_json(reports: Sequence[Report]) -> str:
    """A line for each comparison, so that a change to one shows as that."""
    lines = ",\n".join(json.dumps(asdict(report)) for report in reports)
    return f'{{"format": {FORMAT}, "comparisons": [\n{lines}\n]}}\n'


def load(path: Path) -> dict[str, Report]:
    if not path.exists():
        return {}
    document = json.loads(path.read_text())
    if document["format"] != FORMAT:
        raise BenchError(f"{path} has another format: remove it, and record everything anew")
    reports = {}
    for saved in document["comparisons"]:
        saved["contenders"] = {name: Figures(**own) for name, own in saved["contenders"].items()}
        saved["ratios"] = [Ratio(**ratio) for ratio in saved["ratios"]]
        saved["bounds"] = [Bound(**bound) for bound in saved["bounds"]]
        reports[saved["name"]] = Report(**saved)
    return reports
