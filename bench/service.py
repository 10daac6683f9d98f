"""Whether the example service stays small, and its own timer on time, under a long load."""

import os
import time
from pathlib import Path

from measure import REPO, BenchError, Comparison, Contest, Sample, Setting
from service_load import LOAD_FLAGS, SPARES, expected_of, load, serving
from tools import PROGRAMS

GRADER = REPO / "build/examples/embed/grader"
FIRST, REST = 1_000, 9_000
PER_SECOND = 50
SATURATED = 0.8


def core_times() -> tuple[int, int]:
    """The idle ticks of all cores, and all their ticks."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split(maxsplit=9)[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def prepare(setting: Setting) -> Contest:
    meter = setting.folder / "meter"
    env = {**os.environ, "LD_PRELOAD": str(PROGRAMS / "libmeter.so"), "METER_FILE": str(meter)}

    def run() -> Sample:
        with serving(GRADER, *LOAD_FLAGS, "--", "sh", "answer", env=env) as service:
            start, before = time.perf_counter(), core_times()
            outcomes = load(service, FIRST, PER_SECOND)
            service.settle()
            early = service.footprint()
            outcomes += load(service, REST, PER_SECOND)
            seconds, after = time.perf_counter() - start, core_times()
            late_ms = service.settle()["timer_late_p99_us"] / 1000
            last = service.footprint()
        busy = 1 - (after[0] - before[0]) / (after[1] - before[1])
        if busy > SATURATED:
            raise BenchError(f"service: the cores were {busy:.0%} busy; p99 was {late_ms} ms")
        growth = last.resident_bytes - early.resident_bytes
        bounds = [
            (f"ms late at p99, with the cores {busy:.0%} busy", late_ms, 5),
            ("MB more after the first tenth", growth / 1e6, 1),
            ("more descriptors", last.descriptors - early.descriptors, SPARES + 1),
        ]
        stall = float(meter.read_text().split()[2])
        return Sample(seconds, outcomes, last.peak_bytes, stall_seconds=stall, bounds=bounds)

    return Contest({"sandloop": run}, expected=expected_of(FIRST + REST), units=FIRST + REST)


SERVICE = Comparison(
    "service",
    f"serve 10,000 HTTP requests, a tenth abandoned, paced at {PER_SECOND} a second",
    "requests",
    prepare,
    [],
    once=True,
)
