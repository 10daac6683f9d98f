"""Create a sandbox, run `true` and destroy it. sandloop also journals each attempt."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from measure import Comparison, Contest, Sample, Setting, Target, timed
from scoring import best_count
from tools import PROGRAMS, SANDLOOP, bwrap, sandloop_run, xargs

SANDBOXES = 500
TRUE = "/bin/true"


def sandloops_cgroup() -> str:
    """The folder in which sandloop makes its cgroups, or "" if it samples memory instead."""
    facts = json.loads(timed([SANDLOOP, "provider", "doctor", "local", "--json"])[1])["facts"]
    if not facts["memory_limit"].startswith("cgroup"):
        return ""
    if (chosen := os.environ.get("SANDLOOP_CGROUP", "")).startswith("/"):
        return chosen
    controller = "memory" if facts["memory_limit"] == "cgroup v1" else ""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    return f"/sys/fs/cgroup/{controller}{own[controller]}"


def prepare_minimal(setting: Setting, jobs: int) -> Callable[[], Sample]:
    cgroup = sandloops_cgroup()
    seccomp = setting.folder / "filter"
    compile_filter = [str(PROGRAMS / "minimal_filter"), *([] if cgroup else ["sampled"])]
    seccomp.write_bytes(subprocess.check_output(compile_filter))

    def with_minimal(workers: int) -> Sample:
        counts = str(workers), str(SANDBOXES)
        seconds, _ = timed([PROGRAMS / "minimal_sandbox", *counts, seccomp, cgroup, TRUE])
        return Sample(seconds, SANDBOXES)  # or it would have failed

    # sandloop builds sandboxes ahead of need, so its peer may have more under way than `jobs` too.
    choices = [jobs, 2 * jobs, 4 * jobs]
    workers = best_count("the minimal program", choices, lambda n: with_minimal(n).seconds)
    return lambda: with_minimal(workers)


def prepare(setting: Setting, sustained: bool) -> Contest:
    jobs = setting.jobs if sustained else 1
    job = setting.folder / "job.yaml"
    job.write_text(json.dumps({"tasks": [{"id": "true"}], "repeat": SANDBOXES, "run": [TRUE]}))

    def with_sandloop() -> Sample:
        seconds, results = sandloop_run(setting, jobs, job)
        return Sample(seconds, sum(result["verdict"] == "passed" for result in results))

    def with_bubblewrap() -> Sample:
        seconds, _ = xargs(jobs, [*bwrap(), TRUE], range(SANDBOXES))
        return Sample(seconds, SANDBOXES)  # or xargs would have failed

    contenders: dict[str, Callable[[], Sample]] = {
        "sandloop": with_sandloop,
        "bubblewrap": with_bubblewrap,
    }
    if sustained:
        contenders["minimal"] = prepare_minimal(setting, jobs)
    return Contest(contenders, SANDBOXES, SANDBOXES)


SERIAL = Comparison(
    "lifecycle",
    "create, `true`, destroy: one at a time",
    "sandboxes",
    lambda setting: prepare(setting, sustained=False),
    [Target("bubblewrap", 1.5)],
)
PARALLEL = Comparison(
    "lifecycle-parallel",
    "create, `true`, destroy: on all workers",
    "sandboxes",
    lambda setting: prepare(setting, sustained=True),
    [Target("minimal", 1 / 1.3), Target("bubblewrap", 1.5)],
)
