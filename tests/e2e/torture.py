"""Runs a small job with one thing going wrong, which tests/torture/hooks.c sees to."""

import json
import math
import os
import random
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from conftest import REPO, Sandloop

KINDS = ["ALLOCATION", "WAIT"]
PROGRAM = Path(os.environ.get("SANDLOOP", REPO / "build/sandloop")).with_name("sandloop-torture")
HANG_SECONDS = 60
INTERRUPTED = 130

# A lost file, input or output would fail the first, and a lost check would pass the second.
VERDICTS = {"right": "passed", "wrong": "failed"}
JOB = {
    "tasks": [{"id": name} for name in VERDICTS],
    "copy": {"copied": "copied"},
    "files": {"written": "{{id}}"},
    "run": ["cat", "copied", "written", "-"],
    "stdin": " input",
    "pass": {"stdout_equals": "the right input"},
    "timeout": "10m",
}


@dataclass
class Rack:
    sandloop: Sandloop
    flags: list
    env: dict = field(default_factory=dict)
    sandboxes: Callable = list  # those that the provider has
    job: dict = field(default_factory=JOB.copy)  # it must give VERDICTS

    def __post_init__(self):
        self.sandloop = replace(self.sandloop, binary=PROGRAM)
        self.sandloop.write("job.yaml", json.dumps(self.job))
        self.sandloop.write("copied", "the ")
        self.tokens = set()
        self.report = self.sandloop.folder / "report"

    def verdicts(self):
        journal = self.sandloop.folder / "out/results.jsonl"
        lines = journal.read_text().splitlines() if journal.exists() else []
        return [(result["task"], result["verdict"]) for result in map(json.loads, lines)]

    def run(self, kind, point):
        """Check one run, and return how many points of this kind it passed."""
        shutil.rmtree(self.sandloop.folder / "out", ignore_errors=True)
        env = {"SANDLOOP_RETRY_DELAY": "10ms", "TORTURE_REPORT": self.report, **self.env}
        words = ["run", "job.yaml", "--out=out", "--jobs=2", *self.flags]
        earlier = len(self.sandboxes())
        done = self.sandloop(
            *words, env={**env, f"TORTURE_{kind}": point}, status=None, timeout=HANG_SECONDS
        )
        assert done.returncode >= 0, done.stderr
        assert not re.search("Sanitizer|runtime error", done.stderr), done.stderr

        report = self.report.read_text()
        left = json.loads(report.splitlines()[-1])
        self.tokens.update(re.findall(r"^token (\w+)", report, re.MULTILINE))
        assert (left["descriptors"], left["children"]) == (0, 0), left
        assert len(self.sandboxes()) <= earlier, "a sandbox was left"
        self.check_outcome(done, kind if 0 < point <= left[kind] else None)
        return left[kind]

    def check_outcome(self, done, trouble):
        verdicts = self.verdicts()
        excused = ["error"] if trouble == "ALLOCATION" else []
        assert all(v in [VERDICTS[task], *excused] for task, v in verdicts), verdicts
        if done.returncode == 0 or not trouble:
            assert (done.returncode, dict(verdicts)) == (0, VERDICTS), done.stderr
        elif trouble == "WAIT":
            assert done.returncode == INTERRUPTED, done.stderr
        else:
            assert "memory" in done.stderr, done.stderr

    def place(self):
        """The functions that the latest run was in when it was hit."""
        offsets = re.findall(r"torture\(\+(\w+)\)", self.report.read_text())
        calls = [hex(int(offset, 16) - 1) for offset in offsets] or ["0"]
        return subprocess.check_output(["addr2line", "-fpse", PROGRAM, *calls], text=True)


def choose(count, most):
    """Up to `most` points, evenly spaced. SANDLOOP_TORTURE is another such number, or "all"."""
    if point := os.environ.get("SANDLOOP_TORTURE_POINT"):
        return [int(point)]
    if asked := os.environ.get("SANDLOOP_TORTURE"):
        most = None if asked == "all" else int(asked)
    stride = math.ceil(count / (most or count))
    return range(random.Random(count).randint(1, stride), count + 1, stride)


def torture(rack, kind, most=None):
    faults = {}
    for point in choose(rack.run(kind, 0), most):
        try:
            rack.run(kind, point)
        except (AssertionError, subprocess.TimeoutExpired, ValueError, IndexError) as fault:
            faults.setdefault(rack.place(), f"{kind} {point}: {fault}")
    assert not faults, "\n".join(f"{fault}\n{place}" for place, fault in faults.items())
