"""What a coroutine costs: a switch beside the C library's, and the memory of many that sleep."""

import functools
from dataclasses import replace

from measure import Comparison, Contest, Sample, Setting, Target
from tools import PROGRAMS, self_timed

WORK = PROGRAMS / "coroutine_work"
SWITCHES = 4_000_000
SLEEPERS = 100_000


def prepare_switch(_: Setting) -> Contest:
    contenders = {
        name: functools.partial(self_timed, [WORK, name, str(SWITCHES)])
        for name in ("sandloop", "swapcontext")
    }
    return Contest(contenders, expected=SWITCHES, units=SWITCHES / 1e6)


def prepare_sleep(setting: Setting) -> Contest:
    def sleep() -> Sample:
        one, many = (self_timed([WORK, "sleep", str(n)], weigh=setting) for n in (1, SLEEPERS))
        return replace(many, idle_bytes=one.peak_bytes or 0)

    return Contest({"sandloop": sleep}, expected=SLEEPERS, units=SLEEPERS)


COMPARISONS = [
    Comparison(
        "switch",
        "switch between two coroutines",
        "million switches",
        prepare_switch,
        [Target("swapcontext", 10)],
    ),
    Comparison(
        "sleepers",
        "start 100,000 coroutines that all sleep at once, and cancel them",
        "coroutines",
        prepare_sleep,
        [],
        most_bytes_each=16 * 1024,
    ),
]
