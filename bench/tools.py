"""How each contender is called. The peers get no work that they could do without."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from measure import REPO, Command, Sample, Setting, timed

SANDLOOP = REPO / "build/sandloop"
PROGRAMS = REPO / "build/bench"  # one for each C file here

# What a command has in a local sandbox, so that no PYTHON* variable or user site tilts a peer.
PLAIN_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LANG": "C.UTF-8"}


def sandloop_run(setting: Setting, jobs: int, *words: str | Path) -> tuple[float, list[Any]]:
    """The wall time of a whole run, from reading its input to its summary, and its results."""
    out = setting.folder / "run"
    seconds, _ = timed([SANDLOOP, "run", *words, "--jobs", str(jobs), "--out", out])
    results = [json.loads(line) for line in (out / "results.jsonl").read_bytes().splitlines()]
    shutil.rmtree(out)  # or the next run would resume this one
    return seconds, results


def weighed(setting: Setting, command: Command) -> Command:
    """GNU time takes the peak, since a child of this script would start with the script's own."""
    return ["/usr/bin/time", "-f%M", "-o", setting.folder / "peak", *command]


def peak_bytes(setting: Setting) -> int:
    """Of the largest process of the latest command that was weighed."""
    return int((setting.folder / "peak").read_text()) * 1024


def self_timed(
    command: Command, *, env: Mapping[str, str] | None = None, weigh: Setting | None = None
) -> Sample:
    """For a program that prints the seconds that its work took, and how much of it was done."""
    seconds, done = timed(weighed(weigh, command) if weigh else command, env=env)[1].split()
    return Sample(float(seconds), int(done), peak_bytes(weigh) if weigh else None)


def bwrap() -> list[str]:
    """The system read-only, /proc, /dev and /tmp. Unlike sandloop: no seccomp, and no limits."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        if os.path.islink(folder):
            words += ["--symlink", os.readlink(folder), folder]
        elif os.path.isdir(folder):
            words += ["--ro-bind", folder, folder]
    return [*words, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]


def xargs(jobs: int, command: Command, items: Iterable[object]) -> tuple[float, str]:
    """Run `command ITEM` for each item, with no shell between. Every one must exit with 0."""
    stdin = "".join(f"{item}\0" for item in items)
    return timed(["xargs", "-0", "-n1", f"-P{jobs}", *command], stdin=stdin, env=PLAIN_ENVIRONMENT)
