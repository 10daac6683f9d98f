"""Every ratio on one logarithmic axis, as SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from report import Ratio, Report
from tables import number

WIDTH, LEFT, RIGHT, TOP, ROW = 820, 390, 50, 58, 20
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
INK, FAINT, MET, MISSED, PLAIN = "#24292f", "#d8dee4", "#0969da", "#cf222e", "#8c959f"


class Axis:
    def __init__(self, values: Sequence[float]) -> None:
        low = max((tick for tick in TICKS if tick < min(1, *values)), default=min(values))
        high = min((tick for tick in TICKS if tick > max(1, *values)), default=max(values))
        self.ticks = [tick for tick in TICKS if low <= tick <= high]
        self.low, self.span = low, math.log(high / low)

    def x(self, value: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(value / self.low) / self.span, 1)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def draw(axis: Axis, y: int, ratio: Ratio) -> Iterator[str]:
    colour = PLAIN if not ratio.target else MET if ratio.met() else MISSED
    subject = "" if ratio.subject == "sandloop" else f"{ratio.subject} "
    memory = ", memory" if ratio.quality == "small" else ""
    reach = [ratio.value, *ratio.rounds]
    yield text(LEFT - 10, y, f"{subject}vs {ratio.peer}{memory}", "end")
    yield line(axis.x(min(reach)), y, axis.x(max(reach)), y, colour, 2)
    if ratio.target:
        yield line(axis.x(ratio.target), y - 7, axis.x(ratio.target), y + 7, INK, 2)
    yield f'<circle cx="{axis.x(ratio.value)}" cy="{y}" r="4.5" fill="{colour}"/>'
    yield text(WIDTH - 10, y, number(ratio.value), "end")


def as_svg(reports: Sequence[Report]) -> str:
    ratios = [(report, ratio) for report in reports for ratio in report.ratios]
    axis = Axis([v for _, r in ratios for v in (r.value, r.target or 1, *r.rounds)] or [1])
    bottom = TOP + ROW * len(ratios) - ROW // 2
    bold = ' font-weight="bold"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 14, "How many times as fast, or as small, sandloop is as each peer", style=bold),
        text(10, 32, "Dot: median, red if it misses. Line: range of the rounds. Bar: target."),
    ]
    for tick in axis.ticks:
        x = axis.x(tick)
        parts += [line(x, TOP - ROW // 2, x, bottom, PLAIN if tick == 1 else FAINT)]
        parts += [text(x, bottom + 12, number(tick), "middle")]
    for row, (report, ratio) in enumerate(ratios):
        y = TOP + ROW * row
        if ratio is report.ratios[0]:
            parts += [line(10, y - ROW // 2, WIDTH - 10, y - ROW // 2, FAINT)]
            parts += [text(10, y, report.name, style=bold)]
        parts += draw(axis, y, ratio)
    return "\n".join([*parts, "</svg>\n"])
