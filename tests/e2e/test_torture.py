"""Fail each allocation of a run in turn, and cancel it at each wait in turn. See torture.py."""

import os

import pytest
from conftest import sized
from standin import Fault, Rule
from torture import JOB, KINDS, Rack, torture

WARM_CASES = {
    "tasks": [{**task, "cases": [{"word": "one"}, {"word": "two"}]} for task in JOB["tasks"]],
    "warm": True,
    "prepare": ["printf 'the ' > prepared"],
    "files": {"main.py": "print(open('prepared').read() + '{{id}}', input())"},
    "run": ["python3", "main.py"],
    "env": {"PATH": "/usr/bin"},
    "cases": "cases",
    "stdin": "{{case.word}}",
    "pass": {"stdout_equals": "the right {{case.word}}", "compare": "lines"},
}
GRADED = {
    "tasks": JOB["tasks"],
    "files": {"written": "{{id}}"},
    "setup": [["mkdir", "made"]],
    "run": ["cp", "written", "made/answer"],
    "grade": {
        "fresh": True,
        "carry": ["made"],
        "run": "grep -c right made/answer > reward || true",
        "reward": "reward",
    },
    "collect": ["made"],
    "teardown": [["true"]],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("job", "most"),
    [(JOB, sized(None, 100)), (WARM_CASES, 25), (GRADED, 40)],
    ids=["plain", "warm", "graded"],
)
def test_local(sandloop, job, most, kind):
    rack = Rack(sandloop, ["--provider=local"], job=job)
    torture(rack, kind, most)
    cgroups = (name for _, names, _ in os.walk("/sys/fs/cgroup") for name in names)
    assert not [name for name in cgroups if name.removeprefix("sandloop-") in rack.tokens]


@pytest.mark.parametrize("kind", KINDS)
def test_e2b(sandloop, standin, kind):
    def have_landed():
        return not standin.fleet.states["starting"]

    # Memory may run out just after a create is sent, and E2B lists no sandbox that is starting.
    standin.rules.append(Rule(Fault.DELAY, "GET", "^/v2/sandboxes", seconds=0, until=have_landed))
    env = {"SANDLOOP_E2B_LANDING_TIME": "100ms"}
    torture(Rack(sandloop, ["--provider=e2b"], env, standin.alive), kind, most=10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["vercel", "daytona"])
def test_other_clouds(sandloop, request, name, kind):
    env = {f"SANDLOOP_{name.upper()}_LANDING_TIME": "100ms"}
    rack = Rack(sandloop, [f"--provider={name}"], env, request.getfixturevalue(name).alive)
    torture(rack, kind, most=4)
