"""2 GB from a command to a pipe. The peers hand the pipe itself to the command, and copy nothing.

The peak is the resident size of the largest process, sandloop's launcher and guest included. GNU
time takes it, since a child of this script would start with the script's own peak.
"""

from measure import Command, Comparison, Contest, Sample, Setting, Target, timed
from tools import SANDLOOP, bwrap

BYTES = 2_000_000_000
SOURCE = ["head", "-c", str(BYTES), "/dev/zero"]


def prepare(setting: Setting) -> Contest:
    peak = setting.folder / "peak"

    def through(wrapper: Command) -> Sample:
        counted = ["bash", "-o", "pipefail", "-c", '"$@" | wc -c', "bash"]
        seconds, count = timed([*counted, "/usr/bin/time", "-f%M", "-o", peak, *wrapper, *SOURCE])
        return Sample(seconds, int(count), int(peak.read_text()) * 1024)

    contenders = {
        "sandloop": lambda: through([SANDLOOP, "exec", "--"]),
        "bubblewrap": lambda: through(bwrap()),
        "bare": lambda: through([]),
    }
    return Contest(contenders, expected=BYTES, units=BYTES / 1e6)


OUTPUT = Comparison(
    "output",
    "pass on 2 GB of a command's output",
    "MB",
    prepare,
    [Target("bubblewrap"), Target("bare")],
    most_bytes=32_000_000,
)
