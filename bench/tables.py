"""Reports in words: for the terminal, and for docs/performance.md."""

from collections.abc import Iterator, Sequence

from report import Bound, Figures, Ratio, Report


def number(value: float) -> str:
    """With three digits that count, and no exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def size(count: float) -> str:
    return f"{number(count / 1e6)} MB" if count >= 1e6 else f"{number(count / 1e3)} kB"


def describe_machine(report: Report) -> str:
    return ", ".join(f"{key} {value}" for key, value in report.machine.items() if key != "load")


def speed(report: Report, own: Figures) -> str:
    spread = f", spread {own.spread:.0%}" if len(own.seconds) > 1 else ""
    return f"{number(own.per_second)} {report.unit}/s{spread}"


def costs(own: Figures) -> Iterator[str]:
    if own.peak_bytes:
        yield f"peak {size(own.peak_bytes)}"
    if own.bytes_each:
        yield f"{size(own.bytes_each)} each"
    if own.stall_seconds:
        yield f"longest stall {own.stall_seconds * 1e3:.0f} ms"


def ratio_text(ratio: Ratio) -> str:
    subject = "" if ratio.subject == "sandloop" else f"{ratio.subject}: "
    goal = f" (target {number(ratio.target)}{'' if ratio.met() else ', MISSED'})"
    return f"{subject}{number(ratio.value)} times as {ratio.quality}{goal if ratio.target else ''}"


def bound_text(bound: Bound) -> str:
    outcome = "met" if bound.met() else "MISSED"
    if bound.what == "time":
        return f"{number(bound.value * 1e6)} µs each, under {number(bound.most * 1e6)}: {outcome}"
    if bound.what not in ("peak", "each"):
        return f"{number(bound.value)} {bound.what}, under {number(bound.most)}: {outcome}"
    return f"{bound.what} under {size(bound.most)}: {outcome}"


def rows(report: Report) -> Iterator[tuple[str, str, str, str]]:
    """For each contender: its name, speed, other costs, and how sandloop does against it."""
    for name, own in report.contenders.items():
        checks = [ratio_text(ratio) for ratio in report.ratios if ratio.peer == name]
        checks += [bound_text(bound) for bound in report.bounds if name == "sandloop"]
        yield name, speed(report, own), ", ".join(costs(own)), "; ".join(checks)


def as_text(report: Report) -> str:
    lines = [f"{report.name}: {report.summary}"]
    width = max(map(len, report.contenders))
    for name, rate, others, checks in rows(report):
        lines.append(f"  {name:{width}}  {rate}{', ' if others else ''}{others}")
        if checks:
            lines.append(f"  {'':{width}}  {'' if name == 'sandloop' else 'against it: '}{checks}")
    return "\n".join(lines)


def as_markdown(reports: Sequence[Report]) -> str:
    machines = dict.fromkeys(map(describe_machine, reports))
    lines = [f"Measured on: {'; and on: '.join(machines)}.", ""]
    lines += ["| contender | median | other costs | sandloop against it |", "|---|---|---|---|"]
    for report in reports:
        lines.append(f"| **{report.name}** | {report.summary} | | |")
        lines += [f"| {' | '.join(row)} |".replace("MISSED", "**missed**") for row in rows(report)]
    return "\n".join(lines)
