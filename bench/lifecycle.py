"""Create a sandbox, run `true` and destroy it. sandloop also journals each attempt."""

import json

from measure import Comparison, Contest, Sample, Setting, Target
from tools import bwrap, sandloop_run, xargs

SANDBOXES = 1000
TRUE = "/bin/true"


def prepare(setting: Setting, jobs: int) -> Contest:
    job = setting.folder / "job.yaml"
    job.write_text(json.dumps({"tasks": [{"id": "true"}], "repeat": SANDBOXES, "run": [TRUE]}))

    def with_sandloop() -> Sample:
        seconds, results = sandloop_run(setting, jobs, job)
        return Sample(seconds, sum(result["verdict"] == "passed" for result in results))

    def with_bubblewrap() -> Sample:
        seconds, _ = xargs(jobs, [*bwrap(), TRUE], range(SANDBOXES))
        return Sample(seconds, SANDBOXES)  # or xargs would have failed

    return Contest({"sandloop": with_sandloop, "bubblewrap": with_bubblewrap}, SANDBOXES, SANDBOXES)


SERIAL = Comparison(
    "lifecycle",
    "create, `true`, destroy: one at a time",
    "sandboxes",
    lambda setting: prepare(setting, 1),
    [Target("bubblewrap", 1.5)],
)
PARALLEL = Comparison(
    "lifecycle-parallel",
    "create, `true`, destroy: on all workers",
    "sandboxes",
    lambda setting: prepare(setting, setting.jobs),
    [Target("bubblewrap", 1.5)],
)
