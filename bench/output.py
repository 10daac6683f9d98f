"""A command's output, from a local sandbox and through a plain pipe.

With `exec`, the peers hand the pipe itself to the command, and copy nothing. The peak is the
resident size of the largest process, sandloop's launcher and guest included.
"""

import functools

from measure import Command, Comparison, Contest, Sample, Setting, Target, timed
from tools import PROGRAMS, SANDLOOP, bwrap, peak_bytes, self_timed, weighed

BYTES = 2_000_000_000
SOURCE = ["head", "-c", str(BYTES), "/dev/zero"]
BLOCKS = ["dd", "if=/dev/zero", "bs=1000000", f"count={BYTES // 1_000_000}", "status=none"]


def prepare_callback(source: Command, _: Setting) -> Contest:
    contenders = {
        name: functools.partial(self_timed, [PROGRAMS / "output_work", way, *source])
        for name, way in (("sandloop", "sandbox"), ("plain pipe", "pipe"))
    }
    return Contest(contenders, expected=BYTES, units=BYTES / 1e6)


def prepare_exec(setting: Setting) -> Contest:
    def through(wrapper: Command) -> Sample:
        counted = ["bash", "-o", "pipefail", "-c", '"$@" | wc -c', "bash"]
        seconds, count = timed([*counted, *weighed(setting, [*wrapper, *SOURCE])])
        return Sample(seconds, int(count), peak_bytes(setting))

    contenders = {
        "sandloop": lambda: through([SANDLOOP, "exec", "--"]),
        "bubblewrap": lambda: through(bwrap()),
    }
    return Contest(contenders, expected=BYTES, units=BYTES / 1e6)


COMPARISONS = [
    Comparison(
        "output",
        "take 2 GB of a local command's output in a callback",
        "MB",
        functools.partial(prepare_callback, SOURCE),
        [Target("plain pipe", 0.5)],
    ),
    Comparison(
        "output-blocks",
        "the same from a command that writes 1 MB at a time",
        "MB",
        functools.partial(prepare_callback, BLOCKS),
        [Target("plain pipe")],
    ),
    Comparison(
        "output-exec",
        "pass on 2 GB of a local command's output with `exec`",
        "MB",
        prepare_exec,
        [Target("bubblewrap")],
        most_bytes=32_000_000,
    ),
]
