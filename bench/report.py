"""Medians, spreads and ratios, as text and as JSON."""

import statistics
from dataclasses import asdict, dataclass

from measure import Comparison, Measurement


@dataclass(frozen=True)
class Figures:
    seconds: list[float]
    median_seconds: float
    spread: float  # from the fastest run to the slowest, as a share of the median
    per_second: float
    peak_bytes: int | None
    bytes_each: float | None  # that a unit of work adds to the peak
    stall_seconds: float | None


@dataclass(frozen=True)
class Check:
    what: str
    value: float
    target: str | None
    met: bool


@dataclass(frozen=True)
class Report:
    comparison: Comparison
    measurement: Measurement

    def figures(self, name: str) -> Figures:
        samples = self.measurement.samples[name]
        seconds = [sample.seconds for sample in samples]
        median = statistics.median(seconds)
        spread = (max(seconds) - min(seconds)) / median
        peak = max((sample.peak_bytes for sample in samples if sample.peak_bytes), default=None)
        units, idle = self.measurement.units, samples[0].idle_bytes
        each = (peak - idle) / units if peak and idle else None
        stall = max((run.stall_seconds for run in samples if run.stall_seconds), default=None)
        return Figures(seconds, median, spread, units / median, peak, each, stall)

    def checks(self) -> list[Check]:
        checks = []
        for target in self.comparison.targets:
            speed = self.figures(target.subject).per_second / self.figures(target.peer).per_second
            what = f"speed of {target.subject} against {target.peer}"
            goal = f"at least {target.speed:.2f}" if target.speed else None
            checks.append(Check(what, speed, goal, speed >= target.speed))
            own, theirs = (self.figures(name).bytes_each for name in (target.subject, target.peer))
            if target.memory and own and theirs:
                what, share = f"memory of {target.subject} against {target.peer}", own / theirs
                checks.append(
                    Check(what, share, f"at most {target.memory:.2f}", share <= target.memory)
                )
        most, peak = self.comparison.most_bytes, self.figures("sandloop").peak_bytes
        if most and peak:
            goal = f"under {most / 1e6:g}"
            checks.append(Check("peak MB of sandloop", peak / 1e6, goal, peak < most))
        return checks

    def met(self) -> bool:
        return all(check.met for check in self.checks())

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.comparison.name,
            "unit": self.comparison.unit,
            "units": self.measurement.units,
            "contenders": {name: asdict(self.figures(name)) for name in self.measurement.samples},
            "checks": [asdict(check) for check in self.checks()],
        }

    def as_text(self) -> str:
        lines = [f"{self.comparison.name}: {self.comparison.summary}"]
        width = max(map(len, self.measurement.samples))
        for name in self.measurement.samples:
            own = self.figures(name)
            line = f"  {name:{width}}  median {own.median_seconds:7.3f} s  spread {own.spread:4.0%}"
            line += f"  {own.per_second:7.1f} {self.comparison.unit}/s"
            line += f"  peak {own.peak_bytes / 1e6:.1f} MB" if own.peak_bytes else ""
            line += f", {own.bytes_each / 1e3:.1f} kB each" if own.bytes_each else ""
            line += f"  longest stall {own.stall_seconds * 1e3:.0f} ms" if own.stall_seconds else ""
            lines.append(line)
        for check in self.checks():
            verdict = f" (target: {check.target}, {'met' if check.met else 'MISSED'})"
            lines.append(f"  {check.what}: {check.value:.2f}{verdict if check.target else ''}")
        return "\n".join(lines)
